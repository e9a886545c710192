// One line of the history file. A released shape must stay readable: add optional keys, or a new `v` and its migration.
import * as Schema from "effect/Schema"
import { brief } from "../View.ts"
import type { Entry } from "./Entry.ts"
import { printEntry } from "./Item.ts"
import { markOf } from "../Fingerprint.ts"

export const HISTORY_FILE = "wakeup-history.jsonl"

const Ms = Schema.Finite

/** A run, or a closing without one. It stands for the entry's slots from `slotMs` to `throughMs`. */
const run = {
  index: Schema.Int,
  slotMs: Ms,
  throughMs: Ms,
  /** The start of the action, and a hash of all of it. */
  title: Schema.String,
  mark: Schema.Int,
  repeat: Schema.Boolean,
  /** The entry's `runner` while it ran. */
  run: Schema.optional(Schema.String),
  try: Schema.optional(Schema.Int),
  /** A repeat that the user ran ahead of time, which uses up no slot. */
  extra: Schema.optional(Schema.Boolean),
}

const Ending = Schema.Literals([
  "done",
  "failed",
  "interrupted",
  /** Its Pi died. */
  "died",
  /** It alone cost more than a day's budget. */
  "stopped",
  /** Pi turned busy before the prompt went out. */
  "unsent",
  /** By `wakeup done`. */
  "closed",
  "cancelled",
  "skipped",
])
export type Ending = typeof Ending.Type

const record = <const T extends string, F extends Schema.Struct.Fields>(type: T, fields: F) =>
  Schema.Struct({ v: Schema.Literal(1), type: Schema.Literal(type), atMs: Ms, ...fields })

/** We gave out the entry's number just now, where otherwise the user typed it or it had one already. */
const isNew = Schema.optional(Schema.Boolean)

/** The tool or a command wrote an entry. `retimed` means that it was given a time, which has not run yet. */
const Saved = record("saved", {
  index: Schema.Int,
  slotMs: Ms,
  mark: Schema.Int,
  lines: Schema.Array(Schema.String),
  retimed: Schema.Boolean,
  isNew,
})
/** A typed line was rewritten to the stored form. `source` is a hash of what was typed. */
const Adopted = record("adopted", { index: Schema.Int, slotMs: Ms, source: Schema.Int, mark: Schema.Int, isNew })
/** The user took a saved entry out of the plan. */
const Removed = record("removed", { index: Schema.Int })
/** `unattended` names the project whose brake it counts against, with "" for none. `limitUsd` is `maxDailyUsd` then. */
const Started = record("started", {
  ...run,
  unattended: Schema.optional(Schema.String),
  limitUsd: Schema.optional(Schema.Finite),
})
/** What a run has cost so far, in case its Pi dies. */
const Spent = record("spent", { run: Schema.String, usd: Schema.Finite })
const Ended = record("ended", {
  ...run,
  ending: Ending,
  usd: Schema.optional(Schema.Finite),
  /** The error, the reason, or a background run's answer. */
  detail: Schema.optional(Schema.String),
  sessionFile: Schema.optional(Schema.String),
})
/** The user lifted the brake on one project's runs. */
const Attended = record("attended", { project: Schema.String })
/** The user lifted the brake on spending. */
const Lifted = record("lifted", {})
/** What must outlive the records that were dropped to bound the file. */
const Carried = record("carried", {
  nextIndex: Schema.Int,
  unattended: Schema.Array(Schema.Tuple([Schema.String, Schema.Int])),
  spending: Schema.Array(Schema.Tuple([Ms, Schema.Finite])),
  peakUsd: Schema.Finite,
})

export const Happening = Schema.Union([Saved, Adopted, Removed, Started, Spent, Ended, Attended, Lifted, Carried])
export type Happening = typeof Happening.Type
export type Started = typeof Started.Type
export type Ended = typeof Ended.Type
export type Carried = typeof Carried.Type

export const saved = (entry: Entry, atMs: number, retimed: boolean, isNew?: boolean): Happening => ({
  v: 1,
  type: "saved",
  atMs,
  index: entry.index,
  slotMs: entry.slotMs,
  mark: markOf(entry.action),
  lines: printEntry(entry),
  retimed,
  isNew,
})

export const started = (entry: Entry, atMs: number, throughMs: number): Started => ({
  v: 1,
  type: "started",
  atMs,
  index: entry.index,
  slotMs: entry.slotMs,
  throughMs,
  title: brief(entry.action, 60),
  mark: markOf(entry.action),
  repeat: entry.rule !== undefined,
})

export type RunResult = Pick<Ended, "ending" | "usd" | "detail" | "sessionFile">

/** A longer answer is whole in the worker's session file. */
const MAX_DETAIL_LENGTH = 8000

export const ended = (
  { unattended: _project, limitUsd: _limit, ...start }: Started,
  atMs: number,
  result: RunResult,
): Ended => ({
  ...start,
  ...result,
  type: "ended",
  atMs,
  detail: result.detail?.slice(0, MAX_DETAIL_LENGTH).toWellFormed(),
})

/** An entry's slots up to `throughMs` are over, with no run. */
export const closure = (entry: Entry, atMs: number, throughMs: number, ending: Ending, detail?: string): Ended =>
  ended(started(entry, atMs, throughMs), atMs, { ending, detail })
