// A marker's job: when it is superseded, and what becomes of the marker.
import { filesOf } from "../changes/ChangeSet.ts"
import type { JobReport } from "../jobs/JobCard.ts"
import type { Step } from "../jobs/NextStep.ts"
import { detailOf, type Outcome } from "../runs/Outcome.ts"
import { brief, codeBlock, firstFew } from "../Text.ts"
import type { FileEdit } from "./Edits.ts"
import { diffOf } from "./EditsDiff.ts"
import {
  CUT_OFF,
  fileAndLine,
  GONE_BEFORE_ITS_TURN,
  type Ledger,
  type MarkerRecord,
  type MarkerState,
  QUEUED,
  recognise,
  withState,
} from "./Ledger.ts"
import type { Marker } from "./Marker.ts"

const LISTED = 8

/** Gives `text` the BOM and the CRLFs of `old`, which a model drops when it rewrites a whole file. */
export const inStyleOf = (old: string, text: string): string => {
  const bom = old.startsWith("\ufeff") && !text.startsWith("\ufeff") ? "\ufeff" : ""
  return bom + (old.includes("\r\n") && !/(?<!\r)\n/.test(old) ? text.replace(/\r?\n/g, "\r\n") : text)
}

/** Whether the user has changed or removed a running job's marker. `markers` are those in its file now. */
export const isSuperseded = (
  job: MarkerRecord,
  ledger: Ledger,
  markers: ReadonlyArray<Marker>,
  hasShell: boolean,
): boolean => {
  const known = recognise(ledger, job.file, markers)
  const fresh = markers.filter((marker) => !known.has(marker) && marker.form !== "note")
  const record = ledger.entries.find(({ id }) => id === job.id)
  // The worker has replaced the marker, but the user's editor did not reload, and they went on typing it.
  if (!record?.present) return fresh.some((marker) => marker.anchor === job.anchor && marker.text !== job.text)
  // A worker with a shell can remove the marker without the guard knowing, so its absence alone proves nothing.
  return ![...known.values()].includes(record) && (fresh.length > 0 || !hasShell)
}

/** How often a failure of `verify` goes back to the worker. */
export const MAX_FIXES = 2

export interface Verification {
  readonly command: string
  /** How it failed, as in "exit 1". Absent if it passed. */
  readonly failure?: string | undefined
  readonly output: string
  /** It ran, and found a fault that the worker may be able to mend. */
  readonly isFixable?: boolean
}

const OUTPUT_LINES = 8

const verificationText = ({ command, failure, output }: Verification): string => {
  const end = output.trimEnd().split("\n").slice(-OUTPUT_LINES).join("\n")
  return failure ? `verify failed (${failure}): ${brief(command)}${end && `\n${codeBlock(end)}`}` : ""
}

/** Why we ended a job early. */
export const CANCELLED = {
  byUser: "you cancelled it",
  superseded: "its marker was changed or removed",
  branch: "the branch has changed",
} as const
export type Cancellation = keyof typeof CANCELLED

export interface JobEnd {
  readonly job: MarkerRecord
  /** The job's id in history. */
  readonly id: string
  readonly outcome: Outcome
  /** What `nextStep` makes of its last run. */
  readonly step: Step
  /** Whether that run may have reached the model. */
  readonly hadBegun: boolean
  readonly cancellation: Cancellation | undefined
  /** Those that were not taken back. */
  readonly edits: ReadonlyArray<FileEdit>
  /** Those that a save has overwritten, which are not among `edits`. */
  readonly savedOver: ReadonlyArray<FileEdit>
  /** Whether `redo` has edits that we took back. */
  readonly canRedo: boolean
  /** The notes that it was given. */
  readonly notes: ReadonlyArray<MarkerRecord>
  /** The paths that the guard kept from it. */
  readonly refused: ReadonlyArray<string>
  readonly verification: Verification | undefined
  /** How many runs it had just now. */
  readonly runs: number
  readonly session: string | undefined
}

