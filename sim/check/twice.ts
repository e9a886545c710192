// Promise 1, second half: nothing is sent twice unless it says that it is a retry, and what is over stays over.
import { iso } from "../Trace.ts"
import { UNRECORDED, wasSilenced, wasUnrecorded } from "./excuses.ts"
import { breach, lineOf, requestsFor, type Rule, type Story, type Turn } from "./Story.ts"

/** Whether the user gave the entry a time, with the tool or by hand, between two points. */
const wasRetimed = (story: Story, name: string, from: number, until: number): boolean =>
  requestsFor(story, "move", name, until).some(({ reply }) => (reply?.at ?? Infinity) > from) ||
  story.revisions.some(({ at, pid, plan }) => {
    const { slotMs, index: number = Infinity } = lineOf(plan, name) ?? {}
    // `3. [ ] in 40s` counts from each save, unless the header shows that the buffer is older than that number.
    const countsAgain = Number.isNaN(slotMs) && number < (plan.header ?? 0)
    if (pid === undefined && at > from && at < until && countsAgain) return true
    if (pid !== undefined || at < from || at > until || slotMs === undefined || Number.isNaN(slotMs)) return false
    const earlier = story.revisions.filter((one) => one.at < at && lineOf(one.plan, name))
    return earlier.length > 0 && !earlier.some((one) => lineOf(one.plan, name)?.slotMs === slotMs)
  })

/** A repeat that the user runs ahead of time uses up no slot. */
const isExtra = ({ text }: Turn): boolean => text.includes("An extra run")

export const neverTwice: Rule = function* (story) {
  for (const turn of story.turns) {
    const { name, claim } = turn
    const job = story.jobs.get(name)
    if (!claim || !job) continue
    const { index, slotMs, action } = claim.line
    if (isExtra(turn) && !turn.isAsked) yield breach("twice", turn, `${name} had an extra run that nobody asked for`)
    const earlier = story.turns.filter((one) => one.name === name && one.at < turn.at && !isExtra(one))
    const everMoved = wasRetimed(story, name, 0, turn.at)
    const first = earlier.findLast(
      ({ claim }) =>
        (claim?.line.slotMs === slotMs || (!job.periodMs && !everMoved)) &&
        (job.periodMs || claim?.line.action === action),
    )
    if (isExtra(turn)) continue
    // A typed line is tied to its number, and so to its past, only through history.
    const adoption = story.revisions.find(
      ({ pid, plan }) => pid !== undefined && lineOf(plan, name)?.index !== undefined,
    )
    const isUntied =
      adoption?.pid !== undefined &&
      earlier[0]?.claim?.line.index !== index &&
      wasSilenced(story, adoption.pid, adoption.at, adoption.at)

    const runs = new Set([...earlier.filter(({ end }) => end?.outcome === "answered"), turn].map((one) => one.claim?.line.slotMs))
    if (runs.size > (job.times ?? Infinity) && !everMoved) {
      yield breach(
        "twice",
        turn,
        `${name} ran in ${runs.size} slots, and its limit is ${job.times}`,
        isUntied && UNRECORDED,
      )
    }
    if (!first?.claim) continue
    const isAnew = job.periodMs
      ? everMoved
      : requestsFor(story, "move", name, turn.at).some(
          ({ wish, reply }) =>
            wish.verb === "move" && wish.slotMs === slotMs && (reply?.at ?? Infinity) > (first.claim?.at ?? 0),
        )
    if (isAnew) continue
    const exitAt = story.exits.get(first.pid)?.at ?? Infinity
    const what = `${name} was sent again for ${iso(slotMs)}`
    if (!turn.saysRetry) yield breach("twice", turn, `${what}, and does not say so`, isUntied && UNRECORDED)
    else if (exitAt < turn.at) continue
    else if ((first.end?.at ?? Infinity) > turn.at) yield breach("twice", turn, `${what} while its first turn ran`)
    else if (first.end?.outcome === "answered" && !isOverBudget(story, first))
      yield breach("twice", turn, `${what}, though it was answered`)
  }
}

const isOverBudget = ({ trace }: Story, { id }: Turn): boolean =>
  trace.reduce((usd, event) => usd + (event.type === "spent" && event.id === id ? event.usd : 0), 0) >
  (trace.find((event) => event.type === "limits")?.maxDailyUsd ?? Infinity)

export const cancelledStaysSo: Rule = function* (story) {
  for (const request of story.requests) {
    const { wish, reply } = request
    if (wish.verb !== "cancel" || !reply?.isOk) continue
    const closing = story.revisions.findLast(({ at, pid }) => pid === request.pid && at < reply.at)
    const line = closing?.before.entries.find(({ index }) => index === wish.index)
    const again = story.claims.find(
      (claim) =>
        claim.at > reply.at &&
        claim.line.action === line?.action &&
        (claim.line.slotMs === line.slotMs || !wasRetimed(story, line.name, 0, claim.at)),
    )
    if (!line || !again || wasRetimed(story, line.name, request.at, again.at)) continue
    const excuse = wasUnrecorded(story, request, again.at) && UNRECORDED
    yield breach("cancelled", again, `${line.name} was claimed after it was cancelled`, excuse)
  }
}
