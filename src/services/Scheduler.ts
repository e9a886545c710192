// Delivers what is due, for as long as its layer lives.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Peer } from "../domain/Peer.ts"
import type { Entry } from "../domain/plan/Entry.ts"
import { PeersError } from "./Peers.ts"
import { Refused } from "./Wakeups.ts"

export class Scheduler extends Context.Service<
  Scheduler,
  {
    /**
     * Delivers this entry here as soon as Pi is free, whatever its time, address, condition or a brake say. It lapses if
     * the entry is paused or closed, or this Pi stops or changes its session, before that.
     */
    readonly runNow: (entry: Entry, self: Peer) => Effect.Effect<void>
    /** For `--wakeup-run-due`: returns when what was due is over. Gives the time until which the plan needs no look. */
    readonly runDue: Effect.Effect<number, PeersError | Refused>
  }
>()("pi-rouse/services/Scheduler") {}
