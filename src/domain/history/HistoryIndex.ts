// All that history says, as one value: its slices, and the checkpoint by which they outlast a cut.
import * as Struct from "effect/Struct"
import { type Inbox, InboxPiece, inboxSlice } from "./Inbox.ts"
import { type Jobs, JobsPiece, jobsSlice } from "./Jobs.ts"
import { type Outages, OutagesPiece, outagesSlice } from "./Outages.ts"
import { type Revisions, RevisionsPiece, revisionsSlice } from "./Revisions.ts"
import { optional, record, type Slice } from "./Slice.ts"
import { type Tallies, TalliesPiece, talliesSlice } from "./Tallies.ts"
import { type Told, ToldPiece, toldSlice } from "./Told.ts"
import { type Usage, UsagePiece, usageSlice } from "./Usage.ts"
import { type Waits, WaitsPiece, waitsSlice } from "./Waits.ts"

export interface HistoryIndex {
  readonly revisions: Revisions
  readonly tallies: Tallies
  readonly jobs: Jobs
  readonly inbox: Inbox
  readonly usage: Usage
  readonly outages: Outages
  readonly waits: Waits
  readonly told: Told
}
type Name = keyof HistoryIndex

const PIECES = {
  revisions: RevisionsPiece,
  tallies: TalliesPiece,
  jobs: JobsPiece,
  inbox: InboxPiece,
  usage: UsagePiece,
  outages: OutagesPiece,
  waits: WaitsPiece,
  told: ToldPiece,
}
type Pieces = { readonly [N in Name]: (typeof PIECES)[N]["Type"] }

const SLICES: { readonly [N in Name]: Slice<HistoryIndex[N], Pieces[N]> } = {
  revisions: revisionsSlice,
  tallies: talliesSlice,
  jobs: jobsSlice,
  inbox: inboxSlice,
  usage: usageSlice,
  outages: outagesSlice,
  waits: waitsSlice,
  told: toldSlice,
}

export const EMPTY_HISTORY: HistoryIndex = {
  revisions: revisionsSlice.empty,
  tallies: talliesSlice.empty,
  jobs: jobsSlice.empty,
  inbox: inboxSlice.empty,
  usage: usageSlice.empty,
  outages: outagesSlice.empty,
  waits: waitsSlice.empty,
  told: toldSlice.empty,
}

/** A piece of a checkpoint, under the name of its slice. */
export const Kept = record("kept", Struct.map(PIECES, optional))
export type Kept = typeof Kept.Type

const piecesOf = <N extends Name>(history: HistoryIndex, name: N): ReadonlyArray<Pieces[N]> =>
  SLICES[name].pieces(history[name])

/** The records that take the place of all others at a cut. */
export function* checkpoint(history: HistoryIndex, atMs: number): Generator<Kept> {
  for (const name of Struct.keys(SLICES))
    for (const piece of piecesOf(history, name)) yield { v: 1, type: "kept", atMs, [name]: piece }
}

const withPiece = <N extends Name>(history: HistoryIndex, name: N, piece: Pieces[N] | undefined): HistoryIndex =>
  piece ? { ...history, [name]: SLICES[name].restore(history[name], piece) } : history

export const restored = (history: HistoryIndex, kept: Kept): HistoryIndex =>
  Struct.keys(SLICES).reduce((next, name) => withPiece(next, name, kept[name]), history)
