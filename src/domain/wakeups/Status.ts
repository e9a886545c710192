// Where each open entry stands: which Pi delivers it, what it waits for, and how the footer says so.
import { choose, isInside, ownerOf, type Peer, peerRunning, type Place } from "../Peer.ts"
import { dueMs, type Entry } from "../plan/Entry.ts"
import { type Plan, PLAN_FILE } from "../plan/Plan.ts"
import { isHourlyOrRarer } from "../plan/Rule.ts"
import { type Brake, brakeOn, type RunCount } from "../runs/Budget.ts"
import { type Outage, runKey } from "../runs/HistoryRecord.ts"
import { inboxCounts } from "../runs/Inbox.ts"
import { outageFooter, outageOf, type Wait, waitOf } from "../runs/Outage.ts"
import { brief, plural } from "../Text.ts"
import type { FooterItem } from "../View.ts"
import { expiryAfterWait, isWaiting, waitState } from "../waits/WaitState.ts"
import type { Snapshot } from "./Snapshot.ts"

export const placeOf = (entry: Entry, { places }: Snapshot): Place | undefined =>
  entry.project === undefined ? undefined : places.get(entry.project)

/** Whether a Pi that works in `cwd` is in this place's project or, for a folder in no project, in that folder. */
const isAt = (pi: Pick<Peer, "cwd" | "project">, place: Place): boolean =>
  pi.project === place.project && isInside(pi.cwd, place.project ?? place.folder)

/** The conversation that a request comes from. */
export interface Origin extends Place {
  readonly session: string
}

/** Whether the model in this conversation may see and change the entry. */
export const belongsTo = (entry: Entry, origin: Origin, snapshot: Snapshot): boolean => {
  const place = placeOf(entry, snapshot)
  const pi = { cwd: origin.folder, project: origin.project }
  return entry.project === undefined || entry.session === origin.session || (place !== undefined && isAt(pi, place))
}

export const delivererOf = (entry: Entry, snapshot: Snapshot): Peer | undefined => {
  const place = placeOf(entry, snapshot)
  const peers = snapshot.peers.filter((peer) => !peer.stopped && peer.delivers !== "none")
  const owner = ownerOf(peers)
  const host = entry.background ? (owner ?? choose(peers, ({ runsDue }) => (runsDue ? 0 : undefined))) : undefined
  const inItsSession = choose(peers, (peer) => (peer.session === entry.session && !peer.runsDue ? 0 : undefined))
  if (entry.project === undefined) return inItsSession ?? owner ?? host
  // If the folder is away, the owner gets the entry so that somebody tells the user.
  if (!place) return owner ?? host
  if (inItsSession && isInside(inItsSession.cwd, place.project ?? place.folder)) return inItsSession

  // In its project: the Pi that last had its session, then the owner, then any other.
  const local = choose(peers, (peer) => {
    if (peer.delivers !== "all" || !isAt(peer, place)) return undefined
    const left = peer.left.findLast(({ session }) => session === entry.session)
    return left ? -left.atMs : peer === owner ? 0 : 1
  })
  return local ?? host
}

export type EntryStatus = { readonly entry: Entry; readonly deliverer: Peer | undefined } & (
  | { readonly _tag: "Running"; readonly peer: Peer | undefined }
  /** `[~]` with no run: it was answered, is never sent again, and waits for `wakeup done`. */
  | { readonly _tag: "Unclosed" }
  | { readonly _tag: "Paused" }
  | { readonly _tag: "Later" }
  | { readonly _tag: "Expired"; readonly reason: string }
  /** Its folder is missing, as on a drive that is not mounted. */
  | { readonly _tag: "FolderAway" }
  /** No Pi is open that may deliver it. */
  | { readonly _tag: "Stranded" }
  | { readonly _tag: "Held"; readonly brake: Brake }
  /** With `autoClose` off, it waits until the `Unclosed` entry with this index is closed. */
  | { readonly _tag: "Behind"; readonly index: number }
  /** Only its wait, its provider, a busy chat or the lack of a worker can still delay it. */
  | { readonly _tag: "Due"; readonly isWaiting: boolean; readonly wait: Wait | undefined }
)

export const outageFor = (entry: Entry, deliverer: Peer | undefined, { history }: Snapshot): Outage | undefined =>
  outageOf(history.outages, entry.model ?? deliverer?.model)

