// Where a wake-up's job works: in a copy of its repository, or in the user's own folder. Each can say what has changed.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import type { Copy } from "../domain/copies/Isolation.ts"
import { Job } from "../domain/jobs/Job.ts"
import type { Variables } from "../domain/setup/Variables.ts"
import { explain, firstFew } from "../domain/Text.ts"
import type { CallGuard } from "./Worker.ts"

/** The open proposal of a repeat overlaps what its branch has become. */
export class Misfit extends Schema.TaggedError<Misfit>()("Misfit", {
  task: Schema.Int,
  overlaps: Schema.Array(Schema.String),
}) {
  override get message(): string {
    return `its proposal no longer fits its branch, at ${firstFew(this.overlaps, 3).join("; ")}. Keep or discard #${this.task} first`
  }
}

export class WorkplaceError extends Schema.TaggedError<WorkplaceError>()("WorkplaceError", {
  folder: Schema.String,
  cause: Schema.Defect(),
}) {
  override get message(): string {
    return `No copy of ${this.folder} can be made: ${explain(this.cause)}`
  }
}

export interface WorkOrder {
  readonly job: string
  /** What its earlier tries came to, if it had any. */
  readonly earlier: Job | undefined
  readonly project: string
  /** Where the job starts, in that project. */
  readonly folder: string
  /** A folder that is in no repository has no copy, so a job there works in place. */
  readonly place: "copy" | "here" | "chat"
  readonly branch: string | undefined
  /** Its environment, if that is not this Pi's. */
  readonly variables: Variables | undefined
  readonly isRepeat: boolean
  /** Its own task, and the one that it follows. */
  readonly task: number
  readonly follows: number | undefined
  /** The job that it is a reply to. */
  readonly continues: string | undefined
}

export interface Workplace {
  readonly cwd: string
  readonly copy: Copy | undefined
  /** For the prompt. */
  readonly notes: ReadonlyArray<string>
  readonly calls: CallGuard
  /** How lists name a path that a tool was given. */
  readonly nameOf: (path: string) => Effect.Effect<string>
  /** Whether it is known to have changed or pushed anything. For a copy, that is known once it has been left. */
  readonly hasChanged: () => boolean
  /** Stores what the try has changed, once its worker has gone. `isOver` says that no further try needs more. */
  readonly leave: (isOver: boolean) => Effect.Effect<void>
}

export class Workplaces extends Context.Service<
  Workplaces,
  {
    /** Waits until the repository's copy is free, and holds it until the scope closes. */
    readonly enter: (order: WorkOrder) => Effect.Effect<Workplace, WorkplaceError | Misfit, Scope.Scope>
    /** Stores what a job had changed when its Pi was killed. */
    readonly rescue: (job: Job) => Effect.Effect<void>
    /** Stores what any copy still holds of a job that has gone. */
    readonly rescueCopies: Effect.Effect<void>
    /** Does that, and removes the copies that have not been used for 14 days. */
    readonly sweep: Effect.Effect<void>
  }
>()("pi-rouse/services/Workplaces") {}
