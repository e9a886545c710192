// What the user can decide about a job with one key.
import * as Struct from "effect/Struct"
import { isFinished, Job } from "../jobs/Job.ts"
import { hasSomethingToKeep } from "../jobs/Work.ts"
import { taskOf, workerOf } from "../runs/RunRecords.ts"
import type { ReviewKey, ReviewVerb } from "../View.ts"
import { isInFiles, isOpen } from "./Steps.ts"

/** Each key is its verb's first letter. */
export const reviewKeys = (job: Job): Array<ReviewKey> => {
  const { subject, proposal, work, last } = job
  const task = taskOf(subject)
  if (task === undefined || !isFinished(job)) return []
  const isWorkers = workerOf(subject) !== undefined
  const isOutside = proposal !== undefined && !isInFiles(job)
  const offered: Record<ReviewVerb, boolean> = {
    keep: isOutside,
    branch: isOutside && proposal.branch === undefined,
    discard: isOpen(job),
    reply: isWorkers && (last?.needsYou === true || (work !== undefined && hasSomethingToKeep(work))),
    undo: isInFiles(job),
  }
  return Struct.keys(offered)
    .filter((verb) => offered[verb])
    .map((verb) => ({ key: verb.charAt(0), value: `${verb} ${task}`, verb, task }))
}
