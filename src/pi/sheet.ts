// A list in the editor's place. Unlike Pi's own, it has rows that cannot be picked, and keeps their colours.
import type { ExtensionUIContext, Theme } from "@earendil-works/pi-coding-agent"
import { printable } from "../domain/Text.ts"
import { type Line, type Sheet, toned } from "../domain/View.ts"
import type { PiModules } from "./CurrentSession.ts"

/** The borders, the title, the hints and Pi's footer. */
const CHROME_ROWS = 10
const MIN_ROWS = 4
const NOTE_INDENT = 3

export const paint = (line: Line, theme: Theme): string =>
  line
    .map((span) => {
      const text = printable(typeof span === "string" ? span : span.text).replaceAll("\n", " ")
      return typeof span === "string" ? text : theme.fg(span.tone, span.bold ? theme.bold(text) : text)
    })
    .join("")

export const showSheet = (
  ui: ExtensionUIContext,
  { agent, tui }: PiModules["Service"],
  sheet: Sheet,
): Promise<string | undefined> =>
  ui.custom((screen, theme, keys, done) => {
    const border = new agent.DynamicBorder((text) => theme.fg("border", text))
    const layOut = (width: number): Sheet["rows"] =>
      sheet.rows.flatMap((row) => [
        row,
        ...(row.notes ?? [])
          .flatMap((note) => tui.wrapTextWithAnsi(printable(note), Math.max(1, width - NOTE_INDENT)))
          .map((part) => ({ line: [toned("dim", `  ${part}`)] })),
      ])
    let laidFor = screen.terminal.columns
    let rows = layOut(laidFor)
    const pickable = rows.flatMap(({ value }, at) => (value === undefined ? [] : [at]))
    const height = (): number => Math.max(MIN_ROWS, screen.terminal.rows - CHROME_ROWS)
    let cursor = pickable[0]
    let top = 0

    const move = (by: number): void => {
      const from = pickable.indexOf(cursor ?? -1)
      const to = Math.max(0, Math.min(pickable.length - 1, from + by))
      cursor = pickable[to]
      // Past the first or last row that can be picked, the rest scrolls into view.
      if (cursor === undefined || to === from) top += by
      else top = Math.min(Math.max(top, cursor + 2 - height()), cursor)
      top = Math.max(0, Math.min(top, rows.length - height()))
    }

    return {
      render: (width) => {
        if (width !== laidFor) {
          laidFor = width
          rows = layOut(width)
          move(0)
        }
        const end = Math.min(rows.length, top + height())
        const body = rows.slice(top, end).map(({ line }, at) => {
          const sign = top + at === cursor ? theme.fg("accent", "→") : " "
          return `${sign}${pickable.length > 0 ? " " : ""}${paint(line, theme)}`
        })
        const isLong = rows.length > height()
        const hints = [isLong && `↑↓ ${end}/${rows.length}`, cursor !== undefined && "enter pick", "esc close"]
        const lines = [
          ` ${paint([{ text: sheet.title, tone: "text", bold: true }], theme)}`,
          ...body,
          ` ${theme.fg("dim", hints.filter(Boolean).join(" · "))}`,
        ]
        return [
          ...border.render(width),
          ...lines.map((line) => tui.truncateToWidth(line, width, "…")),
          ...border.render(width),
        ]
      },
      handleInput: (data) => {
        if (keys.matches(data, "tui.select.cancel")) return done(undefined)
        if (keys.matches(data, "tui.select.confirm")) return done(rows[cursor ?? -1]?.value)
        if (keys.matches(data, "tui.select.up")) move(-1)
        if (keys.matches(data, "tui.select.down")) move(1)
        if (keys.matches(data, "tui.select.pageUp")) move(-height())
        if (keys.matches(data, "tui.select.pageDown")) move(height())
        screen.requestRender()
      },
      // In fullscreen mode the page keys would otherwise scroll the chat.
      capturesViewportInput: true,
      invalidate: () => {},
    }
  })
