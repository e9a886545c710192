// What becomes of a marker once its job has ended, and what the user is told.
import { filesOf } from "../changes/ChangeSet.ts"
import type { JobReport } from "../jobs/JobCard.ts"
import { detailOf } from "../runs/Outcome.ts"
import { brief, codeBlock, firstFew } from "../Text.ts"
import { diffOf } from "./EditsDiff.ts"
import { CANCELLED, isPutOff, type JobEnd, type Verification } from "./Job.ts"
import {
  CUT_OFF,
  fileAndLine,
  GONE_BEFORE_ITS_TURN,
  type Ledger,
  type MarkerRecord,
  type MarkerState,
  QUEUED,
  withState,
} from "./Ledger.ts"

const LISTED = 8
const OUTPUT_LINES = 8

const verificationText = ({ command, failure, output }: Verification): string => {
  const end = output.trimEnd().split("\n").slice(-OUTPUT_LINES).join("\n")
  return failure ? `verify failed (${failure}): ${brief(command)}${end && `\n${codeBlock(end)}`}` : ""
}

/** What the user is told: that the job waits for another try, or its report. */
export type JobNews =
  | { readonly _tag: "PutOff"; readonly notice: string | undefined }
  | { readonly _tag: "Over"; readonly report: JobReport }

const NO_CHANGE = "it changed nothing"

/** A user who cancels as the answer comes still gets it. */
const wasAnswered = ({ outcome, cancellation = "byUser" }: JobEnd): boolean =>
  outcome._tag === "Answered" && cancellation === "byUser"

const finalState = (end: JobEnd): MarkerState => {
  const { job, outcome, cancellation, edits, savedOver, verification } = end
  if (wasAnswered(end)) {
    if (verification?.failure) return { status: "failed", reason: `verify failed (${verification.failure})` }
    return { status: "done", reason: job.question || edits.length + savedOver.length > 0 ? "" : NO_CHANGE }
  }
  if (cancellation) return { status: "cancelled", reason: CANCELLED[cancellation] }
  // It may be gone only for the moment of a save, and is then still a retry when it comes back.
  if (outcome._tag === "Unsent")
    return { status: "skipped", reason: GONE_BEFORE_ITS_TURN, isRetry: job.isRetry, tries: job.tries }
  return { status: "failed", reason: detailOf(outcome) ?? CUT_OFF }
}

/** The marker of a job that is to be tried again. Taking the job's edits back can bring it back under a new id. */
const markerToRetry = ({ entries }: Ledger, end: JobEnd): MarkerRecord | undefined => {
  const { job, outcome, cancellation } = end
  if (!isPutOff(end) && (cancellation || outcome._tag !== "Unsent")) return undefined
  return entries.findLast(({ id, file, text, hold, present, replyTo }) =>
    id === job.id ? present || replyTo : present && hold === "undone" && file === job.file && text === job.text,
  )
}

interface AfterJob {
  readonly ledger: Ledger
  readonly news: JobNews
}

/** Puts `marker` back at the head of the queue. */
const retried = (before: Ledger, end: JobEnd, marker: MarkerRecord): AfterJob => {
  const { job, outcome, step, hadBegun, edits } = end
  const tries = outcome._tag === "Delayed" && step._tag === "Wait" ? step.failures : job.tries
  const retry = { ...marker, ...QUEUED, hold: undefined, isRetry: job.isRetry || hadBegun, tries, job: end.id }
  const others = before.entries.filter(({ id }) => id !== marker.id && id !== job.id)
  const staying = edits.length > 0 ? `, but for those in ${filesOf(edits).join(", ")}, which were saved over` : ""
  const notice = `The job for ${fileAndLine(job)} was cut off: ${detailOf(outcome)}\nIt will start afresh. Its edits are taken back${staying}.`
  return {
    ledger: { ...before, entries: [retry, ...others] },
    // An outage is told once for all, and not for each try that it turns away.
    news: { _tag: "PutOff", notice: hadBegun ? notice : undefined },
  }
}

