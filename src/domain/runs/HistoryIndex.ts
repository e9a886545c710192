// What history says, as a fold over its records. The fold works in place, and its readers get a view that cannot.
import { hashOf } from "../Text.ts"
import {
  charge,
  countEnd,
  countStart,
  emptyUsage,
  type Frozen,
  liftedKey,
  resetUsage,
  spendingKey,
  type Usage,
  usdOverLimit,
} from "./Budget.ts"
import {
  didNothing,
  type HistoryRecord,
  type Launched,
  type RunEnded,
  runKey,
  type RunStarted,
  type Traits,
  type Waited,
  type WaitHistory,
  type WakeupEnded,
  type WakeupStarted,
} from "./HistoryRecord.ts"
import { foldAnswer, foldEnd, foldFailure, foldStart, type Outages } from "./Outage.ts"

export const MAX_TRIES = 3
const MAX_VERSIONS = 20

interface Run<Start = RunStarted, End = RunEnded> {
  readonly start?: Start | undefined
  end?: End
  usd: number
  /** The entry was given this same time again while it ran, so the run's end does not use that slot up. */
  isSuperseded?: boolean
  /** The entry was given a time, that one or another, while it ran. */
  isRetimed?: boolean
  /** The model called `done`, which stands however the turn then ends. */
  isClosed?: boolean
  /** An outage delayed it, and the next try too, which stands for both in lists. */
  isRepeated?: boolean
}
type WakeupRun = Run<WakeupStarted, WakeupEnded>

/** The past of the entry with one index. */
interface EntryFold {
  readonly runs: Array<WakeupRun>
  /** The slots that are over, and what ended each. */
  readonly over: Map<number, WakeupEnded>
  /** How often each slot that is not over was sent. */
  readonly sent: Map<number, number>
  /** Every due time that it has had since it was last reopened. */
  readonly given: Set<number>
  /** Its latest known slot, and what ended that slot if it is over. */
  lastSlotMs: number
  lastOver?: WakeupEnded | undefined
  failedInARow: number
  /** The run that said `ALL_DONE`, unless the entry has been given a time since that run began. */
  goalMet?: WakeupEnded | undefined
  /** If we gave out this index: whether to a request or to a typed line, and the hash of that action. */
  issued?: { readonly to: "request" | "line"; readonly mark: number }
}

export interface HistoryFold {
  readonly entries: Map<number, EntryFold>
  /** By id. */
  readonly runs: Map<string, Run>
  /** Runs, and closings with no run, oldest first. */
  readonly log: Array<Run>
  /** Open entries that the tool or a command added, which a stale save may lack. */
  readonly saved: Map<number, { readonly mark: number; readonly lines: ReadonlyArray<string> }>
  /** What the entry with each index has said, the latest last, and whether it is still open. */
  readonly known: Map<number, { isOpen: boolean; readonly versions: ReadonlyArray<Traits> }>
  /** What typed lines became, by the hash of the line. */
  readonly adopted: Map<number, Array<{ readonly index: number; readonly slotMs: number }>>
  /** The repeats that a wake-up's own turn booked: their indexes, and the hashes of their actions. */
  readonly booked: Set<number>
  readonly bookedMarks: Set<number>
  /** The inbox, by id, oldest first. */
  readonly unseen: Map<string, Run>
  /** Who sends each of the events that are sent once. */
  readonly told: Map<string, number>
  /** By index. */
  readonly waits: Map<number, WaitHistory>
  /** Every start of an `after` and its result, by `slotKey`, since a stale save can bring an earlier slot back. */
  readonly commands: Map<string, WaitHistory>
  readonly usage: Usage
  readonly outages: Outages
  /** The latest try of each piece of work that only an outage has met so far, by `runKey`. */
  readonly delayed: Map<string, Run>
  nextIndex: number
}

export type HistoryIndex = Frozen<HistoryFold>
export type EntryHistory = Frozen<EntryFold>
export type PastRun = Frozen<Run>

