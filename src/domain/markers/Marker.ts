// Finds the markers in a file's text, and the lines that nearly are.
import { gained } from "../Text.ts"
import { besideIn, type Neighbours } from "./Beside.ts"
import { type Comment, type Layout, layoutOf } from "./Comments.ts"
import { attemptsIn, IN_FENCE, type NearMiss, nearMissOf, NO_TEXT, whyNone } from "./NearMiss.ts"
import { goesOnIn, isOpenSentence, isPlainText } from "./Prose.ts"
import { commentsByLook } from "./Signs.ts"
import { anyWord, isAiders, patternOf, squeeze } from "./Words.ts"

export { type NearMiss, squeeze }

export interface Marker extends Neighbours {
  /** The request, with one line for each line of the marker. */
  readonly text: string
  readonly question: boolean
  /** `LLM! …`, or a plain `// LLM …` comment, which is no job of its own. A bare marker and a question have no form. */
  readonly form?: "bang" | "note" | undefined
  /** Counted from 1, both included. */
  readonly line: number
  readonly endLine: number
  /** Its lines as they were typed, trimmed, and without any code before them. */
  readonly source: ReadonlyArray<string>
  /** Those of `source` that have no marker word, and belong to it because they were typed with it. */
  readonly joined: ReadonlyArray<string>
  /** The start of the code around it, which tells markers with the same text apart. */
  readonly anchor: string
  /** A sentence of prose runs into it, or on from it. */
  readonly isInSentence: boolean
  /** Present if what it stands in may be no comment. */
  readonly isUnclear?: true | undefined
}

interface Parsed {
  readonly markers: ReadonlyArray<Marker>
  readonly misses: ReadonlyArray<NearMiss>
}

type Part = Pick<Comment, "source" | "text">

/** A line with a marker word. Its text may be empty. */
interface Head extends Part {
  readonly prefix: string
  readonly sign: string
  readonly comment?: Comment
  /** The word ends the comment, so the request may start on a line above. */
  readonly isAtEnd?: boolean
}

const ANCHOR_CHARS = 40
/** The most lines that join a marker on one side. */
const MAX_JOINED = 100
const MARKDOWN = /\.(md|mdx|markdown)$/i
const FENCE = /^(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?![^`]*`)|~{3,})(.*)/s
const ASSIGNMENT = /^(?:[-+*/|&?:]|\|\||\?\?|::)?=|^<-\s/
const CLOSERS = [
  ["{/*", /\*\/\s*\}$/],
  ["/*", /\*\/$/],
  ["<!--", /-->$/],
] as const

export const splitLines = (text: string): Array<string> => text.split(/\r\n?|\n/)

export const trimmedLines = (text: string): Array<string> => splitLines(text).map((line) => line.trim())

export const requestLines = ({ text }: Pick<Marker, "text">): Array<string> => text.split("\n").map(squeeze)

/** Markers of different kinds are different markers, whatever their text. */
export const kindOf = ({ question, form }: Pick<Marker, "question" | "form">): "question" | "bang" | "note" | "bare" =>
  question ? "question" : (form ?? "bare")

/** Whether it has a `!` or a `?`, which ordinary text never has by chance. */
export const hasSign = ({ question, form }: Marker): boolean => question || form === "bang"

/** A text that does not match this holds no marker. */
export const keywords = (prefixes: ReadonlyArray<string>): RegExp => new RegExp(`${anyWord(prefixes)}(?!\\w)`, "i")

/** Gives a function that reads a trimmed line, which has these comments, as the head of a marker. */
const headReader = (
  prefixes: ReadonlyArray<string>,
): ((line: string, comments: ReadonlyArray<Comment>) => Head | undefined) => {
  const patterns = prefixes
    .toSorted((a, b) => b.length - a.length)
    .map((prefix) => ({
      prefix,
      atStart: isAiders(prefix)
        ? new RegExp(`^${patternOf(prefix)}(?:([!?])|:|(?=\\s|$))(.*)$`, "is")
        : new RegExp(`^${patternOf(prefix)}([!?]?)(\\s.*)?$`, "s"),
      atEnd: isAiders(prefix) ? new RegExp(`(?<=^|\\s)${patternOf(prefix)}([!?]?)$`, "i") : undefined,
      closer: CLOSERS.find(([opener]) => prefix.startsWith(opener))?.[1] ?? "",
    }))

  const startOf = (line: string): Array<Head> =>
    patterns.flatMap(({ prefix, atStart, closer }) => {
      const [found, sign = "", rest = ""] = atStart.exec(line) ?? []
      return found ? [{ prefix, sign, source: line, text: rest.replace(closer, "").trim() }] : []
    })
  const endOf = (line: string): Array<Head> =>
    patterns.flatMap(({ prefix, atEnd }) => {
      const found = atEnd?.exec(line)
      const text = line.slice(0, found?.index).trim()
      return found ? [{ prefix, sign: found[1] ?? "", source: line, text, isAtEnd: true }] : []
    })

  return (line, comments) => {
    const inComments = comments.flatMap((comment) =>
      [...endOf(comment.text), ...startOf(comment.text)].map((head) => ({ ...head, comment, source: comment.source })),
    )
    return (
      inComments.find(({ sign, comment }) => sign && !comment.isUnclear) ??
      startOf(line).find(({ prefix, sign }) => sign || !isAiders(prefix)) ??
      inComments[0]
    )
  }
}

