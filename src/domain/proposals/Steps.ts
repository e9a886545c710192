// Which jobs make up a proposal. A task is an entry with the replies to it, and each of its jobs records one step.
import * as Arr from "effect/Array"
import * as Equal from "effect/Equal"
import { type Jobs, jobsOfTask, jobsWith, lastJobOf, oldestFirst } from "../history/Jobs.ts"
import { isFinished, Job } from "../jobs/Job.ts"
import { Decided, Proposal, Work } from "../jobs/Work.ts"
import type { Entry } from "../plan/Entry.ts"
import { runName, taskOf, WakeupSubject } from "../runs/RunRecords.ts"
import { brief } from "../Text.ts"

/** The steps of one proposal, oldest first. */
export interface Steps {
  readonly all: ReadonlyArray<Job>
  readonly last: Job & { readonly work: Work }
}

export const isOpen = ({ proposal }: Job): boolean => proposal?.state === "open"

/** Whether its changes are in the user's files: it was kept there, or worked there. */
export const isInFiles = ({ proposal, work }: Job): boolean =>
  proposal ? proposal.state === "kept" && proposal.branch === undefined : (work?.count ?? 0) > 0

/** No further try will change its step by itself. */
export const isSettled = (job: Job): boolean => isFinished(job) || (!job.run && job.last?.ending === "done")

export const asSteps = (jobs: Iterable<Job>): Steps | undefined => {
  const all = oldestFirst([...new Set(jobs)])
  const last = all.at(-1)
  return last?.work && { all, last: { ...last, work: last.work } }
}

/** Whether a step that builds on it must bring it along: it is neither in the user's files nor discarded. */
export const isElsewhere = (job: Job): boolean => isOpen(job) || job.proposal?.branch !== undefined

/** These jobs, and every step that they build on. */
export const stepsUnder = (jobs: Jobs, own: ReadonlyArray<Job>): Array<Job> => {
  const reached = new Set(own)
  // The loop also visits what it adds to the set.
  for (const { work } of reached) {
    for (const earlier of jobsWith(jobs, work?.buildsOn ?? [])) reached.add(earlier)
  }
  return [...reached]
}

/** These jobs, with the steps that they build on and that the user's files lack. */
export const withEarlierSteps = (jobs: Jobs, own: ReadonlyArray<Job>): Steps | undefined =>
  asSteps([...own, ...stepsUnder(jobs, own).filter(isElsewhere)])

/** The task that the user means by an entry's number, which may be a reply's. */
export const taskAt = (jobs: Jobs, index: number): number => {
  const job = lastJobOf(jobs, index)
  return (job && taskOf(job.subject)) ?? index
}

/** A reply means little alone, so what was first asked stands before it. */
export const replyTitle = (asked: Job, words: string): string => `${brief(asked.subject.title, 40)} › ${words}`

/** A reply's job goes by its task's number. */
export const asReply = ({ action }: Entry, answered: Job, jobs: Jobs): Pick<WakeupSubject, "replyTo" | "title"> => {
  const replyTo = taskOf(answered.subject)
  const asked = lastJobOf(jobs, replyTo ?? -1) ?? answered
  return { replyTo, title: replyTitle(asked, brief(action, 40)) }
}

export const openSteps = (jobs: Jobs, task: number): Array<Job> =>
  jobsOfTask(jobs, task).filter((job) => isOpen(job) && isSettled(job))

/** An open step is shown together with its task's others. */
export const shownWith = (job: Job, jobs: Jobs): Array<Job> => {
  const open = openSteps(jobs, taskOf(job.subject) ?? -1)
  return open.includes(job) ? open : [job]
}

const whenMs = ({ proposal, last }: Job): number => proposal?.sinceMs ?? last?.atMs ?? 0

/** The task's latest job that passes the test, with those that were decided along with it. */
export const latestWith = (jobs: Jobs, task: number, test: (job: Job) => boolean): Array<Job> => {
  const own = jobsOfTask(jobs, task).filter((job) => isSettled(job) && test(job))
  const latest = own.toSorted((a, b) => whenMs(a) - whenMs(b)).at(-1)
  if (!latest?.proposal) return Arr.fromNullishOr(latest)
  return own.filter(({ proposal }) => Equal.equals(proposal, latest.proposal))
}

