// The one line of a Markdown answer that a list or a card shows, as plain text.
import { brief } from "../Text.ts"
import { withoutReasoning } from "./Answer.ts"

const MAX_LENGTH = 300
/** A shorter sentence, such as "Done." or "Perfect!", says nothing. A byte's worth is much the same in every script. */
const MIN_BYTES = 12
/** A question that is shorter than this, with the line before it, is given that line too. */
const WITH_CONTEXT_LENGTH = 200
/** Only the ends of a long answer are looked at. */
const LOOKED_AT = 20_000

const CODE_BLOCK = /^ *(```|~~~)[^]*?(^ *\1.*|(?![^]))/gm
const NO_PROSE = /^(#+ |\||\[… \d+ |(\*\*|__)[^*_.!?]+\2:?$)/
const LIST_MARK = /^([-*+•]|\d+[.)])\s/
const ANNOUNCES = /[:：]$/
const ASKS = /[?？؟]/
const BETWEEN_SENTENCES = /(?<=[^\d\s]\S[.!?]|\d[!?]|\S\d\.)\s+(?=[^\p{Ll}])|(?<=[^.!?\P{Sentence_Terminal}])\s*/u

const plain = (line: string): string =>
  line
    .replace(/^(#+|>|[-*+•]|\d+[.)])\s+(\[[ x]\] )?/, "")
    .replace(/!?\[([^\]]*)\]\([^)]*\)/g, "$1")
    .replace(/\*\*|`|~~|<\/?(b|i|em|strong|p|br|details|summary)\s*\/?>/g, "")
    .replace(/(?<![\w*])([*_]{1,2})(?=\S)([^*]*?\S)\1(?![\w*.]\w|\w)/g, "$2")
    .trim()

const linesOf = (answer: string): Array<string> =>
  withoutReasoning(answer)
    .replace(CODE_BLOCK, "")
    .split("\n")
    .map((line) => line.trim().slice(0, LOOKED_AT))
    .filter((line) => /[\p{L}\p{N}]/u.test(line))

const proseIn = (lines: ReadonlyArray<string>): Array<string> => lines.filter((line) => !NO_PROSE.test(line)).map(plain)

/** A line that ends in a colon only announces what follows, unless it has a figure. */
const saysSomething = (sentence: string): boolean => {
  const bytes = Buffer.byteLength(sentence.replace(/\P{L}/gu, ""))
  return /\d/.test(sentence) ? bytes > 0 : bytes >= MIN_BYTES && !ANNOUNCES.test(sentence)
}

/** For an answer that is only a table, headings or code. A table's first row names its columns. */
const anyLine = (lines: ReadonlyArray<string>, answer: string): string => {
  const rows = lines.filter((line) => line.startsWith("|"))
  const row = (rows[1] ?? rows[0])?.split("|").map(plain).filter(Boolean).join(" · ")
  return row ?? plain(lines[0] ?? answer.replace(/^ *(```|~~~).*/gm, ""))
}

export const firstSentence = (answer = ""): string => {
  const start = answer.slice(0, LOOKED_AT)
  const lines = linesOf(start)
  const prose = proseIn(lines)
  const sentences = prose.flatMap((line) => line.split(BETWEEN_SENTENCES))
  const at = sentences.findIndex(saysSomething)
  const [first, next = ""] = at < 0 ? [] : sentences.slice(at)
  const telling = first && ANNOUNCES.test(first) ? `${first} ${next}` : first
  const hasTable = lines.some((line) => line.startsWith("|"))
  return brief(telling ?? (hasTable || prose.length === 0 ? anyLine(lines, start) : prose.join(" ")), MAX_LENGTH)
}

/** The line just before a question, unless that is a heading or belongs to a list or a table. */
const leadUpTo = (question: string, lines: ReadonlyArray<string>): string => {
  const before = lines[lines.findLastIndex((line) => plain(line) === question) - 1] ?? ""
  return NO_PROSE.test(before) || LIST_MARK.test(before) ? "" : plain(before)
}

/** Its last line that asks something or, with none, its last line of prose. One that announces choices is given with them. */
export const questionIn = (answer = ""): string => {
  const lines = linesOf(answer).slice(-LOOKED_AT / 100)
  const prose = proseIn(lines)
  const asking = prose.findLastIndex((line) => ASKS.test(line))
  const at = asking >= 0 ? asking : prose.findLastIndex((line) => ANNOUNCES.test(line))
  const question = at < 0 ? (prose.at(-1) ?? firstSentence(answer)) : (prose[at] ?? "")
  // A question comes at the end of its paragraph.
  if (question.length > MAX_LENGTH) return `…${question.slice(1 - MAX_LENGTH).toWellFormed()}`
  const choices = at >= 0 && /[?？؟:：]$/.test(question) ? prose.slice(at + 1) : []
  const asked = brief(`${question} ${choices.join(" / ")}`, MAX_LENGTH)
  const withContext = `${leadUpTo(question, lines)} ${asked}`.trim()
  return withContext.length <= WITH_CONTEXT_LENGTH ? withContext : asked
}
