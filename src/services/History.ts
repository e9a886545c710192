// The history file: what ran, what it cost, and what a stale save of the plan must not undo.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { HistoryIndex } from "../domain/runs/HistoryIndex.ts"
import type { HistoryRecord } from "../domain/runs/HistoryRecord.ts"
import { explain } from "../domain/Text.ts"

export class HistoryError extends Schema.TaggedError<HistoryError>()("HistoryError", {
  path: Schema.String,
  action: Schema.Literals(["read", "write"]),
  cause: Schema.Defect(),
}) {
  override get message(): string {
    const effect =
      this.action === "read"
        ? "Nothing runs, since it says what already ran"
        : "This Pi keeps its records, and sends nothing until it can"
    return `Cannot ${this.action} ${this.path}: ${explain(this.cause)}. ${effect}.`
  }
}

export class History extends Context.Service<
  History,
  {
    /** Takes in what any Pi has added since the last read. The index is a view, which the next read brings up to date. */
    readonly read: Effect.Effect<
      { readonly history: HistoryIndex; readonly warnings: ReadonlyArray<string> },
      HistoryError
    >
    /** Records that cannot be written are kept. `read` tries again, and fails until they are in the file. */
    readonly append: (records: ReadonlyArray<HistoryRecord>) => Effect.Effect<void>
  }
>()("pi-rouse/services/History") {}
