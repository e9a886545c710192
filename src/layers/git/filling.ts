// Brings a repository's copy to where a job starts, or to where its last try ended. Only what differs is written.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Predicate from "effect/Predicate"
import { configText, withoutPushing } from "../../domain/copies/GitConfig.ts"
import { gained } from "../../domain/Text.ts"
import { type Filled, type Repository, RepositoryError, type Site, type Start } from "../../services/Repositories.ts"
import { makeCheckOut } from "./checkingOut.ts"
import { makeExtras } from "./extras.ts"
import { TOGETHER } from "./program.ts"
import { HEADS, makeUpstream, type StartPoint, startPointOf } from "./startPoint.ts"
import { type Folders, makeState, type Part } from "./state.ts"
import { type Lent, type Store, Stores } from "./stores.ts"
import { makeTrees } from "./trees.ts"

const NEEDED_VERSION = [2, 38]

const emptySubmodule = (path: string): string =>
  `The submodule ${path} is not checked out, so it is empty in the copy too.`

export const makeFilling = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const stores = yield* Stores
  const { git, put } = stores
  const trees = yield* makeTrees
  const extras = yield* makeExtras
  const states = yield* makeState
  const checkOut = yield* makeCheckOut
  const followUpstream = yield* makeUpstream

  const requireVersion = Effect.gen(function* () {
    const version = (yield* stores.program)?.version ?? "none"
    const [major = 0, minor = 0] = version.split(".").map(Number)
    const [neededMajor = 0, neededMinor = 0] = NEEDED_VERSION
    if (major > neededMajor || (major === neededMajor && minor >= neededMinor)) return
    return yield* new RepositoryError({
      cause: `a copy needs git ${NEEDED_VERSION.join(".")} or later, and this is ${version}`,
    })
  })

  /** Gives a part its two git folders, and looks at the user's checkout. */
  const setUp = Effect.fnUntraced(function* (repository: Repository, { clone, store }: Folders) {
    const lent = yield* stores.borrow(repository, clone.root)
    const checkout = { gitDir: store.gitDir, root: repository.root }
    const look = Effect.gen(function* () {
      yield* stores.create(store.gitDir, lent, clone.gitDir)
      yield* stores.borrowIndex(repository, checkout)
      return yield* trees.scan(checkout)
    })
    yield* stores.create(clone.gitDir, lent)
    const [scan] = yield* Effect.all([look, extras.bringHooks(repository, clone.gitDir)], TOGETHER)
    return { lent, scan, checkout }
  })
  type SetUp = Effect.Success<ReturnType<typeof setUp>>

  const treesFor = Effect.fnUntraced(function* (
    { scan, checkout }: SetUp,
    commit: string | undefined,
    withWork: boolean,
  ) {
    const taken = withWork ? yield* trees.takenOf(checkout.root, scan) : { files: [], caveats: [] }
    const [committed, snapshot] = yield* Effect.all(
      [
        trees.treeOf(checkout, commit),
        withWork ? trees.treeWith(checkout, [...scan.changed, ...taken.files], scan.gone) : Effect.undefined,
      ],
      TOGETHER,
    )
    yield* fs.remove(join(checkout.gitDir, "index"), { force: true })
    const work = snapshot ?? committed
    return { commit, committed, work, start: work, end: work, taken }
  })

  const setHead = Effect.fnUntraced(function* ({ gitDir }: Store, { branch, commit }: Omit<StartPoint, "caveats">) {
    yield* put(join(gitDir, "HEAD"), branch === undefined ? `${commit}\n` : `ref: ${HEADS}${branch}\n`)
    if (branch !== undefined && commit !== undefined) yield* put(join(gitDir, HEADS, branch), `${commit}\n`)
  })

  const refusePushing = ({ gitDir }: Store, { settings }: Lent) =>
    put(join(gitDir, "config"), configText(withoutPushing(settings)))

  const ignoreAlso = Effect.fnUntraced(function* ({ clone, store }: Folders, patterns: ReadonlyArray<string>) {
    if (patterns.length === 0) return
    for (const { gitDir } of [clone, store]) {
      yield* fs.makeDirectory(join(gitDir, "info"), { recursive: true })
      yield* fs.writeFileString(join(gitDir, "info", "exclude"), `\n${patterns.join("\n")}\n`, { flag: "a" })
    }
  })

  /**
   * Gives a reply the earlier job's other branches and, if its own branch is still where it began, its commits there.
   * Says whether those may hold uncommitted work of the user's.
   */
  const takeOver = Effect.fnUntraced(function* (site: Site, from: string, { refs }: Lent, point: StartPoint) {
    const earlier = yield* states.load(from)
    if (!earlier) return false
    const { clone } = states.foldersOf(site, "")
    const old = { ...clone, gitDir: states.foldersOf({ ...site, stored: from }, "").clone.gitDir }
    const [{ commit, reached }] = earlier.parts
    const isInPlace = earlier.branch === point.branch && commit === point.commit && reached === undefined
    const names = [
      ...earlier.branches.filter((name) => !refs.has(HEADS + name)),
      ...(isInPlace && point.branch ? [point.branch] : []),
    ]
    const present = yield* Effect.filter(names, (name) =>
      Effect.map(stores.commitAt(old, HEADS + name), Predicate.isString),
    )
    if (present.length === 0) return false
    const flags = ["--quiet", "--no-tags", "--update-head-ok", "--no-recurse-submodules"]
    const refspecs = present.map((name) => `+${HEADS}${name}:${HEADS}${name}`)
    yield* git(clone, ["fetch", ...flags, old.gitDir, ...refspecs])
    return earlier.hasWork
  })

  /** Each submodule is a small copy of its own, at the commit that its parent names. */
  const fillSubmodules = Effect.fnUntraced(function* (
    site: Site,
    parent: string,
    withWork: boolean,
  ): Effect.fn.Return<{ parts: Array<Part>; caveats: Array<string> }, RepositoryError | PlatformError> {
    const parts: Array<Part> = []
    const caveats: Array<string> = []
    for (const { path, commit } of yield* trees.submodulesIn(states.foldersOf(site, parent).store)) {
      const prefix = `${parent}${path}/`
      const folders = states.foldersOf(site, prefix)
      const own = join(site.repository.root, prefix)
      const repository = (yield* fs.exists(join(own, ".git"))) ? yield* stores.locate(own) : undefined
      if (!repository) {
        yield* fs.remove(folders.store.root, { recursive: true, force: true })
        yield* fs.makeDirectory(folders.store.root)
        caveats.push(emptySubmodule(parent + path))
        continue
      }
      const ready = yield* setUp(repository, folders)
      const { taken, ...part } = yield* treesFor(ready, commit, withWork)
      yield* setHead(folders.clone, { branch: undefined, commit })
      if (part.work !== part.committed) yield* refusePushing(folders.clone, ready.lent)
      yield* checkOut(site, folders, part.work)
      const below = yield* fillSubmodules(site, prefix, withWork)
      parts.push({ prefix, ...part }, ...below.parts)
      caveats.push(...taken.caveats, ...below.caveats)
    }
    return { parts, caveats }
  })

  const fill = Effect.fn("Repositories.fill")(function* (site: Site, start: Start) {
    yield* requireVersion
    yield* fs.remove(site.stored, { recursive: true, force: true })
    yield* fs.makeDirectory(site.root, { recursive: true })
    const folders = states.foldersOf(site, "")
    const head = yield* stores.headOf(site.repository)
    const ready = yield* setUp(site.repository, folders)
    const { lent, scan } = ready
    const local = startPointOf(lent, head, start.branch)
    const point = start.isRepeat ? yield* followUpstream(folders.clone, lent, local) : local
    const withWork = !start.isRepeat && point.branch === head.branch && !head.isMerging
    const { taken, ...part } = yield* treesFor(ready, point.commit, withWork)
    yield* setHead(folders.clone, point)
    const hasOldWork = start.continues !== undefined && (yield* takeOver(site, start.continues, lent, point))

    const notTaken = gained(taken.files, scan.untracked)
    const patterns = yield* extras.bring(site, lent, scan.ignored, notTaken)
    yield* ignoreAlso(folders, patterns)
    yield* checkOut(site, folders, part.work)
    const below = yield* fillSubmodules(site, "", withWork)
    const parts = [{ prefix: "", ...part }, ...below.parts] as const
    const hasWork = hasOldWork || parts.some(({ work, committed }) => work !== committed)
    if (hasWork) yield* refusePushing(folders.clone, lent)
    yield* states.save(site.stored, { version: 1, branch: point.branch, hasWork, branches: [], parts })
    const caveats = [...point.caveats, ...taken.caveats, ...below.caveats]
    const missing = yield* extras.missing(site, scan.ignored)
    return { branch: point.branch, hasWork, missing, caveats } satisfies Filled
  })

  const refill = Effect.fn("Repositories.refill")(function* (site: Site) {
    const state = yield* states.load(site.stored)
    if (!state) return undefined
    const { root } = site.repository
    const [lent, scan] = yield* Effect.all([stores.borrow(site.repository, site.root), trees.scan({ root })], TOGETHER)
    yield* fs.makeDirectory(site.root, { recursive: true })
    // An untracked file of the user's is in the job's tree, or ignored since its first try.
    yield* extras.bring(site, lent, scan.ignored, scan.untracked)
    for (const { prefix, end } of state.parts) yield* checkOut(site, states.foldersOf(site, prefix), end)
    const { branch, hasWork } = state
    return { branch, hasWork, missing: yield* extras.missing(site, scan.ignored), caveats: [] } satisfies Filled
  })

  const caveats = Effect.fnUntraced(function* ({ root }: Repository, withWork: boolean) {
    yield* requireVersion
    const taken = withWork ? yield* trees.takenOf(root, yield* trees.scan({ root })) : undefined
    const paths = (yield* trees.submodulesIn({ root })).map(({ path }) => path)
    const empty = yield* Effect.filter(paths, (path) =>
      Effect.map(fs.exists(join(root, path, ".git")), (isThere) => !isThere),
    )
    return [...(taken?.caveats ?? []), ...empty.map(emptySubmodule)]
  })

  return { fill, refill, caveats }
})
