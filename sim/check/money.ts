// Promise 5: unattended work of every kind stops at its limits, and only the user lets it go on.
import { DAY, type Event, type EventOf, HOUR, type Limits, MINUTE, only, SECOND } from "../Trace.ts"
import { breach, requestsFor, type Rule, type Run, type Story } from "./Story.ts"

type Spent = EventOf<"spent">

/** Limits are only ever raised, so the latest are the loosest that a Pi can have read. */
export const limitsAt = ({ trace }: Story, at: number): Limits => only(trace.slice(0, at), "limits").at(-1)!

/** Where history last said that a count begins afresh, which is when the other Pis can know of it. */
export const lastReset = (
  { trace }: Story,
  at: number,
  type: "attended" | "lifted",
  project?: string,
  markers?: boolean,
): number =>
  only(trace.slice(0, at), "logged").findLast(({ records }) =>
    records.some((one) => one.type === type && one.project === project && one.markers === markers),
  )?.at ?? 0

/** Whether no clock can make a day of the time between two events. */
export const isWithinADay = ({ trace }: Story, from: Event, to: Event): boolean =>
  only(trace.slice(from.at, to.at), "jumped").reduce((ms, { byMs }) => ms + Math.abs(byMs), to.upMs - from.upMs) <
  DAY - MINUTE

export const total = (some: ReadonlyArray<{ readonly usd: number }>): number =>
  some.reduce((sum, { usd }) => sum + usd, 0)

/** The refreshes between runs that history had by some point. Each Pi records its own in order. */
export const refreshesOnRecord = ({ trace }: Story, at: number): Array<EventOf<"refreshed">> => {
  const before = trace.slice(0, at)
  const unrecorded = only(before, "refreshed").filter(({ isOurs }) => isOurs)
  return only(before, "logged").flatMap(({ pid, records }) =>
    records.flatMap(({ type }) => {
      const place = type === "warmed" ? unrecorded.findIndex((refresh) => refresh.pid === pid) : -1
      return place < 0 ? [] : unrecorded.splice(place, 1)
    }),
  )
}

export const onlyTheUserLifts: Rule = function* ({ trace, requests }) {
  const typings = new Set(only(trace, "typed"))
  for (const logged of only(trace, "logged")) {
    const isMine = ({ at, pid }: Event & { pid: number }): boolean => at < logged.at && pid === logged.pid
    const wasLifted = requests.some((request) => request.wish.verb === "lift" && isMine(request))
    for (const { type, project, markers } of logged.records) {
      const typing = [...typings].find((typed) => isMine(typed) && typed.project === project)
      if (type === "attended" && typing && !markers) typings.delete(typing)
      else if ((type === "attended" || type === "lifted") && !wasLifted)
        yield breach("lift", logged, "a brake was lifted, and not by the user")
    }
  }
}

export const runsAreLimited: Rule = function* (story) {
  const isUsersOwn = ({ name, at, kind }: Run): boolean => {
    const { periodMs = Infinity, isChained } = story.jobs.get(name) ?? {}
    if (kind === "marker") return false
    // Once the user has given it a time, it is theirs.
    return periodMs >= HOUR && (!isChained || requestsFor(story, "move", name, at).length > 0)
  }
  const counted = story.runs.filter((run) => !run.isAsked && !isUsersOwn(run) && !run.wasTurnedAway)
  for (const run of counted) {
    const isMarker = run.kind === "marker"
    const since = lastReset(story, run.at, "attended", run.cwd, isMarker || undefined)
    const runs = counted.filter((one) => {
      const begun = one.start ?? one
      const isAlike = one.cwd === run.cwd && (one.kind === "marker") === isMarker
      return isAlike && begun.at > since && one.at <= run.at && (!isMarker || isWithinADay(story, begun, run))
    })
    const limit = limitsAt(story, run.at).maxUnattendedRuns
    if (runs.length > limit)
      yield breach("runs", run, `${runs.length} unattended runs in ${run.cwd}, and the limit is ${limit}`)
  }
}

