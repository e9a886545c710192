// What a live Pi publishes about itself. Ownership and routing are computed from these.
import * as Schema from "effect/Schema"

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
