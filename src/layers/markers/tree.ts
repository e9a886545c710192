// Notices saves anywhere in the included part of a project, by a watch on each folder or by polling.
import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import * as Queue from "effect/Queue"
import * as Result from "effect/Result"
import { filesWithMarkers } from "../../domain/markers/Ledger.ts"
import { select } from "../../domain/markers/Selection.ts"
import { Ui } from "../../services/Ui.ts"
import { Watcher } from "../../services/Watcher.ts"
import { modifiedMs, orMissing, pathFrom, RETRY_TWICE } from "../Files.ts"
import { bestEffort } from "../internal/bestEffort.ts"
import { LedgerFile } from "./ledgerFile.ts"
import { Panel } from "./panel.ts"
import { Project } from "./project.ts"
import { Saves } from "./saves.ts"
import { Scanner } from "./scan.ts"
import { CONCURRENCY, Walker } from "./walker.ts"

const SETTINGS_FOLDER = ".pi"
const POLL_MS = 1000
/** Polling rests this many times as long as a round took, so a large project does not keep a core busy. */
const POLL_REST = 5
/** After so many writes with less than this between them, as to a log, events are taken only a few times a second. */
const BUSY_STREAK = 20
const BUSY_GAP_MS = 40
const BUSY_REST_MS = 250
const OUT_OF_WATCHES = ["ENOSPC", "EMFILE"]

