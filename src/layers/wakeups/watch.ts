// Notices when the plan, history or the settings change, also behind a symlink.
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import type * as FileSystem from "effect/FileSystem"
import type * as Latch from "effect/Latch"
import * as Path from "effect/Path"
import { SETTINGS_FILE } from "../../domain/Settings.ts"
import { PLAN_FILE } from "../../domain/wakeups/Plan.ts"
import { HISTORY_FILE } from "../../domain/wakeups/Happening.ts"
import { Environment } from "../../services/Environment.ts"
import type { PiHost } from "../../services/PiHost.ts"
import type { Watcher } from "../../services/Watcher.ts"
import { capture } from "../capture.ts"
import { writeTarget } from "../files.ts"
import { follow } from "../follow.ts"

const NAMES = [PLAN_FILE, HISTORY_FILE, SETTINGS_FILE]

export const watchAgentFolder = Effect.fnUntraced(function* (nudge: Latch.Latch) {
  const provide = yield* capture<FileSystem.FileSystem | Path.Path | PiHost | Watcher>()
  const { basename, dirname, join } = yield* Path.Path
  const { agentDir } = yield* Environment
  const watches = yield* FiberMap.make<string>()
  const targets = new Map<string, string>()

  /** A save to a link's target raises no event beside the link. */
  const followTarget = Effect.fnUntraced(function* (name: string) {
    const path = join(agentDir, name)
    // Whoever reads the file reports what is wrong with it.
    const target = yield* Effect.orElseSucceed(writeTarget(path), () => path)
    if (target === (targets.get(name) ?? path)) return
    targets.set(name, target)
    const onChange = (changed = basename(target)): Effect.Effect<void> =>
      changed === basename(target) ? Effect.asVoid(nudge.open) : Effect.void
    yield* FiberMap.run(watches, name, follow(dirname(target), onChange))
  }, provide)

  return yield* follow(agentDir, (changed) => {
    const names = NAMES.filter((name) => changed === undefined || name.toLowerCase() === changed.toLowerCase())
    return names.length > 0
      ? Effect.andThen(nudge.open, Effect.forEach(names, followTarget, { discard: true }))
      : Effect.void
  })
}, Effect.scoped)
