// The agenda and the history, for people. What matters most comes first in a row, since narrow terminals cut the end.
import { brief, dollars, type Line, plural, type Sheet, type Tone, toned } from "../View.ts"
import { brakeIn, spentUsd } from "./Brakes.ts"
import { dueMs } from "./Entry.ts"
import type { Run } from "./Past.ts"
import { PLAN_FILE } from "./Plan.ts"
import { endingOf, isShown, whyWaiting } from "./Report.ts"
import type { Situation } from "./Situation.ts"
import { type Standing, standings } from "./Standing.ts"
import { formatDay, formatDuration, formatMinute, fromNow } from "./Time.ts"

const RECENT_RUNS = 5
const MAX_HISTORY_RUNS = 200
const MAX_AGENDA_ENTRIES = 500

type Row = Sheet["rows"][number]

export const row = (...line: Line): Row => ({ line })

export const heading = (text: string, ...rest: Line): Row => row({ text, tone: "accent", bold: true }, ...rest)

const SIGNS: Readonly<Record<string, readonly [Tone, string]>> = {
  done: ["success", "✓"],
  closed: ["success", "✓"],
  running: ["accent", "▸"],
  failed: ["error", "✗"],
  died: ["error", "✗"],
  stopped: ["error", "✗"],
  interrupted: ["warning", "!"],
}

const runRow = (run: Run, situation: Situation): Row => {
  const { start, end, usd } = run
  const ending = endingOf(run, situation)
  const [tone, sign] = SIGNS[ending] ?? ["muted", "–"]
  const took = start && end ? ` ${formatDuration(end.atMs - start.atMs, 2)}` : ""
  const { index, title } = start ?? end ?? {}
  return row(
    toned(tone, `${sign} #${index} ${ending}`),
    toned("muted", start ? `${took} ${dollars(usd)}` : ""),
    ` ${title}`,
  )
}

const entryRows = (standing: Standing, indexWidth: number, situation: Situation): ReadonlyArray<Row> => {
  const { entry } = standing
  const isLater = standing._tag === "Later" && !entry.retry
  const when = standing._tag === "Paused" ? "paused" : fromNow(dueMs(entry), situation.nowMs)
  const details = [
    standing._tag === "Paused" ? entry.paused : whyWaiting(standing, situation),
    entry.rule && `every ${entry.rule.text}`,
    entry.times !== undefined && `${entry.times} left`,
    entry.background && (entry.model ? `background on ${entry.model}` : "background"),
    entry.condition !== undefined && `if ${entry.condition}`,
  ].filter(Boolean)
  const first = [
    toned("muted", `#${entry.index}`.padEnd(indexWidth + 2)),
    toned(isLater ? "success" : "warning", when.padEnd(11)),
    ` ${brief(entry.action, 200)}`,
  ]
  const second =
    details.length > 0 ? [row(" ".repeat(indexWidth + 2), toned("dim", brief(details.join(" · "), 200)))] : []
  return [{ line: first, value: String(entry.index) }, ...second]
}

export const agenda = (situation: Situation): Sheet => {
  const { plan, past, settings, nowMs } = situation
  const all = standings(situation)
  const shown = all.slice(0, MAX_AGENDA_ENTRIES)
  const indexWidth = String(Math.max(0, ...shown.map(({ entry }) => entry.index))).length
  const projects = [...Map.groupBy(shown, ({ entry }) => entry.project ?? "Any project")]
  const recent = past.log.filter(isShown).slice(-RECENT_RUNS).reverse()
  const brake = brakeIn(situation, past.meter.unattended.keys())
  const rows = [
    row(toned("muted", `${dollars(spentUsd(past.meter, nowMs))} of ${dollars(settings.maxDailyUsd)} spent in 24 h`)),
    brake && row(toned("warning", `Held by ${brake.limit}`), toned("muted", " · /wakeup resume lifts it")),
    plan.problems.length > 0 &&
      row(toned("warning", `${plural(plan.problems.length, "problem")} in ${PLAN_FILE}: /wakeup check`)),
    all.length === 0 && row(toned("muted", "Try /wakeup in 10m | stretch")),
    ...projects.flatMap(([project, own]) => [
      row(),
      heading(project),
      ...own.flatMap((one) => entryRows(one, indexWidth, situation)),
    ]),
    all.length > shown.length && row(toned("muted", `and ${all.length - shown.length} later ones`)),
    ...(recent.length > 0 ? [row(), heading("Recent runs"), ...recent.map((run) => runRow(run, situation))] : []),
  ]
  return { title: `Wake-ups: ${all.length} open`, rows: rows.filter((one) => typeof one === "object") }
}

export const history = (situation: Situation, index: number | undefined): Sheet => {
  const { past } = situation
  const zone = situation.zone()
  const runs = (index === undefined ? past.log : (past.trails.get(index)?.runs ?? [])).filter(isShown)
  const beganMs = ({ start, end }: Run): number => (start ?? end)?.atMs ?? 0
  const days = Map.groupBy(runs.slice(-MAX_HISTORY_RUNS).reverse(), (run) => formatDay(beganMs(run), zone))
  const rows = [...days].flatMap(([day, own]) => [
    heading(day),
    ...own.map((run) => {
      const slotMs = (run.start ?? run.end)?.slotMs ?? 0
      const dueDay = formatDay(slotMs, zone)
      const due = `due ${dueDay === day ? "" : `${dueDay.slice(-5)} `}${formatMinute(slotMs, zone)}`
      const began = `${run.start ? "started" : "at"} ${formatMinute(beganMs(run), zone)}`
      const notes = [`${due}, ${began}`, run.end?.detail && brief(run.end.detail, 300), run.end?.sessionFile]
      return { ...runRow(run, situation), notes: notes.flatMap((note) => note || []) }
    }),
  ])
  return {
    title: `History${index === undefined ? "" : ` of #${index}`} · ${zone}`,
    rows: rows.length > 0 ? rows : [row(toned("muted", "Nothing has run yet."))],
  }
}
