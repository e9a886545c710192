// Keeps, discards and undoes what jobs have changed. Each gives its answer for the user.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { type ChangeSet, filesOf, inverted, type Version } from "../../domain/changes/ChangeSet.ts"
import { named } from "../../domain/copies/Checkout.ts"
import { jobById, proposingJobs } from "../../domain/history/Jobs.ts"
import { Job } from "../../domain/jobs/Job.ts"
import { actionOf } from "../../domain/jobs/PastWork.ts"
import { CHANGE_SETS, Decided, Proposal } from "../../domain/jobs/Work.ts"
import { replyUnderWay } from "../../domain/proposals/Reply.ts"
import {
  basisOf,
  decidedRecord,
  isKeptInFiles,
  proposalOf,
  type Steps,
  stepsUnder,
  taskAt,
  toDiscard,
  toKeep,
  toUndo,
} from "../../domain/proposals/Steps.ts"
import { branchNameFor, commitMessageFor } from "../../domain/proposals/Wording.ts"
import { runName, taskOf } from "../../domain/runs/RunRecords.ts"
import { firstFew } from "../../domain/Text.ts"
import { waitingReply } from "../../domain/wakeups/Chains.ts"
import { ChangeSets, DamagedChanges } from "../../services/ChangeSets.ts"
import { History } from "../../services/History.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { Markers } from "../../services/Markers.ts"
import { Repositories } from "../../services/Repositories.ts"
import { Ui } from "../../services/Ui.ts"
import { orRefuse, Refused, Wakeups } from "../../services/Wakeups.ts"
import { makeStepReader } from "../changes/steps.ts"
import { SIDE_BY_SIDE } from "../changes/versions.ts"

const MAX_NAMED = 8

const filesText = (changes: ChangeSet): string => firstFew(filesOf(changes), MAX_NAMED).join(", ")
const overlapsText = (overlaps: ReadonlyArray<string>): string => firstFew(overlaps, MAX_NAMED).join("; ")

/** Names the other tasks whose steps went along. */
const along = ({ all }: Steps, task: number): string => {
  const others = [...new Set(all.map(({ subject }) => taskOf(subject)))].filter((other) => other !== task)
  return others.length > 0 ? `, along with ${others.map((other) => `#${other}`).join(", ")}` : ""
}

