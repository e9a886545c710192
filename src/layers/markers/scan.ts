// Walks the included part of a project, and holds the markers there that nobody was seen to save.
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { filesWithMarkers, held } from "../../domain/markers/Ledger.ts"
import { keywords } from "../../domain/markers/Marker.ts"
import { select, type Selection } from "../../domain/markers/Selection.ts"
import { explain } from "../../domain/Text.ts"
import { Files } from "../../services/Files.ts"
import { orMissing, RETRY_TWICE } from "../Files.ts"
import { CONCURRENCY, type Examiner } from "./examine.ts"
import type { Project } from "./project.ts"
import type { Saves } from "./saves.ts"

/** Folders are read a few at a time, so that no list of every file is ever kept. */
const BATCH = 50

export interface Walk<E> {
  readonly selection: Selection
  /** Whether git ignores each folder met so far. Polling would otherwise ask again every second. */
  readonly ignored?: Map<string, boolean>
  /** Runs before a folder is listed, so that a watch on it misses nothing. */
  readonly enter?: (folder: string) => Effect.Effect<void, E>
}

export type Scanner = Effect.Success<ReturnType<typeof makeScanner>>

export const makeScanner = Effect.fnUntraced(function* (project: Project, examiner: Examiner, saves: Saves) {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { containing } = yield* Files
  const { root } = project

  const entriesOf = (folder: string) =>
    orMissing(fs.readDirectoryEntries(join(root, folder))).pipe(
      Effect.retry(RETRY_TWICE),
      Effect.catch((error) => Effect.as(project.report(`Cannot list ${folder || root}: ${explain(error)}`), [])),
      Effect.map((entries = []) => entries.map(({ name, type }) => ({ path: folder + name, type }))),
    )

  /** Gives the folders entered. Each ends in `/`, except the root, which is empty. Symbolic links are not followed. */
  const walk = Effect.fnUntraced(function* <E = never>(
    from: string,
    { selection, ignored = new Map(), enter }: Walk<E>,
  ) {
    const subfolders = Effect.fnUntraced(function* (folder: string) {
      if (enter) yield* enter(folder)
      const entries = yield* entriesOf(folder)
      return entries
        .filter(({ path, type }) => type === "Directory" && selection.enters(path))
        .map(({ path }) => `${path}/`)
    })

    // Level by level, so that git is asked once for each.
    const levels: Array<Array<string>> = []
    for (let level = [from]; level.length > 0;) {
      const unasked = level.filter((folder) => folder !== "" && !ignored.has(folder))
      const answer = yield* examiner.ignored(unasked)
      for (const folder of unasked) ignored.set(folder, answer.has(folder))
      const entered = level.filter((folder) => !ignored.get(folder))
      levels.push(entered)
      level = (yield* Effect.forEach(entered, subfolders, { concurrency: CONCURRENCY })).flat()
    }
    return levels.flat()
  })

  /** The included files directly in these folders. */
  const filesIn = Effect.fnUntraced(function* (folders: ReadonlyArray<string>, selection: Selection) {
    const entries = (yield* Effect.forEach(folders, entriesOf, { concurrency: CONCURRENCY })).flat()
    return entries
      .filter(({ path, type }) => (type === "File" || type === "Unknown") && !selection.veto(path))
      .map(({ path }) => path)
  })

  /** Reads every included file in the folders that a walk gave. One that has changed after `sinceMs` counts as saved. */
  const scan = Effect.fn("markers.scan")(function* (
    folders: ReadonlyArray<string>,
    sinceMs: number,
    showsProgress: boolean,
  ) {
    const settings = yield* project.settings
    const selection = select(settings)
    const marked = new Set(folders[0] === undefined ? [] : filesWithMarkers(yield* project.ledger, folders[0]))
    let fileCount = 0
    for (const [index, batch] of Arr.chunksOf(folders, BATCH).entries()) {
      if (showsProgress) yield* project.show({ scanned: Math.floor((100 * index * BATCH) / folders.length) })
      const files = yield* filesIn(batch, selection)
      fileCount += files.length
      for (const file of yield* containing(root, files, keywords(settings.markers))) {
        if ((yield* project.read(file)).markers.length > 0) marked.add(file)
      }
    }

    const findings = yield* examiner.examine(
      [...marked].sort(),
      Effect.fnUntraced(function* (file, { modifiedMs }) {
        // A time in the future is a wrong clock, not a save.
        if (modifiedMs > sinceMs && modifiedMs <= (yield* Clock.currentTimeMillis)) yield* saves.add(file)
        return () => Effect.succeed(saves.has(file) ? undefined : held("before"))
      }),
    )
    return { findings: findings ?? [], fileCount }
  })

  const scanAndAnnounce = (folders: ReadonlyArray<string>, sinceMs: number): Effect.Effect<void> =>
    project.supervisor.retry(
      Effect.flatMap(scan(folders, sinceMs, false), ({ findings }) => examiner.announce(findings)),
    )

  return { walk, filesIn, scan, scanAndAnnounce }
})
