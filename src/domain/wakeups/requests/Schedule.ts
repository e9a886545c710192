// Turns a `schedule` or `change` request into an entry.
import * as Equal from "effect/Equal"
import * as Result from "effect/Result"
import { shortenHome } from "../../Paths.ts"
import { dueMs, type Entry, released } from "../../plan/Entry.ts"
import { consistent, type Field, readFields } from "../../plan/Fields.ts"
import type { Moment } from "../../plan/Moment.ts"
import { OPTION_NAMES, OPTIONS } from "../../plan/Options.ts"
import { entryAt, openEntryAt } from "../../plan/Plan.ts"
import { checkKindOf } from "../../plan/Wait.ts"
import { parseWhen, type When } from "../../plan/When.ts"
import { brief } from "../../Text.ts"
import { ceilToSecond, formatBoth, iso, LAST_MS, parseDuration, SECOND_MS } from "../../Time.ts"
import { chainFault } from "../Chains.ts"
import { delivererOf, type Origin, placeOf } from "../Routing.ts"
import { freeIndex, type PlanChange, type Snapshot } from "../Snapshot.ts"
import { addressOf, folderBelow, runsSomething, workAddressOf } from "./Address.ts"
import { type Asker, findEntry } from "./Edits.ts"
import { NO_NUMBER, type ToolRequest } from "./Request.ts"
import { scheduleReply } from "./ScheduleReply.ts"
import { type Asked, twinOf } from "./Twins.ts"

/** An entry as a `schedule` request would leave it. */
export interface Scheduled extends Asked {
  readonly isRetimed: boolean
  /** The zone that the request named. */
  readonly zone: string | undefined
  readonly askedMs: number
}

export const isNone = (value: string): boolean => /^(none|never)$/i.test(value.trim())

