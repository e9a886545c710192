// The record of every marker seen in a project: what became of it, and why.
import * as Arr from "effect/Array"
import * as Equal from "effect/Equal"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { brief } from "../Text.ts"
import { kindOf, type Marker, squeeze } from "./Marker.ts"

const ABSENT_KEPT = 500

export const MAX_AT_ONCE = 10

const ADD_A_BANG = "add a ! to its first word to run it"

const HOLD_REASONS = {
  before: "it was there before watching began",
  committed: "it was committed before watching began",
  git: "git brought it",
  merging: "a merge or rebase was under way",
  agent: "an agent wrote it",
  reworded: `it rewords text that was there; ${ADD_A_BANG}`,
  rewrapped: "its words were there before, on other lines",
  prose: `it is part of a sentence; ${ADD_A_BANG}`,
  unclear: "it may be in a string, or its sign may start no comment in this type of file",
  newFile: `it came in a new file of over 20 lines; ${ADD_A_BANG}`,
  restless: "its file was written for a minute without a pause",
  returned: "it came back after it ran",
  undone: "its job was undone",
  flood: `more than ${MAX_AT_ONCE} appeared at once`,
  long: "it is longer than 16 KB",
  // Only 0.1.0 held a marker for this, and its ledgers still say so.
  brake: "this project's markers have reached maxUnattendedRuns or maxDailyUsd in 24 h",
  orphaned: "its Pi ended before its turn",
  unknown: "its origin is unknown",
} as const

/** The ledger stores these names, so the words above can change. */
const HoldReason = Schema.Literals(Struct.keys(HOLD_REASONS))
type HoldReason = typeof HoldReason.Type

const MarkerState = Schema.Struct({
  status: Schema.Literals(["held", "noted", "queued", "running", "done", "failed", "cancelled", "skipped"]),
  reason: Schema.String,
  hold: Schema.optional(HoldReason),
  /** It stays held, but is neither counted nor offered. */
  isDismissed: Schema.optional(Schema.Boolean),
  /** Its job was cut off after it had begun, and it is queued again. */
  isRetry: Schema.optional(Schema.Boolean),
  /** Present once an outage has delayed it: how many of those tries the model had responded in. */
  tries: Schema.optional(Schema.Int),
  /** The job that its next try belongs to. */
  job: Schema.optional(Schema.String),
})
export type MarkerState = typeof MarkerState.Type

export const held = (hold: HoldReason, detail?: string): MarkerState => ({
  status: "held",
  hold,
  reason: detail === undefined ? HOLD_REASONS[hold] : `${HOLD_REASONS[hold]}: ${detail}`,
})

export const GONE_BEFORE_ITS_TURN = "the marker had gone before its turn"
export const CUT_OFF = "cut off: its Pi ended while it ran"
export const QUEUED: MarkerState = { status: "queued", reason: "" }
export const NOTED: MarkerState = { status: "noted", reason: "it goes to the next ! job" }

/** Whether somebody other than the user may have written it. */
export const isForeign = ({ hold }: MarkerState): boolean =>
  hold === "committed" || hold === "git" || hold === "merging" || hold === "agent"

/** Whether it is more likely ordinary text than a request. */
export const looksLikeText = ({ hold }: MarkerState): boolean =>
  hold === "unclear" ||
  hold === "reworded" ||
  hold === "rewrapped" ||
  hold === "prose" ||
  hold === "newFile" ||
  hold === "restless"

/** Whether it is held without a word: not announced, counted or shown in the panel. */
export const isSilent = ({ status, hold, isDismissed, form }: MarkerState & Pick<Marker, "form">): boolean =>
  status === "held" && (hold === "committed" || isDismissed === true || form === "note")

export const hasRun = ({ status, hold }: MarkerState): boolean =>
  status === "held"
    ? hold === "returned" || hold === "undone"
    : status !== "queued" && status !== "skipped" && status !== "noted"

