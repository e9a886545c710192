// What the product shows, as data. The edge themes and fits it in the TUI, and flattens it elsewhere.
import type { Diff } from "./changes/DiffLines.ts"

export type Tone = "text" | "accent" | "muted" | "dim" | "success" | "warning" | "error"

export type Span = string | { readonly text: string; readonly tone: Tone; readonly bold?: boolean }

/** One row on screen, cut at the terminal's edge. */
export type Line = ReadonlyArray<Span>

/** Sessions store cards, so a change to this shape must still draw the old ones. */
export interface Card {
  /** For a wake-up in the chat, its run. The card collapses if that run turns out to be quiet. */
  readonly run?: string
  readonly title: string
  readonly tone: Tone
  readonly text?: string
  /** It stands for a long text until the card is expanded. */
  readonly gist?: string
  /** A list. Each row is cut at the terminal's edge until the card is expanded. */
  readonly lines?: ReadonlyArray<Line>
  /** The positions in `lines` of those that wrap onto a few more rows, and are not cut. */
  readonly wrapping?: ReadonlyArray<number>
  /** As Pi's `generateDiffString` writes it. */
  readonly diff?: string
  /** Short dim lines at the foot, such as the cost. */
  readonly facts: ReadonlyArray<string>
  /** Only in cards that 0.1.0 stored: a worker's transcript, which is drawn when the card is expanded. */
  readonly sessionFile?: string
}

/** One suggestion for a command's arguments. `value` replaces all that follows the command's name. */
export interface Completion {
  readonly value: string
  readonly label: string
  readonly description: string
}

/** What a row of the agenda, the inbox or the history opens. */
export type Opens = { readonly _tag: "Entry"; readonly index: number } | { readonly _tag: "Job"; readonly id: string }

export type ReviewVerb = "keep" | "branch" | "discard" | "reply" | "undo"

/** A letter that decides about the job at the cursor. The sheet then gives its `value`. */
export interface ReviewKey {
  readonly key: string
  readonly verb: ReviewVerb
  readonly task: number
  readonly value: string
}

export interface Row {
  readonly line: Line
  /** Further lines, which are shown and hidden with it. */
  readonly more?: ReadonlyArray<Line>
  /** A heading is shown for as long as the filter lets through any row below it. */
  readonly isHeading?: boolean
  /** A row that has one can be picked. It is unique in its list. */
  readonly value?: string | undefined
  readonly opens?: Opens
  readonly keys?: ReadonlyArray<ReviewKey>
  /** More about it: in the TUI for a pane below the list, and elsewhere for lines below the row. */
  readonly pane?: () => ReadonlyArray<string>
  readonly notes?: ReadonlyArray<string>
}

/** A list that takes the editor's place. */
export interface Sheet {
  readonly title: string
  /** What the list is about, shown in full above it. */
  readonly card?: Card
  /** It follows the card. */
  readonly diff?: Diff | undefined
  /** What came of the user's last key. */
  readonly notice?: { readonly text: string; readonly tone: Tone } | undefined
  readonly rows: ReadonlyArray<Row>
  /** Whether typing narrows the rows. If any row has keys, that begins with `/`. */
  readonly filters?: boolean
  /** The value of the row to start on. */
  readonly startAt?: string | undefined
}

export const row = (...line: Line): Row => ({ line })
export const heading = (text: string, ...rest: Line): Row => ({
  line: [{ text, tone: "accent", bold: true }, ...rest],
  isHeading: true,
})

/** An item of the footer: its text, a countdown, and more text. */
export interface FooterItem {
  readonly text: string
  readonly dueMs?: number
  readonly after?: string
  readonly tone?: Tone
}

export const toned = (tone: Tone, text: string): Span => ({ text, tone })

export const flatten = (line: Line): string =>
  line.map((span) => (typeof span === "string" ? span : span.text)).join("")

export const cardText = ({ title, text, lines = [], diff, facts }: Card): string =>
  [title, text, ...lines.map(flatten), diff, ...facts].filter(Boolean).join("\n")

/** Each file of a diff, with how many lines it gains and loses. */
export const fileList = ({ files, more }: Diff): Array<Line> => [
  ...files.map(({ file, notes, lines }) => {
    const count = (tone: Tone, sign: string): Array<Span> => {
      const { length } = lines.filter((line) => line.startsWith(sign))
      return length > 0 ? [toned(tone, ` ${sign}${length}`)] : []
    }
    return [
      file,
      ...count("success", "+"),
      ...count("error", "-"),
      ...notes.map((note) => toned("muted", ` · ${note}`)),
    ]
  }),
  ...(more === undefined ? [] : [[toned("warning", more)]]),
]

export const diffText = (diff: Diff): string =>
  [
    ...fileList(diff).map(flatten),
    ...diff.files.flatMap(({ file, lines }) => (lines.length > 0 ? ["", file, ...lines] : [])),
  ].join("\n")

export const sheetText = ({ title, card, diff, notice, rows }: Sheet): string =>
  [
    card ? cardText({ ...card, title }) : title,
    ...(notice ? [notice.text] : []),
    ...(diff ? [diffText(diff)] : []),
    ...rows.flatMap(({ line, more = [], notes = [] }) => [
      ...[line, ...more].map(flatten),
      ...notes.map((note) => `  ${note}`),
    ]),
  ].join("\n")

/** The rows that can be picked and have every word of the query, in themselves or in their heading. */
export const filterRows = (rows: ReadonlyArray<Row>, query: string): ReadonlyArray<Row> => {
  const words = query.toLowerCase().split(" ").filter(Boolean)
  if (words.length === 0) return rows
  const found = new Set<Row>()
  let above: Row | undefined
  for (const one of rows) {
    if (one.isHeading) above = one
    if (one.value === undefined) continue
    const text = [above?.line ?? [], one.line, ...(one.more ?? [])]
      .map(flatten)
      .concat(one.notes ?? [])
      .join(" ")
      .toLowerCase()
    if (!words.every((word) => text.includes(word))) continue
    if (above) found.add(above)
    found.add(one)
  }
  return [...found]
}

const countdown = (leftMs: number): string => {
  const seconds = Math.max(0, Math.ceil(leftMs / 1000))
  const days = Math.floor(seconds / 86_400)
  const clock = new Date((seconds % 86_400) * 1000).toISOString().slice(11, 19)
  return days > 0 ? `[${days}d ${clock}]` : `[${clock}]`
}

export const footerText = (status: FooterItem, nowMs: number): string =>
  [status.text, status.dueMs === undefined ? "" : countdown(status.dueMs - nowMs), status.after]
    .filter(Boolean)
    .join(" ")

/** Offers nothing once a choice is typed in full, because Enter would then pick from the list and not run the command. */
export const matching = (typed: string, offers: ReadonlyArray<Completion>): Array<Completion> =>
  offers.some(({ value }) => value === typed) ? [] : offers.filter(({ value }) => value.startsWith(typed)).slice(0, 50)
