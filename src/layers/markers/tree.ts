// Notices saves anywhere in the included part of a project, by a watch on each folder or by polling.
import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import * as Queue from "effect/Queue"
import { filesWithMarkers } from "../../domain/markers/Ledger.ts"
import { select } from "../../domain/markers/Selection.ts"
import type { MarkerSettings } from "../../domain/markers/Settings.ts"
import { PiHost } from "../../services/PiHost.ts"
import { type WatchError, Watcher } from "../../services/Watcher.ts"
import { modifiedMs, orMissing, pathFrom, THRICE } from "../files.ts"
import { Project, surviving } from "./Project.ts"
import type { Saves } from "./saves.ts"
import { survey } from "./survey.ts"
import { CONCURRENCY, filesIn, walk } from "./walk.ts"

const POLL_MS = 1000
/** Polling rests this many times as long as a round took, so a large project does not keep a core busy. */
const POLL_REST = 5
const OUT_OF_WATCHES = ["ENOSPC", "EMFILE"]

/** Fails only when the system runs out of watches. */
const listen = Effect.fnUntraced(function* (settings: MarkerSettings, saves: Saves, beganMs: number) {
  const fs = yield* FileSystem.FileSystem
  const { resolve } = yield* Path.Path
  const { root, ledger, report, show } = yield* Project
  const watches = yield* (yield* Watcher).open
  const surveys = yield* FiberMap.make<string>()
  const selection = select(settings)
  const folders = new Set<string>()

  const enter = (folder: string): Effect.Effect<void, WatchError> =>
    watches.add(resolve(root, folder)).pipe(
      Effect.retry({ times: THRICE.times }),
      Effect.map(() => void folders.add(folder)),
      Effect.catchIf(
        ({ code }) => !OUT_OF_WATCHES.includes(code),
        ({ code, message }) => (code === "ENOENT" ? Effect.void : report(message)),
      ),
    )

  /** Makes the watches at and below a folder match what is there now. */
  const sync = Effect.fnUntraced(function* (from: string, exists: boolean) {
    const stale = folders.has(from) ? [...folders].filter((folder) => folder.startsWith(from)) : []
    for (const folder of stale) folders.delete(folder)
    const found = exists ? yield* walk(from, { selection, ignored: new Map(), enter }) : []
    for (const folder of stale) if (!folders.has(folder)) yield* watches.remove(resolve(root, folder))
    yield* show({ folders: folders.size })
    return found
  })

  // Reading every file takes seconds in a large project, and saves must be seen meanwhile.
  const resurvey = Effect.fnUntraced(function* (folder: string, sinceMs: number) {
    yield* FiberMap.run(surveys, folder, surviving(survey({ folders: yield* sync(folder, true), sinceMs, saves })))
  })

  const changed = Effect.fnUntraced(function* (folder: string, name: string | undefined) {
    if (name === undefined) return yield* resurvey(folder, beganMs)
    if (name === ".gitignore") return yield* resurvey(folder, yield* Clock.currentTimeMillis)
    const path = folder + name
    if (!selection.veto(path)) yield* saves.add(path)
    if (!selection.enters(path)) return
    const info = yield* orMissing(fs.lstat(resolve(root, path))).pipe(Effect.catch(Effect.logDebug))
    const isFolder = info?.type === "Directory"
    const isKnown = folders.has(`${path}/`)
    // It may have been replaced, or only touched, so what is in it is new only if its time says so.
    if (isFolder && isKnown) return yield* resurvey(`${path}/`, beganMs)
    if (!isFolder && !isKnown) return
    const arrived = yield* filesIn(yield* sync(`${path}/`, isFolder), selection)
    yield* Effect.forEach([...arrived, ...filesWithMarkers(yield* ledger, `${path}/`)], saves.add, { discard: true })
  })

  yield* resurvey("", beganMs)
  while (true) {
    // One save gives several events.
    const events = new Map((yield* Queue.takeAll(watches.events)).map((event) => [JSON.stringify(event), event]))
    for (const event of events.values()) {
      const absolute = event._tag === "Lost" ? event.error.folder : event.folder
      const folder = absolute === root ? "" : `${pathFrom(yield* Path.Path, root, absolute)}/`
      if (!folders.has(folder)) continue
      if (event._tag === "Changed") yield* changed(folder, event.name)
      else if (yield* fs.exists(absolute).pipe(Effect.orElseSucceed(() => true))) yield* report(event.error.message)
    }
  }
}, Effect.scoped)

const poll = Effect.fnUntraced(function* (settings: MarkerSettings, saves: Saves, beganMs: number) {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { root, show } = yield* Project
  const selection = select(settings)
  const ignored = new Map<string, boolean>()

  const stampOf = (file: string): Effect.Effect<readonly [string, string]> =>
    Effect.match(fs.lstat(join(root, file)), {
      onSuccess: (info) => [file, `${modifiedMs(info)} ${info.size}`],
      onFailure: (error) => [file, error.reason._tag],
    })
  const look = Effect.gen(function* () {
    const folders = yield* walk("", { selection, ignored, enter: () => Effect.void })
    const stamp = (paths: Array<string>) => Effect.forEach(paths, stampOf, { concurrency: CONCURRENCY })
    const files = new Map(yield* stamp(yield* filesIn(folders, selection)))
    const rules = new Map(yield* stamp(folders.map((folder) => `${folder}.gitignore`)))
    yield* show({ folders: folders.length, polling: true })
    return { folders, files, rules }
  })

  let [took, last] = yield* Effect.timed(look)
  yield* surviving(survey({ folders: last.folders, sinceMs: beganMs, saves }))
  while (true) {
    yield* Effect.sleep(Math.max(POLL_MS, Duration.toMillis(took) * POLL_REST))
    const before = last
    ;[took, last] = yield* Effect.timed(look)
    for (const [file, stamp] of last.files) if (before.files.get(file) !== stamp) yield* saves.add(file)
    for (const file of before.files.keys()) if (!last.files.has(file)) yield* saves.add(file)
    if ([...last.rules].some(([file, stamp]) => (before.rules.get(file) ?? stamp) !== stamp)) return
  }
})

/** Starts afresh whenever a `.gitignore` changes, so that what it uncovers is held, not run. */
const pollForever = Effect.fnUntraced(function* (settings: MarkerSettings, saves: Saves, beganMs: number) {
  for (let sinceMs = beganMs; ; sinceMs = yield* Clock.currentTimeMillis) yield* poll(settings, saves, sinceMs)
})

export const watchTree = Effect.fnUntraced(function* (settings: MarkerSettings, saves: Saves) {
  const host = yield* PiHost
  const beganMs = yield* Clock.currentTimeMillis
  if (!settings.poll) {
    yield* Effect.catchTag(listen(settings, saves, beganMs), "WatchError", ({ code }) =>
      host.notify(`The system is out of file watches (${code}), so markers are found by polling.`, "warning"),
    )
  }
  return yield* pollForever(settings, saves, beganMs)
})
