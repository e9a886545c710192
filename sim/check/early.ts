// Nothing is sent before its time, or before its condition held.
import { DAY, iso, only, SECOND } from "../Trace.ts"
import { FROZEN } from "./excuses.ts"
import { breach, type Rule } from "./Story.ts"

export const neverEarly: Rule = function* ({ trace, turns, jobs }) {
  for (const turn of turns) {
    const { name, claim, wallMs } = turn
    const job = jobs.get(name)
    if (!claim || !job || turn.isAsked) continue
    const before = trace.slice(0, turn.at)
    const setBacks = only(before, "jumped").filter(({ byMs }) => byMs < 0)
    const retryMs = Date.parse(claim.line.fields["retry"]?.split(" ").at(-1) ?? "") || 0
    const dueMs = Math.max(claim.line.slotMs, retryMs)
    if (wallMs < dueMs) {
      const since = before.slice(claim.at)
      // A background run has begun once it waits for its project's worker.
      const wasDue = since.some((event) => event.type === "jumped" && event.wallMs >= dueMs)
      const wasHeldUp = turn.kind === "background" || only(since, "thawed").some(({ pid }) => pid === turn.pid)
      yield breach("early", turn, `${name} was sent before ${iso(dueMs)}`, wasDue && wasHeldUp && FROZEN)
    }

    const typed = only(before, "penned").find((penned) => penned.job === job && penned.isRelative)
    const isFirstTime =
      !before.some((event) => event.type === "asked" && event.wish.verb === "move") &&
      only(before, "saved").at(-1)?.at === (typed?.at ?? 0) + 1
    const backMs = setBacks.reduce((sum, { byMs }) => sum + byMs, 0)
    if (typed && isFirstTime && wallMs < job.slotMs + backMs)
      yield breach("early", turn, `${name} did not count from its save`)

    // The first check only vets the command.
    const hasHeld = only(before, "checked")
      .filter((check) => check.name === name)
      .slice(1)
      .some(({ exitCode }) => exitCode === 0)
    const isWaitOver =
      !job.periodMs && before.some((event) => event.wallMs + SECOND > (job.untilMs ?? claim.line.slotMs + DAY))
    if (
      job.hasCondition &&
      !hasHeld &&
      !isWaitOver &&
      !claim.line.fields["retry"] &&
      !turn.text.includes("never held")
    ) {
      yield breach("early", turn, `${name} was sent, and its condition never held`)
    }
  }
}
