// Finds the markers in a file's text, and the lines that nearly are.
import { escape } from "effect/RegExp"
import { gained } from "../Text.ts"

export interface Marker {
  /** The request, with one line for each line of the marker. */
  readonly text: string
  readonly question: boolean
  /** Counted from 1, both included. */
  readonly line: number
  readonly endLine: number
  /** Its lines as they were typed, trimmed. */
  readonly source: ReadonlyArray<string>
  /** The start of the code around it, which tells markers with the same text apart. */
  readonly anchor: string
}

export interface NearMiss {
  readonly line: number
  readonly reason: string
}

interface Parsed {
  readonly markers: ReadonlyArray<Marker>
  readonly misses: ReadonlyArray<NearMiss>
}

interface MarkerLine {
  readonly prefix: string
  readonly question: boolean
  readonly text: string
}

const ANCHOR_CHARS = 40
const MARKDOWN = /\.(md|mdx|markdown)$/i
const FENCE = /^(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?![^`]*`)|~{3,})(.*)/s
const ASSIGNMENT = /^(?:[-+*/|&?:]|\|\||\?\?|::)?=|^<-\s/
const CLOSERS = [
  ["{/*", /\*\/\s*\}$/],
  ["/*", /\*\/$/],
  ["<!--", /-->$/],
] as const

export const splitLines = (text: string): Array<string> => text.split(/\r\n?|\n/)

/** Any run of white space counts as one space, so `//<tab>LLM` is the marker `// LLM`. */
export const squeeze = (text: string): string => text.trim().replace(/\s+/g, " ")

export const requestLines = ({ text }: Pick<Marker, "text">): Array<string> => text.split("\n").map(squeeze)

const wordOf = (prefix: string): string => prefix.replace(/^[^\p{L}\p{N}]+(?=[\p{L}\p{N}])/u, "")

/** The last word of each prefix. A file that holds none of them holds no marker. */
export const keywords = (prefixes: ReadonlyArray<string>): Array<string> =>
  prefixes.map((prefix) => prefix.slice(prefix.lastIndexOf(" ") + 1))

/** Gives a function that reads a trimmed line as a marker, whose text may be empty. */
const lineReader = (prefixes: ReadonlyArray<string>): ((line: string) => MarkerLine | undefined) => {
  const patterns = prefixes
    .toSorted((a, b) => b.length - a.length)
    .map((prefix) => ({
      prefix,
      pattern: new RegExp(`^${prefix.split(" ").map(escape).join("\\s+")}(\\??)(\\s.*)?$`, "s"),
      closer: CLOSERS.find(([opener]) => prefix.startsWith(opener))?.[1] ?? "",
    }))
  return (line) => {
    for (const { prefix, pattern, closer } of patterns) {
      const match = pattern.exec(line)
      if (match) return { prefix, question: match[1] === "?", text: (match[2] ?? "").replace(closer, "").trim() }
    }
    return undefined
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

const nearMiss = (line: string, prefixes: ReadonlyArray<string>): string | undefined => {
  const [, lead = "", word = "", after = ""] = /^([^\p{L}\p{N}]{0,8})([\p{L}\p{N}_]+)(.?)/u.exec(line) ?? []
  const prefix = prefixes.find((known) => wordOf(known).toLowerCase() === word.toLowerCase())
  if (prefix === undefined) return undefined
  if (word !== wordOf(prefix)) return `markers are case-sensitive: write ${prefix}`
  const typed = squeeze(lead + word)
  return prefixes.includes(typed)
    ? `${typed} must be followed by a space, not "${after}"`
    : `"${typed}" is not one of the markers (${prefixes.join(", ")}); add it to llmiterate.markers`
}

export const parseMarkers = (file: string, text: string, prefixes: ReadonlyArray<string>): Parsed => {
  const lines = splitLines(text).map((line) => line.trim())
  const inFence = MARKDOWN.test(file) ? fenced(lines) : []
  const read = lineReader(prefixes)
  const misses: Array<NearMiss> = []
  const spans: Array<{ first: MarkerLine; texts: Array<string>; start: number; end: number }> = []

  for (const [index, line] of lines.entries()) {
    const miss = (reason: string | undefined): unknown => reason && misses.push({ line: index + 1, reason })
    const request = read(line)
    const span = spans.at(-1)
    if (request === undefined) miss(nearMiss(line, prefixes))
    else if (inFence[index]) miss("it is in a code fence")
    else if (ASSIGNMENT.test(request.text)) miss("it is an assignment")
    else if (span?.end === index && span.first.prefix === request.prefix && span.first.question === request.question) {
      span.texts.push(request.text)
      span.end++
    } else if (request.text === "") miss("it has no text")
    else spans.push({ first: request, texts: [request.text], start: index, end: index + 1 })
  }

  const markers = spans.map(({ first, texts, start, end }) => ({
    text: texts.filter(Boolean).join("\n").replaceAll("\u00a0", " "),
    question: first.question,
    line: start + 1,
    endLine: end,
    source: lines.slice(start, end),
    anchor: [lines[start - 1], lines[end]].map((line = "") => line.slice(0, ANCHOR_CHARS)).join("\n"),
  }))
  return { markers, misses }
}

/** The lines, trimmed, by which a write could bring a marker: new ones that start like one, and those of a new marker. */
export const linesBrought = (
  file: string,
  before: string,
  after: string,
  prefixes: ReadonlyArray<string>,
): Array<string> => {
  const fresh = (linesIn: (text: string) => Array<string>): Array<string> => gained(linesIn(before), linesIn(after))
  const startsLikeOne = (line: string): boolean => prefixes.some((prefix) => squeeze(line).startsWith(prefix))
  return [
    ...fresh((text) =>
      splitLines(text)
        .map((line) => line.trim())
        .filter(startsLikeOne),
    ),
    // Taking a code fence away makes markers of lines that were there.
    ...fresh((text) => parseMarkers(file, text, prefixes).markers.flatMap(({ source }) => source)),
  ]
}
