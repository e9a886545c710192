// Whether Pi should refresh the chat's prompt cache between two turns. Pi guesses when the next comes, and the plan knows.
import { reaches, spentUsd } from "../history/Usage.ts"
import { dueMs, type Entry, polls } from "../plan/Entry.ts"
import { checkKindOf } from "../plan/Wait.ts"
import { MINUTE_MS, SECOND_MS } from "../Time.ts"
import { giveUpMs } from "../waits/WaitState.ts"
import type { Snapshot } from "../wakeups/Snapshot.ts"
import { statuses } from "../wakeups/Status.ts"
import { brakeOn } from "./Budget.ts"

/** Pi makes no refresh between turns later than this after the last request. */
export const IDLE_LIMIT_MS = 30 * MINUTE_MS

/** How often Pi refreshes a cache that lasts this long. */
export const refreshIntervalMs = (lifetimeMs: number): number =>
  Math.floor(Math.min(0.9 * lifetimeMs, lifetimeMs - 10 * SECOND_MS))

/** A refresh that is due in an idle chat. */
export interface Refresh {
  readonly warmUsd: number
  /** What the next request costs more if the cache has gone by then. */
  readonly missUsd: number
  readonly lifetimeMs: number
  /** When the request was made that it repeats, and whether a run made that. */
  readonly requestMs: number
  readonly isAfterRun: boolean
  /** What the refreshes that we asked for have cost since. */
  readonly paidUsd: number
  /** Whether Pi would make it of its own accord. */
  readonly isPisChoice: boolean
}

/** With `leave` Pi does as it would without us, at the user's cost. After a `stop` it asks no more until the next request. */
export type RefreshVerdict = "warm" | "stop" | "leave"

/** When the entry will start a turn in this Pi's chat, if that can be counted on. */
const turnMsOf = (entry: Entry, snapshot: Snapshot, nextRefreshMs: number): number | undefined => {
  const atMs = Math.max(dueMs(entry), snapshot.nowMs)
  const [status] = statuses({ ...snapshot, nowMs: atMs }, [entry])
  if (status?._tag !== "Due" || status.deliverer?.id !== snapshot.me || status.backoff) return undefined
  if (!status.isWaiting) return atMs
  // A check may never find anything, so only its giving up is certain.
  if (checkKindOf(entry.wait)) return polls(entry) ? giveUpMs(entry) : undefined
  // A command is waited for as Pi waits for a slow tool: one refresh at a time.
  return Math.max(atMs, nextRefreshMs)
}

/** How many refreshes, from this one on, keep the cache until the chat's next wake-up. None if they cannot reach it. */
const refreshesNeeded = ({ lifetimeMs, requestMs }: Refresh, snapshot: Snapshot): number => {
  const { nowMs, plan } = snapshot
  const intervalMs = refreshIntervalMs(lifetimeMs)
  // The cache outlasts the moment of a refresh, and Pi itself relies on half of that margin.
  const safeUntilMs = nowMs + (lifetimeMs - intervalMs) / 2
  const most = 1 + Math.floor((requestMs + IDLE_LIMIT_MS - nowMs) / intervalMs)
  const reachMs = safeUntilMs + most * intervalMs
  const turnMs = plan.open
    .filter((entry) => !entry.background && dueMs(entry) <= reachMs)
    .map((entry) => turnMsOf(entry, snapshot, safeUntilMs + intervalMs) ?? Infinity)
    .reduce((a, b) => Math.min(a, b), Infinity)
  return turnMs > reachMs ? 0 : Math.max(0, Math.ceil((turnMs - safeUntilMs) / intervalMs))
}

const paysOff = (refresh: Refresh, snapshot: Snapshot): boolean => {
  const { history, settings, nowMs } = snapshot
  const count = refreshesNeeded(refresh, snapshot)
  const usd = count * refresh.warmUsd
  // Refreshes that use up the day's budget would hold the very wake-up that they are for.
  const isAffordable = !brakeOn(snapshot, []) && !reaches(spentUsd(history.usage, nowMs) + usd, settings.maxDailyUsd)
  return count > 0 && isAffordable && refresh.paidUsd + usd < refresh.missUsd
}

/** There is no snapshot while the plan or history cannot be read. */
export const decideRefresh = (refresh: Refresh, snapshot: Snapshot | undefined): RefreshVerdict => {
  if (refresh.isPisChoice && !refresh.isAfterRun) return "leave"
  if (snapshot && paysOff(refresh, snapshot)) return "warm"
  return refresh.isAfterRun ? "stop" : "leave"
}
