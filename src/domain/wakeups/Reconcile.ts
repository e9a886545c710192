// Applies finished runs to the plan, and releases entries claimed by dead processes.
// It depends on the snapshot alone, so whichever Pi comes next finishes what a killed one began.
import * as Result from "effect/Result"
import { peerIdOf, peerRunning } from "../Peer.ts"
import { closed, coveredThrough, type Entry, movedOn, released } from "../plan/Entry.ts"
import type { Item, Plan } from "../plan/Plan.ts"
import { putEntries, surplusItems, withHeader, withoutItems } from "../plan/PlanEdit.ts"
import { nextSlot } from "../plan/Rule.ts"
import { type EntryHistory, isFailure, MAX_TRIES, usesSlot } from "../runs/HistoryIndex.ts"
import { didNothing, endRecord, type HistoryRecord, subjectOf, type WakeupEnded } from "../runs/HistoryRecord.ts"
import { brief, hashOf } from "../Text.ts"
import { ceilToSecond, formatDuration, MINUTE_MS, SECOND_MS } from "../Time.ts"
import { restoreNumbers, seenRecords } from "./Renumbered.ts"
import type { Notice, Reconciled, ReconcileStep, Snapshot } from "./Snapshot.ts"
import { adoptDrafts, freeIndex, indexList, isQuiet, restoreLost, undoStaleSave } from "./StaleSave.ts"

const RETRY_DELAYS_MS = [MINUTE_MS, 5 * MINUTE_MS]
const MAX_FAILED_SLOTS = 3

interface Settled {
  readonly entry: Entry
  readonly notice?: Notice | undefined
}

export const pausedFor = (entry: Entry, reason: string): Settled & { readonly notice: Notice } => ({
  entry: { ...entry, paused: reason, retry: undefined },
  notice: {
    text: `Wake-up #${entry.index} is paused: ${reason}\n/wakeup resume ${entry.index} lets it run again.`,
    paused: { ...entry, paused: reason },
  },
})

/** Tells that a repeat has come to its end, if moving it on has closed it. */
export const endNotice = (entry: Entry, next: Entry, why?: string): Notice | undefined => {
  if (!entry.rule || next.status !== "done") return undefined
  const cause =
    why ??
    (entry.times === 1 || entry.untilMs === undefined
      ? "it has had its last run"
      : `its "until" comes before its next run`)
  return { text: `Wake-up #${entry.index} (${brief(entry.action, 50)}) has ended: ${cause}.`, isInfo: true }
}

/** Whether a run has said `ALL_DONE`. The entry is still in that run's slot or, after a call of `done`, in the next. */
const hasMetGoal = (entry: Entry, past: EntryHistory | undefined): boolean => {
  const end = past?.goalMet
  if (!end || !entry.rule) return false
  return entry.slotMs === end.slotMs || entry.slotMs === nextSlot(entry.rule, end.slotMs, end.throughMs)
}

/** What becomes of an entry that is still claimed by the run that `end` ends. */
const afterRun = (entry: Entry, end: WakeupEnded, { history, settings }: Snapshot): Settled => {
  const name = `Wake-up #${entry.index}`
  const error = brief(end.detail ?? "", 240)
  const tries = end.try ?? 1
  const atOnceMs = end.atMs - (end.atMs % SECOND_MS)
  const isAnotherJob = entry.slotMs !== end.slotMs || (!entry.rule && hashOf(entry.action) !== end.mark)
  if (isAnotherJob || end.ending === "unsent") return { entry: released(entry) }
  if (end.extra)
    return {
      entry: released(entry),
      notice: end.ending === "done" ? undefined : { text: `${name} ${end.ending}. ${error}` },
    }
  const wasEarly = (history.runs.get(end.run ?? "")?.start?.atMs ?? Infinity) < end.slotMs
  // A retry would wait for the slot all the same, and then skip the entry's wait.
  if (wasEarly && (isFailure(end) || end.ending === "held" || end.ending === "delayed"))
    return { entry: released(entry), notice: { text: `${name} ${end.ending}, and keeps its time: ${error}` } }
  const waiting = { ...released(entry), retry: { tries: tries - 1, atMs: atOnceMs } }
  if (end.ending === "held") return { entry: waiting, notice: { text: `${name} was cut off: ${error}.` } }
  if (didNothing(end)) return { entry: waiting }
  // A background entry always closes, because a worker has no tool with which to call `done`.
  if (end.ending === "done" && !settings.autoClose && !entry.background)
    return { entry: { ...entry, runId: undefined, retry: undefined } }

  // Slots that passed during the run are made up only after an answer. Otherwise Esc would bring the next run at once.
  const throughMs = end.ending === "done" ? end.throughMs : Math.max(end.throughMs, end.atMs)
  const next = usesSlot(end) ? movedOn(entry, throughMs, 1) : released(entry)
  if (end.ending === "done") return { entry: next, notice: endNotice(entry, next) }
  if (next.status === "done")
    return { entry: next, notice: { text: `${name} has had its last run, which ended as ${end.ending}. ${error}` } }
  if (end.ending === "stopped" && end.repeat)
    return { entry: next, notice: { text: `${name} was stopped, and waits for its next slot: ${error}.` } }
  if (!isFailure(end)) return usesSlot(end) ? { entry: next } : pausedFor(next, error || end.ending)

  // Its provider's outage says when the next try is, and has a notice of its own.
  if (tries < MAX_TRIES && end.ending === "delayed") return { entry: { ...next, retry: { tries, atMs: atOnceMs } } }
  if (tries < MAX_TRIES) {
    const delayMs = end.ending === "died" ? 0 : (RETRY_DELAYS_MS[tries - 1] ?? 0)
    const atMs = delayMs > 0 ? ceilToSecond(end.atMs + delayMs) : atOnceMs
    const notice = `${name} failed, and is tried again${delayMs > 0 ? ` in ${formatDuration(delayMs)}` : ""}: ${error}`
    return { entry: { ...next, retry: { tries, atMs } }, notice: { text: notice } }
  }
  if (!end.repeat)
    return pausedFor(next, `${end.ending === "delayed" ? "was cut off" : "failed"} ${MAX_TRIES} times: ${error}`)
  // Every third failure pauses it, so a repeat that was resumed by editing the plan gets three more slots.
  if ((history.entries.get(entry.index)?.failedInARow ?? 1) % MAX_FAILED_SLOTS === 0)
    return pausedFor(next, `${MAX_FAILED_SLOTS} slots in a row failed: ${error}`)
  return { entry: next, notice: { text: `${name} failed ${MAX_TRIES} times, and waits for its next slot: ${error}` } }
}

