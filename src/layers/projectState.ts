// Where a project's markers and workers keep their state.
import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Path from "effect/Path"
import { Environment } from "../services/Environment.ts"

/** The folder and the ledger's name are llmiterate's, so that its users keep their record of what ran. */
export const projectState = Effect.fnUntraced(function* (project: string) {
  const { join } = yield* Path.Path
  const { stateDir } = yield* Environment
  const folder = join(stateDir, "pi", "llmiterate", createHash("sha256").update(project).digest("hex"))
  return {
    folder,
    ledger: join(folder, "state.json"),
    sessions: join(folder, "sessions"),
    jobLock: join(folder, "job.lock"),
    watchLock: join(folder, "watch.lock"),
    watcher: join(folder, "watcher.json"),
    written: join(folder, "written.jsonl"),
    undo: join(folder, "undo.json"),
  }
})
