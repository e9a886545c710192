// What an editor's save does to the plan: typed lines become entries, and what an old buffer undid is done again.
import * as Arr from "effect/Array"
import * as Result from "effect/Result"
import { closed, type Entry, movedOn, released } from "../plan/Entry.ts"
import { entryAt, type Item, partOf, type Plan, readItem } from "../plan/Plan.ts"
import { nextIndex, patchedLines, putEntries, renumberedLines, rewriteItems } from "../plan/PlanEdit.ts"
import type { EntryHistory } from "../runs/HistoryIndex.ts"
import { type HistoryRecord, seenRecord, traitsOf, type WakeupEnded } from "../runs/HistoryRecord.ts"
import { brief, hashOf, plural } from "../Text.ts"
import { SECOND_MS } from "../Time.ts"
import type { Notice, ReconcileStep, Snapshot } from "./Snapshot.ts"

/** How long we leave what the user typed alone, so as not to rewrite a file that they are still saving. */
export const QUIET_MS = 5 * SECOND_MS

/** A save whose time is far in the future was made before the clock was set back, so it counts as quiet too. */
export const isQuiet = (savedMs: number, nowMs: number): boolean => Math.abs(nowMs - savedMs) >= QUIET_MS

export const freeIndex = ({ plan, history }: Pick<Snapshot, "plan" | "history">): number =>
  Math.max(nextIndex(plan), history.nextIndex)

/** Whether we gave out this number after the editor loaded the text that it has saved, as that text's header shows. */
export const isNewerThanSave = (plan: Plan, index: number): boolean => index >= (plan.header ?? Infinity)

/** A typed line is known by its time and its action, since the user may go on to add fields. */
const sourceOf = (item: Item): number =>
  hashOf(item.lines[0]?.replace(/^\s*(\d+[.)]|[-*+])?\s*(\[.?\])?/, "").trim() ?? "")

const adoptedRecord = (item: Item, entry: Entry, atMs: number, isNew: boolean): HistoryRecord => ({
  v: 1,
  type: "adopted",
  atMs,
  index: entry.index,
  slotMs: entry.slotMs,
  source: sourceOf(item),
  ...traitsOf(entry),
  isNew,
})

/** Items with a number that has gone to another entry since their buffer was loaded: we gave it out, or that has run. */
const misnumbered = ({ plan, history }: Snapshot): Array<Item> =>
  [...plan.numbered].flatMap(([index, item]) => {
    const past = isNewerThanSave(plan, index) ? history.entries.get(index) : undefined
    if (!past || (!past.issued && past.runs.length === 0)) return []
    const owners = past.issued ? [past.issued, history.saved.get(index)] : (history.known.get(index)?.versions ?? [])
    const mark = hashOf(entryAt(plan, index)?.action ?? "")
    return owners.some((owner) => owner?.mark === mark) ? [] : [item]
  })

/**
 * Rewrites typed entries to the stored form. A new one waits for the quiet time. One that a stale save has brought back
 * gets its old number and time at once, since only that save's header shows it to be stale, and any write updates that.
 */
export const adoptDrafts: ReconcileStep = (snapshot) => {
  const { plan, history, nowMs } = snapshot
  const displaced = new Set(misnumbered(snapshot))
  const items = new Set([...displaced, ...plan.drafts.map(({ item }) => item)])
  if (items.size === 0) return {}
  const log: Array<HistoryRecord> = []
  const lines = new Map<Item, ReadonlyArray<string>>()
  const notices: Array<Notice> = []
  const taken = new Set<number>()
  let free = freeIndex(snapshot)

  const isVacant = (index: number): boolean => {
    const holder = plan.numbered.get(index)
    return holder === undefined || displaced.has(holder)
  }
  for (const item of items) {
    const entry = Result.getOrUndefined(item.entry)
    if (!entry) {
      lines.set(item, renumberedLines(item, free++))
      continue
    }
    const keepsNumber = plan.numbered.get(entry.index) === item && !displaced.has(item)
    // A Pi may have died before it recorded the adoption, and then only a run says what time the line was given.
    const [ran] = keepsNumber ? (history.entries.get(entry.index)?.runs ?? []) : []
    const unrecorded =
      ran?.start?.mark === hashOf(entry.action) && !history.entries.get(entry.index)?.given.size ? [ran.start] : []
    const before = [...(history.adopted.get(sourceOf(item)) ?? []), ...unrecorded].find(
      ({ index, slotMs }) =>
        !taken.has(index) &&
        // A formatter may have changed the number that it was typed with.
        (keepsNumber ? index === entry.index || (isVacant(index) && isNewerThanSave(plan, index)) : isVacant(index)) &&
        (isNewerThanSave(plan, index) || slotMs === entry.slotMs),
    )
    if (!before && !displaced.has(item) && !isQuiet(plan.typedMs, nowMs)) continue
    const { index, slotMs } = before ?? { index: keepsNumber ? entry.index : free++, slotMs: entry.slotMs }
    taken.add(index)
    // A line that was copied from a running entry must not keep that entry's claim.
    const claim = keepsNumber || entry.runId === undefined ? {} : { status: "pending" as const, runId: undefined }
    const stored = { ...entry, ...claim, index, slotMs }
    lines.set(item, patchedLines(item, entry, stored, plan.eol))
    const remark = item.lines.slice(1).find((line) => line.trim() && partOf(line)._tag === "Note")
    if (remark && !before)
      notices.push({
        text: `"${brief(remark, 40)}" is a note, and not part of the prompt of #${index}. To include it, start its line with >.`,
      })
    const isSameTime = keepsNumber && history.entries.get(index)?.over.has(slotMs)
    if (!before && !isSameTime) log.push(adoptedRecord(item, stored, nowMs, !keepsNumber))
    // Otherwise a line that has changed since would lose this number again, as one that is not its own.
    if (before) log.push(seenRecord(index, traitsOf(stored), nowMs))
  }
  return { plan: rewriteItems(plan, lines), log, notices }
}

