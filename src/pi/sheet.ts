// A list in the editor's place. Unlike Pi's own, it has rows that cannot be picked, and keeps their colours.
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent"
import { printable } from "../domain/Text.ts"
import { filterRows, type Line, type ReviewKey, type Row, type Sheet, toned } from "../domain/View.ts"
import { PiModules } from "./CurrentSession.ts"
import { paint } from "./paint.ts"
import { makeBody } from "./sheetBody.ts"

/** The borders, the title, the hints and Pi's footer. */
const CHROME_ROWS = 9
const MIN_ROWS = 3
const PANE_ROWS = 5
const NOTICE_ROWS = 6
/** Below this width the hints may take a second row. */
const NARROW = 60

const clamp = (value: number, most: number): number => Math.max(0, Math.min(value, most))

const traitsOf = ({ rows }: Sheet): Record<"canPick" | "hasPane" | "hasKeys", boolean> => ({
  canPick: rows.some(({ value }) => value !== undefined),
  hasPane: rows.some(({ value, pane }) => value !== undefined && pane),
  hasKeys: rows.some((row) => row.keys?.length),
})

/** What outlasts one sheet. */
interface SheetMemory {
  /** What was typed, for when the user comes back to the list. */
  query: string
}

interface SheetHooks {
  /** Keys that were pressed before the sheet opened. */
  readonly ahead: ReadonlyArray<string>
  /** Hears that a row or a key was picked, and gets those of `ahead` that are left. */
  readonly onPick: (left: ReadonlyArray<string>) => void
  /** Gets the way to show newer rows. */
  readonly onOpen: (show: (next: Sheet) => void) => void
}

