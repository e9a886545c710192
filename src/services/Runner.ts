// Does every run: a wake-up in the chat, a wake-up in the background, or a marker. Its sources only say what is ready.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type * as Stream from "effect/Stream"
import type { Brake, RunCount } from "../domain/runs/Budget.ts"
import type { RunEnded, Subject } from "../domain/runs/HistoryRecord.ts"
import type { Lane, Prompt } from "../domain/runs/Lane.ts"
import type { Outcome, ToolUse } from "../domain/runs/Outcome.ts"
import type { RunEnd, RunReport } from "../domain/runs/RunCard.ts"
import type { HistoryError } from "./History.ts"
import type { FileGuard } from "./Worker.ts"

export interface Job<E> {
  readonly lane: Lane
  /** For a job that is only in sight. Its worker starts at once, and its claim waits for this. */
  readonly ready?: Effect.Effect<void>
  /**
   * Marks the work as taken in its source's own file, or gives `undefined` if it is no longer next. What it locks stays
   * locked until the run's start is in history. Each try at writing a claim takes a new id.
   */
  readonly claim: (newRunId: () => string) => Effect.Effect<Claim | undefined, E, Scope.Scope>
}

export interface Claim {
  readonly subject: Subject & { readonly run: string }
  /** It starts despite a brake or an outage, and has a `maxDailyUsd` of its own. */
  readonly isByHand: boolean
  /** For a claim that was made a moment early: when to send it. */
  readonly startMs?: number
  /** Runs last before each send: checks again, then words the prompt. `undefined` calls it off, and an error fails it. */
  readonly prepare: Effect.Effect<Prompt | undefined, Error>
  /** How a marker's worker reaches files. */
  readonly guard?: FileGuard
  /** Tells what the model is doing. */
  readonly onTool?: (use: ToolUse) => Effect.Effect<void>
  /** Runs once the end is in history, however the run ended. */
  readonly finish: (outcome: Outcome, end: RunEnded) => Effect.Effect<RunReport>
}

export interface RunEvent extends RunEnd {
  readonly lane: Lane
  readonly isByHand: boolean
  /** What the user should know although the run was answered. */
  readonly warning: string | undefined
}

export class Runner extends Context.Service<
  Runner,
  {
    /** Waits for the lane, claims, admits, sends, meters, and records the end. Interrupt it to cancel the run. */
    readonly run: <E>(job: Job<E>) => Effect.Effect<void, E>
    /** The runs of this Pi, other than those that were never sent. */
    readonly events: Stream.Stream<RunEvent>
    /** The brake that would keep a run of these counts from starting now. */
    readonly brake: (...counts: ReadonlyArray<RunCount>) => Effect.Effect<Brake | undefined, HistoryError>
    /** Whether the chat's present turn is a run's, and not the user's. */
    readonly hasChat: Effect.Effect<boolean>
  }
>()("pi-rouse/services/Runner") {}
