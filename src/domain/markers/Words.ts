// The words that make a marker, as the `markers` setting lists them.
import { escape } from "effect/RegExp"

/** Any run of white space counts as one space, so `//<tab>LLM` is the marker `// LLM`. */
export const squeeze = (text: string): string => text.trim().replace(/\s+/g, " ")

/** One that is listed with its sign, as `AI!`, is read as aider reads it. */
export const isAiders = (prefix: string): boolean => /.[!?]$/.test(prefix)
const unsigned = (prefix: string): string => (isAiders(prefix) ? prefix.slice(0, -1) : prefix)
export const wordOf = (prefix: string): string => unsigned(prefix).replace(/^[^\p{L}\p{N}]+(?=[\p{L}\p{N}])/u, "")
export const patternOf = (prefix: string): string => unsigned(prefix).split(" ").map(escape).join("\\s+")

/** A pattern for any of the words, without their comment signs. */
export const anyWord = (prefixes: ReadonlyArray<string>): string =>
  `(?:${prefixes.map((prefix) => patternOf(wordOf(prefix))).join("|")})`