/** The count that a run of this entry adds to. None for a routine: an hourly or rarer repeat that no run booked. */
export const countsOf = (entry: Entry, deliverer: Peer | undefined, snapshot: Snapshot): Array<RunCount> => {
  if (entry.rule && isHourlyOrRarer(entry.rule) && !snapshot.history.booked.has(entry.index)) return []
  const project = entry.project === undefined ? deliverer?.project : placeOf(entry, snapshot)?.project
  return [{ of: "wake-ups", project: project ?? "" }]
}

/** Asks history, which knows of a run even when a stale save has wiped its claim from the plan. */
export const peerRunningEntry = (entry: Entry, { history, peers }: Snapshot): Peer | undefined => {
  const last = history.entries.get(entry.index)?.runs.at(-1)
  return peerRunning(last?.end ? undefined : last?.start?.run, peers)
}

export const bySoonest = (a: Entry, b: Entry): number => dueMs(a) - dueMs(b) || a.index - b.index

/** Soonest first. */
export const statuses = (
  snapshot: Snapshot,
  entries: ReadonlyArray<Entry> = snapshot.plan.open,
): Array<EntryStatus> => {
  const { plan, history, nowMs, settings } = snapshot
  const routes = new Map<string, Peer | undefined>()
  const route = (entry: Entry): Peer | undefined => {
    const address = `${entry.background} ${entry.session} ${entry.project}`
    if (!routes.has(address)) routes.set(address, delivererOf(entry, snapshot))
    return routes.get(address)
  }
  const unclosed = settings.autoClose ? [] : plan.open.filter((entry) => entry.status === "running" && !entry.runId)

  return entries.toSorted(bySoonest).map((entry): EntryStatus => {
    const deliverer = route(entry)
    const peer = peerRunningEntry(entry, snapshot)
    if (peer || (entry.status === "running" && entry.runId)) return { _tag: "Running", entry, deliverer, peer }
    if (entry.status === "running") return { _tag: "Unclosed", entry, deliverer }
    if (entry.paused !== undefined) return { _tag: "Paused", entry, deliverer }
    if (dueMs(entry) > nowMs) return { _tag: "Later", entry, deliverer }
    if (entry.project !== undefined && !placeOf(entry, snapshot)) return { _tag: "FolderAway", entry, deliverer }
    if (!deliverer) return { _tag: "Stranded", entry, deliverer }
    const brake = brakeOn(snapshot, countsOf(entry, deliverer, snapshot))
    if (brake) return { _tag: "Held", entry, deliverer, brake }
    const reason = expiryAfterWait(entry, waitState(entry, history), nowMs)
    if (reason) return { _tag: "Expired", entry, deliverer, reason }
    const ahead = entry.background ? undefined : unclosed.find((other) => route(other) === deliverer)
    if (ahead) return { _tag: "Behind", entry, deliverer, index: ahead.index }
    const wait = waitOf(outageFor(entry, deliverer, snapshot), runKey(entry), nowMs)
    return { _tag: "Due", entry, deliverer, isWaiting: isWaiting(entry, history), wait }
  })
}

/** The outages that these entries wait for. */
export const outagesIn = (some: ReadonlyArray<EntryStatus>): Array<Outage> => [
  ...new Set(some.flatMap((status) => (status._tag === "Due" && status.wait?.outage) || [])),
]

const MAX_PROBLEMS = 5
const COMING: ReadonlyArray<EntryStatus["_tag"]> = ["Later", "Due", "Behind"]

/** The brake that holds one of these entries, or will hold the next. The user must know before they walk away. */
export const brakeAhead = (some: ReadonlyArray<EntryStatus>, snapshot: Snapshot): Brake | undefined => {
  const next = some.find(({ _tag }) => _tag === "Held") ?? some.find(({ _tag }) => _tag === "Later")
  return next && brakeOn(snapshot, countsOf(next.entry, next.deliverer, snapshot))
}

