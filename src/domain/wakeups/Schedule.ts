// Turns a `schedule` or `change` request into an entry.
import * as Equal from "effect/Equal"
import * as Result from "effect/Result"
import * as Struct from "effect/Struct"
import { peerIdOf, shortenHome } from "../Peer.ts"
import {
  checked,
  coveredThrough,
  dueMs,
  type Entry,
  type Field,
  movedOn,
  printFields,
  readFields,
  released,
} from "../plan/Entry.ts"
import type { Moment } from "../plan/Moment.ts"
import { entryAt } from "../plan/Plan.ts"
import { isSameRule } from "../plan/Rule.ts"
import { WAIT_KINDS } from "../plan/Wait.ts"
import { parseWhen } from "../plan/When.ts"
import { bookedRecords, savedRecord } from "../runs/HistoryRecord.ts"
import { brief } from "../Text.ts"
import { ceilToSecond, formatBoth, iso, LAST_MS, parseDuration, SECOND_MS } from "../Time.ts"
import { type Asker, findEntry } from "./Edits.ts"
import { NO_COUNT, type ToolRequest } from "./Request.ts"
import { delivererOf, type Origin, placeOf } from "./Routing.ts"
import { scheduleReply } from "./ScheduleReply.ts"
import type { PlanChange, Snapshot } from "./Snapshot.ts"
import { freeIndex } from "./StaleSave.ts"

const SAME_TIME_MS = 5 * SECOND_MS

/** An entry as a `schedule` request would leave it. */
export interface Scheduled {
  readonly entry: Entry
  readonly isRetimed: boolean
  /** The zone that the request named. */
  readonly zone: string | undefined
}

export const addressOf = (origin: Origin, { home }: Snapshot): Pick<Entry, "project" | "session"> => ({
  project: origin.project && shortenHome(origin.project, home),
  session: origin.session,
})

/** What an entry lets run with nobody watching. The model gets these only through the tool, where guards see them. */
export const privilegesOf = (entry: Entry): ReadonlyArray<string> => [
  ...(entry.wait ? [JSON.stringify([entry.project, entry.wait.kind, entry.wait.command])] : []),
  ...(entry.background ? [JSON.stringify([entry.project, entry.model, entry.rule?.text, entry.action])] : []),
]

const CLEARED = {
  until: { untilMs: undefined },
  late: { lateMs: undefined },
  model: { model: undefined },
}

export const isNone = (value: string): boolean => /^(none|never)$/i.test(value.trim())

/** `none` takes an option off an entry. */
const readOptions = (request: ToolRequest, before: Entry, moment: Moment): Result.Result<Partial<Entry>, string> => {
  const fields: { [F in Field]?: string } = {
    times: request.times === NO_COUNT ? undefined : request.times?.toString(),
    background: request.background?.toString(),
  }
  let cleared: Partial<Entry> = request.background === false ? CLEARED.model : {}
  if (request.times === NO_COUNT) cleared = { ...cleared, times: undefined }
  for (const name of Struct.keys(CLEARED)) {
    if (isNone(request[name] ?? "")) cleared = { ...cleared, ...CLEARED[name] }
    else fields[name] = request[name] || undefined
  }
  // A new wait takes the place of the old one, of whichever kind.
  for (const kind of WAIT_KINDS) {
    if (!isNone(request[kind] ?? "")) fields[kind] = request[kind] || undefined
    else if (before.wait?.kind === kind) cleared = { ...cleared, wait: undefined }
  }
  return Result.mapBoth(readFields(fields, moment), {
    onSuccess: (options) => ({ ...cleared, ...options }),
    onFailure: ({ cause }) => `${cause} Leave it out if you do not need it.`,
  })
}

/** `+1h` and `-1h` count from the entry's due time. A delay that would leave it in the past counts from now. */
const shifted = (entry: Entry, when: string, nowMs: number): number | undefined => {
  const [, sign, length = ""] = /^\s*([+-])(.{1,40})$/s.exec(when) ?? []
  const byMs = parseDuration(length) ?? Infinity
  const atMs = ceilToSecond(dueMs(entry) + (sign === "-" ? -byMs : byMs))
  return atMs > (sign === "-" ? 0 : nowMs) && atMs <= LAST_MS ? atMs : undefined
}

