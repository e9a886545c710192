// Runs one prompt in a fresh Pi process, out of the chat.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Outcome } from "../domain/Outcome.ts"

export interface BackgroundJob {
  readonly prompt: string
  readonly project: string
  /** `provider/id`. The job fails rather than run on another model. */
  readonly model: string
  /** Told the cost so far after each model response that does not end the turn. */
  readonly onCost: (usd: number) => Effect.Effect<void>
}

export class Worker extends Context.Service<
  Worker,
  {
    /**
     * Runs a background entry with the user's extensions, once no other job runs in its project. A worker that
     * crashes or times out is a `Failed` outcome. Interrupting ends the worker. Either way its cost joins Pi's totals.
     */
    readonly background: (job: BackgroundJob) => Effect.Effect<Outcome>
  }
>()("pi-rouse/services/Worker") {}
