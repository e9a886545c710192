// The one three-way merge of lines. Unlike git's, it lets two changes touch, which is the usual case beside a marker.
import * as TextDiff from "effect/TextDiff"
import { gained } from "../Text.ts"

/** Bounds the time that a diff takes. Past it the diff is still right, but has larger hunks. */
export const MAX_EDITS = 200

/** How many hunks are looked for elsewhere in the present text. Each costs a diff of the whole file. */
const MAX_COMPARED = 40

export const FIRST_MARK = "<<<<<<< the user's work"

/** Where both sides changed the same lines: those that are there `stay`, the `change` wins, or both get conflict `marks`. */
export type AtOverlap = "stay" | "change" | "marks"

/** Replaces the base's lines from `start` up to `end`. They start at `at` in the new text. All count from 0. */
interface Hunk {
  readonly start: number
  readonly end: number
  readonly at: number
  readonly lines: ReadonlyArray<string>
  /** It is in the present text, and not part of the change. */
  readonly isPresent: boolean
}

const hunksBetween = (from: string, to: string, isPresent: boolean): Array<Hunk> =>
  TextDiff.hunks(TextDiff.lines(from, to, { maxEdits: MAX_EDITS }), { context: 0 }).map((hunk) => ({
    start: hunk.beforeStart,
    end: hunk.beforeStart + hunk.beforeLines,
    at: hunk.afterStart,
    lines: hunk.lines.flatMap(({ _tag, text }) => (_tag === "Delete" ? [] : [text])),
    isPresent,
  }))

const hasWord = (line: string): boolean => /\w/.test(line)

/**
 * Hunks that only touch do not overlap. The exceptions are two that add lines in one place, whose order is anybody's
 * guess, and two that add the same line, as when the user has put back part of what a job deleted.
 * A hunk that starts at `textEnd` or later adds to the end of the text.
 */
const overlap = (a: Hunk, b: Hunk, textEnd: number): boolean => {
  if (a.start < b.end && b.start < a.end) return true
  if (a.start === b.start && a.end === b.end) return true
  const appends = ({ start, lines }: Hunk): boolean => start >= textEnd && lines.length > 0
  if (appends(a) && appends(b)) return true
  const words = b.lines.filter(hasWord)
  return (a.start === b.end || b.start === a.end) && gained(a.lines, words).length < words.length
}

/** Whether the present text has this hunk already, alone or along with a change to the lines beside it. */
const isMadeBy = (hunk: Hunk, present: Hunk): boolean => {
  if (hunk.start !== present.start && hunk.end !== present.end) return false
  const text = hunk.lines.join("")
  const presentText = present.lines.join("")
  if (hunk.start === present.start && hunk.end === present.end && text === presentText) return true
  const isAtStart = hunk.start === present.start && hunk.end <= present.end && presentText.startsWith(text)
  const isAtEnd = hunk.end === present.end && hunk.start >= present.start && `\n${presentText}`.endsWith(`\n${text}`)
  return hasWord(text) && (isAtStart || isAtEnd)
}

/** In order. A group of more than one hunk is an overlap. */
const grouped = (hunks: ReadonlyArray<Hunk>, textEnd: number): Array<Array<Hunk>> => {
  const groups: Array<Array<Hunk>> = []
  for (const hunk of hunks.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    const group = groups.at(-1)
    if (group?.some((other) => other.isPresent !== hunk.isPresent && overlap(other, hunk, textEnd))) group.push(hunk)
    else groups.push([hunk])
  }
  return groups
}

/** The base's lines from `start` up to `end`, with these hunks made. */
const withHunks = (base: ReadonlyArray<string>, hunks: ReadonlyArray<Omit<Hunk, "at">>, start: number, end: number) => {
  let text = ""
  let next = start
  for (const hunk of hunks) {
    text += base.slice(next, hunk.start).join("") + hunk.lines.join("")
    next = hunk.end
  }
  return text + base.slice(next, end).join("")
}

const distance = (from: string, to: string): number =>
  TextDiff.lines(from, to, { maxEdits: MAX_EDITS }).reduce(
    (sum, { _tag, items }) => (_tag === "Equal" ? sum : sum + items.length),
    0,
  )

/**
 * Where lines such as `}` repeat, two diffs can put one change at different places. So a hunk whose new lines the present
 * text has too is judged by distance: it is `made` if all of it brings the base nearer, and `unclear` if only some does.
 */
