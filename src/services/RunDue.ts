// `pi -p --wakeup-run-due`: runs what is due, and ends.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"

export class RunDue extends Context.Service<
  RunDue,
  {
    /** Gives the time until which the plan needs no look, which is 0 after a failure. */
    readonly run: Effect.Effect<number>
  }
>()("pi-rouse/services/RunDue") {}
