// Which files a worker must keep out of because git ignores them. Installed dependencies may be read.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { Git } from "../../services/Git.ts"
import { foldersAbove } from "../gitignore.ts"

const DEPENDENCIES = /^(?<parent>(?:[^/]+\/)*?)(?<name>node_modules|vendor|site-packages)(?:\/|$)/
const ENV_FILE = /(^|\/)\.env[^/]*$/i

/** Asks the project's repository, and each that is nested in it, since that has rules of its own. */
const ignoredByAny = Effect.fnUntraced(function* (root: string, paths: ReadonlyArray<string>) {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const git = yield* Git
  const ignored = new Set(yield* git.ignored(root, paths))
  for (const folder of new Set(paths.flatMap(foldersAbove))) {
    // A file in the middle of a path holds no repository.
    if (!(yield* Effect.orElseSucceed(fs.exists(join(root, folder, ".git")), () => false))) continue
    const inside = paths
      .filter((path) => path.startsWith(folder) && path !== folder)
      .map((path) => path.slice(folder.length))
    for (const path of yield* git.ignored(join(root, folder), inside)) ignored.add(folder + path)
  }
  return ignored
})

/** Files run from `root`, with `/`. */
export const secretsAmong = Effect.fnUntraced(function* (
  root: string,
  files: ReadonlyArray<string>,
  use: "read" | "write",
) {
  const dependencyOf = (file: string) =>
    use === "read" && !ENV_FILE.test(file) ? DEPENDENCIES.exec(file)?.groups : undefined
  const folders = files.flatMap((file) => {
    const { parent, name } = dependencyOf(file) ?? {}
    return name === undefined ? [] : [`${parent}${name}/`, ...(parent ? [parent] : [])]
  })
  const ignored = yield* ignoredByAny(root, [...new Set([...files, ...folders])])

  // Ignored as a whole, and not just as part of a private folder. Python's own lies in an ignored environment.
  const isInstalled = (file: string): boolean => {
    const { parent = "", name } = dependencyOf(file) ?? {}
    return name !== undefined && ignored.has(`${parent}${name}/`) && (name === "site-packages" || !ignored.has(parent))
  }
  return new Set(files.filter((file) => ignored.has(file) && !isInstalled(file)))
})
