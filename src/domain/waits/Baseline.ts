// The output that a `watch` compares its checks with.
import * as Schema from "effect/Schema"
import type { Check } from "./Check.ts"

export const Baseline = Schema.Struct({
  /** A hash of the wait that it is for. */
  wait: Schema.Int,
  /** The output that the model knows of. None if the first check failed, so that nothing is known. */
  text: Schema.optional(Schema.String),
  /** An output that has made the entry fire. It takes the place of `text` once a run has answered that. */
  next: Schema.optional(Schema.Struct({ atMs: Schema.Finite, text: Schema.String })),
})
export type Baseline = typeof Baseline.Type

export const firstBaseline = ({ wait, faults, stdout }: Check): Baseline => ({
  wait,
  text: faults === 0 ? stdout : undefined,
})

export const knownText = ({ text, next }: Baseline, answeredMs: number | undefined): string | undefined =>
  next && next.atMs === answeredMs ? next.text : text
