// What git knows about a project's files. Outside a repository, only `.gitignore` files count.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Provenance } from "../domain/markers/Classify.ts"
import { explain } from "../domain/Text.ts"

export class GitError extends Schema.TaggedError<GitError>()("GitError", {
  folder: Schema.String,
  cause: Schema.Defect(),
}) {
  override get message(): string {
    return `git failed: ${explain(this.cause)}`
  }
}

export class Git extends Context.Service<
  Git,
  {
    /** Those of the paths that git ignores. They run from `root`, with `/`, and need not exist; a folder's ends in `/`. */
    readonly ignored: (root: string, paths: ReadonlyArray<string>) => Effect.Effect<ReadonlySet<string>, GitError>
    /** The same from `.gitignore` files alone, for when git fails. */
    readonly ignoredByFiles: (
      root: string,
      paths: ReadonlyArray<string>,
    ) => Effect.Effect<ReadonlySet<string>, GitError>
    /** The commit that is checked out, if there is one. */
    readonly head: (folder: string) => Effect.Effect<string | undefined, GitError>
    /**
     * The paths from `folder` that may differ from `commit`, other than those ignored. One that ends in `/` or is
     * empty stands for all that is below it, as for a repository inside this one.
     */
    readonly changed: (folder: string, commit: string) => Effect.Effect<ReadonlyArray<string>, GitError>
    /** Those of the lines that are in any tracked file. It reads them all, so it is slow in a large project. */
    readonly trackedLines: (root: string, lines: ReadonlyArray<string>) => Effect.Effect<ReadonlySet<string>, GitError>
    /** Takes an absolute path, and the commit that was checked out when watching began. */
    readonly provenance: (path: string, base: string | undefined) => Effect.Effect<Provenance, GitError>
  }
>()("pi-rouse/services/Git") {}
