// The agenda and the history, for people. What matters most comes first in a row, since narrow terminals cut the end.
import { allJobs, jobsOfTask } from "../../history/Jobs.ts"
import { allCounts, spentUsd } from "../../history/Usage.ts"
import type { Job } from "../../jobs/Job.ts"
import { jobRow, listed, notedJobRow } from "../../jobs/JobViews.ts"
import { dueMs, type Entry } from "../../plan/Entry.ts"
import { shownFields } from "../../plan/Fields.ts"
import { optionLabels } from "../../plan/Options.ts"
import { PLAN_FILE } from "../../plan/Plan.ts"
import { brakeOn } from "../../runs/Budget.ts"
import { SETTINGS_FILE } from "../../Settings.ts"
import { brief, dollars, plural } from "../../Text.ts"
import { ago, formatDay, formatLocal, fromNow } from "../../Time.ts"
import { type Card, heading, type Line, type Row, row, type Sheet, type Tone, toned } from "../../View.ts"
import { checkSummary, type LastChecks } from "../../waits/Check.ts"
import type { Snapshot } from "../Snapshot.ts"
import { type EntryStatus, statuses } from "../Status.ts"
import { outageLines, whyWaiting } from "./Report.ts"

const RECENT_RUNS = 5
const MAX_HISTORY_RUNS = 200
const MAX_AGENDA_ENTRIES = 500

const STATES: Partial<Record<EntryStatus["_tag"], string>> = { Paused: "paused", Running: "running" }

/** What the agenda shows beside history, by the entry's index. */
interface LiveFacts {
  readonly checks: LastChecks
  /** What each worker is doing. */
  readonly activities: ReadonlyMap<number, string>
}

/** The value of an entry's row is its index. */
const entryRow = (
  status: EntryStatus,
  indexWidth: number,
  snapshot: Snapshot,
  { checks, activities }: LiveFacts,
): Row => {
  const { entry } = status
  const check = checks.get(entry.index)
  const isLater = status._tag === "Later" && !entry.retry
  const when = STATES[status._tag] ?? fromNow(dueMs(entry), snapshot.nowMs)
  const details = [
    status._tag === "Paused" ? entry.paused : (activities.get(entry.index) ?? whyWaiting(status, snapshot)),
    entry.rule && `every ${entry.rule.text}`,
    ...optionLabels(entry, 300),
  ].filter(Boolean)
  const checked =
    check &&
    `checked ${ago(check.atMs, snapshot.nowMs)}: ${checkSummary(check)} ${brief(check.output.slice(-200), 200)}`
  const below = (tone: Tone, text = ""): Array<Line> =>
    text ? [[" ".repeat(indexWidth + 2), toned(tone, brief(text, 300))]] : []
  return {
    line: [
      toned("muted", `#${entry.index}`.padEnd(indexWidth + 2)),
      toned(isLater ? "success" : "warning", when.padEnd(11)),
      ` ${brief(entry.action, 200)}`,
    ],
    more: [...below("dim", details.join(" · ")), ...below(check?.faults ? "warning" : "dim", checked)],
    value: String(entry.index),
    opens: { _tag: "Entry", index: entry.index },
    pane: () => [
      brief(entry.action, 400),
      [`Due ${formatLocal(dueMs(entry), snapshot.zone())}`, ...details].join(" · "),
      ...(checked ? [checked] : []),
    ],
  }
}

export const entryCard = (entry: Entry, { nowMs, zone }: Snapshot): Card => {
  const { session: _session, ...fields } = shownFields(entry)
  const title = brief(entry.action, 30)
  return {
    title: `#${entry.index} ${title}`,
    tone: "accent",
    text: title === entry.action ? undefined : entry.action,
    facts: [
      `Due ${formatLocal(dueMs(entry), zone())}, ${fromNow(dueMs(entry), nowMs)}`,
      ...Object.entries(fields).flatMap(([name, value]) => (value === undefined ? [] : [`${name}: ${value}`])),
    ],
  }
}

export const agenda = (snapshot: Snapshot, facts: LiveFacts): Sheet => {
  const { plan, history, settings, nowMs } = snapshot
  const all = statuses(snapshot)
  const shown = all.slice(0, MAX_AGENDA_ENTRIES)
  const indexWidth = String(Math.max(0, ...shown.map(({ entry }) => entry.index))).length
  const projects = [...Map.groupBy(shown, ({ entry }) => entry.project ?? "Any project")]
  const recent = latestJobs(snapshot, undefined).slice(0, RECENT_RUNS)
  const brake = brakeOn(snapshot, allCounts(history.usage))
  const rows = [
    row(toned("muted", `${dollars(spentUsd(history.usage, nowMs))} of ${dollars(settings.maxDailyUsd)} spent in 24 h`)),
    brake &&
      row(
        toned("warning", `Held by ${brake.limit}`),
        toned("muted", brake.limit === SETTINGS_FILE ? " · see /wakeup check" : " · /wakeup resume lifts it"),
      ),
    ...outageLines(all, snapshot)
      .flatMap((text) => text.split("\n"))
      .map((line) => row(toned("warning", line))),
    plan.problems.length > 0 &&
      row(toned("warning", `${plural(plan.problems.length, "problem")} in ${PLAN_FILE}: /wakeup check`)),
    all.length === 0 && row(toned("muted", "Try /wakeup in 10m | stretch")),
    ...projects.flatMap(([project, own]) => [
      row(),
      heading(project),
      ...own.map((one) => entryRow(one, indexWidth, snapshot, facts)),
    ]),
    all.length > shown.length && row(toned("muted", `and ${all.length - shown.length} later ones`)),
    ...(recent.length > 0 ? [row(), heading("Recent runs"), ...recent.map((job) => jobRow(job, snapshot))] : []),
  ]
  return { title: `Wake-ups: ${all.length} open`, filters: true, rows: rows.filter((one) => typeof one === "object") }
}

/** The latest jobs of all entries and markers, or of one entry, newest first. */
export const latestJobs = ({ history: { jobs } }: Snapshot, index: number | undefined): Array<Job> =>
  listed(index === undefined ? allJobs(jobs) : jobsOfTask(jobs, index))
    .slice(-MAX_HISTORY_RUNS)
    .reverse()

export const historySheet = (snapshot: Snapshot, index: number | undefined): Sheet => {
  const zone = snapshot.zone()
  const days = Map.groupBy(latestJobs(snapshot, index), (job) => formatDay(job.startedMs, zone))
  const rows = [...days].flatMap(([day, own]) => [heading(day), ...own.map((job) => notedJobRow(job, snapshot))])
  return {
    title: `History${index === undefined ? "" : ` of #${index}`} · ${zone}`,
    filters: true,
    rows: rows.length > 0 ? rows : [row(toned("muted", "Nothing has run yet."))],
  }
}
