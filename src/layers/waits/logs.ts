// The logs of waits, private to the user: all that an `after` printed, and news that is too long for a prompt.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { keepEnd } from "../../domain/Output.ts"
import { explain } from "../../domain/Text.ts"
import { iso } from "../../domain/Time.ts"
import { Environment } from "../../services/Environment.ts"
import { Problems } from "../../services/Problems.ts"
import { orMissing } from "../Files.ts"

const MAX_LOG_BYTES = 10 * 1024 * 1024
const LOG_END_BYTES = 8000

export const makeWaitLogs = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { agentDir } = yield* Environment
  const problems = yield* Problems
  const folder = join(agentDir, "wakeup", "logs")
  const makeFolder = fs.makeDirectory(folder, { recursive: true, mode: 0o700 })

  const pathFor = (index: number, atMs: number): string => join(folder, `${index}-${iso(atMs).replaceAll(":", "")}.log`)

  const showFault = (error: Error): Effect.Effect<void> =>
    problems.show(`Cannot keep the logs of waits in ${folder}: ${explain(error)}`)

  /** Keeps the first 10 MB and the end. If the disk fails, the command goes on, and `end` still has its last output. */
  const open = Effect.fnUntraced(function* (path: string) {
    const scope = yield* Scope.fork(yield* Effect.scope)
    // The file is opened at the first write, since a command may first have to wait for file descriptors.
    const opening = Effect.andThen(makeFolder, fs.open(path, { flag: "w", mode: 0o600 }))
    const file = yield* Effect.cached(Scope.provide(opening, scope))
    let state: "unwritten" | "written" | "refused" = "unwritten"
    const end = keepEnd(LOG_END_BYTES)
    const append = Effect.fnUntraced(
      function* (bytes: Uint8Array) {
        if (state === "refused") return
        const opened = yield* file
        if (bytes.length > 0) yield* opened.writeAll(bytes)
        state = "written"
      },
      Effect.catch((error) => {
        state = "refused"
        return showFault(error)
      }),
    )
    yield* Effect.addFinalizer(() => {
      const excess = end.total() - MAX_LOG_BYTES
      if (excess <= 0) return Effect.void
      const gap = excess > LOG_END_BYTES ? `\n[${excess - LOG_END_BYTES} bytes are left out here]\n` : ""
      return append(Buffer.concat([Buffer.from(gap), end.bytes().subarray(-excess)]))
    })
    return {
      write: (bytes: Uint8Array): Effect.Effect<void> =>
        Effect.suspend(() => {
          const room = Math.max(0, MAX_LOG_BYTES - end.total())
          end.add(bytes)
          return append(bytes.subarray(0, room))
        }),
      end: end.text,
      /** Its path, unless the disk has refused it. */
      path: (): string | undefined => (state === "written" ? path : undefined),
    }
  })

  const readEnd = Effect.fnUntraced(
    function* (path: string) {
      const info = yield* orMissing(fs.stat(path))
      if (!info) return ""
      const offset = Math.max(0, Number(info.size) - LOG_END_BYTES)
      const pieces = yield* Stream.runCollect(fs.stream(path, { offset }))
      return Buffer.concat(pieces).toString()
    },
    Effect.catch((error) => Effect.as(showFault(error), "")),
  )

  return { folder, pathFor, showFault, open, readEnd }
})
