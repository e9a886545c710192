// The jobs that the user has not seen: their list, and the card that greets the user with them.
import type { HistoryIndex } from "../history/HistoryIndex.ts"
import { inboxCounts, isUnseen, unseenIds, withoutUnseen } from "../history/Inbox.ts"
import { jobsWith, proposingJobs } from "../history/Jobs.ts"
import { shortenHome } from "../Peer.ts"
import { reviewKeys } from "../proposals/Keys.ts"
import { asWhole, isOpen, lastOfEachTask } from "../proposals/Steps.ts"
import { workNotes } from "../proposals/Wording.ts"
import { runKey, taskOf } from "../runs/RunRecords.ts"
import { brief, dollars, plural } from "../Text.ts"
import { type Card, type Line, row, type Row, type Sheet, type Span, toned } from "../View.ts"
import { waitingReply } from "../wakeups/Chains.ts"
import type { Snapshot } from "../wakeups/Snapshot.ts"
import { costOf, folderOf, isFinished, type Job } from "./Job.ts"
import { changedFiles, costText } from "./JobCard.ts"
import { gistOf, jobLabel, type JobView, notedJobRow } from "./JobViews.ts"

const MAX_ROWS = 200
/** So that the top of the card, which has what needs the user, is in sight on a screen of 24 rows. */
const CARD_LINES = 12

const rank = ({ last, result }: Job): number => (last?.needsYou ? 0 : result === "done" ? 2 : 1)

/** What needs the user comes first, then what went wrong, and of each the newest. */
const byUrgency = (jobs: Iterable<Job>): Array<Job> =>
  [...new Set(jobs)].sort((a, b) => rank(a) - rank(b) || (b.last?.atMs ?? 0) - (a.last?.atMs ?? 0) || b.order - a.order)

const unseenJobs = ({ jobs, inbox }: HistoryIndex): Array<Job> => byUrgency(jobsWith(jobs, unseenIds(inbox)))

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

/** The jobs in `decided` stay in the list, so that a wrong key can be taken back. */
export const inboxSheet = (snapshot: Snapshot, decided: ReadonlyArray<string> = []): Sheet => {
  const { history } = snapshot
  const jobs = inboxJobs(history, decided)
  const rows = jobs.slice(0, MAX_ROWS).map((job) => inboxRow(job, snapshot))
  if (jobs.length === 0) rows.push(row(toned("muted", "Nothing new. /wakeup history has earlier runs.")))
  if (jobs.length > MAX_ROWS) rows.push(row(toned("muted", `and ${jobs.length - MAX_ROWS} more`)))
  const { needsYou, others } = unseenCounts(history)
  const open = openProposals(history).length
  return { title: `Inbox: ${needsYou + others} new${open > 0 ? `, ${open} to review` : ""}`, filters: true, rows }
}

const totalCost = (jobs: ReadonlyArray<Job>): string => dollars(jobs.reduce((sum, job) => sum + costOf(job), 0))

/** The jobs of one entry that went alike take one place, so that a busy repeat cannot hide the rest of the night. */
const linesOf = (jobs: ReadonlyArray<Job>, view: JobView, isBrief: boolean): Array<Line> => {
  const [latest] = jobs
  if (!latest) return []
  const folder = folderOf(latest)
  const facts = [
    folder && shortenHome(folder, view.home),
    totalCost(jobs),
    jobs.length > 1 && plural(jobs.length, "run"),
    latest.work?.branch && `on ${latest.work.branch}`,
  ]
  const said = gistOf(latest)
  const files = [...new Set(jobs.flatMap((job) => job.files ?? []))]
  const muted = (more: string | false): Span => toned("muted", ["", ...[...facts, more].filter(Boolean)].join(" · "))
  // The line is cut at the terminal's edge, so what the job was comes first, and then what it said.
  if (isBrief && !latest.last?.needsYou) {
    const words = [brief(latest.subject.title, 30), brief(said, 60)].filter(Boolean).join(": ")
    return [[jobLabel(latest, view), ` · ${words}`, muted(files.length > 0 && plural(files.length, "file"))]]
  }
  return [
    [jobLabel(latest, view), muted(latest.subject.title)],
    ...(said ? [[`  ${said}`]] : []),
    ...[...changedFiles({ files, work: latest.work }), ...new Set(jobs.flatMap(workNotes))].map((text) => [
      toned("dim", `  ${text}`),
    ]),
  ]
}

/** With the ids of the jobs that it shows. */
export const awayCard = (
  history: HistoryIndex,
  view: JobView,
): { readonly card: Card; readonly jobs: Array<string> } | undefined => {
  const all = unseenJobs(history)
  if (all.length === 0) return undefined
  const groups = [...Map.groupBy(all, (job) => `${rank(job)} ${runKey(job.subject)}`).values()]
  const isBrief =
    groups.length > CARD_LINES || groups.flatMap((group) => linesOf(group, view, false)).length > CARD_LINES
  const lines: Array<Line> = []
  let shown: Array<Job> = []
  for (const group of groups) {
    const own = linesOf(group, view, isBrief)
    if (lines.length + own.length > CARD_LINES) break
    lines.push(...own)
    shown = shown.concat(group)
  }
  const rest = all.length > shown.length ? `, ${all.length - shown.length} not shown` : ""
  const open = openProposals(history).length
  const facts = [
    `${plural(all.length, "run")}${rest} · ${totalCost(all)}${open > 0 ? ` · ${open} to review` : ""} · /wakeup inbox`,
  ]
  const tone = all.some((job) => rank(job) < 2) ? "warning" : "accent"
  return { card: { title: "While you were away", tone, lines, facts }, jobs: shown.map(({ id }) => id) }
}
