// Decides whether a new marker is one that the user just typed, and when the saves that brought it have been quiet.
import { hashOf } from "../Text.ts"
import {
  type Finding,
  hasRun,
  held,
  isForeign,
  type Ledger,
  type MarkerRecord,
  type MarkerState,
  MAX_AT_ONCE,
  QUEUED,
  unrecorded,
} from "./Ledger.ts"
import { type Marker, parseMarkers, requestLines } from "./Marker.ts"

const MAX_REQUEST_LENGTH = 16 * 1024

export interface Provenance {
  /** The file's text as committed, as staged, and as it is now if git has stored that, as in a stash. */
  readonly versions: ReadonlyArray<string>
  /** Whether a merge, rebase, cherry-pick or revert is under way. */
  readonly merging: boolean
}

export type HeldByGit = (marker: Pick<Marker, "text">) => MarkerState | undefined

/** Holds a marker that has a line from git, even if the user has typed more. */
export const heldByGit = (
  file: string,
  { versions, merging }: Provenance,
  prefixes: ReadonlyArray<string>,
): HeldByGit => {
  const lines = new Set(versions.flatMap((text) => parseMarkers(file, text, prefixes).markers.flatMap(requestLines)))
  return (marker) =>
    requestLines(marker).some((line) => lines.has(line)) ? held("git") : merging ? held("merging") : undefined
}

/** The held markers that share a line with this one. */
export const heldRelatives = (ledger: Ledger, marker: Marker): Array<MarkerRecord> => {
  const lines = new Set(requestLines(marker))
  return ledger.entries.filter(
    (entry) => entry.status === "held" && requestLines(entry).some((line) => lines.has(line)),
  )
}

/** `relatives` are the states of `heldRelatives`: copying or changing somebody else's marker does not make it the user's. */
export const classifySaved = (
  marker: Marker,
  byGit: HeldByGit,
  writtenByAgent: ReadonlySet<string>,
  relatives: ReadonlyArray<MarkerState | undefined>,
): MarkerState => {
  const hold = marker.source.some((line) => writtenByAgent.has(line))
    ? "agent"
    : relatives.find((one) => one && isForeign(one))?.hold
  return byGit(marker) ?? (hold ? held(hold) : QUEUED)
}

/** Earlier markers with this text that were held or ran, and have left their file. Newest first. */
export const predecessors = (ledger: Ledger, marker: Marker): Array<MarkerRecord> =>
  ledger.entries
    .filter((entry) => !entry.present && entry.text === marker.text && entry.question === marker.question)
    .filter((entry) => entry.status === "held" || hasRun(entry))
    .reverse()

/** Holds a marker that has been here before: in this file, or in one of `goneFiles` that was renamed to it. */
export const heldAsReturned = (
  ledger: Ledger,
  file: string,
  marker: Marker,
  goneFiles: ReadonlyArray<string>,
): MarkerState | undefined => {
  const earlier = predecessors(ledger, marker).find(
    (one) => one.file === file || (one.anchor === marker.anchor && goneFiles.includes(one.file)),
  )
  const hash = hashOf(marker.text)
  const ranInLlmiterate = ledger.inherited.some(
    (ran) => ran.file === file && Number.parseInt(ran.promptHash, 16) === hash,
  )
  return earlier || ranInLlmiterate ? held(earlier?.hold ?? "returned") : undefined
}

/** Holds what would be queued, where it is more than anybody types at once. */
export const applyLimits = (findings: ReadonlyArray<Finding>): Array<Finding> => {
  const isFlood = findings.filter(({ state }) => state.status === "queued").length > MAX_AT_ONCE
  return findings.map((found) => {
    const hold = isFlood ? "flood" : found.marker.text.length > MAX_REQUEST_LENGTH && "long"
    return hold && found.state.status === "queued" ? { ...found, state: held(hold) } : found
  })
}

export interface QuietTime {
  /** The saved files that wait for it, each with its first new marker, if it has one. */
  readonly files: ReadonlyMap<string, Marker | undefined>
  readonly endMs: number
}

/** Takes in a save of `file`, which now holds `markers`. `endMs` is when that save alone would have been quiet. */
export const afterSave = (
  quiet: QuietTime,
  ledger: Ledger,
  file: string,
  markers: ReadonlyArray<Marker>,
  endMs: number,
): QuietTime => {
  const [fresh] = unrecorded(ledger, file, markers)
  const hadMarkers = ledger.entries.some((entry) => entry.present && entry.file === file)
  if (fresh === undefined && !hadMarkers && !quiet.files.has(file)) return quiet
  // Only a new marker puts the end off. Otherwise a log that is always being written would starve every other file.
  const isPutOff = fresh !== undefined || quiet.files.size === 0
  return { files: new Map(quiet.files).set(file, fresh), endMs: isPutOff ? Math.max(quiet.endMs, endMs) : quiet.endMs }
}
