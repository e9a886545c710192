// Finds the project that a folder belongs to.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { isInside, type Place } from "../domain/Place.ts"
import { Environment } from "../services/Environment.ts"
import { orMissing } from "./files.ts"

/** Fails if the folder is gone. The home folder and those above it are never a project. */
export const locate = Effect.fnUntraced(function* (folder: string) {
  const fs = yield* FileSystem.FileSystem
  const { dirname, join } = yield* Path.Path
  const { home } = yield* Environment
  const real = yield* fs.realPath(folder)
  for (let at = real; !isInside(home, at) && at !== dirname(at); at = dirname(at)) {
    const isRoot =
      (yield* fs.exists(join(at, ".git"))) ||
      (yield* fs.exists(join(at, "AGENTS.md"))) ||
      (yield* orMissing(fs.stat(join(at, ".pi"))))?.type === "Directory"
    if (isRoot) return { folder: real, project: at } satisfies Place
  }
  return { folder: real, project: undefined } satisfies Place
})

/** Where a Pi is, even if its folder has been removed under it. */
export const placeOfPi = Effect.fnUntraced(function* (cwd: string) {
  return (yield* orMissing(locate(cwd))) ?? ({ folder: cwd, project: undefined } satisfies Place)
})