/** What a job that is over has left in the ledger. */
interface Left {
  readonly state: MarkerState
  /** Its marker, if that is still in the file. */
  readonly marker: MarkerRecord | undefined
  readonly removedNotes: ReadonlyArray<MarkerRecord>
}

/** Whether a job that was to remove its marker has ended well without doing so. */
const hasLeftMarker = ({ job }: JobEnd, { marker, state }: Left): boolean =>
  marker !== undefined && !job.question && state.status === "done"

const textOf = (end: JobEnd, left: Left, verification: Verification | undefined): string => {
  const { outcome, cancellation, edits, savedOver } = end
  const isAnswered = wasAnswered(end)
  const isPartlyTakenBack = cancellation === "superseded" && edits.length > 0
  return [
    isAnswered ? detailOf(outcome)?.trim() : left.state.reason,
    isPartlyTakenBack && "Its edits are taken back, but for these, which you have changed since.",
    isAnswered && verification && verificationText(verification),
    savedOver.length > 0 && `${filesOf(savedOver).join(", ")} was saved over some of its edits.`,
    hasLeftMarker(end, left) && "The marker is still there.",
    isPutOff(end) && "It is not tried again: its marker could not be put back.",
  ]
    .filter(Boolean)
    .join("\n")
}

const hintsOf = (end: JobEnd, left: Left): Array<string> => {
  const { job, verification, runs, refused, edits, savedOver, canRedo } = end
  const { marker, state, removedNotes } = left
  const isUnfinished = hasLeftMarker(end, left) || state.status !== "done"
  return [
    verification && !verification.failure && `verify passed: ${brief(verification.command)}`,
    runs > 1 && `${runs} runs`,
    removedNotes.length > 0 && `Notes: ${firstFew(removedNotes.map(fileAndLine), LISTED).join(", ")}`,
    refused.length > 0 && `Refused: ${firstFew(refused, LISTED).join(", ")}`,
    edits.length > 0 && !isPutOff(end) && `/llmiterate undo ${fileAndLine(job)}`,
    (canRedo || savedOver.length > 0) && `/llmiterate redo ${fileAndLine(job)}`,
    marker && isUnfinished && `/llmiterate run ${fileAndLine(marker)}`,
  ].filter((hint) => typeof hint === "string")
}

/** Gives nothing where the job's last run says it all, and the job then ends as that did. */
const endingOf = (end: JobEnd, { status }: MarkerState): JobReport["ending"] => {
  if (status === "cancelled" || status === "skipped") return status
  return status === "failed" && (wasAnswered(end) || isPutOff(end)) ? status : undefined
}

const reportOf = (end: JobEnd, left: Left): JobReport => {
  const { job, edits, savedOver, verification } = end
  return {
    ending: endingOf(end, left.state),
    text: textOf(end, left, verification),
    eventText: verification?.failure && textOf(end, left, { ...verification, output: "" }),
    changes: { files: filesOf(edits), diff: edits.length > 0 ? diffOf(job.file, edits) : undefined },
    isAmiss: hasLeftMarker(end, left) || savedOver.length > 0,
    hints: hintsOf(end, left),
  }
}

const closed = (before: Ledger, end: JobEnd): AfterJob => {
  const { job, notes, session } = end
  const { file, line, question } = job
  const isSuperseded = end.cancellation === "superseded"
  const state = finalState(end)
  const removedNotes = notes.filter((note) => before.entries.some(({ id, present }) => id === note.id && !present))
  const used: MarkerState = { status: "done", reason: `it went to ${fileAndLine(job)}` }
  const withNotesUsed = withState(before, wasAnswered(end) ? removedNotes : [], used)
  const last = session === undefined || isSuperseded ? before.last : { file, line, question, session }
  const ledger = { ...withState(withNotesUsed, [job], state), last }
  const marker = isSuperseded ? undefined : ledger.entries.find(({ id, present }) => id === job.id && present)
  return { ledger, news: { _tag: "Over", report: reportOf(end, { state, marker, removedNotes }) } }
}

export const afterJob = (before: Ledger, end: JobEnd): AfterJob => {
  const marker = markerToRetry(before, end)
  return marker ? retried(before, end, marker) : closed(before, end)
}
