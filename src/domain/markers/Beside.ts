// The code that a marker stands beside, which tells a request that is made again from one that came back.
import * as Arr from "effect/Array"

/** The nearest line above a marker, and the nearest on or below it, that occurs once in the file. `""` if none does. */
export type Beside = readonly [above: string, below: string]

export interface Neighbours {
  readonly beside: Beside
  /** The code before it on its line. That may have been copied since it was first seen, and then no longer occurs once. */
  readonly ownCode: string
}

const KEPT_CHARS = 120

/** Without the spaces, quotes and other signs that a formatter changes. */
const lettersOf = (line: string): string => line.replace(/[^\p{L}\p{N}]+/gu, "").slice(0, KEPT_CHARS)

/**
 * `code` is a file's lines without its markers. Gives a function from a marker's first row to what it stands beside.
 * A line that recurs, such as `}`, `end` or `@Test`, says nothing of where a marker is.
 */
export const besideIn = (code: ReadonlyArray<string>): ((row: number) => Neighbours) => {
  const lines = code.map(lettersOf)
  const copies = Map.groupBy(lines, (line) => line)
  const nearest = (last: string, line: string): string => (line && copies.get(line)?.length === 1 ? line : last)
  const above = Arr.scan(lines, "", nearest)
  const below = Arr.scanRight(lines, "", nearest)
  return (row) => ({ beside: [above[row] ?? "", below[row] ?? ""], ownCode: lines[row] ?? "" })
}

/** One side is enough, since the user may have edited the other. A marker that had no code beside it cannot have left it. */
export const isSameCode = ([above, below]: Beside, { beside, ownCode }: Neighbours): boolean => {
  const isAbove = above !== "" && above === beside[0]
  const isBelow = below !== "" && [beside[1], ownCode].includes(below)
  return isAbove || isBelow || (above === "" && below === "")
}
