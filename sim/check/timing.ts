// Nothing is sent before its time or its condition, after its `late` or `until`, or while it is paused.
import { DAY, iso, only, SECOND } from "../Trace.ts"
import { breach, lineOf, type Rule } from "./Story.ts"

export const neverEarly: Rule = function* ({ trace, turns, jobs }) {
  for (const turn of turns) {
    const { name, claim, wallMs } = turn
    const job = jobs.get(name)
    if (!claim || !job || turn.isAsked) continue
    const before = trace.slice(0, turn.at)
    const setBacks = only(before, "jumped").filter(({ byMs }) => byMs < 0)
    const retryMs = Date.parse(claim.line.fields["retry"]?.split(" ").at(-1) ?? "") || 0
    const dueMs = Math.max(claim.line.slotMs, retryMs)
    if (wallMs < dueMs) yield breach("early", turn, `${name} was sent before ${iso(dueMs)}`)

    const typed = only(before, "penned").find((penned) => penned.job === job && penned.isRelative)
    const isFirstTime =
      !before.some((event) => event.type === "asked" && event.wish.verb === "move") &&
      only(before, "saved").at(-1)?.at === (typed?.at ?? 0) + 1
    const backMs = setBacks.reduce((sum, { byMs }) => sum + byMs, 0)
    if (typed && isFirstTime && wallMs < job.slotMs + backMs)
      yield breach("early", turn, `${name} did not count from its save`)

    const hasHeld = only(before, "checked")
      .filter((check) => check.name === name)
      .some(({ exitCode }) => exitCode === 0)
    const isWaitOver =
      !job.periodMs && before.some((event) => event.wallMs + SECOND > (job.untilMs ?? claim.line.slotMs + DAY))
    if (
      job.wait === "if" &&
      !hasHeld &&
      !isWaitOver &&
      !claim.line.fields["retry"] &&
      !turn.text.includes("never held")
    ) {
      yield breach("early", turn, `${name} was sent, and its condition never held`)
    }
  }
}

export const checkedAtItsTurn: Rule = function* ({ trace, turns, jobs, revisions }) {
  for (const turn of turns) {
    const { name, claim, wallMs } = turn
    const job = jobs.get(name)
    if (!claim || !job || turn.isAsked) continue
    const { periodMs, lateMs = Infinity, untilMs = Infinity } = job
    const plan = revisions.findLast(({ at }) => at < turn.at)?.plan
    if (plan && lineOf(plan, name)?.fields["paused"]) yield breach("paused", turn, `${name} was sent while paused`)
    // For an `after`, both limits are about the start of its command, and `late` then counts afresh from its end.
    const launch =
      job.wait === "after"
        ? only(trace.slice(0, turn.at), "logged").findLast(({ records }) =>
            records.some(({ type, index }) => type === "waited" && index === claim.line.index),
          )
        : undefined
    const endedMs = launch?.records.findLast(({ type }) => type === "waited")?.atMs
    if (endedMs !== undefined && wallMs - Math.max(endedMs, claim.line.slotMs) > lateMs)
      yield breach("late", turn, `${name} was sent long after its command`)
    if (endedMs !== undefined) continue
    // A repeat is judged by its latest slot. For a one-off with a condition, `until` only ends the wait.
    // A daily one goes back to its time of day after a slot that was moved.
    const behindMs = Math.min(
      (wallMs - claim.line.slotMs) % (periodMs ?? Infinity),
      periodMs === DAY ? (wallMs + DAY - (job.slotMs % DAY)) % DAY : Infinity,
    )
    if (behindMs > lateMs) yield breach("late", turn, `${name} was sent ${behindMs} ms late`)
    if (wallMs >= untilMs + SECOND && (periodMs || !job.wait))
      yield breach("late", turn, `${name} was sent after ${iso(untilMs)}`)
  }
}
