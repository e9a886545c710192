// Watches on in-memory folders. As with inotify, a watch stays with its folder through a rename, and dies with it.
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type * as Latch from "effect/Latch"
import * as Queue from "effect/Queue"
import * as Stream from "effect/Stream"
import { errorCode } from "../layers/Files.ts"
import { POLL_MS, type Watcher, WatchError, type WatchEvent } from "../services/Watcher.ts"
import type { Gate } from "./DiskGate.ts"
import type { Inode, Inodes } from "./Inodes.ts"

interface Watch {
  readonly folder: string
  readonly inode: Inode
  readonly events: Queue.Enqueue<WatchEvent>
}

/** The watches on each folder, across all processes. */
export type Watches = WeakMap<Inode, Set<Watch>>

/** Counts every change to the disk, and opens the latch at each. */
export interface DiskChanges {
  count: number
  readonly latch: Latch.Latch
}

export const announce = (watches: Watches, inode: Inode, name: string): void =>
  watches.get(inode)?.forEach(({ events, folder }) => Queue.offerUnsafe(events, { _tag: "Changed", folder, name }))

export const makeMemoryWatcher = (
  inodes: Inodes,
  watches: Watches,
  gate: Gate,
  changes: DiskChanges,
): {
  readonly watcher: Watcher["Service"]
  readonly watched: () => ReadonlyArray<string>
  readonly dropWatches: () => void
} => {
  const mine = new Set<Watch>()
  const drop = (watch: Watch): void => {
    mine.delete(watch)
    watches.get(watch.inode)?.delete(watch)
  }

  const open = Effect.gen(function* () {
    const events = yield* Queue.unbounded<WatchEvent>()
    const byFolder = new Map<string, Watch>()
    const remove = (folder: string): void => {
      const watch = byFolder.get(folder)
      if (watch) drop(watch)
      byFolder.delete(folder)
    }
    const add = (folder: string): void => {
      remove(folder)
      const watch = { folder, inode: inodes.get(folder), events }
      byFolder.set(folder, watch)
      mine.add(watch)
      watches.set(watch.inode, (watches.get(watch.inode) ?? new Set()).add(watch))
    }
    yield* Effect.addFinalizer(() => Effect.sync(() => byFolder.forEach(drop)))
    const addOne = (folder: string): Effect.Effect<void, WatchError> =>
      gate
        .perform({ method: "watch", path: folder, writes: false }, () => add(folder))
        .pipe(Effect.mapError((error) => new WatchError({ folder, code: errorCode(error.reason.cause) })))
    return {
      events,
      add: addOne,
      addAll: (folders: ReadonlyArray<string>) =>
        Effect.map(
          Effect.forEach(folders, (folder) => Effect.result(addOne(folder))),
          Arr.getFailures,
        ),
      remove: (folder: string) => Effect.sync(() => remove(folder)),
    }
  })

  // The real one emits whether or not anything changed. Here those rounds are left out, or a year would take hours.
  const polls = Stream.suspend(() => {
    let toldCount = changes.count
    return Stream.fromEffectRepeat(
      Effect.gen(function* () {
        while (toldCount === changes.count) yield* Effect.andThen(changes.latch.close, changes.latch.await)
        toldCount = changes.count
        yield* Effect.sleep(POLL_MS)
      }),
    )
  })

  return {
    watcher: { open, openUnder: () => open, polls },
    watched: () => Array.from(mine, (watch) => watch.folder),
    dropWatches: () => mine.forEach(drop),
  }
}
