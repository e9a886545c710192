// Promise 5: unattended work stops at its limits, and only the user lets it go on.
import { DAY, type Event, type EventOf, MINUTE, only } from "../Trace.ts"

import { breach, type Claim, type Rule, type Story } from "./Story.ts"

/** The limits at a claim. They are only ever raised, so the latest are the loosest that it can have read. */
const limitsAt = ({ trace }: Story, at: number): Pick<EventOf<"limits">, "maxUnattendedRuns" | "maxDailyUsd"> =>
  only(trace.slice(0, at), "limits").at(-1) ?? { maxUnattendedRuns: 0, maxDailyUsd: 0 }

/** Where history says that a count began afresh, which is when the other Pis can know of it. */
const resets = ({ trace }: Story, type: "attended" | "lifted", project?: string): Array<EventOf<"logged">> =>
  only(trace, "logged").filter(({ records }) => records.some((one) => one.type === type && one.project === project))

/** A claim rests on all that was known when its Pi asked for the plan's lock. */
const decidedAt = ({ trace }: Story, { at, pid }: Claim): number =>
  trace.findLast((event) => event.at < at && event.type === "locked" && event.pid === pid)?.at ?? 0

export const onlyTheUserLifts: Rule = function* ({ trace, requests }) {
  const typings = new Set(only(trace, "typed"))
  for (const logged of only(trace, "logged")) {
    const isMine = ({ at, pid }: Event & { pid: number }): boolean => at < logged.at && pid === logged.pid
    const wasLifted = requests.some((request) => request.wish.verb === "lift" && isMine(request))
    for (const { type, project } of logged.records) {
      const typing = [...typings].find((typed) => isMine(typed) && typed.project === project)
      if (type === "attended" && typing) typings.delete(typing)
      else if ((type === "attended" || type === "lifted") && !wasLifted)
        yield breach("lift", logged, "a brake was lifted, and not by the user")
    }
  }
}

export const runsAreLimited: Rule = function* (story) {
  const unattended = story.turns.filter(({ isAsked }) => !isAsked)
  for (const turn of unattended) {
    const { claim, cwd } = turn
    if (!claim) continue
    const since = resets(story, "attended", cwd).findLast(({ at }) => at < claim.at)?.at ?? 0
    const runs = unattended.filter(
      (one) => one.cwd === cwd && one.claim && one.claim.at > since && one.claim.at <= claim.at,
    )
    const limit = limitsAt(story, claim.at).maxUnattendedRuns
    if (runs.length > limit)
      yield breach("runs", turn, `${runs.length} unattended runs in ${cwd}, and the limit is ${limit}`)
  }
}

export const spendingIsLimited: Rule = function* (story) {
  const { trace, turns } = story
  const [spending, jumps, logs] = [only(trace, "spent"), only(trace, "jumped"), only(trace, "logged")]
  const total = (some: ReadonlyArray<EventOf<"spent">>): number => some.reduce((sum, { usd }) => sum + usd, 0)
  /** The most that any clock can make of the time between two events. */
  const spanMs = (from: Event, to: Event): number =>
    jumps.reduce((ms, { at, byMs }) => ms + (at > from.at && at < to.at ? Math.abs(byMs) : 0), to.upMs - from.upMs)

  for (const turn of turns) {
    const { claim, name } = turn
    if (!claim) continue
    const limit = limitsAt(story, claim.at).maxDailyUsd
    const own = spending.filter(({ id }) => id === turn.id)
    // The response that passes the limit, and one that is already under way, are paid for.
    if (
      total(own.slice(0, -2)) > limit &&
      !trace.slice(turn.at, own.at(-1)?.at).some(({ type }) => type === "frozen")
    ) {
      yield breach("budget", turn, `${name} went on after it alone had cost more than $${limit}`)
    }
    if (turn.isAsked) continue
    const since = resets(story, "lifted").findLast(({ at }) => at < claim.at)?.at ?? 0
    // A cost counts from when its Pi next writes history.
    const decided = decidedAt(story, claim)
    const isKnown = (spent: EventOf<"spent">): boolean =>
      logs.some(
        ({ pid, at, records }) =>
          pid === spent.pid &&
          at > spent.at &&
          at < decided &&
          records.some(({ type }) => type === "spent" || type === "ended"),
      )
    const usd = total(
      spending.filter((spent) => spent.at > since && isKnown(spent) && spanMs(spent, claim) < DAY - MINUTE),
    )
    if (usd >= limit)
      yield breach("budget", turn, `${name} was sent after $${usd} in a day, and the limit is $${limit}`)
  }
}
