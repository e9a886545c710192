// The output that a `watch` compares its checks with.
import * as Schema from "effect/Schema"

/** An older output, which then lost `lostSize` characters. They may come back, as after a server's error page. */
const Earlier = Schema.Struct({ text: Schema.String, lostSize: Schema.Int })
type Earlier = typeof Earlier.Type

export const Baseline = Schema.Struct({
  /** A hash of the wait that it is for. */
  wait: Schema.Int,
  /** The output that the model knows of. None if the first check failed, so that nothing is known. */
  text: Schema.optional(Schema.String),
  /** Lines of these are not new if they come back. */
  earlier: Schema.optional(Schema.Array(Earlier)),
  /** An output that has made the entry fire. It takes the place of `text` once a run has answered that. */
  next: Schema.optional(
    Schema.Struct({ atMs: Schema.Finite, text: Schema.String, lostSize: Schema.optional(Schema.Int) }),
  ),
})
export type Baseline = typeof Baseline.Type

/** What the model has been given. */
export interface Known {
  readonly text: string | undefined
  readonly earlier: ReadonlyArray<Earlier>
}

export const NOTHING_KNOWN: Known = { text: undefined, earlier: [] }

/** As much of a check as matters here. */
interface Looked {
  readonly wait: number
  readonly faults: number
  readonly stdout: string
}

export const firstBaseline = ({ wait, faults, stdout }: Looked): Baseline => ({
  wait,
  text: faults === 0 ? stdout : undefined,
})

/**
 * The latest loss is kept, and the greatest before it, since one error page may follow another. Both are forgotten once
 * the output has come back, or grows again.
 */
const earlierAfter = ({ text = "", earlier = [] }: Baseline, lostSize: number): ReadonlyArray<Earlier> => {
  if (text.trim() === "") return earlier
  if (lostSize === 0) return []
  const greatest = earlier.toSorted((a, b) => b.lostSize - a.lostSize).slice(0, 1)
  return [{ text, lostSize }, ...greatest]
}

export const knownFrom = (baseline: Baseline, answeredMs: number | undefined): Known => {
  const { text, earlier = [], next } = baseline
  if (!next || next.atMs !== answeredMs) return { text, earlier }
  return { text: next.text, earlier: earlierAfter(baseline, next.lostSize ?? 0) }
}
