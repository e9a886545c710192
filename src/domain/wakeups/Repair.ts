// Brings the plan in line with history and the living: after a run, a death, a hand edit or a stale save.
// It is a function of the situation alone, so whichever Pi comes next finishes what a killed one began.
import * as Result from "effect/Result"
import { plural } from "../View.ts"
import { coveredThrough, type Entry } from "./Entry.ts"
import { type Item, patched, readItem, renumbered } from "./Item.ts"
import { entryAt, type Plan } from "./Plan.ts"
import { ended, markOf, type Record, started } from "./Record.ts"
import { nextIndex, put, rewrite, surplus, withHeader, without } from "./Revision.ts"
import { peerOfRun, runnerOf } from "./Routing.ts"
import { caughtUp, type Settled, settled } from "./Settlement.ts"
import type { Situation } from "./Situation.ts"
import { SECOND_MS } from "./Time.ts"

/** How long we leave what the user typed alone, so as not to rewrite a file that they are still saving. */
export const QUIET_MS = 5 * SECOND_MS

export interface Repair {
  readonly plan: Plan
  readonly log: ReadonlyArray<Record>
  readonly notices: ReadonlyArray<string>
}

type Step = (situation: Situation) => Partial<Repair>

export const freeIndex = ({ plan, past }: Pick<Situation, "plan" | "past">): number =>
  Math.max(nextIndex(plan), past.nextIndex)

const names = (entries: ReadonlyArray<Entry>): string => entries.map(({ index }) => `#${index}`).join(", ")

/** Puts back what was added after the saved buffer was loaded, and forgets what the user has removed on purpose. */
const restore: Step = ({ plan, past, nowMs }) => {
  const log: Array<Record> = []
  const lost: Array<Entry> = []
  const displaced = new Map<Item, ReadonlyArray<string>>()
  let free: number | undefined
  for (const [index, { mark, lines }] of past.saved) {
    const item = plan.numbered.get(index)
    const isUnseen = index >= (plan.header ?? Infinity)
    // The user typed the next number, not knowing that it was taken.
    const isTaken = isUnseen && item !== undefined && markOf(entryAt(plan, index)?.action ?? "") !== mark
    if (isTaken) displaced.set(item, renumbered(item, (free ??= freeIndex({ plan, past })) + displaced.size))
    if (isTaken || (isUnseen && !item))
      lost.push(
        ...Result.match(readItem(lines, plan.saved).entry, { onSuccess: (entry) => [entry], onFailure: () => [] }),
      )
    else if (!item || item.isDone) log.push({ v: 1, type: "removed", atMs: nowMs, index })
  }
  if (lost.length === 0) return { log }
  const entries = lost.map((entry) => caughtUp(entry, past.trails.get(entry.index), nowMs))
  const notice = `An older version of the plan was saved over ${plural(lost.length, "newer entry", "newer entries")}. Put back: ${names(lost)}.`
  return { plan: put(rewrite(plan, displaced), entries), log, notices: [notice] }
}

/** Rewrites typed entries to the stored form. One that a stale save brings back gets its old index and time again. */
const adopt: Step = (situation) => {
  const { plan, past, nowMs } = situation
  if (plan.drafts.length === 0 || nowMs < plan.typedMs + QUIET_MS) return {}
  const log: Array<Record> = []
  const lines = new Map<Item, ReadonlyArray<string>>()
  const taken = new Set<number>()
  let free = freeIndex(situation)
  for (const { item, entry } of plan.drafts) {
    const source = markOf(item.lines.map((line) => line.trim()).join("\n"))
    const keepsNumber = plan.numbered.get(entry.index) === item
    const before = past.adopted
      .get(source)
      ?.find(
        ({ index, slotMs }) =>
          !taken.has(index) &&
          (keepsNumber ? index === entry.index : !plan.numbered.has(index)) &&
          (index >= (plan.header ?? Infinity) || slotMs === entry.slotMs),
      )
    const { index, slotMs } = before ?? { index: keepsNumber ? entry.index : free++, slotMs: entry.slotMs }
    taken.add(index)
    // A copied line brings its original's claim along.
    const claim = keepsNumber || entry.runner === undefined ? {} : { status: "pending" as const, runner: undefined }
    lines.set(item, patched(item, entry, { ...entry, ...claim, index, slotMs }, plan.eol))
    const isSameTime = keepsNumber && past.trails.get(index)?.over.has(slotMs)
    if (!before && !isSameTime) log.push({ v: 1, type: "adopted", atMs: nowMs, index, slotMs, source })
  }
  return { plan: rewrite(plan, lines), log }
}

