// What a save means for the lines that have an id: a hand edit is taken, and an old buffer is merged with what is newer.
import * as Arr from "effect/Array"
import * as Result from "effect/Result"
import { type KnownEntry, knownEntry, latestOf, type Revised, revisionAt } from "../../history/Revisions.ts"
import type { Entry } from "../../plan/Entry.ts"
import { entryOf, type EntryText, isAlike, isSameText, merged, textOf } from "../../plan/EntryText.ts"
import type { EntryId } from "../../plan/Fields.ts"
import type { Item } from "../../plan/Item.ts"
import { isItem } from "../../plan/Plan.ts"
import { asTyped, itemFor } from "../../plan/PlanEdit.ts"
import { isFixed } from "../../plan/When.ts"
import { hashOf } from "../../Text.ts"
import type { Snapshot } from "../Snapshot.ts"
import { handEdit, lineText, type Rewrite } from "./Revise.ts"
import { indexList, isQuiet, type ReconcileStep, type StepResult } from "./Step.ts"

/** A number above this in an id that history lacks is mangled. Counting on from it could overflow the field. */
const MAX_IN_ID = 1e9
const LINES_AT_ONCE = 250

/** The lines that were found to say just what history does, so that a large plan is compared only once. */
const agreed = new WeakMap<Item, KnownEntry>()

const isAgreed = (item: Item, known: KnownEntry | undefined): boolean => {
  if (!known) return false
  if (agreed.get(item) === known) return true
  const latest = latestOf(known)
  const text = lineText(item)
  const isSame = latest && text && latest.revision === item.id?.revision && isSameText(latest, text)
  if (!isSame || known.isOpen === item.isDone) return false
  agreed.set(item, known)
  return true
}

/** Compares a plan that was just read with history, in pieces. The steps then find that done. */
export function* compareAhead({ plan, history }: Snapshot): Generator<void, void> {
  let compared = 0
  for (const [index, item] of plan.numbered) {
    if (!item.id || agreed.has(item)) continue
    isAgreed(item, knownEntry(history.revisions, index))
    compared++
    if (compared % LINES_AT_ONCE === 0) yield
  }
}

const isUnchanged = (item: Item, { history }: Snapshot): boolean => {
  const known = item.id && knownEntry(history.revisions, item.id.index)
  const base = known && item.id && revisionAt(known, item.id.revision)
  const text = lineText(item)
  return base !== undefined && text !== undefined && isSameText(base, text)
}

/** Whether the id is too large, or the line's number and its action both say that it is another entry. */
const isMangled = (
  { number = -1, entry }: Item,
  { index, revision }: EntryId,
  { plan, history }: Snapshot,
): boolean => {
  if (number === index && Math.max(index, revision) <= MAX_IN_ID) return false
  const named = knownEntry(history.revisions, index)
  if (!named && index > MAX_IN_ID) return true
  if (revision > Math.max(MAX_IN_ID, (named && latestOf(named)?.revision) ?? 0)) return true
  const other = plan.numbered.has(number) ? undefined : knownEntry(history.revisions, number)
  const mark = Result.isSuccess(entry) ? hashOf(entry.success.action) : undefined
  return other?.isOpen === true && other.mark === mark && named?.mark !== mark
}

/**
 * Whether the line is from another plan: its id names an entry that is over, and that had neither this revision nor this
 * action. With a revision that the entry had, it may be the user's edit in an old buffer, so it stays that entry.
 */
const isForeign = (item: Item, { index, revision }: EntryId, { history }: Snapshot): boolean => {
  const known = knownEntry(history.revisions, index)
  if (!known || known.isOpen || item.isDone || revision <= (latestOf(known)?.revision ?? 0)) return false
  const saved = lineText(item)
  return saved !== undefined && !known.revisions.some(({ terms }) => terms["action"] === saved.terms["action"])
}

/** Takes the id off a line that has no right to it. Of two lines with one id the unchanged one keeps it, or else the first. */
export const dropFalseIds: ReconcileStep = (snapshot) => {
  const { plan } = snapshot
  const replaced = new Map<Item, Item>()
  for (const item of plan.blocks) {
    if (!isItem(item) || !item.id) continue
    const first = plan.numbered.get(item.id.index) ?? item
    if (first !== item && isUnchanged(item, snapshot) && !isUnchanged(first, snapshot))
      replaced.set(first, asTyped(first, plan))
    if (isMangled(item, item.id, snapshot) || isForeign(item, item.id, snapshot))
      replaced.set(item, asTyped(item, plan))
  }
  return { replaced }
}

/**
 * The text that the editor loaded, which is the base of the merge. History drops the standing of a revision that only
 * a run made, so that is rebuilt from the saved line. What no run can have written is the user's edit, and is left out
 * of the base: a tick, a time in words or in the future, or a count out of range.
 */