/** `none` takes an option off an entry. */
const readOptions = (request: ToolRequest, before: Entry, moment: Moment): Result.Result<Partial<Entry>, string> => {
  const fields: { [F in Field]?: string } = {}
  const cleared: Partial<Entry> = {}
  for (const name of OPTION_NAMES) {
    const value = request[name]
    const isOff = value === false || value === NO_NUMBER || (typeof value === "string" && isNone(value))
    if (!isOff && value !== undefined && value !== "") fields[name] = String(value)
    if (isOff && OPTIONS[name].value(before) !== undefined) Object.assign(cleared, OPTIONS[name].none)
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

/** The two sides of `<when> | <action>`. With no `|` there is no action. */
export const splitInput = (input = ""): { readonly when: string; readonly action: string | undefined } => {
  const bar = input.indexOf("|")
  return bar < 0 ? { when: input, action: undefined } : { when: input.slice(0, bar), action: input.slice(bar + 1) }
}

/** An action as the plan can hold it. */
export const actionFrom = (typed: string): Result.Result<string, string> =>
  typed.includes("\0")
    ? Result.fail("The action holds a NUL character, which a text file cannot.")
    : Result.succeed(typed.replace(/\r\n?/g, "\n").trim().toWellFormed())

/** A new command or worker starts where the request came from, and a new worker has the model that is in use there. */
const asSetFrom = (entry: Entry, before: Entry, request: ToolRequest, origin: Origin, home: string): Entry => {
  const isItsProject = origin.project !== undefined && entry.project === shortenHome(origin.project, home)
  const isNewWork = (entry.wait && !Equal.equals(entry.wait, before.wait)) || (entry.background && !before.background)
  const folder = isNewWork && isItsProject ? folderBelow(origin) : entry.folder
  const takesModel = entry.background && !before.background && !request.model
  return { ...entry, folder: runsSomething(entry) ? folder : undefined, model: takesModel ? origin.model : entry.model }
}

/** An entry that comes to work in a copy starts from the branch that is checked out then, unless the request names one. */
const withBranch = (
  entry: Entry,
  before: Entry,
  request: ToolRequest,
  checkedOut: string | undefined,
): Result.Result<Entry, string> => {
  if (entry.background === "yes")
    return Result.succeed(before.background === "yes" || request.branch ? entry : { ...entry, branch: checkedOut })
  return request.branch && !isNone(request.branch)
    ? Result.fail(`"branch" needs "background", and does not go with "here".`)
    : Result.succeed(entry)
}

/** A new time starts the entry afresh. If it makes a one-off repeat, the one-off's count no longer applies. */
const withTime = (entry: Entry, { slotMs, rule }: When): Entry => ({
  ...released(entry),
  slotMs,
  rule: rule ?? entry.rule,
  times: rule && !entry.rule ? undefined : entry.times,
  retry: undefined,
  paused: undefined,
})

const untilFault = ({ untilMs, slotMs }: Entry, askedMs: number): string | undefined => {
  if (untilMs === undefined) return undefined
  if (untilMs < askedMs) return `"until" (${iso(untilMs)}) is in the past.`
  return untilMs < slotMs ? `"until" (${iso(untilMs)}) comes before the first run, at ${iso(slotMs)}.` : undefined
}

export interface ScheduleOrigin extends Origin {
  /** The branch that is checked out in the entry's project, which need not be the origin's. */
  readonly checkedOut?: string | undefined
}

/** `askedMs` is when the request was made, which is what `in 10m` counts from. */
export const entryFor = (
  request: ToolRequest,
  origin: ScheduleOrigin,
  askedMs: number,
  snapshot: Snapshot,
): Result.Result<Scheduled, string> =>
  Result.gen(function* () {
    const isNew = request.index === undefined
    const { when, action: typed } = splitInput(request.input)
    if (isNew && typed === undefined) {
      return yield* Result.fail(
        `Give a time, a | and an action, such as "in 10m | check the build". To move an entry, change it.`,
      )
    }
    const address = snapshot.settings.deliverTo === "owner" ? {} : addressOf(origin, snapshot)
    const before: Entry = isNew
      ? { index: freeIndex(snapshot), status: "pending", slotMs: 0, action: "", ...address }
      : yield* findEntry(snapshot, request.index)
    const action = typed === undefined ? before.action : yield* actionFrom(typed)

    const isRetimed = isNew || when.trim() !== "" || before.status === "done"
    const shiftedMs = isNew ? undefined : shifted(before, when, askedMs)
    const moment = { nowMs: askedMs, zone: snapshot.zone }
    const time = isRetimed ? yield* parseWhen(shiftedMs === undefined ? when : iso(shiftedMs), moment) : undefined
    const zone = time?.zone
    const local = { nowMs: askedMs, zone: () => zone ?? snapshot.zone() }
    const present = `It is now ${formatBoth(askedMs, local.zone())}.`
    if (time && time.slotMs <= askedMs - SECOND_MS) {
      return yield* Result.fail(`"${brief(when)}" is in the past. ${present} Give a later time, or "now".`)
    }

    const timed = time ? withTime(before, time) : before
    const options = yield* readOptions(request, before, local)
    // An entry with no address at all is meant for the owner, wherever that is.
    const lacksPlace = before.session !== undefined && before.project === undefined
    const workAddress = lacksPlace && runsSomething(options) ? workAddressOf(origin, snapshot) : {}
    const whole = yield* Result.mapError(
      consistent({ ...timed, ...workAddress, ...options, action }),
      ({ cause }) => cause,
    )
    const placed = asSetFrom(whole, before, request, origin, snapshot.home)
    const entry = yield* withBranch(placed, before, request, origin.checkedOut)

    const chain = entry.follows === before.follows ? undefined : chainFault(entry, snapshot)
    if (chain !== undefined) return yield* Result.fail(`It cannot follow #${entry.follows}: ${chain}.`)
    const tooEarly = untilFault(entry, askedMs)
    if (tooEarly !== undefined) return yield* Result.fail(`${tooEarly} ${present} Give a later one.`)
    const endsAfterLength = parseDuration(request.until?.replace(/^in /i, "") ?? "") !== undefined
    return { entry, isRetimed, endsAfterLength, namesModel: Boolean(request.model), zone, askedMs }
  })

/** Where the entry's command would run as things stand. The plan may not name the origin's own project yet. */
export const commandFolder = (entry: Entry, origin: Origin, snapshot: Snapshot): string => {
  if (entry.project === undefined) return delivererOf(entry, snapshot)?.cwd ?? origin.folder
  const root = placeOf(entry, snapshot)?.folder ?? origin.project ?? origin.folder
  if (entry.folder === undefined) return root
  return root === origin.project && entry.folder === folderBelow(origin) ? origin.folder : `${root}/${entry.folder}`
}

export const isDueNow = ({ slotMs }: Entry, askedMs: number): boolean => slotMs <= ceilToSecond(askedMs)

/**
 * Whether to run a new `if` or `watch` once now, to see that it works. An `if` that the user typed is not run before
 * its time, since it may do more than look.
 */
export const needsTrial = (entry: Entry, by: Asker, askedMs: number, { plan }: Snapshot): boolean => {
  const old = openEntryAt(plan, entry.index)
  const kind = checkKindOf(entry.wait)
  if (!kind || Equal.equals(entry.wait, old?.wait)) return false
  return by === "model" || kind.hasBaseline || isDueNow(entry, askedMs)
}

/** Stores the entry, unless the same thing is already pending. */
export const storeEntry = (
  scheduled: Scheduled,
  origin: Origin,
  snapshot: Snapshot,
  isByRun: boolean,
): PlanChange<string> => {
  const { entry, isRetimed, zone, askedMs } = scheduled
  const old = entryAt(snapshot.plan, entry.index)
  const twin = old ? undefined : twinOf(scheduled, snapshot, isByRun)
  const result = scheduleReply({ entry, old, twin, zone, askedMs }, origin, snapshot)
  return twin ? { result } : { result, put: [entry], isRetimed, isBooked: isByRun }
}
