// How `pi -p --wakeup-run-due` comes to an end: which entries it stays for, and until when a next one has nothing to do.
import { dueMs, type Entry } from "../../plan/Entry.ts"
import { pauseEndMs } from "../../plan/Pause.ts"
import { LAST_MS, SECOND_MS } from "../../Time.ts"
import { waitState } from "../../waits/WaitState.ts"
import type { Snapshot } from "../Snapshot.ts"
import type { EntryStatus } from "../Status.ts"

/** What falls due this soon is waited for: "now" is rounded up to a second, and a timer may be a little early. */
const LEAD_MS = SECOND_MS

/** Whether this Pi still has a run, a first check or a command to see through for this entry. */
const isUnfinished = (status: EntryStatus, me: string, isBusy: (entry: Entry) => boolean): boolean =>
  isBusy(status.entry) ||
  (status._tag === "Running" && status.peer?.id === me) ||
  (status._tag === "Due" && status.deliverer?.id === me && !status.backoff && !status.isWaiting)

export interface DuePass {
  readonly mayStart: (index: number) => boolean
  /** Once this is false, it leaves new work to later Pis. */
  readonly isStaying: boolean
}

/**
 * It stays for what was due at `sinceMs`, and for its commands. Meanwhile it also starts what else falls due, since a
 * later Pi would leave that to it. After that it starts nothing new, or a frequent repeat would keep it for ever.
 */
export const duePass = (
  { me, history, plan }: Snapshot,
  all: ReadonlyArray<EntryStatus>,
  sinceMs: number,
  isBusy: (entry: Entry) => boolean,
): DuePass => {
  const unfinished = all.filter((status) => isUnfinished(status, me, isBusy)).map(({ entry }) => entry)
  const isOwed = (entry: Entry): boolean => dueMs(entry) <= sinceMs + LEAD_MS
  const isComing = all.some(
    ({ _tag, entry, deliverer }) => _tag === "Later" && isOwed(entry) && (deliverer?.id ?? me) === me,
  )
  const hasWork = isComing || unfinished.some((entry) => isOwed(entry) || waitState(entry, history).launched?.by === me)
  const owed = new Set(all.filter(({ entry }) => isOwed(entry)).map(({ entry }) => entry.index))
  return {
    mayStart: (index) => hasWork || owed.has(index),
    isStaying: hasWork || unfinished.some(isBusy) || plan.drafts.length > 0,
  }
}

const entryRestsUntilMs = ({ _tag, entry }: EntryStatus): number => {
  if ((_tag === "Stranded" && !entry.background) || _tag === "Unclosed") return LAST_MS
  if (_tag === "Paused") return pauseEndMs(entry) ?? LAST_MS
  return _tag === "Later" ? dueMs(entry) - LEAD_MS : 0
}

/** Until when nothing needs a look, for as long as the plan stays as it is. */
export const restsUntilMs = (all: ReadonlyArray<EntryStatus>): number =>
  all.reduce((soonestMs, status) => Math.min(soonestMs, entryRestsUntilMs(status)), LAST_MS)
