// What the parts of one project's markers have in common: its settings, its ledger, its files, and what is shown of it.
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Path from "effect/Path"
import * as Semaphore from "effect/Semaphore"
import * as SubscriptionRef from "effect/SubscriptionRef"
import { type Board, offBoard } from "../../domain/markers/Board.ts"
import { type Before, typedWithMarker } from "../../domain/markers/Classify.ts"
import { emptyLedger, type Ledger, type MarkerRecord, recordsIn, trackMarkers } from "../../domain/markers/Ledger.ts"
import { parseMarkers } from "../../domain/markers/Marker.ts"
import type { MarkerConfig } from "../../domain/markers/Settings.ts"
import { Files } from "../../services/Files.ts"
import { PiHost } from "../../services/PiHost.ts"
import { makeSupervisor } from "../internal/supervisor.ts"
import { makeEarlier } from "./earlier.ts"
import { makeSharedState } from "./shared.ts"
import { makeSources, type Source } from "./sources.ts"
import { makeWalker } from "./walker.ts"

const MAX_PROBLEMS = 50
const UNKNOWN: Before = { _tag: "Unknown" }

export type Project = Effect.Success<ReturnType<typeof makeProject>>

export const makeProject = Effect.fnUntraced(function* (
  root: string,
  initial: MarkerConfig,
  rereadSettings: Effect.Effect<void>,
) {
  const { join } = yield* Path.Path
  const files = yield* Files
  const host = yield* PiHost
  const shared = yield* makeSharedState
  const sources = yield* makeSources
  const earlier = yield* makeEarlier(root)
  const state = shared.pathsOf(root)
  const config = yield* SubscriptionRef.make(initial)
  const board = yield* SubscriptionRef.make<Board>({ ...offBoard("", initial.problems), role: { _tag: "Starting" } })
  const saving = yield* Semaphore.make(1)
  const examining = yield* Semaphore.make(1)
  const unsaved = yield* Latch.make()
  const jobsChanged = yield* Latch.make()
  let ledger = emptyLedger
  let saved: Ledger | undefined

  const settings = Effect.map(SubscriptionRef.get(config), (now) => now.settings)
  const show = (patch: Partial<Board>): Effect.Effect<void> =>
    SubscriptionRef.update(board, (now) => ({ ...now, ...patch, ledger }))
  const report = (problem: string): Effect.Effect<void> =>
    SubscriptionRef.update(board, (now) => ({
      ...now,
      problems: [...new Set([...now.problems, problem])].slice(0, MAX_PROBLEMS),
    }))

  const save = Effect.gen(function* () {
    const now = ledger
    if (now !== saved) yield* files.writeAtomically(state.ledger, Buffer.from(JSON.stringify(now)))
    saved = now
    yield* unsaved.close
  }).pipe(Semaphore.withPermit(saving))
  const saveSupervisor = makeSupervisor((problem) => report(`Cannot save the ledger: ${problem}`))
  yield* Effect.forkScoped(saveSupervisor.loop(Effect.andThen(unsaved.await, save)))

  /** If the save fails, watching goes on and the loop above keeps trying, but no job starts. */
  const updateLedger = Effect.fnUntraced(function* (update: (ledger: Ledger) => Ledger) {
    const before = ledger
    ledger = update(before)
    if (ledger === before && !unsaved.isOpen()) return
    yield* Effect.andThen(show({}), jobsChanged.open)
    yield* Effect.catchTag(save, "PlatformError", () => unsaved.open)
  })

  /** Says which of the lines beside a file's markers were typed with them. */
  const typedIn = Effect.fnUntraced(function* (file: string, records: ReadonlyArray<MarkerRecord>) {
    // Until a file with known markers has been read once, git's version would make its older comments look new.
    const before =
      earlier.kept(file) ??
      (records.some(({ present }) => present) ? UNKNOWN : earlier.fromGit(file, yield* earlier.provenance(file)))
    return typedWithMarker(before, records, yield* shared.writtenLines(root, file))
  })

  /** `known` is for a Pi on standby, which has no ledger of its own. */
  const read = Effect.fnUntraced(function* (file: string, known?: Ledger): Effect.fn.Return<Source> {
    const now = yield* settings
    const source = yield* sources.read(join(root, file), now)
    if (!source.markers.some(({ joined }) => joined.length > 0)) return source
    const records = recordsIn(known ?? ledger, file)
    // The same fault holds any new marker in the file, and is shown as its reason.
    const isTyped = yield* Effect.orElseSucceed(typedIn(file, records), () =>
      typedWithMarker(UNKNOWN, records, new Set()),
    )
    return { ...source, ...parseMarkers(file, source.text ?? "", now.markers, isTyped) }
  })

  /** Reads a file, and follows its known markers to where they are now. */
  const track = Effect.fnUntraced(function* (file: string) {
    const source = yield* read(file)
    if (!source.isUnreadable) yield* updateLedger((now) => trackMarkers(now, new Map([[file, source.markers]])))
    return source
  })

  return {
    root,
    state,
    shared,
    earlier,
    walker: yield* makeWalker(root, report),
    config,
    settings,
    /** Has the settings read again soon. If they have changed, `config` follows. */
    rereadSettings,
    /** The model that its jobs run on. */
    model: Effect.zipWith(settings, host.model, ({ model }, ofChat) => model ?? ofChat),
    board,
    show,
    /** Lists a problem in the panel, until the watcher restarts. */
    report,
    supervisor: makeSupervisor(report),
    ledger: Effect.sync(() => ledger),
    updateLedger,
    isSaved: Effect.sync(() => !unsaved.isOpen()),
    /** Opens when the queue of jobs may have changed. */
    jobsChanged,
    read,
    track,
    replace: (file: string, expected: string | undefined, text: string) =>
      sources.replace(join(root, file), expected, text),
    /** Whoever reads a file in order to change the ledger does both inside this, so no older view overtakes a newer. */
    exclusive: Semaphore.withPermit(examining),
  }
})
