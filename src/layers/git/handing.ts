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
import { orMissing } from "../Files.ts"
import { HEADS } from "./startPoint.ts"
import { makeState, type Part } from "./state.ts"
import { type Lent, type Store, Stores } from "./stores.ts"
import { makeTrees } from "./trees.ts"

/** Where a store has the commits that the user's repository is about to fetch. */
const OUT = "refs/rouse/"
/** It adds the branches, all or none, and does nothing else that a fetch might. */
const FETCH = [
  "fetch",
  "--quiet",
  "--atomic",
  "--update-shallow",
  "--no-tags",
  "--no-write-fetch-head",
  "--no-recurse-submodules",
  "--no-auto-gc",
  "--no-prune",
]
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

  /** LFS keeps a file's bytes beside git's objects, and a fetch does not bring them. Each is named by its hash. */
  const bringLargeFiles = Effect.fnUntraced(function* (gitDir: string, { commonDir }: Repository) {
    const objects = join(gitDir, "lfs", "objects")
    const names = (yield* orMissing(fs.readDirectory(objects, { recursive: true }))) ?? []
    for (const name of names.filter((path) => /[0-9a-f]{64}$/.test(path))) {
      const target = join(commonDir, "lfs", "objects", name)
      // One that is there may be a hard link to ours, and no file can be copied onto itself.
      if (!(yield* fs.exists(target))) yield* fs.copy(join(objects, name), target)
    }
  })

  /** Commits the change on `base`. If it does not fit there, a commit with the work that it builds on comes first. */
  const commitChange = Effect.fnUntraced(function* (
    store: Store,
    part: Part | undefined,
    base: string | undefined,
    request: BranchRequest,
  ) {
    const { stored, message, files, merge, place } = request
    const commit = (tree: string, parent: string | undefined, text: string) =>
      one(store, ["commit-tree", ...(parent ? ["-p", parent] : []), tree], { input: `${text}\n` })
    const folderWith = (tree: string) =>
      Effect.flatMap(scratchIn(stored), (folder) => trees.writeOut(store, tree, files, folder))
    const mergedInto = Effect.fnUntraced(function* (tree: string) {
      const scratch = yield* folderWith(tree)
      return (yield* merge(scratch.root)) ? yield* trees.treeWithFiles(scratch, files) : undefined
    })
    const inTwoCommits = Effect.fnUntraced(function* (workTree: string, tree: string) {
      const work = yield* commit(workTree, base, WORK_MESSAGE)
      return { tip: yield* commit(tree, work, message), hasWork: true }
    })

    const committed = yield* trees.treeOf(store, base)
    const direct = yield* mergedInto(committed)
    if (direct !== undefined) return { tip: yield* commit(direct, base, message), hasWork: false }
    // The user's uncommitted work belongs on the job's first commit, and not on one that it has reached since.
    const own = part?.reached === undefined ? part : undefined
    const withWork = own && (yield* mergedInto(own.work))
    if (own && withWork !== undefined) return yield* inTwoCommits(own.work, withWork)
    // It builds on more than that, so its files go in just as it found them and left them.
    const scratch = yield* folderWith(own?.start ?? committed)
    const treeOfSide = (side: "before" | "after") =>
      Effect.andThen(place(scratch.root, side), trees.treeWithFiles(scratch, files))
    const before = yield* treeOfSide("before")
    const after = yield* treeOfSide("after")
    return yield* inTwoCommits(before, after)
  }, Effect.scoped)

  /** The other branches on which the steps left commits, by name. It lets the store read those. */
  const otherBranches = Effect.fnUntraced(function* (store: Store, { repository, stored, earlier }: BranchRequest) {
    const tips = new Map<string, string | undefined>()
    const lenders = [repository.commonDir]
    for (const folder of [...earlier, stored]) {
      const state = yield* states.load(folder)
      if (!state) continue
      const { clone } = states.foldersOf({ root: repository.root, state: folder, stored: folder }, "")
      lenders.push(clone.gitDir)
      for (const name of state.branches) tips.set(name, yield* stores.commitAt(clone, HEADS + name))
      yield* bringLargeFiles(clone.gitDir, repository)
      // In a shallow repository, a job's own fetch has moved the end of history.
      if (yield* fs.exists(join(clone.gitDir, "shallow")))
        yield* fs.copyFile(join(clone.gitDir, "shallow"), join(store.gitDir, "shallow"))
    }
    yield* stores.lend(store.gitDir, lenders)
    return tips
  })

  const makeBranch = Effect.fn("Repositories.makeBranch")(function* (request: BranchRequest) {
    const { repository, stored, name } = request
    const lent = yield* stores.borrow(repository, repository.root)
    yield* requireFree(name, lent)
    const part = (yield* states.load(stored))?.parts[0]
    const { store } = states.foldersOf({ root: repository.root, state: stored, stored }, "")
    // A job in the checkout has no commit of its own to start from.
    if (!part) yield* stores.create(store.gitDir, lent)
    const tips = yield* otherBranches(store, request)
    const others = Array.from(tips, ([own, tip]) => ({
      as: own === name || isTaken(own, lent.refs) ? `${name}-${own}` : own,
      tip,
    }))
    yield* Effect.forEach(others, ({ as }) => requireFree(as, lent))
    const base = part ? (part.reached ?? part.commit) : lent.commit
    const { tip, hasWork } = yield* commitChange(store, part, base, request)

    const all = [{ as: name, tip }, ...others]
    yield* Effect.forEach(all, (branch, at) => stores.put(join(store.gitDir, OUT, String(at)), `${branch.tip}\n`))
    yield* bringLargeFiles(store.gitDir, repository)
    const refspecs = all.map(({ as }, at) => `${OUT}${at}:${HEADS}${as}`)
    yield* git({ root: repository.root }, [...FETCH, store.gitDir, ...refspecs])
    return { hasWork, others: others.map(({ as }) => as) } satisfies MadeBranch
  })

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
    const from = yield* trees.treeWithFiles({ gitDir, root: before }, files)
    const to = yield* trees.treeWithFiles({ gitDir, root: after }, files)
    const flags = ["--patch", "--binary", "--find-renames", `--output=${path}`]
    yield* git({ gitDir, root: after }, ["diff-tree", ...flags, from, to])
    return path
  })

  return { makeBranch, writePatch }
})