export const emptyHistory = (): HistoryFold => ({
  entries: new Map(),
  runs: new Map(),
  log: [],
  saved: new Map(),
  known: new Map(),
  adopted: new Map(),
  booked: new Set(),
  bookedMarks: new Set(),
  unseen: new Map(),
  told: new Map(),
  waits: new Map(),
  commands: new Map(),
  usage: emptyUsage(),
  outages: new Map(),
  delayed: new Map(),
  nextIndex: 0,
})

export const isFailure = (end: RunEnded): boolean =>
  end.ending === "failed" || end.ending === "died" || (end.ending === "delayed" && !didNothing(end))

/** Whether this ending uses its slot up. A one-off that went wrong is paused instead, and may run again. */
export const usesSlot = (end: WakeupEnded): boolean => {
  if (end.extra || didNothing(end) || end.ending === "held") return false
  if (isFailure(end)) return end.repeat && (end.try ?? 1) >= MAX_TRIES
  return end.repeat || (end.ending !== "interrupted" && end.ending !== "stopped")
}

const entryFold = (history: HistoryFold, { index, slotMs }: { index: number; slotMs: number }): EntryFold => {
  const entry = history.entries.get(index) ?? {
    runs: [],
    over: new Map(),
    sent: new Map(),
    given: new Set(),
    lastSlotMs: slotMs,
    failedInARow: 0,
  }
  history.entries.set(index, entry)
  history.nextIndex = Math.max(history.nextIndex, index + 1)
  return entry
}

const remember = ({ known }: HistoryFold, record: Traits & { index: number; slotMs?: number }): void => {
  const { index, mark, slotMs, time = slotMs, terms } = record
  const earlier = known.get(index)?.versions.slice(1 - MAX_VERSIONS) ?? []
  known.set(index, { isOpen: true, versions: [...earlier, { mark, time, terms }] })
}

const close = ({ known, saved }: HistoryFold, index: number): void => {
  saved.delete(index)
  const entry = known.get(index)
  if (entry) entry.isOpen = false
}

/** When a repeat is moved to an earlier time, the slots after that time are no longer over. */
const moveTo = (entry: EntryFold, slotMs: number): void => {
  if (slotMs < entry.lastSlotMs) {
    for (const [at, end] of entry.over) if (end.repeat && at > slotMs) entry.over.delete(at)
  }
  entry.lastSlotMs = slotMs
}

const retime = (entry: EntryFold, { slotMs, isNew }: { slotMs: number; isNew?: boolean | undefined }): void => {
  // A new entry that has run already was recorded late, and its slot must not be opened again.
  if (isNew && entry.runs.length > 0) return void entry.given.add(slotMs)
  if (entry.lastOver?.ending === "cancelled") entry.given.clear()
  entry.given.add(slotMs)
  entry.over.delete(slotMs)
  moveTo(entry, slotMs)
  entry.lastOver = undefined
  entry.goalMet = undefined
  const running = entry.runs.at(-1)
  if (!running || running.end) return
  running.isRetimed = true
  running.isSuperseded ||= running.start?.slotMs === slotMs
}

const countSend = ({ sent }: EntryFold, { slotMs, extra }: WakeupStarted | WakeupEnded, by: 1 | -1): void => {
  if (!extra) sent.set(slotMs, Math.max(0, (sent.get(slotMs) ?? 0) + by))
}

const addRun = (history: HistoryFold, record: RunStarted | RunEnded): Run => {
  const run: Run = { start: record.type === "started" ? record : undefined, usd: 0 }
  history.log.push(run)
  if (record.run !== undefined) history.runs.set(record.run, run)
  if ("index" in record) {
    const entry = entryFold(history, record)
    if (!history.known.has(record.index)) remember(history, record)
    // Both records of a run have the same subject, so this one holds only a wake-up's.
    entry.runs.push(run as WakeupRun)
    moveTo(entry, record.slotMs)
  }
  return run
}

