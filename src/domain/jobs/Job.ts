// A job: one piece of work across all of its tries. History has its small facts, and its folder has what is large.
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { Flag, Ms, optional, record } from "../history/Slice.ts"
import {
  didNothing,
  Ending,
  type RunEnded,
  RunStarted,
  said,
  Subject,
  subjectIn,
  TryEnd,
  workerOf,
} from "../runs/RunRecords.ts"
import { Changed, Decided, hasEffect, hasSomethingToKeep, MAX_FILES, Proposal, Work } from "./Work.ts"

const LISTED_FILES = 50

/** What the model's `edit` and `write` changed. */
const files = optional(Schema.Array(Schema.String))

const LineCount = Schema.Struct({ file: Schema.String, added: Schema.Int, removed: Schema.Int })
export type LineCount = typeof LineCount.Type
/** For the first few of its files. */
const lines = optional(Schema.Array(LineCount))

/** A job has used a tool that may change something. This is written at once, so that a kill cannot hide it. */
export const Worked = record("worked", { job: Schema.String, files })
export type Worked = typeof Worked.Type

/** No further try follows by itself, and the job is reported. A one-off that is resumed can finish again. */
export const Finished = record("finished", {
  job: Schema.String,
  ending: Ending,
  /** It is in the inbox, until a `read` record names it. */
  unseen: Flag,
  /** Where these are given, they replace what its tries came to. */
  ...said,
  files,
  lines,
  /** Only for what an earlier release recorded: its diff, and that its age counts from the upgrade. */
  diff: optional(Schema.String),
  isInherited: Flag,
})
export type Finished = typeof Finished.Type

export const Job = Schema.Struct({
  id: Schema.String,
  /** Its place among all jobs. */
  order: Schema.Int,
  /** As of its last try. */
  subject: Subject,
  startedMs: Ms,
  betweenTriesMs: optional(Ms),
  model: optional(Schema.String),
  /** What the tries that have ended cost. */
  usd: Schema.Finite,
  budgetFromUsd: optional(Schema.Finite),
  /** The try that is under way. */
  run: optional(Schema.Struct({ start: RunStarted, usd: Schema.Finite })),
  /** The last try that was sent. */
  last: optional(TryEnd),
  /** Whether any try may have reached the model, and whether any has used a tool that may change something. */
  hasBegun: Flag,
  hasActed: Flag,
  ...said,
  files,
  lines,
  diff: optional(Schema.String),
  work: optional(Work),
  proposal: optional(Proposal),
  conversation: optional(Schema.String),
  /** The size of the conversations in its folder. */
  bytes: optional(Schema.Int),
  /** Its slot was closed before it had finished, so no try follows. It is `done` if its own turn closed it. */
  closedAs: optional(Ending),
  /** How it finished. */
  result: optional(Ending),
  /** When it finished, or the user last acted on it. */
  touchedMs: optional(Ms),
})
export type Job = typeof Job.Type

/** Rounded to a billionth, so that 0.1 + 0.2 is 0.3. */
export const costOf = ({ usd, run }: Job): number => Math.round((usd + (run?.usd ?? 0)) * 1e9) / 1e9

/** How long the tries that have ended took. */
export const workedMsOf = ({ last, startedMs, betweenTriesMs = 0 }: Job): number =>
  (last?.atMs ?? startedMs) - startedMs - betweenTriesMs

export const isFinished = ({ result, run }: Job): boolean => result !== undefined && run === undefined

/** Whether its proposal is kept or discarded. */
export const isDecided = ({ proposal }: Job): boolean => proposal !== undefined && proposal.state !== "open"

/** A skip, a cancel or a `done` is listed as a job too, though nothing ran. */
export const wasRun = ({ run, last }: Job): boolean => run !== undefined || last?.run !== undefined

export const folderOf = ({ subject }: Job): string | undefined => subject.project ?? workerOf(subject)

/** What only a job's folder has whole. */
export interface JobTexts {
  readonly text: string | undefined
  readonly diff: string | undefined
  /** What a try that is under way is doing. */
  readonly activity?: string | undefined
  /** Why they are not whole, if they are not. */
  readonly problem?: string | undefined
}

