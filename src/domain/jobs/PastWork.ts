// What history has of the entry that a past job was for, so that its work can be done again.
import type { HistoryIndex } from "../history/HistoryIndex.ts"
import { jobsOfEntry } from "../history/Jobs.ts"
import { actionMarked, knownEntry, latestOf } from "../history/Revisions.ts"
import { entryOf } from "../plan/EntryText.ts"
import type { Moment } from "../plan/Moment.ts"
import type { Subject, WakeupSubject } from "../runs/RunRecords.ts"
import { hashOf } from "../Text.ts"

/** The job's whole action. */
export const actionOf = (
  { index, mark, title }: WakeupSubject,
  { revisions, jobs }: HistoryIndex,
): string | undefined => {
  if (hashOf(title) === mark) return title
  const recorded = jobsOfEntry(jobs, index).flatMap(
    ({ subject }) => (subject.kind === "wakeup" && subject.mark === mark && subject.action) || [],
  )
  return actionMarked(revisions, index, mark) ?? recorded[0]
}

/** The `budget` that its entry last had. */
export const pastBudget = (
  subject: Subject,
  snapshot: Moment & { readonly history: HistoryIndex },
): number | undefined => {
  const known = subject.kind === "wakeup" ? knownEntry(snapshot.history.revisions, subject.index) : undefined
  const text = known && latestOf(known)
  return text && entryOf({ index: 0, slotMs: 0 }, text, snapshot)?.budgetUsd
}
