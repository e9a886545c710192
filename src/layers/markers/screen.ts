// Keeps the footer and the panel in step with the board, sending each only when it changes.
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import { type Board, footer, offBoard, panel } from "../../domain/markers/Board.ts"
import { shortenHome } from "../../domain/Place.ts"
import type { Line, Status } from "../../domain/View.ts"
import { Environment } from "../../services/Environment.ts"
import { PiHost } from "../../services/PiHost.ts"

export interface Screen {
  readonly draw: (root: string, board: Board) => Effect.Effect<void>
  readonly setPanel: (visible: (was: boolean) => boolean) => Effect.Effect<void>
}

const KEY = "llmiterate"

export const makeScreen = Effect.gen(function* () {
  const host = yield* PiHost
  const { home } = yield* Environment
  let last = { root: "", board: offBoard("No session is open.") }
  let isVisible = false
  let status: Status | undefined
  let lines: ReadonlyArray<Line> | undefined

  const draw = Effect.fnUntraced(function* (root: string, board: Board) {
    const shown = { status, lines }
    last = { root, board }
    status = footer(board)
    lines = isVisible ? panel(shortenHome(root, home), board) : undefined
    if (!Equal.equals(status, shown.status)) yield* host.status(KEY, status)
    if (!Equal.equals(lines, shown.lines)) yield* host.panel(KEY, lines)
  })

  const setPanel: Screen["setPanel"] = (visible) =>
    Effect.suspend(() => {
      isVisible = visible(isVisible)
      return draw(last.root, last.board)
    })
  return { draw, setPanel } satisfies Screen
})
