// A marker's job in words: what the worker is told, and the card that reports back.
import * as Schema from "effect/Schema"
import * as TextDiff from "effect/TextDiff"
import type { Outcome } from "../Outcome.ts"
import { brief, type Card, codeBlock, dollars } from "../View.ts"
import { type Entry, placeOf } from "./Ledger.ts"
import { type Marker, splitLines } from "./Marker.ts"

/** One run of the worker's writes to a file. A save by the user in between starts another. */
export const Change = Schema.Struct({
  file: Schema.String,
  /** Absent for a new file. Only valid UTF-8 is ever changed, so the text gives back the exact bytes. */
  before: Schema.optional(Schema.String),
  after: Schema.String,
})
export type Change = typeof Change.Type

const CONTEXT_LINES = 20
const CONTEXT_CHARS = 300
const DIFF_LINES = 200
const MAX_EDITS = 200

export const withWrite = (changes: ReadonlyArray<Change>, write: Change): ReadonlyArray<Change> => {
  const last = changes.findLast(({ file }) => file === write.file)
  return last !== undefined && last.after === write.before
    ? changes.map((change) => (change === last ? { ...last, after: write.after } : change))
    : [...changes, write]
}

/** A model that rewrites a whole file drops its BOM and its CRLFs. */
export const inStyleOf = (old: string, text: string): string => {
  const bom = old.startsWith("\ufeff") && !text.startsWith("\ufeff") ? "\ufeff" : ""
  return bom + (old.includes("\r\n") && !/(?<!\r)\n/.test(old) ? text.replace(/\r?\n/g, "\r\n") : text)
}

export const promptFor = (file: string, fileText: string, marker: Marker): string => {
  const span = marker.line === marker.endLine ? `line ${marker.line}` : `lines ${marker.line}-${marker.endLine}`
  const first = Math.max(0, marker.line - 1 - CONTEXT_LINES)
  const around = splitLines(fileText.replace(/^\ufeff/, ""))
    .slice(first, marker.endLine + CONTEXT_LINES)
    .map((line) => (line.length > CONTEXT_CHARS ? `${line.slice(0, CONTEXT_CHARS).toWellFormed()}…` : line))
  const task = marker.question
    ? ["Answer it briefly. You can read the project, but not change it."]
    : [
        `Treat the marker as an inline request, not as code: replace its whole span (${span}) with what it asks for.`,
        "Use the edit tool, since the user may be working in the same file. Leave other markers alone: each gets its own job.",
        "If the line is plainly ordinary prose or code that only happens to start that way, change nothing and say so.",
        "Nobody can answer questions. End with a sentence or two on what you did.",
      ]
  return [
    `The user saved this ${marker.question ? "question" : "request"} as a marker at ${file}:${marker.line}:`,
    codeBlock(marker.text),
    `The file from line ${first + 1}:`,
    codeBlock(around.join("\n").trimEnd()),
    task.join("\n"),
  ].join("\n\n")
}

/** In the form of Pi's own diffs: a sign, the line's number and its text. */
const diffLines = ({ before = "", after }: Change): Array<string> => {
  const hunks = TextDiff.hunks(TextDiff.lines(before, after, { maxEdits: MAX_EDITS }), { context: 2 })
  const last = hunks.at(-1)
  const width = last
    ? String(Math.max(last.beforeStart + last.beforeLines, last.afterStart + last.afterLines)).length
    : 0
  return hunks.flatMap((hunk, index) => {
    let [oldLine, newLine] = [hunk.beforeStart + 1, hunk.afterStart + 1]
    const lines = hunk.lines.map(({ _tag, text }) => {
      const [sign, line] = _tag === "Insert" ? ["+", newLine] : [_tag === "Delete" ? "-" : " ", oldLine]
      if (_tag !== "Insert") oldLine++
      if (_tag !== "Delete") newLine++
      return `${sign}${String(line).padStart(width)} ${text
        .replace(/^\ufeff/, "")
        .trimEnd()
        .slice(0, CONTEXT_CHARS)}`
    })
    return index === 0 ? lines : [` ${" ".repeat(width)} ...`, ...lines]
  })
}

const diffOf = (file: string, changes: ReadonlyArray<Change>): string => {
  const named = changes.some((change) => change.file !== file)
  const lines = changes.flatMap((change) => [...(named ? [change.file] : []), ...diffLines(change)])
  const rest = lines.length > DIFF_LINES ? [`… ${lines.length - DIFF_LINES} more lines`] : []
  return [...lines.slice(0, DIFF_LINES), ...rest].join("\n")
}

/** `entry` is as the job left it. */
export const cardFor = (entry: Entry, outcome: Outcome, changes: ReadonlyArray<Change>): Card => {
  const stays = entry.present && !entry.question && entry.status === "done"
  const ending = entry.status === "done" ? "" : ` ${entry.status}`
  const retry = entry.present && (stays || entry.status !== "done")
  return {
    title: `${placeOf(entry)}${ending} · ${brief(entry.text)}`,
    tone: entry.status === "failed" ? "error" : stays || ending ? "warning" : "success",
    text: [outcome._tag === "Answered" ? outcome.answer.trim() : entry.reason, stays && "The marker is still there."]
      .filter(Boolean)
      .join("\n"),
    ...(changes.length > 0 && { diff: diffOf(entry.file, changes) }),
    facts: [
      [dollars(outcome.costUsd), changes.length > 0 && "/llmiterate undo"].filter(Boolean).join(" · "),
      ...(retry ? [`/llmiterate run ${placeOf(entry)}`] : []),
    ],
    sessionFile: outcome.sessionFile,
  }
}
