// The record of every marker seen in a project: what became of it, and why.
import * as Arr from "effect/Array"
import * as Schema from "effect/Schema"
import type { WakeupSettings } from "../Settings.ts"
import { FLOOD, hasRun, held, Hold, type Verdict } from "./Hold.ts"
import { type Marker, requestLines } from "./Marker.ts"
import { markOf } from "../Fingerprint.ts"
import { DAY_MS } from "../wakeups/Time.ts"

const ABSENT_KEPT = 500
const MAX_REQUEST_LENGTH = 16 * 1024

const Entry = Schema.Struct({
  id: Schema.Int,
  /** From the project's root, with `/`. */
  file: Schema.String,
  text: Schema.String,
  question: Schema.Boolean,
  /** Where it was last seen. */
  line: Schema.Int,
  anchor: Schema.String,
  present: Schema.Boolean,
  status: Schema.Literals(["held", "queued", "running", "done", "failed", "cancelled", "skipped"]),
  reason: Schema.String,
  hold: Schema.optional(Hold),
})
export type Entry = typeof Entry.Type

export const Ledger = Schema.Struct({
  version: Schema.Literal(2),
  nextId: Schema.Int,
  /** In the order of their last change of status, which is also the order of the queue. */
  entries: Schema.Array(Entry),
  /** When each job of the last 24 h ended, and what it cost. */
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

export const upgrade = (stored: typeof StoredLedger.Type): Ledger =>
  stored.version === 2 ? stored : { ...emptyLedger, inherited: Object.values(stored.processed) }

type Sighting = Pick<Marker, "text" | "question" | "anchor">

const keyOf = (marker: Sighting): string => `${marker.question ? "?" : "!"}${marker.text}`

/** Pairs markers with earlier sightings of the same text: those among the same code first, then the rest in order. */
export const pair = <A extends Sighting>(markers: ReadonlyArray<Marker>, known: ReadonlyArray<A>): Map<Marker, A> => {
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

/** The entry of each of a file's markers that has one. */
export const recognise = (
  ledger: Pick<Ledger, "entries">,
  file: string,
  markers: ReadonlyArray<Marker>,
): Map<Marker, Entry> => {
  const present = ledger.entries.filter((entry) => entry.present && entry.file === file)
  // Where even the code around twins is the same, the one that has gone is the one whose job runs.
  const isReplaced = (entry: Entry): boolean => {
    const count = (all: ReadonlyArray<Sighting>): number =>
      all.filter((other) => keyOf(other) === keyOf(entry) && other.anchor === entry.anchor).length
    return entry.status === "running" && count(present) > Math.max(1, count(markers))
  }
  return pair(
    markers,
    present.filter((entry) => !isReplaced(entry)).sort((a, b) => a.line - b.line),
  )
}

export const unknown = (ledger: Ledger, file: string, markers: ReadonlyArray<Marker>): Array<Marker> => {
  const known = recognise(ledger, file, markers)
  return markers.filter((marker) => !known.has(marker))
}

/** Follows the known markers of some files to where they are now. A queued one that has gone is skipped. */
export const track = (ledger: Ledger, files: ReadonlyMap<string, ReadonlyArray<Marker>>): Ledger => {
  const now = new Map<Entry, Marker>()
  for (const [file, entries] of Map.groupBy(ledger.entries, (entry) => entry.file)) {
    for (const [marker, entry] of recognise({ entries }, file, files.get(file) ?? [])) now.set(entry, marker)
  }
  const entries = ledger.entries.map((entry): Entry => {
    if (!files.has(entry.file) || !entry.present) return entry
    const marker = now.get(entry)
    if (marker) return { ...entry, line: marker.line, anchor: marker.anchor }
    return entry.status === "queued"
      ? { ...entry, present: false, status: "skipped", reason: "the marker had gone before its turn" }
      : { ...entry, present: false }
  })
  return { ...ledger, entries }
}

export interface Finding {
  readonly file: string
  readonly marker: Marker
  readonly verdict: Verdict
}

export const record = (ledger: Ledger, findings: ReadonlyArray<Finding>): Ledger => {
  const added = findings.map(({ file, marker: { text, question, line, anchor }, verdict }, index): Entry => {
    return { id: ledger.nextId + index, file, text, question, line, anchor, present: true, ...verdict }
  })
  const forgotten = new Set(ledger.entries.filter((entry) => !entry.present).slice(0, -ABSENT_KEPT))
  const entries = [...ledger.entries.filter((entry) => !forgotten.has(entry)), ...added]
  return { ...ledger, nextId: ledger.nextId + added.length, entries }
}

export const mark = (ledger: Ledger, ids: ReadonlyArray<number>, verdict: Verdict): Ledger => {
  const byId = new Map(ledger.entries.map((entry) => [entry.id, entry]))
  const marked = Arr.flatMapNullishOr(ids, (id) => byId.get(id)).map((entry) => ({
    ...entry,
    hold: undefined,
    ...verdict,
  }))
  for (const id of ids) byId.delete(id)
  return { ...ledger, entries: [...byId.values(), ...marked] }
}

export const withStatus = (ledger: Ledger, status: Entry["status"]): Array<Entry> =>
  ledger.entries.filter((entry) => entry.status === status && (entry.present || status === "running"))

/** Earlier markers with this text that have left their file, newest first. */
export const predecessors = (ledger: Ledger, marker: Marker): Array<Entry> =>
  ledger.entries
    .filter((entry) => !entry.present && entry.text === marker.text && entry.question === marker.question)
    .filter((entry) => entry.status === "held" || hasRun(entry))
    .reverse()

export const isInherited = (ledger: Ledger, file: string, { text }: Marker): boolean => {
  const hash = markOf(text)
  return ledger.inherited.some((ran) => ran.file === file && Number.parseInt(ran.promptHash, 16) === hash)
}

/** The held markers that share a line with this one. */
export const heldKin = (ledger: Ledger, marker: Marker): Array<Entry> => {
  const lines = new Set(requestLines(marker))
  return ledger.entries.filter(
    (entry) => entry.status === "held" && requestLines(entry).some((line) => lines.has(line)),
  )
}

const lastDay = ({ jobs }: Ledger, nowMs: number): Ledger["jobs"] => jobs.filter(({ atMs }) => atMs > nowMs - DAY_MS)

export const withJob = (ledger: Ledger, atMs: number, usd: number): Ledger => ({
  ...ledger,
  jobs: [...lastDay(ledger, atMs), { atMs, usd }],
})

/** Holds what would be queued, where it is more than anybody types: a program that writes markers must not run up a bill. */
export const dammed = (
  findings: ReadonlyArray<Finding>,
  ledger: Ledger,
  limits: WakeupSettings,
  nowMs: number,
): ReadonlyArray<Finding> => {
  const jobs = lastDay(ledger, nowMs)
  const isBraked =
    jobs.length + withStatus(ledger, "queued").length >= limits.maxUnattendedRuns ||
    jobs.reduce((sum, { usd }) => sum + usd, 0) >= limits.maxDailyUsd
  const isFlood = findings.filter(({ verdict }) => verdict.status === "queued").length > FLOOD
  return findings.map((found) => {
    const hold = isFlood ? "flood" : found.marker.text.length > MAX_REQUEST_LENGTH ? "long" : isBraked && "brake"
    return hold && found.verdict.status === "queued" ? { ...found, verdict: held(hold) } : found
  })
}

export const placeOf = (entry: Pick<Entry, "file" | "line">): string => `${entry.file}:${entry.line}`

/** What `run` can queue, in the order of the files. */
export const runnable = (ledger: Ledger): Array<Entry> =>
  ledger.entries
    .filter(({ present, status }) => present && status !== "queued" && status !== "running" && status !== "skipped")
    .sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line)

/** The files at or below a folder that held markers when last seen. */
export const filesWithMarkers = (ledger: Ledger, folder: string): Array<string> =>
  ledger.entries.filter(({ file, present }) => present && file.startsWith(folder)).map(({ file }) => file)
