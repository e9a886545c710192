// One disk in memory, shared by any number of simulated processes that a test can slow down, fail or kill.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Stream from "effect/Stream"
import { makeFiles } from "../layers/Files.ts"
import { Files } from "../services/Files.ts"
import { Lock } from "../services/Lock.ts"
import { Watcher } from "../services/Watcher.ts"
import { type Before, makeGate } from "./DiskGate.ts"
import { Inodes } from "./Inodes.ts"
import { makeMemoryFileSystem } from "./MemoryFileSystem.ts"
import { type LockLines, makeMemoryLock } from "./MemoryLock.ts"
import { announce, type DiskChanges, makeMemoryWatcher, type Watches } from "./MemoryWatcher.ts"

/** One simulated process's view of the disk. */
export interface Connection {
  readonly layer: Layer.Layer<FileSystem.FileSystem | Path.Path | Lock | Watcher | Files>
  /** As when the process dies: frees its locks and drops its watches. Its later operations fail and change nothing. */
  readonly sever: Effect.Effect<void>
  readonly watched: () => ReadonlyArray<string>
}

/** Hears a file's text after a write, which is empty if it is gone, and which Pi wrote it, if one did. */
export type Observer = (text: string, pid: number | undefined) => void

export interface Disk {
  readonly connect: (before?: Before, pid?: number) => Connection
  readonly observe: (path: string, observer: Observer) => void
  /** For mounts that send no events. */
  readonly muteEvents: (muted: boolean) => Effect.Effect<void>
}

/** An empty disk, which takes its files' times from the present `Clock`. */
export const makeDisk: Effect.Effect<Disk> = Effect.map(Clock.Clock, (clock) => {
  const lines: LockLines = new WeakMap()
  const watches: Watches = new WeakMap()
  const changes: DiskChanges = { count: 0, latch: Latch.makeUnsafe() }
  let isMuted = false
  const inodes = new Inodes(
    () => clock.currentTimeMillisUnsafe(),
    (inode, name) => {
      changes.count++
      changes.latch.openUnsafe()
      if (!isMuted) announce(watches, inode, name)
    },
  )

  const observers: Array<{ readonly path: string; readonly observer: Observer }> = []
  const textOf = (path: string): string => {
    const file = inodes.find(path)
    return file?.type === "File" ? Buffer.from(file.buffer.buffer, 0, file.size).toString() : ""
  }

  const connect: Disk["connect"] = (before, pid) => {
    const gate = makeGate(before, ({ path }) => {
      for (const one of observers) if (one.path === path) one.observer(textOf(path), pid)
    })
    const { lock, dropLocks } = makeMemoryLock(inodes, lines, gate)
    const { watcher, watched, dropWatches } = makeMemoryWatcher(inodes, watches, gate, changes)
    const swap = (a: string, b: string): Effect.Effect<boolean, PlatformError> =>
      gate.perform({ method: "swap", path: b, writes: true }, () => inodes.swap(a, b)).pipe(Effect.as(true))
    return {
      layer: Layer.mergeAll(
        Layer.effect(
          Files,
          makeFiles({
            swap,
            namesIn: () => Effect.succeed([]),
            containing: (_root, files) => Effect.succeed(files),
            sift: () => Stream.empty,
          }),
        ),
        Layer.succeed(Lock, lock),
        Layer.succeed(Watcher, watcher),
      ).pipe(
        Layer.provideMerge(
          Layer.merge(Layer.succeed(FileSystem.FileSystem, makeMemoryFileSystem(inodes, gate)), Path.layer),
        ),
      ),
      sever: Effect.sync(() => {
        gate.close()
        dropWatches()
        dropLocks()
      }),
      watched,
    }
  }

  return {
    connect,
    observe: (path, observer) => void observers.push({ path, observer }),
    muteEvents: (muted) => Effect.sync(() => void (isMuted = muted)),
  }
})
