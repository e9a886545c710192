// What becomes of an entry when its run has ended, and of one that a stale save has set back to a slot that is over.
import type { WakeupSettings } from "../Settings.ts"
import { brief } from "../View.ts"
import { tooDear } from "./Brakes.ts"
import { closed, type Entry, movedOn, released } from "./Entry.ts"
import { isFailure, MAX_TRIES, type Trail, usesSlot } from "./Past.ts"
import type { Ended } from "./Happening.ts"
import { ceilToSecond, formatDuration, MINUTE_MS, SECOND_MS } from "./Time.ts"
import { markOf } from "../Fingerprint.ts"

const RETRY_DELAYS_MS = [MINUTE_MS, 5 * MINUTE_MS]
const MAX_FAILED_SLOTS = 3

export interface Settled {
  readonly entry: Entry
  readonly notice?: string
}

export const paused = (entry: Entry, reason: string): Required<Settled> => ({
  entry: { ...entry, paused: reason, retry: undefined },
  notice: `Wake-up #${entry.index} is paused: ${reason}\n/wakeup resume ${entry.index} lets it run again.`,
})

/** `entry` still names the run that `end` ends as its runner. */
export const settled = (entry: Entry, end: Ended, trail: Trail | undefined, settings: WakeupSettings): Settled => {
  const name = `Wake-up #${entry.index}`
  const error = brief(end.detail ?? "", 240)
  const isAnotherJob = entry.slotMs !== end.slotMs || (!entry.rule && markOf(entry.action) !== end.mark)
  if (isAnotherJob || end.ending === "unsent") return { entry: released(entry) }
  if (end.extra)
    return { entry: released(entry), notice: end.ending === "done" ? undefined : `${name} ${end.ending}. ${error}` }
  // Nobody in a worker could call `done`.
  if (end.ending === "done" && !settings.autoClose && !entry.background)
    return { entry: { ...entry, runner: undefined, retry: undefined } }

  // Only an answered run leaves the slots that passed meanwhile to be made up, or Esc would bring the next at once.
  const throughMs = end.ending === "done" ? end.throughMs : Math.max(end.throughMs, end.atMs)
  const next = usesSlot(end) ? movedOn(entry, throughMs, 1) : released(entry)
  if (end.ending === "done") {
    const isTooDear = next.status !== "done" && (end.usd ?? 0) > settings.maxDailyUsd
    return isTooDear ? paused(next, tooDear(end.usd ?? 0, settings.maxDailyUsd)) : { entry: next }
  }
  if (next.status === "done")
    return { entry: next, notice: `${name} has had its last run, which ended as ${end.ending}. ${error}` }
  if (end.ending === "stopped") return paused(next, error)
  if (!isFailure(end)) return usesSlot(end) ? { entry: next } : paused(next, "interrupted")

  const tries = end.try ?? 1
  if (tries < MAX_TRIES) {
    const delayMs = end.ending === "died" ? 0 : (RETRY_DELAYS_MS[tries - 1] ?? 0)
    const atMs = delayMs > 0 ? ceilToSecond(end.atMs + delayMs) : end.atMs - (end.atMs % SECOND_MS)
    const notice = `${name} failed, and is tried again${delayMs > 0 ? ` in ${formatDuration(delayMs)}` : ""}: ${error}`
    return { entry: { ...next, retry: { tries, atMs } }, notice }
  }
  if (!end.repeat) return paused(next, `failed ${MAX_TRIES} times: ${error}`)
  // A remainder, so that a repeat which was resumed by hand gets three more slots.
  if ((trail?.failedInARow ?? 1) % MAX_FAILED_SLOTS === 0)
    return paused(next, `${MAX_FAILED_SLOTS} slots in a row failed: ${error}`)
  return { entry: next, notice: `${name} failed ${MAX_TRIES} times, and waits for its next slot: ${error}` }
}

/** What ended the entry's slot, if it is over. With another action, a one-off is another job. */
const endOf = (entry: Entry, trail: Trail, nowMs: number): Ended | undefined => {
  const { lastOver } = trail
  const isCancelled = lastOver?.ending === "cancelled" && trail.given.has(entry.slotMs)
  const end = isCancelled ? lastOver : trail.over.get(entry.slotMs)
  if (!entry.rule) return end?.mark === markOf(entry.action) ? end : undefined
  // Missed slots, and those at which a condition was false, have no record of their own.
  const isBehind =
    lastOver !== undefined && entry.slotMs <= Math.min(lastOver.throughMs, lastOver.atMs) && lastOver.atMs <= nowMs
  return end ?? (isBehind ? lastOver : undefined)
}

/** The entry as it was before an editor saved an older version over it. The same entry, if none did. */
export const caughtUp = (entry: Entry, trail: Trail | undefined, nowMs: number): Entry => {
  const end = trail && endOf(entry, trail, nowMs)
  if (!trail || !end) return entry
  // Answered, and waiting for `wakeup done`.
  if (entry.status === "running" && entry.runner === undefined && end.ending === "done") return entry

  const counted = [...trail.over.values()].filter(
    ({ slotMs, ending }) => slotMs >= entry.slotMs && ending !== "skipped",
  )
  const last = trail.over.get(trail.lastSlotMs)
  if (last?.ending === "cancelled") return closed(entry)
  if (last) {
    const next = movedOn({ ...entry, slotMs: last.slotMs }, last.throughMs, 0)
    // It is where it should be: a repeat that was moved back comes to its later slots afresh.
    if (next.status !== "done" && next.slotMs === entry.slotMs) return entry
    return movedOn({ ...entry, slotMs: last.slotMs }, last.throughMs, counted.length)
  }
  if (trail.lastSlotMs === entry.slotMs) return entry
  const times = entry.times === undefined ? undefined : Math.max(1, entry.times - counted.length)
  return { ...released(entry), slotMs: trail.lastSlotMs, times, retry: undefined }
}
