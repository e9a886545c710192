// Says what a job's commands have changed in the user's own checkout, by a git folder of ours that looks at it.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { type Mark, type Repository, type Sides } from "../../services/Repositories.ts"
import { orMissing } from "../Files.ts"
import { TOGETHER } from "./program.ts"
import { type Store, Stores } from "./stores.ts"
import { makeTrees } from "./trees.ts"

export const makeMarking = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const stores = yield* Stores
  const trees = yield* makeTrees

  const watchStore = ({ root }: Repository, stored: string): Store => ({ gitDir: join(stored, "watch"), root })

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
    const { files, modes } = yield* trees.takenOf(repository.root, scan)
    const tree = yield* trees.treeWith(store, [...scan.changed, ...files], scan.gone)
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
