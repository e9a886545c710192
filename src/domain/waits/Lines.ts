// A command's output as the lines that a `watch` compares, and a long line as its parts.
import { stripVTControlCharacters } from "node:util"

export type Lines = ReadonlyArray<string>

export const LONG_LINE = 300

/** From coarse to fine. Cuts follow the text and not a count, so that a change in one part moves no other cut. */
const PARTS: ReadonlyArray<RegExp> = [
  /.+?(?:\},?|<\/\w+>|$)/gs,
  /.+?(?:[,;>] ?|\. |$)/gs,
  /.+?(?: +|$)/gs,
  new RegExp(`.{1,${LONG_LINE}}`, "gsu"),
]

export const linesOf = (output: string): Lines =>
  stripVTControlCharacters(output)
    .split(/\r?\n/)
    .filter((line) => line.trim() !== "")

/** Ends each part of a line but its last. No line holds it. */
export const GOES_ON = "\n"

/** Short lines stay as they are. */
export const inParts = (lines: Lines): Lines => {
  const parts: Array<string> = []
  const cut = (text: string, level: number, end: string): void => {
    const pattern = text.length > LONG_LINE ? PARTS[level] : undefined
    if (!pattern) {
      parts.push(text + end)
      return
    }
    const pieces = text.match(pattern) ?? []
    pieces.forEach((piece, at) => cut(piece, level + 1, at < pieces.length - 1 ? GOES_ON : end))
  }
  for (const line of lines) cut(line, 0, "")
  return parts
}

/** How many lines the two have in common at their start, and then at their end. */
export const commonEnds = (before: Lines, after: Lines): readonly [start: number, end: number] => {
  const most = Math.min(before.length, after.length)
  let start = 0
  let end = 0
  while (start < most && before[start] === after[start]) start++
  while (start + end < most && before.at(-1 - end) === after.at(-1 - end)) end++
  return [start, end]
}

/** Each line of a list stands for itself, so its place means nothing. An indented line, or a part, belongs to its neighbours. */
export const isList = (lines: Lines): boolean => !lines.some((line) => /^\s/.test(line) || line.endsWith(GOES_ON))

export const sizeOf = (lines: Lines): number => lines.reduce((size, line) => size + line.length, 0)