/** Whether each trimmed line is in a code fence, which only a fence of its own kind and length or more closes. */
const fenced = (lines: ReadonlyArray<string>): Array<boolean> => {
  let open: string | undefined
  return lines.map((line) => {
    const [, fence, info] = FENCE.exec(line) ?? []
    if (open === undefined) open = fence
    else if (fence?.startsWith(open) && !info) open = undefined
    return open !== undefined
  })
}

/** What the lines beside a marker can be to it. `raw` are the file's lines with their indentation. */
const surroundings = (raw: ReadonlyArray<string>, { comments, quoted, text }: Layout) => {
  const lineAt = (row: number): Part => ({ source: raw[row]?.trim() ?? "", text: raw[row]?.trim() ?? "" })
  const indentAt = (row: number): number | undefined => raw[row]?.search(/\S/)
  const commentAt = (row: number): Comment | undefined => comments.get(row)?.find(({ isAlone }) => isAlone)
  const isText = (row: number): boolean =>
    text === "prose" || quoted.has(row) || (text === "markup" && isPlainText(lineAt(row).text))

  const run = (from: number, step: number, partAt: (row: number) => Part | false | undefined): Array<Part> => {
    const parts: Array<Part> = []
    while (parts.length < MAX_JOINED) {
      const part = partAt(from + step * parts.length)
      if (!part) break
      parts.push(part)
    }
    return parts
  }

  /** The lines that may go on with a marker that ends on `row`: comments, or text that a formatter has wrapped. */
  const below = (row: number, { comment, sign }: Head): Array<Part> => {
    if (comment) return run(row + 1, 1, commentAt)
    if (text === "prose")
      return sign ? run(row + 1, 1, (at) => goesOnIn(lineAt(at - 1).text, lineAt(at).text) && lineAt(at)) : []
    const wrapped = run(row + 1, 1, (at) => isText(at) && indentAt(at) === indentAt(row) && lineAt(at))
    return text === "markup" && /^[<{]/.test(lineAt(row + 1 + wrapped.length).text) ? wrapped : []
  }

  const isInSentence = (first: number, last: number): boolean => {
    if (comments.has(first)) return commentAt(first) !== undefined && isOpenSentence(commentAt(first - 1)?.text ?? "")
    const isAfterListItem = /^([-*+]|\d+[.)])\s/.test(lineAt(first - 1).text) && indentAt(first) === indentAt(first - 1)
    const runsIn = isText(first - 1) && !isAfterListItem && isOpenSentence(lineAt(first - 1).text)
    return runsIn || (isText(last + 1) && goesOnIn(lineAt(last).text, lineAt(last + 1).text))
  }

  return { below, above: (row: number): Array<Part> => run(row - 1, -1, commentAt), isInSentence }
}

