// What history says, as a fold over its records. It is updated in place, since it is fed one line at a time.
import { emptyMeter, type Meter, meterFrom, spend } from "./Brakes.ts"
import type { Carried, Ended, Happening, Started } from "./Happening.ts"

export const MAX_TRIES = 3

export interface Run {
  readonly start?: Started | undefined
  end?: Ended
  usd: number
  /** The entry was given this same time again while it ran, so the run's end does not use that slot up. */
  isSuperseded?: boolean
  /** The model called `done`, which stands however the turn then ends. */
  isClosed?: boolean
}

/** The past of one index. */
export interface Trail {
  readonly runs: Array<Run>
  /** The slots that are over, and what ended each. */
  readonly over: Map<number, Ended>
  /** How often each slot that is not over was sent. */
  readonly sent: Map<number, number>
  /** Every time that it was given since it was last reopened. */
  readonly given: Set<number>
  /** The last slot that we know it had. */
  lastSlotMs: number
  lastOver?: Ended | undefined
  failedInARow: number
  /** If we gave out this number: whether to a request or to a typed line, and for which action. */
  issued?: { readonly to: "request" | "line"; readonly mark: number }
}

export interface Past {
  readonly trails: Map<number, Trail>
  /** By the `runner` that claimed it. */
  readonly runs: Map<string, Run>
  /** Runs and closings, oldest first. */
  readonly log: Array<Run>
  /** Open entries that the tool or a command added, which a stale save may lack. */
  readonly saved: Map<number, { readonly mark: number; readonly lines: ReadonlyArray<string> }>
  /** What typed lines became, by the hash of the line. */
  readonly adopted: Map<number, Array<{ readonly index: number; readonly slotMs: number }>>
  meter: Meter
  nextIndex: number
  /** Lines that could not be read. */
  damaged: number
}

export const emptyPast = (): Past => ({
  trails: new Map(),
  runs: new Map(),
  log: [],
  saved: new Map(),
  adopted: new Map(),
  meter: emptyMeter(),
  nextIndex: 0,
  damaged: 0,
})

export const isFailure = (end: Ended): boolean => end.ending === "failed" || end.ending === "died"

/** Whether this is the last that its slot sees. A one-off that went wrong is paused instead, and may run again. */
export const usesSlot = (end: Ended): boolean => {
  if (end.extra || end.ending === "unsent") return false
  if (isFailure(end)) return end.repeat && (end.try ?? 1) >= MAX_TRIES
  return end.repeat || (end.ending !== "interrupted" && end.ending !== "stopped")
}

const trailOf = (past: Past, index: number, slotMs: number): Trail => {
  const trail = past.trails.get(index) ?? {
    runs: [],
    over: new Map(),
    sent: new Map(),
    given: new Set(),
    lastSlotMs: slotMs,
    failedInARow: 0,
  }
  past.trails.set(index, trail)
  past.nextIndex = Math.max(past.nextIndex, index + 1)
  return trail
}

const count = <K>(counts: Map<K, number>, key: K, by: number): void => {
  counts.set(key, Math.max(0, (counts.get(key) ?? 0) + by))
}

/** A repeat that was moved back comes to its later slots afresh. */
const moveTo = (trail: Trail, slotMs: number): void => {
  if (slotMs < trail.lastSlotMs) {
    for (const [at, end] of trail.over) if (end.repeat && at > slotMs) trail.over.delete(at)
  }
  trail.lastSlotMs = slotMs
}

const retime = (trail: Trail, slotMs: number): void => {
  if (trail.lastOver?.ending === "cancelled") trail.given.clear()
  trail.given.add(slotMs)
  trail.over.delete(slotMs)
  moveTo(trail, slotMs)
  trail.lastOver = undefined
  const running = trail.runs.at(-1)
  if (running && !running.end && running.start?.slotMs === slotMs) running.isSuperseded = true
}

const open = (past: Past, record: Started | Ended): Run => {
  const run: Run = { start: record.type === "started" ? record : undefined, usd: 0 }
  const trail = trailOf(past, record.index, record.slotMs)
  trail.runs.push(run)
  moveTo(trail, record.slotMs)
  past.log.push(run)
  if (record.run !== undefined) past.runs.set(record.run, run)
  return run
}

