// Ends what a job left running in the copy, such as a watcher, which would otherwise write into the next job's proposal.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import type { PlatformError } from "effect/PlatformError"
import * as ChildProcess from "effect/process/ChildProcess"
import { ChildProcessSpawner } from "effect/process/ChildProcessSpawner"
import { COPY_VARIABLE } from "../../domain/copies/Isolation.ts"
import { Environment } from "../../services/Environment.ts"
import { SIDE_BY_SIDE } from "../changes/versions.ts"
import { bestEffort } from "../internal/bestEffort.ts"
import { lines } from "./stores.ts"

export const makeStrays = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const spawner = yield* ChildProcessSpawner
  const { pid: ownPid } = yield* Environment

  const inProc = Effect.fnUntraced(function* (mark: string) {
    const pids = (yield* fs.readDirectory("/proc")).filter((name) => /^\d+$/.test(name))
    // One that cannot be read has ended, or is another user's.
    const hasMark = (pid: string) =>
      Effect.match(fs.readFileString(`/proc/${pid}/environ`), {
        onSuccess: (text) => text.includes(`${mark}\0`),
        onFailure: () => false,
      })
    return yield* Effect.filter(pids, hasMark, SIDE_BY_SIDE)
  })

  const byPs = (mark: string): Effect.Effect<Array<string>, PlatformError> =>
    Effect.map(spawner.string(ChildProcess.make("/bin/ps", ["xeww", "-o", "pid=,command="])), (out) =>
      lines(out).flatMap((line) => (`${line} `.includes(` ${mark} `) ? [line.trim().split(" ", 1)[0] ?? ""] : [])),
    )

  /** They are known by a variable that only a worker in this copy passes on. Windows does not show those. */
  return Effect.fnUntraced(function* (root: string) {
    if (process.platform === "win32") return
    const mark = `${COPY_VARIABLE}=${root}`
    const pids = yield* process.platform === "linux" ? inProc(mark) : byPs(mark)
    // One that cannot be killed has ended meanwhile.
    for (const pid of pids.map(Number).filter((one) => one > 1 && one !== ownPid))
      yield* bestEffort(Effect.try(() => process.kill(pid, "SIGKILL")))
  }, Effect.catch(Effect.logWarning))
})
