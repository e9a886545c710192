// One Pi's part in a project's markers: standby until it has the lock, then the watcher and the queue.
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import * as SubscriptionRef from "effect/SubscriptionRef"
import { ledgerJobs } from "../../domain/history/Upgrade.ts"
import { afterTakeover, emptyLedger, withStatus } from "../../domain/markers/Ledger.ts"
import type { MarkerConfig } from "../../domain/markers/Settings.ts"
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
import { makeSupervisor } from "../internal/supervisor.ts"
import { Earlier } from "./earlier.ts"
import { Examiner, ExaminerLive } from "./examine.ts"
import { JournalLive } from "./journal.ts"
import { LedgerFile } from "./ledgerFile.ts"
import { OverwritesLive } from "./overwrites.ts"
import { Panel } from "./panel.ts"
import { Project } from "./project.ts"
import { MarkerQueueLive } from "./queue.ts"
import { SavesLive } from "./saves.ts"
import { ScannerLive } from "./scan.ts"
import { SharedState } from "./shared.ts"
import { watchTree } from "./tree.ts"
import { UndoLive } from "./undo.ts"

const WatchLive = ScannerLive.pipe(
  Layer.provideMerge(SavesLive),
  Layer.provideMerge(MarkerQueueLive),
  Layer.provideMerge(UndoLive),
  Layer.provideMerge(OverwritesLive),
  Layer.provideMerge(Layer.merge(ExaminerLive, JournalLive)),
)

/** The services that only the Pi that watches has. */
export type Watch = Layer.Success<typeof WatchLive>

/** Notes of what agents wrote are kept this long past a takeover, whose first scan can catch a file in mid-save. */
const NOTES_KEPT_MS = HOUR_MS
const TAKEOVER_MS = 2000

/** Runs until it is interrupted. Completes `watching` once this Pi is the watcher. */
const watchProject = Effect.fnUntraced(function* (watching: Deferred.Deferred<Context.Context<Watch>>) {
  const fs = yield* FileSystem.FileSystem
  const history = yield* History
  const lock = yield* Lock
  const peers = yield* Peers
  const providers = yield* Providers
  const runner = yield* Runner
  const settings = yield* Settings
  const earlier = yield* Earlier
  const ledgerFile = yield* LedgerFile
  const panel = yield* Panel
  const project = yield* Project
  const shared = yield* SharedState
  const { root, state } = project
  const { supervisor } = panel
  const ui = yield* Ui

  const showHolder = shared.lockHolder(root).pipe(
    Effect.catchTag("SchemaError", () => Effect.undefined),
    Effect.flatMap((pi) => (pi ? panel.show({ role: { _tag: "Standby", pid: pi.pid } }) : Effect.void)),
  )
  /** A Pi that takes the lock needs a moment to say so. */
  const followHolder = Stream.runForEach(peers.changes, () => Effect.delay(showHolder, TAKEOVER_MS))

  /** Whoever holds the lock is the watcher. */
  const awaitLock = Effect.gen(function* () {
    yield* peers.awaitChat
    while (true) {
      yield* showHolder
      yield* Effect.raceFirst(lock.awaitFree(state.watchLock), followHolder)
      const taken = yield* Effect.timeoutOption(lock.acquire(state.watchLock), "1 second")
      if (Option.isSome(taken)) return
    }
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
    yield* ledgerFile.update(() => taken.ledger)
    const notices = [...taken.notices, ...problems]
    if (notices.length > 0) yield* ui.notify(notices.join("\n"), "warning")
    return problems
  })

  yield* awaitLock
  const firstProblems = yield* takeOver
  const parts = yield* Layer.build(Layer.fresh(WatchLive))
  const examiner = Context.get(parts, Examiner)
  yield* Deferred.succeed(watching, parts)

  // New settings restart only the watch on the files, so a running job and the queue go on.
  const watchWith = Effect.fnUntraced(function* ({ settings: own, problems }: MarkerConfig) {
    yield* panel.show({
      role: { _tag: "Watching" },
      polling: false,
      problems: [...problems, ...firstProblems.splice(0)],
    })
    // Until this is published, no Pi tells us what its agent writes, and those markers would pass for the user's.
    yield* supervisor.retry(shared.publishWatcher(root, own))
    const beganMs = yield* Clock.currentTimeMillis
    const reportGit = (work: Effect.Effect<void, GitError>): Effect.Effect<void> =>
      Effect.catchTag(work, "GitError", ({ message }) => panel.report(message))
    yield* reportGit(earlier.begin)
    yield* Effect.forkChild(reportGit(examiner.silenceCommitted))
    return yield* supervisor.retry(Effect.provide(watchTree(beganMs), parts))
  })
  yield* SubscriptionRef.changes(project.config).pipe(
    Stream.switchMap((config) => Stream.fromEffect(watchWith(config))),
    Stream.runDrain,
  )
}, Effect.scoped)

const make = Effect.gen(function* () {
  const panel = yield* Panel
  const ui = yield* Ui
  const watching = yield* Deferred.make<Context.Context<Watch>>()
  const supervisor = makeSupervisor((problem) => {
    const reason = `Markers are not watched: ${problem}`
    return Effect.andThen(panel.show({ role: { _tag: "Off", reason } }), ui.notify(reason, "error"))
  })
  yield* Effect.forkScoped(supervisor.retry(watchProject(watching)))

  return {
    hasBegun: Deferred.isDone(watching),
    /** Waits until this Pi is the watcher. */
    asWatcher: <A, E>(work: Effect.Effect<A, E, Watch>): Effect.Effect<A, E> =>
      Effect.flatMap(Deferred.await(watching), (parts) => Effect.provide(work, parts)),
  }
})

export class Watching extends Context.Service<Watching>()("pi-rouse/markers/Watching", { make }) {}

export const WatchingLive = Layer.effect(Watching, make)
