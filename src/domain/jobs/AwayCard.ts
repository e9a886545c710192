// The card that greets the user with the jobs that they have not seen: what was asked, what came of it, and what is wanted.
import * as Arr from "effect/Array"
import type { HistoryIndex } from "../history/HistoryIndex.ts"
import { shortenHome } from "../Paths.ts"
import { workNotes } from "../proposals/Wording.ts"
import { runKey } from "../runs/RunRecords.ts"
import { brief, dollars, plural } from "../Text.ts"
import { type Card, type Line, type Span, toned } from "../View.ts"
import { openProposals, rank, unseenJobs, URGENCY } from "./InboxView.ts"
import { costOf, folderOf, type Job } from "./Job.ts"
import { askedOf, changedFiles, gistOf, wantedOf } from "./JobCard.ts"
import { jobLabel, type JobView } from "./JobViews.ts"

/** So that the top of the card, which has what needs the user, is in sight on a screen of 24 rows. */
const MAX_LINES = 12

/** Similar jobs of one entry share a line, so that a busy repeat cannot hide the rest of the night. */
type Group = readonly [latest: Job, ...earlier: Array<Job>]

interface Part {
  readonly line: Line
  /** It may take more rows than one. */
  readonly wraps?: boolean
}

const totalCost = (jobs: ReadonlyArray<Job>): string => dollars(jobs.reduce((sum, job) => sum + costOf(job), 0))

const filesOf = (group: Group): Parameters<typeof changedFiles>[0] => ({
  files: [...new Set(group.flatMap(({ files = [] }) => files))],
  lines: group.flatMap(({ lines = [] }) => lines),
  work: group[0].work,
})

const factsOf = (group: Group, { home }: JobView): Array<string> => {
  const [latest] = group
  const folder = folderOf(latest)
  const place = [folder && shortenHome(folder, home), latest.work?.branch && `on ${latest.work.branch}`]
  return [place.filter(Boolean).join(" "), group.length > 1 ? plural(group.length, "run") : "", totalCost(group)]
}

const muted = (facts: ReadonlyArray<string>): Span => toned("muted", ` · ${facts.filter(Boolean).join(" · ")}`)

const saidBy = (job: Job, wraps: boolean): Array<Part> => {
  const said = gistOf(job)
  return said ? [{ line: [`  ${said}`], wraps }] : []
}

/** A line is cut at the terminal's edge, so what matters most comes first in it. */
type Layout = (group: Group, view: JobView) => Array<Part>

const heading = (job: Job, view: JobView, facts: ReadonlyArray<string>): Line => [
  jobLabel(job, view),
  ` · ${askedOf(job, view.history)}`,
  muted(facts),
]

const notesOf = (group: Group): Array<string> => [...new Set(group.flatMap(workNotes))]

const inFull: Layout = (group, view) => {
  const [latest] = group
  const details = [...changedFiles(filesOf(group)), ...notesOf(group), ...wantedOf(latest)]
  return [
    { line: heading(latest, view, factsOf(group, view)), wraps: true },
    ...saidBy(latest, true),
    ...details.map((text) => ({ line: [toned("dim", `  ${text}`)] })),
  ]
}

const inTwoLines: Layout = (group, view) => {
  const [latest] = group
  const facts = [...changedFiles(filesOf(group), 1), ...notesOf(group), ...factsOf(group, view)]
  return [{ line: heading(latest, view, facts) }, ...saidBy(latest, latest.last?.needsYou === true)]
}

const inOneLine: Layout = (group, view) => {
  const [latest] = group
  const words = [brief(latest.subject.title, 30), brief(gistOf(latest), 60)].filter(Boolean).join(": ")
  const facts = [...changedFiles(filesOf(group), 1), ...factsOf(group, view)]
  return [{ line: [jobLabel(latest, view), ` · ${words}`, muted(facts)] }]
}

const lineCount = (parts: ReadonlyArray<ReadonlyArray<Part>>): number => parts.flat().length

/** Shortens the least urgent first, until all fit. A question is never shortened to one line. */
const fitted = (groups: ReadonlyArray<Group>, view: JobView): Array<Array<Part>> => {
  const parts = groups.map((group) => inFull(group, view))
  for (const layOut of [inTwoLines, inOneLine]) {
    for (const [at, group] of [...groups.entries()].reverse()) {
      if (lineCount(parts) <= MAX_LINES) return parts
      if (layOut === inTwoLines || !group[0].last?.needsYou) parts[at] = layOut(group, view)
    }
  }
  return parts.filter((_, at) => lineCount(parts.slice(0, at + 1)) <= MAX_LINES)
}

/** With the ids of the jobs that it shows. */
export const awayCard = (
  history: HistoryIndex,
  view: JobView,
): { readonly card: Card; readonly jobs: Array<string> } | undefined => {
  const all = unseenJobs(history)
  if (all.length === 0) return undefined
  const alike = Map.groupBy(all, (job) => `${rank(job)} ${runKey(job.subject)}`)
  const groups = [...alike.values()].filter(Arr.isArrayNonEmpty).slice(0, MAX_LINES)
  const fitting = fitted(groups, view)
  const shown = groups.slice(0, fitting.length).flat()
  const parts = fitting.flat()
  const rest = all.length > shown.length ? `, ${all.length - shown.length} not shown` : ""
  const open = openProposals(history).length
  const next = open > 0 ? `${open} not in your files yet, to keep or discard in /wakeup inbox` : "/wakeup inbox"
  const card: Card = {
    title: "While you were away",
    tone: all.some((job) => rank(job) <= URGENCY.wentWrong) ? "warning" : "accent",
    lines: parts.map(({ line }) => line),
    wrapping: parts.flatMap(({ wraps }, at) => (wraps ? [at] : [])),
    facts: [`${plural(all.length, "job")}${rest} · ${totalCost(all)} · ${next}`],
  }
  return { card, jobs: shown.map(({ id }) => id) }
}
