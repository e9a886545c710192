// Holds the keys that are pressed between one sheet and the next. They would otherwise go to the editor, and to the model.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent"
import * as Effect from "effect/Effect"
import * as FiberHandle from "effect/FiberHandle"
import { PiModules } from "./CurrentSession.ts"

/** If no sheet or answer has come by then, the editor has the keyboard again. */
const HOLD_MS = 2000

export const makeTypeAhead = Effect.gen(function* () {
  const { tui } = yield* PiModules
  const runTimer = yield* FiberHandle.makeRuntime<never>()
  let held: Array<string> = []
  let stopListening: (() => void) | undefined

  /** Stops holding, and gives what was pressed. */
  const take = (): Array<string> => {
    const keys = held
    stopListening?.()
    stopListening = undefined
    held = []
    return keys
  }

  /** `left` are keys that the last sheet did not get to. The next key may be in the same read, so this acts at once. */
  const hold = (ctx: ExtensionContext, left: ReadonlyArray<string>): void => {
    held = [...left]
    stopListening = ctx.ui.onTerminalInput((data) => {
      if (!tui.isKeyRelease(data)) held.push(data)
      return { consume: true }
    })
    runTimer(Effect.delay(Effect.sync(take), HOLD_MS))
  }

  return { hold, take }
})
