// What a save means for the lines that have no id: each is an entry that we know already, or a new one.
import * as Arr from "effect/Array"
import { hasId, knownEntries, type KnownEntry, knownEntry, revisionAt } from "../../history/Revisions.ts"
import { type Entry, released } from "../../plan/Entry.ts"
import { isNoteLine, type Item } from "../../plan/Item.ts"
import { entryAt, type Plan } from "../../plan/Plan.ts"
import { asTyped } from "../../plan/PlanEdit.ts"
import { brief, hashOf } from "../../Text.ts"
import { iso } from "../../Time.ts"
import { freeIndex, type Notice, type Snapshot } from "../Snapshot.ts"
import { applyMerges, mergeLine } from "./Merge.ts"
import { isNewerThanSave } from "./Restore.ts"
import { lineText, type Rewrite } from "./Revise.ts"
import { indexList, isQuiet, type ReconcileStep } from "./Step.ts"

interface TypedLine {
  readonly item: Item
  readonly entry: Entry
}

/** The open lines that have no id of their own. */
export const typedLines = (plan: Plan): Array<TypedLine> => [
  ...plan.open
    .filter(({ revision }) => revision === undefined)
    .flatMap((entry) => Arr.fromNullishOr(plan.numbered.get(entry.index)).map((item) => ({ item, entry }))),
  ...plan.drafts.filter(({ item }) => !item.id || plan.numbered.get(item.id.index) !== item),
]

/** Whether the line is in the stored form, under this entry's number. */
const isInPlaceOf = ({ item }: TypedLine, { index }: KnownEntry): boolean => !item.isDraft && item.number === index

/** Whether the buffer was loaded before this entry, which began as a typed line, was given its id. */
const isBeforeItsId = (line: TypedLine, known: KnownEntry, { header }: Plan): boolean => {
  if (!known.typed) return false
  if (header !== undefined) return header < known.typed.header || isInPlaceOf(line, known)
  // With no header to tell, a line that says the same as an entry that is over is the same only at the same time.
  return known.isOpen || revisionAt(known, 1)?.standing.time === iso(line.entry.slotMs)
}

/** The first revision that had the line's time. */
const revisionLike = ({ entry }: TypedLine, { revisions }: KnownEntry): number | undefined =>
  revisions.find(({ standing }) => standing.time === iso(entry.slotMs))?.revision

/** The revision that the line was loaded at, as far as that can be told. With none, all of the line is the user's. */
const loadedAt = (line: TypedLine, known: KnownEntry, plan: Plan): number | undefined => {
  if (!hasId(known)) return undefined
  return isBeforeItsId(line, known, plan) ? 0 : revisionLike(line, known)
}

const isSameEntry = (line: TypedLine, known: KnownEntry, plan: Plan): boolean => {
  const mark = hashOf(line.entry.action)
  if (mark === known.typed?.mark && isBeforeItsId(line, known, plan)) return true
  if (mark !== known.mark) return false
  if (known.isOpen) return isInPlaceOf(line, known) || !isNewerThanSave(known, plan)
  return isInPlaceOf(line, known) && (!hasId(known) || revisionLike(line, known) !== undefined)
}

/** Whether an entry's line is there: with its id or, from before it had one, ticked off in its place. */
const hasOwnLine = ({ index, mark }: KnownEntry, plan: Plan): boolean => {
  const item = plan.numbered.get(index)
  const isTicked = item?.isDone === true && hashOf(entryAt(plan, index)?.action ?? "") === mark
  return item?.id !== undefined || isTicked
}

/**
 * The one guess. A line with no id is an entry that has no line and the same action, if that entry is open, or if the
 * buffer is from before it had an id. Of several, a line takes the one with its number, or else with its time.
 */
