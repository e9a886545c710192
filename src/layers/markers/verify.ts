// Runs the project's `verify` command.
import { stripVTControlCharacters } from "node:util"
import * as Effect from "effect/Effect"
import type { Verification } from "../../domain/markers/Job.ts"
import { MINUTE_MS } from "../../domain/Time.ts"
import { cannotRun } from "../../domain/waits/Check.ts"
import { Settings } from "../../services/Settings.ts"
import { Setups } from "../../services/Setups.ts"
import { Shell } from "../../services/Shell.ts"
import { timeLimit } from "../internal/timeLimit.ts"
import { Panel } from "./panel.ts"
import { Project } from "./project.ts"

export const makeVerify = Effect.gen(function* () {
  const panel = yield* Panel
  const { root } = yield* Project
  const settings = yield* Settings
  const setups = yield* Setups
  const shell = yield* Shell

  return Effect.fn("markers.verify")(function* (command: string): Effect.fn.Return<Verification> {
    const { maxRunMinutes } = yield* settings.wakeup
    yield* panel.show({ activity: `verifying: ${command}` })
    return yield* shell.run(command, yield* setups.own(root)).pipe(
      Effect.map(({ exitCode, output }) => ({
        command,
        output: stripVTControlCharacters(output),
        ...(exitCode !== 0 && { failure: `exit ${exitCode}`, isFixable: !cannotRun({ exitCode }) }),
      })),
      Effect.catchTag("ShellError", ({ message }) =>
        Effect.succeed({ command, failure: "it could not start", output: message }),
      ),
      timeLimit(maxRunMinutes * MINUTE_MS, () =>
        Effect.succeed({ command, failure: `it ran out of time, and maxRunMinutes is ${maxRunMinutes}`, output: "" }),
      ),
    )
  })
})
