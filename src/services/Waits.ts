// Runs the commands that entries wait for. A result that lets an entry fire goes to history, where every Pi finds it.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Entry } from "../domain/plan/Entry.ts"
import type { Plan } from "../domain/plan/Plan.ts"
import type { Wait } from "../domain/plan/Wait.ts"
import type { Setup } from "../domain/setup/Setup.ts"
import { explain } from "../domain/Text.ts"
import type { Check, LastChecks } from "../domain/waits/Check.ts"
import type { CheckVerdict, WaitTask } from "../domain/waits/Tasks.ts"
import { ShellError } from "./Shell.ts"

export class WaitFileError extends Schema.TaggedError<WaitFileError>()("WaitFileError", {
  path: Schema.String,
  cause: Schema.Defect(),
}) {
  override get message(): string {
    return `Cannot keep what a watch has seen in ${this.path}: ${explain(this.cause)}`
  }
}

export class Waits extends Context.Service<
  Waits,
  {
    /** Makes a check now, for the reply to `schedule`. */
    readonly trial: (wait: Wait, setup: Setup) => Effect.Effect<Check, ShellError>
    /** Makes a trial the entry's last check, and what a watch starts from. Call it before the entry is in the plan. */
    readonly keepTrial: (index: number, wait: Wait, trial: Check) => Effect.Effect<void, WaitFileError>
    readonly lastChecks: (entries: ReadonlyArray<Entry>) => Effect.Effect<LastChecks>
    /** Begins those of these tasks that may begin, and ends every other, but for a command whose entry is being edited. */
    readonly follow: (tasks: ReadonlyArray<WaitTask>, plan: Plan) => Effect.Effect<void>
    readonly verdictOf: (entry: Entry) => CheckVerdict | undefined
    /** Whether a task for this entry is under way, other than a one-off's checks after its first, or one that failed. */
    readonly isBusy: (entry: Entry) => boolean
    /** Deletes old logs, and the files of entries that are over. */
    readonly sweep: (plan: Plan) => Effect.Effect<void>
  }
>()("pi-rouse/services/Waits") {}
