// Which Pis are alive on this agent folder, and what each says about itself.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { PlatformError } from "effect/PlatformError"
import type * as PubSub from "effect/PubSub"
import type * as Scope from "effect/Scope"
import type { Peer } from "../domain/Peer.ts"
import type { LockError } from "./Lock.ts"

export class Peers extends Context.Service<
  Peers,
  {
    /** Names this Pi, and no other before or after it. */
    readonly id: string
    /** The live Pis as last seen, from memory. This one is among them from its first TUI or RPC session on. */
    readonly known: Effect.Effect<ReadonlyArray<Peer>>
    /** Looks again. A Pi that is missing from the result is dead, or has not started. */
    readonly refresh: Effect.Effect<ReadonlyArray<Peer>, PlatformError | LockError>
    /** Signals when `known` changes: within 2 s of a Pi coming, changing or dying. */
    readonly subscribe: Effect.Effect<PubSub.Subscription<void>, never, Scope.Scope>
    /** Makes this Pi the owner. */
    readonly claim: Effect.Effect<void, PlatformError | LockError>
    /** Makes this Pi count as closed for wake-ups, until it claims. */
    readonly stop: Effect.Effect<void, PlatformError | LockError>
  }
>()("pi-rouse/services/Peers") {}
