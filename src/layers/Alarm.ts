// Follows the wall clock by looking at it again every so often.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Alarm } from "../services/Alarm.ts"
import { untilNextBeat } from "./internal/beat.ts"

export const RECHECK_MS = 2000

/** `nap` sleeps for at most the time given, and returns soon after any jump of the wall clock. */
export const alarmLayer = (nap: (leftMs: number) => Effect.Effect<void>): Layer.Layer<Alarm> => {
  const until = (dueMs: number): Effect.Effect<void> =>
    Effect.flatMap(Clock.currentTimeMillis, (nowMs) =>
      nowMs >= dueMs ? Effect.void : Effect.flatMap(nap(dueMs - nowMs), () => until(dueMs)),
    )
  return Layer.succeed(Alarm, { until })
}

// No system tells a process that the clock jumped, so the real naps are all short.
export const AlarmLive = alarmLayer((leftMs) =>
  leftMs > RECHECK_MS ? untilNextBeat(RECHECK_MS) : Effect.sleep(leftMs),
)
