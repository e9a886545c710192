// An entry stays itself: it keeps its number and its count of runs, and no old buffer undoes a request.
import { iso, only } from "../Trace.ts"
import { breach, lineOf, type Request, requestsFor, type Rule, type Story } from "./Story.ts"

/** The job that an acknowledged request was about. */
const nameOf = ({ revisions }: Story, { wish, pid, reply }: Request): string | undefined => {
  const write = revisions.findLast((one) => one.pid === pid && one.at < (reply?.at ?? 0))
  return "index" in wish && reply?.isOk
    ? write?.plan.entries.find(({ index }) => index === wish.index)?.name
    : undefined
}

/** Whether another request of these kinds may have taken effect after this one, and before `until`. */
const isOverruled = (story: Story, request: Request, name: string, verbs: Array<string>, until: number): boolean =>
  verbs.some((verb) =>
    requestsFor(story, verb, name, until).some(
      (other) => other !== request && (other.reply?.at ?? Infinity) > request.at,
    ),
  )

export const requestsStand: Rule = function* (story) {
  for (const request of story.requests) {
    const { wish, reply } = request
    const name = nameOf(story, request)
    const next = story.turns.find((turn) => turn.name === name && (turn.claim?.at ?? 0) > (reply?.at ?? Infinity))
    if (name === undefined || !next?.claim || next.isAsked) continue
    const byHand = (type: "toggled" | "retimed"): boolean =>
      only(story.trace.slice(request.at, next.at), type).some((edit) => edit.name === name)
    if (wish.verb === "pause" && !byHand("toggled") && !isOverruled(story, request, name, ["resume", "move"], next.at))
      yield breach("stands", next, `${name} was sent, and nobody had lifted its pause`)
    const isEarly = wish.verb === "move" && next.claim.line.slotMs < wish.slotMs
    if (isEarly && !byHand("retimed") && !isOverruled(story, request, name, ["move"], next.at))
      yield breach("stands", next, `${name} was sent for a time before ${iso(wish.slotMs)}, to which it had been moved`)
  }
}

export const numbersStay: Rule = function* ({ requests, turns }) {
  for (const { wish, reply } of requests) {
    const given = /^Scheduled #(\d+)/.exec(reply?.text ?? "")?.[1]
    if (wish.verb !== "schedule" || given === undefined) continue
    const other = turns.find(({ name, index }) => name === wish.job.name && index !== Number(given))
    if (other) yield breach("number", other, `${other.name} was given #${given}, and was sent as #${other.index}`)
  }
}

/** Each slot that was answered is counted once in the prompts that follow. */
export const runsAreCounted: Rule = function* ({ turns }) {
  const countIn = (text: string): number => Number(/^Run (\d+)/m.exec(text)?.[1])
  for (const turn of turns) {
    const before = turns.findLast(({ at, index, text }) => at < turn.at && index === turn.index && countIn(text) > 0)
    if (before && countIn(turn.text) < countIn(before.text))
      yield breach("count", turn, `${turn.name} had run ${countIn(turn.text)} after run ${countIn(before.text)}`)
  }
}
