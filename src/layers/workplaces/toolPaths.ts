// Finds the file that a path in a tool's call means.
import * as Effect from "effect/Effect"
import * as Path from "effect/Path"
import { expandHome, isInside } from "../../domain/Paths.ts"
import { Environment } from "../../services/Environment.ts"
import { Files } from "../../services/Files.ts"
import { pathFrom } from "../Files.ts"

export const makeToolPaths = Effect.gen(function* () {
  const paths = yield* Path.Path
  const { home } = yield* Environment
  const files = yield* Files

  /** Where a write to this path lands. Pi's tools take a leading `@` for a mention. */
  const realPathOf = (cwd: string, path: string): Effect.Effect<string> => {
    const full = paths.resolve(cwd, expandHome(path.replace(/^@/, ""), home))
    // A path that cannot be resolved cannot be written either.
    return Effect.orElseSucceed(Effect.flatMap(files.writeTarget(full), files.realPathToBe), () => full)
  }

  /** Nothing for a path outside `root`, or one of git's own. */
  const fileIn = (root: string, real: string): string | undefined => {
    const file = isInside(real, root) ? pathFrom(paths, root, real) : ""
    return file === "" || file.split("/").includes(".git") ? undefined : file
  }

  return { realPathOf, fileIn }
})
