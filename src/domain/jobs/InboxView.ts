// The jobs that the user has not seen: their list, and the card that greets the user with them.
import type { HistoryIndex } from "../history/HistoryIndex.ts"
import { unseenIds } from "../history/Inbox.ts"
import { jobById } from "../history/Jobs.ts"
import { shortenHome } from "../Peer.ts"
import { runKey } from "../runs/RunRecords.ts"
import { brief, dollars, plural } from "../Text.ts"
import { type Card, type Line, row, type Sheet, type Span, toned } from "../View.ts"
import { costOf, folderOf, type Job } from "./Job.ts"
import { changedFiles } from "./JobCard.ts"
import { firstLine, jobLabel, type JobView, notedJobRow } from "./JobViews.ts"

const MAX_ROWS = 200
/** So that the top of the card, which has what needs the user, is in sight on a screen of 24 rows. */
const CARD_LINES = 12

const rank = ({ last, result }: Job): number => (last?.needsYou ? 0 : result === "done" ? 2 : 1)

/** What needs the user comes first, then what went wrong, and of each the newest. */
export const unseenJobs = ({ inbox, jobs }: HistoryIndex): Array<Job> =>
  unseenIds(inbox)
    .flatMap((id) => jobById(jobs, id) ?? [])
    .sort((a, b) => rank(a) - rank(b) || (b.last?.atMs ?? 0) - (a.last?.atMs ?? 0) || b.order - a.order)

export const inboxSheet = (history: HistoryIndex, view: JobView): Sheet => {
  const jobs = unseenJobs(history)
  const rows = jobs.slice(0, MAX_ROWS).map((job) => notedJobRow(job, view))
  if (jobs.length === 0) rows.push(row(toned("muted", "Nothing new. /wakeup history has earlier runs.")))
  if (jobs.length > MAX_ROWS) rows.push(row(toned("muted", `and ${jobs.length - MAX_ROWS} more`)))
  return { title: `Inbox: ${jobs.length} new`, filters: true, rows }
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
  ]
  const said = firstLine(latest.detail)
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
    ...changedFiles({ files }).map((text) => [toned("dim", `  ${text}`)]),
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
  const facts = [`${plural(all.length, "run")}${rest} · ${totalCost(all)} · /wakeup inbox`]
  const tone = all.some((job) => rank(job) < 2) ? "warning" : "accent"
  return { card: { title: "While you were away", tone, lines, facts }, jobs: shown.map(({ id }) => id) }
}
