// Everything that a decision about wake-ups depends on, as one value.
import type { Peer } from "../Peer.ts"
import type { Place } from "../Place.ts"
import type { WakeupSettings } from "../Settings.ts"
import type { Entry } from "./Entry.ts"
import type { Past } from "./Past.ts"
import type { Plan } from "./Plan.ts"
import type { Happening } from "./Happening.ts"
import type { Moment } from "./When.ts"

export interface Situation extends Moment {
  readonly plan: Plan
  readonly past: Past
  readonly peers: ReadonlyArray<Peer>
  /** This Pi's id. A print run has one too, but is not among the peers. */
  readonly me: string
  readonly settings: WakeupSettings
  /** What is wrong with the settings or the history file. */
  readonly warnings: ReadonlyArray<string>
  /** Where the `project` of each entry leads. A folder that is gone has no place. */
  readonly places: ReadonlyMap<string, Place | undefined>
  readonly home: string
}

/** Entries to write to the plan, and records for history. */
export interface Change<A> {
  readonly result: A
  readonly put?: ReadonlyArray<Entry>
  readonly log?: ReadonlyArray<Happening>
}
