// Writes text so that a Markdown formatter leaves it as it is, and reads it back.
import { fenceFor } from "../Text.ts"

/** Markdown drops one space from each end of a span. An empty span cannot be written, so a blank one gets a space more. */
export const codeSpan = (text: string): string => {
  const fence = fenceFor(text, "`")
  if (/^ *$/.test(text)) return `${fence}${text} ${fence}`
  const padding = /^[ `]|[ `]$/.test(text) ? " " : ""
  return fence + padding + text + padding + fence
}

/** What is inside, if the whole text is one code span. */
export const inCodeSpan = (text: string): string | undefined => {
  if (!text.startsWith("`") || !text.endsWith("`")) return undefined
  const [fence = "", ...runs] = text.match(/`+/g) ?? []
  const isClosedAtEnd = runs.length > 0 && runs.indexOf(fence) === runs.length - 1
  if (!isClosedAtEnd) return undefined
  const inner = text.slice(fence.length, -fence.length)
  if (/^ *$/.test(inner)) return inner.slice(1)
  return inner.startsWith(" ") && inner.endsWith(" ") ? inner.slice(1, -1) : inner
}

const SIMPLE_SPAN = /(?<![`\\])`[^`\s](?:[^`\n]*[^`\s])?`(?!`)/g
const MARKUP = /[*`\\<[]|~~|\$.*\$|\{[{%]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/su
/** Spacing that a formatter evens out, and a further line that could begin a list, a heading or a table. */
const LAYOUT = /[^\S \n]| {2}| \n|\n{3}|\n[^\p{L}\n]/u

/** Whether the text is safe to write bare. It errs towards no, which costs only a pair of backticks. */
export const isPlain = (text: string): boolean => !LAYOUT.test(text) && !MARKUP.test(text.replace(SIMPLE_SPAN, "."))

/** The lines of the text: as they are, or else each in a code span. */
export const protectedLines = (text: string): ReadonlyArray<string> => {
  const lines = text.split("\n")
  const isBare = isPlain(text) && unprotected(lines) === text
  // A formatter drops an empty line that begins a quote or follows another.
  const isNeeded = (line: string, at: number): boolean => (line === "" ? at === 1 || lines[at - 1] === "" : !isBare)
  return lines.map((line, at) => (isNeeded(line, at) ? codeSpan(line) : line))
}

/** Undoes `protectedLines`. Backticks that it would not have added are the author's own, and stay. */
export const unprotected = (lines: ReadonlyArray<string>): string => {
  const inner = lines.map((line) => (line.trim() === "" ? "" : inCodeSpan(line.trim())))
  const text = inner.join("\n").trim()
  const wouldBeProtected = (): boolean => !isPlain(text) || (text !== "" && unprotected(text.split("\n")) !== text)
  if (!inner.includes(undefined) && wouldBeProtected()) return text
  // Even in bare text, an empty second line is written as a span.
  const bare = lines.map((line, at) => (at === 1 && line === codeSpan("") ? "" : line))
  return bare.join("\n").trim()
}
