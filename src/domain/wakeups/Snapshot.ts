// Everything that a decision about wake-ups depends on, as one value, and what a decision gives back.
import type { Peer, Place } from "../Peer.ts"
import type { Entry } from "../plan/Entry.ts"
import type { Moment } from "../plan/Moment.ts"
import type { Plan } from "../plan/Plan.ts"
import type { HistoryIndex } from "../runs/HistoryIndex.ts"
import type { HistoryRecord } from "../runs/HistoryRecord.ts"
import type { WakeupSettings } from "../Settings.ts"

export interface Snapshot extends Moment {
  readonly plan: Plan
  readonly history: HistoryIndex
  readonly peers: ReadonlyArray<Peer>
  /** This Pi's id. */
  readonly me: string
  /** This Pi among the peers. A print run is not among them, and nor is a Pi that has not opened a session yet. */
  readonly self: Peer | undefined
  readonly settings: WakeupSettings
  /** What is wrong with the settings or the history file. */
  readonly warnings: ReadonlyArray<string>
  /** Where the `project` of each entry leads. A folder that is missing has no place. */
  readonly places: ReadonlyMap<string, Place | undefined>
  readonly home: string
}

export interface Notice {
  readonly text: string
  /** Nothing has gone wrong. */
  readonly isInfo?: boolean
  /** The entry that we have had to pause. */
  readonly paused?: Entry
}

export interface PlanChange<A> {
  readonly result: A
  /** Entries to write to the plan. */
  readonly put?: ReadonlyArray<Entry>
  /** Records to add to history once the plan is written. */
  readonly log?: ReadonlyArray<HistoryRecord>
  readonly notices?: ReadonlyArray<Notice>
}

/** A whole plan as it should be, and what to record and tell once it is written. */
export interface Reconciled {
  readonly plan: Plan
  readonly log: ReadonlyArray<HistoryRecord>
  readonly notices: ReadonlyArray<Notice>
}

export type ReconcileStep = (snapshot: Snapshot) => Partial<Reconciled>
