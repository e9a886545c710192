// Keeps the footer and the panel in step with the board.
import * as Effect from "effect/Effect"
import { type Board, footer, offBoard, panel } from "../../domain/markers/Board.ts"
import { shortenHome } from "../../domain/Place.ts"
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

  const draw = Effect.fnUntraced(function* (root: string, board: Board) {
    last = { root, board }
    yield* host.status(KEY, footer(board))
    yield* host.panel(KEY, isVisible ? panel(shortenHome(root, home), board) : undefined)
  })

  const setPanel: Screen["setPanel"] = (visible) =>
    Effect.suspend(() => {
      isVisible = visible(isVisible)
      return draw(last.root, last.board)
    })
  return { draw, setPanel } satisfies Screen
})
