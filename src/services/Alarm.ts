// Waits by the wall clock, which a plain sleep does not: that stops during a suspend and ignores a clock that is set.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"

export class Alarm extends Context.Service<
  Alarm,
  {
    /** Returns when the wall clock reaches `dueMs`: never before, and within 2 s of a jump past it. */
    readonly until: (dueMs: number) => Effect.Effect<void>
  }
>()("pi-rouse/services/Alarm") {}
