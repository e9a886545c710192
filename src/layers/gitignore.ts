// Applies `.gitignore` files without git, so that a folder which is no repository keeps its secrets too.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as IgnoreFile from "effect/IgnoreFile"
import * as Path from "effect/Path"
import * as PathFilter from "effect/PathFilter"
import { GitError } from "../services/Git.ts"
import { explain, orMissing } from "./files.ts"

/** `a/b/c` gives `a/` and `a/b/`. */
export const foldersAbove = (path: string): Array<string> =>
  Array.from(path.matchAll(/\/(?=.)/gs), ({ index }) => path.slice(0, index + 1))

export const ignoredByFiles = Effect.fnUntraced(
  function* (root: string, paths: ReadonlyArray<string>) {
    const fs = yield* FileSystem.FileSystem
    const { join } = yield* Path.Path
    const rules = new Map<string, ReadonlyArray<PathFilter.Rule>>()
    const ignored = new Set<string>()
    for (const path of paths) {
      const folders = ["", ...foldersAbove(path)]
      for (const folder of folders.filter((one) => !rules.has(one))) {
        const source = yield* orMissing(fs.readFileString(join(root, folder, ".gitignore")))
        rules.set(folder, source ? IgnoreFile.gitignore(source, { scope: folder.slice(0, -1) }).rules : [])
      }
      const filter = PathFilter.make(folders.flatMap((folder) => rules.get(folder) ?? []))
      if (PathFilter.excludes(filter, path, { directory: path.endsWith("/") })) ignored.add(path)
    }
    return ignored
  },
  Effect.mapError((error) => new GitError({ message: explain(error) })),
)
