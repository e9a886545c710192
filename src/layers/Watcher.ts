// One `fs.watch` for each folder. Node's recursive form blocks while it walks, and on Node 22 misses saves.
import { type FSWatcher, watch } from "node:fs"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Queue from "effect/Queue"
import * as Stream from "effect/Stream"
import { POLL_MS, Watcher, WatchError, type WatchEvent } from "../services/Watcher.ts"
import { errorCode } from "./Files.ts"
import { untilNextBeat } from "./internal/beat.ts"

const toWatchError = (folder: string, thrown: unknown): WatchError =>
  new WatchError({ folder, code: errorCode(thrown) })

const open = Effect.gen(function* () {
  const events = yield* Queue.unbounded<WatchEvent>()
  const watches = new Map<string, FSWatcher>()

  const remove = (folder: string): void => {
    watches.get(folder)?.close()
    watches.delete(folder)
  }

  const add = (folder: string): void => {
    const earlier = watches.get(folder)
    watches.delete(folder)
    try {
      // Not persistent: a watch is no reason for Pi to stay alive.
      const started = watch(folder, { persistent: false }, (_kind, name) => {
        Queue.offerUnsafe(events, { _tag: "Changed", folder, name: name ?? undefined })
      })
      started.on("error", (thrown) => {
        remove(folder)
        Queue.offerUnsafe(events, { _tag: "Lost", error: toWatchError(folder, thrown) })
      })
      watches.set(folder, started)
    } finally {
      // Last, so that no change falls between the two watches.
      earlier?.close()
    }
  }

  yield* Effect.addFinalizer(() => Effect.sync(() => watches.forEach((each) => each.close())))
  return {
    events,
    add: (folder: string) => Effect.try({ try: () => add(folder), catch: (thrown) => toWatchError(folder, thrown) }),
    remove: (folder: string) => Effect.sync(() => remove(folder)),
  }
})

export const WatcherLive: Layer.Layer<Watcher> = Layer.succeed(Watcher, {
  open,
  polls: Stream.fromEffectRepeat(untilNextBeat(POLL_MS)),
})
