// Says which files a marker's worker may not read or write, and why.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Stream from "effect/Stream"
import { isPrivate, isSecret, PRIVATE_KEY } from "../../domain/markers/Selection.ts"
import { isInside } from "../../domain/Paths.ts"
import { explain } from "../../domain/Text.ts"
import { Files } from "../../services/Files.ts"
import { Git } from "../../services/Git.ts"
import { PiHost } from "../../services/PiHost.ts"
import { Repositories } from "../../services/Repositories.ts"
import { orMissing, pathFrom } from "../Files.ts"
import { foldersAbove } from "../Git.ts"

const DEPENDENCIES = /^(?<parent>(?:[^/]+\/)*?)(?<name>node_modules|vendor|site-packages)(?:\/|$)/
export const SECRET = "it may hold a secret"
/** So much of a file is searched for a private key. */
const SEARCHED_BYTES = 1_000_000

export type Access = "read" | "write"

export const makeBounds = Effect.fnUntraced(function* (project: string) {
  const fs = yield* FileSystem.FileSystem
  const paths = yield* Path.Path
  const { containing, realPathToBe } = yield* Files
  const git = yield* Git
  const host = yield* PiHost
  const repositories = yield* Repositories

  /** Asks the project's repository, and each that is nested in it, since that has rules of its own. */
  const ignoredByAny = Effect.fnUntraced(function* (root: string, files: ReadonlyArray<string>) {
    const ignored = new Set(yield* git.ignored(root, files))
    for (const folder of new Set(files.flatMap(foldersAbove))) {
      // This fails where the "folder" is really a file, which holds no repository.
      if (!(yield* Effect.orElseSucceed(fs.exists(paths.join(root, folder, ".git")), () => false))) continue
      const inside = files
        .filter((file) => file.startsWith(folder) && file !== folder)
        .map((file) => file.slice(folder.length))
      for (const file of yield* git.ignored(paths.join(root, folder), inside)) ignored.add(folder + file)
    }
    return ignored
  })

  /** The files that git ignores, which may hold secrets. Installed dependencies are ignored too, but may be read. */
  const ignoredAmong = Effect.fnUntraced(function* (root: string, files: ReadonlyArray<string>, access: Access) {
    const dependencyOf = (file: string) => (access === "read" ? DEPENDENCIES.exec(file)?.groups : undefined)
    const folders = files.flatMap((file) => {
      const { parent, name } = dependencyOf(file) ?? {}
      return name === undefined ? [] : [`${parent}${name}/`, ...(parent ? [parent] : [])]
    })
    const ignored = yield* ignoredByAny(root, [...new Set([...files, ...folders])])
    // A `vendor` inside an ignored folder is part of that private folder. `site-packages` always lies in an ignored one.
    const isInstalled = (file: string): boolean => {
      const { parent = "", name } = dependencyOf(file) ?? {}
      return (
        name !== undefined && ignored.has(`${parent}${name}/`) && (name === "site-packages" || !ignored.has(parent))
      )
    }
    return new Set(files.filter((file) => ignored.has(file) && !isInstalled(file)))
  })

  const isFolder = (real: string): Effect.Effect<boolean, PlatformError> =>
    Effect.map(orMissing(fs.stat(real)), (info) => info?.type === "Directory")

  /** It reads the file itself, since a worker can also read those that are skipped for markers. */
  const keyObjection = Effect.fnUntraced(
    function* (real: string) {
      if ((yield* orMissing(fs.stat(real)))?.type !== "File") return undefined
      const text = yield* Stream.mkString(Stream.decodeText(fs.stream(real, { bytesToRead: SEARCHED_BYTES })))
      return PRIVATE_KEY.test(text) ? SECRET : undefined
    },
    Effect.catch((error) => Effect.succeed(`it cannot be read (${explain(error)})`)),
  )

  /** Why each of some real paths is out of bounds, for those that are. */
  const objectionsIn = Effect.fnUntraced(function* (root: string, reals: ReadonlyArray<string>, access: Access) {
    const found = new Map<string, string>()
    /** The real path of each file whose name gives no reason. */
    const rest = new Map<string, string>()
    for (const real of reals) {
      const file = pathFrom(paths, root, real)
      if (!isInside(real, root)) found.set(real, "it is outside the project")
      else if (isPrivate(file)) found.set(real, ".git and .pi are off limits")
      else if (isSecret(file) && !(yield* isFolder(real))) found.set(real, SECRET)
      else if (access === "write" && /(^|\/)\.gitignore$/i.test(file))
        found.set(real, "it decides what a worker may read")
      else if (file !== "") rest.set(file, real)
    }
    const ignored = yield* ignoredAmong(root, [...rest.keys()], access)
    const mayHoldKey = new Set(yield* containing(root, [...rest.keys()], (bytes) => PRIVATE_KEY.test(bytes.toString())))
    for (const [file, real] of rest) {
      const reason = ignored.has(file) ? "git ignores it" : mayHoldKey.has(file) && (yield* keyObjection(real))
      if (reason) found.set(real, reason)
    }
    return found
  })

  /** A skill is a folder with a `SKILL.md`, or one file. */
  const skillPlaces = Effect.flatMap(host.skills, (files) =>
    Effect.forEach(files, (file) => realPathToBe(paths.basename(file) === "SKILL.md" ? paths.dirname(file) : file)),
  )

  /** A worker writes in its project. It also reads the rest of the repository, and Pi's skills. */
  const objections = Effect.fnUntraced(function* (reals: ReadonlyArray<string>, access: Access) {
    if (access === "write") return yield* objectionsIn(project, reals, access)
    const isAllInProject = reals.every((real) => isInside(real, project))
    const root = isAllInProject ? project : ((yield* repositories.find(project))?.root ?? project)
    const found = yield* objectionsIn(root, reals, access)
    if (found.size === 0) return found
    const skills = yield* skillPlaces
    for (const real of found.keys()) {
      const skill = skills.find((place) => isInside(real, place))
      if (skill === undefined) continue
      const file = pathFrom(paths, paths.dirname(skill), real)
      if (!isPrivate(file) && !isSecret(file) && !(yield* keyObjection(real))) found.delete(real)
    }
    return found
  })

  return { objections, isFolder }
})
