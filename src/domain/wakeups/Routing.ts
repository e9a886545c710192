// Who owns delivery, and which Pi delivers each entry. Every Pi computes the same answer from the same peers.
import type { Peer } from "../Peer.ts"
import { isInside, type Place } from "../Place.ts"
import type { Entry } from "./Entry.ts"
import type { Situation } from "./Situation.ts"

const byAge = (a: Peer, b: Peer): number => a.openedMs - b.openedMs || (a.id < b.id ? -1 : 1)

/** Oldest first. A stopped Pi counts as closed. */
const openPeers = (peers: ReadonlyArray<Peer>): Array<Peer> =>
  peers.filter((peer) => !peer.stopped && peer.delivers !== "none").sort(byAge)

/** The latest claim, else the Pi open longest. */
export const ownerOf = (peers: ReadonlyArray<Peer>): Peer | undefined =>
  openPeers(peers)
    .filter((peer) => peer.delivers === "all")
    .sort((a, b) => b.claimedMs - a.claimedMs)[0]

export const placeOf = (entry: Entry, { places }: Situation): Place | undefined =>
  entry.project === undefined ? undefined : places.get(entry.project)

/** Whether a Pi that works in `cwd` is in this place's project or, for a folder in no project, in that folder. */
const isAt = (pi: Pick<Peer, "cwd" | "project">, place: Place): boolean =>
  pi.project === place.project && isInside(pi.cwd, place.project ?? place.folder)

/** The conversation that a request comes from. */
export interface Origin extends Place {
  readonly session: string
}

/** Whether the model in this conversation may see and change the entry. */
export const belongsTo = (entry: Entry, origin: Origin, situation: Situation): boolean => {
  const place = placeOf(entry, situation)
  const pi = { cwd: origin.folder, project: origin.project }
  return entry.project === undefined || entry.session === origin.session || (place !== undefined && isAt(pi, place))
}

export const delivererOf = (entry: Entry, situation: Situation): Peer | undefined => {
  const place = placeOf(entry, situation)
  const peers = openPeers(situation.peers)
  const owner = ownerOf(peers)
  const holder = peers.find((peer) => peer.session === entry.session)
  if (entry.project === undefined) return holder ?? owner
  // The owner is left to pause an entry whose folder is gone.
  if (!place) return owner
  if (holder && isInside(holder.cwd, place.project ?? place.folder)) return holder

  const leftAt = (peer: Peer): number => peer.left.findLast(({ session }) => session === entry.session)?.atMs ?? 0
  const rank = (a: Peer, b: Peer): number => leftAt(b) - leftAt(a) || Number(b === owner) - Number(a === owner)
  const local = peers.filter((peer) => peer.delivers === "all" && isAt(peer, place)).sort(rank)[0]
  return local ?? (entry.background ? owner : undefined)
}

/** The id of the Pi that made this claim. */
export const peerOfRun = (runner: string): string => runner.slice(0, runner.lastIndexOf("."))

export const runnerOf = (runner: string | undefined, { peers }: Situation): Peer | undefined =>
  runner === undefined ? undefined : peers.find((peer) => peer.id === peerOfRun(runner))

/** This Pi, unless it is a print run or has not opened a session yet. */
export const selfIn = ({ peers, me }: Situation): Peer | undefined => peers.find((peer) => peer.id === me)
