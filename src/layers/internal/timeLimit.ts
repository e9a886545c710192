// Time limits that count only the time in which Pi runs. Timers go on while it is suspended, and on macOS while the machine sleeps.
import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"

const MAX_NAP_MS = 5000
/** A nap that ends this much too late had a sleep in it. */
const OVERSLEPT_MS = 1000
const NAPS = 5

const uptimeMs = Clock.clockWith((clock) => Effect.sync(() => Number(clock.monotonicTimeNanosUnsafe()) / 1e6))

/** Returns once Pi has been running for this long. */
export const whileAwake = Effect.fnUntraced(function* (duration: Duration.Input) {
  let leftMs = Duration.toMillis(duration)
  const stepMs = Math.min(Math.ceil(leftMs / NAPS), MAX_NAP_MS)
  while (leftMs > 0) {
    const napMs = Math.min(stepMs, leftMs)
    const beganMs = yield* uptimeMs
    yield* Effect.sleep(napMs)
    const tookMs = (yield* uptimeMs) - beganMs
    if (tookMs < napMs + OVERSLEPT_MS) leftMs -= Math.max(napMs, tookMs)
  }
})

/** Interrupts the work once it has had this long, and does `orElse` in its place. */
export const timeLimit =
  <B, E2>(duration: Duration.Input, orElse: () => Effect.Effect<B, E2>) =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A | B, E | E2, R> =>
    Effect.raceFirst(work, Effect.andThen(whileAwake(duration), orElse))