/** Ends the run that holds this entry, if it can no longer end itself, and applies how it ended. */
const settleClaim = (entry: Entry, runner: string, situation: Situation, log: Array<Record>): Settled => {
  const { past, me, nowMs, settings } = situation
  const run = past.runs.get(runner)
  const isMine = peerOfRun(runner) === me
  // A live Pi settles its own runs, so that the notice appears where the run did.
  if (isMine ? run && !run.end : runnerOf(runner, situation)) return { entry }
  const start = run?.start ?? {
    ...started(entry, nowMs, coveredThrough(entry, nowMs)),
    run: runner,
    try: (entry.retry?.tries ?? 0) + 1,
  }
  const end =
    run?.end ??
    ended(start, nowMs, isMine ? { ending: "unsent" } : { ending: "died", detail: "its Pi died during the turn" })
  if (!run?.end) log.push(end)
  return settled(entry, end, past.trails.get(entry.index), settings.autoClose)
}

const settle: Step = (situation) => {
  const { plan, past, nowMs } = situation
  const log: Array<Record> = []
  const notices: Array<string> = []
  const changed: Array<Entry> = []
  const stale: Array<Entry> = []
  for (const entry of plan.open) {
    const trail = past.trails.get(entry.index)
    const runner = entry.status === "running" ? entry.runner : undefined
    // A stale save can bring back a claim that a later run or closing has overtaken.
    const run = past.runs.get(runner ?? "")
    const isOvertaken = run?.end !== undefined && run !== trail?.runs.at(-1)
    const current = runner === undefined || isOvertaken ? caughtUp(entry, trail, nowMs) : entry
    const next =
      runner === undefined || current !== entry ? { entry: current } : settleClaim(entry, runner, situation, log)
    if (current !== entry) stale.push(entry)
    if (next.entry !== entry) changed.push(next.entry)
    if (next.notice) notices.push(next.notice)
  }
  if (stale.length > 0) {
    notices.push(
      `The saved plan had ${names(stale)} at a time that already ran or was cancelled. To run one again, give it a new time.`,
    )
  }
  return { plan: put(plan, changed), log, notices }
}

/** Clears done entries and brings the header up to date. Every write ends with this. */
export const tidied = (plan: Plan, { past }: Situation): Plan => {
  const closedMs = (item: Item): number =>
    past.trails.get(item.number ?? -1)?.runs.at(-1)?.end?.atMs ?? Result.getOrUndefined(item.entry)?.slotMs ?? 0
  return without(withHeader(plan, freeIndex({ plan, past })), surplus(plan, closedMs))
}

export const isUntidy = (plan: Plan): boolean => surplus(plan, () => 0).length > 0

const tidy: Step = (situation) => {
  const { plan, nowMs } = situation
  return nowMs >= plan.saved.nowMs + QUIET_MS && isUntidy(plan) ? { plan: tidied(plan, situation) } : {}
}

/** Gives the same plan, and no records, when all is in order. */
export const repair = (situation: Situation): Repair =>
  [restore, adopt, settle, tidy].reduce<Repair>(
    (done, step) => {
      const { plan = done.plan, log = [], notices = [] } = step({ ...situation, plan: done.plan })
      return { plan, log: [...done.log, ...log], notices: [...done.notices, ...notices] }
    },
    { plan: situation.plan, log: [], notices: [] },
  )

export const needsRepair = (situation: Situation, repaired: Repair = repair(situation)): boolean =>
  repaired.plan !== situation.plan || repaired.log.length > 0