export const makeDeciding = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const changeSets = yield* ChangeSets
  const folders = yield* JobFolders
  const historyFile = yield* History
  const markers = yield* Markers
  const repositories = yield* Repositories
  const ui = yield* Ui
  const wakeups = yield* Wakeups
  const changesOf = yield* makeStepReader

  const jobs = Effect.map(historyFile.read, ({ history }) => history.jobs)
  const recordOf = (decided: ReadonlyArray<Job>, decision: Omit<Proposal, "sinceMs">): Effect.Effect<Decided> =>
    Effect.map(Clock.currentTimeMillis, (atMs) => decidedRecord(decided, atMs, decision))

  const requireRoot = Effect.fnUntraced(function* ({ last: { work } }: Steps) {
    return (yield* fs.exists(work.root))
      ? work.root
      : yield* new Refused({ message: `Its folder ${work.root} is missing.` })
  })

  /** Nothing can be asked in a print run, so there `otherwise` says what to do. */
  const requireYes = Effect.fnUntraced(function* (question: string, why: string, otherwise: string) {
    const isSure = yield* ui.confirm(question, why, "No")
    if (!isSure)
      return yield* new Refused({ message: isSure === undefined ? `${why} ${otherwise}` : "Nothing was changed." })
  })

  const requireBranch = Effect.fnUntraced(function* ({ last: { work } }: Steps, task: number) {
    const repository = yield* repositories.find(work.root)
    const head = repository && (yield* repositories.headOf(repository))
    const asBranch = `/wakeup keep ${task} --branch makes a branch of it.`
    if (head?.isMerging)
      return yield* new Refused({
        message: `A merge or a rebase is under way in ${work.root}. Finish that first. ${asBranch}`,
      })
    if (!head || work.branch === undefined || head.branch === work.branch) return true
    const why = `#${task} was made on ${work.branch}, and you are on ${head.branch ?? "a detached HEAD"}.`
    yield* requireYes("Keep it here anyway?", why, `Switch to ${work.branch} first. ${asBranch}`)
    return false
  })

  /** A marker in what a job wrote must not pass for one that the user has typed. */
  const tellMarkers = (root: string, steps: ChangeSet): Effect.Effect<void> => {
    const textOf = (version: Version | undefined): Effect.Effect<string> =>
      Effect.match(changeSets.bytesOf(version), { onSuccess: (bytes) => bytes?.toString() ?? "", onFailure: () => "" })
    return Effect.forEach(
      steps,
      ({ file, before, after }) =>
        markers.toolWrites(join(root, file), Effect.all({ before: textOf(before), after: textOf(after) })),
      { ...SIDE_BY_SIDE, discard: true },
    )
  }

  /** Takes the folder's lock, and looks again, since another Pi may have decided meanwhile. */
  const openUnchanged = Effect.fnUntraced(function* (steps: Steps, task: number) {
    const root = yield* requireRoot(steps)
    const folder = yield* changeSets.open(root)
    const now = yield* jobs
    const isSame = steps.all.every(({ id, proposal, run }) =>
      Equal.equals([proposal, run], [jobById(now, id)?.proposal, jobById(now, id)?.run]),
    )
    return isSame
      ? { root, ...folder }
      : yield* new Refused({ message: `#${task} has changed meanwhile. Look at it again.` })
  })

  /** The task that the user means, unless they have asked for changes to it that are still being made. */
  const settledTask = Effect.fnUntraced(function* (index: number) {
    const snapshot = yield* wakeups.snapshot
    const task = taskAt(snapshot.history.jobs, index)
    const waiting = waitingReply(task, snapshot)
    return waiting ? yield* new Refused({ message: replyUnderWay(task, waiting) }) : task
  })

  const keep = Effect.fn("Proposals.keep")(function* (index: number) {
    const task = yield* settledTask(index)
    const steps = yield* orRefuse(toKeep(yield* jobs, task))
    const isOnItsBranch = yield* requireBranch(steps, task)
    // A reply starts from the job's own branch, and would not see the work on another.
    const orReply = isOnItsBranch ? `, and /wakeup reply ${task} <text> has the job resolve that` : ""
    const refuse = (places: string): Refused =>
      new Refused({
        message: `#${task} was not kept, and nothing was changed: it overlaps your work in ${places}.\n/wakeup keep ${task} --branch makes a branch of it${orReply}.`,
      })
    const { discarded } = basisOf(yield* jobs, steps.all)
    const changes = yield* changesOf(steps)
    const branches = named(steps.all.flatMap(({ work }) => work?.branches ?? []))
    const bringsBranches = `/wakeup keep ${task} --branch brings its commits on ${branches}.`
    if (changes.length === 0 && branches)
      return yield* new Refused({ message: `#${task} has changed no file. ${bringsBranches}` })
    const { root, land } = yield* openUnchanged(steps, task)
    const merged = yield* changeSets.merge(root, changes)
    // No reply could resolve an ignored file, since the copy lacks the user's version. So it must not hold up the rest.
    const ignored = new Set(filesOf(changes.filter(({ outside }) => outside === "ignored")))
    const overlaps = merged.overlaps.filter((_, at) => !ignored.has(merged.overlapping[at] ?? ""))
    if (overlaps.length > 0) return yield* refuse(overlapsText(overlaps))
    const fitting = merged.steps.filter(({ file }) => !merged.overlapping.includes(file))
    yield* changeSets.save(folders.folderOf(steps.last.id), CHANGE_SETS.kept, fitting)
    yield* tellMarkers(root, fitting)
    const record = yield* recordOf(steps.all, { state: "kept", undoIn: steps.last.id })
    yield* Effect.catchTag(land(fitting, [record]), "InTheWay", ({ message }) => refuse(message))
    const what =
      fitting.length > 0
        ? `: ${filesText(fitting)}. /wakeup undo ${task} takes that back.`
        : ". It had nothing more for your files."
    return [
      `Kept #${task}${along(steps, task)}${what}`,
      merged.overlapping.length > 0 &&
        `Your own ${named(merged.overlapping)} stays, which git ignores. /wakeup diff ${task} has the job's.`,
      branches && bringsBranches,
      discarded.length > 0 &&
        `It builds on ${discarded.join(", ")}, which you discarded, so it may not work by itself.`,
    ]
      .filter(Boolean)
      .join("\n")
  }, Effect.scoped)

  const keepAsBranch = Effect.fn("Proposals.keepAsBranch")(function* (index: number, given: string | undefined) {
    const task = yield* settledTask(index)
    const steps = yield* orRefuse(proposalOf(yield* jobs, task, "keep"))
    const root = yield* requireRoot(steps)
    const repository = yield* repositories.find(root)
    if (!repository) return yield* new Refused({ message: `${root} is no git repository, so it has no branches.` })
    const earlier = steps.last.proposal?.branch
    if (given === undefined && earlier !== undefined && (yield* repositories.hasBranch(repository, earlier)))
      return yield* new Refused({ message: `#${task} is on the branch ${earlier} already.` })
    const all = yield* changesOf(steps)
    const changes = all.filter(({ outside }) => !outside)
    const first = steps.all.find(({ subject }) => taskOf(subject) === task) ?? steps.last
    const action =
      (first.subject.kind === "wakeup" && actionOf(first.subject, (yield* historyFile.read).history)) ||
      first.subject.title
    const name = given ?? branchNameFor(task, action)
    const merge = Effect.fnUntraced(function* (folder: string) {
      const merged = yield* changeSets.merge(folder, changes)
      return merged.overlaps.length === 0 && (yield* Effect.as(changeSets.writeOut(folder, merged.steps), true))
    })
    const made = yield* repositories.makeBranch({
      repository,
      stored: folders.gitFolderOf(steps.last.id),
      earlier: steps.all.slice(0, -1).map(({ id }) => folders.gitFolderOf(id)),
      name,
      message: commitMessageFor(action),
      files: filesOf(changes),
      merge,
      place: (folder, side) =>
        Effect.flatMap(changeSets.combine(changes), (whole) =>
          changeSets.writeOut(folder, side === "after" ? whole : inverted(whole)),
        ),
    })
    const loose = all.filter(({ outside }) => outside)
    // Changes that are in the user's files stay ready to be undone.
    if (!isKeptInFiles(steps)) yield* historyFile.append([yield* recordOf(steps.all, { state: "kept", branch: name })])
    return [
      `Kept #${task}${along(steps, task)} as the branch ${name}. Your files are as they were.`,
      made.hasWork && "It needs your uncommitted work, so that is its first commit.",
      made.others.length > 0 && `Its other commits are on ${made.others.join(", ")}.`,
      loose.length > 0 &&
        `These are ignored or in a submodule, so only /wakeup keep ${task} brings them: ${filesText(loose)}.`,
    ]
      .filter(Boolean)
      .join("\n")
  })

  const discard = Effect.fnUntraced(function* (index: number) {
    const task = yield* settledTask(index)
    const before = yield* jobs
    const open = yield* orRefuse(toDiscard(before, task))
    const followers = proposingJobs(before).filter(
      (job) => !open.includes(job) && stepsUnder(before, [job]).some((step) => open.includes(step)),
    )
    const names = [...new Set(followers.map(({ subject }) => runName(subject)))].join(", ")
    yield* historyFile.commit([yield* recordOf(open, { state: "discarded" })])
    return `Discarded #${task}. /wakeup keep ${task} still brings it back.${names && `\nStill open, and built on it: ${names}.`}`
  })

  /** What `keep` did or, for a job in the checkout, what the job itself did. */
  const doneBy = Effect.fnUntraced(function* (steps: Steps) {
    const undoIn = steps.last.proposal?.undoIn
    if (undoIn === undefined) return yield* changesOf(steps)
    const folder = folders.folderOf(undoIn)
    return (yield* changeSets.load(folder, CHANGE_SETS.kept)) ?? (yield* new DamagedChanges({ path: folder }))
  })

  const undo = Effect.fn("Proposals.undo")(function* (index: number) {
    const task = taskAt(yield* jobs, index)
    const steps = yield* orRefuse(toUndo(yield* jobs, task))
    const refuse = (places: string): Refused =>
      new Refused({ message: `Nothing was undone: later changes overlap #${task} in ${places}.` })
    const done = yield* doneBy(steps)
    const unsure = done.filter(({ isUnsure }) => isUnsure)
    if (unsure.length > 0) {
      const why = `These changed while a command of #${task} ran, so a save of yours may be among them: ${filesText(unsure)}.`
      yield* requireYes(`Undo #${task}?`, why, "Nobody can be asked here, so undo it in Pi's TUI.")
    }
    const { root, land } = yield* openUnchanged(steps, task)
    const merged = yield* changeSets.merge(root, inverted(done))
    if (merged.overlaps.length > 0) return yield* refuse(overlapsText(merged.overlaps))
    yield* tellMarkers(root, merged.steps)
    const record = yield* recordOf(steps.all, { state: "open" })
    yield* Effect.catchTag(land(merged.steps, [record]), "InTheWay", ({ message }) => refuse(message))
    const what = merged.steps.length > 0 ? `: ${filesText(merged.steps)}` : ". Your files had none of its changes"
    return `Undid #${task}${along(steps, task)}${what}. It is a proposal now, and /wakeup keep ${task} brings it back.`
  }, Effect.scoped)

  return { keep, keepAsBranch, discard, undo }
})
