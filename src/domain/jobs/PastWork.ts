// What history has of the entry that a past job was for, so that its work can be done again.
import type { HistoryIndex } from "../history/HistoryIndex.ts"
import { jobsOfEntry } from "../history/Jobs.ts"
import { actionMarked, knownEntry, latestOf } from "../history/Revisions.ts"
import { shortenHome } from "../Paths.ts"
import type { Entry } from "../plan/Entry.ts"
import { entryOf, type EntryText } from "../plan/EntryText.ts"
import { type Subject, type WakeupSubject, workerOf } from "../runs/RunRecords.ts"
import { hashOf } from "../Text.ts"
import { floorToSecond } from "../Time.ts"
import { freeIndex, type Snapshot } from "../wakeups/Snapshot.ts"
import { Job } from "./Job.ts"

/** The job's whole action. */
export const actionOf = (
  { index, mark, title }: WakeupSubject,
  { revisions, jobs }: HistoryIndex,
): string | undefined => {
  if (hashOf(title) === mark) return title
  const subjects = jobsOfEntry(jobs, index).flatMap(({ subject }) => (subject.kind === "wakeup" ? [subject] : []))
  const recorded = subjects.find((subject) => subject.mark === mark && subject.action)
  return actionMarked(revisions, index, mark) ?? recorded?.action
}

const lastText = (subject: Subject, { revisions }: HistoryIndex): EntryText | undefined => {
  const known = subject.kind === "wakeup" ? knownEntry(revisions, subject.index) : undefined
  return known && latestOf(known)
}

/** The mark of the repository in which the job's entry was set. */
export const repositoryOf = (subject: Subject, history: HistoryIndex): string | undefined =>
  lastText(subject, history)?.terms["repository"]

const pastEntry = (subject: Subject, snapshot: Snapshot): Entry | undefined => {
  const text = lastText(subject, snapshot.history)
  return text && entryOf({ index: 0, slotMs: 0 }, text, snapshot)
}

/** A one-off that is due now, with the job's budget. For a job in the background it has the same place and model. */
export const entryLike = ({ subject, model, work }: Job, action: string, snapshot: Snapshot): Entry => {
  const { nowMs, home } = snapshot
  const past = pastEntry(subject, snapshot)
  const entry: Entry = {
    index: freeIndex(snapshot),
    status: "pending",
    slotMs: floorToSecond(nowMs),
    action,
    budgetUsd: past?.budgetUsd,
  }
  const worker = workerOf(subject)
  if (worker === undefined) return entry
  const background = past?.background === "here" ? "here" : "yes"
  return {
    ...entry,
    background,
    branch: (background === "yes" ? work?.branch : undefined) ?? past?.branch,
    model: past?.model ?? model,
    project: shortenHome(worker, home),
    folder: past?.folder,
    repository: past?.repository,
  }
}
