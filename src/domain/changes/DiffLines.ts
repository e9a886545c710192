// A file's change as people read it, in the form of Pi's own diffs: a sign, the line's number and its text.
import * as TextDiff from "effect/TextDiff"
import type { StoredChange } from "./ChangeSet.ts"
import { MAX_EDITS } from "./MergeText.ts"

const SIGNS = { Insert: "+", Delete: "-", Equal: " " }

/** Each line is cut to `maxChars`. */
export const diffLines = (before: string, after: string, maxChars: number): Array<string> => {
  const hunks = TextDiff.hunks(TextDiff.lines(before, after, { maxEdits: MAX_EDITS }), { context: 2 })
  const last = hunks.at(-1)
  const width = last
    ? String(Math.max(last.beforeStart + last.beforeLines, last.afterStart + last.afterLines)).length
    : 0
  return hunks.flatMap((hunk, index) => {
    let oldLine = hunk.beforeStart + 1
    let newLine = hunk.afterStart + 1
    const lines = hunk.lines.map(({ _tag, text }) => {
      const line = _tag === "Insert" ? newLine : oldLine
      if (_tag !== "Insert") oldLine++
      if (_tag !== "Delete") newLine++
      const whole = text.replace(/^\ufeff/, "").trimEnd()
      const shown = whole.length > maxChars ? `${whole.slice(0, maxChars)}…` : whole
      return `${SIGNS[_tag]}${String(line).padStart(width)} ${shown}`
    })
    return index === 0 ? lines : [` ${" ".repeat(width)} ...`, ...lines]
  })
}

export const lineCounts = (before: string, after: string): { readonly added: number; readonly removed: number } => {
  const lines = diffLines(before, after, 0)
  const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length
  return { added: count("+"), removed: count("-") }
}

/** One file of a diff. It has no lines if it is binary, too long to show, or only renamed. */
export interface FileDiff {
  readonly file: string
  /** Such as `new` or `now executable`. */
  readonly notes: ReadonlyArray<string>
  readonly lines: ReadonlyArray<string>
}

export interface Diff {
  readonly files: ReadonlyArray<FileDiff>
  /** Says what is not shown. */
  readonly more?: string | undefined
}

export const changeNotes = ({ before, after }: StoredChange): Array<string> => {
  if (!after) return ["deleted"]
  const kinds = { file: before && "now a plain file", executable: "executable", link: "a link" }
  const kind = after.kind === before?.kind ? undefined : kinds[after.kind]
  return [before ? undefined : "new", kind].filter((note) => note !== undefined)
}

/** The old name of each new file that has a deleted file's bytes, by its new name. */
export const renames = (changes: ReadonlyArray<StoredChange>): Map<string, string> => {
  // All empty files are alike, so they show no rename.
  const deleted = changes.filter(({ before, after }) => !after && before?.size)
  const byHash = Map.groupBy(deleted, ({ before }) => before?.hash)
  const oldNames = new Map<string, string>()
  for (const { file, before, after } of changes) {
    const old = before ? undefined : byHash.get(after?.hash)?.shift()
    if (old) oldNames.set(file, old.file)
  }
  return oldNames
}
