// Runs conditions through Pi's own shell operations, with the user's `shellPath` and `shellCommandPrefix`.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import { expandHome } from "../domain/Place.ts"
import { Environment } from "../services/Environment.ts"
import { Shell, ShellError } from "../services/Shell.ts"
import { Attachment } from "./Attachment.ts"
import { PiKit } from "./PiKit.ts"

const KEPT_BYTES = 2000

export const ShellLive = Layer.effect(
  Shell,
  Effect.gen(function* () {
    const { agent } = yield* PiKit
    const { home } = yield* Environment
    const { onOpen } = yield* Attachment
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
        catch: (error) => new ShellError({ message: Predicate.isError(error) ? error.message : String(error) }),
      })
      return { exitCode: exitCode ?? 1, output: tail.toString() }
    })

    return Shell.of({ run })
  }),
)
