// Gives a line the colours of the theme. Both the entry and the bundle draw with it.
import type { Theme } from "@earendil-works/pi-coding-agent"
import { printable } from "../domain/Text.ts"
import type { Line } from "../domain/View.ts"

export const paint = (line: Line, theme: Theme): string =>
  line
    .map((span) => {
      const text = printable(typeof span === "string" ? span : span.text).replaceAll("\n", " ")
      return typeof span === "string" ? text : theme.fg(span.tone, span.bold ? theme.bold(text) : text)
    })
    .join("")

/** Takes Pi's `renderDiff`. Given a removed line and an added one together, that moves the spaces in the removed one. */
export const paintDiff = (lines: ReadonlyArray<string>, renderDiff: (diff: string) => string): string =>
  lines.map((line) => renderDiff(printable(line))).join("\n")
