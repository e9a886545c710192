// Says what a job's commands have changed in the user's own checkout, by a git folder of ours that looks at it.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { type Mark, type Repository, type Sides } from "../../services/Repositories.ts"
import { makeVersions, SIDE_BY_SIDE } from "../changes/versions.ts"
import { orMissing } from "../Files.ts"
import { TOGETHER } from "./program.ts"
import { type Store, Stores } from "./stores.ts"
import { makeTrees } from "./trees.ts"

const READ_BY_ALL = 0o444

export const makeMarking = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const stores = yield* Stores
  const trees = yield* makeTrees
  const { infoAt } = yield* makeVersions

  const watchStore = ({ root }: Repository, stored: string): Store => ({ gitDir: join(stored, "watch"), root })

  /** Links are left out: on macOS they have a mode too, but `chmod` would give that to the file that they lead to. */
  const privateModes = Effect.fnUntraced(function* (root: string, files: ReadonlyArray<string>) {
    const modeOf = Effect.fnUntraced(function* (file: string) {
      const info = yield* infoAt(join(root, file))
      const isPrivate = info?.type === "File" && (info.mode & READ_BY_ALL) !== READ_BY_ALL
      return isPrivate ? [[file, info.mode & 0o777] as const] : []
    })
    const found = yield* Effect.forEach(files, modeOf, SIDE_BY_SIDE)
    return Object.fromEntries(found.flat())
  })

  const mark = Effect.fn("Repositories.mark")(function* (repository: Repository, stored: string) {
    const store = watchStore(repository, stored)
    if (!(yield* fs.exists(store.gitDir))) {
      const lent = yield* stores.borrow(repository, repository.root)
      yield* stores.create(store.gitDir, { ...lent, refs: new Map() })
    }
    if (!(yield* fs.exists(join(store.gitDir, "index")))) yield* stores.borrowIndex(repository, store)
    yield* fs.remove(join(store.gitDir, "index.lock"), { force: true })
    const [scan, commit] = yield* Effect.all(
      [trees.scan(store), stores.commitAt({ root: repository.root }, "HEAD")],
      TOGETHER,
    )
    const { files } = yield* trees.takenOf(repository.root, scan)
    const uncommitted = [...scan.changed, ...files]
    const [tree, modes] = yield* Effect.all(
      [trees.treeWith(store, uncommitted, scan.gone), privateModes(repository.root, uncommitted)],
      TOGETHER,
    )
    return { tree, commit, modes } satisfies Mark
  })

  const between = Effect.fnUntraced(function* (repository: Repository, stored: string, from: Mark, to: Mark) {
    const store = watchStore(repository, stored)
    const { files } = yield* trees.differing(store, from.tree, to.tree)
    const before = yield* stores.scratchIn(stored)
    if (files.length > 0) yield* trees.writeOut(store, from.tree, files, before)
    const changed = new Set(files)
    const closed = Object.entries(from.modes ?? {}).filter(([file]) => changed.has(file))
    for (const [file, mode] of closed) yield* orMissing(fs.chmod(join(before, file), mode))
    return { files, before, after: repository.root } satisfies Sides
  })

  return { mark, between }
})