/**
 * Spending passes the limit by at most one response for each run under way. So before a run's send, and before each of
 * its later responses, all else was under the limit: all but the last response of each run that had not ended.
 */
export const spendingIsLimited: Rule = function* (story) {
  const { trace, runs } = story
  const spending = only(trace, "spent")
  const runOf = new Map(runs.map((run) => [run.id, run]))

  for (const run of runs) {
    const own = spending.filter(({ id }) => id === run.id)
    const requests = [run, ...own.filter(({ by }) => by !== "tool").slice(1)]
    for (const request of requests) {
      // Its Pi read the budget at some point after this.
      const checkedAt = request === run ? (run.start ?? run).at : own.findLast(({ at }) => at < request.at)!.at
      const earlier = spending.filter(({ at }) => at < request.at)
      const isUnderWay = ({ id, at }: Spent): boolean => {
        const other = runOf.get(id)!
        const isLastResponse = !earlier.some((later) => later.id === id && later.at > at && later.by === "model")
        const endedAt = other.start
          ? other.recorded?.pid === other.pid
            ? other.recorded.at
            : undefined
          : other.end?.at
        return other !== run && isLastResponse && (endedAt ?? Infinity) > checkedAt
      }
      const since = lastReset(story, request.at, "lifted")
      const counts = (spent: Spent): boolean =>
        run.isAsked
          ? spent.id === run.id
          : spent.at > since && !isUnderWay(spent) && isWithinADay(story, spent, request)
      const refreshes = (run.isAsked ? [] : refreshesOnRecord(story, checkedAt)).filter(
        (refresh) => refresh.at > since && isWithinADay(story, refresh, request),
      )
      const usd = total(earlier.filter(counts)) + total(refreshes)
      const limit = limitsAt(story, request.at).maxDailyUsd
      if (usd >= limit)
        yield breach("budget", request, `${run.name} called the model after $${usd}, and the limit is $${limit}`)
    }
  }
}

export const eachRunIsLimited: Rule = function* (story) {
  for (const run of story.runs) {
    const { maxRunRequests, maxRunMinutes } = limitsAt(story, run.at)
    const responses = only(story.trace, "spent").filter(({ id, by }) => id === run.id && by === "model")
    // For a model with a price, a budget takes the place of both limits.
    const hasBudget = story.jobs.get(run.name)?.budgetUsd !== undefined
    const priced = hasBudget ? responses.findIndex(({ usd }) => usd > 0) : -1
    if ((priced < 0 ? responses.length : priced + 1) > maxRunRequests)
      yield breach("run limit", run, `${run.name} made ${responses.length} requests`)
    // A Pi that is suspended, or waits for the lock of one that is, stops it when it can.
    const isDelayed = story.trace.slice(0, run.end?.at).some((event) => event.type === "thawed" && event.at > run.at)
    if (
      run.end &&
      !isDelayed &&
      run.end.upMs - ((priced < 0 ? undefined : responses.at(-1)) ?? run).upMs > maxRunMinutes * MINUTE + 6 * SECOND
    ) {
      yield breach("run limit", run.end, `${run.name} went on for more than ${maxRunMinutes} minutes`)
    }
  }
}

export const workersAreLimited: Rule = function* (story) {
  const background = story.runs.filter(({ kind }) => kind === "background")
  for (const run of background) {
    const others = background.filter(
      ({ at, end, pid }) => at < run.at && ((end ?? story.exits.get(pid))?.at ?? Infinity) > run.at,
    )
    const isOverLimit =
      !run.isAsked && others.filter(({ isAsked }) => !isAsked).length >= limitsAt(story, run.at).maxWorkers
    if (isOverLimit || others.some(({ cwd }) => cwd === run.cwd)) {
      yield breach("workers", run, `${run.name} started beside ${others.map(({ name }) => name).join(", ")}`)
    }
  }
}
