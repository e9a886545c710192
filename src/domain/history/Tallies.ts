// What each entry's runs add up to. It does not depend on the jobs, which are forgotten in time.
import * as HashMap from "effect/HashMap"
import * as Schema from "effect/Schema"
import { isFailure, usesSlot } from "../jobs/NextStep.ts"
import type { Entry } from "../plan/Entry.ts"
import type { RunEnded, RunStarted, WakeupSubject } from "../runs/RunRecords.ts"
import { hashOf } from "../Text.ts"
import type { Inherited, Revised } from "./Revisions.ts"
import { Flag, inBatches, lookUp, Ms, optional, record, type Slice } from "./Slice.ts"
import { Attended } from "./Usage.ts"

const MAX_MARKS = 2000

/** A wake-up's own turn edited this repeat into the plan. A typed line that has no index yet is known by its `mark`. */
export const Booked = record("booked", { index: Schema.Int, mark: Schema.Int })
export type Booked = typeof Booked.Type

const UsedSlots = Schema.Struct({ slotMs: Ms, throughMs: Ms, mark: Schema.Int, isCancelled: Flag })
export type UsedSlots = typeof UsedSlots.Type

const Tally = Schema.Struct({
  index: Schema.Int,
  /** How many slots it has used up. */
  runs: Schema.Int,
  failedInARow: Schema.Int,
  /** The last of those, unless a request has given it a time since. */
  used: optional(UsedSlots),
  /** The run that was under way when it was last given a time. That run's end says nothing about the new time. */
  overtaken: optional(Schema.String),
  /** The same, where a request gave the time. Only a request can ask for a slot that has run, so that run leaves it unused. */
  reopened: optional(Schema.String),
  lastRun: optional(Schema.String),
  /** A run has said `ALL_DONE`, and the plan does not show that yet. */
  isGoalMet: Flag,
  /** A wake-up's own turn added or changed it. */
  isBooked: Flag,
})
type Tally = typeof Tally.Type

/** For one in the chat, `project` is where a message of the user's counts as the answer. */
const Asking = Schema.Struct({ index: Schema.Int, count: Schema.Int, project: optional(Schema.String) })
type Asking = typeof Asking.Type

export interface Tallies {
  readonly entries: HashMap.HashMap<number, Tally>
  readonly bookedMarks: ReadonlyArray<number>
  /** The repeats whose last jobs have asked for the user, with no answer. */
  readonly asking: ReadonlyArray<Asking>
  /** When the latest run of any entry ended. */
  readonly lastEndMs: number
}

const tallyOf = ({ entries }: Tallies, index: number): Tally | undefined => lookUp(entries, index)

export const slotsUsed = (state: Tallies, index: number): number => tallyOf(state, index)?.runs ?? 0
export const failedInARow = (state: Tallies, index: number): number => tallyOf(state, index)?.failedInARow ?? 0
export const hasStarted = (state: Tallies, index: number): boolean => tallyOf(state, index)?.lastRun !== undefined
export const hasMetGoal = (state: Tallies, index: number): boolean => tallyOf(state, index)?.isGoalMet ?? false
export const isBooked = (state: Tallies, index: number): boolean => tallyOf(state, index)?.isBooked ?? false

export const askedInARow = ({ asking }: Tallies, index: number): number =>
  asking.find((one) => one.index === index)?.count ?? 0

const answered = (state: Tallies, isAnswered: (asking: Asking) => boolean): Tallies =>
  state.asking.some(isAnswered) ? { ...state, asking: state.asking.filter((one) => !isAnswered(one)) } : state

const withQuestion = (state: Tallies, end: RunEnded & WakeupSubject): Tallies => {
  const { index, replyTo = index } = end
  if (end.ending !== "done") return state
  const rest = answered(state, (one) => one.index === replyTo)
  if (!end.needsYou || !end.repeat) return rest
  const project = end.worker === undefined ? (end.project ?? "") : undefined
  return { ...rest, asking: [...rest.asking, { index, count: askedInARow(state, index) + 1, project }] }
}

export const hasRunSince = ({ lastEndMs }: Tallies, sinceMs: number): boolean => lastEndMs >= sinceMs

/** The slots that have run, if the entry's is among them. With another action, a one-off is another job. */
export const usedSlotsOf = (state: Tallies, entry: Entry, nowMs: number): UsedSlots | undefined => {
  const used = tallyOf(state, entry.index)?.used
  if (!used || entry.slotMs > used.throughMs) return undefined
  const isUsed = entry.rule
    ? used.throughMs <= nowMs || used.slotMs === entry.slotMs
    : used.slotMs === entry.slotMs && used.mark === hashOf(entry.action)
  return isUsed ? used : undefined
}

const changed = (state: Tallies, index: number, change: (tally: Tally) => Partial<Tally>): Tallies => {
  const tally = tallyOf(state, index) ?? { index, runs: 0, failedInARow: 0 }
  return { ...state, entries: HashMap.set(state.entries, index, { ...tally, ...change(tally) }) }
}

