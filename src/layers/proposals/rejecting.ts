// Discards a proposal, or takes a job's changes out of the user's files. Each gives its answer for the user.
import * as Effect from "effect/Effect"
import { inverted } from "../../domain/changes/ChangeSet.ts"
import { proposingJobs } from "../../domain/history/Jobs.ts"
import { CHANGE_SETS } from "../../domain/jobs/Work.ts"
import { openEntryAt } from "../../domain/plan/Plan.ts"
import { toDiscard, toUndo } from "../../domain/proposals/Choices.ts"
import { type Steps, stepsUnder, taskAt } from "../../domain/proposals/Steps.ts"
import { runName } from "../../domain/runs/RunRecords.ts"
import { ChangeSets, DamagedChanges } from "../../services/ChangeSets.ts"
import { History } from "../../services/History.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { orRefuse, Refused, Wakeups } from "../../services/Wakeups.ts"
import { makeStepReader } from "../changes/steps.ts"
import { along, filesText, makeDecisions, overlapsText } from "./decisions.ts"

export const makeRejecting = Effect.gen(function* () {
  const changeSets = yield* ChangeSets
  const folders = yield* JobFolders
  const historyFile = yield* History
  const wakeups = yield* Wakeups
  const changesOf = yield* makeStepReader
  const { jobs, recordOf, requireRoot, requireYes, tellMarkers, lockUnchanged, settledTask } = yield* makeDecisions

  const discard = Effect.fnUntraced(function* (index: number) {
    const task = yield* settledTask(index)
    const before = yield* jobs
    const open = yield* orRefuse(toDiscard(before, task))
    const followers = proposingJobs(before).filter(
      (job) => !open.includes(job) && stepsUnder(before, [job]).some((step) => open.includes(step)),
    )
    const names = [...new Set(followers.map(({ subject }) => runName(subject)))].join(", ")
    yield* lockUnchanged(open, task)
    yield* historyFile.commit([yield* recordOf(open, { state: "discarded" })])
    const stillOpen = names ? `\nStill open, and built on it: ${names}.` : ""
    const entry = openEntryAt((yield* wakeups.snapshot).plan, task)
    const stillPaused =
      entry?.paused !== undefined && !entry.rule ? `\nIts entry is still paused. /wakeup cancel ${task} ends that.` : ""
    return `Discarded #${task}. /wakeup keep ${task} still brings it back.${stillOpen}${stillPaused}`
  }, Effect.scoped)

  /** What `keep` did or, for a job in the checkout, what the job itself did. */
  const doneBy = Effect.fnUntraced(function* (steps: Steps) {
    const undoIn = steps.last.proposal?.undoIn
    if (undoIn === undefined) return yield* changesOf(steps)
    const folder = folders.folderOf(undoIn)
    return (yield* changeSets.load(folder, CHANGE_SETS.kept)) ?? (yield* new DamagedChanges({ path: folder }))
  })

  const undo = Effect.fn("Proposals.undo")(function* (index: number) {
    const before = yield* jobs
    const task = taskAt(before, index)
    const steps = yield* orRefuse(toUndo(before, task))
    const refuse = (places: string): Refused =>
      new Refused({ message: `Nothing was undone: later changes overlap #${task} in ${places}.` })
    const done = yield* doneBy(steps)
    const unsure = done.filter(({ isUnsure }) => isUnsure)
    if (unsure.length > 0) {
      const why = `These changed while a command of #${task} ran, so a save of yours may be among them: ${filesText(unsure)}.`
      yield* requireYes(`Undo #${task}?`, why, "Nobody can be asked here, so undo it in Pi's TUI.")
    }
    const root = yield* requireRoot(steps)
    // An overlap does not rule an undo out, since that may be the only way back to lines of the user's own.
    const { overlaps } = yield* changeSets.merge(root, inverted(done))
    const clash = `Later changes overlap #${task} in ${overlapsText(overlaps)}.`
    if (overlaps.length > 0)
      yield* requireYes(
        "Undo it, and leave conflict marks there?",
        clash,
        "Nothing was undone. Pi's TUI can undo it with conflict marks.",
      )
    const { land } = yield* lockUnchanged(steps.all, task)
    const merged = yield* changeSets.merge(root, inverted(done), "marks")
    // The user may have saved while they were asked, and has agreed only to the overlaps that they saw.
    if (merged.overlaps.length > overlaps.length) return yield* refuse(overlapsText(merged.overlaps))
    yield* tellMarkers(root, merged.steps)
    const record = yield* recordOf(steps.all, { state: "open" })
    yield* Effect.catchTag(land(merged.steps, [record]), "InTheWay", ({ message }) => refuse(message))
    const what =
      merged.steps.length > 0 ? `: ${filesText(merged.steps.toReversed())}` : ". Your files had none of its changes"
    const left = merged.overlaps.length > 0 ? `\nLook at ${overlapsText(merged.overlaps)}.` : ""
    return `Undid #${task}${along(steps, task)}${what}. It is a proposal now, and /wakeup keep ${task} brings it back.${left}`
  }, Effect.scoped)

  return { discard, undo }
})
