// Locks the agent folder's files for a write, and watches them, also behind a symlink.
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import type * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as Queue from "effect/Queue"
import * as Semaphore from "effect/Semaphore"
import { PLAN_FILE } from "../domain/plan/Plan.ts"
import { HISTORY_FILE } from "../domain/runs/HistoryRecord.ts"
import { SETTINGS_FILE } from "../domain/Settings.ts"
import { AgentFolder } from "../services/AgentFolder.ts"
import { Environment } from "../services/Environment.ts"
import { Files } from "../services/Files.ts"
import { Lock, LockError } from "../services/Lock.ts"
import { Ui } from "../services/Ui.ts"
import { Watcher, type WatchError } from "../services/Watcher.ts"

const LOCK_WAIT_MS = 5000
const POLL_MS = 1000
const WATCHED = [PLAN_FILE, HISTORY_FILE, SETTINGS_FILE]

export const AgentFolderLive = Layer.effect(
  AgentFolder,
  Effect.gen(function* () {
    const { basename, dirname, join } = yield* Path.Path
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

    const lock: AgentFolder["Service"]["lock"] = (file) => {
      const path = join(agentDir, "wakeup", `${file}.lock`)
      const reason = "another Pi has held it for 5 s. Is one suspended with Ctrl+Z?"
      return Effect.acquireRelease(queues[file].take(1), () => queues[file].release(1), { interruptible: true }).pipe(
        Effect.andThen(acquire(path)),
        Effect.timeoutOrElse({ duration: LOCK_WAIT_MS, orElse: () => new LockError({ path, reason }) }),
      )
    }

    /** Watches a folder, or polls it where that fails. `onChange` gets a name, or `undefined` if anything may have changed. */
    const follow = Effect.fnUntraced(function* (folder: string, onChange: (name?: string) => Effect.Effect<unknown>) {
      const watches = yield* watcher.open
      let hasWarned = false
      const untilReplaced = Effect.gen(function* () {
        yield* watches.add(folder)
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
      return yield* untilReplaced.pipe(
        Effect.catch(warn),
        Effect.andThen(() => onChange()),
        Effect.andThen(Effect.sleep(POLL_MS)),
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

      return yield* follow(agentDir, (changed) => {
        const names = WATCHED.filter((name) => changed === undefined || name.toLowerCase() === changed.toLowerCase())
        return names.length > 0 ? Effect.andThen(nudge.open, Effect.forEach(names, followTarget)) : Effect.void
      })
    }, Effect.scoped)

    return AgentFolder.of({
      peersFolder,
      lock,
      watchFiles,
      watchPeers: (nudge) => follow(peersFolder, () => nudge.open),
    })
  }),
)
