// Tells a user who is away: through the terminal, `notifyCommand`, and other extensions.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Alert } from "../domain/runs/Alert.ts"

export class Alerts extends Context.Service<
  Alerts,
  {
    /** Returns at once, whatever `notifyCommand` does. */
    readonly send: (alert: Alert) => Effect.Effect<void>
    /** For what every Pi can see: of all Pis, now and later, only the first to use this key sends it. */
    readonly sendOnce: (key: string, alert: Alert) => Effect.Effect<void>
    /** Runs this beside the caller, as work that `awaitSent` waits for. */
    readonly fork: (work: Effect.Effect<void>) => Effect.Effect<void>
    readonly awaitSent: Effect.Effect<void>
  }
>()("pi-rouse/services/Alerts") {}
