// Checks the conditions of due entries, each in a fiber of its own, so that a slow one delays no other.
import { stripVTControlCharacters } from "node:util"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import * as FileSystem from "effect/FileSystem"
import * as HashMap from "effect/HashMap"
import type * as Latch from "effect/Latch"
import * as Schedule from "effect/Schedule"
import { brief } from "../../domain/Text.ts"
import { DAY_MS, SECOND_MS } from "../../domain/Time.ts"
import type { Condition, ConditionCheck } from "../../domain/wakeups/Decide.ts"
import { Alarm } from "../../services/Alarm.ts"
import { cannotRun, Shell, type ShellError } from "../../services/Shell.ts"

const TIMEOUT_MS = 60 * SECOND_MS
const MAX_PAUSE_MS = 30 * SECOND_MS
const PAUSE_GROWTH = 1.5

/** Opens `nudge` whenever a check has come to a result. */
export const makeConditions = Effect.fnUntraced(function* (nudge: Latch.Latch) {
  const shell = yield* Shell
  const alarm = yield* Alarm
  const fs = yield* FileSystem.FileSystem
  const fibers = yield* FiberMap.make<Condition>()
  let checks = HashMap.empty<Condition, ConditionCheck>()

  const check = Effect.fn("conditions.check")(
    function* (
      { condition = "", slotMs, untilMs, isRepeat }: Condition,
      folder: string,
    ): Effect.fn.Return<ConditionCheck, ShellError> {
      const giveUpMs = untilMs ?? slotMs + DAY_MS
      for (let pauseMs = SECOND_MS; ; pauseMs = Math.min(pauseMs * PAUSE_GROWTH, MAX_PAUSE_MS)) {
        const { exitCode, output } = yield* Effect.timeoutOrElse(shell.run(condition, folder), {
          duration: TIMEOUT_MS,
          orElse: () => Effect.succeed({ exitCode: undefined, output: "(The check took over 60 s, and was ended.)" }),
        })
        const nowMs = yield* Clock.currentTimeMillis
        const reason = `its condition exited ${exitCode}: ${brief(stripVTControlCharacters(output), 200)}`
        if (cannotRun(exitCode)) return { _tag: "Broken", reason }
        if (exitCode === 0) return { _tag: "Fire", isMet: true, output }
        if (isRepeat) return { _tag: "Pass", atMs: nowMs }
        if (nowMs >= giveUpMs) return { _tag: "Fire", isMet: false, output }
        yield* Effect.timeoutOption(alarm.until(giveUpMs), pauseMs)
      }
    },
    Effect.catchTag("ShellError", ({ message }) =>
      Effect.succeed<ConditionCheck>({ _tag: "Broken", reason: `its condition could not run: ${message}` }),
    ),
  )

  /** A check says nothing about its condition if its folder has gone away meanwhile, so it is made again. */
  const checkWhilePresent = (condition: Condition, folder: string): Effect.Effect<ConditionCheck> =>
    Effect.repeat(check(condition, folder), {
      until: ({ _tag }) =>
        _tag === "Fire" ? Effect.succeed(true) : Effect.orElseSucceed(fs.exists(folder), () => true),
      schedule: Schedule.spaced(MAX_PAUSE_MS),
    })

  /** Starts checking these conditions, each in its folder, and forgets all others. */
  const follow = Effect.fnUntraced(function* (due: ReadonlyArray<readonly [Condition, string]>) {
    const wanted = HashMap.fromIterable(due)
    for (const [key] of Array.from(fibers)) if (!HashMap.has(wanted, key)) yield* FiberMap.remove(fibers, key)
    checks = HashMap.filter(checks, (_, key) => HashMap.has(wanted, key))
    for (const [key, folder] of due.filter(([one]) => !HashMap.has(checks, one))) {
      const record = Effect.map(checkWhilePresent(key, folder), (result) => (checks = HashMap.set(checks, key, result)))
      yield* FiberMap.run(fibers, key, Effect.andThen(record, nudge.open), { onlyIfMissing: true })
    }
  })

  const isFollowed = (key: Condition): boolean => HashMap.has(checks, key) || FiberMap.hasUnsafe(fibers, key)

  return { checks: () => checks, isFollowed, follow }
})
