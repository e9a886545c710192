// How far each entry's wait has got.
import * as HashMap from "effect/HashMap"
import * as Schema from "effect/Schema"
import { inBatches, lookUp, Ms, optional, record, type Slice } from "./Slice.ts"

/** An entry may be moved away and back, and a command that has run for a time must not run for it again. */
const KEPT_COMMANDS = 3

/** The wait of one slot. `wait` is a hash of its kind and its command. */
const slotWait = { index: Schema.Int, slotMs: Ms, wait: Schema.Int }

/** The Pi `by` is about to start an `after` command. Of two such records for one slot, the first counts. */
export const Launched = record("launched", { ...slotWait, by: Schema.String, log: Schema.String })

/** A wait is over, so its slot may fire. Every try of that slot gets this result. */
export const Waited = record("waited", {
  ...slotWait,
  /**
   * `lost` is an `after` whose Pi went. Of a `watch`, `changed` has a diff, `rewritten` has changed too much for one,
   * and `found` had no earlier output to compare with. Only earlier releases write `removed`.
   */
  result: Schema.Literals(["held", "exited", "lost", "added", "changed", "rewritten", "removed", "found", "timeout"]),
  /** The end of the output, as plain text. */
  output: Schema.String,
  exitCode: optional(Schema.Int),
  tookMs: optional(Ms),
  /** A file with all of the output. */
  log: optional(Schema.String),
})

export type Launched = typeof Launched.Type
export type Waited = typeof Waited.Type
type SlotWait = Schema.Struct.Type<typeof slotWait>

const WaitState = Schema.Struct({ launched: optional(Launched), waited: optional(Waited) })
export type WaitState = typeof WaitState.Type

const EntryWaits = Schema.Struct({
  index: Schema.Int,
  /** Oldest first. */
  slots: Schema.Array(WaitState),
  /** Names the `waited` record that a run last answered. */
  answeredMs: optional(Ms),
})
type EntryWaits = typeof EntryWaits.Type

export interface Waits {
  readonly entries: HashMap.HashMap<number, EntryWaits>
}

const waitsOf = ({ entries }: Waits, index: number): EntryWaits => lookUp(entries, index) ?? { index, slots: [] }

const isFor = ({ launched, waited }: WaitState, { slotMs, wait }: SlotWait): boolean => {
  const own = launched ?? waited
  return own?.slotMs === slotMs && own.wait === wait
}

/** What is recorded for another slot, or another command, does not count. */
export const stateOfSlot = (state: Waits, slot: SlotWait): WaitState =>
  waitsOf(state, slot.index).slots.find((one) => isFor(one, slot)) ?? {}

export const answeredMs = (state: Waits, index: number): number | undefined => waitsOf(state, index).answeredMs

export const entriesWithWaits = ({ entries }: Waits): Array<number> => [...HashMap.keys(entries)]

const withEntry = ({ entries }: Waits, own: EntryWaits): Waits => ({ entries: HashMap.set(entries, own.index, own) })

/** Two Pis may both record a slot's launch, or its result. The first of each counts. */
export const foldWaits = (state: Waits, news: Launched | Waited): Waits => {
  const own = waitsOf(state, news.index)
  const before = stateOfSlot(state, news)
  if (before[news.type]) return state
  const commands = own.slots.filter((slot) => slot !== before && slot.launched).slice(1 - KEPT_COMMANDS)
  return withEntry(state, { ...own, slots: [...commands, { ...before, [news.type]: news }] })
}

export const withAnswer = (state: Waits, index: number, waitedMs: number): Waits =>
  withEntry(state, { ...waitsOf(state, index), answeredMs: waitedMs })

export const forgetWaits = ({ entries }: Waits, indexes: ReadonlyArray<number>): Waits => ({
  entries: HashMap.removeMany(entries, indexes),
})

export const WaitsPiece = Schema.Array(EntryWaits)

export const waitsSlice: Slice<Waits, typeof WaitsPiece.Type> = {
  empty: { entries: HashMap.empty() },
  pieces: ({ entries }) => inBatches(HashMap.values(entries)),
  restore: (state, piece) => piece.reduce(withEntry, state),
}
