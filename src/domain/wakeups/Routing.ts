// Where an entry belongs, and which Pi delivers it.
import { isInside, type Place } from "../Paths.ts"
import { choose, ownerOf, type Peer } from "../Peer.ts"
import type { Entry } from "../plan/Entry.ts"
import type { Snapshot } from "./Snapshot.ts"

export const placeOf = (entry: Entry, { places }: Snapshot): Place | undefined =>
  entry.project === undefined ? undefined : places.get(entry.project)

/** Each project has one worker at a time. This is the project whose worker the entry takes when `host` runs it. */
export const workerFolder = (entry: Entry, host: Peer, snapshot: Snapshot): string =>
  placeOf(entry, snapshot)?.folder ?? host.project ?? host.cwd

/** Whether a Pi that works in `cwd` is in this place's project or, for a folder in no project, in that folder. */
export const isAt = (pi: Pick<Peer, "cwd" | "project">, place: Place): boolean =>
  pi.project === place.project && isInside(pi.cwd, place.project ?? place.folder)

/** The conversation that a request comes from. */
export interface Origin extends Place {
  readonly session: string
  /** What is checked out there, and the mark of that repository. */
  readonly branch?: string | undefined
  readonly repository?: string | undefined
  /** With its thinking level. */
  readonly model?: string | undefined
}

/** Whether the model in this conversation may see and change the entry. */
export const belongsTo = (entry: Entry, origin: Origin, snapshot: Snapshot): boolean => {
  const place = placeOf(entry, snapshot)
  const pi = { cwd: origin.folder, project: origin.project }
  return entry.project === undefined || entry.session === origin.session || (place !== undefined && isAt(pi, place))
}

const openPiFor = (entry: Entry, snapshot: Snapshot): Peer | undefined => {
  const place = placeOf(entry, snapshot)
  const peers = snapshot.peers.filter(({ stopped, delivers }) => !stopped && (delivers === "all" || delivers === "own"))
  const owner = ownerOf(peers)
  const inItsSession = choose(peers, (peer) => (peer.session === entry.session ? 0 : undefined))
  if (entry.project === undefined) return inItsSession ?? owner
  // If the folder is away, the owner gets the entry so that somebody tells the user.
  if (!place) return owner
  if (inItsSession && isInside(inItsSession.cwd, place.project ?? place.folder)) return inItsSession

  // In its project: the Pi that last had its session, then the owner, then any other.
  const local = choose(peers, (peer) => {
    if (peer.delivers !== "all" || !isAt(peer, place)) return undefined
    const left = peer.left.findLast(({ session }) => session === entry.session)
    if (left) return -left.atMs
    return peer === owner ? 0 : 1
  })
  // A worker can run in any folder, so the owner hosts it for a project in which no Pi is open.
  return local ?? (entry.background ? owner : undefined)
}

/** The timer takes a background entry that no open Pi would, or that a suspended one cannot. */
export const delivererOf = (entry: Entry, snapshot: Snapshot): Peer | undefined => {
  const open = openPiFor(entry, snapshot)
  if (open && !open.isSuspended) return open
  const isTimer = ({ delivers, stopped, isSuspended }: Peer): boolean =>
    delivers === "background" && !stopped && !isSuspended
  return entry.background ? choose(snapshot.peers, (peer) => (isTimer(peer) ? 0 : undefined)) : undefined
}
