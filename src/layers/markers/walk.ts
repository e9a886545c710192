// Finds the folders that can hold an included file, and the included files in them.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { Selection } from "../../domain/markers/Selection.ts"
import { Git } from "../../services/Git.ts"
import { explain, orMissing, THRICE } from "../files.ts"
import { ignoredByFiles } from "../gitignore.ts"
import { Project } from "./Project.ts"

/** Enough to keep the disk busy, and few enough to leave Pi its turn. */
export const CONCURRENCY = 4

/** Where git fails, that is shown, and `.gitignore` files still count. */
export const ignoredIn = Effect.fnUntraced(function* (paths: ReadonlyArray<string>) {
  const { root, report } = yield* Project
  const git = yield* Git
  return yield* git
    .ignored(root, paths)
    .pipe(Effect.catch((error) => Effect.andThen(report(error.message), ignoredByFiles(root, paths))))
})

export interface Walk<E> {
  readonly selection: Selection
  /** Whether git ignores each folder met so far. Polling would otherwise ask again every second. */
  readonly ignored: Map<string, boolean>
  /** Runs before a folder is listed, so that a watch on it misses nothing. */
  readonly enter: (folder: string) => Effect.Effect<void, E>
}

const entriesOf = Effect.fnUntraced(function* (folder: string) {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { root, report } = yield* Project
  const entries = yield* orMissing(fs.readDirectoryEntries(join(root, folder))).pipe(
    Effect.retry(THRICE),
    Effect.catch((error) => Effect.as(report(`Cannot list ${folder || root}: ${explain(error)}`), [])),
  )
  return (entries ?? []).map(({ name, type }) => ({ path: folder + name, type }))
})

/** Gives the folders entered. Each ends in `/`, except the root, which is empty. Symbolic links are not followed. */
export const walk = Effect.fnUntraced(function* <E>(from: string, { selection, ignored, enter }: Walk<E>) {
  const subfolders = Effect.fnUntraced(function* (folder: string) {
    yield* enter(folder)
    const entries = yield* entriesOf(folder)
    return entries
      .filter(({ path, type }) => type === "Directory" && selection.enters(path))
      .map(({ path }) => `${path}/`)
  })

  // Level by level, so that git is asked once for each.
  const levels: Array<Array<string>> = []
  for (let level = [from]; level.length > 0;) {
    const unasked = level.filter((folder) => folder !== "" && !ignored.has(folder))
    const answer = yield* ignoredIn(unasked)
    for (const folder of unasked) ignored.set(folder, answer.has(folder))
    const entered = level.filter((folder) => !ignored.get(folder))
    levels.push(entered)
    level = (yield* Effect.forEach(entered, subfolders, { concurrency: CONCURRENCY })).flat()
  }
  return levels.flat()
})

/** The included files directly in these folders. */
export const filesIn = Effect.fnUntraced(function* (folders: ReadonlyArray<string>, selection: Selection) {
  const included = (folder: string) =>
    Effect.map(entriesOf(folder), (entries) =>
      entries
        .filter(({ path, type }) => (type === "File" || type === "Unknown") && !selection.veto(path))
        .map(({ path }) => path),
    )
  return (yield* Effect.forEach(folders, included, { concurrency: CONCURRENCY })).flat()
})
