// Which job an entry's next run goes on with, which jobs nothing will go on with, and how a job finishes.
import type { HistoryIndex } from "../history/HistoryIndex.ts"
import { lastJobOf, unfinishedJobs } from "../history/Jobs.ts"
import { knownEntry } from "../history/Revisions.ts"
import { reaches } from "../history/Usage.ts"
import { type Peer, peerIdOf, peerRunning } from "../Peer.ts"
import {
  type Ending,
  endRecord,
  type RunEnded,
  type Subject,
  type WakeupSubject,
  workerOf,
} from "../runs/RunRecords.ts"
import { afterEnd, costOf, type Finished, isDecided, isFinished, type Job } from "./Job.ts"
import { isLastStep, nextStep, type Step } from "./NextStep.ts"

export const diedRecord = (start: Subject & { readonly run: string; readonly job: string }, atMs: number): RunEnded =>
  endRecord(start, atMs, { run: start.run, job: start.job, ending: "died", detail: "its Pi died during the turn" })

const stepOf = ({ subject, last }: Job): Step | undefined => last && nextStep(subject, last)

/** Whether its last try calls for another, without the user's doing. */
const wouldGoOn = (job: Job): boolean => {
  const step = stepOf(job)
  return step !== undefined && !isLastStep(step)
}

/** A one-off that was given up is paused, and goes on when the user lets it. */
export const mayBeResumed = (job: Job): boolean =>
  stepOf(job)?._tag === "GiveUp" && job.subject.kind === "wakeup" && !job.subject.repeat

/** The entry's last job, if that is unfinished work with the same action in the same place. Its time may have been moved. */
export const jobToGoOn = ({ jobs }: HistoryIndex, next: WakeupSubject): Job | undefined => {
  const job = lastJobOf(jobs, next.index)
  if (job?.subject.kind !== "wakeup" || next.extra) return undefined
  // A job of an earlier release worked in place, and does not say so.
  const isMoved = next.isHere ? job.work?.isCopy : job.subject.isHere
  const isSameWork = job.subject.mark === next.mark && job.subject.worker === next.worker && !isMoved
  // A further try would change the very step that the user has decided about.
  return isSameWork && !job.closedAs && !isDecided(job) && (wouldGoOn(job) || mayBeResumed(job)) ? job : undefined
}

export const isBetweenTries = (job: Job | undefined): boolean =>
  job !== undefined && !job.run && !isFinished(job) && !job.closedAs && wouldGoOn(job)

/** Whether the provider has just refused the job's conversation. After a pause it is tried once more, as the cause may be mended. */
export const needsFreshStart = (job: Job): boolean =>
  job.last?.isRefused === true && !job.last.responded && wouldGoOn(job)

/** The part of a job's cost that does not count against its budget. One that is resumed at its budget gets that much again. */
export const budgetFromUsd = (job: Job | undefined, budgetUsd: number | undefined): number | undefined => {
  if (!job || budgetUsd === undefined) return job?.budgetFromUsd
  const isUsedUp = reaches(costOf(job) - (job.budgetFromUsd ?? 0), budgetUsd)
  return isUsedUp && mayBeResumed(job) ? costOf(job) : job.budgetFromUsd
}

/** Whether the user should hear of a job that has finished in this way. */
const isNews = (job: Job, ending: Ending): boolean => {
  const { last, closedAs, hasActed = false, hasBegun = false } = job
  if (last?.quiet || last?.isJoined) return false
  if (ending === "cancelled" && job.subject.kind === "marker") return false
  if (last?.ending === "done" || ending === "done") return true
  // The user ended it, so only what it left behind is news. A `late` or an `until` was not their doing just now.
  if (wouldGoOn(job)) return hasActed || (closedAs === "skipped" && hasBegun)
  // In the chat, the user saw what it had done when they interrupted it.
  return ending === "interrupted" ? hasActed && workerOf(job.subject) !== undefined : hasBegun
}

const ownEnding = (job: Job): Ending => {
  const { closedAs, last } = job
  if (closedAs === "done") return "done"
  // No try follows one that wanted another: its entry was closed, deleted or reworded.
  if (wouldGoOn(job)) return job.hasBegun ? (closedAs ?? "cancelled") : (last?.ending ?? "died")
  // One that outages have cut off too often is not delayed any more.
  return last?.ending === "delayed" ? "failed" : (last?.ending ?? "died")
}

/** Without `ending`, a job finishes as its last try ended. */
export const finishedRecord = (job: Job, atMs: number, ending?: Ending): Finished => {
  const result = ending ?? ownEnding(job)
  return { v: 1, type: "finished", atMs, job: job.id, ending: result, unseen: isNews(job, result) || undefined }
}

const isWanted = (job: Job, { jobs, revisions }: HistoryIndex): boolean => {
  // A project's watcher answers for its markers.
  if (job.subject.kind === "marker") return true
  const known = knownEntry(revisions, job.subject.index)
  return known?.isOpen === true && known.mark === job.subject.mark && lastJobOf(jobs, known.index) === job
}

/** The unfinished jobs that nobody will finish: their Pi has died, or their entry is closed or says something else now. */
export const abandonedJobs = (history: HistoryIndex, peers: ReadonlyArray<Peer>, me: string): Array<Job> =>
  unfinishedJobs(history.jobs).filter((job) => {
    const { run, last, subject } = job
    const runId = run?.start.run ?? last?.run ?? ""
    const isOrphan = peerIdOf(runId) !== me && !peerRunning(runId, peers)
    // What follows a wake-up's run that died is decided once the plan has that.
    if (run) return isOrphan && subject.kind === "marker"
    if (!wouldGoOn(job)) return isOrphan
    return job.closedAs !== undefined || !isWanted(job, history)
  })

/** A project's markers' jobs that wait for a brake or a provider. */
export const putOffMarkers = ({ jobs }: HistoryIndex, project: string): Array<Job> =>
  unfinishedJobs(jobs).filter(
    (job) => job.subject.kind === "marker" && job.subject.project === project && !job.run && wouldGoOn(job),
  )

/** The records that finish an abandoned job. */
export const abandonmentRecords = (job: Job, atMs: number): Array<RunEnded | Finished> => {
  if (job.run) {
    const died = diedRecord(job.run.start, atMs)
    return [died, finishedRecord(afterEnd(job, died), atMs)]
  }
  // A marker's job that was answered, and did not finish, was cut off in `verify`.
  const isCutOff = job.subject.kind === "marker" && job.last?.ending === "done"
  const cutOff = { ...finishedRecord(job, atMs, "died"), detail: "its Pi died before the job had finished" }
  return [isCutOff ? cutOff : finishedRecord(job, atMs)]
}
