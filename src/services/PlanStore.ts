// The plan file, shared with other Pis and with editors.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Plan } from "../domain/wakeups/Plan.ts"

export class PlanError extends Schema.TaggedError<PlanError>()("PlanError", { message: Schema.String }) {}

export interface Edit<A> {
  /** Nothing is written if it is the plan that was read. */
  readonly plan: Plan
  /** Runs once the plan is on disk, before the lock is given up. */
  readonly commit: Effect.Effect<A>
}

export class PlanStore extends Context.Service<
  PlanStore,
  {
    readonly path: string
    /** Reads the file only if it has changed, and waits out a save in progress. No file is an empty plan. */
    readonly read: Effect.Effect<Plan, PlanError>
    /** Read, modify and write under the lock. `edit` runs again if an editor saves in between. */
    readonly update: <A, E>(edit: (plan: Plan) => Effect.Effect<Edit<A>, E>) => Effect.Effect<A, E | PlanError>
  }
>()("pi-rouse/services/PlanStore") {}
