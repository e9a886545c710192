// Locks the agent folder's files for a write, and tells of their changes: by an event, a poll, or a word from the writer.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import * as FileSystem from "effect/FileSystem"
import type * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import * as Queue from "effect/Queue"
import * as Schedule from "effect/Schedule"
import * as Semaphore from "effect/Semaphore"
import * as Stream from "effect/Stream"
import { HISTORY_FILE } from "../domain/history/HistoryRecord.ts"
import { PLAN_FILE } from "../domain/plan/Plan.ts"
import { SETTINGS_FILE } from "../domain/Settings.ts"
import { AgentFolder } from "../services/AgentFolder.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { Lock, LockError } from "../services/Lock.ts"
import { Ui } from "../services/Ui.ts"
import { Watcher, type WatchError } from "../services/Watcher.ts"
import { modifiedMs } from "./Files.ts"
import { bestEffort } from "./internal/bestEffort.ts"
import { whileAwake } from "./internal/timeLimit.ts"

const LOCK_WAIT_MS = 5000
/** A holder touches the lock's file this often, which a suspended Pi cannot. It stops if its write hangs for a minute. */
const TOUCHES = { times: 60, schedule: Schedule.spaced("1 second") }
const UNWATCHED_POLL_MS = 1000
const WATCHED = [PLAN_FILE, HISTORY_FILE, SETTINGS_FILE]

export const AgentFolderLive = Layer.effect(
  AgentFolder,
  Effect.gen(function* () {
    const { basename, dirname, join } = yield* Path.Path
    const fs = yield* FileSystem.FileSystem
    const { agentDir } = yield* Environment
    const { acquire } = yield* Lock
    const files = yield* Files
    const watcher = yield* Watcher
    const ui = yield* Ui
    const peersFolder = join(agentDir, "wakeup", "peers")
    /** Writers in this Pi queue up here, so that they keep their order and only one of them polls the lock. */
    const queues = {
      plan: yield* Semaphore.make(1),
      history: yield* Semaphore.make(1),
      owner: yield* Semaphore.make(1),
    }

    const nudges = new Set<Latch.Latch>()

    /** Fails once the lock's file has gone untouched for 5 s, so neither a slow disk nor a long line of Pis ends a wait. */
    const untilStuck = Effect.fnUntraced(function* (path: string) {
      for (let leftMs = LOCK_WAIT_MS; leftMs > 0;) {
        yield* whileAwake(leftMs)
        const touchedMs = yield* Effect.orElseSucceed(Effect.map(fs.stat(path), modifiedMs), () => 0)
        leftMs = LOCK_WAIT_MS - Math.abs((yield* Clock.currentTimeMillis) - touchedMs)
      }
      return yield* new LockError({ path, reason: "another Pi has held it for 5 s. Is one suspended with Ctrl+Z?" })
    })

    const lock: AgentFolder["Service"]["lock"] = Effect.fnUntraced(function* (file) {
      const path = join(agentDir, "wakeup", `${file}.lock`)
      yield* Effect.acquireRelease(queues[file].take(1), () => queues[file].release(1), { interruptible: true }).pipe(
        Effect.andThen(acquire(path)),
        Effect.raceFirst(untilStuck(path)),
      )
      const touch = Effect.flatMap(Clock.currentTimeMillis, (nowMs) =>
        fs.utimes(path, new Date(nowMs), new Date(nowMs)),
      )
      // A touch that fails only makes others give up sooner on a slow write.
      yield* Effect.forkScoped(Effect.repeat(bestEffort(touch), TOUCHES), { startImmediately: true })
    })

    /** Watches a folder, or polls it where that fails. `onChange` gets a name, or `undefined` if anything may have changed. */
    const follow = Effect.fnUntraced(function* (folder: string, onChange: (name?: string) => Effect.Effect<unknown>) {
      const watches = yield* watcher.open
      let hasWarned = false
      let watched: string | undefined
      const identity = Effect.match(fs.stat(folder), {
        onSuccess: ({ dev, ino }) => `${dev} ${Option.getOrUndefined(ino)}`,
        onFailure: () => undefined,
      })
      const watch = Effect.gen(function* () {
        const found = yield* identity
        yield* watches.add(folder)
        watched = found
      })
      // On macOS each new watch restarts the one stream of events that the whole process has, which can lose a save.
      const watchIfNew = Effect.flatMap(identity, (found) => (found === watched ? Effect.void : watch))
      const untilReplaced = Effect.gen(function* () {
        yield* watch
        yield* onChange()
        while (true) {
          const event = yield* Queue.take(watches.events)
          // An event under the folder's own name means that the folder itself was removed or replaced.
          if (event._tag === "Lost" || event.name === basename(folder)) return
          yield* onChange(event.name)
        }
      })
      const warn = (error: WatchError): Effect.Effect<void> => {
        if (hasWarned || error.code === "ENOENT") return Effect.void
        hasWarned = true
        return ui.notify(`${error.message}, so wake-ups look at it every second instead.`, "warning")
      }
      // A folder that is moved, or mounted over, leaves its watch deaf, and the poll itself then finds each change.
      const poll = Stream.runForEach(watcher.polls, () => Effect.andThen(bestEffort(watchIfNew), onChange()))
      yield* Effect.forkScoped(poll, { startImmediately: true })
      return yield* untilReplaced.pipe(
        Effect.catch(warn),
        Effect.andThen(() => onChange()),
        Effect.andThen(Effect.sleep(UNWATCHED_POLL_MS)),
        Effect.forever,
      )
    }, Effect.scoped)

    const watchFiles = Effect.fnUntraced(function* (nudge: Latch.Latch) {
      const watches = yield* FiberMap.make<string>()
      const targets = new Map<string, string>()

      /** A save to a link's target raises no event beside the link, so the target's folder is watched too. */
      const followTarget = Effect.fnUntraced(function* (name: string) {
        const path = join(agentDir, name)
        // Whoever reads the file reports what is wrong with it.
        const target = yield* Effect.orElseSucceed(files.writeTarget(path), () => path)
        if (target === (targets.get(name) ?? path)) return
        targets.set(name, target)
        const onChange = (changed = basename(target)) => (changed === basename(target) ? nudge.open : Effect.void)
        yield* FiberMap.run(watches, name, follow(dirname(target), onChange))
      })

      yield* Effect.acquireRelease(
        Effect.sync(() => nudges.add(nudge)),
        () => Effect.sync(() => nudges.delete(nudge)),
      )
      return yield* follow(agentDir, (changed) => {
        const names = WATCHED.filter((name) => changed === undefined || name.toLowerCase() === changed.toLowerCase())
        return names.length > 0 ? Effect.andThen(nudge.open, Effect.forEach(names, followTarget)) : Effect.void
      })
    }, Effect.scoped)

    return AgentFolder.of({
      peersFolder,
      lock,
      watchFiles,
      announceWrite: Effect.forEach(nudges, (nudge) => nudge.open, { discard: true }),
      watchPeers: (nudge) => follow(peersFolder, () => nudge.open),
    })
  }),
)
