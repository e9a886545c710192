// Where a checkout stands, read from its files. Every entry asks this, so it must not cost the start of a git.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { isInside } from "../../domain/Paths.ts"
import { markOf } from "../../domain/setup/RepositoryMark.ts"
import { Environment } from "../../services/Environment.ts"
import type { Repository } from "../../services/Repositories.ts"
import { orMissing } from "../Files.ts"
import { OFFLINE, TOGETHER } from "./program.ts"
import { HEADS } from "./startPoint.ts"
import { Stores } from "./stores.ts"

const COMMIT = /^[\da-f]{40,64}/
const ORIGIN = /^\s*\[remote "origin"\][^[]*?^\s*url\s*=\s*(.*?)\s*$/im

export const makeGlancing = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { dirname, join, resolve } = yield* Path.Path
  const { home } = yield* Environment
  const stores = yield* Stores
  const read = (...parts: ReadonlyArray<string>) =>
    Effect.map(orMissing(fs.readFileString(join(...parts))), (text) => text ?? "")

  /** In a worktree or a submodule, `.git` is a file that names the git folder. */
  const repositoryAbove = Effect.fnUntraced(function* (folder: string) {
    for (let root = folder; !isInside(home, root) && root !== dirname(root); root = dirname(root)) {
      const found = yield* orMissing(fs.stat(join(root, ".git")))
      if (!found) continue
      const named = found.type === "Directory" ? ".git" : (yield* read(root, ".git")).replace(/^gitdir:/, "").trim()
      const gitDir = resolve(root, named)
      const commonDir = found.type === "Directory" ? gitDir : resolve(gitDir, (yield* read(gitDir, "commondir")).trim())
      return { root, gitDir, commonDir } satisfies Repository
    }
    return undefined
  })

  /** Git is asked only where the refs are in a reftable, which is no text. */
  const packedCommit = Effect.fnUntraced(function* (repository: Repository, branch: string | undefined) {
    if (yield* fs.exists(join(repository.commonDir, "reftable"))) return yield* stores.commitAt(repository, "HEAD")
    const packed = yield* read(repository.commonDir, "packed-refs")
    const end = packed.indexOf(` ${HEADS}${branch}\n`)
    return end < 0 ? undefined : packed.slice(packed.lastIndexOf("\n", end) + 1, end)
  })

  const commitOf = Effect.fnUntraced(function* (repository: Repository, branch: string | undefined) {
    const stored = yield* branch === undefined
      ? read(repository.gitDir, "HEAD")
      : read(repository.commonDir, HEADS, branch)
    return COMMIT.exec(stored)?.[0] ?? (yield* packedCommit(repository, branch))
  })

  const glance = Effect.fnUntraced(function* (folder: string) {
    const repository = yield* repositoryAbove(folder)
    if (!repository || !(yield* fs.exists(join(repository.gitDir, "HEAD")))) return undefined
    const [head, config] = yield* Effect.all(
      [stores.headOf(repository), read(repository.commonDir, "config")],
      TOGETHER,
    )
    return { ...head, mark: markOf(yield* commitOf(repository, head.branch), ORIGIN.exec(config)?.[1]) }
  })

  const hasCommit = Effect.fnUntraced(function* (folder: string, commit: string) {
    const repository = yield* repositoryAbove(folder)
    if (!repository) return false
    return yield* stores.succeeds(repository, ["cat-file", "-e", `${commit}^{commit}`], { env: OFFLINE })
  })

  return { repositoryAbove, glance, hasCommit }
})
