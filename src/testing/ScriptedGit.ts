// What a test says in place of git.
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import type { Provenance } from "../domain/markers/Classify.ts"
import { ignoredByFiles } from "../layers/Git.ts"
import { Git, GitError } from "../services/Git.ts"
import type { ScriptedRepository } from "./ScriptedRepositories.ts"

export interface GitState {
  /** The committed text of each file, by absolute path. */
  readonly committed: Map<string, string>
  merging: boolean
  /** The folders in which a background job gets a copy, by absolute path. By default there is none. */
  readonly repositories: Map<string, ScriptedRepository>
  /** While set, git cannot say what is committed, and fails with this message. */
  error?: string
}

export const scriptedGit = (state: GitState): Layer.Layer<Git, never, FileSystem.FileSystem | Path.Path> =>
  Layer.effect(
    Git,
    Effect.gen(function* () {
      const ignored = ignoredByFiles(yield* FileSystem.FileSystem, yield* Path.Path)
      const commits: Array<GitState["committed"]> = []
      const head = (): Effect.Effect<string> => Effect.sync(() => String(commits.push(new Map(state.committed)) - 1))
      const provenance = (path: string, base: string | undefined): Effect.Effect<Provenance, GitError> =>
        Effect.suspend(() => {
          const { committed, merging, error } = state
          const versions = Arr.fromNullishOr(committed.get(path))
          return error === undefined
            ? Effect.succeed({ base: (commits[Number(base)] ?? committed).get(path), versions, merging })
            : new GitError({ folder: path, cause: error })
        })
      const trackedLines: Git["Service"]["trackedLines"] = (_root, lines) =>
        Effect.sync(
          () => new Set(lines.filter((line) => [...state.committed.values()].some((text) => text.includes(line)))),
        )
      return Git.of({
        ignored,
        ignoredByFiles: ignored,
        head,
        changed: () => Effect.succeed([""]),
        trackedLines,
        provenance,
      })
    }),
  )
