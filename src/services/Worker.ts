// Runs one prompt in a fresh Pi process, out of the chat.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { Outcome } from "../domain/Outcome.ts"
import type { LockError } from "./Lock.ts"

export interface BackgroundJob {
  readonly prompt: string
  readonly project: string
  /** `provider/id`. The job fails rather than run on another model. */
  readonly model: string
  /** Told the cost so far after each model response that does not end the turn. */
  readonly onCost: (usd: number) => Effect.Effect<void>
}

/** The worker's model reads the message as its tool's error. */
export class Denied extends Schema.TaggedError<Denied>()("Denied", { message: Schema.String }) {}

/** What a marker's worker must go through to reach a file. Paths are absolute. */
export interface Guard {
  /** Gives the real path to read or search. */
  readonly read: (path: string) => Effect.Effect<string, Denied>
  /** Those of a search's paths that it may not show. */
  readonly hidden: (paths: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<string>, Denied>
  /** `base` is the text that an edit was applied to. Without it, the whole file is being written. */
  readonly write: (path: string, text: string, base?: string) => Effect.Effect<void, Denied>
}

export interface MarkerSetup {
  readonly project: string
  readonly model: string
  readonly tools: ReadonlyArray<string>
  readonly extensions: ReadonlyArray<string>
}

export interface MarkerJob {
  readonly prompt: string
  readonly guard: Guard
  readonly onCost: BackgroundJob["onCost"]
  /** When this returns, the job ends as `Aborted`. */
  readonly cancelled: Effect.Effect<void>
}

export type RunMarker = (job: MarkerJob) => Effect.Effect<Outcome>

export class Worker extends Context.Service<
  Worker,
  {
    /**
     * Runs a background entry with the user's extensions, once no other job runs in its project. A worker that
     * crashes or times out is a `Failed` outcome. Interrupting ends the worker. Either way its cost joins Pi's totals.
     */
    readonly background: (job: BackgroundJob) => Effect.Effect<Outcome>
    /** Starts a guarded worker ahead of its one job, which must run in the project's `turn`. It ends with the scope. */
    readonly start: (setup: MarkerSetup) => Effect.Effect<RunMarker, never, Scope.Scope>
    /** Waits until no job runs in the project, in any Pi, and keeps others out until the scope closes. */
    readonly turn: (project: string) => Effect.Effect<void, LockError, Scope.Scope>
  }
>()("pi-rouse/services/Worker") {}