const guess = (lines: ReadonlyArray<TypedLine>, { plan, history }: Snapshot): Map<TypedLine, KnownEntry> => {
  const free = new Set(knownEntries(history.revisions).filter((known) => !hasOwnLine(known, plan)))
  const pairs = new Map<TypedLine, KnownEntry>()
  const pair = (find: (line: TypedLine) => KnownEntry | undefined): void => {
    for (const line of lines) {
      const known = pairs.has(line) ? undefined : find(line)
      if (!known || !free.has(known)) continue
      free.delete(known)
      pairs.set(line, known)
    }
  }
  const byNumber = (test: (line: TypedLine, known: KnownEntry) => boolean) => (line: TypedLine) => {
    const known = knownEntry(history.revisions, line.item.number ?? -1)
    return known && test(line, known) ? known : undefined
  }
  pair(byNumber((line, known) => isInPlaceOf(line, known) && isSameEntry(line, known, plan)))

  const marked = [...free].flatMap((known) => [known.mark, known.typed?.mark].map((mark) => ({ mark, known })))
  const byMark = Map.groupBy(
    marked.sort((a, b) => a.known.index - b.known.index),
    ({ mark }) => mark,
  )
  const alike = (line: TypedLine): Array<KnownEntry> =>
    (byMark.get(hashOf(line.entry.action)) ?? [])
      .map(({ known }) => known)
      .filter((known) => free.has(known) && isSameEntry(line, known, plan))
  pair((line) =>
    alike(line).find((known) => revisionAt(known, 0)?.standing.time === lineText(line.item)?.standing.time),
  )
  pair((line) => alike(line)[0])
  // An entry that an earlier release made may have been reworded while no Pi was open.
  pair(byNumber((_, known) => !hasId(known) && known.isOpen && !isNewerThanSave(known, plan)))
  return pairs
}

const remarkNotices = ({ item, entry }: Rewrite): Array<Notice> => {
  const remark = item?.isDraft ? item.lines.slice(1).find(isNoteLine) : undefined
  if (remark === undefined) return []
  const text = `"${brief(remark, 40)}" is a note, and not part of the prompt of #${entry.index}. To include it, start its line with >.`
  return [{ text }]
}

const inheritedNotices = (entries: ReadonlyArray<Entry>): Array<Notice> => {
  const [first] = entries
  if (!first) return []
  const text = `New background entries work in a copy, and leave a proposal. Those from before still work in your checkout: ${indexList(entries)}. To move one to a copy: /wakeup #${first.index} --background`
  return [{ text }]
}

/**
 * A line that is an entry already is merged at once, since any write updates the header that shows it. A new one waits
 * for the quiet time, and keeps its number if no other entry has had that.
 */
export const adoptLines: ReconcileStep = (snapshot) => {
  const { plan, history, nowMs } = snapshot
  const lines = typedLines(plan)
  if (lines.length === 0) return {}
  const pairs = guess(lines, snapshot)
  const inherited: Array<Entry> = []
  const merges = [...pairs].flatMap(([line, known]) => {
    const merge = mergeLine(line.item, known, loadedAt(line, known, plan), snapshot)
    if (!merge || hasId(known) || merge.entry.background !== "yes") return merge ?? []
    // An earlier release ran it in the checkout, and it keeps that meaning.
    inherited.push(merge.entry)
    return { ...merge, entry: { ...merge.entry, background: "here" as const } }
  })
  const merged = applyMerges(merges, snapshot)
  const replaced = new Map(merged.replaced)
  const adopted: Array<Rewrite> = []
  let free = freeIndex(snapshot)
  for (const { item, entry } of lines.filter((line) => !pairs.has(line))) {
    const hasNumber = plan.numbered.get(entry.index) === item
    const isTaken = knownEntry(history.revisions, entry.index) !== undefined
    if (!isQuiet(plan.typedMs, nowMs)) {
      // Left as it is, it would pass for the entry that had this number.
      if (hasNumber && isTaken) replaced.set(item, asTyped(item, plan))
    } else if (hasNumber && !isTaken) {
      adopted.push({ item, entry })
    } else {
      // A copied line does not take over the run or the tries of its original.
      const unclaimed = entry.runId ? released(entry) : entry
      adopted.push({ item, entry: { ...unclaimed, index: free, retry: undefined } })
      free++
    }
  }
  return {
    replaced,
    rewrites: [...(merged.rewrites ?? []), ...adopted],
    notices: [...(merged.notices ?? []), ...inheritedNotices(inherited), ...adopted.flatMap(remarkNotices)],
  }
}
