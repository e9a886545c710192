// What the system says about another process.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"

export class Processes extends Context.Service<
  Processes,
  {
    /** As by Ctrl+Z. */
    readonly isSuspended: (pid: number) => Effect.Effect<boolean>
  }
>()("pi-rouse/services/Processes") {}
