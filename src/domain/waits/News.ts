// What a `watch` has seen, and what is new in an output beside that.
import { stripVTControlCharacters } from "node:util"
import * as Schema from "effect/Schema"
import { gained } from "../Text.ts"
import type { Check } from "./Check.ts"

export const Seen = Schema.Struct({
  /** A hash of the wait that it is for. */
  wait: Schema.Int,
  /** The output that the model knows of. None if the first check failed, so that nothing is known. */
  text: Schema.optional(Schema.String),
  /** An output that has made the entry fire. It takes the place of `text` once a run has answered that. */
  next: Schema.optional(Schema.Struct({ atMs: Schema.Finite, text: Schema.String })),
})
export type Seen = typeof Seen.Type

/** What a watch starts from. */
export const firstSeen = ({ wait, faults, stdout }: Check): Seen => ({ wait, text: faults === 0 ? stdout : undefined })

export const knownText = ({ text, next }: Seen, answeredMs: number | undefined): string | undefined =>
  next && next.atMs === answeredMs ? next.text : text

export interface News {
  readonly result: "added" | "removed" | "found"
  readonly text: string
}

const linesOf = (text: string): Array<string> =>
  stripVTControlCharacters(text)
    .split(/\r?\n/)
    .filter((line) => line.trim() !== "")

/**
 * The lines of `after` that `before` lacks. Their common start and end are left out first, so that of lines that occur
 * again and again, such as the headers of comments, the copies that are given are those beside the news.
 */
const newLines = (before: ReadonlyArray<string>, after: ReadonlyArray<string>): Array<string> => {
  const most = Math.min(before.length, after.length)
  let [start, end] = [0, 0]
  while (start < most && before[start] === after[start]) start++
  while (start + end < most && before.at(-1 - end) === after.at(-1 - end)) end++
  return gained(before.slice(start, before.length - end), after.slice(start, after.length - end))
}

/** The lines that are new or, if none is, those that have gone. Lines that have only moved are no news. */
export const newsIn = (known: string | undefined, output: string): News | undefined => {
  if (known === output) return undefined
  const [before, after] = [linesOf(known ?? ""), linesOf(output)]
  const added = newLines(before, after)
  if (added.length > 0) return { result: known === undefined ? "found" : "added", text: added.join("\n") }
  const removed = newLines(after, before)
  return removed.length > 0 ? { result: "removed", text: removed.join("\n") } : undefined
}
