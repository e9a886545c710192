// Where each open entry stands: whether it is due, and what it still waits for.
import { runningJobs } from "../history/Jobs.ts"
import { type Outage, outageOf } from "../history/Outages.ts"
import { isBooked } from "../history/Tallies.ts"
import type { RunCount } from "../history/Usage.ts"
import { type Peer, peerRunning } from "../Peer.ts"
import { dueMs, type Entry } from "../plan/Entry.ts"
import { isHourlyOrRarer } from "../plan/Rule.ts"
import { type Brake, brakeOn } from "../runs/Budget.ts"
import { type Backoff, backoffOf } from "../runs/Outage.ts"
import { entryKey } from "../runs/RunRecords.ts"
import { isAway, isHostsOwn, type Obstacle } from "../setup/Setup.ts"
import { expiryAfterWait, isWaiting, waitState } from "../waits/WaitState.ts"
import { type Leading, leadingOf } from "./Chains.ts"
import { delivererOf, placeOf } from "./Routing.ts"
import type { Snapshot } from "./Snapshot.ts"

export type EntryStatus = { readonly entry: Entry; readonly deliverer: Peer | undefined } & (
  | { readonly _tag: "Running"; readonly peer: Peer | undefined }
  /** `[~]` with no run: it was answered, is never sent again, and waits for `wakeup done`. */
  | { readonly _tag: "Unclosed" }
  | { readonly _tag: "Paused" }
  | { readonly _tag: "Later" }
  | { readonly _tag: "Expired"; readonly reason: string }
  | { readonly _tag: "Obstructed"; readonly obstacle: Obstacle }
  /** No Pi is open that may deliver it. */
  | { readonly _tag: "Stranded" }
  | { readonly _tag: "Braked"; readonly brake: Brake }
  /** With `autoClose` off, it waits until the `Unclosed` entry with this index is closed. */
  | { readonly _tag: "Behind"; readonly index: number }
  /** It waits for the job of the entry that it follows. */
  | ({ readonly _tag: "Following" } & Leading)
  /** Only its wait, its provider, a busy chat or the lack of a worker can still delay it. */
  | { readonly _tag: "Due"; readonly isWaiting: boolean; readonly backoff: Backoff | undefined }
)

export const outageFor = (entry: Entry, deliverer: Peer | undefined, snapshot: Snapshot): Outage | undefined => {
  const model = entry.background ? (entry.model ?? snapshot.outlooks.get(entry.index)?.model) : deliverer?.model
  return outageOf(snapshot.history.outages, model)
}

const obstacleFor = (
  { index }: Entry,
  deliverer: Peer | undefined,
  { outlooks, me }: Snapshot,
): Obstacle | undefined => {
  const obstacle = outlooks.get(index)?.obstacle
  return obstacle && isHostsOwn(obstacle) && deliverer?.id !== me ? undefined : obstacle
}

/**
 * The count of unattended runs that this entry's run adds to. That count is there to stop a runaway loop, so it leaves
 * out a one-off and an hourly or rarer repeat, unless another run scheduled it.
 */
export const countsOf = (entry: Entry, deliverer: Peer | undefined, snapshot: Snapshot): Array<RunCount> => {
  const isRare = !entry.rule || isHourlyOrRarer(entry.rule)
  if (isRare && !isBooked(snapshot.history.tallies, entry.index)) return []
  const project = entry.project === undefined ? deliverer?.project : placeOf(entry, snapshot)?.project
  return [{ of: "wake-ups", project: project ?? "" }]
}

/** The Pi that runs each entry. History knows of a run even after its entry was moved, which takes the claim off. */
export const runningPeers = ({ history, peers }: Snapshot): Map<number, Peer | undefined> =>
  new Map(
    runningJobs(history.jobs).flatMap(({ subject, run }) => {
      const peer = peerRunning(run?.start.run, peers)
      return peer && subject.kind === "wakeup" ? [[subject.index, peer] as const] : []
    }),
  )

export const bySoonest = (a: Entry, b: Entry): number => dueMs(a) - dueMs(b) || a.index - b.index

/** Soonest first. */
export const statuses = (
  snapshot: Snapshot,
  entries: ReadonlyArray<Entry> = snapshot.plan.open,
): Array<EntryStatus> => {
  const { plan, history, nowMs, settings } = snapshot
  const running = runningPeers(snapshot)
  const routes = new Map<string, Peer | undefined>()
  const route = (entry: Entry): Peer | undefined => {
    const address = `${entry.background} ${entry.session} ${entry.project}`
    if (!routes.has(address)) routes.set(address, delivererOf(entry, snapshot))
    return routes.get(address)
  }
  const unclosed = settings.autoClose ? [] : plan.open.filter((entry) => entry.status === "running" && !entry.runId)

  return entries.toSorted(bySoonest).map((entry): EntryStatus => {
    const deliverer = route(entry)
    const peer = running.get(entry.index)
    if (peer || (entry.status === "running" && entry.runId)) return { _tag: "Running", entry, deliverer, peer }
    if (entry.status === "running") return { _tag: "Unclosed", entry, deliverer }
    if (entry.paused !== undefined) return { _tag: "Paused", entry, deliverer }
    if (dueMs(entry) > nowMs) return { _tag: "Later", entry, deliverer }
    const obstacle = obstacleFor(entry, deliverer, snapshot)
    if (obstacle && isAway(obstacle)) return { _tag: "Obstructed", entry, deliverer, obstacle }
    if (!deliverer) return { _tag: "Stranded", entry, deliverer }
    const brake = brakeOn(snapshot, countsOf(entry, deliverer, snapshot))
    if (brake) return { _tag: "Braked", entry, deliverer, brake }
    const reason = expiryAfterWait(entry, waitState(entry, history), nowMs)
    if (reason) return { _tag: "Expired", entry, deliverer, reason }
    const leading = leadingOf(entry, snapshot)
    if (leading) return { _tag: "Following", entry, deliverer, ...leading }
    if (obstacle) return { _tag: "Obstructed", entry, deliverer, obstacle }
    const ahead = entry.background ? undefined : unclosed.find((other) => route(other) === deliverer)
    if (ahead) return { _tag: "Behind", entry, deliverer, index: ahead.index }
    const backoff = backoffOf(outageFor(entry, deliverer, snapshot), entryKey(entry.index), nowMs)
    return { _tag: "Due", entry, deliverer, isWaiting: isWaiting(entry, history), backoff }
  })
}

export const deliveredHere = (all: ReadonlyArray<EntryStatus>, { me }: Snapshot): Array<EntryStatus> =>
  all.filter(({ deliverer }) => deliverer?.id === me)

/** The outages that these entries wait for. */
export const outagesIn = (some: ReadonlyArray<EntryStatus>): Array<Outage> => [
  ...new Set(some.flatMap((status) => (status._tag === "Due" && status.backoff?.outage) || [])),
]
