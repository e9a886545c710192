// Decides whether a new marker runs, from its lines, what was there before, and who was writing.
import { gained, hashOf } from "../Text.ts"
import { isSameCode } from "./Beside.ts"
import {
  type Finding,
  hasRun,
  held,
  isForeign,
  isSilent,
  keyOf,
  type Ledger,
  type MarkerRecord,
  type MarkerState,
  MAX_AT_ONCE,
  NOTED,
  QUEUED,
} from "./Ledger.ts"
import { hasSign, keywords, kindOf, type Marker, parseMarkers, requestLines, squeeze, trimmedLines } from "./Marker.ts"
import { type Attempted, attemptsIn } from "./NearMiss.ts"
import { mentions, rewordedIn } from "./Prose.ts"

const MAX_REQUEST_LENGTH = 16 * 1024
const MAX_NEW_LINES = 20
/** Of the lines that a save replaced, so many are compared with each marker, besides those with a marker word. */
const MAX_COMPARED = 1000

/** What git knows of one file. Texts are as a checkout would write them. */
export interface Provenance {
  /** As it was committed when watching began. */
  readonly base: string | undefined
  /** As it is committed, as it is staged, and as it is now if git had stored that before, as in a stash. */
  readonly versions: ReadonlyArray<string>
  /** Whether a merge, rebase, cherry-pick or revert is under way. */
  readonly merging: boolean
}

type Request = Pick<Marker, "text" | "question" | "form">

type HeldByGit = (marker: Request) => MarkerState | undefined

const linesOf = (marker: Request): Array<string> => requestLines(marker).map((line) => `${kindOf(marker)} ${line}`)

/** Holds a marker that has a line from git, even if the user has typed more. */
export const heldByGit = (
  file: string,
  { base = "", versions, merging }: Provenance,
  prefixes: ReadonlyArray<string>,
): HeldByGit => {
  const linesIn = (text: string): Array<string> => parseMarkers(file, text, prefixes).markers.flatMap(linesOf)
  const [committed, brought] = [new Set(linesIn(base)), new Set(versions.flatMap(linesIn))]
  return (marker) => {
    const lines = linesOf(marker)
    if (lines.every((line) => committed.has(line) && brought.has(line))) return held("committed")
    return lines.some((line) => brought.has(line)) ? held("git") : merging ? held("merging") : undefined
  }
}

/** The held markers that share a line with this one. */
export const heldRelatives = (ledger: Ledger, marker: Marker): Array<MarkerRecord> => {
  const lines = new Set(linesOf(marker))
  return ledger.entries.filter((entry) => entry.status === "held" && linesOf(entry).some((line) => lines.has(line)))
}

/** What a file held before its latest saves. `Unknown` is for one that was there, but whose text was not kept. */
export type Before = { readonly _tag: "Text"; readonly text: string } | { readonly _tag: "New" | "Unknown" }

/** Whether a line beside a marker was typed with it: just now, or when the ledger first saw that marker. */
export const typedWithMarker = (
  before: Before,
  records: ReadonlyArray<MarkerRecord>,
  writtenByAgent: ReadonlySet<string>,
): ((source: string) => boolean) => {
  const known = new Set(records.flatMap(({ joined = [] }) => joined))
  const old = new Set(before._tag === "Text" ? trimmedLines(before.text).map(withoutBraces) : [])
  return (source) =>
    known.has(source) || (before._tag !== "Unknown" && !old.has(withoutBraces(source)) && !writtenByAgent.has(source))
}

/** JSX puts a comment in braces. */
const withoutBraces = (line: string): string => line.replace(/^\{|\}$/g, "")

/** Whether a marker came with a whole new file, which was probably generated, unpacked or copied. */
export const isBulk = (before: Before, lineCount: number, { line, endLine }: Marker): boolean =>
  before._tag === "New" && lineCount - (endLine - line + 1) > MAX_NEW_LINES

/** A file that has been saved, and has been quiet since. */
export interface Save {
  readonly file: string
  readonly text: string
  readonly before: Before
  readonly prefixes: ReadonlyArray<string>
  /** The ledger's records of this file. */
  readonly records: ReadonlyArray<MarkerRecord>
  readonly committed: string | undefined
  readonly byGit: HeldByGit
  readonly writtenByAgent: ReadonlySet<string>
  /** For a file that `isBulk`, the lines of its markers that git has in other files. */
  readonly copiedFromGit: ReadonlySet<string>
  /** It has not been quiet after all, and is judged because it may never be. */
  readonly isRestless: boolean
}

