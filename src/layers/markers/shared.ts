// What Pis tell each other about a project's markers through its state folder: who watches, and what agents wrote.
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Schema from "effect/Schema"
import { FileEdit } from "../../domain/markers/Edits.ts"
import { emptyLedger, StoredLedger, upgradeLedger } from "../../domain/markers/Ledger.ts"
import { linesBrought } from "../../domain/markers/Marker.ts"
import { select } from "../../domain/markers/Selection.ts"
import type { MarkerSettings } from "../../domain/markers/Settings.ts"
import { LONGEST_CALL_MS, ShellCall } from "../../domain/markers/ShellCall.ts"
import { isInside } from "../../domain/Paths.ts"
import { MINUTE_MS } from "../../domain/Time.ts"
import { Environment } from "../../services/Environment.ts"
import { Files } from "../../services/Files.ts"
import { Lock } from "../../services/Lock.ts"
import type { FileWrite } from "../../services/Markers.ts"
import { SIDE_BY_SIDE } from "../changes/versions.ts"
import { orMissing, pathFrom, RETRY_TWICE } from "../Files.ts"
import { projectState, type ProjectState } from "../internal/projectState.ts"

const Strings = Schema.Array(Schema.String)
const WatcherFile = Schema.fromJsonString(
  Schema.Struct({ pid: Schema.Int, include: Strings, exclude: Strings, markers: Strings }),
)
const StoredCall = Schema.fromJsonString(ShellCall)
/** A call that has ended is kept until any marker that it wrote has been judged. */
const CALL_KEPT_MS = 5 * MINUTE_MS
const TIDY_EVERY = 50
const Written = Schema.fromJsonString(Schema.Struct({ path: Schema.String, lines: Strings }))

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const paths = yield* Path.Path
  const { pid, stateDir } = yield* Environment
  const files = yield* Files
  const lock = yield* Lock
  const pathsOf = (root: string): ProjectState => projectState(paths, stateDir, root)
  const textOf = (path: string): Effect.Effect<string | undefined, PlatformError> => orMissing(fs.readFileString(path))

  let callCount = 0

  const readLedger = Effect.fnUntraced(function* (root: string) {
    const json = yield* Effect.retry(textOf(pathsOf(root).ledger), RETRY_TWICE)
    return json === undefined ? emptyLedger : upgradeLedger(yield* Schema.decodeEffect(StoredLedger)(json))
  })

  /** Only the holder of the project's watch lock may call this. */
  const publishWatcher = (
    root: string,
    { include, exclude, markers }: MarkerSettings,
  ): Effect.Effect<void, PlatformError> =>
    files.writeAtomically(pathsOf(root).watcher, Buffer.from(JSON.stringify({ pid, include, exclude, markers })))

  /** The Pi that holds this project's watch lock, if any. It need not be a peer: it may have another agent folder. */
  const lockHolder = Effect.fnUntraced(function* (root: string) {
    const { watcher, watchLock } = pathsOf(root)
    const json = yield* textOf(watcher)
    if (json === undefined || !(yield* lock.isLocked(watchLock))) return undefined
    return { root, ...(yield* Schema.decodeEffect(WatcherFile)(json)) }
  })

  /** The watchers of these real paths and the folders above them, innermost first, stopping short of `limit`. */
  const watchersFrom = Effect.fnUntraced(function* (places: ReadonlyArray<string>, limit?: string) {
    const folders = new Set<string>()
    for (const place of places)
      for (let at = place; at !== limit && !folders.has(at); at = paths.dirname(at)) folders.add(at)
    return (yield* Effect.forEach(folders, lockHolder)).filter((watcher) => watcher !== undefined)
  })

  /** The Pi of a project inside `root`, if it watches the file too. The innermost one runs its markers. */
  const innerWatcher = Effect.fnUntraced(function* (root: string, file: string) {
    const path = paths.join(root, file)
    return (yield* watchersFrom([paths.dirname(path)], root)).find(
      (watcher) => !select(watcher).veto(pathFrom(paths, watcher.root, path)),
    )
  })

  /** Tells whoever watches these real paths what an agent is about to make of them, so that no marker passes for the user's. */
  const noteWritten = Effect.fnUntraced(function* (writes: ReadonlyArray<FileWrite>) {
    for (const { root, markers } of yield* watchersFrom(writes.map(({ path }) => paths.dirname(path)))) {
      const noteOf = Effect.fnUntraced(function* ({ path, rewrite }: FileWrite) {
        const { before, after } = yield* rewrite
        const lines = linesBrought(path, before, after, markers)
        return lines.length > 0 ? `\n${JSON.stringify({ path, lines })}` : ""
      })
      const watched = writes.filter(({ path }) => isInside(path, root))
      const notes = (yield* Effect.forEach(watched, noteOf, SIDE_BY_SIDE)).join("")
      if (notes) yield* fs.writeFileString(pathsOf(root).written, notes, { flag: "a", mode: 0o600 })
    }
  })

  /** The same for the edits of a marker's job. */
  const noteEdits = (root: string, edits: ReadonlyArray<FileEdit>) =>
    noteWritten(
      edits.map(({ file, before = "", after = "" }) => ({
        path: paths.join(root, file),
        rewrite: Effect.succeed({ before, after }),
      })),
    )

  /** The trimmed lines that agents wrote to a file while it was watched. */
  const writtenLines = Effect.fnUntraced(function* (root: string, file: string) {
    const lines = (yield* textOf(pathsOf(root).written))?.split("\n") ?? []
    const notes = Arr.getSomes(lines.map((line) => Schema.decodeOption(Written)(line)))
    return new Set(notes.flatMap((note) => (note.path === paths.join(root, file) ? note.lines : [])))
  })

  /** The shell calls that agents have made lately in a project. It deletes those that no longer matter. */
  const shellCalls = Effect.fnUntraced(function* (root: string) {
    const folder = pathsOf(root).commands
    const nowMs = yield* Clock.currentTimeMillis
    const calls: Array<ShellCall> = []
    for (const name of (yield* orMissing(fs.readDirectory(folder))) ?? []) {
      const path = paths.join(folder, name)
      // Each record of a call is a line of its own, so a torn one hides nothing.
      const lines = (yield* textOf(path))?.split("\n") ?? []
      const call = Arr.getSomes(lines.map((line) => Schema.decodeOption(StoredCall)(line))).at(-1)
      if (!call) continue
      if (nowMs - (call.untilMs ?? call.fromMs + LONGEST_CALL_MS) < CALL_KEPT_MS) calls.push(call)
      else yield* fs.remove(path, { force: true })
    }
    return calls
  })

  /** Tells whoever watches at or above these real paths that an agent's command begins. Gives how to tell its end. */
  const noteShellCall = Effect.fnUntraced(function* (places: ReadonlyArray<string>, call: ShellCall) {
    const roots = (yield* watchersFrom(places)).map(({ root }) => root)
    const name = `${pid}-${call.fromMs}-${++callCount}.jsonl`
    const tell = Effect.fnUntraced(function* (record: ShellCall) {
      for (const root of roots) {
        const folder = pathsOf(root).commands
        yield* fs.makeDirectory(folder, { recursive: true, mode: 0o700 })
        yield* fs.writeFileString(paths.join(folder, name), `\n${JSON.stringify(record)}`, { flag: "a", mode: 0o600 })
      }
    })
    yield* tell(call)
    if (callCount % TIDY_EVERY === 1) yield* Effect.forEach(roots, shellCalls, { discard: true })
    return { end: Effect.flatMap(Clock.currentTimeMillis, (untilMs) => tell({ ...call, untilMs })) }
  })

  return {
    pathsOf,
    readLedger,
    publishWatcher,
    lockHolder,
    innerWatcher,
    noteWritten,
    noteEdits,
    writtenLines,
    shellCalls,
    noteShellCall,
  }
})

export class SharedState extends Context.Service<SharedState>()("pi-rouse/markers/SharedState", { make }) {}

export const SharedStateLive = Layer.effect(SharedState, make)
