// Where a text has its comments and strings, by the syntax of its language.
import { END, type Language, languageOf } from "./Languages.ts"

export interface Comment {
  /** Its part of one line, with the signs. */
  readonly source: string
  readonly text: string
  /** No code comes before it on the line. */
  readonly isAlone: boolean
  /** It only looks like a comment: the language as we know it has none there. */
  readonly isUnclear?: boolean
}

/** The columns that a string takes of one line. `to` is `Infinity` if it goes on in the next. */
interface Span {
  readonly from: number
  readonly to: number
}

export interface Layout extends Pick<Language, "text" | "isGuess"> {
  /** By line, counted from 0. */
  readonly comments: ReadonlyMap<number, ReadonlyArray<Comment>>
  readonly strings: ReadonlyMap<number, ReadonlyArray<Span>>
  /** The lines that start inside a string. */
  readonly quoted: ReadonlySet<number>
}

/** What doubles or decorates a sign, as in `///`, `;;` and the star that starts each line of a block. */
const DECORATION = /^[/#;%!*|'-]*\s*/

/** A comment's one group is its body. */
const tokensOf = ({ line = [], block = [], literals }: Language): RegExp => {
  const blocks = block.map(([open, close], at) => `${open}(?<block${at}>[^]*?)(?:${close}|${END})`)
  const lines = line.map((sign, at) => `${sign}(?<line${at}>.*)`)
  return new RegExp([...blocks, ...lines, `(?<literal>${[...literals, "\\\\."].join("|")})`].join("|"), "gm")
}

const addTo = <A>(rows: Map<number, Array<A>>, row: number, one: A): void => {
  const onLine = rows.get(row) ?? []
  onLine.push(one)
  rows.set(row, onLine)
}

export const layoutOf = (file: string, lines: ReadonlyArray<string>): Layout => {
  const language = languageOf(file)
  const comments = new Map<number, Array<Comment>>()
  const strings = new Map<number, Array<Span>>()
  const quoted = new Set<number>()
  let row = 0
  let rowStart = 0
  const rowEnd = (): number => rowStart + (lines[row]?.length ?? 0)
  for (const { 0: token, index, groups = {} } of lines.join("\n").matchAll(tokensOf(language))) {
    while (index > rowEnd()) {
      rowStart = rowEnd() + 1
      row++
    }
    const column = index - rowStart
    const pieces = token.split("\n")
    if (groups["literal"] !== undefined) {
      for (const [offset, piece] of pieces.entries()) {
        const from = offset === 0 ? column : 0
        addTo(strings, row + offset, { from, to: offset < pieces.length - 1 ? Infinity : from + piece.length })
        if (offset > 0) quoted.add(row + offset)
      }
      continue
    }
    const body = Object.values(groups).join("").split("\n")
    const isFirst = /^\s*\{?$/.test(lines[row]?.slice(0, column) ?? "")
    for (const [offset, source] of pieces.entries()) {
      const text = (body[offset] ?? "").trim().replace(DECORATION, "")
      addTo(comments, row + offset, { source: source.trim(), text, isAlone: isFirst || offset > 0 })
    }
  }
  return { comments, strings, quoted, text: language.text, isGuess: language.isGuess }
}