const MarkerRecord = Schema.Struct({
  id: Schema.Int,
  /** From the project's root, with `/`. */
  file: Schema.String,
  text: Schema.String,
  question: Schema.Boolean,
  form: Schema.optional(Schema.Literals(["bang", "note"])),
  joined: Schema.optional(Schema.Array(Schema.String)),
  isUnclear: Schema.optional(Schema.Literal(true)),
  /** Makes it a reply, which is in no file: the worker's session that it goes on with. */
  replyTo: Schema.optional(Schema.String),
  /** Where it was last seen. */
  line: Schema.Int,
  anchor: Schema.String,
  /** Absent from what 0.1.0 and 0.2.0 stored. */
  beside: Schema.optional(Schema.Tuple([Schema.String, Schema.String])),
  /** Whether it is still in its file. */
  present: Schema.Boolean,
  ...MarkerState.fields,
})
export type MarkerRecord = typeof MarkerRecord.Type

const Ledger = Schema.Struct({
  version: Schema.Literal(2),
  nextId: Schema.Int,
  /** In the order of their last change of status, which is also the order of the queue. */
  entries: Schema.Array(MarkerRecord),
  /** The job that a reply would go on from. */
  last: Schema.optional(
    Schema.Struct({ file: Schema.String, line: Schema.Int, question: Schema.Boolean, session: Schema.String }),
  ),
  /** When each of 0.1.0's jobs ended, and what it cost. The watcher moves these to history. */
  jobs: Schema.Array(Schema.Struct({ atMs: Schema.Finite, usd: Schema.Finite })),
  /** What llmiterate ran, of which it kept only hashes. */
  inherited: Schema.Array(Schema.Struct({ file: Schema.String, promptHash: Schema.String })),
})
export type Ledger = typeof Ledger.Type

export const emptyLedger: Ledger = { version: 2, nextId: 0, entries: [], jobs: [], inherited: [] }

const Llmiterate = Schema.Struct({
  version: Schema.Literal(1),
  processed: Schema.Record(Schema.String, Ledger.fields.inherited.value),
})
export const StoredLedger = Schema.fromJsonString(Schema.Union([Ledger, Llmiterate]))

export const upgradeLedger = (stored: typeof StoredLedger.Type): Ledger =>
  stored.version === 2 ? stored : { ...emptyLedger, inherited: Object.values(stored.processed) }

type Identity = Pick<Marker, "text" | "question" | "form" | "anchor" | "isUnclear">

/** What a marker is known by. A formatter that wraps it does not change this, and mending an unclear one does. */
export const keyOf = (marker: Identity): string =>
  `${marker.isUnclear ? "unclear " : ""}${kindOf(marker)} ${squeeze(marker.text)}`

type Whereabouts = Pick<MarkerRecord, "text" | "line" | "anchor" | "beside" | "joined">

const whereaboutsOf = ({ text, line, anchor, beside, joined }: Whereabouts): Whereabouts => ({
  text,
  line,
  anchor,
  beside,
  joined: joined?.length ? joined : undefined,
})

/** Pairs markers with earlier sightings of the same text: those among the same code first, then the rest in order. */
const pairWithKnown = <A extends Identity>(markers: ReadonlyArray<Marker>, known: ReadonlyArray<A>): Map<Marker, A> => {
  const pairs = new Map<Marker, A>()
  const free = Map.groupBy(known, keyOf)
  for (const exact of [true, false]) {
    for (const marker of markers.filter((one) => !pairs.has(one))) {
      const twins = free.get(keyOf(marker)) ?? []
      const match = twins.find((twin) => !exact || twin.anchor === marker.anchor)
      if (match === undefined) continue
      twins.splice(twins.indexOf(match), 1)
      pairs.set(marker, match)
    }
  }
  return pairs
}

/** For each of a file's markers that the ledger knows, its record. */
export const recognise = (
  ledger: Pick<Ledger, "entries">,
  file: string,
  markers: ReadonlyArray<Marker>,
): Map<Marker, MarkerRecord> => {
  const present = recordsIn(ledger, file).filter((entry) => entry.present)
  // If two markers had the same text and surroundings and one has gone, take it to be the one whose job runs.
  const isReplaced = (entry: MarkerRecord): boolean => {
    const count = (all: ReadonlyArray<Identity>): number =>
      all.filter((other) => keyOf(other) === keyOf(entry) && other.anchor === entry.anchor).length
    return entry.status === "running" && count(present) > Math.max(1, count(markers))
  }
  return pairWithKnown(
    markers,
    present.filter((entry) => !isReplaced(entry)).sort((a, b) => a.line - b.line),
  )
}

