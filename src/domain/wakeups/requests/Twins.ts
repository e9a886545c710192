// Finds the entry that a request to schedule asks for a second time.
import { knownEntry } from "../../history/Revisions.ts"
import { peerIdOf } from "../../Peer.ts"
import { coveredThrough, type Entry, movedOn } from "../../plan/Entry.ts"
import { isAlike } from "../../plan/EntryText.ts"
import { type Fields, shownFields } from "../../plan/Fields.ts"
import { OPTION_NAMES, type OptionName, OPTIONS, optionsOf } from "../../plan/Options.ts"
import { isSameRule } from "../../plan/Rule.ts"
import { readMark } from "../../setup/RepositoryMark.ts"
import { SECOND_MS } from "../../Time.ts"
import type { Snapshot } from "../Snapshot.ts"

const SAME_TIME_MS = 5 * SECOND_MS

export interface Asked {
  readonly entry: Entry
  /** Whether its `until` was given as a length of time, and so differs each time that it is asked for. */
  readonly endsAfterLength?: boolean
  /** Otherwise its model is only the one that happens to be in use. */
  readonly namesModel?: boolean
}

const isNear = (aMs = 0, bMs = 0): boolean => Math.abs(aMs - bMs) <= SAME_TIME_MS

/** Commits come and go, so of two repositories at one path only their origins are compared. */
const isSamePlace = (a: Entry, b: Entry): boolean =>
  a.project === b.project && a.folder === b.folder && readMark(a.repository).origin === readMark(b.repository).origin

const isPendingTwin = (other: Entry, entry: Entry): boolean => {
  const rest = (one: Entry): Fields => ({ ...shownFields(one), until: undefined, retry: undefined })
  return (
    other.status === "pending" &&
    other.action === entry.action &&
    isNear(other.slotMs, entry.slotMs) &&
    isNear(other.untilMs, entry.untilMs) &&
    isSamePlace(other, entry) &&
    isAlike(rest(other), rest(entry))
  )
}

/** Whether this is the same background repeat in the same project. `times` counts down, so it may be as it was given. */
const isSameRoutine = (other: Entry, { entry, endsAfterLength, namesModel }: Asked, { history }: Snapshot): boolean => {
  if (!other.rule || !entry.rule || !other.background || other.action !== entry.action) return false
  const known = knownEntry(history.revisions, other.index)
  const isSame = (name: OptionName): boolean => {
    if (name === "until") return endsAfterLength ? other.untilMs !== undefined : isNear(other.untilMs, entry.untilMs)
    if (name === "model" && !namesModel) return true
    const given = OPTIONS[name].value(entry)
    return (
      given === OPTIONS[name].value(other) ||
      (name === "times" && given?.toString() === known?.revisions[0]?.standing.times)
    )
  }
  return isSamePlace(other, entry) && isSameRule(other.rule, entry.rule) && OPTION_NAMES.every(isSame)
}

/** The routine whose own turn is booking it again, as it will be after that turn. */
const routineOf = (entry: Entry, { plan, nowMs, me }: Snapshot): Entry | undefined => {
  const routine = plan.open.find(
    ({ runId, background }) => runId !== undefined && peerIdOf(runId) === me && !background,
  )
  if (!routine?.rule || routine.action !== entry.action) return undefined
  const next = movedOn(routine, coveredThrough(routine, nowMs), 1)
  const isSameTime = entry.rule ? isSameRule(entry.rule, routine.rule) : next.slotMs === entry.slotMs
  const addsNothing = optionsOf(entry).every(
    ({ privilege, value }) => privilege === "none" || value(entry) === value(routine),
  )
  return next.status !== "done" && isSameTime && addsNothing ? next : undefined
}

/** `isByRun` is for a request in a wake-up's own turn. */
export const twinOf = (asked: Asked, snapshot: Snapshot, isByRun: boolean): Entry | undefined =>
  (isByRun ? routineOf(asked.entry, snapshot) : undefined) ??
  snapshot.plan.open.find((other) => isPendingTwin(other, asked.entry) || isSameRoutine(other, asked, snapshot))