/** Runs until it is interrupted. A file that has changed after `beganMs` counts as saved. */
export const watchTree = Effect.fnUntraced(function* (beganMs: number) {
  const fs = yield* FileSystem.FileSystem
  const paths = yield* Path.Path
  const watcher = yield* Watcher
  const ui = yield* Ui
  const ledgerFile = yield* LedgerFile
  const panel = yield* Panel
  const project = yield* Project
  const saves = yield* Saves
  const scanner = yield* Scanner
  const walker = yield* Walker
  const { root } = project
  const { report, show } = panel
  const { walk, filesIn } = walker
  const settings = yield* project.settings
  const selection = select(settings)

  /** As `paths.resolve`, which for thousands of folders costs megabytes. */
  const absoluteOf = (folder: string): string => {
    const path = folder ? `${root}/${folder.slice(0, -1)}` : root
    return paths.sep === "/" ? path : paths.normalize(path)
  }
  const folderAt = (absolute: string): string => (absolute === root ? "" : `${pathFrom(paths, root, absolute)}/`)

  const listen = Effect.gen(function* () {
    const watches = yield* watcher.openUnder(root)
    const scans = yield* FiberMap.make<string>()
    const folders = new Set<string>()

    /** Fails only when the system runs out of watches. */
    const enter = Effect.fnUntraced(function* (batch: ReadonlyArray<string>) {
      for (const folder of batch) folders.add(folder)
      for (const { folder } of yield* watches.addAll(batch.map(absoluteOf))) {
        const result = yield* Effect.result(Effect.retry(watches.add(folder), { times: 1 }))
        if (Result.isSuccess(result)) continue
        folders.delete(folderAt(folder))
        if (OUT_OF_WATCHES.includes(result.failure.code)) return yield* result.failure
        if (result.failure.code !== "ENOENT") yield* report(result.failure.message)
      }
    })

    /** Makes the watches at and below a folder match what is there now. */
    const sync = Effect.fnUntraced(function* (from: string, exists: boolean) {
      const stale = folders.has(from) ? [...folders].filter((folder) => folder.startsWith(from)) : []
      for (const folder of stale) folders.delete(folder)
      const found = exists ? yield* walk(from, { selection, enter }) : []
      for (const folder of stale) if (!folders.has(folder)) yield* watches.remove(absoluteOf(folder))
      yield* show({ folders: folders.size })
      return found
    })

    // A scan is forked, because it takes seconds in a large project and saves must be seen meanwhile.
    const rescan = Effect.fnUntraced(function* (folder: string, sinceMs: number) {
      yield* FiberMap.run(scans, folder, scanner.scanChanged(yield* sync(folder, true), sinceMs))
    })

    const settingsFolder = absoluteOf(`${SETTINGS_FOLDER}/`)
    /** Without this watch, as when the folder is missing, the settings are still read at each save and command. */
    const watchSettings = bestEffort(watches.add(settingsFolder))

    const changed = Effect.fnUntraced(function* (folder: string, name: string | undefined, isWrite = false) {
      if (name === undefined) return yield* rescan(folder, beganMs)
      if (name === ".gitignore") return yield* rescan(folder, yield* Clock.currentTimeMillis)
      const path = folder + name
      if (path === SETTINGS_FOLDER) return yield* Effect.andThen(watchSettings, project.rereadSettings)
      if (saves.has(path) || !selection.veto(path)) yield* saves.add(path)
      if (isWrite || !selection.enters(path)) return
      const info = yield* orMissing(fs.lstat(paths.resolve(root, path))).pipe(
        Effect.retry(RETRY_TWICE),
        Effect.catch(({ message }) => Effect.as(report(message), undefined)),
      )
      const isFolder = info?.type === "Directory"
      const isKnown = folders.has(`${path}/`)
      // A known folder may have been replaced or only touched, so a file in it counts as saved only if its time says so.
      if (isFolder && isKnown) return yield* rescan(`${path}/`, beganMs)
      if (!isFolder && !isKnown) return
      const arrived = yield* filesIn(yield* sync(`${path}/`, isFolder), selection)
      yield* Effect.forEach([...arrived, ...filesWithMarkers(yield* ledgerFile.current, `${path}/`)], saves.add, {
        discard: true,
      })
    })

    yield* watchSettings
    yield* rescan("", beganMs)
    let streak = 0
    while (true) {
      const [waited, batch] = yield* Effect.timed(Queue.takeAll(watches.events))
      const hasWrite = batch.some((event) => event._tag === "Changed" && event.isWrite)
      const isBusy = hasWrite && Duration.toMillis(waited) < BUSY_GAP_MS
      streak = isBusy ? streak + 1 : 0
      // One save gives several equal events.
      const events = new Map(batch.map((event) => [JSON.stringify(event), event]))
      for (const event of events.values()) {
        const absolute = event._tag === "Lost" ? event.error.folder : event.folder
        if (absolute === settingsFolder) yield* project.rereadSettings
        const folder = folderAt(absolute)
        if (!folders.has(folder)) continue
        if (event._tag === "Changed") yield* changed(folder, event.name, event.isWrite)
        // macOS tells that it is out of watches only afterwards. Without the root's watch, a recursive one has gone.
        else if (OUT_OF_WATCHES.includes(event.error.code) || folder === "") return yield* event.error
        else if (yield* fs.exists(absolute).pipe(Effect.orElseSucceed(() => true))) yield* report(event.error.message)
      }
      if (streak > BUSY_STREAK) yield* Effect.sleep(BUSY_REST_MS)
    }
  }).pipe(Effect.scoped)

  const stampOfFile = (file: string): Effect.Effect<readonly [string, string]> =>
    Effect.match(fs.lstat(paths.join(root, file)), {
      onSuccess: (info) => [file, `${modifiedMs(info)} ${info.size}`],
      onFailure: (error) => [file, error.reason._tag],
    })
  const stamps = (files: Array<string>) =>
    Effect.map(Effect.forEach(files, stampOfFile, { concurrency: CONCURRENCY }), (all) => new Map(all))

  /** Returns when a `.gitignore` changes. */
  const poll = Effect.fnUntraced(function* (sinceMs: number) {
    const ignored = new Map<string, boolean>()
    const round = Effect.gen(function* () {
      const folders = yield* walk("", { selection, ignored })
      const files = yield* stamps(yield* filesIn(folders, selection))
      const rules = yield* stamps(folders.map((folder) => `${folder}.gitignore`))
      yield* show({ folders: folders.length, polling: true })
      return { folders, files, rules }
    })

    let [took, last] = yield* Effect.timed(round)
    yield* scanner.scanChanged(last.folders, sinceMs)
    while (true) {
      yield* Effect.sleep(Math.max(POLL_MS, Duration.toMillis(took) * POLL_REST))
      const before = last
      ;[took, last] = yield* Effect.timed(round)
      for (const [file, stamp] of last.files) if (before.files.get(file) !== stamp) yield* saves.add(file)
      for (const file of before.files.keys()) if (!last.files.has(file)) yield* saves.add(file)
      if ([...last.rules].some(([file, stamp]) => (before.rules.get(file) ?? stamp) !== stamp)) return
    }
  })

  if (!settings.poll) {
    yield* Effect.catchTag(listen, "WatchError", ({ code }) =>
      ui.notify(
        `${OUT_OF_WATCHES.includes(code) ? "The system is out of file watches" : "The file watch broke"} (${code}), so markers are found by polling.`,
        "warning",
      ),
    )
  }
  // Polling starts afresh after a change to a `.gitignore`, so that what this uncovers is held and not run.
  for (let sinceMs = beganMs; ; sinceMs = yield* Clock.currentTimeMillis) yield* poll(sinceMs)
})
