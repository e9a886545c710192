// The system's watches: one `fs.watch` for each folder, or a recursive one where the system itself has that.
import { type FSWatcher, watch as systemWatch, type WatchListener, type WatchOptions } from "node:fs"
import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { POLL_MS, Watcher, WatchError, type WatchEvent, type WatchSet } from "../services/Watcher.ts"
import { errorCode } from "./Files.ts"
import { untilNextBeat } from "./internal/beat.ts"

const toWatchError = (folder: string, thrown: unknown): WatchError =>
  new WatchError({ folder, code: errorCode(thrown) })

/** Node's `fs.watch`, which a test can replace. */
export type Watch = (
  folder: string,
  options: WatchOptions & { readonly encoding?: "utf8" },
  listener: WatchListener<string>,
) => FSWatcher

const eachFolder = Effect.fnUntraced(function* (watch: Watch): Effect.fn.Return<WatchSet, never, Scope.Scope> {
  const events = yield* Queue.unbounded<WatchEvent>()
  const watches = new Map<string, FSWatcher>()

  const remove = (folder: string): void => {
    watches.get(folder)?.close()
    watches.delete(folder)
  }

  const errorOfAdding = (folder: string): WatchError | undefined => {
    const earlier = watches.get(folder)
    watches.delete(folder)
    try {
      // Not persistent: a watch is no reason for Pi to stay alive.
      const started = watch(folder, { persistent: false }, (kind, name) => {
        Queue.offerUnsafe(events, { _tag: "Changed", folder, name: name ?? undefined, isWrite: kind === "change" })
      })
      started.on("error", (thrown) => {
        remove(folder)
        Queue.offerUnsafe(events, { _tag: "Lost", error: toWatchError(folder, thrown) })
      })
      watches.set(folder, started)
      return undefined
    } catch (thrown) {
      return toWatchError(folder, thrown)
    } finally {
      // Last, so that no change falls between the two watches.
      earlier?.close()
    }
  }

  yield* Effect.addFinalizer(() => Effect.sync(() => watches.forEach((each) => each.close())))
  return {
    events,
    add: (folder) => Effect.suspend(() => errorOfAdding(folder) ?? Effect.void),
    addAll: (folders) => Effect.sync(() => folders.map(errorOfAdding).filter((error) => error !== undefined)),
    remove: (folder: string) => Effect.sync(() => remove(folder)),
  }
})

const wholeTree = Effect.fnUntraced(function* (
  watch: Watch,
  root: string,
): Effect.fn.Return<WatchSet, WatchError, Scope.Scope> {
  const events = yield* Queue.unbounded<WatchEvent>()
  const folders = new Set<string>()
  const start = (): FSWatcher =>
    watch(root, { persistent: false, recursive: true }, (kind, path) => {
      const [folder, name] = path ? [dirname(join(root, path)), basename(path)] : [root, undefined]
      if (folders.has(folder)) Queue.offerUnsafe(events, { _tag: "Changed", folder, name, isWrite: kind === "change" })
    }).on("error", (thrown) => Queue.offerUnsafe(events, { _tag: "Lost", error: toWatchError(root, thrown) }))
  yield* Effect.acquireRelease(Effect.try({ try: start, catch: (thrown) => toWatchError(root, thrown) }), (started) =>
    Effect.sync(() => started.close()),
  )
  return {
    events,
    add: (folder) => Effect.sync(() => void folders.add(folder)),
    addAll: (more) =>
      Effect.sync(() => {
        for (const folder of more) folders.add(folder)
        return []
      }),
    remove: (folder) => Effect.sync(() => void folders.delete(folder)),
  }
})

/**
 * macOS fails every watch once there are over 4,096, and on Windows a watch keeps the folders above it from being
 * renamed. Elsewhere Node only imitates a recursive watch: it blocks while it walks, and on Node 22 misses saves.
 */
export const makeWatcher = (platform: NodeJS.Platform, watch: Watch): Watcher["Service"] => ({
  open: eachFolder(watch),
  openUnder: (root) => (platform === "darwin" || platform === "win32" ? wholeTree(watch, root) : eachFolder(watch)),
  polls: Stream.fromEffectRepeat(untilNextBeat(POLL_MS)),
})

export const WatcherLive: Layer.Layer<Watcher> = Layer.succeed(Watcher, makeWatcher(process.platform, systemWatch))
