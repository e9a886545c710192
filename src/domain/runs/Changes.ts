// What a run's edits changed, bounded for history.
import { isInside } from "../Peer.ts"
import { firstFew } from "../Text.ts"
import { MAX_DETAIL_LENGTH, type RunResult } from "./HistoryRecord.ts"
import type { ToolUse } from "./Outcome.ts"

const MAX_FILES = 50

export const bounded = (files: ReadonlyArray<string>, diff = ""): Pick<RunResult, "files" | "diff"> => ({
  files: firstFew(files, MAX_FILES),
  diff:
    diff.length > MAX_DETAIL_LENGTH
      ? `${diff.slice(0, diff.lastIndexOf("\n", MAX_DETAIL_LENGTH) + 1)}…`
      : diff || undefined,
})

/** `folder` is where the run took place, and files in it are named from there. */
export const changesOf = (edits: ReadonlyArray<ToolUse>, folder: string): Pick<RunResult, "files" | "diff"> => {
  if (edits.length === 0) return {}
  const nameOf = ({ path = "" }: ToolUse): string =>
    (isInside(path, folder) ? path.slice(folder.length + 1) : path).replace(/^@?(\.[\\/])?/, "")
  const byFile = [...Map.groupBy(edits, nameOf)]
  const whole = byFile
    .flatMap(([file, own]) => (own.some(({ diff }) => diff) ? [file, ...own.flatMap(({ diff }) => diff ?? [])] : []))
    .join("\n")
  return bounded(
    byFile.map(([file]) => file),
    whole,
  )
}
