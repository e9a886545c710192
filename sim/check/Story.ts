// The trace, sorted into what the rules ask about: jobs, requests, versions of files, claims and turns.
import { PLAN } from "../../src/testing/index.ts"
import { type Line, type Plan, readPlan, revisionOf } from "../plan.ts"
import { type Event, type EventOf, type Job, type Logged, only, type Trace } from "../Trace.ts"
import { lasting, type Version } from "./versions.ts"

export interface Violation {
  readonly rule: string
  readonly at: number
  readonly message: string
}

/** A breach with an `excuse` is where a promise is known to end. It is counted, and fails nothing. */
export type Finding = Violation & { readonly excuse?: string | undefined }

export type Rule = (story: Story) => Iterable<Finding>

export const breach = (rule: string, { at }: Pick<Event, "at">, message: string, excuse?: string | false): Finding => ({
  rule,
  at,
  message,
  excuse: excuse || undefined,
})

export type Request = EventOf<"asked"> & { readonly reply: EventOf<"replied"> | undefined }

export type Revision = Version & { readonly plan: Plan; readonly before: Plan }

export type Claim = Revision & { readonly pid: number; readonly line: Line }

/** A prompt of any kind that reached the model. */
export type Run = EventOf<"sent"> & {
  readonly end: EventOf<"ended"> | undefined
  readonly isAsked: boolean
  readonly saysRetry: boolean
  /** An outage or a limit ended it before any response. */
  readonly wasTurnedAway: boolean
  /** The id that history gives to the piece of work that it is a try of. */
  readonly job: string | undefined
  /** The write that put its start in history, if one did. */
  readonly start: EventOf<"logged"> | undefined
  /** The same for its end, and how history says that it ended. */
  readonly recorded: (EventOf<"logged"> & { readonly ending?: string }) | undefined
}

/** A wake-up's run. It `isAsked` if the user asked for it with `/wakeup run`. */
export type Turn = Run & {
  /** The write in which its Pi took the entry. */
  readonly claim: Claim | undefined
}

export interface Story {
  readonly trace: Trace
  readonly jobs: ReadonlyMap<string, Job>
  readonly requests: ReadonlyArray<Request>
  readonly revisions: ReadonlyArray<Revision>
  /** Each job with each number that it has had, as `job7 3`. */
  readonly numbers: ReadonlySet<string>
  readonly claims: ReadonlyArray<Claim>
  /** Of wake-ups only. */
  readonly turns: ReadonlyArray<Turn>
  /** Of wake-ups and markers. */
  readonly runs: ReadonlyArray<Run>
  /** Where each Pi that is gone was killed or began to quit. */
  readonly exits: ReadonlyMap<number, EventOf<"killed" | "quit">>
}

export const lineOf = (plan: Plan, name: string): Line | undefined => plan.entries.find((line) => line.name === name)

/** The requests of one kind about an entry that were made before some point. */
export const requestsFor = (story: Story, verb: string, name: string, at: number): Array<Request> =>
  story.requests.filter(
    ({ wish, ...one }) =>
      one.at < at && wish.verb === verb && "index" in wish && story.numbers.has(`${name} ${wish.index}`),
  )

/** The job's line as a Pi last wrote it, if `line` is from an older buffer and the user has made no `edit` of it since. */
export const newerThan = (story: Story, line: Line, at: number, edit: "retimed" | "toggled"): Line | undefined => {
  const write = story.revisions.findLast((one) => one.at < at && one.pid !== undefined && lineOf(one.plan, line.name))
  const newer = write && lineOf(write.plan, line.name)
  const isEdited = only(story.trace.slice(write?.at, at), edit).some(({ name }) => name === line.name)
  return newer && revisionOf(newer) > revisionOf(line) && !isEdited ? newer : undefined
}

/** Whether the user has saved the job's line in this way, and `line` is from a buffer that is older than that edit's record. */
export const wasSavedAs = (story: Story, line: Line, at: number, test: (saved: Line) => boolean): boolean =>
  story.revisions.some((one) => {
    const saved = one.at < at && one.pid === undefined ? lineOf(one.plan, line.name) : undefined
    return saved !== undefined && test(saved) && hasLaterRevision(story, line, at)
  })