/** Applies the end of the run that has claimed this entry. If that run can no longer record its end, `log` gets one. */
const afterClaim = (entry: Entry, runId: string, snapshot: Snapshot, log: Array<HistoryRecord>): Settled => {
  const { history, peers, me, nowMs } = snapshot
  const { start, end } = history.runs.get(runId) ?? {}
  const isMine = peerIdOf(runId) === me
  // A live Pi applies its own runs, so that the notice appears where the run did.
  if (isMine ? start && !end : peerRunning(runId, peers)) return { entry }
  if (end && "index" in end) return afterRun(entry, end, snapshot)
  const subject =
    start && "index" in start
      ? start
      : { ...subjectOf(entry, coveredThrough(entry, nowMs)), run: runId, try: (entry.retry?.tries ?? 0) + 1 }
  const record = endRecord(
    subject,
    nowMs,
    isMine ? { ending: "unsent" } : { ending: "died", detail: "its Pi died during the turn" },
  )
  log.push(record)
  return afterRun(entry, record, snapshot)
}

const endGoalsMet: ReconcileStep = ({ plan, history, peers, me }) => {
  const met = plan.open.filter(
    (entry) =>
      hasMetGoal(entry, history.entries.get(entry.index)) && (peerRunning(entry.runId, peers)?.id ?? me) === me,
  )
  return {
    plan: putEntries(plan, met.map(closed)),
    notices: met.flatMap((entry) => endNotice(entry, closed(entry), "its goal is met") ?? []),
  }
}

const applyRuns: ReconcileStep = (snapshot) => {
  const { plan, history, nowMs } = snapshot
  const log: Array<HistoryRecord> = []
  const notices: Array<Notice> = []
  const changed: Array<Entry> = []
  const stale: Array<Entry> = []
  for (const entry of plan.open) {
    const past = history.entries.get(entry.index)
    const runId = entry.status === "running" ? entry.runId : undefined
    // A stale save can bring back the claim of a run after which the entry has run again, or was closed.
    const run = history.runs.get(runId ?? "")
    const isOvertaken = run !== undefined && run !== past?.runs.at(-1)
    const current = runId === undefined || isOvertaken ? undoStaleSave(entry, past, nowMs) : entry
    const next = runId === undefined || current !== entry ? { entry: current } : afterClaim(entry, runId, snapshot, log)
    if (current !== entry) stale.push(entry)
    if (next.entry !== entry) changed.push(next.entry)
    if (next.notice) notices.push(next.notice)
  }
  if (stale.length > 0) {
    notices.push({
      text: `The saved plan had ${indexList(stale)} at a time that already ran or was cancelled. To run one again, give it a new time.`,
    })
  }
  return { plan: putEntries(plan, changed), log, notices }
}

/** Clears done entries and brings the header up to date. Every write ends with this. */
export const tidied = (plan: Plan, { history }: Snapshot): Plan => {
  const closedMs = (item: Item): number =>
    history.entries.get(item.number ?? -1)?.runs.at(-1)?.end?.atMs ?? Result.getOrUndefined(item.entry)?.slotMs ?? 0
  return withoutItems(withHeader(plan, freeIndex({ plan, history })), surplusItems(plan, closedMs))
}

export const isUntidy = (plan: Plan): boolean => surplusItems(plan, () => 0).length > 0

const tidy: ReconcileStep = (snapshot) => {
  const { plan, nowMs } = snapshot
  return isQuiet(plan.saved.nowMs, nowMs) && isUntidy(plan) ? { plan: tidied(plan, snapshot) } : {}
}

const STEPS: ReadonlyArray<ReconcileStep> = [restoreNumbers, adoptDrafts, restoreLost, endGoalsMet, applyRuns, tidy]

/** Gives the same plan, and no records, when all is in order. */
export const reconcile = (snapshot: Snapshot): Reconciled => {
  const reconciled = STEPS.reduce<Reconciled>(
    (done, step) => {
      const { plan = done.plan, log = [], notices = [] } = step({ ...snapshot, plan: done.plan })
      return { plan, log: [...done.log, ...log], notices: [...done.notices, ...notices] }
    },
    { plan: snapshot.plan, log: [], notices: [] },
  )
  return needsReconcile(snapshot, reconciled) ? reconciled : { ...reconciled, log: seenRecords(snapshot) }
}

export const needsReconcile = (snapshot: Snapshot, reconciled: Reconciled = reconcile(snapshot)): boolean =>
  reconciled.plan !== snapshot.plan || reconciled.log.length > 0
