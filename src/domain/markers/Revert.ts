// Takes an edit out of a file that may have changed since, keeping every later change to other lines.
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import * as TextDiff from "effect/TextDiff"
import { gained } from "../Text.ts"
import { type Marker, requestLines, splitLines, squeeze } from "./Marker.ts"

/** What the worker's writes did to a file. If the user saves it in between, the later writes are another edit. */
export const FileEdit = Schema.Struct({
  file: Schema.String,
  /** Absent for a new file. Only valid UTF-8 is ever changed, so the text gives back the exact bytes. */
  before: Schema.optional(Schema.String),
  after: Schema.String,
})
export type FileEdit = typeof FileEdit.Type

/** Bounds the time that a diff takes. Past it the diff is still right, but has larger hunks. */
export const MAX_EDITS = 200

/** Replaces the lines from `start` up to `end`. They start at `at` in the new text. All count from 0. */
interface Change {
  readonly start: number
  readonly end: number
  readonly at: number
  readonly lines: ReadonlyArray<string>
}

const changes = (from: string, to: string): Array<Change> =>
  TextDiff.hunks(TextDiff.lines(from, to, { maxEdits: MAX_EDITS }), { context: 0 }).map((hunk) => ({
    start: hunk.beforeStart,
    end: hunk.beforeStart + hunk.beforeLines,
    at: hunk.afterStart,
    lines: hunk.lines.flatMap(({ _tag, text }) => (_tag === "Delete" ? [] : [text])),
  }))

/**
 * Changes that only touch do not overlap. The exceptions are two that add lines in one place, whose order is anybody's
 * guess, and two that add the same line, as when the user has put back part of what the job deleted.
 */
const overlap = (a: Change, b: Change): boolean =>
  (a.start < b.end && b.start < a.end) ||
  (a.start === b.start && a.end === b.end) ||
  ((a.start === b.end || b.start === a.end) &&
    gained(a.lines, b.lines.filter(hasWord)).length < b.lines.filter(hasWord).length)

const hasWord = (line: string): boolean => /\w/.test(line)

/** Whether a later change has made this one already, alone or along with a change to the lines beside it. */
const isMadeBy = (change: Change, later: Change): boolean => {
  const [text, laterText] = [change.lines.join(""), later.lines.join("")]
  if (change.start === later.start && change.end === later.end && text === laterText) return true
  const isAtStart = change.start === later.start && change.end <= later.end && laterText.startsWith(text)
  const isAtEnd = change.end === later.end && change.start >= later.start && `\n${laterText}`.endsWith(`\n${text}`)
  return hasWord(text) && (isAtStart || isAtEnd)
}

const linesName = ({ at, lines }: Change): string => (lines.length > 1 ? `${at + 1}-${at + lines.length}` : `${at + 1}`)

/** The text without the edit, or `undefined` for no file. It fails with the places in `now` that are in the way. */
export const reverted = (
  { file, before, after }: FileEdit,
  now: string | undefined,
): Result.Result<string | undefined, string> => {
  if (now === after || now === before) return Result.succeed(before)
  if (now === undefined) return Result.fail(`${file}, which has gone`)
  // With a line end added to each text, adding a line to a file that lacks its last one does not change the line above.
  const eol = after.includes("\r\n") ? "\r\n" : "\n"
  const later = changes(after + eol, now + eol)
  const back = changes(after + eol, (before ?? "") + eol).filter((one) => !later.some((other) => isMadeBy(one, other)))
  const clashes = later.filter((one) => before === undefined || back.some((other) => overlap(one, other)))
  if (clashes.length > 0) return Result.fail(`${file}:${clashes.slice(0, 5).map(linesName).join(", ")}`)

  const lines = (after + eol).split(/(?<=\n)/)
  let [merged, next] = ["", 0]
  for (const change of [...later, ...back].sort((a, b) => a.start - b.start || a.end - b.end)) {
    merged += lines.slice(next, change.start).join("") + change.lines.join("")
    next = change.end
  }
  return Result.succeed((merged + lines.slice(next).join("")).slice(0, -eol.length))
}

/** Whether an editor that never loaded the edit has saved over it: the file is as before, but for the marker's lines. */
export const isOverwritten = ({ before = "" }: FileEdit, now: string, marker: Pick<Marker, "text">): boolean => {
  const linesOf = (text: string): Array<string> => splitLines(text).map(squeeze).filter(Boolean)
  const [old, present] = [linesOf(before), linesOf(now)]
  const request = requestLines(marker)
  /** What stands before the request on a line of the marker, such as `// LLM! `. */
  const leadOf = (line: string): string | undefined => {
    const own = request.find((one) => line.lastIndexOf(one) > 0)
    return own && line.slice(0, line.lastIndexOf(own))
  }
  const leads = gained(present, old).map(leadOf)
  return (
    leads.every(Boolean) && gained(old, present).every((line) => leads.some((lead) => lead && line.startsWith(lead)))
  )
}
