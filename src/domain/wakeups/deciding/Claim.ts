// Turns an offer into a claim: the entry marked as running, and all that its run needs to know.
import * as Equal from "effect/Equal"
import { jobById, lastReport } from "../../history/Jobs.ts"
import { jobToGoOn } from "../../jobs/GoingOn.ts"
import type { Job } from "../../jobs/Job.ts"
import { coveredThrough, type Entry, movedOn } from "../../plan/Entry.ts"
import { isSameText, textOf } from "../../plan/EntryText.ts"
import { entryAt, type Plan } from "../../plan/Plan.ts"
import { asReply } from "../../proposals/Steps.ts"
import type { Prompt } from "../../runs/Lane.ts"
import { subjectOf, type WakeupSubject } from "../../runs/RunRecords.ts"
import { expiryAfterWait, waitState } from "../../waits/WaitState.ts"
import { leaderOf } from "../Chains.ts"
import { placeOf } from "../Routing.ts"
import type { PlanChange, Snapshot } from "../Snapshot.ts"
import { countsOf, statuses } from "../Status.ts"
import { decide, isByHand, type LocalState, lookAhead, type Offer } from "./Decide.ts"
import { type Recalled, wakeupPrompt } from "./Prompt.ts"

export interface WakeupClaim {
  readonly subject: WakeupSubject
  readonly entry: Entry
  readonly run: string
  /** The job that it is a reply to. */
  readonly answered: Job | undefined
  /** The job that it goes on with, if it does not begin one. */
  readonly job: Job | undefined
  /** The job whose report a background repeat is reminded of. */
  readonly lastReport: Job | undefined
  /** The job that it follows in a chain. */
  readonly leader: Job | undefined
  readonly isByHand: boolean
  /** The project whose count of unattended runs it adds to, if any. */
  readonly unattended: string | undefined
  readonly budgetUsd: number | undefined
  readonly waitedMs: number | undefined
  readonly startMs: number
  /** The prompt as it reads at `nowMs`, or nothing if the entry, as `plan` has it then, must no longer be sent. */
  readonly promptAt: (plan: Plan, nowMs: number, recalled: Recalled) => Prompt | undefined
}

/** Marks the entry of an offer as running, if the offer still stands. */
export const claimOffer = (
  offer: Offer,
  run: string,
  present: Snapshot,
  local: LocalState,
): PlanChange<WakeupClaim | undefined> => {
  const all = statuses(present)
  const stands = decide(present, local, all).result.some((other) =>
    Equal.equals({ ...other, givesWay: offer.givesWay }, offer),
  )
  const entry = entryAt(present.plan, offer.index)
  if (!stands || !entry) return { result: undefined }

  const snapshot = lookAhead(present, all)
  const startMs = snapshot.nowMs
  const byHand = isByHand(entry, local)
  const wait = waitState(entry, snapshot.history)
  const isAhead = byHand && entry.slotMs > startMs
  const answered = jobById(snapshot.history.jobs, entry.continues)
  const throughMs = coveredThrough(entry, startMs)
  const subject: WakeupSubject = {
    ...subjectOf(entry, throughMs),
    project: placeOf(entry, snapshot)?.project ?? local.self.project,
    worker: offer.lane._tag === "Worker" ? offer.lane.project : undefined,
    ...(answered && asReply(entry, answered, snapshot.history.jobs)),
    try: (entry.retry?.tries ?? 0) + 1,
    early: (isAhead && !entry.rule) || undefined,
    extra: (isAhead && entry.rule !== undefined) || undefined,
    isLast: (entry.rule && movedOn(entry, throughMs, 1).status === "done") || undefined,
  }
  const job = jobToGoOn(snapshot.history, subject)
  const claimed: Entry = { ...entry, status: "running", runId: run }
  const promptAt: WakeupClaim["promptAt"] = (plan, nowMs, recalled) => {
    const now = entryAt(plan, entry.index)
    const isUnchanged = now !== undefined && isSameText(textOf(now), textOf(claimed))
    return isUnchanged && nowMs >= startMs && (byHand || expiryAfterWait(now, wait, nowMs) === undefined)
      ? wakeupPrompt({ entry, subject, run, job }, recalled, { ...snapshot, nowMs })
      : undefined
  }
  const result: WakeupClaim = {
    subject,
    entry,
    run,
    answered,
    job,
    lastReport: entry.background && entry.rule ? lastReport(snapshot.history.jobs, entry.index) : undefined,
    leader: leaderOf(entry, snapshot.history),
    isByHand: byHand,
    unattended: byHand ? undefined : countsOf(entry, local.self, snapshot)[0]?.project,
    budgetUsd: entry.budgetUsd,
    waitedMs: wait.waited?.atMs,
    startMs,
    promptAt,
  }
  return { result, put: [claimed] }
}
