// Reads one of Pi's prompt templates or skills, from the list of commands that a Pi gives.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { orMissing } from "../layers/Files.ts"
import { type FindResource, ResourceError } from "../services/PiHost.ts"
import { PiModules } from "./CurrentSession.ts"

interface ListedCommand {
  readonly name: string
  readonly source: string
  readonly sourceInfo: { readonly path: string }
}

/** Pi lists only what it trusts. An extension's command is never found, and so never run. */
export const makeResourceFinder = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { dirname } = yield* Path.Path
  const { agent } = yield* PiModules

  return (commands: Effect.Effect<ReadonlyArray<ListedCommand>, Error>): FindResource =>
    Effect.fnUntraced(
      function* (name: string) {
        const listed = (yield* commands).find((one) => one.name === name && one.source !== "extension")
        const path = listed?.sourceInfo.path
        const text = path === undefined ? undefined : yield* orMissing(fs.readFileString(path))
        if (path === undefined || text === undefined) return undefined
        const { frontmatter, body } = yield* Effect.try(() => agent.parseFrontmatter(text))
        return { path, folder: dirname(path), body, isHidden: frontmatter["disable-model-invocation"] === true }
      },
      (finding, name) => Effect.mapError(finding, (cause) => new ResourceError({ resource: name, cause })),
    )
})
