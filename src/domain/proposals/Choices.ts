// Which steps a command of the user's means, or why it has none.
import * as Equal from "effect/Equal"
import * as Result from "effect/Result"
import { allJobs, type Jobs, jobsOfTask } from "../history/Jobs.ts"
import { Job, wasRun } from "../jobs/Job.ts"
import { hasSomethingToKeep } from "../jobs/Work.ts"
import {
  asSteps,
  isInFiles,
  isSettled,
  lastOfEachTask,
  latestWith,
  openSteps,
  type Steps,
  withEarlierSteps,
} from "./Steps.ts"

const whyNone = (jobs: Jobs, task: number, verb: string): string => {
  const last = jobsOfTask(jobs, task).findLast(wasRun)
  if (!last) return `#${task} has no job to ${verb}. There is no such entry, it has not run, or it ran too long ago.`
  return isSettled(last)
    ? `#${task} has changed no file, so there is nothing to ${verb}.`
    : `#${task} has not finished.`
}

/** What `diff` shows and `keep` takes: the open steps or, with none, the latest changes of any kind. */
export const proposalOf = (jobs: Jobs, task: number, verb: string): Result.Result<Steps, string> => {
  const open = openSteps(jobs, task)
  const own =
    open.length > 0 ? open : latestWith(jobs, task, ({ work }) => work !== undefined && hasSomethingToKeep(work))
  return Result.fromNullishOr(withEarlierSteps(jobs, own), () => whyNone(jobs, task, verb))
}

export const isKeptInFiles = ({ last }: Steps): boolean => isInFiles(last)

export const toKeep = (jobs: Jobs, task: number): Result.Result<Steps, string> =>
  Result.filterOrFail(
    proposalOf(jobs, task, "keep"),
    (steps) => !isKeptInFiles(steps),
    () => `The changes of #${task} are in your files already. /wakeup undo ${task} takes them back.`,
  )

export const toDiscard = (jobs: Jobs, task: number): Result.Result<ReadonlyArray<Job>, string> => {
  const open = openSteps(jobs, task)
  if (open.length > 0) return Result.succeed(open)
  return Result.flatMap(proposalOf(jobs, task, "discard"), (steps) => {
    if (!isKeptInFiles(steps)) return Result.fail(`#${task} has no open proposal.`)
    return Result.fail(`The changes of #${task} are in your files. /wakeup undo ${task} takes them back.`)
  })
}

/** One job for each task that has something to undo, newest first. */
export const undoable = (jobs: Jobs): Array<Job> => lastOfEachTask(allJobs(jobs).filter(isInFiles)).reverse()

/** One `keep` may have taken steps of other tasks too, and they come back together. */
export const toUndo = (jobs: Jobs, task: number): Result.Result<Steps, string> => {
  const own = latestWith(jobs, task, isInFiles)
  const proposal = own[0]?.proposal
  const steps = asSteps(proposal ? allJobs(jobs).filter((job) => Equal.equals(job.proposal, proposal)) : own)
  if (steps) return Result.succeed(steps)
  return Result.flatMap(proposalOf(jobs, task, "undo"), ({ last }) => {
    const where = last.proposal?.branch === undefined ? "" : ` They are on the branch ${last.proposal.branch}.`
    return Result.fail(`The changes of #${task} are not in your files, so there is nothing to undo.${where}`)
  })
}