const madeElsewhere = (
  base: ReadonlyArray<string>,
  hunks: ReadonlyArray<Hunk>,
  presentHunks: ReadonlyArray<Hunk>,
  present: string,
) => {
  const old = new Set(base)
  const added = new Set(presentHunks.flatMap(({ lines }) => lines))
  const linesOut = ({ start, end }: Hunk): Array<string> => base.slice(start, end)
  const removed = new Set(presentHunks.flatMap(linesOut))
  const isLikely = (hunk: Hunk): boolean => {
    const fresh = hunk.lines.filter((line) => !old.has(line))
    if (fresh.length > 0) return fresh.every((line) => added.has(line))
    const removedWords = linesOut(hunk).filter(hasWord)
    return hunk.lines.every((line) => added.has(line)) && removedWords.every((line) => removed.has(line))
  }
  const likely = hunks.filter(isLikely).slice(0, MAX_COMPARED)
  const apart = likely.length > 0 ? distance(base.join(""), present) : 0
  const judged = Object.groupBy(likely, (hunk) => {
    const nearer = apart - distance(withHunks(base, [hunk], 0, base.length), present)
    const size = hunk.lines.length + linesOut(hunk).length
    if (nearer === size) return "made"
    return nearer > 0 ? "unclear" : "apart"
  })
  return { made: judged.made ?? [], unclear: judged.unclear ?? [] }
}

/** One hunk in the place of several that overlap. */
const resolved = (
  base: ReadonlyArray<string>,
  group: ReadonlyArray<Hunk>,
  how: AtOverlap,
  eol: string,
): Omit<Hunk, "at"> => {
  const start = Math.min(...group.map((hunk) => hunk.start))
  const end = Math.max(...group.map((hunk) => hunk.end))
  const side = (isPresent: boolean): string => {
    const own = group.filter((hunk) => hunk.isPresent === isPresent)
    return withHunks(base, own, start, end)
  }
  const marked = [FIRST_MARK + eol, side(true), `=======${eol}`, side(false), `>>>>>>> the other version${eol}`]
  return { start, end, isPresent: false, lines: how === "marks" ? marked : [side(how === "stay")] }
}

const linesName = ({ at, lines }: Hunk): string => (lines.length > 1 ? `${at + 1}-${at + lines.length}` : `${at + 1}`)

/** None for a text that has both kinds, or no line end at all. */
const lineEndOf = (text: string): string | undefined => {
  const hasCrlf = text.includes("\r\n")
  const hasLf = /(?<!\r)\n/.test(text)
  if (hasCrlf === hasLf) return undefined
  return hasCrlf ? "\r\n" : "\n"
}

/** The lines of `present` that differ from `before` in more than their line ends, such as `3-4`. */
export const changedLines = (before: string, present: string): Array<string> =>
  hunksBetween(before.replaceAll("\r\n", "\n"), present.replaceAll("\r\n", "\n"), true).map(linesName)

export interface MergedText {
  readonly text: string
  /** The lines of the present text that overlap the change, such as `3-4`. */
  readonly overlaps: ReadonlyArray<string>
}

/** Makes the change from `before` to `after` in the `present` text, which keeps its own kind of line end. */
export const mergedText = (before: string, after: string, present: string, how: AtOverlap): MergedText => {
  const eol = lineEndOf(present) ?? "\n"
  const isConverted = lineEndOf(present) !== undefined && (lineEndOf(before) ?? eol) !== eol
  // With a line end added to each text, adding a line to a file that lacks its last one does not change the line above.
  const prepared = (text: string): string => (isConverted ? text.replace(/\r?\n/g, eol) : text) + eol
  const base = prepared(before)
  const presentHunks = hunksBetween(base, present + eol, true)
  const lines = base.split(/(?<=\n)/)
  const unmatched = hunksBetween(base, prepared(after), false).filter(
    (hunk) => !presentHunks.some((one) => isMadeBy(hunk, one)),
  )
  const { made, unclear } = madeElsewhere(lines, unmatched, presentHunks, present + eol)
  const skipped = how === "stay" ? [...made, ...unclear] : made
  const toMake = unmatched.filter((hunk) => !skipped.includes(hunk))
  // Where the added line end makes a line of its own, that line is no part of the text.
  const textEnd = lines.at(-1) === eol ? lines.length - 1 : lines.length
  const groups = grouped([...presentHunks, ...toMake], textEnd)
  const hunks = groups.flatMap((group) => (group.length > 1 ? [resolved(lines, group, how, eol)] : group))
  const clashing = groups.filter(({ length }) => length > 1).flat()
  const inTheWay = [...clashing.filter(({ isPresent }) => isPresent), ...unclear]
  const text = withHunks(lines, hunks, 0, lines.length)
  return { text: text.endsWith(eol) ? text.slice(0, -eol.length) : text, overlaps: inTheWay.map(linesName) }
}
