// The agenda and the history, for people. What matters most comes first in a row, since narrow terminals cut the end.
import { shortenHome } from "../Peer.ts"
import { dueMs } from "../plan/Entry.ts"
import { PLAN_FILE } from "../plan/Plan.ts"
import { waitText } from "../plan/Wait.ts"
import { allCounts, brakeOn, spentUsd } from "../runs/Budget.ts"
import type { PastRun } from "../runs/HistoryIndex.ts"
import type { Subject } from "../runs/HistoryRecord.ts"
import { runName } from "../runs/RunCard.ts"
import { SETTINGS_FILE } from "../Settings.ts"
import { brief, dollars, plural } from "../Text.ts"
import { ago, formatDay, formatDuration, formatMinute, fromNow } from "../Time.ts"
import { type Line, type Sheet, type Tone, toned } from "../View.ts"
import { checkSummary, type LastChecks } from "../waits/Check.ts"
import { endingOf, isShown, outageLines, whyWaiting } from "./Report.ts"
import type { Snapshot } from "./Snapshot.ts"
import { type EntryStatus, statuses } from "./Status.ts"

const RECENT_RUNS = 5
const MAX_HISTORY_RUNS = 200
const MAX_AGENDA_ENTRIES = 500

type Row = Sheet["rows"][number]

export const row = (...line: Line): Row => ({ line })

export const heading = (text: string, ...rest: Line): Row => row({ text, tone: "accent", bold: true }, ...rest)

const SIGNS: Readonly<Record<string, readonly [Tone, string]>> = {
  done: ["success", "✓"],
  closed: ["success", "✓"],
  "needs you": ["warning", "?"],
  running: ["accent", "▸"],
  failed: ["error", "✗"],
  died: ["error", "✗"],
  stopped: ["error", "✗"],
  interrupted: ["warning", "!"],
  held: ["warning", "!"],
  delayed: ["warning", "!"],
}

const runRow = (run: PastRun, snapshot: Snapshot): Row => {
  const { start, end, usd } = run
  const ending = endingOf(run, snapshot)
  const [tone, sign] = SIGNS[ending] ?? ["muted", "–"]
  const took = start && end ? ` ${formatDuration(end.atMs - start.atMs, 2)}` : ""
  const subject = start ?? end
  return row(
    toned(tone, `${sign} ${subject ? runName(subject) : ""} ${ending}`),
    toned("muted", start ? `${took} ${dollars(usd)}` : ""),
    ` ${subject?.title}`,
  )
}

const entryRows = (
  status: EntryStatus,
  indexWidth: number,
  snapshot: Snapshot,
  checks: LastChecks,
): ReadonlyArray<Row> => {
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
  const first = [
    toned("muted", `#${entry.index}`.padEnd(indexWidth + 2)),
    toned(isLater ? "success" : "warning", when.padEnd(11)),
    ` ${brief(entry.action, 200)}`,
  ]
  const second =
    details.length > 0 ? [row(" ".repeat(indexWidth + 2), toned("dim", brief(details.join(" · "), 200)))] : []
  const check = checks.get(entry.index)
  const said =
    check &&
    `checked ${ago(check.atMs, snapshot.nowMs)}: ${checkSummary(check)} ${brief(check.output.slice(-200), 200)}`
  const third = said ? [row(" ".repeat(indexWidth + 2), toned(check.faults > 0 ? "warning" : "dim", said.trim()))] : []
  return [{ line: first, value: String(entry.index) }, ...second, ...third]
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
      ...own.flatMap((one) => entryRows(one, indexWidth, snapshot, checks)),
    ]),
    all.length > shown.length && row(toned("muted", `and ${all.length - shown.length} later ones`)),
    ...(recent.length > 0 ? [row(), heading("Recent runs"), ...recent.map((run) => runRow(run, snapshot))] : []),
  ]
  return { title: `Wake-ups: ${all.length} open`, rows: rows.filter((one) => typeof one === "object") }
}

export const historySheet = (snapshot: Snapshot, index: number | undefined): Sheet => {
  const { history } = snapshot
  const zone = snapshot.zone()
  const runs: ReadonlyArray<PastRun> = (
    index === undefined ? history.log : (history.entries.get(index)?.runs ?? [])
  ).filter(isShown)
  const beganMs = ({ start, end }: PastRun): number => (start ?? end)?.atMs ?? 0
  const origin = (subject: Subject, day: string): string => {
    if ("marker" in subject) return `in ${shortenHome(subject.project, snapshot.home)}`
    const dueDay = formatDay(subject.slotMs, zone)
    return `due ${dueDay === day ? "" : `${dueDay.slice(-5)} `}${formatMinute(subject.slotMs, zone)}`
  }
  const days = Map.groupBy(runs.slice(-MAX_HISTORY_RUNS).reverse(), (run) => formatDay(beganMs(run), zone))
  const rows = [...days].flatMap(([day, own]) => [
    heading(day),
    ...own.map((run) => {
      const subject = run.start ?? run.end
      const began = `${run.start ? "started" : "at"} ${formatMinute(beganMs(run), zone)}`
      const notes = [
        `${subject && origin(subject, day)}, ${began}`,
        run.end?.detail && brief(run.end.detail, 300),
        run.end?.sessionFile,
      ]
      return { ...runRow(run, snapshot), notes: notes.flatMap((note) => note || []) }
    }),
  ])
  return {
    title: `History${index === undefined ? "" : ` of #${index}`} · ${zone}`,
    rows: rows.length > 0 ? rows : [row(toned("muted", "Nothing has run yet."))],
  }
}
