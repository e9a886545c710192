// What a save means for the entries that have no line: the user deleted them, or saved an older text over them.
import * as Result from "effect/Result"
import type { HistoryRecord } from "../../history/HistoryRecord.ts"
import { knownEntries, type KnownEntry, latestOf, openCount } from "../../history/Revisions.ts"
import type { Entry } from "../../plan/Entry.ts"
import { entryOf } from "../../plan/EntryText.ts"
import type { Plan } from "../../plan/Plan.ts"
import { itemFor } from "../../plan/PlanEdit.ts"
import { plural } from "../../Text.ts"
import type { Snapshot } from "../Snapshot.ts"
import { indexList, type ReconcileStep } from "./Step.ts"

/** Whether a request added this entry after the editor loaded the text that it has saved, as that text's header shows. */
export const isNewerThanSave = ({ index, isRequested }: KnownEntry, { header = Infinity }: Plan): boolean =>
  isRequested === true && index >= header

/** A line that cannot be read may be this entry's, in the middle of an edit. */
const hasLine = (known: KnownEntry, plan: Plan): boolean => {
  const item = plan.numbered.get(known.index)
  return (
    item !== undefined && (item.id !== undefined || (Result.isFailure(item.entry) && !isNewerThanSave(known, plan)))
  )
}

const openWithoutLine = ({ plan, history: { revisions } }: Snapshot): Array<KnownEntry> => {
  // By now history knows of every open line with an id, so equal counts spare a walk over all entries.
  const lines = plan.open.filter(({ revision }) => revision !== undefined).length
  if (lines === openCount(revisions)) return []
  return knownEntries(revisions)
    .filter((known) => known.isOpen && !hasLine(known, plan))
    .sort((a, b) => a.index - b.index)
}

/** Puts back what a request added after the saved buffer was loaded. Any other entry that has no line was deleted. */
export const restoreLost: ReconcileStep = (snapshot) => {
  const { plan, nowMs } = snapshot
  const lost: Array<Entry> = []
  const log: Array<HistoryRecord> = []
  for (const known of openWithoutLine(snapshot)) {
    const { index } = known
    const text = isNewerThanSave(known, plan) ? latestOf(known) : undefined
    const entry = text && entryOf({ index, slotMs: Date.parse(text.standing.time) }, text, snapshot)
    if (entry) lost.push({ ...entry, revision: text.revision })
    else log.push({ v: 1, type: "deleted", atMs: nowMs, index })
  }
  if (lost.length === 0) return { log }
  const text = `An older version of the plan was saved over ${plural(lost.length, "newer entry", "newer entries")}. Put back: ${indexList(lost)}.`
  return {
    log,
    added: lost.filter(({ revision }) => revision).map((entry) => itemFor(entry, undefined, plan)),
    rewrites: lost.filter(({ revision }) => !revision).map((entry) => ({ entry })),
    notices: [{ text }],
  }
}
