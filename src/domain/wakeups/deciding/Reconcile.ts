// Brings the plan and history into agreement: saves, runs that have ended, and Pis that have died.
// It depends on the snapshot alone, so whichever Pi comes next finishes what a killed one began.
import * as Result from "effect/Result"
import { fold } from "../../history/Fold.ts"
import type { HistoryIndex } from "../../history/HistoryIndex.ts"
import type { HistoryRecord } from "../../history/HistoryRecord.ts"
import { lastJobOf, runningJobs } from "../../history/Jobs.ts"
import { firstUnused, knownEntry, MIN_GAP_MS } from "../../history/Revisions.ts"
import { hasMetGoal, isBooked, usedSlotsOf } from "../../history/Tallies.ts"
import { diedRecord, jobToGoOn } from "../../jobs/GoingOn.ts"
import type { Job } from "../../jobs/Job.ts"
import { peerIdOf, peerRunning } from "../../Peer.ts"
import { closed, coveredThrough, type Entry, movedOn, released } from "../../plan/Entry.ts"
import type { Item } from "../../plan/Item.ts"
import { indexOf, type Plan } from "../../plan/Plan.ts"
import { surplusItems, withHeader, withItems, withoutCopiedIds, withoutItems } from "../../plan/PlanEdit.ts"
import { nextSlot } from "../../plan/Rule.ts"
import { subjectOf, workerOf } from "../../runs/RunRecords.ts"
import { freeIndex, type Notice, type Snapshot } from "../Snapshot.ts"
import { adoptLines, typedLines } from "./Adopt.ts"
import { afterRun, endNotice, type Settled } from "./AfterRun.ts"
import { compareAhead, dropFalseIds, isMisnumbered, mendNumbers, takeSave } from "./Merge.ts"
import { restoreLost } from "./Restore.ts"
import { revise, type Rewrite } from "./Revise.ts"
import { indexList, isQuiet, QUIET_MS, type ReconcileStep } from "./Step.ts"

export interface Reconciled {
  /** The plan as it should be, once `log` is in history. */
  readonly plan: Plan
  readonly log: ReadonlyArray<HistoryRecord>
  readonly notices: ReadonlyArray<Notice>
}

const isDead = (run: string, { me, peers }: Snapshot): boolean => peerIdOf(run) !== me && !peerRunning(run, peers)

const jobOfClaim = ({ index, runId }: Entry, { history }: Snapshot): Job | undefined =>
  lastJobOf(history.jobs, index, ({ run, last }) => run?.start.run === runId || last?.run === runId)

const claimedEntries = ({ plan }: Snapshot): Array<Entry & { readonly runId: string }> =>
  plan.open.filter(
    (entry): entry is Entry & { runId: string } => entry.status === "running" && entry.runId !== undefined,
  )

/** A run starts under the plan's lock, so one whose Pi is missing from the peers can no longer record its end. */
const endDeadRuns: ReconcileStep = (snapshot) => {
  const { history, nowMs } = snapshot
  const starts = runningJobs(history.jobs).flatMap(({ run }) => (run?.start.kind === "wakeup" ? [run.start] : []))
  // A power cut can take the record of a start with it, so a claim alone may have been sent.
  const unrecorded = claimedEntries(snapshot)
    .filter((entry) => !jobOfClaim(entry, snapshot))
    .map((entry) => {
      const before = lastJobOf(history.jobs, entry.index)
      const subject = { ...subjectOf(entry, coveredThrough(entry, nowMs)), try: (entry.retry?.tries ?? 0) + 1 }
      const worker = entry.background && before ? workerOf(before.subject) : undefined
      return {
        ...subject,
        worker,
        run: entry.runId,
        job: jobToGoOn(history, { ...subject, worker })?.id ?? entry.runId,
      }
    })
  const dead = [...starts, ...unrecorded].filter(({ run }) => isDead(run, snapshot))
  return { log: dead.map((start) => diedRecord(start, nowMs)) }
}

/** Moves on each entry whose run has ended. */
const applyRuns: ReconcileStep = (snapshot) => {
  const { peers, me } = snapshot
  const settled = claimedEntries(snapshot).flatMap((entry): Array<Settled> => {
    const other = peerIdOf(entry.runId) === me ? undefined : peerRunning(entry.runId, peers)
    // A Pi that still delivers applies its own runs, so that the notice appears where the run did.
    if (other && other.delivers !== "none") return []
    const job = jobOfClaim(entry, snapshot)
    if (!job) return other ? [] : [{ entry: released(entry) }]
    return job.run?.start.run === entry.runId ? [] : [afterRun(entry, job, snapshot)]
  })
  return { rewrites: settled.map(({ entry }) => ({ entry })), notices: settled.flatMap(({ notice }) => notice ?? []) }
}

const endGoalsMet: ReconcileStep = ({ plan, history, peers, me }) => {
  const met = plan.open.filter(
    (entry) =>
      entry.rule && hasMetGoal(history.tallies, entry.index) && (peerRunning(entry.runId, peers)?.id ?? me) === me,
  )
  return {
    rewrites: met.map((entry) => ({ entry: closed(entry) })),
    notices: met.flatMap((entry) => endNotice(entry, closed(entry), "its goal is met") ?? []),
  }
}

