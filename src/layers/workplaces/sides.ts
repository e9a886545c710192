// Reads what git has found to differ as a change set, and finds the file that a tool's path means.
import * as Effect from "effect/Effect"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import { type ChangeSet, isRealChange } from "../../domain/changes/ChangeSet.ts"
import { expandHome, isInside } from "../../domain/Peer.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { Environment } from "../../services/Environment.ts"
import { Files } from "../../services/Files.ts"
import type { Sides } from "../../services/Repositories.ts"
import { SIDE_BY_SIDE } from "../changes/versions.ts"
import { pathFrom } from "../Files.ts"

export const makeSides = Effect.gen(function* () {
  const paths = yield* Path.Path
  const { home } = yield* Environment
  const changeSets = yield* ChangeSets
  const files = yield* Files

  const changesIn = ({ files: names, before, after }: Sides): Effect.Effect<ChangeSet, PlatformError> =>
    Effect.forEach(
      names,
      (file) =>
        Effect.all({
          file: Effect.succeed(file),
          before: changeSets.read(before, file),
          after: changeSets.read(after, file),
        }),
      SIDE_BY_SIDE,
    ).pipe(Effect.map((changes) => changes.filter(isRealChange)))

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

  return { changesIn, realPathOf, fileIn }
})
