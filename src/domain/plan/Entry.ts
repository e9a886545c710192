// One wake-up, and how it moves from one slot to the next.
import { formatDuration, iso, SECOND_MS } from "../Time.ts"
import { latestSlot, nextSlot, type Rule } from "./Rule.ts"
import { checkKindOf, type Wait } from "./Wait.ts"

export interface Entry {
  readonly index: number
  /** How often pi-rouse has written it. With the index, this is its `id`. A typed line has none yet. */
  readonly revision?: number | undefined
  readonly status: "pending" | "running" | "done"
  readonly slotMs: number
  readonly action: string
  readonly rule?: Rule | undefined
  readonly zone?: string | undefined
  readonly times?: number | undefined
  readonly untilMs?: number | undefined
  readonly lateMs?: number | undefined
  readonly wait?: Wait | undefined
  /** The entry whose job it waits for. The plan has this as `after: #3`. */
  readonly follows?: number | undefined
  /** With `yes` it works in a copy, if its folder is in a repository. */
  readonly background?: "yes" | "here" | undefined
  /** The branch on which it was set. A job in a copy starts from that. */
  readonly branch?: string | undefined
  /** The prompt template that its action named when it was set. */
  readonly template?: string | undefined
  /** The job that it is a reply to. */
  readonly continues?: string | undefined
  readonly model?: string | undefined
  readonly budgetUsd?: number | undefined
  readonly project?: string | undefined
  /** Where its command and its worker start, from the project's root, if not there. */
  readonly folder?: string | undefined
  /** The mark of the repository in which it was set. */
  readonly repository?: string | undefined
  readonly session?: string | undefined
  readonly paused?: string | undefined
  /** The run that has claimed it. The plan calls this field `runner`. */
  readonly runId?: string | undefined
  readonly retry?: { readonly tries: number; readonly atMs: number } | undefined
}

export const released = (entry: Entry): Entry => ({ ...entry, status: "pending", runId: undefined })

export const closed = (entry: Entry): Entry => ({
  ...entry,
  status: "done",
  runId: undefined,
  retry: undefined,
})

/** The entry once every slot up to `throughMs` is over, `runs` of which count against `times`. */
export const movedOn = (entry: Entry, throughMs: number, runs: number): Entry => {
  const slotMs = entry.rule ? nextSlot(entry.rule, entry.slotMs, throughMs) : Infinity
  const times = entry.times === undefined ? undefined : entry.times - runs
  const hasSlot = slotMs !== Infinity && slotMs <= (entry.untilMs ?? Infinity)
  const hasRunsLeft = times === undefined || times > 0
  if (!hasSlot || !hasRunsLeft) return closed(entry)
  return { ...released(entry), slotMs, times, retry: undefined }
}

/** The last slot that a run at `nowMs` stands for. It is later than the entry's own when slots were missed. */
export const coveredThrough = (entry: Entry, nowMs: number): number =>
  entry.rule ? latestSlot(entry.rule, entry.slotMs, Math.min(nowMs, entry.untilMs ?? Infinity)) : entry.slotMs

export const dueMs = (entry: Entry): number => Math.max(entry.slotMs, entry.retry?.atMs ?? -Infinity)

/** When it fires from `nowMs` on, if every run succeeds. The scheduler moves an entry by the same steps. */
export function* firings(entry: Entry, nowMs: number): Generator<number> {
  for (let next = entry; next.status !== "done";) {
    const atMs = Math.max(dueMs(next), nowMs)
    const isSkipped = expiry(next, atMs) !== undefined
    if (!isSkipped && next.status === "pending") yield atMs
    next = movedOn(next, coveredThrough(next, atMs), isSkipped ? 0 : 1)
  }
}

/** Whether it makes its check again and again until that lets it fire. A repeat makes one in each slot. */
export const polls = ({ wait, rule }: Pick<Entry, "wait" | "rule">): boolean => checkKindOf(wait) !== undefined && !rule

/** Why a run at `nowMs` would come too late, if it would. */
export const expiry = (entry: Entry, nowMs: number): string | undefined => {
  // Times are kept to the second, so a run within that second is on time.
  // For an entry that polls, `until` ends the wait and not the entry.
  if (entry.untilMs !== undefined && !polls(entry) && nowMs >= entry.untilMs + SECOND_MS) {
    return `it could not run before ${iso(entry.untilMs)}`
  }
  if (entry.lateMs === undefined) return undefined
  const behindMs = nowMs - coveredThrough(entry, nowMs)
  return behindMs > entry.lateMs
    ? `it was ${formatDuration(behindMs, 2)} late, and its limit is ${formatDuration(entry.lateMs)}`
    : undefined
}
