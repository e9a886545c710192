// The diff on a marker's card.
import { diffLines } from "../changes/DiffLines.ts"
import { gained } from "../Text.ts"
import type { FileEdit } from "./Edits.ts"
import { splitLines } from "./Marker.ts"

const LINE_CHARS = 300
const DIFF_LINES = 200

const fateOf = ({ before, after }: FileEdit): string =>
  after === undefined ? " (deleted)" : before === undefined ? " (new)" : ""

/** A file that is gone and a new one with most of its lines are one file that was renamed. */
const isRename = (from: FileEdit, to: FileEdit): boolean => {
  if (from.after !== undefined || to.before !== undefined || from === to) return false
  const [old, fresh] = [splitLines(from.before ?? "").filter(Boolean), splitLines(to.after ?? "").filter(Boolean)]
  return gained(old, fresh).length + gained(fresh, old).length < Math.max(1, old.length)
}

const partsOf = (edits: ReadonlyArray<FileEdit>): Array<{ readonly name: string; readonly lines: Array<string> }> => {
  const renamed = new Map<FileEdit, FileEdit>()
  const arrivals = new Set<FileEdit>()
  for (const from of edits) {
    const to = edits.find((other) => !arrivals.has(other) && isRename(from, other))
    if (!to) continue
    renamed.set(from, to)
    arrivals.add(to)
  }
  return edits.flatMap((edit) => {
    if (arrivals.has(edit)) return []
    const to = renamed.get(edit)
    const name = to ? `${edit.file} → ${to.file}` : edit.file + fateOf(edit)
    return [{ name, lines: diffLines(edit.before ?? "", (to ?? edit).after ?? "", LINE_CHARS) }]
  })
}

/** Every file is named before the diff, of which a card shows only the start. */
export const diffOf = (file: string, edits: ReadonlyArray<FileEdit>): string => {
  const parts = partsOf(edits)
  const names = [...new Set(parts.map(({ name }) => name))]
  const isNamed = names.some((name) => name !== file)
  const lines = parts.flatMap(({ name, lines: own }) => (isNamed ? [name, ...own] : own))
  const rest = lines.length > DIFF_LINES ? [`… ${lines.length - DIFF_LINES} more lines`] : []
  const list = names.length > 1 ? [`Changed ${names.join(", ")}`] : []
  return [...list, ...lines.slice(0, DIFF_LINES), ...rest].join("\n")
}
