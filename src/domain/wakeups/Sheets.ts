// The agenda and the history, for people. What matters most comes first in a row, since narrow terminals cut the end.
import { dueMs, type Entry, printFields } from "../plan/Entry.ts"
import { PLAN_FILE } from "../plan/Plan.ts"
import { waitText } from "../plan/Wait.ts"
import { allCounts, brakeOn, spentUsd } from "../runs/Budget.ts"
import type { PastRun } from "../runs/HistoryIndex.ts"
import { beganMs, isShown, notedRunRow, runRow } from "../runs/PastRuns.ts"
import { SETTINGS_FILE } from "../Settings.ts"
import { brief, dollars, plural } from "../Text.ts"
import { ago, formatDay, formatLocal, fromNow } from "../Time.ts"
import { type Card, heading, type Line, type Row, row, type Sheet, type Tone, toned } from "../View.ts"
import { checkSummary, LastCheck, type LastChecks } from "../waits/Check.ts"
import { outageLines, whyWaiting } from "./Report.ts"
import type { Snapshot } from "./Snapshot.ts"
import { type EntryStatus, statuses } from "./Status.ts"

const RECENT_RUNS = 5
const MAX_HISTORY_RUNS = 200
const MAX_AGENDA_ENTRIES = 500

/** The value of an entry's row is its index. */
const entryRow = (status: EntryStatus, indexWidth: number, snapshot: Snapshot, check: LastCheck | undefined): Row => {
  const { entry } = status
  const isLater = status._tag === "Later" && !entry.retry
  const when = status._tag === "Paused" ? "paused" : fromNow(dueMs(entry), snapshot.nowMs)
  const details = [
    status._tag === "Paused" ? entry.paused : whyWaiting(status, snapshot),
    entry.rule && `every ${entry.rule.text}`,
    entry.times !== undefined && `${entry.times} left`,
    entry.background && (entry.model ? `background on ${entry.model}` : "background"),
    entry.wait && waitText(entry.wait),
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
    pane: () => [
      brief(entry.action, 400),
      [`Due ${formatLocal(dueMs(entry), snapshot.zone())}`, ...details].join(" · "),
      ...(checked ? [checked] : []),
    ],
  }
}

export const entryCard = (entry: Entry, { nowMs, zone }: Snapshot): Card => {
  const { session: _session, runner: _runner, ...fields } = printFields(entry)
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

export const agenda = (snapshot: Snapshot, checks: LastChecks): Sheet => {
  const { plan, history, settings, nowMs } = snapshot
  const all = statuses(snapshot)
  const shown = all.slice(0, MAX_AGENDA_ENTRIES)
  const indexWidth = String(Math.max(0, ...shown.map(({ entry }) => entry.index))).length
  const projects = [...Map.groupBy(shown, ({ entry }) => entry.project ?? "Any project")]
  const recent = history.log.filter(isShown).slice(-RECENT_RUNS).reverse()
  const brake = brakeOn(snapshot, allCounts(snapshot))
  const rows = [
    row(toned("muted", `${dollars(spentUsd(history.usage, nowMs))} of ${dollars(settings.maxDailyUsd)} spent in 24 h`)),
    brake &&
      row(
        toned("warning", `Held by ${brake.limit}`),
        toned("muted", brake.limit === SETTINGS_FILE ? " · see /wakeup check" : " · /wakeup resume lifts it"),
      ),
    ...outageLines(all, snapshot).map((line) => row(toned("warning", line))),
    plan.problems.length > 0 &&
      row(toned("warning", `${plural(plan.problems.length, "problem")} in ${PLAN_FILE}: /wakeup check`)),
    all.length === 0 && row(toned("muted", "Try /wakeup in 10m | stretch")),
    ...projects.flatMap(([project, own]) => [
      row(),
      heading(project),
      ...own.map((one) => entryRow(one, indexWidth, snapshot, checks.get(one.entry.index))),
    ]),
    all.length > shown.length && row(toned("muted", `and ${all.length - shown.length} later ones`)),
    ...(recent.length > 0 ? [row(), heading("Recent runs"), ...recent.map((run) => runRow(run, snapshot))] : []),
  ]
  return { title: `Wake-ups: ${all.length} open`, filters: true, rows: rows.filter((one) => typeof one === "object") }
}

/** The latest runs of all entries and markers, or of one entry, newest first. */
export const latestRuns = ({ history }: Snapshot, index: number | undefined): Array<PastRun> => {
  const runs: ReadonlyArray<PastRun> = index === undefined ? history.log : (history.entries.get(index)?.runs ?? [])
  return runs.filter(isShown).slice(-MAX_HISTORY_RUNS).reverse()
}

export const historySheet = (snapshot: Snapshot, index: number | undefined): Sheet => {
  const zone = snapshot.zone()
  const days = Map.groupBy(latestRuns(snapshot, index), (run) => formatDay(beganMs(run), zone))
  const rows = [...days].flatMap(([day, own]) => [heading(day), ...own.map((run) => notedRunRow(run, snapshot))])
  return {
    title: `History${index === undefined ? "" : ` of #${index}`} · ${zone}`,
    filters: true,
    rows: rows.length > 0 ? rows : [row(toned("muted", "Nothing has run yet."))],
  }
}
