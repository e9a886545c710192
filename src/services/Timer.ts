// `/wakeup timer`: whether routines run while Pi is closed. Each gives its answer for the user.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"

export class Timer extends Context.Service<
  Timer,
  {
    readonly status: Effect.Effect<string, Error>
    /** Asks first, unless the user `isSure`. */
    readonly turnOn: (isSure: boolean) => Effect.Effect<string, Error>
    readonly turnOff: Effect.Effect<string, Error>
    /** For the reply to a new routine, if no timer is running. */
    readonly advice: Effect.Effect<string | undefined>
  }
>()("pi-rouse/services/Timer") {}
