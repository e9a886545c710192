// Reads the three words in an answer. When in doubt there is none, so that the user is told and the repeat goes on.
import * as RegExps from "effect/RegExp"
import * as Struct from "effect/Struct"

/** As the prompt explains them. */
export const MEANINGS = {
  NO_REPLY: "(you changed nothing, and have nothing to report)",
  NEEDS_YOU: "(you are blocked, or need the user to decide)",
  ALL_DONE: "(its goal is met, so this repeat should never run again)",
}
export type Word = keyof typeof MEANINGS
const WORDS = Struct.keys(MEANINGS)

/** What may stand round a word: emphasis, a heading's or a list's mark, brackets, emoji and tags. A cross says "not". */
const TRIMMING = String.raw`(?:[\s*_\x60#\-–—✓\p{Ps}\p{Pe}\p{Cf}\ufe0f]|(?![❌❎✖🚫])\p{Extended_Pictographic}|</?[\w|]+>){0,20}?`
/** A full stop also joins the parts of a name, so it needs a space. */
const SENTENCE_END = String.raw`(?<=(?!\.)\p{Sentence_Terminal}|\.[\s*_<)]|</\w+>)`
/** Such as "Status:". */
const ONE_WORD_LABEL = String.raw`^${TRIMMING}\p{L}{1,12}\**[:：]`
/** Some models escape the underscore, or leave it out. "ALL DONE" is what one says after any piece of work. */
const WORD = String.raw`(NO(?:\\?_| )REPLY|NEEDS(?:\\?_| )YOU|ALL\\?_DONE)(?![\p{L}\p{N}]|_\p{L})`
const ECHO = `(?:${Object.values(MEANINGS).map(RegExps.escape).join("|")})?`
const NOTHING_MORE = `${TRIMMING}${ECHO}[.!。！।]*${TRIMMING}$`

const pattern = (source: string): RegExp => new RegExp(source, "u")
const AT_END = pattern(`(?:^|${SENTENCE_END})${TRIMMING}${WORD}${NOTHING_MORE}`)
const AFTER_LABEL = pattern(`${ONE_WORD_LABEL}${TRIMMING}${WORD}${NOTHING_MORE}`)
const AS_OPENING = pattern(String.raw`(?:^|${SENTENCE_END})${TRIMMING}${WORD}[\s*_\x60\]:：–—,.!-]*`)
const AS_LABEL = pattern(String.raw`^${TRIMMING}${WORD}(?:${NOTHING_MORE}|[*_\x60]*(?:\s*[:：–—\]]| - )[\s*]*)`)

const QUOTED = /^( {0,3}>| {4}|\t)/
const OPEN_TASK = /\[ \]/
const FENCE = /^\s*(```|~~~)/
/** Some servers leave a model's reasoning in front of its answer, with or without the opening tag. */
const REASONING = /^[^]*?(?<!`)(<\/(think|thinking|reasoning|thought)>|<\|channel\|>final<\|message\|>)/

export interface Answer {
  /** Without the words. */
  readonly text: string
  readonly word: Word | undefined
  /** What follows the word, if that stood first or as a label. */
  readonly after?: string | undefined
}

interface Found {
  readonly word: Word
  /** The line without it. */
  readonly rest: string
  readonly after: string
}

export const withoutReasoning = (answer: string): string => answer.replace(REASONING, "")

/** Whether a line says something, as a rule, an emoji or a tag does not. */
export const isText = (line: string): boolean => /[\p{L}\p{N}]|```|~~~/u.test(line.replace(/<\/?[\w|]+>/g, ""))

const wordIn = (line: string, form: RegExp, allowed: ReadonlyArray<Word>): Found | undefined => {
  const match = /REPLY|YOU|DONE/.test(line) ? form.exec(line) : null
  const word = allowed.find((one) => one === match?.[1]?.replace(/\\_| /, "_"))
  if (!match || !word) return undefined
  const before = line.slice(0, match.index)
  const after = line.slice(match.index + match[0].length)
  // Even in code, a call for the user is safer heard than missed.
  const isInCode = before.split("`").length % 2 === 0 || (word !== "NEEDS_YOU" && match[0].includes("`"))
  return isInCode || OPEN_TASK.test(match[0]) ? undefined : { word, rest: (before + after).trim(), after }
}

/** The places of the lines that are the model's own words: not quoted, and in no block of code. */
const ownLines = (lines: ReadonlyArray<string>): Set<number> => {
  const own = new Set<number>()
  let isInBlock = false
  for (const [at, line] of lines.entries()) {
    if (FENCE.test(line)) isInBlock = !isInBlock
    else if (!isInBlock && !QUOTED.test(line)) own.add(at)
  }
  return own
}

/** The word on the first or the last line. After a colon, as in "Once they pass I will say:", `ALL_DONE` is only quoted. */
const wordAtEdge = (lines: ReadonlyArray<string>, at: number): Found | undefined => {
  const line = lines[at] ?? ""
  const found =
    wordIn(line, AT_END, WORDS) ??
    wordIn(line, AFTER_LABEL, ["NO_REPLY", "NEEDS_YOU"]) ??
    wordIn(line, AS_OPENING, ["NEEDS_YOU"])
  const before = found?.rest || lines.slice(0, at).findLast(isText)
  return found?.word === "ALL_DONE" && /[:：][\s*]*$/.test(before ?? "") ? undefined : found
}

/** `NEEDS_YOU` beats the other two, and those two together leave it in doubt. */
const meant = (found: ReadonlyArray<Found>): Word | undefined => {
  const words = new Set(found.map(({ word }) => word))
  if (words.has("NEEDS_YOU")) return "NEEDS_YOU"
  return words.size === 1 ? found[0]?.word : undefined
}

export const readAnswer = (answer: string): Answer => {
  const said = withoutReasoning(answer)
  const lines = said.split(/\r?\n/)
  const own = ownLines(lines)
  const found: Array<Found> = []
  const takeOut = (at: number, one: Found | undefined): Found | undefined => {
    if (!one || !own.has(at)) return undefined
    lines[at] = one.rest
    found.push(one)
    return one
  }
  /** A line that held only a word makes the one beside it the last, or the first. */
  const peel = (findEdge: () => number): void => {
    const at = findEdge()
    const taken = takeOut(at, wordAtEdge(lines, at))
    if (taken && !isText(taken.rest) && found.length < 2 * WORDS.length) peel(findEdge)
  }

  peel(() => lines.findLastIndex(isText))
  const isAtEnd = found.length > 0
  peel(() => lines.findIndex(isText))
  for (const at of own) takeOut(at, wordIn(lines[at] ?? "", AS_LABEL, ["NEEDS_YOU"]))
  if (found.length === 0) return { text: answer, word: undefined }

  const word = meant(found)
  const rest = lines.join("\n")
  const onItsLine = found.find((one) => one.word === word && isText(one.after))?.after
  const text = (answer.slice(0, answer.length - said.length) + rest).trim()
  return { text, word, after: onItsLine ?? (isAtEnd ? undefined : rest.trim()) }
}