export const newJob = (id: string, order: number, about: RunStarted | RunEnded): Job => ({
  id,
  order,
  subject: subjectIn(about),
  startedMs: about.atMs,
  usd: 0,
})

export const afterStart = (job: Job, start: RunStarted): Job => ({ ...job, usd: costOf(job), run: { start, usd: 0 } })

const withFiles = (known: ReadonlyArray<string> = [], more: ReadonlyArray<string>): Array<string> =>
  [...new Set([...known, ...more])].slice(0, MAX_FILES)

export const afterWork = (job: Job, worked: Worked): Job => ({
  ...job,
  hasActed: true,
  files: worked.files ? withFiles(job.files, worked.files) : job.files,
})

/** For a copy, git's list of files replaces those that tools named, apart from the ones outside the copy. */
export const afterChange = (job: Job, { work, files: changed, atMs }: Changed): Job => {
  if (!changed) return { ...job, work }
  const hasActed = job.hasActed || hasEffect(work) || undefined
  if (!work.isCopy) return { ...job, work, hasActed, files: withFiles(job.files, changed) }
  const outside = job.files?.filter((file) => /^([a-z]:)?[\\/]/i.test(file))
  const opened = hasSomethingToKeep(work) ? ({ state: "open", sinceMs: atMs } as const) : undefined
  // A copy may be stored after the user has decided. That decision stands, and a keep can still be undone.
  const proposal = isDecided(job) ? job.proposal : opened
  return { ...job, work, hasActed, proposal, files: withFiles(outside, changed) }
}

export const afterDecision = (job: Job, { state, branch, undoIn, atMs }: Decided): Job => ({
  ...job,
  proposal: { state, sinceMs: atMs, ...(branch !== undefined && { branch }), ...(undoIn !== undefined && { undoIn }) },
  touchedMs: atMs,
})

export const afterEnd = (job: Job, end: RunEnded): Job => {
  if (end.ending === "unsent") return { ...job, run: undefined }
  const start = job.run?.start
  // A fresh conversation takes the place of the old one only once the model may have said something in it.
  const isInUse = job.conversation === undefined || end.responded !== false
  const betweenTriesMs = (job.betweenTriesMs ?? 0) + (start ?? end).atMs - (job.last?.atMs ?? job.startedMs)
  return {
    ...job,
    betweenTriesMs: betweenTriesMs > 0 ? betweenTriesMs : undefined,
    subject: subjectIn(start ?? end),
    model: start?.model ?? job.model,
    usd: job.usd + Math.max(job.run?.usd ?? 0, end.usd ?? 0),
    budgetFromUsd: start?.budgetFromUsd ?? job.budgetFromUsd,
    run: undefined,
    last: Struct.pick(end, Struct.keys(TryEnd.fields)),
    hasBegun: job.hasBegun || (end.run !== undefined && !didNothing(end)) || undefined,
    detail: end.detail,
    isLong: end.isLong,
    conversation: (isInUse ? (end.sessionFile ?? start?.sessionFile) : undefined) ?? job.conversation,
    bytes: end.bytes ?? job.bytes,
    result: undefined,
  }
}

export const afterFinish = (job: Job, finished: Finished): Job => {
  return {
    ...job,
    ...(finished.detail !== undefined && { detail: finished.detail, isLong: finished.isLong }),
    files: finished.files ?? job.files,
    lines: finished.lines,
    diff: finished.diff ?? job.diff,
    result: finished.ending,
    touchedMs: finished.isInherited ? undefined : finished.atMs,
  }
}

export const fileCount = ({ files: names = [], work }: Pick<Job, "files" | "work">): number =>
  Math.max(names.length, work?.count ?? 0)

/** The first few of its files, and a count of the rest. */
export const listedFiles = (job: Pick<Job, "files" | "work">, most = LISTED_FILES): Array<string> => {
  const first = job.files?.slice(0, most) ?? []
  return fileCount(job) > first.length ? [...first, `and ${fileCount(job) - first.length} more`] : first
}
