// One line of the history file. What a release has written must stay readable: only add types and optional keys.
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { type Entry, printEntry } from "../plan/Entry.ts"
import { waitText } from "../plan/Wait.ts"
import { brief, hashOf } from "../Text.ts"

export const HISTORY_FILE = "wakeup-history.jsonl"
/** A longer answer or diff is whole in the run's conversation. */
export const MAX_DETAIL_LENGTH = 8000

const Ms = Schema.Finite
const optional = Schema.optional

const record = <const T extends string, F extends Schema.Struct.Fields>(type: T, fields: F) =>
  Schema.Struct({ v: Schema.Literal(1), type: Schema.Literal(type), atMs: Ms, ...fields })

/** A wake-up. It stands for the entry's slots from `slotMs` to `throughMs`. */
const wakeup = {
  index: Schema.Int,
  slotMs: Ms,
  throughMs: Ms,
  /** The start of the action. */
  title: Schema.String,
  /** A hash of the whole action. */
  mark: Schema.Int,
  repeat: Schema.Boolean,
  project: optional(Schema.String),
  try: optional(Schema.Int),
  /** A repeat that the user ran ahead of time, which uses up no slot. */
  extra: optional(Schema.Boolean),
}
/** A marker's job. `marker` is its file and line, from the root of `project`. */
const marker = { marker: Schema.String, project: Schema.String, title: Schema.String }

const start = {
  /** The run's id. */
  run: optional(Schema.String),
  /** The project in which it counts against `maxUnattendedRuns`, with "" for none. Absent if it does not count. */
  unattended: optional(Schema.String),
  /** For a background wake-up, the folder of its worker. */
  worker: optional(Schema.String),
  /** What `maxDailyUsd` was when it started. */
  limitUsd: optional(Schema.Finite),
  /** As `provider/id`. */
  model: optional(Schema.String),
}