/** A slot that has run does not run again, even if the user opens it by hand. */
const passUsedSlots: ReconcileStep = ({ plan, history, nowMs }) => {
  const passed = plan.open.flatMap((entry) => {
    const used = entry.status === "pending" ? usedSlotsOf(history.tallies, entry, nowMs) : undefined
    if (!used) return []
    return [used.isCancelled ? closed(entry) : movedOn(entry, used.throughMs, 0)]
  })
  const text = `The saved plan had ${indexList(passed)} at a time that already ran or was cancelled. To run one again, give it a new time.`
  return { rewrites: passed.map((entry) => ({ entry })), notices: passed.length > 0 ? [{ text }] : [] }
}

/** A clock that was ahead has made a repeat skip slots. Once the clock is back among those slots, the repeat is too. */
const undoClockLeaps: ReconcileStep = ({ plan, history, nowMs }) => {
  const rewrites = plan.open.flatMap((entry): Array<Rewrite> => {
    const { rule, index } = entry
    const gap = rule && entry.status === "pending" ? knownEntry(history.revisions, index)?.gap : undefined
    if (!rule || !gap || nowMs < gap.sinceMs || nowMs > gap.untilMs - MIN_GAP_MS) return []
    const slotMs = gap.slotMs > nowMs ? gap.slotMs : nextSlot(rule, gap.slotMs, nowMs)
    const byRun = isBooked(history.tallies, index) || undefined
    return slotMs < entry.slotMs
      ? [{ entry: { ...entry, slotMs, retry: undefined }, retimedBy: "request", isBooked: byRun }]
      : []
  })
  const text = `The clock was ahead for a while, so ${indexList(rewrites.map(({ entry }) => entry))} went back to the right time.`
  return { rewrites, notices: rewrites.length > 0 ? [{ text, isInfo: true }] : [] }
}

const STEPS: ReadonlyArray<ReconcileStep> = [
  dropFalseIds,
  takeSave,
  adoptLines,
  restoreLost,
  endDeadRuns,
  endGoalsMet,
  applyRuns,
  undoClockLeaps,
  passUsedSlots,
  mendNumbers,
]

/** Clears done entries and brings the header up to date. Every write ends with this. */
export const tidied = (plan: Plan, history: HistoryIndex): Plan => {
  const closedMs = (item: Item): number =>
    knownEntry(history.revisions, indexOf(item) ?? -1)?.changedMs ?? Result.getOrUndefined(item.entry)?.slotMs ?? 0
  const numbered = withHeader(withoutCopiedIds(plan), freeIndex({ plan, history }))
  return withoutItems(numbered, surplusItems(plan, closedMs))
}

/** An old header must not stay in the file, or the next buffer would pass for an old one too. */
const isUntidy = (plan: Plan, { revisions }: HistoryIndex): boolean =>
  (plan.header ?? Infinity) < firstUnused(revisions) || surplusItems(plan, () => 0).length > 0

const RECORDS_AT_ONCE = 200

function* withRecords(history: HistoryIndex, log: ReadonlyArray<HistoryRecord>): Generator<void, HistoryIndex> {
  let folded = history
  for (const [at, record] of log.entries()) {
    folded = fold(folded, record)
    if ((at + 1) % RECORDS_AT_ONCE === 0) yield
  }
  return folded
}

/** Gives nothing when all is in order. A large plan takes a while, so this pauses now and then. */
export function* reconcile(snapshot: Snapshot): Generator<void, Reconciled | undefined> {
  yield* compareAhead(snapshot)
  let { plan, history } = snapshot
  let log: ReadonlyArray<HistoryRecord> = []
  const notices: Array<Notice> = []
  for (const step of STEPS) {
    const result = step({ ...snapshot, plan, history })
    plan = withItems(plan, result.replaced ?? new Map(), result.added)
    const revised = yield* revise({ ...snapshot, plan, history }, result.rewrites ?? [])
    const records = [...(result.log ?? []), ...revised.log]
    plan = revised.plan
    history = yield* withRecords(history, records)
    log = [...log, ...records]
    notices.push(...(result.notices ?? []))
  }
  const isTidyingDue = isQuiet(plan.saved.nowMs, snapshot.nowMs) && isUntidy(plan, history)
  if (plan !== snapshot.plan || isTidyingDue) return { plan: tidied(plan, history), log, notices }
  return log.length > 0 ? { plan, log, notices } : undefined
}

/** How much longer what the user saved is left alone. It is a length, so setting the clock back does not stretch it. */
export const quietLeftMs = ({ plan, history, nowMs }: Snapshot): number | undefined => {
  const leftMs = (savedMs: number): number => savedMs + QUIET_MS - nowMs
  const isTyped = (): boolean => plan.drafts.length > 0 || typedLines(plan).length > 0
  const needsMending = (): boolean => isUntidy(plan, history) || plan.numbered.values().some(isMisnumbered)
  if (leftMs(plan.typedMs) > 0 && isTyped()) return leftMs(plan.typedMs)
  return leftMs(plan.saved.nowMs) > 0 && needsMending() ? leftMs(plan.saved.nowMs) : undefined
}
