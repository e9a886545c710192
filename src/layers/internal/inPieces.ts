// Runs a long pure computation without stalling Pi.
import * as Effect from "effect/Effect"

/** The computation yields wherever it may be interrupted, and Pi gets the thread back there. */
export const inPieces = Effect.fnUntraced(function* <A>(work: Generator<void, A>) {
  while (true) {
    const step = work.next()
    if (step.done) return step.value
    yield* Effect.yieldNow
  }
})
