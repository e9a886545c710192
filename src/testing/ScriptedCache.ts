// Pi's warming of an idle chat's prompt cache, on Pi's own schedule.
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberHandle from "effect/FiberHandle"
import * as Queue from "effect/Queue"
import { IDLE_LIMIT_MS, type Refresh, refreshIntervalMs, type RefreshVerdict } from "../domain/runs/Warming.ts"
import type { CacheEvent } from "../services/PiHost.ts"
import type { CacheScript, Scripts } from "./Script.ts"

export const makeScriptedCache = Effect.fnUntraced(function* (
  scripts: Scripts,
  pid: number,
  awake: Effect.Effect<void>,
) {
  const events = yield* Queue.unbounded<CacheEvent>()
  const warming = yield* FiberHandle.make()

  const ask = Effect.fnUntraced(function* (refresh: Refresh) {
    const verdict = yield* Deferred.make<RefreshVerdict>()
    const answer = (given: RefreshVerdict): Effect.Effect<void> => Effect.asVoid(Deferred.succeed(verdict, given))
    yield* Queue.offer(events, { _tag: "Due", refresh, answer })
    return yield* Deferred.await(verdict)
  })

  const keepWarm = Effect.fnUntraced(function* (cache: CacheScript, isAfterRun: boolean) {
    const { lifetimeMs, warmUsd, missUsd, isPisChoice = false } = cache
    const delayMs = refreshIntervalMs(lifetimeMs)
    const requestMs = yield* Clock.currentTimeMillis
    let paidUsd = 0
    while (true) {
      const dueMs = (yield* Clock.currentTimeMillis) + delayMs
      if (dueMs > requestMs + IDLE_LIMIT_MS) return
      yield* Effect.sleep(delayMs)
      yield* awake
      cache.onDue?.(pid)
      const verdict = yield* ask({ lifetimeMs, warmUsd, missUsd, isPisChoice, requestMs, isAfterRun, paidUsd })
      yield* awake
      const isLate = (yield* Clock.currentTimeMillis) > dueMs + (lifetimeMs - delayMs) / 2
      if (isLate || verdict === "stop" || (verdict === "leave" && !isPisChoice)) return
      const usd = cache.send({ pid, isOurs: verdict === "warm" })
      if (verdict === "leave") continue
      paidUsd += usd
      yield* Queue.offer(events, { _tag: "Paid", usd })
    }
  })

  return {
    next: Queue.take(events),
    /** A turn has ended, and its last request counts as made now. */
    start: (isAfterRun: boolean) =>
      Effect.suspend(() =>
        scripts.cache ? FiberHandle.run(warming, keepWarm(scripts.cache, isAfterRun)) : Effect.void,
      ),
    stop: FiberHandle.clear(warming),
  }
})

export type ScriptedCache = Effect.Success<ReturnType<typeof makeScriptedCache>>
