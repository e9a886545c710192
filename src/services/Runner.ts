// Does every run: a wake-up in the chat, a wake-up in the background, or a marker. A run is one try of a job.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { RunCount } from "../domain/history/Usage.ts"
import type { Brake, JobBudget } from "../domain/runs/Budget.ts"
import type { Lane, Prompt } from "../domain/runs/Lane.ts"
import type { Outcome, ToolUse } from "../domain/runs/Outcome.ts"
import type { RunEnded, RunStarted, Subject } from "../domain/runs/RunRecords.ts"
import type { HistoryError } from "./History.ts"
import type { FindResource } from "./PiHost.ts"
import type { CallGuard, FileGuard } from "./Worker.ts"
import type { Workplace } from "./Workplaces.ts"

export interface RunRequest<C extends Claim, E> {
  readonly lane: Lane
  /** For work that is only in sight. Its worker starts at once in this conversation, and its claim waits until it is `ready`. */
  readonly ahead?: { readonly conversation: string; readonly ready: Effect.Effect<void> }
  /**
   * Marks the work as taken in its source's own file, or gives `undefined` if it is no longer next. What it locks stays
   * locked until the run's start is in history.
   */
  readonly claim: Effect.Effect<C | undefined, E, Scope.Scope>
  /** When this returns, the run is cut off. */
  readonly stop: Effect.Effect<unknown>
}

export interface Claim {
  readonly subject: Subject
  /** What its `started` record says besides. */
  readonly start: Pick<RunStarted, "run" | "job" | "unattended" | "waitedMs" | "budgetFromUsd">
  /** For a worker: the file that its conversation goes to. */
  readonly conversation?: string | undefined
  /** It starts despite a brake or an outage, and has a `maxDailyUsd` of its own. */
  readonly isByHand: boolean
  /** For a claim that was made a moment early: when to send it. */
  readonly startMs?: number
  /** As it is now, since the user may change it during the run. */
  readonly budget?: Effect.Effect<JobBudget | undefined>
  /** Gets the place where a wake-up works ready. `undefined` calls the run off, and an error fails it. */
  readonly enter?: Effect.Effect<Workplace | undefined, Error, Scope.Scope>
  /** Looks up what its action names, in the Pi that is to run it. `false` calls the run off, and an error fails it. */
  readonly readAction?: (find: FindResource) => Effect.Effect<boolean, Error>
  /** Runs last before each send: checks again, then words the prompt. `undefined` calls it off, and an error fails it. */
  readonly prepare: Effect.Effect<Prompt | undefined, Error>
  /** How a marker's worker reaches files. */
  readonly guard?: FileGuard
  /** Tells what the model is doing. */
  readonly onTool?: (use: ToolUse) => Effect.Effect<void>
}

export interface RunEnd<C extends Claim = Claim> {
  readonly claim: C
  readonly end: RunEnded
  /** With the whole answer. */
  readonly outcome: Outcome
}

export class Runner extends Context.Service<
  Runner,
  {
    /** For a run or a job. It names this Pi, and no id comes twice. */
    readonly newId: () => string
    /**
     * Waits for the lane, claims, admits, sends, meters, and records the end. Gives nothing if no claim was made. An
     * interruption cuts the run off as `stop` does, and a caller that is uninterruptible then still gets its end.
     */
    readonly run: <C extends Claim, E>(request: RunRequest<C, E>) => Effect.Effect<RunEnd<C> | undefined, E>
    /** The brake that would keep a run of these counts from starting now. */
    readonly brake: (...counts: ReadonlyArray<RunCount>) => Effect.Effect<Brake | undefined, HistoryError>
    /** For the calls of tools in the chat. It does nothing in a turn that is no run's. */
    readonly chatCalls: CallGuard
    /** Whether the chat's present turn is a run's, and not the user's. */
    readonly hasChat: Effect.Effect<boolean>
  }
>()("pi-rouse/services/Runner") {}
