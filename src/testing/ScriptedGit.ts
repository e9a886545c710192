// A git that knows only what a test tells it, and reads `.gitignore` files from the test's disk.
import * as Effect from "effect/Effect"
import type * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import type * as Path from "effect/Path"
import { capture } from "../layers/capture.ts"
import { ignoredByFiles } from "../layers/gitignore.ts"
import { Git, GitError } from "../services/Git.ts"

export interface GitState {
  /** The committed text of each file, by absolute path. */
  readonly committed: Map<string, string>
  merging: boolean
  /** While set, git cannot say what is committed, and fails with this message. */
  error?: string
}

export const scriptedGit = (state: GitState): Layer.Layer<Git, never, FileSystem.FileSystem | Path.Path> =>
  Layer.effect(
    Git,
    Effect.map(capture<FileSystem.FileSystem | Path.Path>(), (provide) =>
      Git.of({
        ignored: (root, paths) => provide(ignoredByFiles(root, paths)),
        provenance: (path) =>
          Effect.suspend(() => {
            const text = state.committed.get(path)
            return state.error === undefined
              ? Effect.succeed({ versions: text === undefined ? [] : [text], merging: state.merging })
              : Effect.fail(new GitError({ message: state.error }))
          }),
      }),
    ),
  )