export const unrecorded = (ledger: Ledger, file: string, markers: ReadonlyArray<Marker>): Array<Marker> => {
  const known = recognise(ledger, file, markers)
  return markers.filter((marker) => !known.has(marker))
}

/** Follows the known markers of some files to where they are now. A queued one that has gone is skipped. */
export const trackMarkers = (ledger: Ledger, files: ReadonlyMap<string, ReadonlyArray<Marker>>): Ledger => {
  const now = new Map<MarkerRecord, Marker>()
  for (const [file, entries] of Map.groupBy(ledger.entries, (entry) => entry.file)) {
    for (const [marker, entry] of recognise({ entries }, file, files.get(file) ?? [])) now.set(entry, marker)
  }
  const entries = ledger.entries.map((entry): MarkerRecord => {
    if (!files.has(entry.file) || !entry.present) return entry
    const marker = now.get(entry)
    if (marker) {
      // An editor's undo takes a job's edits back too, so they do not change what its marker stands beside.
      const seen = whereaboutsOf(entry.status === "running" ? { ...marker, beside: entry.beside } : marker)
      return Equal.equals(seen, whereaboutsOf(entry)) ? entry : { ...entry, ...seen }
    }
    return entry.status === "queued"
      ? { ...entry, present: false, status: "skipped", reason: GONE_BEFORE_ITS_TURN }
      : { ...entry, present: false }
  })
  return entries.every((entry, at) => entry === ledger.entries[at]) ? ledger : { ...ledger, entries }
}

export interface Finding {
  readonly file: string
  readonly marker: Marker
  readonly state: MarkerState
}

export const withFindings = (ledger: Ledger, findings: ReadonlyArray<Finding>): Ledger => {
  if (findings.length === 0) return ledger
  const added = findings.map(({ file, marker, state }, index): MarkerRecord => {
    const identity = Struct.pick(marker, ["question", "form", "isUnclear"])
    return { id: ledger.nextId + index, file, ...identity, ...whereaboutsOf(marker), present: true, ...state }
  })
  const forgotten = new Set(ledger.entries.filter((entry) => !entry.present).slice(0, -ABSENT_KEPT))
  const entries = [...ledger.entries.filter((entry) => !forgotten.has(entry)), ...added]
  return { ...ledger, nextId: ledger.nextId + added.length, entries }
}

/** Moves the records to the end of the ledger, and so of the queue. */
export const withState = (ledger: Ledger, records: ReadonlyArray<MarkerRecord>, state: MarkerState): Ledger => {
  const byId = new Map(ledger.entries.map((entry) => [entry.id, entry]))
  const marked = Arr.flatMapNullishOr(records, ({ id }) => byId.get(id)).map((entry) => ({
    ...entry,
    hold: undefined,
    isDismissed: undefined,
    isRetry: undefined,
    tries: undefined,
    job: undefined,
    ...state,
  }))
  for (const { id } of records) byId.delete(id)
  return { ...ledger, entries: [...byId.values(), ...marked] }
}

export const recordsIn = (ledger: Pick<Ledger, "entries">, file: string): Array<MarkerRecord> =>
  ledger.entries.filter((entry) => entry.file === file)

/** A marker that has left its file counts only while its job runs. A queued reply never was in one. */
export const withStatus = (ledger: Ledger, status: MarkerRecord["status"]): Array<MarkerRecord> =>
  ledger.entries.filter(
    (entry) =>
      entry.status === status && (entry.present || status === "running" || (status === "queued" && entry.replyTo)),
  )

/** Those of a status that the footer counts and the panel lists. */
export const shownWith = (ledger: Ledger, status: MarkerRecord["status"]): Array<MarkerRecord> =>
  withStatus(ledger, status).filter((entry) => !isSilent(entry))

/** What `/llmiterate dismiss` can forget. */
export const dismissible = (ledger: Ledger): Array<MarkerRecord> => [
  ...withStatus(ledger, "held").filter(({ isDismissed, form }) => !isDismissed && form !== "note"),
  ...withStatus(ledger, "noted"),
]