/** Whether history has a later revision of the entry than the one that this line names. */
const hasLaterRevision = ({ trace }: Story, line: Line, at: number): boolean =>
  only(trace.slice(0, at), "logged").some(({ records }) =>
    records.some(
      ({ type, index, revision = 0 }) => type === "revised" && index === line.index && revision > revisionOf(line),
    ),
  )

/** A typed line that is reworded in a buffer from before it had an id is a new entry, though its job's name stays. */
export const isSameEntry = (a: Line, b: Line): boolean =>
  a.name === b.name && (a.index === b.index || a.action === b.action)

const claimsIn = (revision: Revision): Array<Claim> => {
  const { pid, plan, before } = revision
  if (pid === undefined) return []
  const isNew = ({ name, status, fields: { runner } }: Line): boolean =>
    status === "~" && runner?.startsWith(`${pid}-`) === true && lineOf(before, name)?.fields["runner"] !== runner
  return plan.entries.filter(isNew).map((line) => ({ ...revision, pid, line }))
}

export const tell = (trace: Trace): Story => {
  const replies = new Map(only(trace, "replied").map((reply) => [reply.id, reply]))
  const requests = only(trace, "asked").map((asked) => ({ ...asked, reply: replies.get(asked.id) }))
  const jobs = [
    ...requests.flatMap(({ wish }) => (wish.verb === "schedule" ? [wish.job] : [])),
    ...only(trace, "penned").map(({ job }) => job),
  ]

  let plan = readPlan("")
  const revisions = lasting(trace, PLAN).map((version): Revision => {
    const before = plan
    plan = readPlan(version.text)
    return { ...version, before, plan }
  })
  // A number that only a formatter gave to a job is not the job's.
  const numbers = new Set(
    revisions.flatMap(({ pid, plan, before }) =>
      plan.entries
        .filter(({ name }) => pid !== undefined || lineOf(before, name)?.index === undefined)
        .map(({ name, index }) => `${name} ${index}`),
    ),
  )
  const claims = revisions.flatMap(claimsIn)

  const ends = new Map(only(trace, "ended").map((end) => [end.id, end]))
  const unusedRuns = new Set(requests.filter(({ wish }) => wish.verb === "run"))
  const responded = new Set(only(trace, "spent").map(({ id }) => id))
  const logs = only(trace, "logged")
  const sends = only(trace, "sent").map((sent): Run => {
    const isStart = ({ type, index, title }: Logged): boolean =>
      type === "started" && (sent.kind === "marker" ? title === sent.name : index === sent.index)
    const start = logs.findLast(({ at, pid, records }) => at < sent.at && pid === sent.pid && records.some(isStart))
    const id = start?.records.findLast(isStart)?.run
    const isEnd = ({ type, run }: Logged): boolean => type === "ended" && id !== undefined && run === id
    const log = logs.find(({ records }) => records.some(isEnd))
    const recorded = log && { ...log, ending: log.records.find(isEnd)?.ending }
    const end = ends.get(sent.id)
    const wasTurnedAway = end?.outcome === "unavailable" && !end.isPartial && !responded.has(sent.id)
    const job = start?.records.findLast(isStart)?.job
    const saysRetry = /is a retry/.test(sent.text)
    return { ...sent, end, isAsked: false, saysRetry, wasTurnedAway, job, start, recorded }
  })
  const turns = sends
    .filter(({ kind }) => kind !== "marker")
    .map((sent): Turn => {
      const claim = claims.findLast(({ at, pid, line }) => at < sent.at && pid === sent.pid && line.name === sent.name)
      const run = [...unusedRuns].find(
        ({ at, pid, wish }) =>
          claim && at < claim.at && pid === sent.pid && "index" in wish && wish.index === claim.line.index,
      )
      // A run that was claimed just as the user asked is not the one that they asked for, which may still follow.
      if (run?.reply && claim && run.reply.upMs + 10_000 < claim.upMs) unusedRuns.delete(run)
      return { ...sent, claim, isAsked: run !== undefined }
    })

  const exits = new Map([...only(trace, "quit"), ...only(trace, "killed")].map((exit) => [exit.pid, exit]))
  return {
    trace,
    jobs: new Map(jobs.map((job) => [job.name, job])),
    requests,
    revisions,
    numbers,
    claims,
    turns,
    runs: [...turns, ...sends.filter(({ kind }) => kind === "marker")].sort((a, b) => a.at - b.at),
    exits,
  }
}
