// Keeps the machine from idle sleep while there is work to do.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { explain } from "../domain/Text.ts"

export class PowerError extends Schema.TaggedError<PowerError>()("PowerError", {
  program: Schema.String,
  cause: Schema.Defect(),
}) {
  override get message(): string {
    return `The machine may fall asleep during a job, since ${this.program} failed: ${explain(this.cause)}. "keepAwake": false ends this notice.`
  }
}

export class Power extends Context.Service<
  Power,
  {
    readonly isOnMains: Effect.Effect<boolean>
    /** Lasts until it is interrupted or Pi dies. On a machine that does not sleep by itself, it does nothing. */
    readonly inhibitSleep: Effect.Effect<never, PowerError>
  }
>()("pi-rouse/services/Power") {}
