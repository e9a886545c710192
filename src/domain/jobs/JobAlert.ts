// The one `ended` event of a job.
import type { HistoryIndex } from "../history/HistoryIndex.ts"
import { isUnseen } from "../history/Inbox.ts"
import { jobsOfEntry } from "../history/Jobs.ts"
import type { Alert } from "../runs/Alert.ts"
import { runName } from "../runs/RunRecords.ts"
import { HOUR_MS } from "../Time.ts"
import { costOf, folderOf, type Job, listedFiles } from "./Job.ts"
import { endsRepeat, hasFailed, type JobReport, statusOf } from "./JobCard.ts"

/** Errors have ids, times and counts in them, which do not make one a new failure. */
const failureOf = ({ result, detail = "" }: Job): string => result + detail.replace(/[\w-]*\d[\w-]*/g, "")

/** The same failure as the job before, or in the last hour; or the same call for the user as in the last hour, still unseen. */
const isOldNews = (job: Job, { jobs, inbox }: HistoryIndex): boolean => {
  const { subject, last } = job
  if (subject.kind === "marker" || !last || endsRepeat(job) || !(hasFailed(job) || last.needsYou)) return false
  const earlier = jobsOfEntry(jobs, subject.index).filter((other) => other.id !== job.id && other.hasBegun)
  const recent = earlier.filter((other) => (other.last?.atMs ?? 0) > last.atMs - HOUR_MS)
  return last.needsYou
    ? recent.some((other) => other.last?.needsYou && isUnseen(inbox, other.id) && other.detail === job.detail)
    : [...recent, ...earlier.slice(-1)].some((other) => failureOf(other) === failureOf(job))
}

/** Nothing for a job that is no news, such as a quiet one, or a marker that went well. */
export const endedAlert = (job: Job, report: JobReport, history: HistoryIndex): Alert | undefined => {
  const { subject } = job
  const isFineMarker = subject.kind === "marker" && !hasFailed(job) && !report.isAmiss
  if (!isUnseen(history.inbox, job.id) || isFineMarker || isOldNews(job, history)) return undefined
  return {
    type: "ended",
    title: `${runName(subject)} ${statusOf(job)}: ${subject.title}`,
    text: report.eventText ?? report.text ?? job.detail ?? "",
    index: subject.kind === "wakeup" ? subject.index : undefined,
    project: folderOf(job),
    ending: job.result,
    needsYou: job.last?.needsYou ?? false,
    ...(endsRepeat(job) && { repeatEnded: true }),
    files: listedFiles(job),
    usd: costOf(job),
    branch: job.work?.branch,
    proposal: job.proposal?.state,
  }
}
