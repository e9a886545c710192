// What the user and the worker are told of a job's copy and of its proposal.
import { named } from "../copies/Checkout.ts"
import type { Copy } from "../copies/Isolation.ts"
import type { Jobs } from "../history/Jobs.ts"
import { Job } from "../jobs/Job.ts"
import { Proposal } from "../jobs/Work.ts"
import { taskOf, workerOf } from "../runs/RunRecords.ts"
import { brief, firstFew, gained } from "../Text.ts"
import { isInFiles, isOpen, openSteps } from "./Steps.ts"

const listed = (names: ReadonlyArray<string> | undefined, sentence: (list: string) => string): Array<string> =>
  names?.length ? [sentence(named(names))] : []

export const proposalName = ({ proposal }: Job): string | undefined => {
  if (proposal?.state === "open") return "to review"
  return proposal?.branch === undefined ? proposal?.state : `kept as ${proposal.branch}`
}

/** What must not be missed about a job's work, beside its files. */
export const workNotes = ({ work }: Job): Array<string> => [
  ...listed(work?.pushes, (list) => `Pushed to ${list}`),
  ...listed(work?.branches, (list) => `Left commits on ${list}, which keep --branch brings`),
  ...listed(work?.spared, (list) => `It undid your uncommitted work in ${list}. That part is left out`),
  ...listed(work?.rewrote, (list) => `It replaces or removes uncommitted lines of yours in ${list}`),
  ...listed(
    gained(work?.resolves ?? [], work?.overlaps ?? []),
    (list) => `It has not resolved the overlap with your work in ${list}`,
  ),
  ...(work?.caveats ?? []),
]

export const placeText = ({ work }: Job): string | undefined =>
  work?.isCopy ? `in a copy of ${work.branch ?? "a detached HEAD"}` : undefined

/** The commands that the user may want next. */
export const commandHints = (job: Job, jobs: Jobs): Array<string> => {
  const { subject, work } = job
  const task = workerOf(subject) === undefined ? undefined : taskOf(subject)
  if (task === undefined) return []
  // A reply that changes nothing leaves the earlier steps open.
  if (isOpen(job) || openSteps(jobs, task).length > 0)
    return [`Not in your files yet: /wakeup diff ${task}, keep ${task} or discard ${task}`]
  return work?.count && !job.proposal ? [`/wakeup diff ${task} shows that, and undo ${task} takes it back`] : []
}

/** Such as `rouse/3-fix-the-flaky-test`. */
export const branchNameFor = (task: number, action: string): string => {
  const words = action.toLowerCase().match(/[\p{L}\p{N}]{1,20}/gu) ?? []
  const name = [task, ...words.slice(0, 5)].join("-")
  // By code point, so that the cut splits no character.
  return `rouse/${Array.from(name).slice(0, 32).join("")}`
}

/** `others` are what the other tasks were asked, whose changes the commit has too. */
export const commitMessageFor = (action: string, others: ReadonlyArray<string>): string => {
  const subject = brief(action, 72)
  const also = others.map((other) => `Also: ${other}`)
  return [subject, ...(subject === action ? [] : [action]), ...also].join("\n\n")
}

const MAX_NAMED = 8

interface InCopy {
  readonly copy: Copy
  readonly hasWork: boolean
  readonly branch: string | undefined
  readonly missing: ReadonlyArray<string>
}

/** For the prompt. */
export const copyNotes = ({ copy, hasWork, branch, missing }: InCopy): Array<string> => [
  `You work in a private copy of ${copy.checkout}${branch === undefined ? "" : `, on ${branch}`}, at ${copy.root}. The user reviews what you change in it, committed or not. It is no sandbox: databases, containers and remotes are the real ones.`,
  ...(hasWork ? ["Its uncommitted changes are the user's own work. Keep them. Pushing is refused."] : []),
  ...(missing.length > 0
    ? [`It lacks what git ignores: ${firstFew(missing, MAX_NAMED).join(", ")}. Install what you need.`]
    : []),
]

export const stepsNote = (files: ReadonlyArray<string>, overlaps: ReadonlyArray<string>): string => {
  const has = `It has changes of earlier jobs, which the user's files lack, in ${firstFew(files, MAX_NAMED).join(", ") || "no file"}.`
  const clash = ` They overlap the user's later work, so first resolve these, and any conflict marks: ${firstFew(overlaps, 50).join("; ")}.`
  return overlaps.length > 0 ? has + clash : has
}

export const decisionNote = ({ state, branch }: Proposal): string => {
  if (state === "discarded") return "The user discarded your earlier changes, so they are not in these files."
  return branch === undefined
    ? "The user has kept your earlier changes."
    : `The user has put your earlier changes on the branch ${branch}.`
}

/** For a job whose conversation the user opens in their checkout. */
export const whereChangesAre = (job: Job): string | undefined => {
  const { work, proposal, subject } = job
  if (!work?.isCopy) return undefined
  const worked = "This conversation took place in a copy, and goes on in the checkout."
  if (!proposal) return worked
  if (isInFiles(job)) return `${worked} Its changes are there.`
  return `${worked} Its changes are not there: /wakeup keep ${taskOf(subject)} brings them.`
}
