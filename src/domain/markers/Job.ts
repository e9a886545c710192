// A marker's job: when it is superseded, and how it ended.
import type { Step } from "../jobs/NextStep.ts"
import type { Outcome } from "../runs/Outcome.ts"
import type { FileEdit } from "./Edits.ts"
import { type Ledger, type MarkerRecord, recognise } from "./Ledger.ts"
import type { Marker } from "./Marker.ts"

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
