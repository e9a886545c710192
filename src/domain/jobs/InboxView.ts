// The jobs that the user has not seen: their order, and their list.
import type { HistoryIndex } from "../history/HistoryIndex.ts"
import { inboxCounts, isUnseen, unseenIds, withoutUnseen } from "../history/Inbox.ts"
import { jobsOfTask, jobsWith, proposingJobs } from "../history/Jobs.ts"
import { reviewKeys } from "../proposals/Keys.ts"
import { asWhole, isOpen, lastOfEachTask } from "../proposals/Steps.ts"
import { taskOf } from "../runs/RunRecords.ts"
import { row, type Row, type Sheet, toned } from "../View.ts"
import { waitingReply } from "../wakeups/Chains.ts"
import type { Snapshot } from "../wakeups/Snapshot.ts"
import { isFinished, type Job } from "./Job.ts"
import { costText } from "./JobCard.ts"
import { jobLabel, notedJobRow } from "./JobViews.ts"

const MAX_ROWS = 200

export const URGENCY = { needsYou: 0, wentWrong: 1, proposal: 2, report: 3 }

export const rank = ({ last, result, proposal }: Job): number => {
  if (last?.needsYou) return URGENCY.needsYou
  if (result !== "done") return URGENCY.wentWrong
  return proposal ? URGENCY.proposal : URGENCY.report
}

/** Of one rank, the newest comes first. */
const byUrgency = (jobs: Iterable<Job>): Array<Job> =>
  [...new Set(jobs)].sort((a, b) => rank(a) - rank(b) || (b.last?.atMs ?? 0) - (a.last?.atMs ?? 0) || b.order - a.order)

export const unseenJobs = ({ jobs, inbox }: HistoryIndex): Array<Job> => byUrgency(jobsWith(jobs, unseenIds(inbox)))

/** One job for each task that has open steps: the latest. */
export const openProposals = ({ jobs }: HistoryIndex): Array<Job> =>
  lastOfEachTask(proposingJobs(jobs).filter(isFinished))

/** The ids of the open steps that a later one stands for. None can stand for a question. */
const earlierSteps = (history: HistoryIndex): Array<string> => {
  const latest = new Set(openProposals(history))
  return proposingJobs(history.jobs).flatMap((job) => (latest.has(job) || job.last?.needsYou ? [] : [job.id]))
}

/** How many items of the inbox are unseen. */
export const unseenCounts = (history: HistoryIndex): ReturnType<typeof inboxCounts> =>
  inboxCounts(withoutUnseen(history.inbox, earlierSteps(history)))

/** The jobs that are unseen, and those that the user must still decide about. A task's open steps are one item. */
export const inboxJobs = (history: HistoryIndex, also: ReadonlyArray<string> = []): Array<Job> =>
  byUrgency([
    ...jobsWith(history.jobs, [...unseenIds(history.inbox), ...also]).filter(
      (job) => !isOpen(job) || (job.last?.needsYou && isUnseen(history.inbox, job.id)),
    ),
    ...openProposals(history),
  ])

/** An open proposal has the files of all its steps. While a reply is under way, there is nothing to decide. */
const inboxRow = (job: Job, snapshot: Snapshot): Row => {
  const task = taskOf(job.subject) ?? -1
  const keys = reviewKeys(job)
  const all = asWhole(job, snapshot.history.jobs)
  const whole = notedJobRow(all, snapshot)
  const title = ` · ${job.subject.title}`
  if (keys.length > 0 && waitingReply(task, snapshot))
    return { ...whole, line: [toned("accent", `▸ #${task} replied to`), title] }
  return { ...whole, line: [jobLabel(job, snapshot), title, toned("muted", ` · ${costText(all)}`)], keys }
}

/** Whether it asked a question, and the reply to that has run. */
const isAnswered = (job: Job, { jobs }: HistoryIndex): boolean =>
  job.last?.needsYou === true && jobsOfTask(jobs, taskOf(job.subject) ?? -1).findLast(isFinished) !== job

/** The jobs in `decided` stay in the list, so that a wrong key can be taken back. */
export const inboxSheet = (snapshot: Snapshot, decided: ReadonlyArray<string> = []): Sheet => {
  const { history } = snapshot
  const staying = jobsWith(history.jobs, decided).filter((job) => !isAnswered(job, history))
  const jobs = inboxJobs(
    history,
    staying.map(({ id }) => id),
  )
  const rows = jobs.slice(0, MAX_ROWS).map((job) => inboxRow(job, snapshot))
  if (jobs.length === 0) rows.push(row(toned("muted", "Nothing new. /wakeup history has earlier jobs.")))
  if (jobs.length > MAX_ROWS) rows.push(row(toned("muted", `and ${jobs.length - MAX_ROWS} more`)))
  const { needsYou, others } = unseenCounts(history)
  const open = openProposals(history).length
  return { title: `Inbox: ${needsYou + others} new${open > 0 ? `, ${open} to review` : ""}`, filters: true, rows }
}
