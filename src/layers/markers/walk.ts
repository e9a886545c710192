// Lists the files that are included, going only into folders that can hold one.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { Selection } from "../../domain/markers/Selection.ts"
import { Git } from "../../services/Git.ts"
import { explain, orMissing } from "../files.ts"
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

/** A folder ends in `/`, except the root, which is empty. Symbolic links are not followed. */
export const walk = Effect.fnUntraced(function* <E>(from: string, { selection, ignored, enter }: Walk<E>) {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { root, report } = yield* Project
  const files: Array<string> = []
  const level = [from]

  const list = Effect.fnUntraced(function* (folder: string) {
    yield* enter(folder)
    const entries = yield* orMissing(fs.readDirectoryEntries(join(root, folder))).pipe(
      Effect.catch((error) => Effect.as(report(`Cannot list ${folder || root}: ${explain(error)}`), [])),
    )
    for (const { name, type } of entries ?? []) {
      const path = folder + name
      if (type === "Directory" && selection.enters(path)) level.push(`${path}/`)
      if (type !== "Directory" && !selection.veto(path)) files.push(path)
    }
  })

  // Level by level, so that git is asked once for each.
  while (level.length > 0) {
    const wanted = level.splice(0)
    const unasked = wanted.filter((folder) => folder !== "" && !ignored.has(folder))
    const answer = yield* ignoredIn(unasked)
    for (const folder of unasked) ignored.set(folder, answer.has(folder))
    const entered = wanted.filter((folder) => !ignored.get(folder))
    yield* Effect.forEach(entered, list, { concurrency: CONCURRENCY, discard: true })
  }
  return files
})