const afterEnd = (tally: Tally, end: RunEnded & WakeupSubject): Partial<Tally> => {
  const { slotMs, throughMs, mark } = end
  const isOvertaken = end.run !== undefined && end.run === tally.overtaken
  const isGoalMet = tally.isGoalMet || (end.allDone && !isOvertaken) || undefined
  // A turn goes on after a call of `done` has used its slot up.
  const isCounted = tally.used?.slotMs === slotMs && tally.used.mark === mark
  if (!usesSlot(end, end) || isCounted) return { isGoalMet }
  const isReopened = end.run !== undefined && end.run === tally.reopened
  const isAnswered = end.ending === "done" || end.ending === "closed"
  return {
    isGoalMet,
    runs: tally.runs + 1,
    failedInARow: isAnswered ? 0 : tally.failedInARow + Number(isFailure(end)),
    used: isReopened ? undefined : { slotMs, throughMs, mark },
  }
}

const afterChange = (state: Tallies, change: Revised | Inherited): Tallies => {
  const { index, retimedBy, typed } = change
  const isRevised = change.type === "revised"
  const isByRun = (isRevised && change.isBooked) || (typed && state.bookedMarks.includes(typed.mark))
  const isClosed = isRevised ? change.standing.status === "done" : change.isOpen === false
  const cancelledMs = isRevised ? undefined : change.cancelledMs
  if (!tallyOf(state, index) && !isByRun && cancelledMs === undefined) return state
  return changed(state, index, (tally) => ({
    ...(retimedBy && { overtaken: tally.lastRun }),
    ...((retimedBy || isClosed) && { isGoalMet: undefined }),
    ...(retimedBy === "request" && { used: undefined, reopened: tally.lastRun, isBooked: undefined }),
    // Pausing and resuming change the terms too, so a repeat that is resumed has all of its chances again.
    ...((retimedBy || (isRevised && change.terms)) && { failedInARow: 0 }),
    ...(isByRun && { isBooked: true }),
    ...(!isRevised &&
      cancelledMs !== undefined && {
        used: { slotMs: cancelledMs, throughMs: cancelledMs, mark: change.mark ?? 0, isCancelled: true },
      }),
  }))
}

export const foldTallies = (
  state: Tallies,
  news: Revised | Inherited | Booked | Attended | RunStarted | RunEnded,
): Tallies => {
  switch (news.type) {
    case "revised": {
      const isOver = news.terms !== undefined || news.standing.status === "done"
      return afterChange(
        answered(state, ({ index }) => isOver && index === news.index),
        news,
      )
    }
    case "inherited":
      return afterChange(state, news)
    case "attended":
      return answered(state, ({ project }) => project === news.project)
    case "booked": {
      const bookedMarks = [...state.bookedMarks.slice(1 - MAX_MARKS), news.mark]
      return changed({ ...state, bookedMarks }, news.index, () => ({ isBooked: true }))
    }
    case "started":
      return news.kind === "wakeup" ? changed(state, news.index, () => ({ lastRun: news.run })) : state
    case "ended":
      if (news.kind !== "wakeup") return state
      return {
        ...changed(withQuestion(state, news), news.index, (tally) => afterEnd(tally, news)),
        lastEndMs: news.run ? news.atMs : state.lastEndMs,
      }
  }
}

export const forgetTallies = (state: Tallies, indexes: ReadonlyArray<number>): Tallies => ({
  ...state,
  entries: HashMap.removeMany(state.entries, indexes),
})

/** Nothing for one-offs: any that is saved during a run counts as that run's, whichever tool wrote it. */
export const bookedRecords = (entries: ReadonlyArray<Entry>, atMs: number): Array<Booked> =>
  entries
    .filter(({ rule }) => rule)
    .map(({ index, action }) => ({ v: 1, type: "booked", atMs, index, mark: hashOf(action) }))

export const TalliesPiece = Schema.Struct({
  entries: optional(Schema.Array(Tally)),
  bookedMarks: optional(Schema.Array(Schema.Int)),
  asking: optional(Schema.Array(Asking)),
  lastEndMs: optional(Ms),
})

export const talliesSlice: Slice<Tallies, typeof TalliesPiece.Type> = {
  empty: { entries: HashMap.empty(), bookedMarks: [], asking: [], lastEndMs: 0 },
  pieces: ({ entries, ...rest }) => [rest, ...inBatches(HashMap.values(entries)).map((some) => ({ entries: some }))],
  restore: (
    state,
    { entries = [], bookedMarks = state.bookedMarks, asking = state.asking, lastEndMs = state.lastEndMs },
  ) =>
    entries.reduce((next, tally) => changed(next, tally.index, () => tally), {
      ...state,
      bookedMarks,
      asking,
      lastEndMs,
    }),
}
