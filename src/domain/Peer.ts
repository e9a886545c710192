// Where each live Pi is, what it publishes about itself, and which of them acts. Every Pi computes the same choice.
import * as Schema from "effect/Schema"
import type { Place } from "./Paths.ts"

export const Peer = Schema.Struct({
  /** The form of the plan that it can read. */
  planFormat: Schema.optional(Schema.Int),
  id: Schema.String,
  pid: Schema.Int,
  /** By real path. */
  cwd: Schema.String,
  project: Schema.optional(Schema.String),
  session: Schema.String,
  /** Sessions that it had open before, oldest first. */
  left: Schema.Array(Schema.Struct({ session: Schema.String, atMs: Schema.Finite })),
  delivers: Schema.Literals(["all", "own", "background", "none"]),
  stopped: Schema.Boolean,
  /** Set by the Pi that reads this peer, since a suspended process cannot say so. */
  isSuspended: Schema.optional(Schema.Boolean),
  /** The model of its chat, as `provider/id`. */
  model: Schema.optional(Schema.String),
  /** When it opened, and when it last claimed ownership (0 for never). See `timeAfterAll`. */
  openedMs: Schema.Finite,
  claimedMs: Schema.Finite,
})
export type Peer = typeof Peer.Type

/** Format 2 gave entries their ids. A Pi that names no format reads only format 1. */
const PLAN_FORMAT = 2
const REMEMBERED_SESSIONS = 50
const NOWHERE: Place = { folder: "", project: undefined }

/** The time now, or a later one if the clock was set back, so that these times always sort in the order of events. */
export const timeAfterAll = (peers: ReadonlyArray<Peer>, nowMs: number): number =>
  Math.max(nowMs, ...peers.map((peer) => Math.max(peer.openedMs, peer.claimedMs) + 1))

/** A Pi that has opened a session. If it had counted as closed, it comes back as the youngest, but stays stopped. */
export const inSession = (
  before: Peer | undefined,
  opened: Pick<Peer, "id" | "pid" | "session" | "delivers">,
  place: Place,
  atMs: number,
): Peer => {
  const { openedMs, claimedMs } = before && before.delivers !== "none" ? before : { openedMs: atMs, claimedMs: 0 }
  const left = (before ? [...before.left, { session: before.session, atMs }] : []).slice(-REMEMBERED_SESSIONS)
  const { folder: cwd, project } = place
  return { stopped: false, ...before, ...opened, cwd, project, left, openedMs, claimedMs, planFormat: PLAN_FORMAT }
}

/** Stands for a live Pi whose file cannot be read, as a later version's: its runs go on, and it is given no new ones. */
export const unreadablePeer = (id: string): Peer =>
  inSession(undefined, { id, pid: Number.parseInt(id) || 0, session: "", delivers: "none" }, NOWHERE, 0)

export const isOutdated = ({ planFormat = 1 }: Peer): boolean => planFormat < PLAN_FORMAT

/** A Pi that cannot read the plan delivers nothing, whatever it says of itself. */
export const asItActs = (peer: Peer): Peer => (isOutdated(peer) ? { ...peer, delivers: "none" } : peer)

/** The one way to choose which Pi acts: the lowest rank wins, and of equals the Pi open longest. No rank means never. */
export const choose = (peers: ReadonlyArray<Peer>, rank: (peer: Peer) => number | undefined): Peer | undefined =>
  peers
    .filter((peer) => rank(peer) !== undefined)
    .sort((a, b) => (rank(a) ?? 0) - (rank(b) ?? 0) || a.openedMs - b.openedMs || (a.id < b.id ? -1 : 1))[0]

/** The Pi that delivers entries with no address: the latest to claim that, else the one open longest. */
export const ownerOf = (peers: ReadonlyArray<Peer>): Peer | undefined =>
  choose(peers, (peer) => (peer.delivers === "all" && !peer.stopped ? -peer.claimedMs : undefined))

/** A run's id is the id of its Pi, a dot, and a count. */
export const peerIdOf = (runId: string): string => runId.slice(0, runId.lastIndexOf("."))

/** The Pi that began this run, if it is still alive. */
export const peerRunning = (runId: string | undefined, peers: ReadonlyArray<Peer>): Peer | undefined =>
  runId === undefined ? undefined : peers.find((peer) => peer.id === peerIdOf(runId))
