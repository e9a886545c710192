// The jobs that history has, and the ways to find them.
import * as HashMap from "effect/HashMap"
import * as HashSet from "effect/HashSet"
import * as Schema from "effect/Schema"
import {
  afterChange,
  afterDecision,
  afterEnd,
  afterFinish,
  afterStart,
  afterWork,
  type Finished,
  isFinished,
  Job,
  newJob,
  wasRun,
  type Worked,
} from "../jobs/Job.ts"
import { Changed, Decided } from "../jobs/Work.ts"
import { type RunEnded, type RunStarted, type Spent, workerOf } from "../runs/RunRecords.ts"
import { inBatches, lookUp, Ms, optional, type Slice, withKey, withoutKey } from "./Slice.ts"

type IdsByNumber = HashMap.HashMap<number, ReadonlyArray<string>>

export interface Jobs {
  readonly all: HashMap.HashMap<string, Job>
  readonly nextOrder: number
  /** When this release first finished a job. The age of an earlier release's jobs counts from then. */
  readonly sinceMs: number | undefined
  /** The rest follows from `all`, and holds ids. These two are oldest first, and `replies` goes by task. */
  readonly byEntry: IdsByNumber
  readonly replies: IdsByNumber
  readonly unfinished: HashSet.HashSet<string>
  /** Those with an open proposal. */
  readonly proposing: HashSet.HashSet<string>
  /** By their open run. */
  readonly byRun: ReadonlyMap<string, string>
}

export const jobById = ({ all }: Jobs, id: string | undefined): Job | undefined =>
  id === undefined ? undefined : lookUp(all, id)

export const jobsWith = (state: Jobs, ids: Iterable<string>): Array<Job> =>
  [...ids].flatMap((id) => jobById(state, id) ?? [])

export const oldestFirst = (jobs: Array<Job>): Array<Job> => jobs.sort((a, b) => a.order - b.order)

export const allJobs = ({ all }: Jobs): Array<Job> => oldestFirst(HashMap.toValues(all))
export const unfinishedJobs = (state: Jobs): Array<Job> => oldestFirst(jobsWith(state, state.unfinished))
export const runningJobs = (state: Jobs): Array<Job> => jobsWith(state, state.byRun.values())
export const jobsOfEntry = (state: Jobs, index: number): Array<Job> =>
  jobsWith(state, lookUp(state.byEntry, index) ?? [])

export const jobsOfTask = (state: Jobs, task: number): Array<Job> =>
  oldestFirst([...jobsOfEntry(state, task), ...jobsWith(state, lookUp(state.replies, task) ?? [])])
export const proposingJobs = (state: Jobs): Array<Job> => oldestFirst(jobsWith(state, state.proposing))

/** The start of a run that has not ended. */
export const startOf = (state: Jobs, run: string | undefined): RunStarted | undefined =>
  jobById(state, state.byRun.get(run ?? ""))?.run?.start

/** The latest of an entry's jobs that passes the test. */
export const lastJobOf = (state: Jobs, index: number, test: (job: Job) => boolean = wasRun): Job | undefined => {
  const passes = (id: string): boolean => {
    const job = jobById(state, id)
    return job !== undefined && test(job)
  }
  return jobById(state, lookUp(state.byEntry, index)?.findLast(passes))
}

/** The last job of an entry that answered, and was not quiet. */
export const lastReport = (state: Jobs, index: number): Job | undefined =>
  lastJobOf(state, index, ({ last }) => last?.ending === "done" && !last.quiet)

/** From when its age counts, if that has begun. */
export const ageFromMs = ({ sinceMs }: Jobs, { touchedMs }: Job): number | undefined => touchedMs ?? sinceMs

const withId = (ids: IdsByNumber, number: number | undefined, id: string): IdsByNumber =>
  number === undefined ? ids : HashMap.set(ids, number, [...(lookUp(ids, number) ?? []), id])

const withoutIds = (ids: IdsByNumber, numbers: ReadonlyArray<number>, gone: ReadonlySet<string>): IdsByNumber =>
  [...new Set(numbers)].reduce((next, number) => {
    const left = lookUp(next, number)?.filter((id) => !gone.has(id)) ?? []
    return left.length > 0 ? HashMap.set(next, number, left) : HashMap.remove(next, number)
  }, ids)

const withJob = (state: Jobs, job: Job): Jobs => {
  const { id, subject, run } = job
  const old = jobById(state, id)
  const others = old?.run ? withoutKey(state.byRun, old.run.start.run) : state.byRun
  const added = old || subject.kind === "marker" ? undefined : subject
  return {
    all: HashMap.set(state.all, id, job),
    nextOrder: Math.max(state.nextOrder, job.order + 1),
    sinceMs: state.sinceMs,
    byEntry: withId(state.byEntry, added?.index, id),
    replies: withId(state.replies, added?.replyTo, id),
    proposing: job.proposal?.state === "open" ? HashSet.add(state.proposing, id) : HashSet.remove(state.proposing, id),
    unfinished: isFinished(job) ? HashSet.remove(state.unfinished, id) : HashSet.add(state.unfinished, id),
    byRun: run ? withKey(others, run.start.run, id) : others,
  }
}

