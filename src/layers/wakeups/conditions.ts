// Checks the conditions of due entries, each in a fiber of its own, so that a slow one delays no other.
import { stripVTControlCharacters } from "node:util"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import type * as Scope from "effect/Scope"
import { brief } from "../../domain/View.ts"
import { type Check, checkKey } from "../../domain/wakeups/Decision.ts"
import type { Entry } from "../../domain/wakeups/Entry.ts"
import { DAY_MS, SECOND_MS } from "../../domain/wakeups/Time.ts"
import { Alarm } from "../../services/Alarm.ts"
import { cannotRun, Shell } from "../../services/Shell.ts"

const TIMEOUT_MS = 60 * SECOND_MS
const MAX_PAUSE_MS = 30 * SECOND_MS
const PAUSE_GROWTH = 1.5

const check = Effect.fn("conditions.check")(
  function* (entry: Entry, folder: string): Effect.fn.Return<Check, { readonly message: string }, Alarm | Shell> {
    const shell = yield* Shell
    const alarm = yield* Alarm
    const giveUpMs = entry.untilMs ?? entry.slotMs + DAY_MS
    for (let pauseMs = SECOND_MS; ; pauseMs = Math.min(pauseMs * PAUSE_GROWTH, MAX_PAUSE_MS)) {
      const { exitCode, output } = yield* Effect.timeoutOrElse(shell.run(entry.condition ?? "", folder), {
        duration: TIMEOUT_MS,
        orElse: () => Effect.succeed({ exitCode: undefined, output: "(The check took over 60 s, and was ended.)" }),
      })
      const nowMs = yield* Clock.currentTimeMillis
      if (cannotRun(exitCode)) {
        return {
          _tag: "Broken",
          reason: `its condition exited ${exitCode}: ${brief(stripVTControlCharacters(output), 200)}`,
        }
      }
      if (exitCode === 0) return { _tag: "Fire", held: true, output }
      if (entry.rule) return { _tag: "Pass", atMs: nowMs }
      if (nowMs >= giveUpMs) return { _tag: "Fire", held: false, output }
      yield* Effect.timeoutOption(alarm.until(giveUpMs), pauseMs)
    }
  },
  Effect.catch((error) =>
    Effect.succeed<Check>({ _tag: "Broken", reason: `its condition could not run: ${error.message}` }),
  ),
)

export interface Conditions {
  readonly checks: ReadonlyMap<string, Check>
  /** Starts checking these entries, each in its folder, and forgets all others. */
  readonly follow: (due: ReadonlyArray<readonly [Entry, string]>) => Effect.Effect<void, never, Alarm | Shell>
}

export const makeConditions = Effect.fnUntraced(function* (
  onCheck: Effect.Effect<unknown>,
): Effect.fn.Return<Conditions, never, Scope.Scope> {
  const fibers = yield* FiberMap.make<string>()
  const checks = new Map<string, Check>()

  const follow: Conditions["follow"] = Effect.fnUntraced(function* (due) {
    const wanted = new Map(due.map((pair) => [checkKey(pair[0]), pair]))
    for (const key of [...checks.keys(), ...Array.from(fibers, ([running]) => running)]) {
      if (wanted.has(key)) continue
      yield* FiberMap.remove(fibers, key)
      checks.delete(key)
    }
    for (const [key, [entry, folder]] of wanted) {
      if (checks.has(key) || FiberMap.hasUnsafe(fibers, key)) continue
      const record = (result: Check): Effect.Effect<unknown> =>
        Effect.andThen(
          Effect.sync(() => checks.set(key, result)),
          onCheck,
        )
      yield* FiberMap.run(fibers, key, Effect.flatMap(check(entry, folder), record))
    }
  })

  return { checks, follow }
})
