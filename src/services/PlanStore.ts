// The plan file, shared with other Pis and with editors.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import type { Plan } from "../domain/plan/Plan.ts"
import { explain } from "../domain/Text.ts"

const PLAN_FAULTS = {
  NotAFile: "it is not a regular file",
  LinkToNothing: "it is a link to a file that is missing. Mount its drive or, to start afresh, remove the link",
  NotText: "it is not UTF-8 text. Save it as UTF-8",
  TooLarge: "it is over the limit of 10 MB",
  Full: "it would grow past the limit of 10 MB",
  ReadOnly: "it is read-only",
  Restless: "something keeps writing to it",
}

export class PlanError extends Schema.TaggedError<PlanError>()("PlanError", {
  path: Schema.String,
  action: Schema.Literals(["read", "write"]),
  /** Absent if the system refused, and then `cause` says why. */
  fault: Schema.optional(Schema.Literals(Struct.keys(PLAN_FAULTS))),
  cause: Schema.optional(Schema.Defect()),
}) {
  override get message(): string {
    const effect = this.action === "read" ? "It is left as it is, and nothing in it fires" : "It is unchanged"
    return `Cannot ${this.action} the plan ${this.path}: ${this.fault ? PLAN_FAULTS[this.fault] : explain(this.cause)}. ${effect}.`
  }
}

export class PlanStore extends Context.Service<
  PlanStore,
  {
    readonly path: string
    /** Reads the file only if it has changed, and waits out a save in progress. No file is an empty plan. */
    readonly read: Effect.Effect<Plan, PlanError>
    /** The plan as it was last read or written, with no look at the file. */
    readonly last: Effect.Effect<Plan | undefined>
    /**
     * Gives `false`, and writes nothing, if an editor has saved since `from` was read. The caller holds the plan's lock.
     * `ahead` runs first, once nothing is known to stand in the way.
     */
    readonly write: <E>(from: Plan, to: Plan, ahead: Effect.Effect<void, E>) => Effect.Effect<boolean, PlanError | E>
  }
>()("pi-rouse/services/PlanStore") {}
