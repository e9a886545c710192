// Answers Pi about each refresh of the idle chat's prompt cache, and puts the cost of those that we ask for on record.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { decideRefresh } from "../../domain/runs/Warming.ts"
import { History } from "../../services/History.ts"
import { type CacheEvent, PiHost } from "../../services/PiHost.ts"
import { Problems } from "../../services/Problems.ts"
import { Settings } from "../../services/Settings.ts"
import { Wakeups } from "../../services/Wakeups.ts"

const make = Effect.gen(function* () {
  const history = yield* History
  const host = yield* PiHost
  const problems = yield* Problems
  const settings = yield* Settings
  const wakeups = yield* Wakeups

  const snapshot = Effect.catch(wakeups.snapshot, problems.showAndUse(undefined))

  const charge = Effect.fnUntraced(function* (usd: number) {
    const { maxDailyUsd: limitUsd } = yield* settings.wakeup
    yield* history.append([{ v: 1, type: "warmed", atMs: yield* Clock.currentTimeMillis, usd, limitUsd }])
  }, Effect.uninterruptible)

  const handle = Effect.fnUntraced(function* (event: CacheEvent) {
    if (event._tag === "Paid") return yield* charge(event.usd)
    yield* event.answer(decideRefresh(event.refresh, yield* snapshot))
  }, Effect.catchDefect(Effect.logError))

  // One at a time, so that each cost is on record before the next refresh is judged.
  yield* Effect.forkScoped(Effect.forever(Effect.flatMap(host.nextCacheEvent, handle)))
})

export const WarmingLive = Layer.effectDiscard(make)
