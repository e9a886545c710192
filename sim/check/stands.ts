// An entry stays itself: it keeps its number and its count of runs, and no old buffer undoes a request.
import { type Line, lineAt } from "../plan.ts"
import { iso, only } from "../Trace.ts"
import { breach, isSameEntry, type Request, requestsFor, type Rule, type Story } from "./Story.ts"

/** The line that an acknowledged request was about. */
const lineFor = ({ revisions }: Story, { wish, pid, reply }: Request): Line | undefined => {
  const write = revisions.findLast((one) => one.pid === pid && one.at < (reply?.at ?? 0))
  return "index" in wish && reply?.isOk ? lineAt(write?.plan, wish.index) : undefined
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
    const line = lineFor(story, request)
    const next = story.turns.find(
      ({ claim }) => line && claim && claim.at > (reply?.at ?? Infinity) && isSameEntry(claim.line, line),
    )
    if (!next?.claim || next.isAsked) continue
    const { name } = next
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
