// Promise 5, between runs: a chat's cache is kept warm only for a wake-up that will come, and at the budget's cost.
import { PLAN } from "../../src/testing/index.ts"
import { isOpen, type Line, readPlan } from "../plan.ts"
import { type Event, type EventOf, only } from "../Trace.ts"
import { isWithinADay, lastReset, limitsAt, refreshesOnRecord, total } from "./money.ts"
import { breach, type Rule, type Story } from "./Story.ts"

type Refreshed = EventOf<"refreshed">

const ours = ({ trace }: Story): Array<Refreshed> => only(trace, "refreshed").filter(({ isOurs }) => isOurs)

/** Its Pi read the plan and the budget at some point after this. */
const askedAt = ({ trace }: Story, { at, pid }: Refreshed): number =>
  only(trace.slice(0, at), "cooling").findLast((event) => event.pid === pid)!.at

const comesToAChat = (line: Line): boolean => isOpen(line) && !line.fields["paused"] && !line.fields["background"]

export const refreshesHaveAWakeup: Rule = function* (story) {
  const versions = only(story.trace, "version").filter(({ path }) => path === PLAN)
  for (const refresh of ours(story)) {
    const from = askedAt(story, refresh)
    const first = versions.findLast(({ at }) => at < from)
    const readable = versions.filter(({ at }) => at >= (first?.at ?? 0) && at < refresh.at)
    if (!readable.some(({ text }) => readPlan(text).entries.some(comesToAChat)))
      yield breach("warming", refresh, "the cache was refreshed, and no wake-up was to come")
  }
}

export const refreshesStopAtTheBrake: Rule = function* (story) {
  const { trace, runs } = story
  for (const refresh of ours(story)) {
    const from = askedAt(story, refresh)
    const since = lastReset(story, refresh.at, "lifted")
    const counts = (event: Event): boolean => event.at > since && isWithinADay(story, event, refresh)
    const ended = runs.filter(({ pid, recorded }) => recorded?.pid === pid && recorded.at < from)
    const ofRuns = only(trace, "spent").filter(({ id }) => ended.some((run) => run.id === id))
    const usd = total([...ofRuns, ...refreshesOnRecord(story, from)].filter(counts))
    const limit = limitsAt(story, refresh.at).maxDailyUsd
    if (usd >= limit)
      yield breach("warming", refresh, `the cache was refreshed after $${usd}, and the limit is $${limit}`)
  }
}

/** A Pi that has gone may have taken its last record with it. */
export const refreshesAreCounted: Rule = function* (story) {
  const [over] = only(story.trace, "over")
  if (!over) return
  const counted = refreshesOnRecord(story, over.at)
  for (const pid of new Set(only(story.trace, "opened").map((opened) => opened.pid))) {
    const isOwn = (event: Refreshed): boolean => event.pid === pid
    const logs = only(story.trace, "logged").filter((logged) => logged.pid === pid)
    const records = logs.flatMap((logged) => logged.records).filter(({ type }) => type === "warmed")
    const loggedUsd = records.reduce((sum, { usd = 0 }) => sum + usd, 0)
    const owed = story.exits.has(pid) ? counted : ours(story)
    const usd = total(owed.filter(isOwn))
    if (loggedUsd !== usd) yield breach("warming", over, `${pid} refreshed for $${usd}, and counted $${loggedUsd}`)
  }
}
