// Makes a copy's files those of a tree, and gives the worker's git folder an index for them.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { isInside } from "../../domain/Paths.ts"
import type { Site } from "../../services/Repositories.ts"
import { orMissing } from "../Files.ts"
import { TOGETHER } from "./program.ts"
import type { Folders } from "./state.ts"
import { asInput, Stores } from "./stores.ts"
import { makeTrees } from "./trees.ts"

export const makeCheckOut = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const stores = yield* Stores
  const { git, put } = stores
  const trees = yield* makeTrees

  /** Points each link into the checkout at the same path in the copy. Git is told to overlook that, so it is no change. */
  const redirect = Effect.fnUntraced(function* (
    { repository, root }: Site,
    folders: Folders,
    links: ReadonlyArray<string>,
  ) {
    const moved: Array<string> = []
    for (const link of links) {
      const path = join(folders.store.root, link)
      // Where the system has no links, git has written a plain file.
      if ((yield* orMissing(fs.lstat(path)))?.type !== "SymbolicLink") continue
      const target = yield* fs.readLink(path)
      if (isInside(target, root)) {
        // It was moved for an earlier job.
        moved.push(link)
      } else if (isInside(target, repository.root)) {
        yield* fs.remove(path)
        yield* fs.symlink(root + target.slice(repository.root.length), path)
        moved.push(link)
      }
    }
    if (moved.length === 0) return
    for (const one of [folders.store, folders.clone]) {
      const input = asInput(yield* trees.indexed(one, moved))
      yield* git(one, ["update-index", "--assume-unchanged", "-z", "--stdin"], { input })
    }
  })

  /** Gives the worker an index of its HEAD. It is made from ours, so git knows the unchanged files without reading them. */
  const giveIndex = Effect.fnUntraced(function* ({ clone, store }: Folders) {
    const index = join(clone.gitDir, "index")
    if (yield* fs.exists(index)) return
    const head = yield* stores.commitAt(clone, "HEAD")
    if (head !== undefined) yield* git(store, ["read-tree", "--reset", `--index-output=${index}`, head])
  })

  /** Ignored files stay, since they are what earlier jobs have installed. */
  return Effect.fnUntraced(function* (site: Site, { clone, store }: Folders, tree: string) {
    yield* fs.makeDirectory(store.root, { recursive: true })
    // A job is alone in the copy, so any lock is a dead one's.
    for (const path of [`${store.index}.lock`, join(clone.gitDir, "index.lock"), join(store.root, ".git")])
      yield* fs.remove(path, { recursive: true, force: true })
    yield* git(store, ["read-tree", "--reset", "-u", tree])
    const [links] = yield* Effect.all(
      [trees.linksIn(store), git(store, ["clean", "-ffdq"]), giveIndex({ clone, store })],
      TOGETHER,
    )
    yield* redirect(site, { clone, store }, links)
    yield* put(join(clone.root, ".git"), `gitdir: ${clone.gitDir}\n`)
  })
})
