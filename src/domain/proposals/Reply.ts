// A reply to a job: a one-off in the plan that goes on in that job's conversation, and belongs to its task.
import * as Result from "effect/Result"
import type { HistoryRecord } from "../history/HistoryRecord.ts"
import { jobsOfTask } from "../history/Jobs.ts"
import { isFinished, Job, wasRun } from "../jobs/Job.ts"
import { entryLike } from "../jobs/PastWork.ts"
import type { Entry } from "../plan/Entry.ts"
import { consistent } from "../plan/Fields.ts"
import { workerOf } from "../runs/RunRecords.ts"
import { waitingReply } from "../wakeups/Chains.ts"
import { afterBeingAnswered } from "../wakeups/deciding/AfterRun.ts"
import { actionFrom } from "../wakeups/requests/Schedule.ts"
import type { PlanChange, Snapshot } from "../wakeups/Snapshot.ts"
import { taskAt } from "./Steps.ts"

export const replyUnderWay = (task: number, { index }: Entry): string =>
  `Your reply to #${task} has not finished. /wakeup cancel ${index} ends it.`

/** The job that a reply to this task answers. */
export const toAnswer = (task: number, snapshot: Snapshot): Result.Result<Job, string> => {
  const ran = jobsOfTask(snapshot.history.jobs, task).filter(wasRun)
  const job = ran.findLast(({ last }) => !last?.quiet) ?? ran.at(-1)
  const waiting = waitingReply(task, snapshot)
  if (!job)
    return Result.fail(
      `#${task} has no job to reply to. There is no such entry, it has not run, or it ran too long ago.`,
    )
  if (workerOf(job.subject) === undefined) return Result.fail(`#${task} ran in the chat, so answer it there.`)
  if (waiting) return Result.fail(replyUnderWay(task, waiting))
  return isFinished(job) ? Result.succeed(job) : Result.fail(`#${task} has not finished.`)
}

export const reply = (index: number, text: string, snapshot: Snapshot): Result.Result<PlanChange<string>, string> =>
  Result.gen(function* () {
    const task = taskAt(snapshot.history.jobs, index)
    const job = yield* toAnswer(task, snapshot)
    const action = yield* actionFrom(text)
    const entry = yield* Result.mapError(
      consistent({ ...entryLike(job, action, snapshot), continues: job.id }),
      ({ cause }) => cause,
    )
    const start = snapshot.self ? "" : " It starts when Pi is opened, or the timer runs."
    const seen: HistoryRecord = { v: 1, type: "read", atMs: snapshot.nowMs, runs: [job.id] }
    const from = entry.branch ? `, from ${entry.branch}` : ""
    const answered = snapshot.plan.open.filter((one) => one.index === task)
    return {
      result: `#${task} goes on with your reply${from}. /wakeup cancel ${entry.index} ends that.${start}`,
      put: [entry, ...afterBeingAnswered(answered, snapshot.nowMs)],
      log: [seen],
    }
  })
