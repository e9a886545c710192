// The Pi that we run in. It outlasts `/new` and `/reload`, so nothing above it ever holds a context that can go stale.
import type { Usage } from "@earendil-works/pi-ai"
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as PubSub from "effect/PubSub"
import type * as Scope from "effect/Scope"
import type { Outcome } from "../domain/Outcome.ts"
import type { Card, Line, Sheet, Status } from "../domain/View.ts"

export interface Session {
  readonly id: string
  readonly cwd: string
  /** What it may deliver: an RPC Pi started by another Pi only its `own` entries, a print or JSON run `none`. */
  readonly delivers: "all" | "own" | "none"
}

export type HostEvent =
  /** At start, and after `/new`, `/resume`, `/fork` and `/reload`. The folder can differ from the last session's. */
  | { readonly _tag: "Opened"; readonly session: Session }
  /** No session followed the last one, as when a reload disables us. This Pi counts as closed until the next. */
  | { readonly _tag: "Abandoned" }
  /** The user sent a message. */
  | { readonly _tag: "Typed" }

export interface Prompt {
  /** What the model reads. */
  readonly text: string
  /** What the user sees. */
  readonly card: Card
  /** Told the cost so far after each model response that does not end the turn. */
  readonly onCost: (usd: number) => Effect.Effect<void>
}

export type Level = "info" | "warning" | "error"

/** Whatever is shown while no session is open appears in the next one. All text is made safe for the terminal here. */
export class PiHost extends Context.Service<
  PiHost,
  {
    /** Subscribe while the layer is built: the first session opens right after. */
    readonly subscribe: Effect.Effect<PubSub.Subscription<HostEvent>, never, Scope.Scope>
    /** The open session; none between two. */
    readonly session: Effect.Effect<Session | undefined>
    /** Whether a session is open and a prompt would start a turn at once. */
    readonly isIdle: Effect.Effect<boolean>
    readonly awaitIdle: Effect.Effect<void>
    /**
     * Sends a prompt to that session and waits for its turn to end. Sends nothing, and gives `undefined`, if the
     * session is busy or no longer open. Interrupting aborts the turn.
     */
    readonly deliver: (sessionId: string, prompt: Prompt) => Effect.Effect<Outcome | undefined>
    /** The latest session's model, as `provider/id`. */
    readonly model: Effect.Effect<string | undefined>
    /** Every model that Pi has a key for, as `provider/id`. */
    readonly models: Effect.Effect<ReadonlyArray<string>>
    /** Whether Pi would load this folder's own settings and extensions. */
    readonly trusts: (folder: string) => Effect.Effect<boolean>
    /** Pi's flags for a child with the same extensions, and no tool that the user has turned off here. */
    readonly workerFlags: Effect.Effect<ReadonlyArray<string>>
    /** Adds a worker's spending to Pi's totals. */
    readonly addUsage: (model: string, usage: Usage, note: string) => Effect.Effect<void>

    readonly notify: (text: string, level?: Level) => Effect.Effect<void>
    /** Sets or clears one item of the footer. */
    readonly status: (key: string, status: Status | undefined) => Effect.Effect<void>
    /** Sets or clears one panel above the editor. */
    readonly panel: (key: string, lines: ReadonlyArray<Line> | undefined) => Effect.Effect<void>
    /** Adds a card to the chat that the model never sees. */
    readonly card: (card: Card) => Effect.Effect<void>
    /** Shows a list, and gives the value of the row that the user picks, if any. */
    readonly sheet: (sheet: Sheet) => Effect.Effect<string | undefined>
    /** Gives `undefined` where nobody can be asked, and `false` if nobody answers in five minutes. */
    readonly confirm: (title: string, message: string) => Effect.Effect<boolean | undefined>
    readonly ask: (title: string, placeholder: string) => Effect.Effect<string | undefined>
  }
>()("pi-rouse/services/PiHost") {}
