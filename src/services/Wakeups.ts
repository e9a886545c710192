// The plan, history, peers and settings taken together: one way to look at them, and one way to change them.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import type { Change, Situation } from "../domain/wakeups/Situation.ts"
import type { HistoryError } from "./History.ts"
import type { PlanError } from "./PlanStore.ts"

/** A request that cannot be met. The message names the cause, and a way that works. */
export class Refused extends Schema.TaggedError<Refused>()("Refused", { message: Schema.String }) {}

export type StoreError = PlanError | HistoryError

export class Wakeups extends Context.Service<
  Wakeups,
  {
    /** Takes no lock, so it is for showing and for choosing what to try. */
    readonly look: Effect.Effect<Situation, StoreError>
    /** Brings the plan in line with history and the living. */
    readonly repair: Effect.Effect<void, StoreError | Refused>
    /** Under the plan's lock: repairs the plan, then lets `decide` change it. A failure of `decide` changes nothing. */
    readonly change: <A>(
      decide: (situation: Situation) => Result.Result<Change<A>, string>,
    ) => Effect.Effect<A, StoreError | Refused>
  }
>()("pi-rouse/services/Wakeups") {}
