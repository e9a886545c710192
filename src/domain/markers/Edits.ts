// The edits of a marker's job, as its journal has them, and what later saves have made of them.
import * as Schema from "effect/Schema"
import * as TextDiff from "effect/TextDiff"
import { type ChangeSet, type Identity, versionOf } from "../changes/ChangeSet.ts"
import { MAX_EDITS } from "../changes/MergeText.ts"
import { gained } from "../Text.ts"
import { type Marker, requestLines, splitLines, squeeze } from "./Marker.ts"

/** What the worker's writes did to a file. If the user saves it in between, the later writes are another edit. */
export const FileEdit = Schema.Struct({
  file: Schema.String,
  /** Absent for a new file. Only valid UTF-8 is ever changed, so the text gives back the exact bytes. */
  before: Schema.optional(Schema.String),
  /** Absent for a file that was deleted. */
  after: Schema.optional(Schema.String),
  /** These two matter only where the file has to be made again. */
  isExecutable: Schema.optional(Schema.Boolean),
  mode: Schema.optional(Schema.Int),
})
export type FileEdit = typeof FileEdit.Type & {
  /** The file's texts between `before` and `after`, any of which an editor may have loaded. They are not stored. */
  readonly between?: ReadonlyArray<string | undefined>
}

export const permissionsOf = (version: Identity | undefined): Pick<FileEdit, "isExecutable" | "mode"> => ({
  isExecutable: version?.kind === "executable" || undefined,
  mode: version?.mode,
})

export const asChangeSet = (edits: ReadonlyArray<FileEdit>): ChangeSet =>
  edits.map(({ file, before, after, isExecutable, mode }) => {
    const version = (text: string | undefined) =>
      text === undefined ? undefined : { ...versionOf(Buffer.from(text), isExecutable ? "executable" : "file"), mode }
    return { file, before: version(before), after: version(after) }
  })

/** The edits that take these back. */
export const backwards = (edits: ReadonlyArray<FileEdit>): Array<FileEdit> =>
  edits.map((edit) => ({ ...edit, before: edit.after, after: edit.before })).reverse()

export const withWrite = (edits: ReadonlyArray<FileEdit>, write: FileEdit): ReadonlyArray<FileEdit> => {
  const last = edits.findLast(({ file }) => file === write.file)
  if (last === undefined || last.after !== write.before) return [...edits, write]
  const between = [...(last.between ?? []), last.after]
  return edits.map((edit) => (edit === last ? { ...write, before: last.before, between } : edit))
}

/** Whether the file is as it was before the edit, but for the marker's lines. */
export const isAsBefore = ({ before = "" }: FileEdit, now: string, marker: Pick<Marker, "text">): boolean => {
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

/** What a formatter leaves as it is. */
const wordsOf = (text: string): string => text.replace(/[^\p{L}\p{N}]/gu, "")

const wordedLines = (text: string): Array<string> => splitLines(text).map(wordsOf).filter(Boolean)

/** Without the space, quotes and separators that a formatter may change. */
const signedLines = (text: string): Array<string> =>
  splitLines(text)
    .map((line) => line.replace(/[\s"',;]/g, ""))
    .filter(Boolean)

/** Whether an editor that never loaded the edit has saved over it: no line that it added is there, and old ones are back. */
const isSavedOver = (edit: FileEdit, now: string | undefined, marker: Pick<Marker, "text">): boolean => {
  if (edit.before === undefined || edit.after === undefined || now === undefined || now === edit.after) return false
  if (now === edit.before) return true
  // An edit that adds no words, such as `<` to `<=`, shows only in its signs.
  const hasNewWords = gained(wordedLines(edit.before), wordedLines(edit.after)).length > 0
  const hasNewSigns = gained(signedLines(edit.before), signedLines(edit.after)).length > 0
  const linesOf = hasNewSigns && !hasNewWords ? signedLines : wordedLines
  const [before, after, present] = [linesOf(edit.before), linesOf(edit.after), linesOf(now)]
  // A formatter may have wrapped the new lines.
  if (present.join("") === after.join("")) return false
  const [added, removed] = [gained(before, after), gained(after, before)]
  const [stillNew, back] = [new Set(gained(before, present)), new Set(gained(after, present))]
  if (added.some((line) => stillNew.has(line))) return false
  if (removed.some((line) => back.has(line))) return true
  return added.length > 0 && (removed.length === 0 || isAsBefore(edit, now, marker))
}

/** The part of an edit that a save has overwritten: all of it, or the writes that came after the editor last loaded it. */
export const lostPart = (edit: FileEdit, now: string | undefined, marker: Pick<Marker, "text">): FileEdit | undefined =>
  [edit.before, ...(edit.between ?? [])]
    .map((before) => ({ ...edit, before }))
    .find((part) => isSavedOver(part, now, marker))

/** What is left of some edits without their `lost` parts. */
export const withoutLost = (edits: ReadonlyArray<FileEdit>, lost: ReadonlyArray<FileEdit>): Array<FileEdit> =>
  edits.flatMap((edit) => {
    const part = lost.find(({ file, after }) => file === edit.file && after === edit.after)
    if (!part) return [edit]
    return part.before === edit.before ? [] : [{ ...edit, after: part.before, between: [] }]
  })

/**
 * The job's text with what `verify` has made of it. The user may have saved meanwhile, so new words count only where they
 * replace lines that the job wrote.
 */
export const afterVerify = ({ before = "", after = "" }: FileEdit, now: string): string => {
  if (wordsOf(after) === wordsOf(now)) return now
  const linesIn = (text: string): Array<string> => text.split(/(?<=\n)/)
  const lines = linesIn(after)
  const written = new Set(gained(linesIn(before), lines).filter(wordsOf))
  const hunks = TextDiff.hunks(TextDiff.lines(after, now, { maxEdits: MAX_EDITS }), { context: 0 })
  for (const { beforeStart, beforeLines, lines: changed } of hunks.toReversed()) {
    const old = lines.slice(beforeStart, beforeStart + beforeLines)
    const fresh = changed.flatMap(({ _tag, text }) => (_tag === "Delete" ? [] : [text]))
    const isFormatting = wordsOf(old.join("")) === wordsOf(fresh.join(""))
    const others = wordedLines(old.filter((line) => !written.has(line)).join(""))
    const keepsOthers = gained(wordedLines(fresh.join("")), others).length === 0
    const isMended = old.some((line) => written.has(line)) && fresh.length <= old.length && keepsOthers
    if (isFormatting || isMended) lines.splice(beforeStart, beforeLines, fresh.join(""))
  }
  return lines.join("")
}
