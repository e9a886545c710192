// A sleep that ends at the same moments for every caller, so that any number of them wake the process only once.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"

export const untilNextBeat = (periodMs: number): Effect.Effect<void> =>
  Effect.flatMap(Clock.currentTimeMillis, (nowMs) => Effect.sleep(periodMs - (nowMs % periodMs)))
