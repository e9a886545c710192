// Tells a comment by its look alone, with no knowledge of the language: a sign, and then a marker word.
import type { Comment, Layout } from "./Comments.ts"

/** A run of punctuation, or one of the few words that start a comment, after a space and before a word. */
const SIGN = /(?<!\S)(?:[^\s\p{L}\p{N}]{1,6}\s*|(?:@?(?:rem|REM)|dnl|NB\.)\s+)(?=[\p{L}\p{N}])/gu
/** Brackets and these operators are code in any language, except that XQuery starts a comment with `(:`. */
const NO_SIGN = /^(?!\(:$)[()[\]},=<>?:&+`]+$/
const ESCAPED = /^\\./
/** The signs that are usual enough to start a second comment inside any other. */
const USUAL = /^(?:#+|\/\/+|--|;+|%+|\{?\/\*+|<!--|\{#|\(\*|\{-)$/
/** A generated line can have thousands, and each is compared with all its strings. */
const MAX_CANDIDATES = 20
const MIRRORED: Readonly<Record<string, string>> = { "(": ")", "[": "]", "{": "}", "<": ">", "!": "" }

/** A sign that opens a block is closed by its mirror image, as `(*` is by `*)`. */
const withoutCloser = (sign: string, text: string): string => {
  if (!/^[([{<]|^[/#][*|=+]/.test(sign)) return text
  const closer = Array.from(sign.replace("**", "*"), (one) => MIRRORED[one] ?? one).reverse()
  const end = text.indexOf(closer.join(""))
  return end < 0 ? text : text.slice(0, end).trim()
}

interface Candidate extends Pick<Comment, "source" | "text"> {
  readonly sign: string
  readonly column: number
}

/** The first place where a sign comes right before what `startsMarker`, and is one that `isSign`. */
const candidateIn = (
  line: string,
  startsMarker: RegExp,
  isSign: (sign: string, column: number) => boolean,
): Candidate | undefined => {
  const candidates = Array.from(line.matchAll(SIGN))
    .filter(({ 0: lead, index }) => startsMarker.test(line.slice(index + lead.length)))
    .slice(0, MAX_CANDIDATES)
    .map(({ 0: lead, index }) => ({ sign: lead.trim(), column: index, rest: line.slice(index + lead.length).trim() }))
  const found = candidates.find(({ sign, column }) => isSign(sign, column))
  if (!found) return undefined
  const { sign, column, rest } = found
  return { sign, column, source: line.slice(column).trim(), text: withoutCloser(sign, rest) }
}

const isInQuotes = (before: string): boolean => ['"', "`"].some((quote) => before.split(quote).length % 2 === 0)

/** A comment that starts inside another, as after `# noqa`, unless that one only quotes it. */
const secondIn = ({ source, text }: Comment, startsMarker: RegExp): Array<Comment> => {
  const isSign = (sign: string, column: number): boolean =>
    (USUAL.test(sign) || source.startsWith(`${sign} `)) && !isInQuotes(text.slice(0, column))
  const found = candidateIn(text, startsMarker, isSign)
  return found ? [{ source: source.slice(source.lastIndexOf(found.source)), text: found.text, isAlone: false }] : []
}

/**
 * The comments of a line that the layout lacks, and that start with a marker word and its `!` or `?`. One in a string
 * that ends on this line is none. One in a longer string, or under a sign that its language lacks, is unclear.
 */
export const commentsByLook = (line: string, row: number, layout: Layout, startsMarker: RegExp): Array<Comment> => {
  const known = layout.comments.get(row) ?? []
  const stringAt = (column: number) => layout.strings.get(row)?.find(({ from, to }) => from <= column && column < to)
  const isSign = (sign: string, column: number): boolean => {
    const isInComment = known.some(({ source }) => source.includes(line.slice(column).trim()))
    const endsHere = (stringAt(column + sign.length)?.to ?? Infinity) < Infinity
    return !NO_SIGN.test(sign) && !ESCAPED.test(sign) && !isInComment && !endsHere
  }
  const seconds = known.flatMap((comment) => secondIn(comment, startsMarker))
  const found = candidateIn(line, startsMarker, isSign)
  if (!found) return seconds
  const { source, text, column, sign } = found
  const isClear = layout.isGuess === true && layout.text !== "prose" && !stringAt(column + sign.length)
  return [...seconds, { source, text, isAlone: line.slice(0, column).trim() === "", isUnclear: !isClear }]
}
