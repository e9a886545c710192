// Shows a fault that work has had to go on without. Many parts can meet one fault, and the user is told of it once.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"

export class Problems extends Context.Service<
  Problems,
  {
    /** Says nothing if the same words have been shown, or have come up, in the last few minutes. */
    readonly show: (problem: string | Error) => Effect.Effect<void>
    /** A handler for `Effect.catch`, which shows the fault and goes on with `fallback`. */
    readonly showAndUse: <const A>(fallback: A) => (problem: string | Error) => Effect.Effect<A>
  }
>()("pi-rouse/services/Problems") {}
