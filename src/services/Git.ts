// What git knows about a project's files. Outside a repository, only `.gitignore` files count.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"

export class GitError extends Schema.TaggedError<GitError>()("GitError", { message: Schema.String }) {}

export interface Provenance {
  /** The file's text as committed, as staged, and as it is now if git has stored that, as in a stash. */
  readonly versions: ReadonlyArray<string>
  /** Whether a merge, rebase, cherry-pick or revert is under way. */
  readonly merging: boolean
}

export class Git extends Context.Service<
  Git,
  {
    /** Those of the paths that git ignores. They run from `root`, with `/`, and need not exist; a folder's ends in `/`. */
    readonly ignored: (root: string, paths: ReadonlyArray<string>) => Effect.Effect<ReadonlySet<string>, GitError>
    /** Takes an absolute path. */
    readonly provenance: (path: string) => Effect.Effect<Provenance, GitError>
  }
>()("pi-rouse/services/Git") {}