/** Who else may have written one marker. */
interface Suspects {
  /** The states of its `heldRelatives`: copying or changing somebody else's marker does not make it the user's. */
  readonly relatives: ReadonlyArray<MarkerState | undefined>
  /** What agents were running in a shell when it appeared. `undefined` is a command whose text is not known. */
  readonly commands: ReadonlyArray<string | undefined>
}

/** Whether one of the agents' commands names the file or the text, or is not known. */
const mayHaveWritten = (commands: Suspects["commands"], file: string, text: string): boolean => {
  const names = [file.replace(/.*\//s, ""), text]
  return commands.some((command) => command === undefined || names.some((name) => mentions(command, name)))
}

/** Of the attempts at a marker that a save added, those that neither git nor an agent brought. */
export const typedAttempts = (
  added: ReadonlyArray<Attempted>,
  { file, writtenByAgent, copiedFromGit }: Pick<Save, "file" | "writtenByAgent" | "copiedFromGit">,
  { versions, merging }: Provenance,
  commands: Suspects["commands"],
): Array<Attempted> => {
  if (merging || added.length > MAX_AT_ONCE) return []
  const brought = new Set([...versions.flatMap(trimmedLines), ...writtenByAgent, ...copiedFromGit])
  return added.filter(({ attempt: { source } }) => !brought.has(source) && !mayHaveWritten(commands, file, source))
}

const heldForWriter = (marker: Marker, save: Save, { relatives, commands }: Suspects): MarkerState | undefined => {
  const [head = "", next] = marker.source
  const isAgents =
    marker.source.some((line) => save.writtenByAgent.has(line)) ||
    // A formatter may have wrapped the line since.
    (next !== undefined && [...save.writtenByAgent].some((line) => line.startsWith(`${head} ${next}`))) ||
    mayHaveWritten(commands, save.file, requestLines(marker)[0] ?? "")
  const foreign = save.copiedFromGit.has(head) ? "git" : relatives.find((one) => one && isForeign(one))?.hold
  return save.byGit(marker) ?? (isAgents ? held("agent") : foreign && held(foreign === "committed" ? "git" : foreign))
}

/** Without the signs of a comment or a quotation, which wrapping moves. */
const flowed = (lines: ReadonlyArray<string>): string =>
  squeeze(lines.map((line) => line.replace(/^[^\p{L}\p{N}]+/u, "")).join(" "))

/** Holds text that only looks like a marker. One with a sign was meant as one, unless not a word of it is new. */
const heldAsText = (save: Save): ((marker: Marker) => MarkerState | undefined) => {
  const { file, text, before, records, committed, prefixes, isRestless } = save
  const oldText = before._tag === "Text" ? before.text : ""
  const { markers: oldMarkers, misses: oldMisses } = parseMarkers(file, oldText, prefixes)
  /** Whether a line of the old text belonged to one of these markers. */
  const wasIn = (some: ReadonlyArray<MarkerRecord>): ((line: string) => boolean) => {
    const known = new Set(some.flatMap(linesOf))
    const sources = oldMarkers.flatMap((one) => (linesOf(one).some((line) => known.has(line)) ? one.source : []))
    return (line) => sources.some((source) => line.includes(source))
  }
  // The user may change a marker of their own as they like.
  const wasUsers = wasIn(records.filter((record) => record.status !== "held" || hasRun(record)))
  const wasSilent = wasIn(records.filter(isSilent))
  const lines = trimmedLines(text.trimEnd())
  const replaced = gained(lines, trimmedLines(oldText)).filter((line) => !wasUsers(line))
  const hasKeyword = keywords(prefixes)
  const originOf = rewordedIn(replaced.filter((line, at) => at < MAX_COMPARED || hasKeyword.test(line)))
  // Wrapping keeps all of a line's words. Mending an attempt at a marker drops some, or changes only its sign.
  const attempts = new Set(attemptsIn(oldMisses).map(({ attempt }) => attempt.source))
  const unclear = oldMarkers.flatMap(({ isUnclear, source }) => (isUnclear ? source : []))
  const flow = attempts.size > 0 ? flowed(lines) : ""
  const isMended = (line: string): boolean =>
    attempts.has(line) ? !flow.includes(flowed([line])) : unclear.some((source) => line.includes(source))
  const replacedFlow = flowed(replaced.filter((line) => !isMended(line)))

  return (marker) => {
    const kind = kindOf(marker)
    const [head = ""] = marker.source
    if (isRestless) return held("restless")
    const wasThere = oldMarkers.some(({ source }) => source.includes(head))
    // Typing an opening quote makes every marker below it unclear for a while, which is no news.
    if (marker.isUnclear) return { ...held("unclear"), isDismissed: wasThere }
    if (hasSign(marker)) return replacedFlow.includes(flowed(marker.source)) ? held("rewrapped") : undefined
    if (kind === "note" && wasThere) return held("before")
    const origin = originOf(head)
    // Whoever edits a sentence that was never announced does not want to hear of it now.
    if (origin) return { ...held("reworded"), isDismissed: committed?.includes(origin) || wasSilent(origin) }
    if (marker.isInSentence) return held("prose")
    return kind === "bare" && isBulk(before, lines.length, marker) ? held("newFile") : undefined
  }
}

/** A marker that waited to be tried again may have been missed for a moment, as its file was saved. */
const queuedAfter = (records: ReadonlyArray<MarkerRecord>, marker: Marker): MarkerState => {
  const earlier = records.findLast((record) => keyOf(record) === keyOf(marker))
  return earlier?.status === "skipped" ? { ...QUEUED, isRetry: earlier.isRetry, tries: earlier.tries } : QUEUED
}

/** Gives the function that judges each new marker of a save. */
export const classifierOf = (save: Save): ((marker: Marker, suspects: Suspects) => MarkerState) => {
  const asText = heldAsText(save)
  return (marker, suspects) =>
    heldForWriter(marker, save, suspects) ??
    asText(marker) ??
    (marker.form === "note" ? NOTED : queuedAfter(save.records, marker))
}

/** Earlier markers with this text that were held or ran, and have left their file. Newest first. */
export const predecessors = (ledger: Ledger, marker: Marker): Array<MarkerRecord> =>
  ledger.entries
    .filter((entry) => !entry.present && !entry.replyTo && keyOf(entry) === keyOf(marker))
    .filter((entry) => entry.status === "held" || hasRun(entry))
    .reverse()

/** An editor's undo puts a marker back where it was. Beside other code, one that ran has been typed anew. */
const isRetyped = (earlier: MarkerRecord, marker: Marker): boolean => {
  const { beside, form, status, hold, anchor } = earlier
  if (beside) return hasRun(earlier) && !isSameCode(beside, marker)
  // A record of 0.1.0 or 0.2.0 knows only the two lines that touched the marker, and keeps the rule of its release.
  const isAmongOtherLines = anchor.split("\n").every((line, side) => line !== marker.anchor.split("\n")[side])
  return form !== undefined && (status === "done" || hold === "returned") && isAmongOtherLines
}

/** Holds a marker that has been here before: in this file, or in one of `goneFiles` that was renamed to it. */
export const heldAsReturned = (
  ledger: Ledger,
  file: string,
  marker: Marker,
  goneFiles: ReadonlyArray<string>,
): MarkerState | undefined => {
  const earlier = predecessors(ledger, marker).find((one) =>
    one.file === file ? !isRetyped(one, marker) : one.anchor === marker.anchor && goneFiles.includes(one.file),
  )
  const hash = hashOf(marker.text)
  const ranInLlmiterate = ledger.inherited.some(
    (ran) => ran.file === file && Number.parseInt(ran.promptHash, 16) === hash,
  )
  return earlier || ranInLlmiterate
    ? { ...held(earlier?.hold ?? "returned"), isDismissed: earlier?.isDismissed }
    : undefined
}

/** Holds what would be queued, where it is more than anybody types at once. */
export const applyLimits = (findings: ReadonlyArray<Finding>): Array<Finding> => {
  const isFlood = findings.filter(({ state }) => state.status === "queued").length > MAX_AT_ONCE
  return findings.map((found) => {
    const hold = isFlood ? "flood" : found.marker.text.length > MAX_REQUEST_LENGTH && "long"
    const isAccepted = found.state.status === "queued" || found.state.status === "noted"
    return hold && isAccepted ? { ...found, state: held(hold) } : found
  })
}

/** For a marker that an undo has put back. A note that a job had been given waits for the next. */
export const stateAfterUndo = ({ entries }: Ledger, file: string, marker: Marker): MarkerState => {
  const earlier = entries.findLast((entry) => entry.file === file && keyOf(entry) === keyOf(marker))
  return marker.form === "note" && earlier && earlier.status !== "held" ? NOTED : held("undone")
}
