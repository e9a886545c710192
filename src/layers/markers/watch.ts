// One Pi's part in a project's markers: standby until it is chosen, then the watcher and the queue.
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import * as SubscriptionRef from "effect/SubscriptionRef"
import { ledgerJobs } from "../../domain/history/Upgrade.ts"
import { afterTakeover, emptyLedger, withStatus } from "../../domain/markers/Ledger.ts"
import type { MarkerConfig } from "../../domain/markers/Settings.ts"
import { watcherOf } from "../../domain/Peer.ts"
import { explain } from "../../domain/Text.ts"
import { HOUR_MS } from "../../domain/Time.ts"
import type { GitError } from "../../services/Git.ts"
import { History } from "../../services/History.ts"
import { Lock } from "../../services/Lock.ts"
import { Peers } from "../../services/Peers.ts"
import { Providers } from "../../services/Providers.ts"
import { Runner } from "../../services/Runner.ts"
import { Settings } from "../../services/Settings.ts"
import { Ui } from "../../services/Ui.ts"
import { modifiedMs, orMissing } from "../Files.ts"
import { type Examiner, makeExaminer } from "./examine.ts"
import type { Project } from "./project.ts"
import { makeQueue, type MarkerQueue } from "./queue.ts"
import { makeSaves } from "./saves.ts"
import { makeScanner, type Scanner } from "./scan.ts"
import { watchTree } from "./tree.ts"
import { makeUndo, type Undo } from "./undo.ts"

/** The parts of the Pi that watches. */
export interface Watch {
  readonly examiner: Examiner
  readonly scanner: Scanner
  readonly queue: MarkerQueue
  readonly undo: Undo
}

/** Notes of what agents wrote are kept this long past a takeover, whose first scan can catch a file in mid-save. */
const NOTES_KEPT_MS = HOUR_MS

/** Runs until it is interrupted. Completes `watching` once this Pi is the watcher. */
export const watchProject = Effect.fnUntraced(function* (project: Project, watching: Deferred.Deferred<Watch>) {
  const fs = yield* FileSystem.FileSystem
  const history = yield* History
  const lock = yield* Lock
  const peers = yield* Peers
  const providers = yield* Providers
  const runner = yield* Runner
  const settings = yield* Settings
  const ui = yield* Ui
  const { root, state, shared, supervisor } = project
  const standBy = (pi: { readonly pid: number } | undefined): Effect.Effect<void> =>
    pi ? project.show({ role: { _tag: "Standby", pid: pi.pid } }) : Effect.void

  /** The peers choose the watcher. The lock keeps it out until the last one has let go of the ledger. */
  const awaitChoice = Effect.gen(function* () {
    yield* peers.offerToWatch(root)
    yield* peers.changes.pipe(
      Stream.map((known) => watcherOf(known, root)),
      Stream.takeWhile((watcher) => watcher?.id !== peers.id),
      Stream.runForEach(standBy),
    )
    do {
      yield* standBy(yield* shared.lockHolder(root).pipe(Effect.catchTag("SchemaError", () => Effect.undefined)))
      yield* lock.awaitFree(state.watchLock)
    } while (Option.isNone(yield* Effect.timeoutOption(lock.acquire(state.watchLock), "1 second")))
  })

  const setAside = Effect.fnUntraced(function* (error: Error) {
    yield* fs.rename(state.ledger, `${state.ledger}.damaged`)
    const cause = Schema.isSchemaError(error) ? "is damaged" : `cannot be read (${explain(error)})`
    return {
      ledger: emptyLedger,
      problems: [`The ledger ${cause}, so a new one is begun. It is kept as ${state.ledger}.damaged`],
    }
  })

  /** Loads the ledger, and accounts for what the last watcher left unfinished. Gives the problems that it met. */
  const takeOver = Effect.gen(function* () {
    const { ledger, problems } = yield* Effect.matchEffect(shared.readLedger(root), {
      onSuccess: (read) => Effect.succeed({ ledger: read, problems: [] }),
      onFailure: setAside,
    })
    const notes = yield* orMissing(fs.stat(state.written))
    if (notes && (yield* Clock.currentTimeMillis) - modifiedMs(notes) > NOTES_KEPT_MS)
      yield* fs.remove(state.written, { force: true })
    yield* history.append(ledgerJobs(ledger.jobs, root, (yield* settings.wakeup).maxDailyUsd))

    const isWaiting =
      withStatus(ledger, "queued").some(({ tries }) => tries !== undefined) ||
      (yield* providers.outageOf(yield* project.model)) !== undefined ||
      (yield* runner.brake({ of: "markers", project: root })) !== undefined
    const taken = afterTakeover(ledger, isWaiting)
    yield* project.updateLedger(() => taken.ledger)
    const notices = [...taken.notices, ...problems]
    if (notices.length > 0) yield* ui.notify(notices.join("\n"), "warning")
    return problems
  })

  yield* awaitChoice
  const firstProblems = yield* takeOver
  const examiner = yield* makeExaminer(project)
  const undo = yield* makeUndo(project)
  const queue = yield* makeQueue(project, undo)
  const saves = yield* makeSaves(project, examiner, queue)
  const scanner = yield* makeScanner(project, examiner, saves)
  yield* Deferred.succeed(watching, { examiner, scanner, queue, undo })

  // New settings restart only the watch on the files, so a running job and the queue go on.
  const watchWith = Effect.fnUntraced(function* ({ settings: own, problems }: MarkerConfig) {
    yield* project.show({
      role: { _tag: "Watching" },
      polling: false,
      problems: [...problems, ...firstProblems.splice(0)],
    })
    // Until this is published, no Pi tells us what its agent writes, and those markers would pass for the user's.
    yield* supervisor.retry(shared.publishWatcher(root, own))
    const beganMs = yield* Clock.currentTimeMillis
    const reportGit = (work: Effect.Effect<void, GitError>): Effect.Effect<void> =>
      Effect.catchTag(work, "GitError", ({ message }) => project.report(message))
    yield* reportGit(project.earlier.begin)
    yield* Effect.forkChild(reportGit(examiner.silenceCommitted))
    return yield* supervisor.retry(watchTree(project, scanner, saves, beganMs))
  })
  yield* SubscriptionRef.changes(project.config).pipe(
    Stream.switchMap((config) => Stream.fromEffect(watchWith(config))),
    Stream.runDrain,
  )
}, Effect.scoped)
