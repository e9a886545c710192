// What history and the jobs' folders no longer need.
import * as Schema from "effect/Schema"
import { record } from "./Slice.ts"

export const Forgotten = record("forgotten", {
  jobs: Schema.Array(Schema.String),
  /** Jobs that stay, without their conversations. */
  conversations: Schema.Array(Schema.String),
  entries: Schema.Array(Schema.Int),
  /** Entries that stay, without the results of their waits. */
  waits: Schema.Array(Schema.Int),
})
export type Forgotten = typeof Forgotten.Type
