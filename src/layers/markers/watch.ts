// One Pi's part in a project's markers: standby until the watch lock is free, then the watcher and the queue.
import * as Deferred from "effect/Deferred"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Queue from "effect/Queue"
import * as Schedule from "effect/Schedule"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import * as SubscriptionRef from "effect/SubscriptionRef"
import { held } from "../../domain/markers/Hold.ts"
import { emptyLedger, placeOf, withStatus } from "../../domain/markers/Ledger.ts"
import type { Configured } from "../../domain/markers/Settings.ts"
import { brief } from "../../domain/View.ts"
import { Environment } from "../../services/Environment.ts"
import { Lock } from "../../services/Lock.ts"
import { PiHost } from "../../services/PiHost.ts"
import { Watcher } from "../../services/Watcher.ts"
import { explain, modifiedMs, orMissing } from "../files.ts"
import { RETRY_MS } from "../loop.ts"
import { type Jobs, makeJobs } from "./jobs.ts"
import { Project, readLedger, surviving } from "./Project.ts"
import { makeSaves, type Saves } from "./saves.ts"
import { watchTree } from "./tree.ts"
import { publishWatcher, watcherOf } from "./watchers.ts"

export interface Watch {
  readonly jobs: Jobs
  readonly saves: Saves
}

/** Fresh notes of what agents wrote outlast a takeover, whose first scan can catch a file in the middle of a save. */
const NOTES_KEPT_MS = 3_600_000
const CUT_OFF = "cut off: its Pi ended while it ran"

/** Shows which Pi watches, and follows when a third one takes over. */
const standBy = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { root, state, show } = yield* Project
  const watches = yield* (yield* Watcher).open
  yield* fs.makeDirectory(state.folder, { recursive: true, mode: 0o700 })
  yield* watches.add(state.folder).pipe(Effect.catch(Effect.logDebug))
  while (true) {
    const watcher = yield* watcherOf(root)
    if (watcher) yield* show({ role: { _tag: "Standby", pid: watcher.pid } })
    yield* Queue.takeAll(watches.events)
  }
}).pipe(Effect.scoped, Effect.catch(Effect.logWarning), Effect.andThen(Effect.never))

/** Loads the ledger, and accounts for what the last watcher left unfinished. */
const takeOver = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const host = yield* PiHost
  const project = yield* Project
  const { ledger: path, written } = project.state
  const setAside = Effect.fnUntraced(function* (error: Error) {
    yield* fs.rename(path, `${path}.damaged`)
    const cause = Schema.isSchemaError(error) ? "is damaged" : `cannot be read (${explain(error)})`
    return { ledger: emptyLedger, problem: `The ledger ${cause}, so a new one is begun. It is kept as ${path}.damaged` }
  })
  const { ledger, problem } = yield* Effect.matchEffect(readLedger(project.root), {
    onSuccess: (read) => Effect.succeed({ ledger: read, problem: undefined }),
    onFailure: setAside,
  })
  const notes = yield* orMissing(fs.stat(written))
  if (notes && (yield* Clock.currentTimeMillis) - modifiedMs(notes) > NOTES_KEPT_MS)
    yield* fs.remove(written, { force: true })
  yield* project.show({ ledger })

  const leftAs = (status: "running" | "queued") => withStatus(ledger, status).map(({ id }) => id)
  yield* project.mark(leftAs("running"), { status: "failed", reason: CUT_OFF })
  yield* project.mark(leftAs("queued"), held("orphaned"))
  const notices = [
    ...withStatus(ledger, "running").map(
      (job) => `The job for ${placeOf(job)} "${brief(job.text, 40)}" was cut off, and may have done part of its work.`,
    ),
    ...(leftAs("queued").length > 0 ? ["Markers that were still queued are now held: see /llmiterate run."] : []),
    ...(problem ? [problem] : []),
  ]
  if (notices.length > 0) yield* host.notify(notices.join("\n"), "warning")
  return problem ? [problem] : []
})

/** Runs until interrupted. Completes `watching` once this Pi is the watcher. */
export const watchProject = Effect.fnUntraced(function* (watching: Deferred.Deferred<Watch>) {
  const project = yield* Project
  const lock = yield* Lock
  const { pid } = yield* Environment
  yield* Effect.raceFirst(lock.acquire(project.state.watchLock), standBy)
  const lasting = yield* takeOver
  yield* Effect.forkScoped(project.keepSaved)
  const jobs = yield* makeJobs
  const saves = yield* makeSaves(jobs.onSave)
  yield* Deferred.succeed(watching, { jobs, saves })

  // New settings restart the watcher alone, so a running job and the queue go on.
  const watchWith = Effect.fnUntraced(function* ({ settings, problems }: Configured) {
    const { include, exclude, markers } = settings
    yield* project.show({ role: { _tag: "Watching" }, polling: false, problems: [...problems, ...lasting.splice(0)] })
    // Until this is known, nobody tells us what an agent wrote, and its markers would pass for the user's.
    yield* publishWatcher(project.root, { pid, include, exclude, markers }).pipe(
      Effect.tapError((error) => project.report(`Saves are not watched yet: ${explain(error)}`)),
      Effect.retry(Schedule.spaced(RETRY_MS)),
    )
    return yield* watchTree(settings, saves)
  }, surviving)
  yield* SubscriptionRef.changes(project.configured).pipe(
    Stream.switchMap((configured) => Stream.fromEffect(watchWith(configured))),
    Stream.runDrain,
  )
}, Effect.scoped)
