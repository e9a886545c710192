// The state that the parts of one project's markers share: its settings, its board, and its ledger on disk.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Latch from "effect/Latch"
import * as Path from "effect/Path"
import * as Schema from "effect/Schema"
import * as Semaphore from "effect/Semaphore"
import * as Stream from "effect/Stream"
import * as SubscriptionRef from "effect/SubscriptionRef"
import { type Board, offBoard } from "../../domain/markers/Board.ts"
import { emptyLedger, type Ledger, mark, StoredLedger, upgrade } from "../../domain/markers/Ledger.ts"
import type { Verdict } from "../../domain/markers/Hold.ts"
import type { Configured } from "../../domain/markers/Settings.ts"
import { capture } from "../capture.ts"
import { explain, orMissing, writeAtomically } from "../files.ts"
import { RETRY_MS } from "../loop.ts"
import { projectState } from "../projectState.ts"
import { readSource } from "./source.ts"

const MAX_PROBLEMS = 50

export const readLedger = Effect.fnUntraced(function* (root: string) {
  const fs = yield* FileSystem.FileSystem
  const json = yield* orMissing(fs.readFileString((yield* projectState(root)).ledger))
  return json === undefined ? emptyLedger : upgrade(yield* Schema.decodeEffect(StoredLedger)(json))
})

const make = Effect.fnUntraced(function* (root: string, initial: Configured) {
  const { join } = yield* Path.Path
  const provide = yield* capture<FileSystem.FileSystem | Path.Path>()
  const state = yield* projectState(root)
  const configured = yield* SubscriptionRef.make(initial)
  const board = yield* SubscriptionRef.make<Board>({ ...offBoard("", initial.problems), role: { _tag: "Starting" } })
  const saving = yield* Semaphore.make(1)
  const examining = yield* Semaphore.make(1)

  const settings = Effect.map(SubscriptionRef.get(configured), (now) => now.settings)
  const ledger = Effect.map(SubscriptionRef.get(board), (now) => now.ledger)
  const show = (patch: Partial<Board>): Effect.Effect<void> =>
    SubscriptionRef.update(board, (now) => ({ ...now, ...patch }))
  const report = (problem: string): Effect.Effect<void> =>
    SubscriptionRef.update(board, (now) => ({
      ...now,
      problems: [...new Set([...now.problems, problem])].slice(0, MAX_PROBLEMS),
    }))

  let saved: Ledger | undefined
  const unsaved = yield* Latch.make()
  // Watching goes on without a saved ledger, but no job starts.
  const save = Effect.gen(function* () {
    const now = yield* ledger
    if (now !== saved) yield* writeAtomically(state.ledger, Buffer.from(JSON.stringify(now)))
    saved = now
    unsaved.closeUnsafe()
  }).pipe(
    provide,
    Semaphore.withPermit(saving),
    Effect.catch((error) => Effect.andThen(unsaved.open, report(`Cannot save the ledger: ${explain(error)}`))),
  )
  const change = Effect.fnUntraced(function* (f: (ledger: Ledger) => Ledger) {
    yield* SubscriptionRef.update(board, (now) => ({ ...now, ledger: f(now.ledger) }))
    yield* save
  })

  return {
    root,
    state,
    configured,
    settings,
    board,
    ledger,
    show,
    /** Lists a problem in the panel, until the watcher restarts. */
    report,
    change,
    isSaved: Effect.sync(() => !unsaved.isOpen()),
    /** Tries a failed save again, since `why` and the next watcher know only what is on disk. It never returns. */
    keepSaved: unsaved.await.pipe(Effect.andThen(Effect.sleep(RETRY_MS)), Effect.andThen(save), Effect.forever),
    mark: (ids: ReadonlyArray<number>, verdict: Verdict) => change((now) => mark(now, ids, verdict)),
    read: (file: string) => Effect.flatMap(settings, (now) => provide(readSource(join(root, file), now))),
    /** Whoever reads a file in order to change the ledger does both inside this, so no older view overtakes a newer. */
    exclusive: Semaphore.withPermit(examining),
    until: (holds: (board: Board) => boolean): Effect.Effect<void> =>
      SubscriptionRef.changes(board).pipe(Stream.takeUntil(holds), Stream.runDrain),
  }
})

export class Project extends Context.Service<Project>()("pi-rouse/layers/markers/Project", { make }) {}

/** Keeps a loop alive, and its failure in view. */
export const surviving = <E extends { readonly message: string }, R>(
  pass: Effect.Effect<void, E, R>,
): Effect.Effect<void, never, R | Project> =>
  pass.pipe(
    Effect.catch((error) => Project.use((project) => project.report(explain(error)))),
    Effect.catchDefect((defect) => Project.use((project) => project.report(`Unexpected fault: ${String(defect)}`))),
  )