const endSlot = (history: HistoryFold, end: WakeupEnded, run?: Run): void => {
  const entry = entryFold(history, end)
  if (didNothing(end) && run?.start) countSend(entry, end, -1)
  // A turn goes on after `done` or `cancel` has closed its slot, and that closing stands.
  const isClosed = end.run !== undefined && entry.over.get(end.slotMs)?.mark === end.mark
  if (!usesSlot(end) || run?.isSuperseded || isClosed) return
  const isLatest = entry.lastSlotMs === end.slotMs
  entry.over.set(end.slotMs, end)
  entry.sent.delete(end.slotMs)
  if (isLatest) entry.lastOver = end
  if (isFailure(end)) entry.failedInARow++
  else if (end.ending === "done" || end.ending === "closed") entry.failedInARow = 0
  if (end.ending === "cancelled" || (!end.repeat && isLatest)) close(history, end.index)
}

const markRepeated = ({ delayed }: HistoryFold, end: RunEnded, run: Run): void => {
  if (!didNothing(end)) return void delayed.delete(runKey(end))
  if (end.ending !== "delayed") return
  const earlier = delayed.get(runKey(end))
  if (earlier) earlier.isRepeated = true
  delayed.set(runKey(end), run)
}

const noteWait = ({ waits }: HistoryFold, index: number, news: WaitHistory): void =>
  void waits.set(index, { ...waits.get(index), ...news })

export const slotKey = ({ index, slotMs, wait }: Pick<Launched, "index" | "slotMs" | "wait">): string =>
  `${index} ${slotMs} ${wait}`

/** Two Pis may both record a slot's launch, or its result. The first of each counts. */
const foldWait = (history: HistoryFold, record: Launched | Waited): void => {
  const key = slotKey(record)
  const command = history.commands.get(key)
  const latest = history.waits.get(record.index)?.[record.type]
  if (command?.[record.type] || (latest && slotKey(latest) === key)) return
  if (command || record.type === "launched") history.commands.set(key, { ...command, [record.type]: record })
  noteWait(history, record.index, { [record.type]: record })
}

/** What an answer settles beyond its slot: the news that the prompt had, and perhaps the repeat's goal. */
const noteAnswer = (history: HistoryFold, end: WakeupEnded, { start, isRetimed }: Run): void => {
  if (start && "waitedMs" in start && start.waitedMs) noteWait(history, end.index, { answeredMs: start.waitedMs })
  if (end.allDone && !isRetimed) entryFold(history, end).goalMet = end
}

const endRun = (history: HistoryFold, end: RunEnded): void => {
  if (end.ending === "closed" && "index" in end) {
    const last = history.entries.get(end.index)?.runs.at(-1)
    // A `done` from within a turn is part of that run, and is not listed as one more.
    if (last?.start?.slotMs === end.slotMs && !last.end) {
      last.isClosed = true
      noteAnswer(history, end, last)
      return endSlot(history, end)
    }
  }
  const run = history.runs.get(end.run ?? "") ?? addRun(history, end)
  if (run.end) return
  run.end = end
  if (end.unseen && end.run !== undefined) history.unseen.set(end.run, run)
  run.usd = charge(history.usage, end, run.start)
  if (run.start) countEnd(history.usage, run.start, end)
  foldEnd(history.outages, end)
  markRepeated(history, end, run)
  if (!("index" in end)) return
  if (end.ending === "done") noteAnswer(history, end, run)
  endSlot(history, end, run)
}

/** A higher limit lifts the brake on spending with no record. A run that starts with it off makes it news again. */
const forgetBrake = ({ told, usage }: HistoryFold, { limitUsd = 0, atMs }: RunStarted): void => {
  const key = spendingKey(limitUsd)
  if (told.has(key) && usdOverLimit(usage, limitUsd, atMs) === undefined) told.delete(key)
}

