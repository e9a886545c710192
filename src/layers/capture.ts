// Lets a service's methods use the services that its layer was built with.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"

export type Provide<R> = <A, E, R2>(
  effect: Effect.Effect<A, E, R2>,
) => Effect.Effect<A, E, Exclude<R2, Exclude<R, Scope.Scope>>>

/** Without the layer's own scope, or what a method acquires would outlive its caller. */
export const capture = <R>(): Effect.Effect<Provide<R>, never, R> =>
  Effect.map(Effect.context<R>(), (services) => Effect.provideContext(Context.omit(Scope.Scope)(services)))