/** `isTyped` says whether a line beside a marker was typed with it. By default every line that can be joined is. */
export const parseMarkers = (
  file: string,
  text: string,
  prefixes: ReadonlyArray<string>,
  isTyped: (source: string) => boolean = () => true,
): Parsed => {
  const hasKeyword = keywords(prefixes)
  if (!hasKeyword.test(text)) return { markers: [], misses: [] }
  const raw = splitLines(text.replace(/^\ufeff/, ""))
  const lines = raw.map((line) => line.trim())
  const inFence = MARKDOWN.test(file) ? fenced(lines) : []
  const layout = layoutOf(
    file,
    raw.map((line, row) => (inFence[row] ? "" : line)),
  )
  const around = surroundings(raw, layout)
  const readHead = headReader(prefixes)
  const misses: Array<NearMiss> = []
  const miss = (row: number, reason: string | undefined): void => {
    const found = nearMissOf({ file, layout, prefixes }, row, lines[row] ?? "", reason)
    if (found) misses.push(found)
  }
  const startsMarker = new RegExp(`^${anyWord(prefixes)}[!?]`, "i")

  const heads = new Map<number, Head>()
  for (const [row, line] of lines.entries()) {
    if (!hasKeyword.test(line)) continue
    const comments = layout.comments.get(row) ?? []
    const head = readHead(line, [...comments, ...commentsByLook(raw[row] ?? "", row, layout, startsMarker)])
    if (head === undefined) miss(row, whyNone(line, comments.at(-1)?.text ?? line, prefixes))
    else if (inFence[row]) miss(row, IN_FENCE)
    else if (ASSIGNMENT.test(head.text)) miss(row, "it is an assignment")
    else heads.set(row, head)
  }

  const markers: Array<Omit<Marker, keyof Neighbours>> = []
  const code = [...lines]
  let firstFree = 0
  /** Takes parts up to the first that is old or another marker's. An empty comment counts only between two others. */
  const typedOf = (parts: ReadonlyArray<Part>, from: number, step: number): Array<Part> => {
    const isTaken = (row: number): boolean => row < firstFree || heads.has(row)
    const end = parts.findIndex((part, at) => isTaken(from + step * at) || (part.text && !isTyped(part.source)))
    const typed = end < 0 ? parts : parts.slice(0, end)
    return typed.slice(0, typed.findLastIndex((part) => part.text) + 1)
  }

  for (const [row, head] of heads) {
    if (row < firstFree) continue
    const { prefix, sign, comment } = head
    const isAlike = (other: Head): boolean =>
      other.prefix === prefix &&
      other.sign === sign &&
      other.comment?.isAlone === (comment && true) &&
      !other.comment?.isUnclear === !comment?.isUnclear
    const own = [head]
    for (let next = heads.get(row + 1); next && isAlike(next); next = heads.get(row + own.length)) own.push(next)
    const after = row + own.length
    const above = head.isAtEnd && comment?.isAlone ? typedOf(around.above(row), row - 1, -1).reverse() : []
    const below = typedOf(around.below(after - 1, head), after, 1)
    const parts = [...above, ...own, ...below]
    const request = parts.flatMap((part) => part.text || []).join("\n")
    // For aider, the word alone means "do what the notes say".
    if (!request && !(sign && comment && isAiders(prefix))) {
      miss(row, NO_TEXT)
      continue
    }
    const [start, end] = [row - above.length, after + below.length]
    firstFree = end
    for (const [at, { source }] of parts.entries()) code[start + at] = lines[start + at]?.replace(source, "") ?? ""
    markers.push({
      text: (request || head.source).replaceAll("\u00a0", " "),
      question: sign === "?",
      form: sign === "!" ? "bang" : !sign && comment ? "note" : undefined,
      line: start + 1,
      endLine: end,
      source: parts.flatMap((part) => (part.text || part === head ? [part.source] : [])),
      joined: [...above, ...below].flatMap((part) => (part.text ? [part.source] : [])),
      anchor: [lines[start - 1], lines[end]].map((line = "") => line.slice(0, ANCHOR_CHARS)).join("\n"),
      isInSentence: !heads.has(start - 1) && around.isInSentence(start, end - 1),
      isUnclear: comment?.isUnclear || undefined,
    })
  }
  const besideAt = besideIn(markers.length > 0 ? code : [])
  return {
    markers: markers.map((marker) => ({ ...marker, ...besideAt(marker.line - 1) })),
    misses: misses.sort((a, b) => a.line - b.line),
  }
}

/** The lines, trimmed, by which a write could bring a marker: new ones that start like one, and those of a new marker or attempt. */
export const linesBrought = (
  file: string,
  before: string,
  after: string,
  prefixes: ReadonlyArray<string>,
): Array<string> => {
  const fresh = (linesIn: (text: string) => Array<string>): Array<string> => gained(linesIn(before), linesIn(after))
  const startsLikeOne = (line: string): boolean => prefixes.some((prefix) => squeeze(line).startsWith(prefix))
  const sourcesIn = (text: string): Array<string> => {
    const { markers, misses } = parseMarkers(file, text, prefixes)
    return [...markers.flatMap(({ source }) => source), ...attemptsIn(misses).map(({ attempt }) => attempt.source)]
  }
  return [
    ...fresh((text) => trimmedLines(text).filter(startsLikeOne)),
    // Taking a code fence away makes markers of lines that were there.
    ...fresh(sourcesIn),
  ]
}
