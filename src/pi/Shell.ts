// Runs conditions through Pi's own shell operations, with the user's `shellPath` and `shellCommandPrefix`.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { expandHome } from "../domain/Peer.ts"
import { Environment } from "../services/Environment.ts"
import { Shell, ShellError } from "../services/Shell.ts"
import { CurrentSession, PiModules } from "./CurrentSession.ts"

const KEPT_BYTES = 2000

export const ShellLive = Layer.effect(
  Shell,
  Effect.gen(function* () {
    const { agent } = yield* PiModules
    const { home } = yield* Environment
    const { onOpen } = yield* CurrentSession
    let settings: ReturnType<ExtensionAPI["getSettings"]> = {}
    onOpen(({ pi }) => void (settings = pi.getSettings()))

    const run = Effect.fn("Shell.run")(function* (command: string, cwd: string) {
      const { shellPath, shellCommandPrefix } = settings
      const { exec } = agent.createLocalBashOperations({ shellPath: shellPath && expandHome(shellPath, home) })
      let tail = Buffer.alloc(0)
      const onData = (data: Buffer): void => void (tail = Buffer.concat([tail, data]).subarray(-KEPT_BYTES))
      const { exitCode } = yield* Effect.tryPromise({
        try: (signal) =>
          exec(shellCommandPrefix ? `${shellCommandPrefix}\n${command}` : command, cwd, { onData, signal }),
        catch: (cause) => new ShellError({ command, cause }),
      })
      return { exitCode: exitCode ?? 1, output: tail.toString() }
    })

    return Shell.of({ run })
  }),
)
