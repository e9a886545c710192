// Lists the included folders and files of a project, leaving out the folders that git ignores.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Iterable from "effect/Iterable"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import type { Selection } from "../../domain/markers/Selection.ts"
import { explain } from "../../domain/Text.ts"
import { type EntryType, Files } from "../../services/Files.ts"
import { Git, type GitError } from "../../services/Git.ts"
import { orMissing, RETRY_TWICE } from "../Files.ts"
import { Panel } from "./panel.ts"
import { Project } from "./project.ts"

/** Enough files at once to keep the disk busy, and few enough to leave Pi its turn. */
export const CONCURRENCY = 4
/** So many folders are watched and listed between two of Pi's turns. */
const BATCH = 64

export interface Walk<E> {
  readonly selection: Selection
  /** Whether git ignores each folder met so far. Polling would otherwise ask again every second. */
  readonly ignored?: Map<string, boolean>
  /** Runs before folders are listed, so that a watch on them misses nothing. */
  readonly enter?: (folders: ReadonlyArray<string>) => Effect.Effect<void, E>
}

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { namesIn } = yield* Files
  const git = yield* Git
  const { report } = yield* Panel
  const { root } = yield* Project

  /** Where git fails, that is shown, and `.gitignore` files still count. */
  const ignoredIn = (paths: ReadonlyArray<string>): Effect.Effect<ReadonlySet<string>, GitError> =>
    Effect.catchTag(git.ignored(root, paths), "GitError", ({ message }) =>
      Effect.andThen(report(message), git.ignoredByFiles(root, paths)),
    )

  /** The slow way, which tries again and names the cause. An entry of unknown type counts as a file. */
  const namesWithCare = (folder: string, wanted: EntryType): Effect.Effect<Array<string>> =>
    orMissing(fs.readDirectoryEntries(join(root, folder))).pipe(
      Effect.retry(RETRY_TWICE),
      Effect.catch((error) => Effect.as(report(`Cannot list ${folder || root}: ${explain(error)}`), [])),
      Effect.map((entries = []) => entries.filter(({ type }) => (type === "Unknown" ? "File" : type) === wanted)),
      Effect.map((entries) => entries.map(({ name }) => name)),
    )

  /** The chosen paths of one type directly in these folders. */
  const pathsIn = Effect.fnUntraced(function* (
    folders: ReadonlyArray<string>,
    type: EntryType,
    isChosen: (path: string) => boolean,
  ) {
    const found: Array<string> = []
    for (const batch of Iterable.chunksOf(folders, BATCH)) {
      const listed = yield* namesIn(root, batch, type)
      for (const [at, folder] of batch.entries()) {
        const names = listed[at] ?? (yield* namesWithCare(folder, type))
        for (const name of names) {
          const path = folder + name
          if (isChosen(path)) found.push(path)
        }
      }
    }
    return found
  })

  /** Gives the folders entered. Each ends in `/`, except the root, which is empty. Symbolic links are not followed. */
  const walk = Effect.fnUntraced(function* <E = never>(from: string, { selection, ignored, enter }: Walk<E>) {
    const subfoldersOf = Effect.fnUntraced(function* (folders: ReadonlyArray<string>) {
      if (enter) yield* enter(folders)
      return (yield* pathsIn(folders, "Directory", selection.enters)).map((path) => `${path}/`)
    })

    // Level by level, so that git is asked once for each.
    const levels: Array<Array<string>> = []
    for (let level = [from]; level.length > 0;) {
      const unasked = level.filter((folder) => folder !== "" && !ignored?.has(folder))
      const answer = yield* ignoredIn(unasked)
      if (ignored) for (const folder of unasked) ignored.set(folder, answer.has(folder))
      const entered = level.filter((folder) => !answer.has(folder) && !ignored?.get(folder))
      levels.push(entered)
      level = (yield* Effect.forEach(Iterable.chunksOf(entered, BATCH), subfoldersOf)).flat()
    }
    return levels.flat()
  })

  /** The included files directly in these folders. */
  const filesIn = (folders: ReadonlyArray<string>, selection: Selection): Effect.Effect<Array<string>> =>
    pathsIn(folders, "File", (path) => !selection.veto(path))

  return { ignored: ignoredIn, walk, filesIn }
})

export class Walker extends Context.Service<Walker>()("pi-rouse/markers/Walker", { make }) {}

export const WalkerLive = Layer.effect(Walker, make)
