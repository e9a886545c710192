// Keeps the machine awake for as long as any work asks for that.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"

export class Vigil extends Context.Service<
  Vigil,
  {
    /** Asks for it until the scope closes. */
    readonly keep: Effect.Effect<void, never, Scope.Scope>
  }
>()("pi-rouse/services/Vigil") {}
