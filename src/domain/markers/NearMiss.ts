// Lines that nearly are markers: why each is none and, where it was meant as one, the form that works.
import { gained } from "../Text.ts"
import type { Comment, Layout } from "./Comments.ts"
import { anyWord, isAiders, squeeze, wordOf } from "./Words.ts"

export interface NearMiss {
  readonly line: number
  readonly reason: string
  /** Present if it looks meant as a marker. */
  readonly attempt?: Attempt | undefined
}

export interface Attempt {
  /** Its line, trimmed. */
  readonly source: string
  /** The form that works. */
  readonly advice: string
}

export const IN_FENCE = "it is in a code fence"
export const NO_TEXT = "it has no text"
const IN_NOTEBOOK = "a notebook's cells are not read for markers"
const NOTEBOOK = /\.ipynb$/i

/** `start` is the text of the line's last comment, or else the line. */
export const whyNone = (line: string, start: string, prefixes: ReadonlyArray<string>): string | undefined => {
  const [, lead = "", word = "", sign = "", after = ""] =
    /^([^\p{L}\p{N}]{0,8})([\p{L}\p{N}_]+)([!?]?)(.?)/u.exec(start) ?? []
  const prefix = prefixes.find((known) => wordOf(known).toLowerCase() === word.toLowerCase())
  if (prefix && isAiders(prefix) && !lead) return `${prefix} has no bare form`
  if (prefix && !isAiders(prefix) && word !== wordOf(prefix)) return `markers are case-sensitive: write ${prefix}`
  const typed = squeeze(lead + word)
  if (prefix && prefixes.includes(typed)) return `${typed}${sign} must be followed by a space, not "${after}"`
  const signed = prefixes.flatMap((one) => [`${wordOf(one)}!`, `${wordOf(one)}?`]).find((one) => line.includes(one))
  if (signed && start !== line && start.includes(signed)) return `${signed} does not start its comment`
  if (signed) return `${signed} does not start a line, or a comment of this type of file, or it is in a string`
  return prefix && `"${typed}" is not one of the markers (${prefixes.join(", ")})`
}

/** The marker word with its `!` or `?`, where code and ordinary text would not have them so. */
const signedWordIn = (
  line: string,
  comment: Comment | undefined,
  isProse: boolean,
  word: string,
): string | undefined => {
  const find = (text: string, pattern: string, flags = ""): string | undefined =>
    new RegExp(`(?<![\\w.])${pattern}`, flags).exec(text)?.[0]
  if (comment)
    return (
      find(comment.text, `${word}[!?](?![.!?)\\]"'\`]|: *\\w+[;,]?$)`) ??
      find(comment.text, `(?:^${word}\\?(?= \\w)|${word}!(?=\\s|$))`, "i")
    )
  return (
    find(line, `(?:${word}!(?= +[^\\s=!<>&|?:+*/-])(?! as )|(?<=[#/;%"*-] ?)${word}\\?(?= \\w))`) ??
    find(line, `(?<=^|[#/] )${word}(?:!(?= \\w)|\\?(?= \\w+ \\w))`, "i") ??
    find(line, isProse ? `^${word}[!?]$` : `(?<=^|\\w )${word}!(?=(?:\\\\n)?(?:",?)?$)`)
  )
}

/** The near miss on a trimmed line that has a marker word and no marker, if there is a `reason` to give. */
export const nearMissOf = (
  { file, layout, prefixes }: { file: string; layout: Layout; prefixes: ReadonlyArray<string> },
  row: number,
  line: string,
  reason: string | undefined,
): NearMiss | undefined => {
  const word = anyWord(prefixes)
  const comment = layout.comments.get(row)?.findLast(({ text }) => new RegExp(word, "i").test(text))
  const typed = signedWordIn(line, comment, layout.text === "prose", word)
  if (typed === undefined) return reason === undefined ? undefined : { line: row + 1, reason }

  const listed = prefixes.map(wordOf).find((one) => one.toLowerCase() === typed.slice(0, -1).toLowerCase())
  const form = `${listed ?? typed.slice(0, -1)}${typed.slice(-1)} your request`
  if (NOTEBOOK.test(file)) {
    const advice = `Write "${form}" in a watched text file, and name the cell.`
    return { line: row + 1, reason: IN_NOTEBOOK, attempt: { source: line, advice } }
  }
  const advice = `Start a comment or a line${reason === IN_FENCE ? " outside the fence" : ""} with "${form}".`
  return { line: row + 1, reason: reason ?? `${typed} does not start its comment`, attempt: { source: line, advice } }
}

export type Attempted = NearMiss & { readonly attempt: Attempt }

export const attemptsIn = (misses: ReadonlyArray<NearMiss>): Array<Attempted> =>
  misses.filter((miss): miss is Attempted => miss.attempt !== undefined)

/** The attempts that a save added. One that was only edited, or typed further, is not added again. */
export const addedAttempts = (before: ReadonlyArray<NearMiss>, after: ReadonlyArray<NearMiss>): Array<Attempted> => {
  const [old, now] = [attemptsIn(before), attemptsIn(after)]
  const reasonsOf = (some: ReadonlyArray<NearMiss>): Array<string> => some.map(({ reason }) => reason)
  const sourcesOf = (some: ReadonlyArray<Attempted>): Array<string> => some.map(({ attempt }) => attempt.source)
  const reasons = new Set(gained(reasonsOf(old), reasonsOf(now)))
  const sources = new Set(gained(sourcesOf(old), sourcesOf(now)))
  return now.filter(({ reason, attempt }) => reasons.has(reason) && sources.has(attempt.source))
}
