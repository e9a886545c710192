// Whether models can be reached, as all Pis have found it.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Outage } from "../domain/history/Outages.ts"
import type { ModelResponse } from "../domain/runs/Outcome.ts"

export class Providers extends Context.Service<
  Providers,
  {
    readonly outageOf: (model: string | undefined) => Effect.Effect<Outage | undefined>
    /** Tells all Pis if a response shows that its provider has become unavailable, or is back. */
    readonly note: (model: string, response: ModelResponse, run?: string) => Effect.Effect<void>
    /** Tells the user that runs wait, once for each outage. */
    readonly tellOfWait: (outage: Outage, advice?: string) => Effect.Effect<void>
  }
>()("pi-rouse/services/Providers") {}