/** The footer's item for this Pi. */
export const wakeupFooter = (snapshot: Snapshot, all: ReadonlyArray<EntryStatus>): FooterItem | undefined => {
  const { peers, me } = snapshot
  const isOwner = ownerOf(peers)?.id === me
  const mine = all.filter(({ deliverer }) => deliverer?.id === me)
  const text = isOwner ? "wakeup" : "⏰"
  const stranded = isOwner ? all.filter(({ _tag }) => _tag === "Stranded").length : 0
  const after = stranded > 0 ? `· ${stranded} due elsewhere` : undefined
  const brake = brakeAhead(mine, snapshot)
  if (brake) return { text: `${text} held: ${brake.limit}`, after, tone: "warning" }
  const [outage] = outagesIn(mine)
  if (outage) return { ...outageFooter(text, outage), after }

  // A wait can last for a day, and should not hide the countdown to what comes meanwhile.
  const waits = (status: EntryStatus): boolean => status._tag === "Due" && status.isWaiting
  const next = mine.find((status) => COMING.includes(status._tag) && !waits(status))
  if (next) return { text, dueMs: dueMs(next.entry), after }
  if (mine.some(waits)) return { text: `${text} [waiting]`, after }
  return isOwner ? { text, after } : undefined
}

/** The footer's counts, of all projects. What matters most comes first, since a narrow terminal cuts the end. */
export const countsFooter = ({ history }: Snapshot, all: ReadonlyArray<EntryStatus>): FooterItem | undefined => {
  const { needsYou, others } = inboxCounts(history)
  const having = (tag: EntryStatus["_tag"]): number => all.filter(({ _tag }) => _tag === tag).length
  const counts = { "needs you": needsYou, new: others, paused: having("Paused"), running: having("Running") }
  const text = Object.entries(counts)
    .flatMap(([name, count]) => (count > 0 ? [`${count} ${name}`] : []))
    .join(" · ")
  return text ? { text, tone: needsYou > 0 ? "warning" : others > 0 ? "accent" : "dim" } : undefined
}

export const problemLine = ({ line, cause, text }: Plan["problems"][number]): string =>
  `${PLAN_FILE} line ${line}: ${cause}${text && ` The entry is kept, and does not fire. The line: ${brief(text, 60)}`}`

/** The notices whose cause lasts. Each has a key that stays the same while its cause does, so that it is told once. */
export const lastingNotices = (snapshot: Snapshot, all: ReadonlyArray<EntryStatus>): Map<string, string> => {
  const { plan, peers, me, warnings } = snapshot
  const notices = new Map(warnings.map((warning) => [warning, warning]))
  const mine = all.filter(({ deliverer }) => deliverer?.id === me)
  const brake = brakeAhead(mine, snapshot)
  if (brake) notices.set(brake.limit, `Wake-ups are held: ${brake.reason}.`)
  for (const { entry } of mine.filter(({ _tag }) => _tag === "FolderAway").toReversed()) {
    notices.set(`away ${entry.project}`, `Wake-up #${entry.index} waits until its folder ${entry.project} is back.`)
  }
  const owner = ownerOf(peers)
  if (owner ? owner.id !== me : !snapshot.self?.runsDue) return notices

  for (const problem of plan.problems.slice(0, MAX_PROBLEMS))
    notices.set(problem.text + problem.cause, problemLine(problem))
  if (plan.problems.length > MAX_PROBLEMS) {
    notices.set(
      "more",
      `${PLAN_FILE} has ${plural(plan.problems.length - MAX_PROBLEMS, "more problem")}. See /wakeup check.`,
    )
  }
  if (!owner) return notices
  const stranded = Map.groupBy(
    all.filter(({ _tag }) => _tag === "Stranded"),
    ({ entry }) => entry.project,
  )
  for (const [project, waiting] of stranded) {
    const which = brief(waiting.map(({ entry }) => `#${entry.index}`).join(", "), 40)
    notices.set(
      `stranded ${project}`,
      `Due in ${project}, where no Pi is open: wake-up ${which}. Open Pi there, or see /wakeup.`,
    )
  }
  return notices
}

/** What is due, paused or held, for the one notice at start. */
export const greeting = ({ me, peers }: Snapshot, all: ReadonlyArray<EntryStatus>): string | undefined => {
  const isOwner = ownerOf(peers)?.id === me
  const mine = all.filter(({ deliverer }) => (deliverer ? deliverer.id === me : isOwner))
  const counts: Record<string, ReadonlyArray<EntryStatus["_tag"]>> = {
    due: ["Due", "Behind", "Stranded", "FolderAway"],
    paused: ["Paused"],
    held: ["Held"],
    "not closed": ["Unclosed"],
  }
  const parts = Object.entries(counts).flatMap(([word, tags]) => {
    const count = mine.filter(({ _tag }) => tags.includes(_tag)).length
    return count > 0 ? [`${count} ${word}`] : []
  })
  return parts.length > 0 ? `Wake-ups: ${parts.join(", ")}. See /wakeup.` : undefined
}
