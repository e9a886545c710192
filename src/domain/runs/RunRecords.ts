// The records of one run, which is one try of a job. Several slices of history hear of them.
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { Flag, Ms, optional, record } from "../history/Slice.ts"
import type { Entry } from "../plan/Entry.ts"
import { brief, hashOf } from "../Text.ts"

/** A wake-up. It stands for the entry's slots from `slotMs` to `throughMs`. */
export const WakeupSubject = Schema.Struct({
  kind: Schema.Literal("wakeup"),
  index: Schema.Int,
  slotMs: Ms,
  throughMs: Ms,
  /** The start of the action. */
  title: Schema.String,
  /** A hash of the whole action. */
  mark: Schema.Int,
  repeat: Schema.Boolean,
  project: optional(Schema.String),
  /** For one in the background, the folder of its worker. */
  worker: optional(Schema.String),
  /** It works in that folder itself, and not in a copy. */
  isHere: Flag,
  /** It is a reply, and belongs to the task of the entry with this number. */
  replyTo: optional(Schema.Int),
  /** One more than the tries that have failed. */
  try: optional(Schema.Int),
  /** The user ran it ahead of time. For a repeat that is an `extra` run, which uses up no slot. */
  early: Flag,
  extra: Flag,
  /** Its repeat has no slot after this one. */
  isLast: Flag,
  /** The whole action, where history has no revision of the entry to take it from. */
  action: optional(Schema.String),
})
export type WakeupSubject = typeof WakeupSubject.Type

/** A marker. `marker` is its file and line, from the root of `project`. */
export const MarkerSubject = Schema.Struct({
  kind: Schema.Literal("marker"),
  marker: Schema.String,
  project: Schema.String,
  title: Schema.String,
  try: optional(Schema.Int),
})
export type MarkerSubject = typeof MarkerSubject.Type

/** What a run is about. */
export const Subject = Schema.Union([WakeupSubject, MarkerSubject])
export type Subject = typeof Subject.Type

export const startFields = {
  /** The run's id. */
  run: Schema.String,
  job: Schema.String,
  /** The project in which it counts against `maxUnattendedRuns`, with "" for none. Absent if it does not count. */
  unattended: optional(Schema.String),
  /** What `maxDailyUsd` was when it started. */
  limitUsd: optional(Schema.Finite),
  /** As `provider/id`. */
  model: optional(Schema.String),
  /** The file that its conversation goes to. */
  sessionFile: optional(Schema.String),
  /** The part of the job's cost that does not count against its `budget`, since the user let it go on after that. */
  budgetFromUsd: optional(Schema.Finite),
  /** Names the `waited` record whose result is in the prompt. */
  waitedMs: optional(Ms),
}

export const Ending = Schema.Literals([
  "done",
  "failed",
  "interrupted",
  /** Its Pi died. */
  "died",
  /** It reached a limit of its own, and is not tried again. */
  "stopped",
  /** A brake cut it off, and it is tried again once that is lifted. */
  "held",
  /** By an outage or a usage limit. It is tried again when its provider is back. */
  "delayed",
  /** It was called off before the prompt went out. */
  "unsent",
  /** By `wakeup done`. */
  "closed",
  "cancelled",
  "skipped",
])
export type Ending = typeof Ending.Type

/** How a try ended, as far as that decides what follows. */
export const TryEnd = Schema.Struct({
  /** Absent when slots are closed with no run. */
  run: optional(Schema.String),
  atMs: Ms,
  ending: Ending,
  /** Whether the model had begun to respond, and whether it had finished a call of a tool. */
  responded: Flag,
  advanced: Flag,
  /** It was `delayed` by a usage limit, and not by an outage. */
  isLimit: Flag,
  /** It `failed` because the provider would not take what was sent. */
  isRefused: Flag,
  /** A message of the user's joined its turn. */
  isJoined: Flag,
  /** What the answer said: `NO_REPLY`, `NEEDS_YOU` or `ALL_DONE`. */
  quiet: Flag,
  needsYou: Flag,
  allDone: Flag,
  /** With `NEEDS_YOU`, what it asks. */
  question: optional(Schema.String),
  /** Otherwise the answer's first sentence that says something, unless that is all of it. */
  gist: optional(Schema.String),
})
export type TryEnd = typeof TryEnd.Type

/** The answer, the error or the reason. If it `isLong`, this has both of its ends, and the job's folder has it whole. */
export const said = { detail: optional(Schema.String), isLong: Flag }
export type Said = Schema.Struct.Type<typeof said>

export const endFields = {
  ...TryEnd.fields,
  ...said,
  job: optional(Schema.String),
  usd: optional(Schema.Finite),
  sessionFile: optional(Schema.String),
  /** The size of the conversations in the job's folder. */
  bytes: optional(Schema.Int),
}

export const RunStarted = Schema.Union([
  record("started", { ...WakeupSubject.fields, ...startFields }),
  record("started", { ...MarkerSubject.fields, ...startFields }),
])
export type RunStarted = typeof RunStarted.Type

export const RunEnded = Schema.Union([
  record("ended", { ...WakeupSubject.fields, ...endFields }),
  record("ended", { ...MarkerSubject.fields, ...endFields }),
])
export type RunEnded = typeof RunEnded.Type

/** What a run has cost so far, so that other Pis count it at once, and also if its own Pi dies. */
export const Spent = record("spent", { run: Schema.String, usd: Schema.Finite })
export type Spent = typeof Spent.Type

export type RunResult = Omit<Schema.Struct.Type<typeof endFields>, "atMs">

export const subjectIn = (about: Subject): Subject =>
  about.kind === "wakeup"
    ? Struct.pick(about, Struct.keys(WakeupSubject.fields))
    : Struct.pick(about, Struct.keys(MarkerSubject.fields))

export const endRecord = (subject: Subject, atMs: number, result: RunResult): RunEnded => ({
  v: 1,
  type: "ended",
  atMs,
  ...subjectIn(subject),
  ...result,
})

export const subjectOf = (entry: Entry, throughMs: number): WakeupSubject => ({
  kind: "wakeup",
  index: entry.index,
  slotMs: entry.slotMs,
  throughMs,
  title: brief(entry.action, 60),
  mark: hashOf(entry.action),
  repeat: entry.rule !== undefined,
  isHere: entry.background === "here" || undefined,
})

export const entryKey = (index: number): string => `#${index}`
export const markerKey = (project: string, marker: string): string => `${project}/${marker}`

/** The same for every run of one entry, or of one marker. */
export const runKey = (subject: Subject): string =>
  subject.kind === "marker" ? markerKey(subject.project, subject.marker) : entryKey(subject.index)

/** A task is an entry with the replies to it, and has that entry's number. */
export const taskOf = (subject: Subject): number | undefined =>
  subject.kind === "wakeup" ? (subject.replyTo ?? subject.index) : undefined

/** How lists name what a run was about. */
export const runName = (subject: Subject): string =>
  subject.kind === "marker" ? subject.marker : entryKey(subject.replyTo ?? subject.index)

/** The folder in which a background wake-up works. */
export const workerOf = (subject: Subject): string | undefined =>
  subject.kind === "wakeup" ? subject.worker : undefined

/** Whether the model did nothing at all in this run, which then counts against no limit and uses no try. */
export const didNothing = ({ ending, responded }: TryEnd): boolean =>
  ending === "unsent" || (ending === "delayed" && !responded)
