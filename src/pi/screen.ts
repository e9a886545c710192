// Keeps footer items and panels on screen, from one session to the next.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import * as FiberMap from "effect/FiberMap"
import { flatten, type Line, printable, type Status, statusText } from "../domain/View.ts"
import type { PiHost } from "../services/PiHost.ts"
import { Attachment } from "./Attachment.ts"
import { PiKit } from "./PiKit.ts"
import { paint } from "./sheet.ts"

const TICK_MS = 1000
/** A panel's line ends with its reason, which a narrow terminal must not cut off. */
const MAX_WRAPS = 3

export const makeScreen = Effect.gen(function* () {
  const { current, onOpen } = yield* Attachment
  const { tui } = yield* PiKit
  const clock = yield* Clock.Clock
  const statuses = new Map<string, Status | undefined>()
  const panels = new Map<string, ReadonlyArray<Line> | undefined>()
  const runDrawing = yield* FiberMap.makeRuntime<never, string>()

  const drawStatus = Effect.fnUntraced(function* (key: string, status: Status | undefined) {
    while (true) {
      const ctx = current()?.ctx
      if (!ctx) return
      const nowMs = clock.currentTimeMillisUnsafe()
      const text = status && printable(statusText(status, nowMs))
      // Over RPC each update is a protocol message, so there it is plain and does not tick.
      if (ctx.mode !== "tui" || !text) return ctx.ui.setStatus(key, text)
      ctx.ui.setStatus(key, ctx.ui.theme.fg(status.tone ?? "dim", text))
      const leftMs = (status.dueMs ?? nowMs) - nowMs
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
    for (const [key, status] of statuses) if (status) runDrawing(key, drawStatus(key, status))
    for (const [key, lines] of panels) if (lines) drawPanel(key, lines)
  })

  return {
    status: (key, status) =>
      Effect.sync(() => {
        if (Equal.equals(statuses.get(key), status)) return
        statuses.set(key, status)
        runDrawing(key, drawStatus(key, status))
      }),
    panel: (key, lines) =>
      Effect.sync(() => {
        if (Equal.equals(panels.get(key), lines)) return
        panels.set(key, lines)
        drawPanel(key, lines)
      }),
  } satisfies Partial<PiHost["Service"]>
})
