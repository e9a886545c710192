// The system's scheduler, which starts Pi every minute once the user has asked for that.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { explain } from "../domain/Text.ts"

export class TimerError extends Schema.TaggedError<TimerError>()("TimerError", {
  step: Schema.String,
  cause: Schema.Defect(),
}) {
  override get message(): string {
    return `${this.step}: ${explain(this.cause)}`
  }
}

/** What would be installed. */
export interface TimerOffer {
  /** The program that is Pi, and its first arguments. */
  readonly pi: ReadonlyArray<string>
  /** In words. None where the system has neither cron nor launchd. */
  readonly what: string | undefined
}

export class SystemTimer extends Context.Service<
  SystemTimer,
  {
    readonly offer: Effect.Effect<TimerOffer, TimerError>
    /** Has the system start this script, in place of any earlier entry for it. */
    readonly install: (script: string) => Effect.Effect<void, TimerError>
    readonly remove: (script: string) => Effect.Effect<void, TimerError>
    /** Runs the script once, with as little environment as the system would give it. */
    readonly tryOut: (script: string) => Effect.Effect<void, TimerError>
    /** What the script must set for Pi to find its folder, its proxy and the user's desktop. */
    readonly variables: Effect.Effect<Readonly<Record<string, string | undefined>>>
  }
>()("pi-rouse/services/SystemTimer") {}