const withoutJobs = (state: Jobs, jobs: ReadonlyArray<Job>): Jobs => {
  const gone = new Set(jobs.map(({ id }) => id))
  const wakeups = jobs.flatMap(({ subject }) => (subject.kind === "wakeup" ? [subject] : []))
  const byEntry = withoutIds(
    state.byEntry,
    wakeups.map(({ index }) => index),
    gone,
  )
  const replies = withoutIds(
    state.replies,
    wakeups.flatMap(({ replyTo }) => replyTo ?? []),
    gone,
  )
  let { unfinished, proposing, byRun } = state
  for (const { id, run } of jobs) {
    proposing = HashSet.remove(proposing, id)
    unfinished = HashSet.remove(unfinished, id)
    if (run) byRun = withoutKey(byRun, run.start.run)
  }
  return { ...state, all: HashMap.removeMany(state.all, gone), byEntry, replies, unfinished, proposing, byRun }
}

const changed = (state: Jobs, id: string | undefined, change: (job: Job) => Job): Jobs => {
  const job = jobById(state, id)
  return job ? withJob(state, change(job)) : state
}

/** Whether closing its slot cuts this job short. A turn in the chat goes on, and a worker is ended. */
const endsWithSlot = (job: Job): boolean => {
  if (isFinished(job) || job.closedAs) return false
  return job.run ? workerOf(job.run.start) !== undefined : job.hasBegun === true
}

/** A skip, a cancel or a `done`. It ends the entry's job, and is listed by itself unless it is how that job ends. */
const afterClosing = (state: Jobs, closing: RunEnded): Jobs => {
  const job = closing.kind === "wakeup" ? lastJobOf(state, closing.index) : undefined
  if (job?.run && closing.ending === "closed") return withJob(state, { ...job, closedAs: "done" })
  if (job && closing.ending !== "closed" && endsWithSlot(job))
    return withJob(state, { ...job, closedAs: closing.ending, detail: closing.detail, isLong: undefined })
  const closed = job ? withJob(state, { ...job, closedAs: job.closedAs ?? closing.ending }) : state
  const listed = afterEnd(newJob(`closed-${state.nextOrder}`, state.nextOrder, closing), closing)
  return withJob(closed, { ...listed, result: closing.ending, touchedMs: closing.atMs })
}

const afterRun = (state: Jobs, id: string, end: RunEnded): Jobs => {
  const before = jobById(state, id) ?? newJob(id, state.nextOrder, end)
  const job = afterEnd(before, end)
  // A job that was never sent is of no interest to anybody.
  return job.last ? withJob(state, job) : withoutJobs(state, [before])
}

/** Whether history has this record already, as after a write that failed halfway and was made again. */
export const isRepeated = (state: Jobs, news: RunStarted | RunEnded): boolean => {
  const { run, last } = jobById(state, news.job) ?? {}
  return news.run !== undefined && (last?.run === news.run || (news.type === "started" && run?.start.run === news.run))
}

export const foldJobs = (
  state: Jobs,
  news: RunStarted | Spent | Worked | Changed | Decided | RunEnded | Finished,
): Jobs => {
  switch (news.type) {
    case "started":
      return withJob(state, afterStart(jobById(state, news.job) ?? newJob(news.job, state.nextOrder, news), news))
    case "spent":
      return changed(state, state.byRun.get(news.run), (job) => ({
        ...job,
        run: job.run && { ...job.run, usd: Math.max(job.run.usd, news.usd) },
      }))
    case "worked":
      return changed(state, news.job, (job) => afterWork(job, news))
    case "changed":
      return changed(state, news.job, (job) => afterChange(job, news))
    case "decided":
      return news.jobs.reduce((next, id) => changed(next, id, (job) => afterDecision(job, news)), state)
    case "ended":
      return news.job === undefined ? afterClosing(state, news) : afterRun(state, news.job, news)
    case "finished": {
      const sinceMs = state.sinceMs ?? (news.isInherited ? undefined : news.atMs)
      return changed({ ...state, sinceMs }, news.job, (job) => afterFinish(job, news))
    }
  }
}

export const touchJobs = (state: Jobs, ids: ReadonlyArray<string>, touchedMs: number): Jobs =>
  ids.reduce((next, id) => changed(next, id, (job) => ({ ...job, touchedMs })), state)

/** One that has gone on meanwhile stays. */
export const forgetJobs = (state: Jobs, ids: ReadonlyArray<string>): Jobs =>
  withoutJobs(state, jobsWith(state, ids).filter(isFinished))

export const forgetConversations = (state: Jobs, ids: ReadonlyArray<string>): Jobs =>
  ids.reduce((next, id) => changed(next, id, (job) => ({ ...job, conversation: undefined, bytes: undefined })), state)

export const JobsPiece = Schema.Struct({
  nextOrder: optional(Schema.Int),
  sinceMs: optional(Ms),
  jobs: optional(Schema.Array(Job)),
})

export const jobsSlice: Slice<Jobs, typeof JobsPiece.Type> = {
  empty: {
    all: HashMap.empty(),
    nextOrder: 0,
    sinceMs: undefined,
    byEntry: HashMap.empty(),
    replies: HashMap.empty(),
    unfinished: HashSet.empty(),
    proposing: HashSet.empty(),
    byRun: new Map(),
  },
  pieces: (state) => [
    { nextOrder: state.nextOrder, sinceMs: state.sinceMs },
    ...inBatches(allJobs(state)).map((jobs) => ({ jobs })),
  ],
  restore: (state, { nextOrder = state.nextOrder, sinceMs = state.sinceMs, jobs = [] }) =>
    jobs.reduce(withJob, { ...state, nextOrder, sinceMs }),
}
