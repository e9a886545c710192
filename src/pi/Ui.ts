// The real screen behind `Ui`. Footer items and panels are kept, and drawn again in each new session.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent"
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import * as FiberMap from "effect/FiberMap"
import * as Layer from "effect/Layer"
import { printable } from "../domain/Text.ts"
import { cardText, flatten, type FooterItem, footerText, type Line, type Sheet, sheetText } from "../domain/View.ts"
import { type Level, Ui } from "../services/Ui.ts"
import { CurrentSession, PiModules } from "./CurrentSession.ts"
import { paint } from "./paint.ts"
import { CARD_ENTRY } from "./protocol.ts"
import { showSheet } from "./sheet.ts"
import { notification, printBytes, printLine, runEditor } from "./terminal.ts"
import { makeTypeAhead } from "./typeAhead.ts"

/** A question in an unattended turn would otherwise hold up every later wake-up. */
const CONFIRM_MS = 5 * 60_000
/** A user who has pressed a key this lately is looking at the screen. */
const PRESENT_MS = 30_000
const TICK_MS = 1000
const REFRESH_MS = 2000
/** A panel's line ends with its reason, which a narrow terminal must not cut off. */
const MAX_WRAPS = 3

/** A print run has no notices, and its standard output is for answers. */
export const tell = (ctx: ExtensionContext, text: string, level: Level): void =>
  ctx.hasUI ? ctx.ui.notify(printable(text), level) : void process.stderr.write(`${printable(text)}\n`)

