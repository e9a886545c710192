// Keeps a proposal, in the user's files or as a branch. Each gives its answer for the user.
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { filesOf, inverted } from "../../domain/changes/ChangeSet.ts"
import { named } from "../../domain/copies/Checkout.ts"
import type { Job } from "../../domain/jobs/Job.ts"
import { actionOf, repositoryOf } from "../../domain/jobs/PastWork.ts"
import { CHANGE_SETS } from "../../domain/jobs/Work.ts"
import { isKeptInFiles, proposalOf, toKeep } from "../../domain/proposals/Choices.ts"
import { basisOf, type Steps } from "../../domain/proposals/Steps.ts"
import { branchNameFor, commitMessageFor } from "../../domain/proposals/Wording.ts"
import { taskOf } from "../../domain/runs/RunRecords.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { History } from "../../services/History.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { Repositories } from "../../services/Repositories.ts"
import { Setups } from "../../services/Setups.ts"
import { orRefuse, Refused } from "../../services/Wakeups.ts"
import { makeStepReader } from "../changes/steps.ts"
import { along, filesText, makeDecisions, overlapsText } from "./decisions.ts"

export const makeKeeping = Effect.gen(function* () {
  const changeSets = yield* ChangeSets
  const folders = yield* JobFolders
  const historyFile = yield* History
  const repositories = yield* Repositories
  const setups = yield* Setups
  const changesOf = yield* makeStepReader
  const { jobs, recordOf, requireRoot, requireYes, tellMarkers, lockUnchanged, settledTask } = yield* makeDecisions

  const requireRepository = Effect.fnUntraced(function* ({ last: { subject, work } }: Steps, task: number) {
    if (yield* setups.holds(work.root, repositoryOf(subject, yield* historyFile.known))) return
    const why = `#${task} was made for another repository than the one that is now at ${work.root}.`
    yield* requireYes("Keep it here anyway?", why, "Keep it when that repository is back.")
  })

  /** Asks if the user is on another branch than the job was. Gives whether they are on the job's. */
  const confirmBranch = Effect.fnUntraced(function* ({ last: { work } }: Steps, task: number) {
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

  const keep = Effect.fn("Proposals.keep")(function* (index: number) {
    const task = yield* settledTask(index)
    const steps = yield* orRefuse(toKeep(yield* jobs, task))
    yield* requireRepository(steps, task)
    const isOnItsBranch = yield* confirmBranch(steps, task)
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
    const root = yield* requireRoot(steps)
    const { land } = yield* lockUnchanged(steps.all, task)
    const merged = yield* changeSets.merge(root, changes)
    // No reply could resolve an ignored file, since the copy lacks the user's version. So it must not hold up the rest.
    const ignored = new Set(filesOf(changes.filter(({ outside }) => outside === "ignored")))
    const overlaps = Arr.zip(merged.overlapping, merged.overlaps)
      .filter(([file]) => !ignored.has(file))
      .map(([, place]) => place)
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
    const { history } = yield* historyFile.read
    const askedOf = ({ subject }: Job): string =>
      (subject.kind === "wakeup" && actionOf(subject, history)) || subject.title
    const firsts = Arr.dedupeWith(steps.all, (a, b) => taskOf(a.subject) === taskOf(b.subject))
    const own = firsts.find(({ subject }) => taskOf(subject) === task) ?? steps.last
    const action = askedOf(own)
    const others = firsts.filter((job) => job !== own).map(askedOf)
    const name = given ?? branchNameFor(task, action)
    yield* lockUnchanged(steps.all, task)
    const merge = Effect.fnUntraced(function* (folder: string) {
      const merged = yield* changeSets.merge(folder, changes)
      if (merged.overlaps.length > 0) return false
      yield* changeSets.writeOut(folder, merged.steps)
      return true
    })
    const place = Effect.fnUntraced(function* (folder: string, side: "before" | "after") {
      const whole = yield* changeSets.combine(changes)
      yield* changeSets.writeOut(folder, side === "after" ? whole : inverted(whole))
    })
    const made = yield* repositories.makeBranch({
      repository,
      stored: folders.gitFolderOf(steps.last.id),
      earlier: steps.all.slice(0, -1).map(({ id }) => folders.gitFolderOf(id)),
      name,
      message: commitMessageFor(action, others),
      files: filesOf(changes),
      merge,
      place,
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
  }, Effect.scoped)

  return { keep, keepAsBranch }
})
