// A day-by-day timeline of what will fire.
import { type Entry, firings } from "../../plan/Entry.ts"
import { afterPause, pauseEndMs } from "../../plan/Pause.ts"
import { isAway } from "../../setup/Setup.ts"
import { brief, plural } from "../../Text.ts"
import { formatDuration, formatParts } from "../../Time.ts"
import { heading, type Line, type Row, row, type Sheet, toned } from "../../View.ts"
import type { Snapshot } from "../Snapshot.ts"
import { type EntryStatus, statuses } from "../Status.ts"

/** Shared among the entries, so that `every 1s` cannot freeze Pi. */
const MAX_FIRINGS = 4000
/** An entry with more in a day gets one row for them all. */
const MAX_ROWS_A_DAY = 4
const FIRINGS_AT_ONCE = 25

interface Firing {
  readonly atMs: number
  readonly entry: Entry
  readonly day: string
  /** As `09:30`. */
  readonly minute: string
}

/** One mark for each hour of the day. */
const strip = (day: ReadonlyArray<Firing>): Line => {
  const hours = new Set(day.map(({ minute }) => Number.parseInt(minute)))
  return Array.from({ length: 24 }, (_, hour) => (hours.has(hour) ? toned("success", "▮") : toned("dim", "·")))
}

const dayRows = (day: ReadonlyArray<Firing>): Sheet["rows"] => {
  const byEntry = Map.groupBy(day, ({ entry }) => entry)
  return day.flatMap((firing) => {
    const { minute, entry } = firing
    const own = byEntry.get(entry) ?? []
    const isDense = own.length > MAX_ROWS_A_DAY
    if (isDense && firing !== own[0]) return []
    const span = isDense ? `–${own.at(-1)?.minute} ×${own.length}` : ""
    const notes = `${entry.wait ? `${entry.wait.kind}… ` : ""}${entry.background ? "bg " : ""}`
    const label = toned("muted", ` #${entry.index} ${notes}`)
    return [row(toned("success", `  ${minute}${span}`), label, brief(entry.action, 200))]
  })
}

/** Nothing for an entry that waits for the user. */
const asItWillFire = (status: EntryStatus): Entry | undefined => {
  const { entry } = status
  const endMs = pauseEndMs(entry)
  if (endMs !== undefined) return afterPause(entry, endMs)
  const isProjectAway = status._tag === "Obstructed" && isAway(status.obstacle)
  return entry.paused !== undefined || status._tag === "Unclosed" || isProjectAway ? undefined : entry
}

/** Finding thousands of slots takes too long for one go, so this pauses now and then. */
export function* preview(snapshot: Snapshot, spanMs: number): Generator<void, Sheet> {
  const { nowMs } = snapshot
  const zone = snapshot.zone()
  const all = statuses(snapshot)
  const live = all.flatMap((status) => asItWillFire(status) ?? [])
  const share = Math.ceil(MAX_FIRINGS / live.length)
  const coming: Array<Firing> = []
  const cut: Array<Firing> = []
  for (const entry of live) {
    let count = 0
    for (const atMs of firings(entry, nowMs)) {
      if (atMs > nowMs + spanMs) break
      const { day, minute } = formatParts(atMs, zone)
      const firing = { atMs, entry, day, minute }
      const isCut = count === share
      count++
      if (isCut) cut.push(firing)
      else coming.push(firing)
      if ((coming.length + cut.length) % FIRINGS_AT_ONCE === 0) yield
      if (isCut) break
    }
  }

  coming.sort((a, b) => a.atMs - b.atMs || a.entry.index - b.entry.index)
  const days = Map.groupBy(coming, ({ day }) => day)
  const rows: Array<Row> = days.size > 0 ? [row(toned("dim", `${" ".repeat(11)}0     6     12    18`))] : []
  for (const [day, own] of days) {
    rows.push(heading(day.replace(/\d{4}-/, ""), "  ", ...strip(own)), ...dayRows(own))
    yield
  }
  const braked = all.find((status) => status._tag === "Braked")
  const notes = [
    coming.length === 0 && "Nothing will fire.",
    ...cut.map(({ entry, day }) => `#${entry.index} goes on after ${day}, every ${entry.rule?.text}.`),
    all.length > live.length && `${plural(all.length - live.length, "entry is", "entries are")} paused or unclosed.`,
    braked && `Held by ${braked.brake.limit} until it is lifted.`,
  ]
  return {
    title: `Next ${formatDuration(spanMs)} · ${zone}`,
    rows: [...rows, ...notes.flatMap((note) => (note ? [row(toned("muted", note))] : []))],
  }
}
