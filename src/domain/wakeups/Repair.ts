// Brings the plan in line with history and the living: after a run, a death, a hand edit or a stale save.
// It is a function of the situation alone, so whichever Pi comes next finishes what a killed one began.
import * as Arr from "effect/Array"
import * as Result from "effect/Result"
import { plural } from "../View.ts"
import { adopt, freeIndex, isQuiet, isUnseen } from "./Adoption.ts"
import { coveredThrough, type Entry } from "./Entry.ts"
import { type Item, readItem } from "./Item.ts"
import type { Plan } from "./Plan.ts"
import { ended, type Happening, started } from "./Happening.ts"
import { put, surplus, withHeader, without } from "./Revision.ts"
import { peerOfRun, runnerOf } from "./Routing.ts"
import { caughtUp, type Settled, settled } from "./Settlement.ts"
import type { Situation } from "./Situation.ts"

export interface Repair {
  readonly plan: Plan
  readonly log: ReadonlyArray<Happening>
  readonly notices: ReadonlyArray<string>
}

type Step = (situation: Situation) => Partial<Repair>

const names = (entries: ReadonlyArray<Entry>): string => entries.map(({ index }) => `#${index}`).join(", ")

/** Puts back what was added after the saved buffer was loaded, and forgets what the user has removed on purpose. */
const restore: Step = ({ plan, past, nowMs }) => {
  const log: Array<Happening> = []
  const lost: Array<Entry> = []
  for (const [index, { lines }] of past.saved) {
    const item = plan.numbered.get(index)
    if (!item && isUnseen(plan, index)) lost.push(...Arr.getSuccesses([readItem(lines, plan.saved).entry]))
    else if (!item || item.isDone) log.push({ v: 1, type: "removed", atMs: nowMs, index })
  }
  if (lost.length === 0) return { log }
  const entries = lost.map((entry) => caughtUp(entry, past.trails.get(entry.index), nowMs))
  const notice = `An older version of the plan was saved over ${plural(lost.length, "newer entry", "newer entries")}. Put back: ${names(lost)}.`
  return { plan: put(plan, entries), log, notices: [notice] }
}

/** Ends the run that holds this entry, if it can no longer end itself, and applies how it ended. */
const settleClaim = (entry: Entry, runner: string, situation: Situation, log: Array<Happening>): Settled => {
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
  return settled(entry, end, past.trails.get(entry.index), settings)
}

const settle: Step = (situation) => {
  const { plan, past, nowMs } = situation
  const log: Array<Happening> = []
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
  return isQuiet(plan.saved.nowMs, nowMs) && isUntidy(plan) ? { plan: tidied(plan, situation) } : {}
}

const STEPS: ReadonlyArray<Step> = [adopt, restore, settle, tidy]

/** Gives the same plan, and no records, when all is in order. */
export const repair = (situation: Situation): Repair =>
  STEPS.reduce<Repair>(
    (done, step) => {
      const { plan = done.plan, log = [], notices = [] } = step({ ...situation, plan: done.plan })
      return { plan, log: [...done.log, ...log], notices: [...done.notices, ...notices] }
    },
    { plan: situation.plan, log: [], notices: [] },
  )

export const needsRepair = (situation: Situation, repaired: Repair = repair(situation)): boolean =>
  repaired.plan !== situation.plan || repaired.log.length > 0
