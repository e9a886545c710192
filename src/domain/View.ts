// What the product shows, as data. The edge themes and fits it in the TUI, and flattens it elsewhere.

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
  /** As Pi's `generateDiffString` writes it. */
  readonly diff?: string
  /** Short dim lines at the foot, such as the cost. */
  readonly facts: ReadonlyArray<string>
  /** A worker's transcript. Its path is long, so it takes one line until the card is expanded. */
  readonly sessionFile?: string
}

/** One suggestion for a command's arguments. `value` replaces all that follows the command's name. */
export interface Completion {
  readonly value: string
  readonly label: string
  readonly description: string
}

/** A list that takes the editor's place. */
export interface Sheet {
  readonly title: string
  /** A row with a `value` can be picked. In a sheet with none, `notes` go under a row, wrapped rather than cut. */
  readonly rows: ReadonlyArray<{ readonly line: Line; readonly value?: string; readonly notes?: ReadonlyArray<string> }>
}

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

export const footerText = (status: FooterItem, nowMs: number): string =>
  [status.text, status.dueMs === undefined ? "" : countdown(status.dueMs - nowMs), status.after]
    .filter(Boolean)
    .join(" ")

/** Offers nothing once a choice is typed in full, because Enter would then pick from the list and not run the command. */
export const matching = (typed: string, offers: ReadonlyArray<Completion>): Array<Completion> =>
  offers.some(({ value }) => value === typed) ? [] : offers.filter(({ value }) => value.startsWith(typed)).slice(0, 50)
