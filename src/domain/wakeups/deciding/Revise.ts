// How we change an entry: it becomes a new revision in history, and the plan's line then names that revision.
import * as Result from "effect/Result"
import { knownEntry, latestOf, type Revised, revisionAt } from "../../history/Revisions.ts"
import { hasRunSince } from "../../history/Tallies.ts"
import { hasOpenRuns } from "../../history/Usage.ts"
import type { Entry } from "../../plan/Entry.ts"
import { type EntryText, isAlike, isSameText, type Terms, textOf } from "../../plan/EntryText.ts"
import type { EntryId } from "../../plan/Fields.ts"
import type { Item } from "../../plan/Item.ts"
import { entryAt, type Plan } from "../../plan/Plan.ts"
import { itemFor, withItems } from "../../plan/PlanEdit.ts"
import { isFixed } from "../../plan/When.ts"
import { hashOf } from "../../Text.ts"
import type { Snapshot } from "../Snapshot.ts"

const ENTRIES_AT_ONCE = 100

export interface Rewrite extends Pick<Revised, "retimedBy" | "isBooked"> {
  readonly entry: Entry
  /** The line that it replaces, if that is not the one with its index. */
  readonly item?: Item
}

/** What a line says, if it can be read. A time in words stays in words, so that saving it again is no change. */
export const lineText = ({ entry, when }: Item): EntryText | undefined =>
  Result.isSuccess(entry) ? textOf(entry.success, isFixed(when) ? undefined : when) : undefined

/** Terms that history has already are left out. */
const stored = (
  revision: number,
  { standing, terms }: EntryText,
  implied: Terms | undefined,
): Pick<Revised, "revision" | "standing" | "terms"> => ({
  revision,
  standing,
  terms: implied && isAlike(terms, implied) ? undefined : terms,
})

/** A run can write to the plan through any command, so a one-off that is saved during one counts as booked by it. */
const mayBeByRun = ({ terms }: EntryText, savedMs: number, { history }: Snapshot): true | undefined =>
  (terms["every"] === undefined && (hasOpenRuns(history.usage) || hasRunSince(history.tallies, savedMs))) || undefined

/** Records what a line says under the revision that it names, which leaves the file alone. */
export const handEdit = ({ index, revision }: EntryId, text: EntryText, snapshot: Snapshot): Revised => {
  const { history, nowMs, plan } = snapshot
  const known = knownEntry(history.revisions, index)
  const latest = known && latestOf(known)
  const retimedBy = latest && latest.standing.time !== text.standing.time ? "hand" : undefined
  const isBooked = retimedBy && mayBeByRun(text, plan.saved.nowMs, snapshot)
  return { v: 1, type: "revised", atMs: nowMs, index, ...stored(revision, text, latest?.terms), retimedBy, isBooked }
}

/**
 * What lets us know a typed line again if an editor saves it once more without its id: its action, and a header above
 * the one in that editor's buffer. A plan that an earlier tool numbered needs no higher header, since its lines are
 * known by their numbers.
 */
const typedFrom = (item: Item, action: string, index: number, plan: Plan): Revised["typed"] => ({
  mark: hashOf(action),
  header: Math.max(index + 1, item.isDraft || plan.hasIds ? (plan.header ?? 0) + 1 : 0),
})

const recordOf = ({ entry, retimedBy, isBooked }: Rewrite, item: Item | undefined, snapshot: Snapshot): Revised => {
  const { index } = entry
  const known = knownEntry(snapshot.history.revisions, index)
  const latest = known && latestOf(known)
  // The revision that the line names. One with no id counts as revision 0.
  const named = item?.id?.index === index ? item.id.revision : 0
  const base = known && revisionAt(known, named)
  const line = item && lineText(item)
  const isOnRecord = !line || (base?.revision === named && isSameText(base, line))
  const isFirstId = line && named === 0 && !known?.typed
  const isByHand = isFirstId || retimedBy === "hand"
  const text = textOf(entry)
  return {
    v: 1,
    type: "revised",
    atMs: snapshot.nowMs,
    index,
    ...stored(Math.max(named, latest?.revision ?? 0) + 1, text, latest?.terms),
    from: isOnRecord ? undefined : stored(named, line, text.terms),
    typed: isFirstId ? typedFrom(item, line.terms["action"] ?? "", index, snapshot.plan) : undefined,
    isNew: (!item && !known) || undefined,
    retimedBy,
    isBooked: isBooked ?? (isByHand ? mayBeByRun(text, snapshot.plan.typedMs, snapshot) : undefined),
  }
}

/** The plan with these entries in it, and the records that must be in history before it is written. */
export function* revise(
  snapshot: Snapshot,
  rewrites: ReadonlyArray<Rewrite>,
): Generator<void, { readonly plan: Plan; readonly log: Array<Revised> }> {
  const { plan } = snapshot
  const log: Array<Revised> = []
  const replaced = new Map<Item, Item>()
  const added: Array<Item> = []
  for (const rewrite of rewrites) {
    const holder = rewrite.item ?? plan.numbered.get(rewrite.entry.index)
    const item = holder && Result.isSuccess(holder.entry) ? holder : undefined
    const record = recordOf(rewrite, item, snapshot)
    const written = itemFor({ ...rewrite.entry, revision: record.revision }, item, plan)
    log.push(record)
    if (item) replaced.set(item, written)
    else added.push(written)
    if (log.length % ENTRIES_AT_ONCE === 0) yield
  }
  return { plan: withItems(plan, replaced, added), log }
}

/** Takes back revisions that the plan would not take. An entry that was new is closed, and its number stays used. */
export const withdrawals = (revisions: ReadonlyArray<Revised>, { plan, nowMs }: Snapshot): Array<Revised> =>
  revisions.map(({ index, revision, standing }) => {
    const before = entryAt(plan, index)
    const text = before ? textOf(before) : { standing: { ...standing, status: "done" as const } }
    return { v: 1, type: "revised", atMs: nowMs, index, revision: revision + 1, ...text }
  })
