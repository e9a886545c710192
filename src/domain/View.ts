// What the product shows, as data. The edge themes and fits it in the TUI, and flattens it elsewhere.

export type Tone = "text" | "accent" | "muted" | "dim" | "success" | "warning" | "error"

export type Span = string | { readonly text: string; readonly tone: Tone; readonly bold?: boolean }

/** One row on screen, cut at the terminal's edge. */
export type Line = ReadonlyArray<Span>

/** Sessions store cards, so a change to this shape must still draw the old ones. */
export interface Card {
  readonly title: string
  readonly tone: Tone
  readonly text?: string
  /** As Pi's `generateDiffString` writes it. */
  readonly diff?: string
  /** Short dim lines at the foot, such as the cost. */
  readonly facts: ReadonlyArray<string>
  /** A worker's transcript. Its path is long, so it takes one line until the card is expanded. */
  readonly sessionFile?: string
}

/** How sessions name a card that the model never sees, and the message that is a wake-up. */
export const CARD_ENTRY = "rouse-card"
export const WAKEUP_MESSAGE = "wakeup"

/** One offer for a command's arguments. `value` is all of them. */
export interface Completion {
  readonly value: string
  readonly label: string
  readonly description: string
}

export interface Sheet {
  readonly title: string
  /** A row with a `value` can be picked. In a sheet with none, `notes` go under a row, wrapped rather than cut. */
  readonly rows: ReadonlyArray<{ readonly line: Line; readonly value?: string; readonly notes?: ReadonlyArray<string> }>
}

/** An item of the footer: its text, a countdown, and more text. */
export interface Status {
  readonly text: string
  readonly dueMs?: number
  readonly after?: string
  readonly tone?: Tone
}

export const toned = (tone: Tone, text: string): Span => ({ text, tone })

export const flatten = (line: Line): string =>
  line.map((span) => (typeof span === "string" ? span : span.text)).join("")

export const sheetText = ({ title, rows }: Sheet): string =>
  [title, ...rows.flatMap(({ line, notes = [] }) => [flatten(line), ...notes.map((note) => `  ${note}`)])].join("\n")

export const cardText = ({ title, text, diff, facts, sessionFile }: Card): string =>
  [title, text, diff, ...facts, sessionFile].filter(Boolean).join("\n")

const countdown = (leftMs: number): string => {
  const seconds = Math.max(0, Math.ceil(leftMs / 1000))
  const days = Math.floor(seconds / 86_400)
  const clock = new Date((seconds % 86_400) * 1000).toISOString().slice(11, 19)
  return days > 0 ? `[${days}d ${clock}]` : `[${clock}]`
}

export const statusText = (status: Status, nowMs: number): string =>
  [status.text, status.dueMs === undefined ? "" : countdown(status.dueMs - nowMs), status.after]
    .filter(Boolean)
    .join(" ")

/** Shows control and bidirectional characters as symbols, so that no text can drive the terminal. */
export const printable = (text: string): string =>
  text
    .replace(/\r\n?/g, "\n")
    .replaceAll("\t", "  ")
    .replace(/[^\P{Cc}\n]|[\u2028-\u202e\u2066-\u2069]/gu, (char) =>
      char < " " ? String.fromCharCode(0x2400 + char.charCodeAt(0)) : "\ufffd",
    )

/** The text on one line, cut to `max` characters. */
export const brief = (text: string, max = 80): string => {
  const line = text.replace(/\s+/g, " ").trim()
  return line.length > max ? `${line.slice(0, max - 1).toWellFormed()}…` : line
}

/** For a prompt. The fence is longer than any run of backticks in the text, so the text cannot end its own block. */
export const codeBlock = (text: string): string => {
  const fence = (text.match(/`+/g) ?? []).reduce((most, run) => (run.length >= most.length ? `${run}\`` : most), "```")
  return `${fence}\n${text}\n${fence}`
}

/** None once one is typed in full: with a list open, Enter would only take its first row. */
export const matching = (typed: string, offers: ReadonlyArray<Completion>): Array<Completion> =>
  offers.some(({ value }) => value === typed) ? [] : offers.filter(({ value }) => value.startsWith(typed)).slice(0, 50)

/** The first few lines, and a count of the rest. */
export const firstFew = (lines: ReadonlyArray<string>, most: number): Array<string> =>
  lines.length > most ? [...lines.slice(0, most), `and ${lines.length - most} more`] : [...lines]

export const plural = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`

export const dollars = (usd: number): string => `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`