export const showSheet = (
  ui: ExtensionUIContext,
  modules: PiModules["Service"],
  first: Sheet,
  memory: SheetMemory,
  hooks: SheetHooks,
): Promise<string | undefined> =>
  ui.custom((screen, theme, keys, close) => {
    let sheet = first
    const ahead = [...hooks.ahead]
    const done = (value: string | undefined): void => {
      const left = ahead.splice(0)
      if (value !== undefined) hooks.onPick(left)
      close(value)
    }
    const { agent, tui } = modules
    const border = new agent.DynamicBorder((text) => theme.fg("border", text))
    const body = sheet.card && makeBody(sheet.card, sheet.diff, modules, theme)
    let traits = traitsOf(sheet)
    const filter =
      sheet.filters && traits.canPick
        ? new tui.Input({
            prompt: " > ",
            placeholder: traits.hasKeys ? "/ to filter" : "type to filter",
            placeholderStyle: (text) => theme.fg("dim", text),
          })
        : undefined
    if (sheet.startAt !== undefined) filter?.setValue(memory.query)
    let lines: ReadonlyArray<{ readonly line: Line; readonly row: Row }> = []
    /** Where each row that can be picked begins. */
    let stops: Array<number> = []
    let cursor = 0
    /** The first row on screen, of the list and of the body. */
    let top = 0
    let bodyTop = 0
    /** Where letters are keys, they go to the filter only after a `/`. */
    let isFiltering = filter !== undefined && !traits.hasKeys
    /** The rows that the notice and wrapped hints took when they were last drawn. */
    let extraRows = 0

    const room = (): number => Math.max(MIN_ROWS, screen.terminal.rows - CHROME_ROWS - extraRows - (filter ? 1 : 0))
    const paneRows = (): number => (traits.hasPane && room() >= 2 * PANE_ROWS ? PANE_ROWS : 0)
    const bodyRows = (): number => (body ? Math.max(1, room() - lines.length) : 0)
    const height = (): number => room() - bodyRows() - (paneRows() && paneRows() + 1)
    const picked = (): Row | undefined => lines[stops[cursor] ?? -1]?.row

    const move = (by: number): void => {
      const to = clamp(cursor + by, stops.length - 1)
      const at = stops[to] ?? 0
      const leastTop = at + 1 + (lines[at]?.row.more?.length ?? 0) - height()
      const mostTop = to === 0 && at < height() ? 0 : at
      // Past the first or last row that can be picked, the rest scrolls into view.
      const wanted = to === cursor && by !== 0 ? top + by : Math.min(Math.max(top, leastTop), mostTop)
      cursor = to
      top = clamp(wanted, lines.length - height())
    }

    const layOut = (): void => {
      if (filter) memory.query = filter.getValue()
      lines = filterRows(sheet.rows, filter?.getValue() ?? "").flatMap((row) => {
        const notes = row.value === undefined ? (row.notes ?? []).map((note) => [toned("dim", `  ${note}`)]) : []
        return [row.line, ...(row.more ?? []), ...notes].map((line) => ({ line, row }))
      })
      stops = lines.flatMap(({ line, row }, at) => (row.value !== undefined && line === row.line ? [at] : []))
      const start = stops.findIndex((at) => lines[at]?.row.value === sheet.startAt)
      cursor = Math.max(0, start)
      top = 0
      move(0)
    }
    layOut()

    /** The cursor stays on its row. Letters that went to the filter go on doing so, or a word would become decisions. */
    hooks.onOpen((next) => {
      const value = picked()?.value
      const was = { cursor, top }
      sheet = { ...next, notice: first.notice, startAt: value }
      traits = traitsOf(sheet)
      layOut()
      if (picked()?.value !== value) cursor = clamp(was.cursor, stops.length - 1)
      top = was.top
      if (traits.canPick) move(0)
      screen.requestRender()
    })

    const drawList = (width: number): Array<string> =>
      lines.slice(top, top + height()).map(({ line }, at) => {
        const text = paint(line, theme)
        if (top + at !== stops[cursor]) return `${traits.canPick ? "  " : " "}${text}`
        return theme.bg("selectedBg", tui.truncateToWidth(`${theme.fg("accent", "→")} ${text}`, width, "…", true))
      })

    const drawPane = (width: number): Array<string> => {
      const wrapped = (picked()?.pane?.() ?? []).flatMap((text) =>
        tui.wrapTextWithAnsi(printable(text), Math.max(1, width - 2)),
      )
      const rows = Array.from({ length: paneRows() }, (_, at) => ` ${theme.fg("muted", wrapped[at] ?? "")}`)
      return rows.length > 0 ? [theme.fg("borderMuted", "─".repeat(width)), ...rows] : []
    }

    const liveKeys = (): ReadonlyArray<ReviewKey> => (isFiltering ? [] : (picked()?.keys ?? []))

    /** A hint is never split, so a narrow terminal gets more rows. */
    const drawHints = (hints: ReadonlyArray<string | false>, width: number): Array<string> => {
      const rows: Array<string> = []
      for (const hint of hints.filter((one) => one !== false)) {
        const longer = rows.at(-1)?.concat(theme.fg("muted", " · "), hint)
        if (longer !== undefined && tui.visibleWidth(longer) <= width) rows.splice(-1, 1, longer)
        else rows.push(` ${hint}`)
      }
      return rows
    }

    const drawNotice = (width: number): Array<string> => {
      const { text = "", tone = "text" } = sheet.notice ?? {}
      const wrapped = text ? tui.wrapTextWithAnsi(printable(text), Math.max(1, width - 2)) : []
      return wrapped.slice(0, NOTICE_ROWS).map((line) => ` ${theme.fg(tone, line)}`)
    }

    const type = (data: string): void => {
      const letter = tui.decodeKittyPrintable(data) ?? data
      const key = liveKeys().find((one) => one.key === letter)
      if (key) return done(key.value)
      if (!isFiltering) isFiltering = filter !== undefined && letter === "/"
      else if (filter) {
        filter.handleInput(data)
        layOut()
      }
    }

    const leaveFilter = (): void => {
      isFiltering = false
      if (lines.length === 0) {
        filter?.setValue("")
        layOut()
      }
      screen.requestRender()
    }

    const component = {
      get focused(): boolean {
        return filter?.focused ?? false
      },
      set focused(isFocused: boolean) {
        if (filter) filter.focused = isFocused
      },
      render: (width: number) => {
        const notice = drawNotice(width)
        const keyHints = drawHints(
          liveKeys().map(({ key, verb }) => agent.rawKeyHint(key, verb)),
          width,
        )
        const before = extraRows
        extraRows = notice.length + keyHints.length + Number(width < NARROW)
        if (extraRows !== before) move(0)
        const { lines: text = [], total = 0 } = body?.render(width, bodyTop + bodyRows() + 1) ?? {}
        bodyTop = clamp(bodyTop, text.length - bodyRows())
        const hints = [
          total > bodyRows() && agent.rawKeyHint("←→", `${Math.min(total, bodyTop + bodyRows())}/${total} lines`),
          total > bodyRows() && Boolean(sheet.diff?.files.length) && agent.rawKeyHint("tab", "files"),
          (lines.length > height() || stops.length > 1) &&
            agent.rawKeyHint("↑↓", traits.canPick ? `${cursor + 1}/${stops.length}` : "scroll"),
          stops.length > 0 && agent.rawKeyHint("enter", "pick"),
          agent.rawKeyHint("esc", traits.hasKeys && isFiltering ? "back to the keys" : "close"),
        ]
        const rows = [
          ` ${paint([{ text: sheet.title, tone: sheet.card?.tone ?? "text", bold: true }], theme)}`,
          ...notice,
          ...(filter?.render(width) ?? []),
          ...text.slice(bodyTop, bodyTop + bodyRows()),
          ...(lines.length > 0 ? drawList(width) : [theme.fg("muted", "  Nothing matches.")]),
          ...drawPane(width),
          ...keyHints,
          ...drawHints(hints, width),
        ]
        return [
          ...border.render(width),
          ...rows.map((line) => tui.truncateToWidth(line, width, "…")),
          ...border.render(width),
        ]
      },
      handleInput: (data: string) => {
        const page = keys.matches(data, "tui.select.pageUp") ? -1 : keys.matches(data, "tui.select.pageDown") ? 1 : 0
        const bodyPage = page || (tui.matchesKey(data, "left") ? -1 : tui.matchesKey(data, "right") ? 1 : 0)
        const leavesFilter = traits.hasKeys && isFiltering && keys.matches(data, "tui.select.cancel")
        if (leavesFilter) return leaveFilter()
        if (keys.matches(data, "tui.select.cancel")) return done(undefined)
        if (keys.matches(data, "tui.select.confirm"))
          return traits.canPick && !picked() ? undefined : done(picked()?.value)
        if (keys.matches(data, "tui.select.up")) move(-1)
        else if (keys.matches(data, "tui.select.down")) move(1)
        else if (body && bodyPage) bodyTop = Math.max(0, bodyTop + bodyPage * Math.max(1, bodyRows() - 1))
        else if (body && tui.matchesKey(data, "tab")) bodyTop = body.nextFile(bodyTop)
        else if (page) move(page * height())
        else type(data)
        screen.requestRender()
      },
      // In fullscreen mode the page keys would otherwise scroll the chat.
      capturesViewportInput: true,
      invalidate: () => body?.invalidate(),
    }
    while (ahead.length > 0) component.handleInput(ahead.shift() ?? "")
    return component
  })
