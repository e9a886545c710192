// What every decision about a proposal needs: its task, its folder under lock, a question, and a record.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { type ChangeSet, filesOf, type Version } from "../../domain/changes/ChangeSet.ts"
import { jobById } from "../../domain/history/Jobs.ts"
import { Job } from "../../domain/jobs/Job.ts"
import { Decided, Proposal } from "../../domain/jobs/Work.ts"
import { replyUnderWay } from "../../domain/proposals/Reply.ts"
import { decidedRecord, type Steps, taskAt } from "../../domain/proposals/Steps.ts"
import { taskOf } from "../../domain/runs/RunRecords.ts"
import { firstFew } from "../../domain/Text.ts"
import { waitingReply } from "../../domain/wakeups/Chains.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { History } from "../../services/History.ts"
import { Markers } from "../../services/Markers.ts"
import { Ui } from "../../services/Ui.ts"
import { Refused, Wakeups } from "../../services/Wakeups.ts"

const MAX_NAMED = 8

export const filesText = (changes: ChangeSet): string => firstFew(filesOf(changes), MAX_NAMED).join(", ")
export const overlapsText = (overlaps: ReadonlyArray<string>): string => firstFew(overlaps, MAX_NAMED).join("; ")

/** Names the other tasks whose steps went along. */
export const along = ({ all }: Steps, task: number): string => {
  const others = [...new Set(all.map(({ subject }) => taskOf(subject)))].filter((other) => other !== task)
  return others.length > 0 ? `, along with ${others.map((other) => `#${other}`).join(", ")}` : ""
}

export const makeDecisions = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const changeSets = yield* ChangeSets
  const historyFile = yield* History
  const markers = yield* Markers
  const ui = yield* Ui
  const wakeups = yield* Wakeups

  const jobs = Effect.map(historyFile.read, ({ history }) => history.jobs)
  const recordOf = (decided: ReadonlyArray<Job>, decision: Omit<Proposal, "sinceMs">): Effect.Effect<Decided> =>
    Effect.map(Clock.currentTimeMillis, (atMs) => decidedRecord(decided, atMs, decision))

  const requireRoot = Effect.fnUntraced(function* ({ last: { work } }: Steps) {
    if (yield* fs.exists(work.root)) return work.root
    return yield* new Refused({ message: `Its folder ${work.root} is missing.` })
  })

  /** Nothing can be asked in a print run, so there `otherwise` says what to do. */
  const requireYes = Effect.fnUntraced(function* (question: string, why: string, otherwise: string) {
    const isSure = yield* ui.confirm(question, why, "No")
    if (!isSure)
      return yield* new Refused({ message: isSure === undefined ? `${why} ${otherwise}` : "Nothing was changed." })
  })

  /** A marker in what a job wrote must not pass for one that the user has typed. */
  const tellMarkers = (root: string, steps: ChangeSet): Effect.Effect<void> => {
    const textOf = (version: Version | undefined): Effect.Effect<string> =>
      Effect.match(changeSets.bytesOf(version), { onSuccess: (bytes) => bytes?.toString() ?? "", onFailure: () => "" })
    return markers.toolWrites(
      steps.map(({ file, before, after }) => ({
        path: join(root, file),
        rewrite: Effect.all({ before: textOf(before), after: textOf(after) }),
      })),
    )
  }

  /** Takes the lock of the jobs' folder, and looks again, since another Pi may have decided meanwhile. */
  const lockUnchanged = Effect.fnUntraced(function* (seen: ReadonlyArray<Job>, task: number) {
    const folder = yield* changeSets.open(seen.at(-1)?.work?.root ?? "")
    const now = yield* jobs
    const stateOf = (job: Job | undefined): unknown => [job?.proposal, job?.run?.start.run]
    const isSame = seen.every((job) => Equal.equals(stateOf(job), stateOf(jobById(now, job.id))))
    return isSame ? folder : yield* new Refused({ message: `#${task} has changed meanwhile. Look at it again.` })
  })

  /** The task that the user means, unless they have asked for changes to it that are still being made. */
  const settledTask = Effect.fnUntraced(function* (index: number) {
    const snapshot = yield* wakeups.snapshot
    const task = taskAt(snapshot.history.jobs, index)
    const waiting = waitingReply(task, snapshot)
    return waiting ? yield* new Refused({ message: replyUnderWay(task, waiting) }) : task
  })

  return { jobs, recordOf, requireRoot, requireYes, tellMarkers, lockUnchanged, settledTask }
})
