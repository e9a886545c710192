// Runs `sifter.ts` in a process of its own. In Pi's, reading 50,000 files would make the heap grow by tens of megabytes.
import { fileURLToPath } from "node:url"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as ChildProcess from "effect/process/ChildProcess"
import { ChildProcessSpawner } from "effect/process/ChildProcessSpawner"
import * as Stream from "effect/Stream"
import { brief } from "../../domain/Text.ts"
import { type Sifted, SiftError, type Sifting } from "../../services/Files.ts"

/** The build puts it beside the bundle. */
const PROGRAM = "./sifter.js"

const start = Effect.fnUntraced(function* (sifting: Sifting) {
  const spawner = yield* ChildProcessSpawner
  const command = ChildProcess.make(process.execPath, [fileURLToPath(new URL(PROGRAM, import.meta.url))], {
    // A compiled Pi is its own executable, and the variable makes it act as the Bun that it holds.
    env: { BUN_BE_BUN: "1" },
    extendEnv: true,
    stdin: Stream.encodeText(Stream.make(JSON.stringify(sifting))),
  })
  const child = yield* spawner.spawn(command)
  const said = yield* Effect.forkScoped(Stream.mkString(Stream.decodeText(child.stderr)))
  const checkExit = Effect.gen(function* () {
    const code = yield* child.exitCode
    if (code !== 0) return yield* Effect.fail(brief(yield* Fiber.join(said), 200) || `exit code ${code}`)
  })
  return Stream.decodeText(child.stdout).pipe(
    Stream.splitLines,
    Stream.mapEffect((line) => Effect.try(() => JSON.parse(line) as Sifted)),
    Stream.concat(Stream.fromEffectDrain(checkExit)),
  )
})

export const sift = (sifting: Sifting): Stream.Stream<Sifted, SiftError, ChildProcessSpawner> =>
  Stream.mapError(Stream.unwrap(start(sifting)), (cause) => new SiftError({ cause }))
