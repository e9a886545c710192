// Another process for edge.test.ts: runs a command when no file descriptor is left, and prints what came of it.
import { openSync, writeSync } from "node:fs"
import { tmpdir } from "node:os"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Result from "effect/Result"
import { CurrentSessionLive, PiModules } from "../../src/pi/CurrentSession.ts"
import { ShellLive } from "../../src/pi/Shell.ts"
import { Environment } from "../../src/services/Environment.ts"
import { Shell } from "../../src/services/Shell.ts"

const below = Layer.mergeAll(
  CurrentSessionLive,
  FileSystem.layerNoop({ access: () => Effect.void }),
  Layer.succeed(Environment, { home: tmpdir(), agentDir: tmpdir() } as Environment["Service"]),
  Layer.succeed(PiModules, { agent: { getShellConfig: () => ({ shell: "sh" }) } } as PiModules["Service"]),
)

while (Result.isSuccess(Result.try(() => openSync(import.meta.filename, "r"))));

const error = await Shell.use((shell) => shell.run("true", tmpdir())).pipe(
  Effect.flip,
  Effect.provide(Layer.provide(ShellLive, below)),
  Effect.runPromise,
)
writeSync(1, error.message)
