// Holds a job's write back while the user is typing in that file. An editor that saves at every key would ask what to do
// about the change, and take the next keys for its answer.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import type { PlatformError } from "effect/PlatformError"
import { MINUTE_MS } from "../../domain/Time.ts"
import { modifiedMs, orMissing } from "../Files.ts"
import { Project } from "./project.ts"

/** A file that is written for so long with no pause is no one's typing. */
const LONGEST_WAIT_MS = 5 * MINUTE_MS

export const makePauses = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const project = yield* Project
  /** When a job last wrote each path. That is no save of the user's. */
  const writtenMs = new Map<string, number | undefined>()

  const savedMs = (path: string): Effect.Effect<number | undefined, PlatformError> =>
    Effect.map(orMissing(fs.stat(path)), (info) => info && modifiedMs(info))

  const awaitPause = Effect.fnUntraced(function* (path: string) {
    const { debounceMs } = yield* project.settings
    let waitedFor = writtenMs.get(path)
    while (true) {
      const lastMs = yield* savedMs(path)
      if (lastMs === undefined || lastMs === waitedFor) return
      waitedFor = lastMs
      // A file's time can be ahead of our clock.
      const agoMs = Math.max(0, (yield* Clock.currentTimeMillis) - lastMs)
      if (agoMs >= debounceMs) return
      yield* Effect.sleep(debounceMs - agoMs)
    }
  }, Effect.timeoutOption(LONGEST_WAIT_MS))

  /** Runs `write` once the user has not saved the file for the quiet time. A rename leaves the file at `landsAt`. */
  return Effect.fnUntraced(function* (path: string, write: Effect.Effect<void, Error>, landsAt: string = path) {
    yield* awaitPause(path)
    yield* write
    // The write is made, so this must not fail. Without the time, the next write only waits once more.
    writtenMs.set(landsAt, yield* Effect.orElseSucceed(savedMs(landsAt), () => undefined))
  })
})
