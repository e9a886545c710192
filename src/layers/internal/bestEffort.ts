// For a step whose failure costs the user nothing. Each use says why. Any other failure is shown where it is caught.
import * as Effect from "effect/Effect"

export const bestEffort = <E, R>(step: Effect.Effect<unknown, E, R>): Effect.Effect<void, never, R> =>
  Effect.ignore(step, { log: "Debug" })
