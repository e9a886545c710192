// Does long work without stalling Pi.
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"

/** The computation yields wherever it may be interrupted, and Pi gets the thread back there. */
export const inPieces = Effect.fnUntraced(function* <A>(work: Generator<void, A>) {
  while (true) {
    const step = work.next()
    if (step.done) return step.value
    yield* Effect.yieldNow
  }
})

/** Gives Pi the thread back before this layer is built. Building them all in one go would stall it. */
export const afterYield = <A, E, R>(layer: Layer.Layer<A, E, R>): Layer.Layer<A, E, R> =>
  Layer.unwrap(Effect.as(Effect.yieldNow, layer))
