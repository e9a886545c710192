// Which Pis are alive on this agent folder, and what each says about itself.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Stream from "effect/Stream"
import type { Peer } from "../domain/Peer.ts"
import { explain } from "../domain/Text.ts"

export class PeersError extends Schema.TaggedError<PeersError>()("PeersError", {
  folder: Schema.String,
  cause: Schema.Defect(),
}) {
  override get message(): string {
    return `Cannot tell which Pis are open: ${explain(this.cause)}`
  }
}

export class Peers extends Context.Service<
  Peers,
  {
    /** Names this Pi, and no other before or after it. */
    readonly id: string
    /** The live Pis as last seen, from memory. This one is among them from its first TUI or RPC session on. */
    readonly known: Effect.Effect<ReadonlyArray<Peer>>
    /** `known` now, and within 2 s of a Pi coming, changing or dying. */
    readonly changes: Stream.Stream<ReadonlyArray<Peer>>
    /** Returns once this Pi has joined them with a chat. A print run never does, and so reads and watches nothing unasked. */
    readonly awaitChat: Effect.Effect<void>
    /** Reads the peers again. A Pi that is missing from the result is dead, or has not started. */
    readonly refresh: Effect.Effect<ReadonlyArray<Peer>, PeersError>
    /** Makes this Pi the owner. */
    readonly claim: Effect.Effect<void, PeersError>
    /** Makes this Pi count as closed for wake-ups, until it claims. */
    readonly stop: Effect.Effect<void, PeersError>
  }
>()("pi-rouse/services/Peers") {}
