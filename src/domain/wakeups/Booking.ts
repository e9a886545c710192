// Turns a `schedule` request into an entry.
import * as Result from "effect/Result"
import * as Struct from "effect/Struct"
import { shortenHome } from "../Place.ts"
import { brief } from "../View.ts"
import { freeIndex } from "./Adoption.ts"
import { checked, type Entry, type Field, printFields, readFields, released } from "./Entry.ts"
import { find } from "./Edits.ts"
import { entryAt } from "./Plan.ts"
import { saved } from "./Happening.ts"
import { receipt } from "./Receipt.ts"
import type { Request } from "./Request.ts"
import { delivererOf, type Origin, placeOf } from "./Routing.ts"
import type { Change, Situation } from "./Situation.ts"
import { formatBoth, iso, SECOND_MS } from "./Time.ts"
import { type Moment, parseWhen } from "./When.ts"

const SAME_TIME_MS = 5 * SECOND_MS

export interface Booking {
  readonly entry: Entry
  readonly isRetimed: boolean
  /** The zone that the request named. */
  readonly zone: string | undefined
}

export const addressOf = (origin: Origin, { home }: Situation): Pick<Entry, "project" | "session"> => ({
  project: origin.project && shortenHome(origin.project, home),
  session: origin.session,
})

const CLEARED = {
  if: { condition: undefined },
  until: { untilMs: undefined },
  late: { lateMs: undefined },
  model: { model: undefined },
}

/** `none` takes an option off an entry. An empty one is not given: some models fill in every parameter. */
const readOptions = (request: Request, moment: Moment): Result.Result<Partial<Entry>, string> => {
  const fields: { [F in Field]?: string } = {
    times: request.times?.toString(),
    background: request.background?.toString(),
  }
  let cleared: Partial<Entry> = request.background === false ? CLEARED.model : {}
  for (const name of Struct.keys(CLEARED)) {
    if (request[name] === "none") cleared = { ...cleared, ...CLEARED[name] }
    else fields[name] = request[name] || undefined
  }
  return Result.mapBoth(readFields(fields, moment), {
    onSuccess: (options) => ({ ...cleared, ...options }),
    onFailure: ({ cause }) => `${cause} Leave it out if you do not need it.`,
  })
}

/** The entry as the request would leave it. `askedMs` is when it was made, which is what `in 10m` counts from. */
export const book = (
  request: Request,
  origin: Origin,
  askedMs: number,
  situation: Situation,
): Result.Result<Booking, string> =>
  Result.gen(function* () {
    const moment = { nowMs: askedMs, zone: situation.zone }
    const [when = "", ...rest] = (request.input ?? "").split("|")
    const action = rest.join("|").replace(/\r\n?/g, "\n").trim().toWellFormed()
    if (action.includes("\0")) return yield* Result.fail("The action holds a NUL character, which a text file cannot.")
    if (request.index === undefined && rest.length === 0) {
      return yield* Result.fail(
        `Give a time, a | and an action, such as "in 10m | check the build". To move an entry, name it too.`,
      )
    }
    const address = situation.settings.deliverTo === "owner" ? {} : addressOf(origin, situation)
    const before: Entry =
      request.index === undefined
        ? { index: freeIndex(situation), status: "pending", slotMs: 0, action, ...address }
        : yield* find(situation, request.index)

    const isRetimed = when.trim() !== "" || request.index === undefined || before.status === "done"
    const time = isRetimed ? yield* parseWhen(when, moment) : undefined
    const timed = time
      ? {
          ...released(before),
          slotMs: time.slotMs,
          rule: time.rule ?? before.rule,
          retry: undefined,
          paused: undefined,
        }
      : before
    const zone = time?.zone
    const present = `It is now ${formatBoth(askedMs, zone ?? situation.zone())}.`
    if (isRetimed && timed.slotMs <= askedMs - SECOND_MS) {
      return yield* Result.fail(`"${brief(when)}" is in the past. ${present} Give a later time, or "now".`)
    }

    const local = { nowMs: askedMs, zone: () => zone ?? situation.zone() }
    const options = yield* readOptions(request, local)
    // A command or a worker must run where it was allowed to, even if that folder is in no project.
    const isBound =
      request.index === undefined &&
      before.session !== undefined &&
      (options.condition !== undefined || options.background)
    const entry = yield* Result.mapError(
      checked({
        ...timed,
        ...options,
        action: rest.length > 0 ? action : before.action,
        project: timed.project ?? (isBound ? shortenHome(origin.folder, situation.home) : undefined),
      }),
      ({ cause }) => cause,
    )
    if (entry.untilMs !== undefined && entry.untilMs < Math.max(entry.slotMs, askedMs)) {
      const fault = entry.untilMs < askedMs ? "is in the past" : `comes before the first run, at ${iso(entry.slotMs)}`
      return yield* Result.fail(`"until" (${iso(entry.untilMs)}) ${fault}. ${present} Give a later one.`)
    }
    return { entry, isRetimed, zone }
  })

/** Where the entry's condition would run as things stand. The plan may not name the origin's own project yet. */
export const conditionFolder = (entry: Entry, origin: Origin, situation: Situation): string =>
  entry.project === undefined
    ? (delivererOf(entry, situation)?.cwd ?? origin.folder)
    : (placeOf(entry, situation)?.folder ?? origin.project ?? origin.folder)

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

/** Stores the booking, unless the same thing is already pending. */
export const store = ({ entry, isRetimed, zone }: Booking, origin: Origin, situation: Situation): Change<string> => {
  const { plan, nowMs } = situation
  const old = entryAt(plan, entry.index)
  const isNew = old === undefined
  const twin = isNew ? plan.open.find((other) => isTwin(other, entry)) : undefined
  const result = receipt({ entry, old, twin, zone }, origin, situation)
  if (!twin) return { result, put: [entry], log: [saved(entry, nowMs, isRetimed, isNew)] }
  // The Pi that added it may have died before it could say so, and this reply is a promise too.
  return { result, log: situation.past.saved.has(twin.index) ? [] : [saved(twin, nowMs, false, true)] }
}