export const foldRecord = (history: HistoryFold, record: HistoryRecord): void => {
  // A record that was written late may give out a number that another entry has by now.
  if ("isNew" in record && record.isNew && history.saved.has(record.index)) return
  switch (record.type) {
    case "saved": {
      const entry = entryFold(history, record)
      remember(history, record)
      if (record.retimed || (record.isNew && entry.runs.length > 0)) retime(entry, record)
      // A `booked` record follows if a wake-up's turn gave it this time.
      if (record.retimed) history.booked.delete(record.index)
      entry.failedInARow = 0
      if (record.isNew) entry.issued = { to: "request", mark: record.mark }
      // A typed entry is in the editor's buffer already, so a save that lacks it has deleted it.
      if (entry.issued?.to === "request") history.saved.set(record.index, record)
      return
    }
    case "adopted": {
      const entry = entryFold(history, record)
      remember(history, record)
      retime(entry, record)
      if (history.bookedMarks.has(record.mark)) history.booked.add(record.index)
      if (record.isNew) entry.issued = { to: "line", mark: record.mark }
      history.adopted.set(record.source, [...(history.adopted.get(record.source) ?? []).slice(-20), record])
      return
    }
    case "seen":
      return remember(history, record)
    case "removed":
      return close(history, record.index)
    case "booked":
      history.booked.add(record.index)
      return void history.bookedMarks.add(record.mark)
    case "launched":
    case "waited":
      return foldWait(history, record)
    case "started":
      if (history.runs.has(record.run ?? "")) return
      addRun(history, record)
      if ("index" in record) countSend(entryFold(history, record), record, 1)
      foldStart(history.outages, record)
      forgetBrake(history, record)
      return countStart(history.usage, record)
    case "spent": {
      const run = history.runs.get(record.run)
      const usd = charge(history.usage, record, run?.start)
      if (run) run.usd = usd
      return
    }
    case "ended":
      return endRun(history, record)
    case "concluded": {
      const { ending, detail, files, diff } = record
      const run = history.runs.get(record.run)
      if (run?.end) run.end = { ...run.end, ending, detail, files, diff }
      return
    }
    case "unavailable": {
      const start = history.runs.get(record.run ?? "")?.start
      return foldFailure(history.outages, record, start && runKey(start))
    }
    case "available":
      return foldAnswer(history.outages, record)
    case "read":
      return record.runs ? record.runs.forEach((run) => history.unseen.delete(run)) : history.unseen.clear()
    case "told":
      return void history.told.set(record.key, history.told.get(record.key) ?? record.by)
    case "attended":
    case "lifted":
      // When this brake next goes on, that is news again.
      for (const key of history.told.keys()) if (key.startsWith(liftedKey(record))) history.told.delete(key)
      return resetUsage(history.usage, record)
    case "carried":
      history.nextIndex = Math.max(history.nextIndex, record.nextIndex)
      record.booked?.forEach((index) => history.booked.add(index))
      for (const [key, outage] of record.outages ?? []) history.outages.set(key, outage)
      for (const key of record.told ?? []) if (!history.told.has(key)) history.told.set(key, 0)
      for (const [index, waits] of record.waits ?? []) {
        for (const one of [waits.launched, waits.waited]) if (one) foldWait(history, one)
        history.waits.set(index, waits)
      }
      return resetUsage(history.usage, record)
  }
}

/** The whole action of a run, if history still has it. */
export const actionOf = (
  { index, mark, title }: Pick<WakeupStarted, "index" | "mark" | "title">,
  { entries }: HistoryIndex,
): string | undefined =>
  hashOf(title) === mark
    ? title
    : entries.get(index)?.runs.findLast(({ start }) => start?.mark === mark && start.action)?.start?.action

/** The last answer of an entry that was not quiet. */
export const lastReport = ({ runs }: EntryHistory): EntryHistory["runs"][number] | undefined =>
  runs.findLast(({ start, end }) => start && end?.ending === "done" && !end.quiet)
