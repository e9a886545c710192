// One disk in memory, shared by any number of simulated processes that a test can slow down, fail or kill.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import { Exchange } from "../services/Exchange.ts"
import { Lock } from "../services/Lock.ts"
import { Watcher } from "../services/Watcher.ts"
import type { FileOperation } from "./DiskError.ts"
import { makeGate } from "./Gate.ts"
import { Inodes } from "./Inodes.ts"
import { makeMemoryFileSystem } from "./MemoryFileSystem.ts"
import { type LockLines, makeMemoryLock } from "./MemoryLock.ts"
import { announce, makeMemoryWatcher, type Watches } from "./MemoryWatcher.ts"

export { diskError, type FileOperation } from "./DiskError.ts"

/** One simulated process's view of the disk. */
export interface Connection {
  readonly layer: Layer.Layer<FileSystem.FileSystem | Path.Path | Lock | Watcher | Exchange>
  /** As when the process dies: frees its locks and drops its watches. Its later operations fail and change nothing. */
  readonly sever: Effect.Effect<void>
  readonly watched: () => ReadonlyArray<string>
}

export interface Disk {
  /** `before` runs ahead of every operation. It may fail it, delay it, or sever the connection. */
  readonly connect: (before?: (operation: FileOperation) => Effect.Effect<void, PlatformError>) => Connection
  /** For mounts that send no events. */
  readonly muteEvents: (muted: boolean) => Effect.Effect<void>
}

/** An empty disk, which takes its files' times from the present `Clock`. */
export const makeDisk: Effect.Effect<Disk> = Effect.map(Clock.Clock, (clock) => {
  const lines: LockLines = new WeakMap()
  const watches: Watches = new WeakMap()
  let isMuted = false
  const inodes = new Inodes(
    () => clock.currentTimeMillisUnsafe(),
    (inode, name) => {
      if (!isMuted) announce(watches, inode, name)
    },
  )

  const connect: Disk["connect"] = (before) => {
    const gate = makeGate(before)
    const { lock, dropLocks } = makeMemoryLock(inodes, lines, gate)
    const { watcher, watched, dropWatches } = makeMemoryWatcher(inodes, watches, gate)
    const swap = (a: string, b: string): Effect.Effect<boolean, PlatformError> =>
      gate.perform({ method: "swap", path: b, writes: true }, () => inodes.swap(a, b)).pipe(Effect.as(true))
    return {
      layer: Layer.mergeAll(
        Layer.succeed(FileSystem.FileSystem, makeMemoryFileSystem(inodes, gate)),
        Path.layer,
        Layer.succeed(Lock, lock),
        Layer.succeed(Watcher, watcher),
        Layer.succeed(Exchange, { swap }),
      ),
      sever: Effect.sync(() => {
        gate.close()
        dropWatches()
        dropLocks()
      }),
      watched,
    }
  }

  return { connect, muteEvents: (muted) => Effect.sync(() => void (isMuted = muted)) }
})
