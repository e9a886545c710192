// Draws cards and the tool's calls. Pi may do so before the bundle has loaded, so this needs nothing from it.
import { getMarkdownTheme, type KeybindingHints, renderDiff, type Theme } from "@earendil-works/pi-coding-agent"
import { Box, type Component, Markdown, Text, truncateToWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui"
import { brief, printable } from "../domain/Text.ts"
import type { Card } from "../domain/View.ts"
import type { ToolRequest } from "../domain/wakeups/requests/Request.ts"
import { paint, paintDiff } from "./paint.ts"

const CARD_ROWS = 16
const RESULT_ROWS = 6
const SHORT_ROWS = 4
const WRAPPED_ROWS = 3
const INDENT = "  "

interface Folding extends KeybindingHints {
  readonly expanded: boolean
}

const expandHint = (text: string, width: number, folding: Folding, theme: Theme): string =>
  truncateToWidth(theme.fg("dim", `… ${text} (${folding.keyText("app.tools.expand")})`), width, "")

/** Text that shows its first `rows` on screen until the user expands it. */
const folded = (content: string | Component, rows: number, folding: Folding, theme: Theme): Component => {
  const whole = typeof content === "string" ? new Text(content, 0, 0) : content
  return {
    render: (width) => {
      const lines = whole.render(width)
      if (folding.expanded || lines.length <= rows + 1) return lines
      return [...lines.slice(0, rows), expandHint(`${lines.length - rows} more lines`, width, folding, theme)]
    },
    invalidate: () => whole.invalidate(),
  }
}

/** A list keeps to one row for each line, so that it can be taken in at a glance. */
const drawLines = ({ lines = [], wrapping = [] }: Card, folding: Folding, theme: Theme): Component => {
  const painted = lines.map((line) => paint(line, theme))
  const rowsOf = (line: string, at: number, width: number): Array<string> => {
    if (!folding.expanded && !wrapping.includes(at)) return [line]
    const rows = wrapTextWithAnsi(line, Math.max(1, width - INDENT.length))
    const kept = folding.expanded ? rows : [...rows.slice(0, WRAPPED_ROWS - 1), rows.slice(WRAPPED_ROWS - 1).join(" ")]
    return kept.filter(Boolean).map((row, number) => (number > 0 ? INDENT + row : row))
  }
  return {
    render: (width) =>
      painted.flatMap((line, at) => rowsOf(line, at, width)).map((row) => truncateToWidth(row, width, "…")),
    invalidate: () => {},
  }
}

/** A long answer shows only its gist until the user expands it. */
const behindGist = (whole: Component, gist: string, folding: Folding, theme: Theme): Component => ({
  render: (width) => {
    const lines = whole.render(width)
    if (folding.expanded || lines.length <= SHORT_ROWS) return lines
    return [...new Text(gist, 0, 0).render(width), expandHint(`${lines.length} lines in all`, width, folding, theme)]
  },
  invalidate: () => whole.invalidate(),
})

const IN_PLAIN_WORDS: Readonly<Record<string, string>> = {
  NO_REPLY: "Nothing to report.",
  NEEDS_YOU: "This needs you.",
  ALL_DONE: "The goal is met.",
}

/** For an answer in the chat that ends as a wake-up's prompt has asked. Only the screen changes. */
export const inPlainWords = (markdown: string): string =>
  markdown.replace(
    /(?<=^|\n)(\*\*)?(NO_REPLY|NEEDS_YOU|ALL_DONE)\1\s*$/,
    (_, __, word: string) => `*${IN_PLAIN_WORDS[word]}*`,
  )

/** A worker's answer is Markdown. What the user wrote is shown as it is. */
export const drawCard = (card: Card, as: "text" | "markdown", folding: Folding, theme: Theme): Component => {
  const box = new Box(1, 1, (text) => theme.bg("customMessageBg", text))
  box.addChild(new Text(theme.fg(card.tone, theme.bold(printable(card.title))), 0, 0))
  if (card.text) {
    const color = (text: string): string => theme.fg("customMessageText", text)
    const text = printable(card.text)
    const body = as === "text" ? new Text(color(text), 0, 0) : new Markdown(text, 0, 0, getMarkdownTheme(), { color })
    const gist = card.gist && color(printable(card.gist))
    box.addChild(gist ? behindGist(body, gist, folding, theme) : folded(body, CARD_ROWS, folding, theme))
  }
  if (card.lines) box.addChild(drawLines(card, folding, theme))
  if (card.diff) box.addChild(folded(paintDiff(card.diff.split("\n"), renderDiff), CARD_ROWS, folding, theme))
  for (const fact of card.facts) box.addChild(new Text(theme.fg("dim", printable(fact)), 0, 0))
  if (card.sessionFile && folding.expanded) box.addChild(new Text(theme.fg("dim", printable(card.sessionFile)), 0, 0))
  return box
}

/** Whether its run was quiet is known only after it is first drawn. */
export const drawWakeup = (card: Card, quietCards: ReadonlySet<string>, folding: Folding, theme: Theme): Component => {
  const whole = drawCard(card, "text", folding, theme)
  const line = theme.fg("dim", printable(` ${card.title} · quiet · ${brief(card.text ?? "", 200)}`))
  return {
    render: (width) =>
      card.run && quietCards.has(card.run) && !folding.expanded
        ? [truncateToWidth(line, width, "…")]
        : whole.render(width),
    invalidate: () => whole.invalidate(),
  }
}

/** The arguments may still be streaming in, so any of them can be missing. */
export const drawCall = (
  { action, index, input, ...options }: Partial<ToolRequest>,
  folding: Folding,
  theme: Theme,
): Component => {
  const head = [action, index === undefined || index === null || action === "schedule" ? undefined : `#${index}`, input]
    .filter(Boolean)
    .join(" ")
  const rest = Object.entries(options).flatMap(([name, value]) => (value ? [`${name}: ${value}`] : []))
  const lines = [
    `${theme.fg("toolTitle", theme.bold("wakeup"))} ${theme.fg("accent", printable(head))}`,
    ...(rest.length > 0 ? [theme.fg("muted", printable(rest.join(" · ")))] : []),
  ]
  return folded(lines.join("\n"), RESULT_ROWS, folding, theme)
}

export const drawResult = (text: string, folding: Folding, theme: Theme): Component =>
  folded(theme.fg("toolOutput", printable(text)), RESULT_ROWS, folding, theme)