/** Whether a brake or an outage ended the job, which then waits in the queue to start afresh. */
export const isPutOff = ({ outcome, step, cancellation }: Pick<JobEnd, "outcome" | "step" | "cancellation">): boolean =>
  !cancellation && step._tag === "Wait" && outcome._tag !== "Unsent"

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

/** Records how a job ended, and says so. One that is to be tried again goes back to the head of the queue. */
export const afterJob = (before: Ledger, end: JobEnd): { readonly ledger: Ledger; readonly news: JobNews } => {
  const {
    job,
    id: jobId,
    outcome,
    step,
    hadBegun,
    cancellation,
    edits,
    notes,
    refused,
    verification,
    runs,
    session,
  } = end
  const diff = edits.length > 0 ? diffOf(job.file, edits) : undefined
  const again = markerToRetry(before, end)
  if (again) {
    const tries = outcome._tag === "Delayed" && step._tag === "Wait" ? step.failures : job.tries
    const retry = { ...again, ...QUEUED, hold: undefined, isRetry: job.isRetry || hadBegun, tries, job: jobId }
    const others = before.entries.filter(({ id }) => id !== again.id && id !== job.id)
    const staying = diff ? `, but for those in ${filesOf(edits).join(", ")}, which were saved over` : ""
    const notice = `The job for ${fileAndLine(job)} was cut off: ${detailOf(outcome)}\nIt will start afresh. Its edits are taken back${staying}.`
    // An outage is told once for all, and not for each try that it turns away.
    return {
      ledger: { ...before, entries: [retry, ...others] },
      news: { _tag: "PutOff", notice: hadBegun ? notice : undefined },
    }
  }

  const state = finalState(end)
  const { status, reason } = state
  const { file, line, question } = job
  const isAnswered = wasAnswered(end)
  const removed = notes.filter((note) => before.entries.some(({ id, present }) => id === note.id && !present))
  const used = withState(before, isAnswered ? removed : [], {
    status: "done",
    reason: `it went to ${fileAndLine(job)}`,
  })
  const last = session === undefined || cancellation === "superseded" ? before.last : { file, line, question, session }
  const ledger = { ...withState(used, [job], state), last }
  const record = ledger.entries.find(({ id, present }) => id === job.id && present && cancellation !== "superseded")
  const stays = record !== undefined && !job.question && status === "done"
  const textWith = (verified: Verification | undefined): string =>
    [
      isAnswered ? detailOf(outcome)?.trim() : reason,
      cancellation === "superseded" && diff && "Its edits are taken back, but for these, which you have changed since.",
      isAnswered && verified && verificationText(verified),
      end.savedOver.length > 0 && `${filesOf(end.savedOver).join(", ")} was saved over some of its edits.`,
      stays && "The marker is still there.",
      isPutOff(end) && "It is not tried again: its marker could not be put back.",
    ]
      .filter(Boolean)
      .join("\n")
  const hints = [
    ...(verification && !verification.failure ? [`verify passed: ${brief(verification.command)}`] : []),
    ...(runs > 1 ? [`${runs} runs`] : []),
    ...(removed.length > 0 ? [`Notes: ${firstFew(removed.map(fileAndLine), LISTED).join(", ")}`] : []),
    ...(refused.length > 0 ? [`Refused: ${firstFew(refused, LISTED).join(", ")}`] : []),
    ...(diff && !isPutOff(end) ? [`/llmiterate undo ${fileAndLine(job)}`] : []),
    ...(end.canRedo || end.savedOver.length > 0 ? [`/llmiterate redo ${fileAndLine(job)}`] : []),
    ...(record && (stays || status !== "done") ? [`/llmiterate run ${fileAndLine(record)}`] : []),
  ]
  const text = textWith(verification)
  const eventText = verification?.failure && textWith({ ...verification, output: "" })
  // Where its last run says it all, the job ends as that did.
  const ending =
    status === "cancelled" || status === "skipped" || (status === "failed" && (isAnswered || isPutOff(end)))
      ? status
      : undefined
  const changes = { files: filesOf(edits), diff }
  return {
    ledger,
    news: {
      _tag: "Over",
      report: { ending, text, eventText, changes, isAmiss: stays || end.savedOver.length > 0, hints },
    },
  }
}
