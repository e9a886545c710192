// The Pi that we run in. It outlasts `/new` and `/reload`, so nothing above it ever holds a context that can go stale.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as PubSub from "effect/PubSub"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type * as Stream from "effect/Stream"
import type { ContextFile } from "../domain/markers/JobPrompt.ts"
import { Peer } from "../domain/Peer.ts"
import type { Alert } from "../domain/runs/Alert.ts"
import type { Prompt } from "../domain/runs/Lane.ts"
import type { ModelResponse, TokenUsage, TurnEvent } from "../domain/runs/Outcome.ts"
import type { Refresh, RefreshVerdict } from "../domain/runs/Warming.ts"
import { explain } from "../domain/Text.ts"
import type { Resource } from "../domain/wakeups/Templates.ts"

export interface Session {
  readonly id: string
  readonly cwd: string
  /** Where Pi stores it, if it does. */
  readonly file?: string | undefined
  /**
   * What it may deliver: an RPC Pi started by another Pi only its `own` entries, the timer's `pi -p --wakeup-run-due` those in
   * the `background`, and any other print or JSON run `none`.
   */
  readonly delivers: Peer["delivers"]
}

export type HostEvent =
  /** At start, and after `/new`, `/resume`, `/fork` and `/reload`. The folder can differ from the last session's. */
  | { readonly _tag: "Opened"; readonly session: Session }
  /** No session followed the last one, as when a reload disables us. This Pi counts as closed until the next. */
  | { readonly _tag: "Abandoned" }
  | { readonly _tag: "ModelChanged" }

/** A response in a turn of the chat that is no run's: each good one, and an error if the turn ends with it. */
export interface OwnResponse {
  readonly session: Session
  readonly model: string
  readonly response: ModelResponse
  readonly isAborted: boolean
}

/** About the chat's prompt cache, between turns. */
export type CacheEvent =
  /** Pi waits for the answer. */
  | {
      readonly _tag: "Due"
      readonly refresh: Refresh
      readonly answer: (verdict: RefreshVerdict) => Effect.Effect<void>
    }
  /** What a refresh that we asked for has cost. */
  | { readonly _tag: "Paid"; readonly usd: number }

export class ResourceError extends Schema.TaggedError<ResourceError>()("ResourceError", {
  resource: Schema.String,
  cause: Schema.Defect(),
}) {
  override get message(): string {
    return `Cannot read /${this.resource}: ${explain(this.cause)}`
  }
}

/** Finds a prompt template, or a `skill:name`, among those that a Pi has. */
export type FindResource = (name: string) => Effect.Effect<Resource | undefined, ResourceError>

/** A prompt at work, in the chat or in a worker. */
export interface Turn {
  readonly next: Effect.Effect<TurnEvent>
  /** Answers the last `Request`. A refusal ends the turn. */
  readonly allow: (isAllowed: boolean) => Effect.Effect<void>
  /** Answers the last `Refresh`. The turn goes on either way. */
  readonly allowRefresh: (isAllowed: boolean) => Effect.Effect<void>
  /** Ends the turn. `next` then gives what it had cost until then. */
  readonly abort: Effect.Effect<void>
}

export class PiHost extends Context.Service<
  PiHost,
  {
    /** Subscribe while the layer is built: the first session opens right after. */
    readonly subscribe: Effect.Effect<PubSub.Subscription<HostEvent>, never, Scope.Scope>
    /** The open session; none between two. */
    readonly session: Effect.Effect<Session | undefined>
    /** Whether a session is open, a prompt would start a turn at once, and the user is not typing a message. */
    readonly isIdle: Effect.Effect<boolean>
    readonly awaitIdle: Effect.Effect<void>
    /** Starts a turn in that session. Sends nothing, and gives `undefined`, if the session is busy or no longer open. */
    readonly send: (
      sessionId: string,
      prompt: Prompt,
      runAddress?: string,
    ) => Effect.Effect<Turn | undefined, never, Scope.Scope>
    /** Whether the open conversation's last request to the model failed. */
    readonly endsInError: Effect.Effect<boolean>
    readonly ownResponses: Stream.Stream<OwnResponse>
    readonly nextCacheEvent: Effect.Effect<CacheEvent>
    /** The latest session's model, as `provider/id`. */
    readonly model: Effect.Effect<string | undefined>
    /** The same with its thinking level, if it has any. */
    readonly modelInUse: Effect.Effect<string | undefined>
    /** Every model that Pi has a key for, as `provider/id`. */
    readonly models: Effect.Effect<ReadonlyArray<string>>
    readonly findResource: FindResource
    /** The file of each skill that Pi has. */
    readonly skills: Effect.Effect<ReadonlyArray<string>>
    /** Those that a Pi in this file's folder would have, and a Pi in `root` would not. */
    readonly contextFiles: (root: string, file: string) => Effect.Effect<ReadonlyArray<ContextFile>>
    /** Whether Pi would load this folder's own settings and extensions. */
    readonly trusts: (folder: string) => Effect.Effect<boolean>
    /** Gives the chat's model this text with the user's next message. */
    readonly addContext: (text: string) => Effect.Effect<void>
    /** Hands an event to other extensions. */
    readonly emit: (alert: Alert) => Effect.Effect<void>
    /** Adds a worker's spending to Pi's totals. */
    readonly addUsage: (model: string, usage: TokenUsage) => Effect.Effect<void>
  }
>()("pi-rouse/services/PiHost") {}
