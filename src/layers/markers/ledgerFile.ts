// A project's ledger, in memory and on disk.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as Semaphore from "effect/Semaphore"
import { emptyLedger, type Ledger } from "../../domain/markers/Ledger.ts"
import { Files } from "../../services/Files.ts"
import { makeSupervisor } from "../internal/supervisor.ts"
import { Panel } from "./panel.ts"
import { Project } from "./project.ts"

const make = Effect.gen(function* () {
  const files = yield* Files
  const panel = yield* Panel
  const { state } = yield* Project
  const saving = yield* Semaphore.make(1)
  const examining = yield* Semaphore.make(1)
  const unsaved = yield* Latch.make()
  const jobsChanged = yield* Latch.make()
  let ledger = emptyLedger
  let saved: Ledger | undefined

  const save = Effect.gen(function* () {
    const now = ledger
    if (now !== saved) yield* files.writeAtomically(state.ledger, Buffer.from(JSON.stringify(now)))
    saved = now
    yield* unsaved.close
  }).pipe(Semaphore.withPermit(saving))
  const saveSupervisor = makeSupervisor((problem) => panel.report(`Cannot save the ledger: ${problem}`))
  yield* Effect.forkScoped(saveSupervisor.loop(Effect.andThen(unsaved.await, save)))

  /** If the save fails, watching goes on and the loop above keeps trying, but no job starts. */
  const update = Effect.fnUntraced(function* (change: (ledger: Ledger) => Ledger) {
    const before = ledger
    ledger = change(before)
    if (ledger === before && !unsaved.isOpen()) return
    yield* Effect.andThen(panel.show({ ledger }), jobsChanged.open)
    yield* Effect.catchTag(save, "PlatformError", () => unsaved.open)
  })

  return {
    current: Effect.sync(() => ledger),
    update,
    isSaved: Effect.sync(() => !unsaved.isOpen()),
    /** Opens when the queue of jobs may have changed. */
    jobsChanged,
    /** Whoever reads a file in order to change the ledger does both inside this, so no older view overtakes a newer. */
    exclusive: Semaphore.withPermit(examining),
  }
})

export class LedgerFile extends Context.Service<LedgerFile>()("pi-rouse/markers/LedgerFile", { make }) {}

export const LedgerFileLive = Layer.effect(LedgerFile, make)
