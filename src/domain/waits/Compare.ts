// Which lines of two outputs are the same ones, in a bounded time.
import * as TextDiff from "effect/TextDiff"
import { commonEnds, isList, type Lines } from "./Lines.ts"
import { step, type Steps } from "./WaitKind.ts"

/** Enough for some hundreds of lines that have changed places. Lines that only one side has cost none. */
const MAX_COMPARISONS = 200_000
/** How many copies of an output's first line are tried as the place to which it has scrolled. */
const MAX_SCROLL_TRIES = 50

/** For each line of the later output, its place in the earlier one, or `NEW`. */
export type Origins = Int32Array
export const NEW = -1

/** A line's second copy needs a second copy to match. */
const inAnyOrder = (before: Lines, after: Lines): Origins => {
  // The places of each line form a chain: `first` has the earliest that is not matched yet, and `next` the one after.
  const first = new Map<string, number>()
  const next = new Int32Array(before.length)
  for (let at = before.length - 1; at >= 0; at--) {
    const line = before[at] ?? ""
    next[at] = first.get(line) ?? NEW
    first.set(line, at)
  }
  return new Int32Array(after.length).map((_, at) => {
    const line = after[at] ?? ""
    const origin = first.get(line) ?? NEW
    if (origin !== NEW) first.set(line, next[origin] ?? NEW)
    return origin
  })
}

const placesShared = (lines: Lines, others: Lines): Array<number> => {
  const shared = new Set(others)
  return lines.map((_, at) => at).filter((at) => shared.has(lines[at] ?? ""))
}

function* inOrder(before: Lines, after: Lines): Steps<Origins | undefined> {
  const origins = new Int32Array(after.length).fill(NEW)
  const olds = yield* step(() => placesShared(before, after))
  if (olds.length === 0) return origins
  const news = yield* step(() => placesShared(after, before))
  let comparisons = 0
  // `TextDiff` cannot give up, but it ends at once when all lines are called equal.
  const isSame = (old: number, now: number): boolean => ++comparisons > MAX_COMPARISONS || before[old] === after[now]
  const edits = yield* step(() => TextDiff.diffWith(isSame)(olds, news, { maxEdits: 64 }))
  if (comparisons > MAX_COMPARISONS) return undefined
  let at = 0
  for (const { _tag, items } of edits) {
    if (_tag === "Equal") {
      for (const [offset, origin] of items.entries()) origins[news[at + offset] ?? 0] = origin
    }
    if (_tag !== "Delete") at += items.length
  }
  return origins
}

/**
 * Nothing if that takes too long. The common start and end are matched first, so that of lines that occur again and
 * again, such as the headers of comments, the new copies are those beside the news.
 */
export function* originsOf(before: Lines, after: Lines): Steps<Origins | undefined> {
  const [start, end] = yield* step(() => commonEnds(before, after))
  const olds = before.slice(start, before.length - end)
  const news = after.slice(start, after.length - end)
  const middle = isList(olds) && isList(news) ? yield* step(() => inAnyOrder(olds, news)) : yield* inOrder(olds, news)
  if (!middle) return undefined
  return new Int32Array(after.length).map((_, at) => {
    if (at < start) return at
    const origin = middle[at - start]
    if (origin === undefined) return at + before.length - after.length
    return origin === NEW ? NEW : origin + start
  })
}

/** How many lines both end `upper` and begin `lower`, where each has others too. */
const overlap = (upper: Lines, lower: Lines): number => {
  let at = Math.max(0, upper.length - lower.length)
  for (let tries = 0; tries < MAX_SCROLL_TRIES; tries++) {
    at = upper.indexOf(lower[0] ?? "", at + 1)
    if (at < 0) return 0
    if (upper.slice(at).every((line, offset) => line === lower[offset])) return upper.length - at
  }
  return 0
}

/**
 * The lines that came in at one end while others left at the other, as with `tail` and `git log -5`. `kept` is how many
 * lines the two have in common. An overlap of no more than half of those is chance.
 */
export const scrolledIn = (before: Lines, after: Lines, kept: number): Lines | undefined => {
  const up = overlap(before, after)
  const down = overlap(after, before)
  if (2 * Math.max(up, down) <= kept) return undefined
  return up >= down ? after.slice(up) : after.slice(0, -down)
}
