// Stores a copy's files with its job, and says what the job has changed. The same for a job's commands in the checkout.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import { named } from "../../domain/copies/Checkout.ts"
import { explain } from "../../domain/Text.ts"
import {
  type Captured,
  type Mark,
  type Repository,
  RepositoryError,
  type Sides,
  type Site,
} from "../../services/Repositories.ts"
import { orMissing } from "../Files.ts"
import { makeCommits } from "./commits.ts"
import { fields, TOGETHER } from "./program.ts"
import { type Folders, makeState, type Part } from "./state.ts"
import { type Store, Stores } from "./stores.ts"
import { makeStrays } from "./strays.ts"
import { makeTrees } from "./trees.ts"

export const makeCapturing = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const stores = yield* Stores
  const trees = yield* makeTrees
  const states = yield* makeState
  const endStrays = yield* makeStrays
  const readCommits = yield* makeCommits

  const snapshot = Effect.fnUntraced(function* ({ clone, store }: Folders) {
    yield* fs.remove(`${store.index}.lock`, { force: true })
    // A file that the worker has added to git is no longer ignored. If its git folder is wrecked, there is none.
    const [{ changed, gone, untracked, foreign }, { out }] = yield* Effect.all(
      [trees.scan(store), stores.attempt(clone, ["ls-files", "--cached", "--ignored", "--exclude-standard", "-z"])],
      TOGETHER,
    )
    const added = yield* trees.presentIn(store.root, fields(out))
    return { tree: yield* trees.treeWith(store, [...changed, ...untracked, ...added], gone), foreign }
  })

  const markStart = Effect.fnUntraced(function* (site: Site) {
    const state = yield* states.load(site.stored)
    if (!state) return
    const parts = yield* Effect.forEach(state.parts, (part) =>
      Effect.map(snapshot(states.foldersOf(site, part.prefix)), ({ tree }) => ({
        ...part,
        start: tree,
        end: tree,
      })),
    )
    yield* states.save(site.stored, { ...state, parts })
  })

  /** A worker can wreck its git folder, and its files are still worth having. */
  const commitsOrNone = (folders: Folders, part: Part, branch: string | undefined) =>
    Effect.match(readCommits(folders, part, branch), {
      onSuccess: (commits) => ({ ...commits, caveats: [] }),
      onFailure: (error) => ({
        base: part.start,
        reached: undefined,
        pushes: [],
        branches: [],
        branch: undefined,
        hasStash: false,
        hasCleared: false,
        caveats: [`Its commits cannot be read, so only its files are kept: ${explain(error)}`],
      }),
    })

  /** Writes the files' earlier versions into `before`, `committed` and `work` below the scratch folder. */
  const capturePart = Effect.fnUntraced(function* (
    site: Site,
    part: Part,
    branch: string | undefined,
    scratch: string,
  ) {
    const { prefix } = part
    const folders = states.foldersOf(site, prefix)
    const { store } = folders
    const [{ tree: end, foreign }, commits] = yield* Effect.all(
      [snapshot(folders), commitsOrNone(folders, part, branch)],
      TOGETHER,
    )
    const [changes, work] = yield* Effect.all(
      [trees.differing(store, commits.base, end), trees.differing(store, part.committed, part.work)],
      TOGETHER,
    )
    const changed = new Set(changes.files)
    const both = work.files.filter((file) => changed.has(file))
    const sides = [
      ["before", commits.base, changes.files],
      ["committed", part.committed, both],
      ["work", part.work, both],
    ] as const
    for (const [side, tree, files] of sides)
      if (files.length > 0) yield* trees.writeOut(store, tree, files, join(scratch, side, prefix))
    const inFull = (paths: ReadonlyArray<string>): Array<string> => paths.map((path) => prefix + path)
    const caveats = [
      ...commits.caveats,
      ...(foreign.length > 0 ? [`These cannot be part of a proposal, and are lost: ${named(inFull(foreign))}.`] : []),
      ...inFull(changes.submodules).map(
        (path) => `It changed the commit of the submodule ${path}. A proposal holds only files.`,
      ),
    ]
    return {
      ...commits,
      part: { ...part, end, reached: commits.reached },
      files: inFull(changes.files),
      workFiles: inFull(both),
      caveats,
    }
  })

  const isThere = ({ root, index = "" }: Store): Effect.Effect<boolean, PlatformError> =>
    Effect.zipWith(fs.exists(root), fs.exists(index), (hasFiles, hasIndex) => hasFiles && hasIndex)

  const readFrom = (site: Site, commit: string): Captured["readReached"] =>
    Effect.fnUntraced(
      function* (files) {
        return (yield* trees.writeOut(
          states.foldersOf(site, "").store,
          commit,
          files,
          yield* stores.scratchIn(site.stored),
        )).root
      },
      Effect.mapError((cause) => new RepositoryError({ cause })),
    )

  const capture = Effect.fn("Repositories.capture")(function* (site: Site) {
    yield* endStrays(site.root)
    const state = yield* states.load(site.stored)
    if (!state || !(yield* isThere(states.foldersOf(site, "").store))) return undefined
    const scratch = yield* stores.scratchIn(site.stored)
    const [top, ...submodules] = state.parts
    const own = yield* capturePart(site, top, state.branch, scratch)
    const present = yield* Effect.filter(submodules, ({ prefix }) => isThere(states.foldersOf(site, prefix).store))
    const below = yield* Effect.forEach(present, (part) => capturePart(site, part, undefined, scratch))
    const all = [own, ...below]
    yield* states.save(site.stored, {
      ...state,
      branches: own.branches,
      parts: [own.part, ...below.map(({ part }) => part)],
    })
    return {
      changes: { files: all.flatMap(({ files }) => files), before: join(scratch, "before"), after: site.root },
      work: {
        files: all.flatMap(({ workFiles }) => workFiles),
        before: join(scratch, "committed"),
        after: join(scratch, "work"),
      },
      submodules: submodules.map(({ prefix }) => prefix),
      hasStash: all.some(({ hasStash }) => hasStash),
      hasCleared: all.some(({ hasCleared }) => hasCleared),
      branch: own.branch,
      readReached: own.reached === undefined ? undefined : readFrom(site, own.reached),
      pushes: all.flatMap(({ pushes, part }) =>
        pushes.map((name) => (part.prefix ? `${name} of ${part.prefix}` : name)),
      ),
      branches: own.branches,
      caveats: all.flatMap(({ caveats }) => caveats),
    } satisfies Captured
  })

  const unseen = Effect.fnUntraced(function* (site: Site, files: ReadonlyArray<string>) {
    const seen = new Set<string>()
    for (const { prefix } of (files.length > 0 && (yield* states.load(site.stored))?.parts) || []) {
      const inside = files.filter((file) => file.startsWith(prefix)).map((file) => file.slice(prefix.length))
      for (const file of yield* trees.indexed(states.foldersOf(site, prefix).store, inside)) seen.add(prefix + file)
    }
    return files.filter((file) => !seen.has(file))
  })

  /** An index has a line for every file of the repository, and is all that is large here. */
  const shrink = Effect.fnUntraced(function* (stored: string) {
    const names = (yield* orMissing(fs.readDirectory(stored))) ?? []
    for (const name of names.filter((one) => !one.includes(".")))
      yield* fs.remove(join(stored, name, "index"), { force: true })
  })

  const watchStore = ({ root }: Repository, stored: string): Store => ({ gitDir: join(stored, "watch"), root })

  const mark = Effect.fn("Repositories.mark")(function* (repository: Repository, stored: string) {
    const store = watchStore(repository, stored)
    if (!(yield* fs.exists(join(store.gitDir, "index")))) {
      if (!(yield* fs.exists(store.gitDir)))
        yield* stores.create(store.gitDir, { ...(yield* stores.borrow(repository, repository.root)), refs: new Map() })
      yield* stores.borrowIndex(repository, store)
    }
    yield* fs.remove(join(store.gitDir, "index.lock"), { force: true })
    const [scan, commit] = yield* Effect.all(
      [trees.scan(store), stores.commitAt({ root: repository.root }, "HEAD")],
      TOGETHER,
    )
    const { files } = yield* trees.takenOf(repository.root, scan)
    return { tree: yield* trees.treeWith(store, [...scan.changed, ...files], scan.gone), commit } satisfies Mark
  })

  const between = Effect.fnUntraced(function* (repository: Repository, stored: string, from: Mark, to: Mark) {
    const store = watchStore(repository, stored)
    const { files } = yield* trees.differing(store, from.tree, to.tree)
    const before = yield* stores.scratchIn(stored)
    if (files.length > 0) yield* trees.writeOut(store, from.tree, files, before)
    return { files, before, after: repository.root } satisfies Sides
  })

  return { markStart, capture, unseen, shrink, mark, between }
})
