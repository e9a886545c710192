// Pi's agent folder, which every Pi on the machine shares: its locks, and news of changes to its files.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Latch from "effect/Latch"
import type * as Scope from "effect/Scope"
import type { LockError } from "./Lock.ts"

export class AgentFolder extends Context.Service<
  AgentFolder,
  {
    /** Holds one lock for each live Pi, and its peer file. */
    readonly peersFolder: string
    /** Holds the lock for writing one of the shared files until the scope closes. Fails if its holder is stuck for 5 s. */
    readonly lock: (file: "plan" | "history" | "owner") => Effect.Effect<void, LockError, Scope.Scope>
    /** Opens the latch now, and whenever the plan, history or the settings may have changed. */
    readonly watchFiles: (nudge: Latch.Latch) => Effect.Effect<never>
    /** Opens those latches after a write of this Pi's own, which must not depend on a file event. */
    readonly announceWrite: Effect.Effect<void>
    /** As `watchFiles`, for the folder of the peers. */
    readonly watchPeers: (nudge: Latch.Latch) => Effect.Effect<never>
  }
>()("pi-rouse/services/AgentFolder") {}
