// What a live Pi publishes about itself. Ownership and routing are computed from these.
import * as Schema from "effect/Schema"
import type { Place } from "./Place.ts"

export const Peer = Schema.Struct({
  id: Schema.String,
  pid: Schema.Int,
  /** By real path. */
  cwd: Schema.String,
  project: Schema.optional(Schema.String),
  session: Schema.String,
  /** Sessions that it had open before, oldest first. */
  left: Schema.Array(Schema.Struct({ session: Schema.String, atMs: Schema.Finite })),
  delivers: Schema.Literals(["all", "own", "none"]),
  stopped: Schema.Boolean,
  /** When it opened, and when it last claimed ownership (0 for never). Both outrank every earlier one. */
  openedMs: Schema.Finite,
  claimedMs: Schema.Finite,
})
export type Peer = typeof Peer.Type

const REMEMBERED_SESSIONS = 50

/** The time now, or later if a clock that was set back makes that necessary to come after every other Pi. */
export const outranking = (peers: ReadonlyArray<Peer>, nowMs: number): number =>
  Math.max(nowMs, ...peers.map((peer) => Math.max(peer.openedMs, peer.claimedMs) + 1))

/** A Pi that has opened a session. One that counted as closed comes back as the youngest, but stays stopped. */
export const inSession = (
  before: Peer | undefined,
  opened: Pick<Peer, "id" | "pid" | "session" | "delivers">,
  place: Place,
  rank: number,
): Peer => {
  const standing = before && before.delivers !== "none" ? before : { openedMs: rank, claimedMs: 0 }
  const left = before ? [...before.left, { session: before.session, atMs: rank }] : []
  return {
    ...opened,
    cwd: place.folder,
    project: place.project,
    left: left.slice(-REMEMBERED_SESSIONS),
    stopped: before?.stopped ?? false,
    openedMs: standing.openedMs,
    claimedMs: standing.claimedMs,
  }
}
