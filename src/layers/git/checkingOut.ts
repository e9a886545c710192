// Makes a copy's files those of a tree, and gives the worker's git folder an index for them.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { isInside } from "../../domain/Peer.ts"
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
      const target = (yield* orMissing(fs.lstat(path)))?.type === "SymbolicLink" ? yield* fs.readLink(path) : ""
      if (isInside(target, root)) moved.push(link)
      if (isInside(target, root) || !isInside(target, repository.root)) continue
      yield* fs.remove(path)
      yield* fs.symlink(root + target.slice(repository.root.length), path)
      moved.push(link)
    }
    for (const one of moved.length > 0 ? [folders.store, folders.clone] : [])
      yield* git(one, ["update-index", "--assume-unchanged", "-z", "--stdin"], {
        input: asInput(yield* trees.indexed(one, moved)),
      })
  })

  /** The worker's index has its HEAD. Made from ours, it knows which files are unchanged without reading them. */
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
