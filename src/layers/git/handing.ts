// Hands a job's changes over in git's own forms: as a branch in the user's repository, or as a patch.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { brief } from "../../domain/Text.ts"
import {
  type BranchRequest,
  type MadeBranch,
  type Repository,
  RepositoryError,
  type Sides,
} from "../../services/Repositories.ts"
import { HEADS } from "./startPoint.ts"
import { makeState } from "./state.ts"
import { type Lent, Stores } from "./stores.ts"
import { makeTrees } from "./trees.ts"

/** Where a store has the commits that the user's repository is about to fetch. */
const OUT = "refs/rouse/"
const WORK_MESSAGE = "Uncommitted work that the next commit builds on"

export const makeHanding = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const stores = yield* Stores
  const { git, one, scratchIn } = stores
  const trees = yield* makeTrees
  const states = yield* makeState

  /** Git has no room for a branch whose name begins with another's and a slash. */
  const isTaken = (name: string, refs: ReadonlyMap<string, string>): boolean =>
    refs.keys().some((ref) => `${ref}/`.startsWith(`${HEADS}${name}/`) || `${HEADS}${name}/`.startsWith(`${ref}/`))

  const requireFree = Effect.fnUntraced(function* (name: string, { repository: { root }, refs }: Lent) {
    const isName =
      !name.startsWith("-") && name !== "HEAD" && (yield* stores.succeeds({ root }, ["check-ref-format", HEADS + name]))
    if (!isName)
      return yield* new RepositoryError({ cause: `"${brief(name, 60)}" cannot be the name of a branch. Give another.` })
    if (isTaken(name, refs))
      return yield* new RepositoryError({ cause: `The branch name ${name} is taken. Give another.` })
  })

  /** LFS keeps a file's bytes beside git's objects, and a fetch does not bring them. */
  const bringLargeFiles = Effect.fnUntraced(function* (gitDir: string, { commonDir }: Repository) {
    const objects = join(gitDir, "lfs", "objects")
    if (yield* fs.exists(objects)) yield* fs.copy(objects, join(commonDir, "lfs", "objects"), { overwrite: false })
  })

  const makeBranch = Effect.fn("Repositories.makeBranch")(function* (request: BranchRequest) {
    const { repository, stored, name, message, files, change } = request
    const lent = yield* stores.borrow(repository, repository.root)
    yield* requireFree(name, lent)
    const state = yield* states.load(stored)
    const { clone, store } = states.foldersOf({ root: repository.root, state: stored, stored }, "")
    // A job in the checkout has no commit of its own to start from.
    if (!state) yield* stores.create(store.gitDir, lent)
    const part = state?.parts[0]
    const base = part ? (part.reached ?? part.commit) : lent.commit

    const commit = (tree: string, parent: string | undefined, text: string) =>
      one(store, ["commit-tree", ...(parent ? ["-p", parent] : []), tree], { input: `${text}\n` })
    const commitOn = Effect.fnUntraced(function* (parent: string | undefined, must: boolean) {
      const scratch = yield* trees.writeOut(store, yield* trees.treeOf(store, parent), files, yield* scratchIn(stored))
      return (yield* change(scratch.root, must))
        ? yield* commit(yield* trees.treeWith(scratch, files), parent, message)
        : undefined
    })
    const work = part && part.work !== part.committed && part.reached === undefined ? part.work : undefined
    const direct = yield* commitOn(base, work === undefined)
    const tip = direct ?? (yield* commitOn(yield* commit(work ?? "", base, WORK_MESSAGE), true))

    const others = (state?.branches ?? []).map((own) => ({
      own,
      as: own === name || isTaken(own, lent.refs) ? `${name}-${own}` : own,
    }))
    const tips = [
      { as: name, id: tip },
      ...(yield* Effect.forEach(others, ({ own, as }) =>
        Effect.map(stores.commitAt(clone, HEADS + own), (id) => ({ as, id })),
      )),
    ]
    yield* Effect.forEach(tips.slice(1), ({ as }) => requireFree(as, lent))
    yield* Effect.forEach(tips, ({ id }, at) => stores.put(join(store.gitDir, OUT, String(at)), `${id}\n`))
    yield* Effect.forEach([store, clone], ({ gitDir }) => bringLargeFiles(gitDir, repository))
    const quietly = [
      "--quiet",
      "--atomic",
      "--no-tags",
      "--no-write-fetch-head",
      "--no-recurse-submodules",
      "--no-auto-gc",
      "--no-prune",
    ]
    yield* git({ root: repository.root }, [
      "fetch",
      ...quietly,
      store.gitDir,
      ...tips.map(({ as }, at) => `${OUT}${at}:${HEADS}${as}`),
    ])
    return { hasWork: direct === undefined, others: others.map(({ as }) => as) } satisfies MadeBranch
  }, Effect.scoped)

  /** The index starts as the user's HEAD, whose attributes say how each file is stored. */
  const writePatch = Effect.fnUntraced(function* (
    repository: Repository | undefined,
    { files, before, after }: Sides,
    scratch: string,
  ) {
    const lent = repository && (yield* stores.borrow(repository, repository.root))
    const gitDir = join(scratch, "git")
    const path = join(scratch, "patch")
    yield* stores.create(gitDir, lent)
    if (lent?.commit) yield* git({ gitDir, root: before }, ["read-tree", lent.commit])
    const from = yield* trees.treeWith({ gitDir, root: before }, files)
    const to = yield* trees.treeWith({ gitDir, root: after }, files)
    yield* git({ gitDir, root: after }, [
      "diff-tree",
      "--patch",
      "--binary",
      "--find-renames",
      `--output=${path}`,
      from,
      to,
    ])
    return path
  })

  return { makeBranch, writePatch }
})
