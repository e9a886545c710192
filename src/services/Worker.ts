// Starts a fresh Pi process for one prompt, out of the chat.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import * as Struct from "effect/Struct"
import type { Copy } from "../domain/copies/Isolation.ts"
import type { WorkerLane } from "../domain/runs/Lane.ts"
import type { PlannedCall } from "../domain/runs/Outcome.ts"
import type { Setup } from "../domain/setup/Setup.ts"
import { explain } from "../domain/Text.ts"
import type { FindResource, Turn } from "./PiHost.ts"

const WORKER_FAULTS = {
  NoModel: "No model is selected",
  NoPi: "The program that embeds Pi has no Pi of its own to start as a worker",
  PiGone: "The Node or the Pi that this one runs on has been removed, so restart Pi",
  CannotStart: "The worker could not start",
  NoGuard: "The worker did not load pi-rouse's guard, so it was given no prompt",
  WrongModel: "The worker lacks the model",
  Rejected: "The worker did not take the prompt",
  Exited: "The worker ended early",
}

export class WorkerError extends Schema.TaggedError<WorkerError>()("WorkerError", {
  fault: Schema.Literals(Struct.keys(WORKER_FAULTS)),
  cause: Schema.optional(Schema.Defect()),
}) {
  override get message(): string {
    return WORKER_FAULTS[this.fault] + (this.cause === undefined ? "." : `: ${explain(this.cause)}`)
  }
}

/** The worker's model reads the message as its tool's error. */
export class Denied extends Schema.TaggedError<Denied>()("Denied", { path: Schema.String, reason: Schema.String }) {
  override get message(): string {
    return `Refused ${this.path}: ${this.reason}.`
  }
}

/** What a marker's worker must go through to reach a file. Paths are absolute. */
export interface FileGuard {
  /** Gives the real path to read or search. */
  readonly read: (path: string) => Effect.Effect<string, Denied>
  /** Those of a search's paths that it may not show. */
  readonly hidden: (paths: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<string>, Denied>
  /** `base` is the text that an edit was applied to. Without it, the whole file is being written. */
  readonly write: (path: string, text: string, base?: string) => Effect.Effect<void, Denied>
  /** Renames a file or, with no `to`, deletes it. */
  readonly move: (path: string, to?: string) => Effect.Effect<void, Denied>
}

/** Hears of each call of a tool in a wake-up's job, and may refuse it. A call goes ahead only when `begin` has returned. */
export interface CallGuard {
  readonly begin: (call: PlannedCall) => Effect.Effect<void, Denied>
  /** However it ended. */
  readonly end: (id: string) => Effect.Effect<void>
}

/** A marker's worker has the first, and a wake-up's the second. */
export interface Guards {
  readonly files?: FileGuard | undefined
  readonly calls?: CallGuard | undefined
}

export interface WorkerStart extends WorkerLane {
  /** Where it works, if that is not the project itself. */
  readonly inCopy?: (Copy & { readonly cwd: string }) | undefined
  /** The file in its job's folder that its conversation goes to. If that exists, the worker goes on from there. */
  readonly conversation: string
  /** For the Pis that it starts. */
  readonly runAddress: string | undefined
}

export interface StartedWorker {
  /** As `provider/id`. */
  readonly model: string
  /** Only before the prompt is sent. */
  readonly findResource: FindResource
  readonly send: (text: string, guards: Guards) => Effect.Effect<Turn, never, Scope.Scope>
}

export class Worker extends Context.Service<
  Worker,
  {
    /** Returns once the worker has our guard loaded and exactly the lane's model. It ends with the scope. */
    readonly start: (lane: WorkerStart) => Effect.Effect<StartedWorker, WorkerError, Scope.Scope>
    /** Starts a Pi with no model named, to see which it takes. */
    readonly startModel: (setup: Setup) => Effect.Effect<string | undefined, WorkerError>
    /** Whether the files that a worker is started from are still there. */
    readonly canStart: Effect.Effect<boolean>
  }
>()("pi-rouse/services/Worker") {}
