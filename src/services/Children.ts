// The Pis that a run starts, through a subagent or `bash`. Each asks the run before a request, and tells it what that cost.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { TurnEvent } from "../domain/runs/Outcome.ts"
import { explain } from "../domain/Text.ts"

export class ChildrenError extends Schema.TaggedError<ChildrenError>()("ChildrenError", { cause: Schema.Defect() }) {
  override get message(): string {
    return `A Pi that a run starts cannot be charged to it: ${explain(this.cause)}`
  }
}

export interface ChildCall {
  readonly event: Extract<TurnEvent, { readonly _tag: "Request" | "Refresh" | "Usage" }>
  /** The child waits for this. */
  readonly answer: (isAllowed: boolean) => Effect.Effect<void>
}

export interface RunLine {
  /** What the run's processes must inherit, to find it. */
  readonly address: string
  readonly next: Effect.Effect<ChildCall>
  /** Answers no to every call from now on. A worker cannot leave while its tool waits for a child that waits for an answer. */
  readonly refuse: Effect.Effect<void>
}

export class Children extends Context.Service<
  Children,
  {
    /** Every Pi on the line stops when the scope closes. */
    readonly listen: Effect.Effect<RunLine, ChildrenError, Scope.Scope>
  }
>()("pi-rouse/services/Children") {}