const charge = (past: Past, run: Run, atMs: number, usd = 0): void => {
  spend(past.meter, atMs, usd - run.usd, run.start?.limitUsd)
  run.usd = Math.max(run.usd, usd)
}

const finish = (past: Past, end: Ended): void => {
  const last = past.trails.get(end.index)?.runs.at(-1)
  // Closing a turn from within it is part of that run, and not one more.
  const closes = end.ending === "closed" && last?.start?.slotMs === end.slotMs && !last.end ? last : undefined
  if (closes) closes.isClosed = true
  const run: Run = closes ? { usd: 0 } : (past.runs.get(end.run ?? "") ?? open(past, end))
  if (run.end) return
  run.end = end
  charge(past, run, end.atMs, end.usd)
  const trail = trailOf(past, end.index, end.slotMs)
  if (end.ending === "unsent" && run.start) {
    if (!end.extra) count(trail.sent, end.slotMs, -1)
    if (run.start.unattended !== undefined) count(past.meter.unattended, run.start.unattended, -1)
  }
  // A turn goes on after `done` or `cancel` has closed its slot, and that closing stands.
  const isClosed = end.run !== undefined && trail.over.get(end.slotMs)?.mark === end.mark
  if (!usesSlot(end) || run.isSuperseded || isClosed) return
  trail.over.set(end.slotMs, end)
  trail.sent.delete(end.slotMs)
  if (trail.lastSlotMs === end.slotMs) trail.lastOver = end
  if (isFailure(end)) trail.failedInARow++
  else if (end.ending === "done" || end.ending === "closed") trail.failedInARow = 0
  if (end.ending === "cancelled" || (!end.repeat && trail.lastSlotMs === end.slotMs)) past.saved.delete(end.index)
}

export const fold = (past: Past, record: Happening): void => {
  switch (record.type) {
    case "saved": {
      // Held up by its Pi's disk, while a stale save freed its number for another entry.
      if (record.isNew && past.saved.has(record.index)) return
      const trail = trailOf(past, record.index, record.slotMs)
      if (record.retimed) retime(trail, record.slotMs)
      trail.failedInARow = 0
      if (record.isNew) trail.issued = { to: "request", mark: record.mark }
      // A typed entry is in the editor's buffer already, so a save that lacks it has deleted it.
      if (trail.issued?.to === "request") past.saved.set(record.index, record)
      return
    }
    case "adopted": {
      const trail = trailOf(past, record.index, record.slotMs)
      retime(trail, record.slotMs)
      if (record.isNew) trail.issued = { to: "line", mark: record.mark }
      past.adopted.set(record.source, [...(past.adopted.get(record.source) ?? []).slice(-20), record])
      return
    }
    case "removed":
      past.saved.delete(record.index)
      return
    case "started":
      if (past.runs.has(record.run ?? "")) return
      open(past, record)
      if (!record.extra) count(trailOf(past, record.index, record.slotMs).sent, record.slotMs, 1)
      if (record.unattended !== undefined) count(past.meter.unattended, record.unattended, 1)
      return
    case "spent": {
      const run = past.runs.get(record.run)
      if (run) charge(past, run, record.atMs, record.usd)
      return
    }
    case "ended":
      return finish(past, record)
    case "attended":
      past.meter.unattended.delete(record.project)
      return
    case "lifted":
      past.meter = { ...emptyMeter(), unattended: past.meter.unattended }
      return
    case "carried":
      past.meter = meterFrom(record)
      past.nextIndex = Math.max(past.nextIndex, record.nextIndex)
      return
  }
}

/** Written after the records that a compaction keeps, so that it replaces the totals that they alone add up to. */
export const carried = ({ meter, nextIndex }: Past, atMs: number): Carried => ({
  v: 1,
  type: "carried",
  atMs,
  nextIndex,
  unattended: [...meter.unattended].filter(([, runs]) => runs > 0),
  spending: meter.spending,
  peakUsd: meter.peakUsd,
})
