// Delivers what is due. In a Pi that stays open, its loop runs for as long as its layer lives.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Peer } from "../domain/Peer.ts"
import type { Entry } from "../domain/plan/Entry.ts"
import type { Snapshot } from "../domain/wakeups/Snapshot.ts"
import type { EntryStatus } from "../domain/wakeups/Status.ts"

/** What one pass of the loop has found. */
export interface Pass {
  readonly snapshot: Snapshot
  readonly all: ReadonlyArray<EntryStatus>
}

/** What differs between the loop of a Pi that stays open and that of `--wakeup-run-due`, which must come to an end. */
export interface Overseer {
  /** Which entries' waits and runs may start. */
  readonly mayStart: (pass: Pass) => (index: number) => boolean
  /** The loop has done all that it can for now. */
  readonly beforeRest: (pass: Pass, hasRuns: boolean) => Effect.Effect<void, Error>
  /** Called once for each fault, while the loop goes on trying. `isLasting` says whether it still fails that way. */
  readonly onFault: (message: string, isLasting: Effect.Effect<boolean>) => Effect.Effect<void>
}

export class Scheduler extends Context.Service<
  Scheduler,
  {
    /**
     * Delivers this entry here as soon as Pi is free, whatever its time, address, condition or a brake say. It lapses if
     * the entry is paused or closed, or this Pi stops or changes its session, before that.
     */
    readonly runNow: (entry: Entry, self: Peer) => Effect.Effect<void>
    /** Runs the loop in a Pi that has no chat to deliver to, where it does not start by itself. */
    readonly runUnder: (overseer: Overseer) => Effect.Effect<never>
  }
>()("pi-rouse/services/Scheduler") {}
