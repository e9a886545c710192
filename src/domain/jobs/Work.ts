// Where a job worked, what it changed there, and what the user has decided about that. Its folder has the bytes.
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { Flag, Ms, optional, record } from "../history/Slice.ts"

const Names = optional(Schema.Array(Schema.String))

export const Work = Schema.Struct({
  /** The top of the user's checkout or, where there is no repository, the project. */
  root: Schema.String,
  isCopy: Flag,
  branch: optional(Schema.String),
  /** How many files it changed. */
  count: Schema.Int,
  /** The jobs whose steps it started from. */
  buildsOn: Names,
  /** The files in which those overlapped the user's work, and those of them that it was given with conflict marks. */
  overlaps: Names,
  marked: Names,
  /** Those that it has put in order. There its own change takes the place of the earlier steps'. */
  resolves: Names,
  /** The remote branches that it pushed to, and the other branches on which it left commits. */
  pushes: Names,
  branches: Names,
  /** The files in which it had undone uncommitted work of the user's. */
  spared: Names,
  /** Those in which its own change replaces or removes uncommitted lines. */
  rewrote: Names,
  caveats: Names,
})
export type Work = typeof Work.Type

/** For a copy, the first has no `files`, and each try ends with one that has. */
export const Changed = record("changed", { job: Schema.String, work: Work, files: Names })
export type Changed = typeof Changed.Type

/** History names no more of one job's files than this. */
export const MAX_FILES = 1000

export const changedRecord = (job: string, atMs: number, work: Work, files?: ReadonlyArray<string>): Changed => ({
  v: 1,
  type: "changed",
  atMs,
  job,
  work,
  files: files?.slice(0, MAX_FILES),
})

export const Proposal = Schema.Struct({
  state: Schema.Literals(["open", "kept", "discarded"]),
  /** Jobs that were decided together have the same time. */
  sinceMs: Ms,
  /** It was kept as this branch, or else in the user's files. The folder of the job `undoIn` then has what it replaced. */
  branch: optional(Schema.String),
  undoIn: optional(Schema.String),
})
export type Proposal = typeof Proposal.Type

export const Decided = record("decided", {
  jobs: Schema.Array(Schema.String),
  ...Struct.omit(Proposal.fields, ["sinceMs"]),
})
export type Decided = typeof Decided.Type

/** The change sets in a job's folder. */
export const CHANGE_SETS = {
  /** The job's own step. */
  own: "changes",
  /** What `keep` did to the user's files. */
  kept: "kept",
  /** Files as they were before a call of `edit` or `write` that is not yet accounted for. */
  written: "written",
  /** What earlier proposals brought into the copy that git does not see. */
  brought: "brought",
} as const

export const hasSomethingToKeep = ({ count, branches = [], resolves = [] }: Work): boolean =>
  count > 0 || branches.length > 0 || resolves.length > 0

export const hasEffect = (work: Work): boolean => hasSomethingToKeep(work) || (work.pushes ?? []).length > 0
