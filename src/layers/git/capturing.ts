// Stores a copy's files with its job, and says what the job has changed.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import { named } from "../../domain/copies/Checkout.ts"
import { explain } from "../../domain/Text.ts"
import { type Captured, RepositoryError, type Site } from "../../services/Repositories.ts"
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
    // An ignored file that the worker has added to git counts too. A wrecked git folder lists none, which is no failure.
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
    const marked = Effect.fnUntraced(function* (part: Part) {
      const { tree } = yield* snapshot(states.foldersOf(site, part.prefix))
      return { ...part, start: tree, end: tree }
    })
    const parts = yield* Effect.forEach(state.parts, marked)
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
        const folder = yield* stores.scratchIn(site.stored)
        yield* trees.writeOut(states.foldersOf(site, "").store, commit, files, folder)
        return folder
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
    if (files.length === 0) return []
    const state = yield* states.load(site.stored)
    const seen = new Set<string>()
    for (const { prefix } of state?.parts ?? []) {
      const inside = files.filter((file) => file.startsWith(prefix)).map((file) => file.slice(prefix.length))
      const indexed = yield* trees.indexed(states.foldersOf(site, prefix).store, inside)
      for (const file of indexed) seen.add(prefix + file)
    }
    return files.filter((file) => !seen.has(file))
  })

  /** An index has a line for every file of the repository, and is all that is large here. */
  const shrink = Effect.fnUntraced(function* (stored: string) {
    const names = (yield* orMissing(fs.readDirectory(stored))) ?? []
    const gitFolders = names.filter((name) => !name.includes("."))
    for (const name of gitFolders) yield* fs.remove(join(stored, name, "index"), { force: true })
  })

  return { markStart, capture, unseen, shrink }
})
