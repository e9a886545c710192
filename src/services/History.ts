// The history file: what ran, what it cost, and what a stale save of the plan must not undo.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Past } from "../domain/wakeups/Past.ts"
import type { Happening } from "../domain/wakeups/Happening.ts"

export class HistoryError extends Schema.TaggedError<HistoryError>()("HistoryError", { message: Schema.String }) {}

export class History extends Context.Service<
  History,
  {
    /** Folds in what any Pi has added since the last read. The `Past` is live, so use it before the next. */
    readonly read: Effect.Effect<{ readonly past: Past; readonly warnings: ReadonlyArray<string> }, HistoryError>
    /** Records that cannot be written are kept. `read` tries again, and fails until they are in the file. */
    readonly append: (records: ReadonlyArray<Happening>) => Effect.Effect<void>
  }
>()("pi-rouse/services/History") {}
