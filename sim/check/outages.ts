// Promise 1: an outage or a usage limit only delays a run, and the waiting runs do not pester their provider.
import { isOpen, type Line } from "../plan.ts"
import { only, SECOND } from "../Trace.ts"
import { breach, lineOf, requestsFor, type Rule } from "./Story.ts"

const FIRST_WAIT_MS = 30 * SECOND

/** All that a run can use up. */
const standing = ({ status, slotMs, fields }: Line): string =>
  JSON.stringify([status === "x", slotMs, fields["times"], fields["paused"], Number.parseInt(fields["retry"] ?? "0")])

export const outagesUseNothingUp: Rule = function* (story) {
  for (const { name, pid, claim, end, wasTurnedAway } of story.turns) {
    if (!wasTurnedAway || !claim || !end) continue
    const { runner } = claim.line.fields
    const release = story.revisions.find(
      ({ at, plan }) => at > claim.at && lineOf(plan, name)?.fields["runner"] !== runner,
    )
    const [before, after] = [release?.before, release?.plan].map((plan) => plan && lineOf(plan, name))
    if (release?.pid !== pid || !isOpen(before) || (after && standing(before) === standing(after))) continue
    const isAsked = ["move", "cancel", "done", "pause", "resume"].some(
      (verb) => requestsFor(story, verb, name, release.at).length > 0,
    )
    const wasEscaped = only(story.trace.slice(claim.at, release.at), "escaped").some((escape) => escape.pid === pid)
    if (!isAsked && !wasEscaped) yield breach("outage", release, `${name} paid for a try that the model never saw`)
  }
}

export const outagesAreWaitedOut: Rule = function* ({ trace, runs }) {
  for (const run of runs.filter(({ isAsked }) => !isAsked)) {
    const before = trace.slice(0, run.start?.at ?? 0)
    const news = only(before, "logged").flatMap(({ at, records }) => records.map((record) => ({ ...record, at })))
    const last = news.findLast(({ type }) => type === "unavailable")
    const isOver = trace
      .slice(last?.at, run.at)
      .some(
        (event) =>
          (event.type === "logged" && event.records.some(({ type }) => type === "available")) ||
          (event.type === "jumped" && event.byMs < 0),
      )
    if (last && !isOver && run.wallMs >= last.atMs && run.wallMs < (last.resetMs ?? last.atMs + FIRST_WAIT_MS)) {
      yield breach("burst", run, `${run.name} was sent while its provider was waited for`)
    }
  }
}
