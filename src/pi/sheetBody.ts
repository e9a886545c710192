// The text of a sheet: a card's answer, then the files of its diff, then the diff. It is drawn only as far as it is read.
import type { Theme } from "@earendil-works/pi-coding-agent"
import type { Component } from "@earendil-works/pi-tui"
import * as Iterable from "effect/Iterable"
import type { Diff } from "../domain/changes/DiffLines.ts"
import { printable } from "../domain/Text.ts"
import { type Card, fileList, heading, type Line, toned } from "../domain/View.ts"
import { PiModules } from "./CurrentSession.ts"
import { paint, paintDiff } from "./paint.ts"

const LINES_IN_PART = 100
/** The facts, the answer and a marker's diff come before the files. */
const CARD_SECTIONS = 3

interface Body {
  /** At least the first `rows` on screen, and about how many there are in all. */
  readonly render: (width: number, rows: number) => { readonly lines: ReadonlyArray<string>; readonly total: number }
  /** The row below this one at which the list of files, or a file's diff, begins. */
  readonly nextFile: (row: number) => number
  readonly invalidate: () => void
}

interface Part {
  /** Its rows before any wrapping. */
  readonly rows: number
  readonly make: () => Component
}

export const makeBody = (
  card: Card,
  diff: Diff | undefined,
  { agent, tui }: PiModules["Service"],
  theme: Theme,
): Body => {
  const gap: Part = { rows: 1, make: () => new tui.Spacer(1) }
  const inParts = <A>(items: ReadonlyArray<A>, draw: (some: ReadonlyArray<A>) => string): Array<Part> =>
    [...Iterable.chunksOf(items, LINES_IN_PART)].map((some) => ({
      rows: some.length,
      make: () => new tui.Text(draw(some), 1, 0),
    }))
  const painted = (lines: ReadonlyArray<Line>): Array<Part> =>
    inParts(lines, (some) => some.map((line) => paint(line, theme)).join("\n"))
  const changed = (lines: ReadonlyArray<string>): Array<Part> =>
    inParts(lines, (some) => paintDiff(some, agent.renderDiff))
  const { text } = card
  const files = diff?.files ?? []
  const sections: Array<Array<Part>> = [
    painted(card.facts.map((fact) => [toned("dim", fact)])),
    text ? [{ rows: 1, make: () => new tui.Markdown(printable(text), 1, 0, agent.getMarkdownTheme()) }] : [],
    changed(card.diff?.split("\n") ?? []),
    painted(diff ? fileList(diff) : []),
    ...files
      .filter(({ lines }) => lines.length > 0)
      .map(({ file, lines }) => [...painted([heading(file).line]), ...changed(lines)]),
  ]
  const parts = sections.filter(({ length }) => length > 0).flatMap((section) => [...section, gap])
  const made: Array<Component> = []
  let drawn = { width: 0, parts: 0, lines: new Array<string>(), stops: new Array<number>() }

  const fileStarts = new Set(sections.slice(CARD_SECTIONS).map(([first]) => first))

  const drawNext = (): void => {
    const part = parts[drawn.parts]
    if (!part) return
    const component = made[drawn.parts] ?? part.make()
    made[drawn.parts++] = component
    if (fileStarts.has(part)) drawn.stops.push(drawn.lines.length)
    drawn.lines.push(...component.render(drawn.width))
  }

  return {
    nextFile: (row) => {
      // A key that was pressed ahead comes before there is a width to count rows by.
      if (drawn.width === 0) return row
      while (drawn.parts < parts.length && (drawn.stops.at(-1) ?? 0) <= row) drawNext()
      return drawn.stops.find((stop) => stop > row) ?? row
    },
    render: (width, rows) => {
      if (drawn.width !== width) drawn = { width, parts: 0, lines: [], stops: [] }
      while (drawn.parts < parts.length && drawn.lines.length < rows) drawNext()
      return {
        lines: drawn.lines,
        total: parts.slice(drawn.parts).reduce((sum, part) => sum + part.rows, drawn.lines.length),
      }
    },
    invalidate: () => {
      made.length = 0
      drawn.width = 0
    },
  }
}
