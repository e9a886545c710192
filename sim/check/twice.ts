// Promise 1, second half: nothing is sent twice unless it says that it is a retry, and what is over stays over.
import { iso, only } from "../Trace.ts"
import { type Line, lineAt } from "../plan.ts"
import { EXCUSES, wasUncounted } from "./excuses.ts"
import { breach, isSameEntry, requestsFor, type Rule, type Story, type Turn } from "./Story.ts"

/** Whether the user gave the entry a time, with the tool or by hand, between two points. */
const wasRetimed = (story: Story, name: string, from: number, until: number): boolean =>
  requestsFor(story, "move", name, until).some(({ reply }) => (reply?.at ?? Infinity) > from) ||
  only(story.trace.slice(from, until), "retimed").some((retimed) => retimed.name === name)

/** A repeat that the user runs ahead of time uses up no slot. */
const isExtra = ({ text }: Turn): boolean => text.includes("An extra run")

export const neverTwice: Rule = function* (story) {
  for (const turn of story.turns) {
    const { name, claim } = turn
    const job = story.jobs.get(name)
    if (!claim || !job) continue
    const { index, slotMs, action } = claim.line
    if (isExtra(turn) && !turn.isAsked) yield breach("twice", turn, `${name} had an extra run that nobody asked for`)
    // In other words, a one-off is another job. So is a typed line, if its buffer never had the number that it was given.
    const isSame = (line: Line | undefined): boolean =>
      line?.action === action || (job.periodMs !== undefined && line?.index === index)
    const earlier = story.turns.filter(
      (one) => one.name === name && one.at < turn.at && !isExtra(one) && isSame(one.claim?.line),
    )
    const everMoved = wasRetimed(story, name, 0, turn.at)
    const first = earlier.findLast(({ claim }) => claim?.line.slotMs === slotMs || (!job.periodMs && !everMoved))
    if (isExtra(turn)) continue

    const answered = earlier.filter(({ end }) => end?.outcome === "answered")
    const slots = (some: ReadonlyArray<Turn>): number =>
      new Set([...some, turn].map((one) => one.claim?.line.slotMs)).size
    const { times = Infinity } = job
    if (slots(answered) > times && !everMoved) {
      const isUncounted = slots(answered.filter((one) => !wasUncounted(story, one))) <= times
      yield breach(
        "twice",
        turn,
        `${name} ran in ${slots(answered)} slots, and its limit is ${times}`,
        isUncounted && EXCUSES.uncounted,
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
    if (!turn.saysRetry) yield breach("twice", turn, `${what}, and does not say so`)
    else if (exitAt < turn.at) continue
    else if ((first.end?.at ?? Infinity) > turn.at) yield breach("twice", turn, `${what} while its first turn ran`)
    else if (first.end?.outcome === "answered") yield breach("twice", turn, `${what}, though it was answered`)
  }
}

export const cancelledStaysSo: Rule = function* (story) {
  for (const request of story.requests) {
    const { wish, reply } = request
    if (wish.verb !== "cancel" || !reply?.isOk) continue
    const closing = story.revisions.findLast(({ at, pid }) => pid === request.pid && at < reply.at)
    const line = lineAt(closing?.plan, wish.index) ?? lineAt(closing?.before, wish.index)
    const again = story.claims.find(
      (claim) =>
        claim.at > reply.at &&
        line !== undefined &&
        isSameEntry(claim.line, line) &&
        (claim.line.slotMs === line.slotMs || !wasRetimed(story, line.name, 0, claim.at)),
    )
    if (!line || !again || wasRetimed(story, line.name, request.at, again.at)) continue
    yield breach("cancelled", again, `${line.name} was claimed after it was cancelled`)
  }
}
