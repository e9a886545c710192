// What a job's edits changed, as its folder keeps that: one line for each edit.
import * as Schema from "effect/Schema"
import { isInside } from "../Paths.ts"
import type { ToolUse } from "../runs/Outcome.ts"

const MAX_DIFF_LENGTH = 8000

/** The diff is as Pi's `generateDiffString` writes it. One with no `file` names its files itself. */
export const Change = Schema.Struct({ file: Schema.optional(Schema.String), diff: Schema.optional(Schema.String) })
export type Change = typeof Change.Type

/** Whether it is an `edit` or a `write` that has ended well. */
export const isEdit = ({ name, isDone }: ToolUse): boolean => isDone && (name === "edit" || name === "write")

/** What a call of a tool has changed. A file in `folder` is named from there. */
export const changeOf = (use: ToolUse, folder: string): Change | undefined => {
  const { path = "", diff } = use
  if (!isEdit(use)) return undefined
  return { file: (isInside(path, folder) ? path.slice(folder.length + 1) : path).replace(/^@?(\.[\\/])?/, ""), diff }
}

/** File by file, and no longer than a screen can use. The job's conversation has the rest. */
export const editsDiff = (changes: ReadonlyArray<Change>): string | undefined => {
  const byFile = Map.groupBy(
    changes.filter(({ diff }) => diff),
    ({ file }) => file,
  )
  const whole = [...byFile]
    .flatMap(([file, own]) => [file, ...own.map(({ diff }) => diff)])
    .filter(Boolean)
    .join("\n")
  return whole.length > MAX_DIFF_LENGTH
    ? `${whole.slice(0, whole.lastIndexOf("\n", MAX_DIFF_LENGTH) + 1)}…`
    : whole || undefined
}
