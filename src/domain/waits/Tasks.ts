// Which waits this Pi must be at work on.
import type { Entry } from "../plan/Entry.ts"
import { checkKindOf, kindOf, type Wait } from "../plan/Wait.ts"
import { placeOf } from "../wakeups/Routing.ts"
import type { Snapshot } from "../wakeups/Snapshot.ts"
import type { EntryStatus } from "../wakeups/Status.ts"
import { waitState } from "./WaitState.ts"

export type WaitingEntry = Entry & { readonly wait: Wait }

export interface WaitTask {
  /** A `baseline` is the first check of a watch that was typed into the plan, and is not due yet. */
  readonly work: "baseline" | "check" | "command"
  readonly entry: WaitingEntry
  /** Whether it may begin. If not, a command or a check that is under way goes on. */
  readonly mayBegin: boolean
}

/** What a task depends on. If this changes, the task is ended and another begins. */
export const taskKey = ({ work, entry }: Omit<WaitTask, "mayBegin">): string =>
  JSON.stringify([
    work,
    entry.index,
    entry.wait,
    work !== "baseline" && entry.slotMs,
    work === "check" && [entry.untilMs, entry.rule !== undefined, entry.project, entry.folder],
  ])

export const hasWait = (entry: Entry): entry is WaitingEntry => entry.wait !== undefined

export const waitTasks = (
  snapshot: Snapshot,
  all: ReadonlyArray<EntryStatus>,
  mayStart: (index: number) => boolean,
): Array<WaitTask> =>
  all.flatMap((status): Array<WaitTask> => {
    const { entry, deliverer } = status
    if (!hasWait(entry)) return []
    const isMine = deliverer?.id === snapshot.me
    const isDue = isMine && status._tag === "Due" && status.isWaiting
    if (kindOf(entry.wait).work === "command") {
      const by = waitState(entry, snapshot.history).launched?.by
      const isAnothers = by !== snapshot.me && snapshot.peers.some(({ id }) => id === by)
      // Once begun it goes on, whoever comes to deliver the entry, and through a pause or a brake.
      return [{ work: "command", entry, mayBegin: isDue && !isAnothers && mayStart(entry.index) }]
    }
    // A network that is down would give a false result, and the run could not start anyway.
    if (isDue) return [{ work: "check", entry, mayBegin: !status.backoff && mayStart(entry.index) }]
    const isPresent = entry.project === undefined || placeOf(entry, snapshot) !== undefined
    const needsBaseline = checkKindOf(entry.wait)?.hasBaseline && isMine && status._tag === "Later" && isPresent
    return needsBaseline ? [{ work: "baseline", entry, mayBegin: true }] : []
  })

/** What a check has come to, other than letting its entry fire, which is in history. */
export type CheckVerdict =
  /** A repeat's check at `atMs` found nothing. */
  { readonly _tag: "Pass"; readonly atMs: number } | { readonly _tag: "Broken"; readonly reason: string }
