// What follows a try: the one policy of retries, for wake-ups and markers alike.
import { type Subject, type TryEnd, workerOf } from "../runs/RunRecords.ts"
import { MINUTE_MS } from "../Time.ts"

export const MAX_TRIES = 3
const RETRY_DELAYS_MS = [MINUTE_MS, 5 * MINUTE_MS]

/** `failures` is how many of the job's tries have counted against it, this one included. */
export type Step =
  | { readonly _tag: "Done" }
  | { readonly _tag: "RetryAt"; readonly atMs: number; readonly failures: number }
  /** It goes on as soon as nothing holds it: no brake, no outage, and a Pi to run it. */
  | { readonly _tag: "Wait"; readonly failures: number }
  /** One that was run ahead of time `keepsSlot`, and comes again when it is due. */
  | { readonly _tag: "GiveUp"; readonly keepsSlot: boolean }

const GIVE_UP: Step = { _tag: "GiveUp", keepsSlot: false }

const stepWhenDue = (subject: Subject, { ending, atMs, responded, advanced }: TryEnd): Step => {
  const tries = subject.try ?? 1
  const free: Step = { _tag: "Wait", failures: tries - 1 }
  switch (ending) {
    case "done":
    case "closed":
      return { _tag: "Done" }
    case "unsent":
    case "held":
      return free
    case "delayed": {
      // A marker's edits are taken back before its next try, so that gets no further.
      const gotFurther = advanced && subject.kind === "wakeup"
      if (!responded || gotFurther) return free
      return tries < MAX_TRIES ? { _tag: "Wait", failures: tries } : GIVE_UP
    }
    case "interrupted":
      // In the background it was a quit, or a cancel that has closed the entry anyway. Anywhere else the user ended it.
      return workerOf(subject) === undefined ? GIVE_UP : free
    case "failed":
    case "died": {
      // A marker that ran again by itself would edit files long after the user had moved on.
      if (tries >= MAX_TRIES || subject.kind === "marker") return GIVE_UP
      const delayMs = ending === "died" ? 0 : (RETRY_DELAYS_MS[tries - 1] ?? 0)
      return { _tag: "RetryAt", atMs: atMs + delayMs, failures: tries }
    }
    case "stopped":
    case "cancelled":
    case "skipped":
      return GIVE_UP
  }
}

export const isLastStep = ({ _tag }: Step): boolean => _tag === "Done" || _tag === "GiveUp"

export const nextStep = (subject: Subject, end: TryEnd): Step => {
  const step = stepWhenDue(subject, end)
  if (subject.kind === "marker" || step._tag === "Done") return step
  return subject.extra || (subject.early && !isLastStep(step)) ? { _tag: "GiveUp", keepsSlot: true } : step
}

/** Whether this try uses its slot up. A one-off that went wrong is paused instead, and may go on later. */
export const usesSlot = (subject: Subject, end: TryEnd): boolean => {
  if (subject.kind === "marker" || subject.extra || end.ending === "skipped" || end.ending === "cancelled") return false
  const step = nextStep(subject, end)
  return step._tag === "Done" || (step._tag === "GiveUp" && subject.repeat && !step.keepsSlot)
}

export const isFailure = ({ ending }: TryEnd): boolean =>
  ending === "failed" || ending === "died" || ending === "delayed"