const make = Effect.gen(function* () {
  const { current, onOpen, whenOpen, sinceKeyMs } = yield* CurrentSession
  const modules = yield* PiModules
  const { tui } = modules
  const clock = yield* Clock.Clock
  const items = new Map<string, FooterItem | undefined>()
  const panels = new Map<string, ReadonlyArray<Line> | undefined>()
  const sheetMemory = { query: "" }
  let cardsPrinted = 0
  const typeAhead = yield* makeTypeAhead
  const runDrawing = yield* FiberMap.makeRuntime<never, string>()

  const drawItem = Effect.fnUntraced(function* (key: string, item: FooterItem | undefined) {
    while (true) {
      const ctx = current()?.ctx
      if (!ctx) return
      const nowMs = clock.currentTimeMillisUnsafe()
      const text = item && printable(footerText(item, nowMs))
      // Over RPC each update is a protocol message, so there it is plain and does not tick.
      if (ctx.mode !== "tui" || !text) return ctx.ui.setStatus(key, text)
      ctx.ui.setStatus(key, ctx.ui.theme.fg(item.tone ?? "dim", text))
      const leftMs = (item.dueMs ?? nowMs) - nowMs
      if (leftMs <= 0) return
      yield* Effect.sleep(leftMs % TICK_MS || TICK_MS)
    }
  }, Effect.catchDefect(Effect.logError))

  const drawPanel = (key: string, lines: ReadonlyArray<Line> | undefined): void => {
    const ctx = current()?.ctx
    if (ctx?.mode !== "tui" || !lines)
      return ctx?.ui.setWidget(
        key,
        lines?.map((line) => printable(flatten(line))),
      )
    ctx.ui.setWidget(key, (_, theme) => ({
      render: (width) =>
        lines
          .flatMap((line) => tui.wrapTextWithAnsi(paint(line, theme), Math.max(1, width - 1)).slice(0, MAX_WRAPS))
          .map((row) => tui.truncateToWidth(` ${row}`, width, "")),
      invalidate: () => {},
    }))
  }

  onOpen(() => {
    for (const [key, item] of items) if (item) runDrawing(key, drawItem(key, item))
    for (const [key, lines] of panels) if (lines) drawPanel(key, lines)
  })

  const notify = (text: string, level: Level = "info"): Effect.Effect<void> =>
    whenOpen(({ ctx }) => tell(ctx, text, level))

  const answer: Ui["Service"]["answer"] = (text, level = "info") =>
    Effect.suspend(() => {
      const ctx = current()?.ctx
      typeAhead.take()
      if (ctx && !ctx.hasUI && level === "error") process.exitCode = 1
      return ctx?.mode === "print" && level === "info" ? printLine(text) : notify(text, level)
    })

  const sheetInTui = Effect.fnUntraced(function* (sheet: Sheet, refresh: Effect.Effect<Sheet> | undefined) {
    const held = typeAhead.take()
    // What was typed after a key that was refused was meant for another row.
    const ahead = sheet.notice?.tone === "warning" ? [] : held
    const hasKeys = sheet.rows.some(({ keys }) => keys?.length)
    let redraw: ((next: Sheet) => void) | undefined
    const again = refresh && Effect.map(refresh, (next) => redraw?.(next))
    if (again) yield* Effect.forkScoped(Effect.forever(Effect.delay(again, REFRESH_MS)))
    return yield* dialog((ctx) => {
      const onPick = (left: ReadonlyArray<string>): void => (hasKeys ? typeAhead.hold(ctx, left) : undefined)
      return showSheet(ctx.ui, modules, sheet, sheetMemory, { ahead, onPick, onOpen: (show) => (redraw = show) })
    })
  }, Effect.scoped)

  /** Another Pi's child has a program at the other end, which cannot give the user's consent. */
  const dialog = <A>(show: (ctx: ExtensionContext, signal: AbortSignal) => Promise<A>): Effect.Effect<A | undefined> =>
    Effect.suspend(() => {
      const open = current()
      typeAhead.take()
      if (open?.session.delivers !== "all") return Effect.undefined
      const shown = Effect.promise((signal) => show(open.ctx, signal))
      return Effect.raceFirst(shown, Effect.as(Deferred.await(open.closed), undefined))
    })

  return Ui.of({
    notify,
    answer,
    print: (bytes) =>
      Effect.suspend(() =>
        current()?.ctx.mode === "print" ? printBytes(bytes) : notify(Buffer.from(bytes).toString()),
      ),
    farewell: (text) => printLine(text, process.stderr),
    alert: (title, text) =>
      Effect.sync(() => {
        if (current()?.ctx.mode === "tui" && sinceKeyMs() > PRESENT_MS)
          process.stdout.write(notification(title, text, process.env))
      }),
    edit: (path) =>
      Effect.suspend(() => {
        const open = current()
        if (open?.ctx.mode !== "tui") return Effect.succeed(false)
        return Effect.as(runEditor(open.ctx, open.pi.getSettings().externalEditor, path), true)
      }),
    footer: (key, item) =>
      Effect.sync(() => {
        if (Equal.equals(items.get(key), item)) return
        items.set(key, item)
        runDrawing(key, drawItem(key, item))
      }),
    panel: (key, lines) =>
      Effect.sync(() => {
        if (Equal.equals(panels.get(key), lines)) return
        panels.set(key, lines)
        drawPanel(key, lines)
      }),
    card: (card) =>
      Effect.suspend(() =>
        current()?.ctx.mode === "print"
          ? printLine((cardsPrinted++ > 0 ? "\n" : "") + cardText(card))
          : whenOpen(({ pi, ctx }) => {
              pi.appendEntry(CARD_ENTRY, card)
              if (ctx.mode !== "tui")
                tell(ctx, cardText(card), card.tone === "error" || card.tone === "warning" ? card.tone : "info")
            }),
      ),
    sheet: (sheet, refresh) =>
      Effect.suspend(() =>
        current()?.ctx.mode === "tui" ? sheetInTui(sheet, refresh) : Effect.as(answer(sheetText(sheet)), undefined),
      ),
    confirm: (title, message, enter) =>
      dialog(async (ctx, signal) => {
        const options = { signal, timeout: CONFIRM_MS }
        const askedMs = performance.now()
        // Pi's own question starts on Yes.
        const isYes =
          enter && ctx.mode === "tui"
            ? (await ctx.ui.select(printable(`${title}\n${message}`), ["No", "Yes"], options)) === "Yes"
            : await ctx.ui.confirm(printable(title), printable(message), options)
        // Pi gives a question that has run out of time the same answer as a no.
        const isUnanswered = !isYes && performance.now() - askedMs > CONFIRM_MS - TICK_MS
        return isUnanswered ? undefined : isYes
      }),
    ask: (title, placeholder) => dialog((ctx, signal) => ctx.ui.input(printable(title), placeholder, { signal })),
  })
})

export const UiLive = Layer.effect(Ui, make)
