// Delivers what is due, for as long as its layer lives.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"

export class Scheduler extends Context.Service<
  Scheduler,
  {
    /** Delivers this entry here as soon as Pi is free, whatever its time, address, condition or a brake say. */
    readonly runNow: (index: number) => Effect.Effect<void>
  }
>()("pi-rouse/services/Scheduler") {}