/** A request can reach a typed line by its number before the quiet time has ended, and that adopts it too. */
export const adoptedBy = ({ plan, nowMs }: Snapshot, written: ReadonlyArray<Entry>): Array<HistoryRecord> =>
  plan.drafts
    .filter(({ item }) => written.some(({ index }) => plan.numbered.get(index) === item))
    .map(({ item, entry }) => adoptedRecord(item, entry, nowMs, false))

export const indexList = (entries: ReadonlyArray<Entry>): string => entries.map(({ index }) => `#${index}`).join(", ")

/** What ended the entry's slot, if it is over. With another action, a one-off is another job. */
const endOf = (entry: Entry, past: EntryHistory, nowMs: number): WakeupEnded | undefined => {
  const { lastOver } = past
  const isCancelled = lastOver?.ending === "cancelled" && past.given.has(entry.slotMs)
  const end = isCancelled ? lastOver : past.over.get(entry.slotMs)
  if (!entry.rule) return end?.mark === hashOf(entry.action) ? end : undefined
  // Missed slots, and those at which a condition was false, have no record of their own.
  const isBehind =
    lastOver !== undefined && entry.slotMs <= Math.min(lastOver.throughMs, lastOver.atMs) && lastOver.atMs <= nowMs
  return end ?? (isBehind ? lastOver : undefined)
}

/** The entry as it was before an editor saved an older version over it. The same entry, if none did. */
export const undoStaleSave = (entry: Entry, past: EntryHistory | undefined, nowMs: number): Entry => {
  const end = past && endOf(entry, past, nowMs)
  if (!past || !end) return entry
  // Answered, and waiting for `wakeup done`.
  if (entry.status === "running" && entry.runId === undefined && end.ending === "done") return entry

  const counted = [...past.over.values()].filter(({ slotMs, ending }) => slotMs >= entry.slotMs && ending !== "skipped")
  const last = past.over.get(past.lastSlotMs)
  if (last?.ending === "cancelled") return closed(entry)
  if (last) {
    const next = movedOn({ ...entry, slotMs: last.slotMs }, last.throughMs, 0)
    // Not stale after all: the repeat was moved to an earlier time, and has come to this slot again.
    if (next.status !== "done" && next.slotMs === entry.slotMs) return entry
    return movedOn({ ...entry, slotMs: last.slotMs }, last.throughMs, counted.length)
  }
  if (past.lastSlotMs === entry.slotMs) return entry
  const times = entry.times === undefined ? undefined : Math.max(1, entry.times - counted.length)
  return { ...released(entry), slotMs: past.lastSlotMs, times, retry: undefined }
}

/** Puts back what was added after the saved buffer was loaded, and forgets what the user has removed on purpose. */
export const restoreLost: ReconcileStep = ({ plan, history, nowMs }) => {
  const log: Array<HistoryRecord> = []
  const lost: Array<Entry> = []
  for (const [index, { lines }] of history.saved) {
    const item = plan.numbered.get(index)
    if (!item && isNewerThanSave(plan, index)) lost.push(...Arr.getSuccesses([readItem(lines, plan.saved).entry]))
    else if (!item || item.isDone) log.push({ v: 1, type: "removed", atMs: nowMs, index })
  }
  if (lost.length === 0) return { log }
  const entries = lost.map((entry) => undoStaleSave(entry, history.entries.get(entry.index), nowMs))
  const notice = `An older version of the plan was saved over ${plural(lost.length, "newer entry", "newer entries")}. Put back: ${indexList(lost)}.`
  return { plan: putEntries(plan, entries), log, notices: [{ text: notice }] }
}
