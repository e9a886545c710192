// The one place that works out where and how an entry runs, in an open Pi and under the timer alike.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Plan } from "../domain/plan/Plan.ts"
import type { Setup, SetupTerms } from "../domain/setup/Setup.ts"
import type { Survey } from "../domain/wakeups/Snapshot.ts"

/** Whoever meets an obstacle waits this long, so that work which is offered again despite it cannot spin. */
export const OBSTRUCTED_PAUSE_MS = 500

/** The next survey has the obstacle, and the user is told from there. */
export class Obstructed extends Schema.TaggedError<Obstructed>()("Obstructed", { awaited: Schema.String }) {
  override get message(): string {
    return `it waits for ${this.awaited}`
  }
}

export class Setups extends Context.Service<
  Setups,
  {
    /** For an entry's commands. It may wait for the login shell. */
    readonly of: (terms: SetupTerms) => Effect.Effect<Setup, Obstructed>
    /** For its worker. There is no model only if Pi has none at all. */
    readonly ofWorker: (
      terms: SetupTerms,
    ) => Effect.Effect<{ readonly setup: Setup; readonly model: string | undefined }, Obstructed>
    /** For a command of this Pi's own. The home folder has only the global settings. */
    readonly own: (folder: string) => Effect.Effect<Setup>
    /** Whether this folder holds the repository with that mark. */
    readonly holds: (folder: string, repository: string | undefined) => Effect.Effect<boolean>
    /** How things stand for the entries of a plan. It waits for nothing slow. */
    readonly survey: (plan: Plan) => Effect.Effect<Survey>
  }
>()("pi-rouse/services/Setups") {}
