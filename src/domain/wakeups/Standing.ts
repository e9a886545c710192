// Where each open entry stands. The scheduler acts on this, and `check`, the agenda and the footer tell it.
import type { Peer } from "../Peer.ts"
import { type Brake, brakeIn } from "./Brakes.ts"
import { dueMs, type Entry, expiry } from "./Entry.ts"
import { delivererOf, placeOf, runnerOf } from "./Routing.ts"
import type { Situation } from "./Situation.ts"

export type Standing = { readonly entry: Entry; readonly deliverer: Peer | undefined } & (
  | { readonly _tag: "Running"; readonly runner: Peer | undefined }
  /** `[~]` with no runner: it is never resent, and waits for `wakeup done`. */
  | { readonly _tag: "Unclosed" }
  | { readonly _tag: "Paused" }
  | { readonly _tag: "Later" }
  | { readonly _tag: "Expired"; readonly reason: string }
  | { readonly _tag: "FolderGone" }
  /** No Pi is open that may deliver it. */
  | { readonly _tag: "Stranded" }
  | { readonly _tag: "Held"; readonly brake: Brake }
  /** With `autoClose` off, behind an answered entry. */
  | { readonly _tag: "Behind"; readonly index: number }
  /** Only its condition, or its Pi being busy, can still delay it. */
  | { readonly _tag: "Due" }
)

/** The project whose unattended runs a run of this entry counts among. */
export const brakeProject = (entry: Entry, deliverer: Peer | undefined, situation: Situation): string =>
  (entry.project === undefined ? deliverer?.project : placeOf(entry, situation)?.project) ?? ""

export const brakeOn = (entry: Entry, deliverer: Peer | undefined, situation: Situation): Brake | undefined =>
  brakeIn(situation, [brakeProject(entry, deliverer, situation)])

/** History knows of a run even when a stale save has wiped its claim. */
export const liveRunner = (entry: Entry, situation: Situation): Peer | undefined => {
  const last = situation.past.trails.get(entry.index)?.runs.at(-1)
  return runnerOf(last?.end ? undefined : last?.start?.run, situation)
}

export const bySoonest = (a: Entry, b: Entry): number => dueMs(a) - dueMs(b) || a.index - b.index

/** Soonest first. */
export const standings = (
  situation: Situation,
  entries: ReadonlyArray<Entry> = situation.plan.open,
): Array<Standing> => {
  const { plan, nowMs, settings } = situation
  const routes = new Map<string, Peer | undefined>()
  const route = (entry: Entry): Peer | undefined => {
    const address = `${entry.background} ${entry.session} ${entry.project}`
    if (!routes.has(address)) routes.set(address, delivererOf(entry, situation))
    return routes.get(address)
  }
  const unclosed = settings.autoClose ? [] : plan.open.filter((entry) => entry.status === "running" && !entry.runner)

  return entries.toSorted(bySoonest).map((entry): Standing => {
    const deliverer = route(entry)
    const runner = liveRunner(entry, situation)
    if (runner || (entry.status === "running" && entry.runner)) return { _tag: "Running", entry, deliverer, runner }
    if (entry.status === "running") return { _tag: "Unclosed", entry, deliverer }
    if (entry.paused !== undefined) return { _tag: "Paused", entry, deliverer }
    if (dueMs(entry) > nowMs) return { _tag: "Later", entry, deliverer }
    if (entry.project !== undefined && !placeOf(entry, situation)) return { _tag: "FolderGone", entry, deliverer }
    if (!deliverer) return { _tag: "Stranded", entry, deliverer }
    const brake = brakeOn(entry, deliverer, situation)
    if (brake) return { _tag: "Held", entry, deliverer, brake }
    const reason = expiry(entry, nowMs)
    if (reason) return { _tag: "Expired", entry, deliverer, reason }
    const ahead = entry.background ? undefined : unclosed.find((other) => route(other) === deliverer)
    return ahead ? { _tag: "Behind", entry, deliverer, index: ahead.index } : { _tag: "Due", entry, deliverer }
  })
}
