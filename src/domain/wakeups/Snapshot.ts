// Everything that a decision about wake-ups depends on, as one value, and what a decision gives back.
import type { HistoryIndex } from "../history/HistoryIndex.ts"
import type { HistoryRecord } from "../history/HistoryRecord.ts"
import { firstUnused } from "../history/Revisions.ts"
import type { Place } from "../Paths.ts"
import type { Peer } from "../Peer.ts"
import type { Entry } from "../plan/Entry.ts"
import type { Moment } from "../plan/Moment.ts"
import type { Plan } from "../plan/Plan.ts"
import { nextIndex } from "../plan/PlanEdit.ts"
import type { WakeupSettings } from "../Settings.ts"
import type { Obstacle } from "../setup/Setup.ts"

/** How things stand for an entry that is due. */
export interface Outlook {
  readonly obstacle?: Obstacle
  /** For one in the background that names no model, the one that it would get, if that is known. */
  readonly model?: string | undefined
}

export interface Survey {
  /** Where the `project` of each entry leads. A folder that is missing has no place. */
  readonly places: ReadonlyMap<string, Place | undefined>
  /** By index. */
  readonly outlooks: ReadonlyMap<number, Outlook>
}

export interface Snapshot extends Moment, Survey {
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
  /** Entries to write. Each becomes a revision in history, and then goes to the plan. */
  readonly put?: ReadonlyArray<Entry>
  /** A request has given them a time that has not run yet. */
  readonly isRetimed?: boolean
  /** A wake-up's own turn asked for them, so their runs count against `maxUnattendedRuns`. */
  readonly isBooked?: boolean
  /** Records to add to history once the plan is written. */
  readonly log?: ReadonlyArray<HistoryRecord>
  readonly notices?: ReadonlyArray<Notice>
}

/** No index is given out twice. */
export const freeIndex = ({ plan, history }: Pick<Snapshot, "plan" | "history">): number =>
  Math.max(nextIndex(plan), firstUnused(history.revisions))
