// Runs commands in Pi's shell, with the user's `shellPath` and `shellCommandPrefix`, and lets none outlive this Pi.
import { once } from "node:events"
import { constants } from "node:os"
import type { Readable } from "node:stream"
import * as NodeStream from "@effect/platform-node/NodeStream"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Stream from "effect/Stream"
import { keepBothEnds, keepEnd } from "../domain/Output.ts"
import { BEGUN } from "../domain/setup/Script.ts"
import type { Setup } from "../domain/setup/Setup.ts"
import { brief } from "../domain/Text.ts"
import { plainEnd } from "../domain/waits/Check.ts"
import { Shell, ShellError, type ShellOptions } from "../services/Shell.ts"
import { makeShellStarter } from "./shellProcess.ts"

const END_BYTES = 4000
const HALF_STDOUT_BYTES = 256 * 1024
/** How long a child that the command left behind may go on writing, and then how long its end may take. */
const LINGER_MS = 100
const LAST_OUTPUT_MS = 500
/** Past this much, each further piece of output is read after a pause, so that an endless one cannot take Pi's thread. */
const FLOOD_BYTES = 16 * 1024 * 1024
const FLOOD_PAUSE_MS = 2

const make = Effect.gen(function* () {
  const start = yield* makeShellStarter

  const run = Effect.fn("Shell.run")(
    function* (command: string, setup: Setup, options: ShellOptions = {}) {
      const { child, end } = yield* start(command, setup, options)
      const [output, stdout] = [keepEnd(END_BYTES), keepBothEnds(HALF_STDOUT_BYTES)]
      let hasBegun = false
      const withoutMark = (bytes: Buffer): Buffer => {
        const at = hasBegun ? -1 : bytes.indexOf(BEGUN)
        if (at < 0) return bytes
        hasBegun = true
        return Buffer.concat([bytes.subarray(0, at), bytes.subarray(at + BEGUN.length)])
      }
      const take = Effect.fnUntraced(function* (bytes: Uint8Array, from: Readable) {
        output.add(bytes)
        if (from === child.stdout) stdout.add(bytes)
        if (options.onOutput) yield* options.onOutput(bytes)
        if (output.total() > FLOOD_BYTES) yield* Effect.sleep(FLOOD_PAUSE_MS)
      })
      const read = (from: Readable) =>
        Stream.runForEach(NodeStream.fromReadable<Buffer>({ evaluate: () => from }), (bytes) =>
          take(withoutMark(bytes), from),
        )
      const pipes = [child.stdout, child.stderr].filter(Predicate.isNotNull)
      const reading = yield* Effect.forkScoped(Effect.forEach(pipes, read, { concurrency: "unbounded" }), {
        startImmediately: true,
      })
      yield* Effect.tryPromise(() => once(child, "exit"))
      yield* Effect.timeoutOption(Fiber.join(reading), LINGER_MS)
      end()
      yield* Effect.timeoutOption(Fiber.join(reading), LAST_OUTPUT_MS)
      const exitCode = child.exitCode ?? 128 + constants.signals[child.signalCode ?? "SIGKILL"]
      if (hasBegun)
        return { exitCode, output: output.text(), stdout: stdout.text(), hasStderr: output.total() > stdout.total() }
      const said = brief(plainEnd(output.text(), END_BYTES), 300)
      const cause = `the shell exited ${exitCode} before it ran the command. See Pi's shellPath and shellCommandPrefix`
      return yield* new ShellError({ command, cause: said ? `${cause}: ${said}` : cause })
    },
    Effect.scoped,
    (effect, command) => Effect.mapError(effect, (error) => new ShellError({ command, cause: error.cause ?? error })),
  )
  return Shell.of({ run })
})

export const ShellLive = Layer.effect(Shell, make)