/** The steps that a reply to the task, or a follower of it, needs: those that are open, or else were last put on a branch. */
export const stepsElsewhere = (jobs: Jobs, task: number): Array<Job> => {
  const open = openSteps(jobs, task)
  return open.length > 0 ? open : latestWith(jobs, task, ({ proposal }) => proposal !== undefined).filter(isElsewhere)
}

interface NewJob {
  readonly task: number
  readonly follows: number | undefined
  readonly isReply: boolean
}

/** The steps that a new job starts from, in the repository at `root`. */
export const stepsToStartFrom = (jobs: Jobs, { task, follows, isReply }: NewJob, root: string): Steps | undefined => {
  const own = isReply ? stepsElsewhere(jobs, task) : openSteps(jobs, task)
  const followed = follows === undefined ? [] : stepsElsewhere(jobs, follows)
  const inRepository = [...own, ...followed].filter(({ work }) => work?.root === root)
  return withEarlierSteps(jobs, inRepository)
}

/** The other tasks whose steps these build on: those that `keep` takes `along`, and those that were `discarded`. */
export const basisOf = (
  jobs: Jobs,
  own: ReadonlyArray<Job>,
): { readonly along: Array<string>; readonly discarded: Array<string> } => {
  const tasks = new Set(own.map(({ subject }) => taskOf(subject)))
  const others = stepsUnder(jobs, own).filter(({ subject }) => !tasks.has(taskOf(subject)))
  const namesOf = (some: ReadonlyArray<Job>): Array<string> => [...new Set(some.map(({ subject }) => runName(subject)))]
  return {
    along: namesOf(others.filter(isElsewhere)),
    discarded: namesOf(others.filter(({ proposal }) => proposal?.state === "discarded")),
  }
}

/** For display, one job that sums up all open steps of this one's task: their cost, files and notes. */
export const asWhole = (job: Job, jobs: Jobs): Job => {
  if (!job.work || !isOpen(job)) return job
  const steps = shownWith(job, jobs)
  const allOf = (names: (step: Job) => ReadonlyArray<string> | undefined): Array<string> => [
    ...new Set(steps.flatMap((step) => names(step) ?? [])),
  ]
  const { along, discarded } = basisOf(jobs, steps)
  const notes = [
    steps.length > 1 && `It is the work of ${steps.length} jobs`,
    along.length > 0 && `It builds on ${along.join(", ")}, which keep takes too`,
    discarded.length > 0 && `It builds on ${discarded.join(", ")}, which you discarded`,
  ].filter((note) => note !== false)
  const work: Work = {
    ...job.work,
    pushes: allOf((step) => step.work?.pushes),
    branches: allOf((step) => step.work?.branches),
    spared: allOf((step) => step.work?.spared),
    rewrote: allOf((step) => step.work?.rewrote),
    caveats: [...notes, ...(job.work.caveats ?? [])],
  }
  return {
    ...job,
    lines: steps.flatMap((step) => step.lines ?? []),
    usd: steps.reduce((sum, step) => sum + step.usd, 0),
    files: allOf(({ files }) => files),
    work,
  }
}

export const lastOfEachTask = (jobs: ReadonlyArray<Job>): Array<Job> => [
  ...new Map(jobs.map((job) => [taskOf(job.subject), job])).values(),
]

/** The last step of each task. Those before it are reached through it. */
export const tipsOf = ({ all }: Steps): Array<string> => lastOfEachTask(all).map(({ id }) => id)

/** What the user has decided about the task since its last job began. */
export const decidedSince = (jobs: Jobs, task: number, except: string): Proposal | undefined => {
  const earlier = jobsOfTask(jobs, task).filter((job) => job.id !== except && job.hasBegun)
  const fromMs = earlier.at(-1)?.startedMs ?? 0
  return earlier.findLast((job) => !isOpen(job) && (job.proposal?.sinceMs ?? -1) >= fromMs)?.proposal
}

export const decidedRecord = (
  jobs: ReadonlyArray<Job>,
  atMs: number,
  decision: Omit<Proposal, "sinceMs">,
): Decided => ({
  v: 1,
  type: "decided",
  atMs,
  jobs: jobs.map(({ id }) => id),
  ...decision,
})