/** `askedMs` is when the request was made, which is what `in 10m` counts from. */
export const entryFor = (
  request: ToolRequest,
  origin: Origin,
  askedMs: number,
  snapshot: Snapshot,
): Result.Result<Scheduled, string> =>
  Result.gen(function* () {
    const moment = { nowMs: askedMs, zone: snapshot.zone }
    const [when = "", ...rest] = (request.input ?? "").split("|")
    const action = rest.join("|").replace(/\r\n?/g, "\n").trim().toWellFormed()
    if (action.includes("\0")) return yield* Result.fail("The action holds a NUL character, which a text file cannot.")
    if (request.index === undefined && rest.length === 0) {
      return yield* Result.fail(
        `Give a time, a | and an action, such as "in 10m | check the build". To move an entry, change it.`,
      )
    }
    const address = snapshot.settings.deliverTo === "owner" ? {} : addressOf(origin, snapshot)
    const before: Entry =
      request.index === undefined
        ? { index: freeIndex(snapshot), status: "pending", slotMs: 0, action, ...address }
        : yield* findEntry(snapshot, request.index)

    const isRetimed = when.trim() !== "" || request.index === undefined || before.status === "done"
    const shiftedMs = request.index === undefined ? undefined : shifted(before, when, askedMs)
    const time = isRetimed ? yield* parseWhen(shiftedMs === undefined ? when : iso(shiftedMs), moment) : undefined
    const timed = time
      ? {
          ...released(before),
          slotMs: time.slotMs,
          rule: time.rule ?? before.rule,
          times: time.rule && !before.rule ? undefined : before.times,
          retry: undefined,
          paused: undefined,
        }
      : before
    const zone = time?.zone
    const present = `It is now ${formatBoth(askedMs, zone ?? snapshot.zone())}.`
    if (isRetimed && timed.slotMs <= askedMs - SECOND_MS) {
      return yield* Result.fail(`"${brief(when)}" is in the past. ${present} Give a later time, or "now".`)
    }

    const local = { nowMs: askedMs, zone: () => zone ?? snapshot.zone() }
    const options = yield* readOptions(request, before, local)
    // A command or a worker must run where it was allowed to, even if that folder is in no project.
    const isBound =
      request.index === undefined && before.session !== undefined && (options.wait !== undefined || options.background)
    const entry = yield* Result.mapError(
      checked({
        ...timed,
        ...options,
        action: rest.length > 0 ? action : before.action,
        project: timed.project ?? (isBound ? shortenHome(origin.folder, snapshot.home) : undefined),
      }),
      ({ cause }) => cause,
    )
    if (entry.untilMs !== undefined && entry.untilMs < Math.max(entry.slotMs, askedMs)) {
      const fault = entry.untilMs < askedMs ? "is in the past" : `comes before the first run, at ${iso(entry.slotMs)}`
      return yield* Result.fail(`"until" (${iso(entry.untilMs)}) ${fault}. ${present} Give a later one.`)
    }
    return { entry, isRetimed, zone }
  })

/** Where the entry's command would run as things stand. The plan may not name the origin's own project yet. */
export const commandFolder = (entry: Entry, origin: Origin, snapshot: Snapshot): string =>
  entry.project === undefined
    ? (delivererOf(entry, snapshot)?.cwd ?? origin.folder)
    : (placeOf(entry, snapshot)?.folder ?? origin.project ?? origin.folder)

export const isDueNow = ({ slotMs }: Entry, askedMs: number): boolean => slotMs <= ceilToSecond(askedMs)

/** A check that is new gets a trial. The user's own `if` runs no sooner than they said, since it may do more than look. */
export const needsTrial = (entry: Entry, by: Asker, askedMs: number, { plan }: Snapshot): boolean => {
  const old = plan.open.find(({ index }) => index === entry.index)
  if (!entry.wait || entry.wait.kind === "after" || Equal.equals(entry.wait, old?.wait)) return false
  return by === "model" || entry.wait.kind === "watch" || isDueNow(entry, askedMs)
}

const isTwin = (a: Entry, b: Entry): boolean => {
  const rest = (entry: Entry): string => JSON.stringify({ ...printFields(entry), until: undefined, retry: undefined })
  return (
    a.status === "pending" &&
    a.action === b.action &&
    Math.abs(a.slotMs - b.slotMs) <= SAME_TIME_MS &&
    Math.abs((a.untilMs ?? 0) - (b.untilMs ?? 0)) <= SAME_TIME_MS &&
    rest(a) === rest(b)
  )
}

/** The routine whose own turn is booking it again, as it will be after that turn. */
const routineOf = (entry: Entry, { plan, nowMs, me }: Snapshot): Entry | undefined => {
  const routine = plan.open.find(
    ({ runId, background }) => runId !== undefined && peerIdOf(runId) === me && !background,
  )
  if (!routine?.rule || routine.action !== entry.action) return undefined
  const next = movedOn(routine, coveredThrough(routine, nowMs), 1)
  const isSameTime = entry.rule ? isSameRule(entry.rule, routine.rule) : next.slotMs === entry.slotMs
  const addsNothing = !entry.background && Equal.equals(entry.wait ?? routine.wait, routine.wait)
  return next.status !== "done" && isSameTime && addsNothing ? next : undefined
}

/** Stores the entry, unless the same thing is already pending. */
export const storeEntry = (
  { entry, isRetimed, zone }: Scheduled,
  origin: Origin,
  snapshot: Snapshot,
  isByRun: boolean,
): PlanChange<string> => {
  const { plan, nowMs } = snapshot
  const old = entryAt(plan, entry.index)
  const isNew = old === undefined
  const twin = isNew
    ? (isByRun && routineOf(entry, snapshot)) || plan.open.find((other) => isTwin(other, entry))
    : undefined
  const result = scheduleReply({ entry, old, twin, zone }, origin, snapshot)
  if (!twin)
    return {
      result,
      put: [entry],
      log: [savedRecord(entry, nowMs, isRetimed, isNew), ...(isByRun ? bookedRecords([entry], nowMs) : [])],
    }
  // This reply promises the entry too, so record it if the Pi that added it died before doing so.
  return {
    result,
    log:
      snapshot.history.saved.has(twin.index) || !plan.open.includes(twin)
        ? []
        : [savedRecord(twin, nowMs, false, true)],
  }
}