/** Their records stay, or the next save would run them. */
export const dismissed = (ledger: Ledger, records: ReadonlyArray<MarkerRecord>): Ledger => {
  const ids = new Set(records.map(({ id }) => id))
  const entries = ledger.entries.map((entry): MarkerRecord => {
    if (!ids.has(entry.id)) return entry
    return entry.status === "noted"
      ? { ...entry, status: "held", reason: "you dismissed it" }
      : { ...entry, isDismissed: true }
  })
  return { ...ledger, entries }
}

/** Queues a reply to the last job. It can edit, also after a question. */
export const withReply = (
  ledger: Ledger,
  { session, ...place }: NonNullable<Ledger["last"]>,
  text: string,
): Ledger => ({
  ...ledger,
  nextId: ledger.nextId + 1,
  entries: [
    ...ledger.entries,
    { id: ledger.nextId, ...place, question: false, text, replyTo: session, anchor: "", present: false, ...QUEUED },
  ],
})

export const fileAndLine = (entry: Pick<MarkerRecord, "file" | "line">): string => `${entry.file}:${entry.line}`

/** What `/llmiterate run` can start, in the order of the files. */
export const runnable = (ledger: Ledger): Array<MarkerRecord> =>
  ledger.entries
    .filter(({ present, status, form }) => present && form !== "note" && status !== "running" && status !== "skipped")
    .sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line)

/** Queues these markers, other than any that has run or gone while the user was being asked about them. */
export const queuedAgain = (ledger: Ledger, records: ReadonlyArray<MarkerRecord>): Ledger => {
  const statuses = new Map(runnable(ledger).map(({ id, status }) => [id, status]))
  const unchanged = records.filter(({ id, status }) => status !== "queued" && statuses.get(id) === status)
  return withState(ledger, unchanged, QUEUED)
}

/**
 * Accounts for what the last watcher left unfinished, and says so. A queue that `isWaiting` for a brake or a provider
 * goes on. Any other would edit files, unasked, as soon as Pi opens.
 */
export const afterTakeover = (
  before: Ledger,
  isWaiting: boolean,
): { readonly ledger: Ledger; readonly notices: ReadonlyArray<string> } => {
  const cutOff = withStatus(before, "running")
  const queued = isWaiting ? [] : withStatus(before, "queued")
  const orphans = queued.filter(({ replyTo }) => !replyTo)
  // A reply is in no file, so it cannot be held. The notice gives its text back.
  const replies = queued.filter(({ replyTo }) => replyTo)
  let ledger = withState({ ...before, jobs: [] }, cutOff, { status: "failed", reason: CUT_OFF })
  // Notes are for the job that comes next, and not for one on another day.
  ledger = withState(ledger, isWaiting ? [] : withStatus(before, "noted"), held("before"))
  ledger = withState(ledger, orphans, held("orphaned"))
  ledger = withState(ledger, replies, { status: "skipped", reason: HOLD_REASONS.orphaned })
  const notices = [
    ...cutOff.map(
      (job) =>
        `The job for ${fileAndLine(job)} "${brief(job.text, 40)}" was cut off, and may have done part of its work.`,
    ),
    ...(orphans.length > 0 ? ["Markers that were still queued are now held: see /llmiterate run."] : []),
    ...replies.map((reply) => `A reply to the job at ${fileAndLine(reply)} was not sent: ${reply.text}`),
  ]
  return { ledger, notices }
}

/** The records that `file:line` names or, failing that, a file alone. */
export const atPlace = <A extends Pick<MarkerRecord, "file" | "line">>(
  all: ReadonlyArray<A>,
  typed: string,
): Array<A> => {
  const wanted = typed.replaceAll("\\", "/").replace(/^(@|\.\/)/, "")
  const exact = all.filter((one) => fileAndLine(one) === wanted)
  return exact.length > 0 ? exact : all.filter(({ file }) => file === wanted)
}

/** The files at or below a folder that held markers when last seen. */
export const filesWithMarkers = (ledger: Ledger, folder: string): Array<string> =>
  ledger.entries.filter(({ file, present }) => present && file.startsWith(folder)).map(({ file }) => file)
