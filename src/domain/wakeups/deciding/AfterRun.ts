// What becomes of an entry once its run has ended, and what the user is told of that.
import { askedInARow, failedInARow } from "../../history/Tallies.ts"
import type { Job } from "../../jobs/Job.ts"
import { isFailure, MAX_TRIES, nextStep } from "../../jobs/NextStep.ts"
import { type Entry, movedOn, released } from "../../plan/Entry.ts"
import { afterPause } from "../../plan/Pause.ts"
import { isHourlyOrRarer } from "../../plan/Rule.ts"
import type { TryEnd, WakeupSubject } from "../../runs/RunRecords.ts"
import { brief, hashOf } from "../../Text.ts"
import { ceilToSecond, floorToSecond, formatDuration, SECOND_MS } from "../../Time.ts"
import type { Notice, Snapshot } from "../Snapshot.ts"

const MAX_FAILED_SLOTS = 3
const MAX_QUESTIONS = 3

/** An entry that is paused for this reason goes on when the user answers. */
const UNANSWERED = `it has asked for you ${MAX_QUESTIONS} times. It goes on when you answer`

export const awaitsAnswer = ({ paused }: Entry): boolean => paused === UNANSWERED

/** Those of the entries that waited for an answer, as they go on once it is given. */
export const afterBeingAnswered = (entries: ReadonlyArray<Entry>, nowMs: number): Array<Entry> =>
  entries.filter(awaitsAnswer).map((entry) => afterPause(entry, nowMs + SECOND_MS))

export interface Settled {
  readonly entry: Entry
  readonly notice?: Notice | undefined
}

export const pausedFor = (entry: Entry, reason: string): Settled & { readonly notice: Notice } => ({
  entry: { ...entry, paused: reason, retry: undefined },
  notice: {
    text: `Wake-up #${entry.index} is paused: ${reason}\n/wakeup resume ${entry.index} lets it run again.`,
    paused: { ...entry, paused: reason },
  },
})

export const UNTIL_CAME = `its "until" comes before its next run`

/** Tells that a repeat has come to its end, if moving it on has closed it. */
export const endNotice = (entry: Entry, next: Entry, why?: string): Notice | undefined => {
  if (!entry.rule || next.status !== "done") return undefined
  const hadLastRun = entry.times === 1 || entry.untilMs === undefined
  const cause = why ?? (hadLastRun ? "it has had its last run" : UNTIL_CAME)
  return { text: `Wake-up #${entry.index} (${brief(entry.action, 50)}) has ended: ${cause}.`, isInfo: true }
}

/** A run that has ended, while its entry is still claimed by it. */
interface Ended {
  readonly entry: Entry
  readonly subject: WakeupSubject
  readonly end: TryEnd
  readonly name: string
  readonly error: string
}

const afterAnswer = ({ entry, subject }: Ended, { settings, history }: Snapshot): Settled => {
  if (subject.extra) return { entry: released(entry) }
  // A background entry always closes, because a worker has no tool with which to call `done`.
  if (!settings.autoClose && !entry.background) return { entry: { ...entry, runId: undefined, retry: undefined } }
  const next = movedOn(entry, subject.throughMs, 1)
  const isLoop = next.status !== "done" && entry.rule && !isHourlyOrRarer(entry.rule) && !entry.wait
  if (isLoop && askedInARow(history.tallies, entry.index) >= MAX_QUESTIONS) return pausedFor(next, UNANSWERED)
  return { entry: next, notice: endNotice(entry, next) }
}

const afterGivingUp = ({ entry, subject, end, name, error }: Ended, { history }: Snapshot): Settled => {
  const howOften = `${end.ending === "delayed" ? "was cut off" : "failed"} ${MAX_TRIES} times`
  if (!subject.repeat) {
    const reason = isFailure(end) ? `${howOften}: ${error}` : error || end.ending
    return pausedFor(released(entry), reason)
  }
  // Slots that passed during the run are not made up. Otherwise Esc would bring the next run at once.
  const next = movedOn(entry, Math.max(subject.throughMs, end.atMs), 1)
  const telling = (text: string): Settled => ({ entry: next, notice: { text } })
  if (next.status === "done") return telling(`${name} has had its last run, which ended as ${end.ending}. ${error}`)
  if (end.ending === "stopped") return telling(`${name} was stopped, and waits for its next slot: ${error}.`)
  if (!isFailure(end)) return { entry: next }
  return failedInARow(history.tallies, entry.index) >= MAX_FAILED_SLOTS
    ? pausedFor(next, `${MAX_FAILED_SLOTS} slots in a row failed: ${error}`)
    : telling(`${name} ${howOften}, and waits for its next slot: ${error}`)
}

/** `job` is the one whose last try has claimed the entry. */
export const afterRun = (entry: Entry, { subject, last: end, detail = "" }: Job, snapshot: Snapshot): Settled => {
  const free = released(entry)
  if (subject.kind !== "wakeup" || !end) return { entry: free }
  const isAnotherJob = entry.slotMs !== subject.slotMs || (!entry.rule && hashOf(entry.action) !== subject.mark)
  if (isAnotherJob) return { entry: free }

  const name = `Wake-up #${entry.index}`
  const error = brief(detail, 240)
  const step = nextStep(subject, end)
  switch (step._tag) {
    case "Done":
      return afterAnswer({ entry, subject, end, name, error }, snapshot)
    case "GiveUp":
      return step.keepsSlot
        ? { entry: free, notice: { text: `${name} ${end.ending}, and keeps its time${error ? `: ${error}` : "."}` } }
        : afterGivingUp({ entry, subject, end, name, error }, snapshot)
    case "Wait": {
      // An outage and a quit have notices of their own.
      const notice = end.ending === "held" ? { text: `${name} was cut off: ${error}.` } : undefined
      return { entry: { ...free, retry: { tries: step.failures, atMs: floorToSecond(end.atMs) } }, notice }
    }
    case "RetryAt": {
      const delayMs = step.atMs - end.atMs
      const atMs = delayMs > 0 ? ceilToSecond(step.atMs) : floorToSecond(step.atMs)
      const text = `${name} failed, and is tried again${delayMs > 0 ? ` in ${formatDuration(delayMs)}` : ""}: ${error}`
      return { entry: { ...free, retry: { tries: step.failures, atMs } }, notice: { text } }
    }
  }
}
