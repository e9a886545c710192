// The history file: what ran, what it cost, and what a stale save of the plan must not undo.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { HistoryIndex } from "../domain/history/HistoryIndex.ts"
import type { HistoryRecord } from "../domain/history/HistoryRecord.ts"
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
    /** Takes in what any Pi has added since the last read. */
    readonly read: Effect.Effect<
      { readonly history: HistoryIndex; readonly warnings: ReadonlyArray<string> },
      HistoryError
    >
    /** For work that must go on whatever the disk does. It shows a fault, and then gives what this Pi knows. */
    readonly known: Effect.Effect<HistoryIndex>
    /** For what has happened. Records that cannot be written are kept: `read` tries again, and fails until they are in. */
    readonly append: (records: ReadonlyArray<HistoryRecord>) => Effect.Effect<void>
    /** For what is about to happen, and must not unless it is on record. Nothing is kept for later. */
    readonly commit: (records: ReadonlyArray<HistoryRecord>) => Effect.Effect<void, HistoryError>
  }
>()("pi-rouse/services/History") {}