const baseOf = (known: KnownEntry, revision: number, saved: EntryText, nowMs: number): EntryText | undefined => {
  const base = revisionAt(known, revision)
  if (!base || base.revision === revision) return base
  const { status, time, times } = saved.standing
  const isPast = isFixed(time) && Date.parse(time) <= nowMs
  const isInRange =
    Number(times) <= Number(base.standing.times) && Number(times) >= Number(latestOf(known)?.standing.times)
  const standing = {
    ...saved.standing,
    status: status === "done" ? "pending" : status,
    time: isPast ? time : base.standing.time,
    times: isInRange ? times : base.standing.times,
  }
  return { terms: base.terms, standing }
}

export interface Merge {
  readonly item: Item
  readonly entry: Entry
  readonly isRetimed: boolean
  /** The revision that says just this already, if the line brings nothing new. */
  readonly sameAs: number | undefined
  /** Whether something that the line says is overruled by what has happened since. */
  readonly isOverruled: boolean
}

/** A line that was loaded at `revision`, merged with the entry's latest. Without a base, all of it is the user's. */
export const mergeLine = (
  item: Item,
  known: KnownEntry,
  revision: number | undefined,
  snapshot: Snapshot,
): Merge | undefined => {
  const saved = lineText(item)
  const latest = latestOf(known)
  const own = Result.getOrUndefined(item.entry)
  if (!saved || !own) return undefined
  const { index } = known
  const base = revision === undefined ? undefined : baseOf(known, revision, saved, snapshot.nowMs)
  const text = base && latest ? merged(base, saved, latest) : saved
  const slotMs = text.standing.time === saved.standing.time ? own.slotMs : Date.parse(text.standing.time)
  const entry = entryOf({ index, slotMs }, text, snapshot) ?? { ...own, index }
  const isKnown = latest && latest.revision > 0 && isSameText(text, latest) && (!base || isSameText(base, saved))
  const isMovedOn = text.standing.time !== base?.standing.time && slotMs !== own.slotMs && isFixed(item.when)
  return {
    item,
    entry,
    isRetimed: latest !== undefined && text.standing.time !== latest.standing.time,
    sameAs: isKnown ? latest.revision : undefined,
    isOverruled: !item.isDone && (isMovedOn || entry.status === "done" || !isAlike(text.terms, saved.terms)),
  }
}

export const applyMerges = (merges: ReadonlyArray<Merge>, { plan }: Snapshot): StepResult => {
  const replaced = new Map<Item, Item>()
  const rewrites: Array<Rewrite> = []
  for (const { item, entry, isRetimed, sameAs } of merges) {
    if (sameAs === undefined) rewrites.push({ entry, item, retimedBy: isRetimed ? "hand" : undefined })
    else replaced.set(item, itemFor({ ...entry, revision: sameAs }, item, plan))
  }
  const overruled = merges.filter(({ isOverruled }) => isOverruled).map(({ entry }) => entry)
  const hint = overruled.some(({ status }) => status === "done")
    ? " To run one that is over again, give it a new time."
    : ""
  const text = `The saved plan had an older version of ${indexList(overruled)}. Your own changes are taken, and the rest stays as it was.${hint}`
  return { replaced, rewrites, notices: overruled.length > 0 ? [{ text }] : [] }
}

/** A line at an older revision is merged with the latest. Any other that differs from history is the user's edit. */
export const takeSave: ReconcileStep = (snapshot) => {
  const { plan, history, nowMs } = snapshot
  const log: Array<Revised> = []
  const merges: Array<Merge> = []
  const typed: Array<Rewrite> = []
  for (const [index, item] of plan.numbered) {
    const { id } = item
    const known = id && knownEntry(history.revisions, index)
    if (!id || isAgreed(item, known) || Result.isFailure(item.entry)) continue
    const entry = item.entry.success
    if (known && id.revision < (latestOf(known)?.revision ?? 0)) {
      merges.push(...Arr.fromNullishOr(mergeLine(item, known, id.revision, snapshot)))
    } else if (item.isDraft && !item.isDone) {
      if (isQuiet(plan.typedMs, nowMs)) typed.push({ entry, retimedBy: "hand" })
    } else if (known?.isOpen || !item.isDone) log.push(handEdit(id, textOf(entry), snapshot))
  }
  const { replaced, rewrites = [], notices } = applyMerges(merges, snapshot)
  return { replaced, rewrites: [...rewrites, ...typed], log, notices }
}

/** Whether a formatter has given this line another number than its own. */
export const isMisnumbered = ({ id, number, isDraft, entry }: Item): boolean =>
  id !== undefined && number !== id.index && !isDraft && Result.isSuccess(entry)

export const mendNumbers: ReconcileStep = ({ plan, nowMs }) => {
  const items = isQuiet(plan.saved.nowMs, nowMs) ? [...plan.numbered.values()].filter(isMisnumbered) : []
  return { replaced: new Map(items.map((item) => [item, itemFor(Result.getOrThrow(item.entry), item, plan)])) }
}
