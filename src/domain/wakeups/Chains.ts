// Whether an entry with `after: #3` may run: how the job that it follows has got on.
import type { HistoryIndex } from "../history/HistoryIndex.ts"
import { jobById, jobsOfTask } from "../history/Jobs.ts"
import { knownEntry } from "../history/Revisions.ts"
import { isFinished, type Job } from "../jobs/Job.ts"
import type { Entry } from "../plan/Entry.ts"
import { isBeingEdited, openEntryAt, type Plan } from "../plan/Plan.ts"
import { stepsElsewhere, taskAt } from "../proposals/Steps.ts"
import { taskOf } from "../runs/RunRecords.ts"
import { SECOND_MS } from "../Time.ts"
import type { Snapshot } from "./Snapshot.ts"

export interface Leading {
  /** Completes "It waits…". */
  readonly why: string
  /** It will not go on without the user. */
  readonly isStuck: boolean
}

/** The task that an entry's jobs belong to. */
const taskOfEntry = ({ index, continues }: Entry, { jobs }: HistoryIndex): number => {
  const earlier = jobById(jobs, continues)
  return (earlier && taskOf(earlier.subject)) ?? index
}

/** A reply to the task that has not run to its end. */
export const waitingReply = (task: number, { plan, history }: Snapshot): Entry | undefined =>
  plan.open.find(
    (entry) => entry.continues !== undefined && entry.paused === undefined && taskOfEntry(entry, history) === task,
  )

const endedWell = ({ run, last, closedAs }: Job): boolean =>
  !run && !last?.needsYou && (last?.ending === "done" || last?.ending === "closed" || closedAs === "done")

/** The entries from this one on, each following the next, if they come back to it. */
const circleFrom = (entry: Entry, plan: Plan): Array<number> | undefined => {
  const path = [entry.index]
  for (let next = entry.follows; next !== undefined; next = openEntryAt(plan, next)?.follows) {
    if (path.includes(next)) return next === entry.index ? [...path, next] : undefined
    path.push(next)
  }
  return undefined
}

/** Why an entry cannot follow the one that it names, if it cannot. */
export const chainFault = (entry: Entry, { plan, history }: Snapshot): string | undefined => {
  const { follows } = entry
  if (follows === undefined) return undefined
  const exists = plan.numbered.has(follows) || knownEntry(history.revisions, follows) !== undefined
  if (!exists) return `there is no entry #${follows}`
  const circle = circleFrom(entry, plan)
  return circle && `${circle.map((index) => `#${index}`).join(" after ")} is a circle`
}

const whatBecameOf = (job: Job | undefined): string => {
  if (!job) return "has left the plan without a job"
  return job.last?.needsYou ? "needs you" : `ended as ${job.result ?? job.closedAs ?? job.last?.ending}`
}

/** The job has ended well, and its changes must be where the follower will look for them. */
const waitForChanges = (entry: Entry, job: Job, task: number, { history }: Snapshot): Leading | undefined => {
  if (job.proposal?.state === "discarded") return { why: `for #${task}, whose proposal is discarded`, isStuck: true }
  const isInCopy = entry.background === "yes"
  const isUndecided = stepsElsewhere(history.jobs, task).length > 0
  return isUndecided && !isInCopy
    ? { why: `until you keep the proposal of #${task} in your files`, isStuck: false }
    : undefined
}

/** The job whose report a follower is given. A quiet one has none. */
export const leaderOf = ({ follows }: Entry, { jobs }: HistoryIndex): Job | undefined => {
  const job = follows === undefined ? undefined : jobsOfTask(jobs, taskAt(jobs, follows)).findLast(endedWell)
  return job?.last?.quiet ? undefined : job
}

/**
 * Why a follower waits, or nothing once it may run. It follows the job that is under way when it falls due, or else
 * its leader's next job. If the leader has left the plan, it follows the last one.
 */
export const leadingOf = (entry: Entry, snapshot: Snapshot): Leading | undefined => {
  const { plan, history } = snapshot
  // A retry has waited already.
  if (entry.follows === undefined || entry.retry !== undefined) return undefined
  const fault = chainFault(entry, snapshot)
  if (fault !== undefined) return { why: `in vain, since ${fault}`, isStuck: true }
  const task = taskAt(history.jobs, entry.follows)
  const waits = (how: string, isStuck: boolean): Leading => ({ why: `for #${task}${how}`, isStuck })
  if (waitingReply(task, snapshot)) return waits("", false)

  const jobs = jobsOfTask(history.jobs, task)
  const leader = openEntryAt(plan, task)
  // The slot was rounded up to a second, so a job that ended just before it counts too.
  const endedSinceDue = jobs.filter(({ run, last }) => !run && (last?.atMs ?? 0) >= entry.slotMs - SECOND_MS)
  const latest = jobs.at(-1)
  const good = endedSinceDue.findLast(endedWell) ?? (!leader && latest && endedWell(latest) ? latest : undefined)
  if (good) return waitForChanges(entry, good, task, snapshot)
  if (leader?.paused !== undefined) return waits(", which is paused", true)

  // An open one-off may still be tried again, but a repeat whose latest job has finished has given up on that slot.
  const hasEndedBadly = leader
    ? leader.rule !== undefined && latest !== undefined && endedSinceDue.includes(latest) && isFinished(latest)
    : latest === undefined || isFinished(latest)
  if (hasEndedBadly && !isBeingEdited(plan, task)) return waits(`, which ${whatBecameOf(latest)}`, true)
  return waits("", false)
}
