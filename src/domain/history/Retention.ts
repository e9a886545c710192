// Which jobs and entries are old enough to forget.
import { isFinished, type Job } from "../jobs/Job.ts"
import { DAY_MS } from "../Time.ts"
import type { Forgotten } from "./Forgotten.ts"
import type { HistoryIndex } from "./HistoryIndex.ts"
import { isUnseen } from "./Inbox.ts"
import { ageFromMs, allJobs, lastJobOf, lastReport } from "./Jobs.ts"
import { type KnownEntry, knownEntries, knownEntry } from "./Revisions.ts"
import { entriesWithWaits } from "./Waits.ts"

export const KEPT_MS = 30 * DAY_MS
const QUIET_KEPT_MS = 2 * DAY_MS
/** A line that was deleted by mistake may come back, and its wait then goes on from where it was. */
export const WAITS_KEPT_MS = 7 * DAY_MS
const MAX_BYTES = 500 * 1024 * 1024
/** Every Pi reads all of history as it starts, and a repeat can make thousands of jobs a day. */
const MAX_SPARE_JOBS = 5000
/** As many as `undo` reaches. */
const KEPT_MARKERS = 20

/** The jobs that are never dropped. */
const neededJobs = ({ jobs, inbox, revisions }: HistoryIndex, all: ReadonlyArray<Job>): Set<Job | undefined> => {
  const indexes = new Set(all.flatMap(({ subject }) => (subject.kind === "wakeup" ? [subject.index] : [])))
  const open = [...indexes].filter((index) => knownEntry(revisions, index)?.isOpen)
  const markers = Map.groupBy(
    all.filter(({ subject }) => subject.kind === "marker"),
    ({ subject }) => subject.project,
  )
  return new Set([
    ...all.filter((job) => !isFinished(job) || isUnseen(inbox, job.id) || job.proposal?.state === "open"),
    // An open entry may go on with its last job, and is reminded of its last report.
    ...open.flatMap((index) => [lastJobOf(jobs, index), lastReport(jobs, index)]),
    ...[...markers.values()].flatMap((own) => own.slice(-KEPT_MARKERS)),
  ])
}

/** The oldest of `spare` whose conversations must go, for those of `kept` to fit. */
const oversize = (kept: ReadonlyArray<Job>, spare: ReadonlyArray<Job>): Array<Job> => {
  let excess = kept.reduce((sum, { bytes = 0 }) => sum + bytes, -MAX_BYTES)
  const chosen: Array<Job> = []
  for (const job of spare) {
    if (excess <= 0) break
    if (job.bytes) chosen.push(job)
    excess -= job.bytes ?? 0
  }
  return chosen
}

/** Nothing if all is still of use. */
export const toForget = (history: HistoryIndex, nowMs: number): Forgotten | undefined => {
  const all = allJobs(history.jobs)
  const needed = neededJobs(history, all)
  const isRecent = (job: Job): boolean =>
    nowMs - (ageFromMs(history.jobs, job) ?? nowMs) < (job.last?.quiet ? QUIET_KEPT_MS : KEPT_MS)
  const recent = all.filter((job) => !needed.has(job) && isRecent(job))
  // Quiet jobs are the first to make room.
  const byWorth = recent.toSorted((a, b) => Number(!a.last?.quiet) - Number(!b.last?.quiet))
  const spare = new Set(byWorth.slice(-MAX_SPARE_JOBS))
  const kept = all.filter((job) => needed.has(job) || spare.has(job))

  const withJobs = new Set(kept.map(({ subject }) => subject.kind === "wakeup" && subject.index))
  const isClosedFor = (lengthMs: number, known: KnownEntry | undefined): boolean =>
    known !== undefined && !known.isOpen && nowMs - known.changedMs >= lengthMs
  const lists = {
    jobs: all.filter((job) => !needed.has(job) && !spare.has(job)).map(({ id }) => id),
    conversations: oversize(
      kept,
      recent.filter((job) => spare.has(job)),
    ).map(({ id }) => id),
    entries: knownEntries(history.revisions)
      .filter((known) => isClosedFor(KEPT_MS, known) && !withJobs.has(known.index))
      .map(({ index }) => index),
    waits: entriesWithWaits(history.waits).filter((index) =>
      isClosedFor(WAITS_KEPT_MS, knownEntry(history.revisions, index)),
    ),
  }
  return Object.values(lists).some(({ length }) => length > 0)
    ? { v: 1, type: "forgotten", atMs: nowMs, ...lists }
    : undefined
}