const Ending = Schema.Literals([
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

const end = {
  /** Absent when slots are closed with no run. */
  run: optional(Schema.String),
  ending: Ending,
  usd: optional(Schema.Finite),
  /** The error, the reason, or the answer. */
  detail: optional(Schema.String),
  sessionFile: optional(Schema.String),
  /** For a run that was `delayed`, whether the model had responded before that. */
  responded: optional(Schema.Boolean),
  /** What the answer's last line said: `NO_REPLY`, `NEEDS_YOU` or `ALL_DONE`. */
  quiet: optional(Schema.Boolean),
  needsYou: optional(Schema.Boolean),
  allDone: optional(Schema.Boolean),
  /** What the model's `edit` and `write` changed. The diff is as Pi's `generateDiffString` writes it. */
  files: optional(Schema.Array(Schema.String)),
  diff: optional(Schema.String),
  /** It is in the inbox, until a `read` record names it. */
  unseen: optional(Schema.Boolean),
}

const WakeupStarted = record("started", {
  ...wakeup,
  ...start,
  /** Names the `waited` record whose result is in the prompt. */
  waitedMs: optional(Ms),
  /** The whole action, unless the title or an earlier run has it. With it, a run can be repeated once its entry is gone. */
  action: optional(Schema.String),
})
const MarkerStarted = record("started", { ...marker, ...start })
const WakeupEnded = record("ended", { ...wakeup, ...end })
const MarkerEnded = record("ended", { ...marker, ...end })
/** What a run has cost so far, so that other Pis count it at once, and also if its own Pi dies. */
const Spent = record("spent", { run: Schema.String, usd: Schema.Finite })

const summary = { ending: Ending, detail: end.detail, files: end.files, diff: end.diff }
export type Summary = Schema.Struct.Type<typeof summary>
/** What a marker's whole job came to, where its last run does not say it all. It replaces these keys of that run's end. */
const Concluded = record("concluded", { run: Schema.String, ...summary })

/** The wait of one slot. `wait` is a hash of its kind and its command. */
const slotWait = { index: Schema.Int, slotMs: Ms, wait: Schema.Int }

/** The Pi `by` is about to start an `after` command. Of two such records for one slot, the first counts. */
const Launched = record("launched", { ...slotWait, by: Schema.String, log: Schema.String })

/** A wait is over, so its slot may fire. Every try of that slot gets this result. */
const Waited = record("waited", {
  ...slotWait,
  /** `lost` is an `after` whose Pi went, and `found` a `watch` with no earlier output to compare with. */
  result: Schema.Literals(["held", "exited", "lost", "added", "removed", "found", "timeout"]),
  /** The end of the output, as plain text. */
  output: Schema.String,
  exitCode: optional(Schema.Int),
  tookMs: optional(Ms),
  /** A file with all of the output. */
  log: optional(Schema.String),
})

/** The latest of each for one entry, and the `waited` record that a run last answered. */
const WaitHistory = Schema.Struct({ launched: optional(Launched), waited: optional(Waited), answeredMs: optional(Ms) })
export type WaitHistory = typeof WaitHistory.Type
export type Launched = typeof Launched.Type
export type Waited = typeof Waited.Type

/** What an entry is known by, whatever its number: its action, its time or rhythm, and its other fields. */
const traits = { mark: Schema.Int, time: optional(Schema.Finite), terms: optional(Schema.Int) }
export type Traits = Schema.Struct.Type<typeof traits>

/** `isNew` means that we gave out the number just now. `retimed` means that the entry got a time that has not run yet. */
const entry = { index: Schema.Int, slotMs: Ms, ...traits, isNew: optional(Schema.Boolean) }
/** The tool or a command wrote an entry. */
const Saved = record("saved", { ...entry, lines: Schema.Array(Schema.String), retimed: Schema.Boolean })
/** A typed line was rewritten to the stored form. `source` is a hash of what was typed. */
const Adopted = record("adopted", { ...entry, source: Schema.Int })
/** The plan had an entry that no other record describes, such as one typed in the stored form. */
const Seen = record("seen", { index: Schema.Int, ...traits })
/** An entry was closed or taken out of the plan, and no other record says so. */
const Removed = record("removed", { index: Schema.Int })
/** A wake-up's own turn added or changed a repeat. A typed line that has no index yet is known by its `mark`. */
const Booked = record("booked", { index: Schema.Int, mark: Schema.Int })

/** The user started the count of a project's wake-ups afresh, or with `markers` that of its markers. */
const Attended = record("attended", { project: Schema.String, markers: optional(Schema.Boolean) })
/** The user lifted the brake on spending. */
const Lifted = record("lifted", {})
/** A model's provider had an outage, or refused at a usage limit. */
const ProviderFailed = record("unavailable", {
  model: Schema.String,
  run: optional(Schema.String),
  cause: Schema.String,
  isLimit: Schema.Boolean,
  resetMs: optional(Ms),
})
/** It has answered since, or the user wants it tried at once. */
const ProviderBack = record("available", { model: Schema.String })
const Outage = Schema.Struct({
  /** The latest failure. */
  last: ProviderFailed,
  sinceMs: Ms,
  failures: Schema.Int,
  nextTryMs: Ms,
  /** The runs that have failed, by `runKey`, the latest last. */
  tried: Schema.Array(Schema.String),
  /** The run that is trying now, on behalf of all. */
  probe: optional(Schema.Struct({ run: optional(Schema.String), atMs: Ms })),
})
export type Outage = typeof Outage.Type
/** The user has seen these runs or, with no list, all so far. */
const Read = record("read", { runs: optional(Schema.Array(Schema.String)) })
/** A Pi is about to send an event that every Pi could send. The first to record its `key` does. */
const Told = record("told", { key: Schema.String, by: Schema.Int })

/** The totals of the records that were dropped to bound the file. */
const Carried = record("carried", {
  nextIndex: Schema.Int,
  unattended: Schema.Array(Schema.Tuple([Schema.String, Schema.Int])),
  markerJobs: optional(Schema.Array(Schema.Tuple([Schema.String, Schema.Array(Ms)]))),
  booked: optional(Schema.Array(Schema.Int)),
  spending: Schema.Array(Schema.Tuple([Ms, Schema.Finite])),
  peakUsd: Schema.Finite,
  outages: optional(Schema.Array(Schema.Tuple([Schema.String, Outage]))),
  told: optional(Schema.Array(Schema.String)),
  waits: optional(Schema.Array(Schema.Tuple([Schema.Int, WaitHistory]))),
})

const RunRecord = Schema.Union([WakeupStarted, MarkerStarted, Spent, WakeupEnded, MarkerEnded, Concluded])
const EntryRecord = Schema.Union([Saved, Adopted, Seen, Removed, Booked, Launched, Waited])
const HoldRecord = Schema.Union([Attended, Lifted, ProviderFailed, ProviderBack, Carried])
const HistoryRecord = Schema.Union([...RunRecord.members, ...EntryRecord.members, ...HoldRecord.members, Read, Told])
export type HistoryRecord = typeof HistoryRecord.Type
export type WakeupStarted = typeof WakeupStarted.Type
export type WakeupEnded = typeof WakeupEnded.Type
export type RunStarted = WakeupStarted | typeof MarkerStarted.Type
export type RunEnded = WakeupEnded | typeof MarkerEnded.Type
export type ProviderFailed = typeof ProviderFailed.Type
export type Carried = typeof Carried.Type

type Stamp = "v" | "type" | "atMs" | "limitUsd" | "model"
/** What a run is about, and what it counts against. */
export type WakeupSubject = Omit<WakeupStarted, Stamp>
export type Subject = WakeupSubject | Omit<typeof MarkerStarted.Type, Stamp>
export type RunResult = Pick<RunEnded, Exclude<keyof typeof end, "run">>

/** The same for every try of one piece of work. */
export const runKey = (subject: { index: number } | { marker: string; project: string }): string =>
  "marker" in subject ? `${subject.project}/${subject.marker}` : `#${subject.index}`

/** Whether the model did nothing at all in this run, which then counts against no limit and uses no try. */
export const didNothing = ({ ending, responded }: RunEnded): boolean =>
  ending === "unsent" || (ending === "delayed" && !responded)

export const encodeRecord = Schema.encodeSync(Schema.fromJsonString(HistoryRecord))
const decodeKnown = Schema.decodeOption(Schema.fromJsonString(HistoryRecord))
const decodeNewer = Schema.decodeOption(
  Schema.fromJsonString(Schema.Struct({ v: Schema.Int, atMs: Ms, run: optional(Schema.String), usd: end.usd })),
)

/** `undefined` for a damaged line. Of a record from a later version, only its cost is kept. */
export const decodeRecords = (line: string): ReadonlyArray<HistoryRecord> | undefined => {
  const known = decodeKnown(line)
  if (Option.isSome(known)) return [known.value]
  const { atMs, run, usd } = Option.getOrUndefined(decodeNewer(line)) ?? {}
  if (atMs === undefined) return undefined
  return run === undefined || usd === undefined ? [] : [{ v: 1, type: "spent", atMs, run, usd }]
}

const IN_INBOX: ReadonlyArray<Ending> = ["done", "failed", "died", "stopped"]

export function endRecord(subject: WakeupSubject, atMs: number, result: RunResult): WakeupEnded
export function endRecord(subject: Subject, atMs: number, result: RunResult): RunEnded
export function endRecord(subject: Subject, atMs: number, result: RunResult): RunEnded {
  const detail = result.detail && keptDetail(result.detail)
  const isNews = subject.run !== undefined && IN_INBOX.includes(result.ending) && !result.quiet
  return { ...subject, ...result, unseen: (result.unseen ?? isNews) || undefined, v: 1, type: "ended", atMs, detail }
}

export const subjectOf = (entry: Entry, throughMs: number): WakeupSubject => ({
  index: entry.index,
  slotMs: entry.slotMs,
  throughMs,
  title: brief(entry.action, 60),
  mark: hashOf(entry.action),
  repeat: entry.rule !== undefined,
})

/** None of these changes when a repeat moves on to its next slot. */
export const traitsOf = (entry: Entry): Traits => {
  const { action, rule, slotMs, wait, project, session, model, untilMs, lateMs } = entry
  const terms = [wait && waitText(wait), project, session, model, untilMs, lateMs, !entry.background, !entry.paused]
  return {
    mark: hashOf(action),
    time: rule ? hashOf(`${rule.text} ${rule._tag === "Calendar" ? rule.zone : slotMs % rule.everyMs}`) : slotMs,
    terms: hashOf(terms.join("\n")),
  }
}

export const seenRecord = (index: number, traits: Traits, atMs: number): HistoryRecord => ({
  v: 1,
  type: "seen",
  atMs,
  index,
  ...traits,
})

/** As much of an answer or an error as history keeps. */
export const keptDetail = (text: string): string => text.slice(0, MAX_DETAIL_LENGTH).toWellFormed()

export const savedRecord = (entry: Entry, atMs: number, retimed: boolean, isNew?: boolean): HistoryRecord => {
  const { index, slotMs } = entry
  return { v: 1, type: "saved", atMs, index, slotMs, ...traitsOf(entry), lines: printEntry(entry), retimed, isNew }
}

/** Nothing for one-offs, since every one of them counts against `maxUnattendedRuns` anyway. */
export const bookedRecords = (entries: ReadonlyArray<Entry>, atMs: number): Array<HistoryRecord> =>
  entries
    .filter(({ rule }) => rule)
    .map(({ index, action }) => ({ v: 1, type: "booked", atMs, index, mark: hashOf(action) }))
