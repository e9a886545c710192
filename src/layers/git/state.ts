// What is stored of a job's copy. A part is the repository itself, or one of its submodules.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Schema from "effect/Schema"
import { optional } from "../../domain/history/Slice.ts"
import { hashOf } from "../../domain/Text.ts"
import { Files } from "../../services/Files.ts"
import type { Site } from "../../services/Repositories.ts"
import { orMissing } from "../Files.ts"
import type { Store } from "./stores.ts"

const Part = Schema.Struct({
  /** Empty for the repository itself. A submodule's ends in `/`. */
  prefix: Schema.String,
  /** The commit that the job started from. */
  commit: optional(Schema.String),
  /** The commit that it has pulled or pushed its way to, if that is another. */
  reached: optional(Schema.String),
  /** The tree of `commit`. */
  committed: Schema.String,
  /** That tree with the user's uncommitted work. */
  work: Schema.String,
  /** That tree with the proposals that the job builds on. */
  start: Schema.String,
  /** The tree as the job left it. */
  end: Schema.String,
})
export type Part = typeof Part.Type

const State = Schema.Struct({
  version: Schema.Literal(1),
  branch: optional(Schema.String),
  hasWork: Schema.Boolean,
  /** The other branches on which it has left commits. */
  branches: Schema.Array(Schema.String),
  parts: Schema.NonEmptyArray(Part),
})
type State = typeof State.Type

/** The two git folders of a part. The worker has the `clone`. Our trees are in the `store`, where it cannot upset them. */
export interface Folders {
  readonly clone: Store
  readonly store: Store
}

export const makeState = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join, resolve } = yield* Path.Path
  const files = yield* Files
  const pathIn = (stored: string): string => join(stored, "state.json")

  /** The store's index stays with the copy, since it tells the next job which files are unchanged. */
  const foldersOf = ({ root, state, stored }: Omit<Site, "repository">, prefix: string): Folders => {
    const suffix = prefix ? `-${hashOf(prefix)}` : ""
    return {
      clone: { gitDir: join(stored, `clone${suffix}`), root: resolve(root, prefix) },
      store: {
        gitDir: join(stored, `store${suffix}`),
        root: resolve(root, prefix),
        index: join(state, `index${suffix}`),
      },
    }
  }

  const load = Effect.fnUntraced(function* (stored: string) {
    const json = yield* orMissing(fs.readFileString(pathIn(stored)))
    return json === undefined ? undefined : yield* Schema.decodeEffect(Schema.fromJsonString(State))(json)
  })

  const save = (stored: string, state: State): Effect.Effect<void, PlatformError> =>
    files.writeAtomically(pathIn(stored), Buffer.from(JSON.stringify(state)))

  return { foldersOf, load, save }
})
