// Promise 3: a Pi closes a slot only if the model answered, the user said so, or the entry's own terms did.
import { isOpen, type Line } from "../plan.ts"
import { iso, type Job, only } from "../Trace.ts"
import { breach, lineOf, newerThan, requestsFor, type Revision, type Rule, type Story, wasSavedAs } from "./Story.ts"

const MAX_TRIES = 3

const mayClose = (story: Story, job: Job, line: Line, { at }: Revision): boolean => {
  const before = story.trace.slice(0, at)
  const isSlot = (other: Line | undefined): boolean => other?.name === job.name && other.slotMs === line.slotMs
  const outcomes = story.turns.flatMap(({ claim, end, recorded }) =>
    isSlot(claim?.line) && end && end.at < at && recorded?.ending !== "held" ? [end.outcome] : [],
  )
  if (outcomes.includes("answered")) return true
  // What was never acknowledged may be taken back.
  if (story.requests.some(({ wish, reply }) => wish.verb === "schedule" && wish.job === job && !reply?.isOk))
    return true
  if (["cancel", "done"].some((verb) => requestsFor(story, verb, line.name, at).length > 0)) return true
  // An entry is looked at up to 50 ms ahead.
  const latestMs = before.reduce((ms, event) => Math.max(ms, event.wallMs), story.trace[at]?.wallMs ?? 0) + 50
  if (latestMs > Math.min(line.slotMs + (job.lateMs ?? Infinity), job.untilMs ?? Infinity)) return true
  if (!job.periodMs) return false

  // A repeat also moves on from a slot that was interrupted, that failed three times, or whose condition was false.
  const turnedAway = story.turns.filter((turn) => turn.wasTurnedAway && turn.recorded?.pid === turn.pid)
  const claims = story.claims.filter(
    (claim) => claim.at < at && isSlot(claim.line) && !turnedAway.some((turn) => turn.claim === claim),
  )
  // A claim goes to history first, so a Pi that dies then has used a try that the plan never showed.
  const unseenClaims = only(before, "logged")
    .flatMap(({ records }) => records)
    .filter(
      ({ ending, index, run }) =>
        ending === "died" && index === line.index && !claims.some((claim) => claim.line.fields["runner"] === run),
    )
  return (
    outcomes.includes("aborted") ||
    story.turns.some(({ name, end }) => name === job.name && end && end.at < at && end.answer?.endsWith("ALL_DONE")) ||
    (job.wait === "watch" && only(before, "checked").some(({ name }) => name === job.name)) ||
    claims.length + unseenClaims.length >= MAX_TRIES ||
    claims.some(({ pid, line }) => story.exits.get(pid)?.type === "quit" || line.fields["retry"]?.startsWith("2")) ||
    only(before, "checked").some(({ name, exitCode }) => name === job.name && exitCode !== 0)
  )
}

/** A repeat that returns to an earlier slot, once the clock has been set back, skips nothing. */
const followsClockBack = ({ trace }: Story, job: Job, from: Line, to: Line, { at }: Revision): boolean =>
  job.periodMs !== undefined &&
  to.slotMs < from.slotMs &&
  only(trace.slice(0, at), "jumped").some(({ byMs }) => byMs < 0)

export const doneMeansAnswered: Rule = function* (story) {
  for (const revision of story.revisions) {
    if (revision.pid === undefined) continue
    for (const line of revision.before.entries.filter(isOpen)) {
      const job = story.jobs.get(line.name)
      const now = lineOf(revision.plan, line.name)
      if (!job || (isOpen(now) && (now.slotMs === line.slotMs || Number.isNaN(line.slotMs)))) continue
      if (isOpen(now) && followsClockBack(story, job, line, now, revision)) continue
      const isMoved = requestsFor(story, "move", line.name, revision.at).some(
        ({ wish }) => isOpen(now) && wish.verb === "move" && wish.slotMs === now.slotMs,
      )
      // A stale save brings back a typed line, or an old slot, and the Pi takes it to where it had got to.
      const past = story.revisions
        .filter(({ at }) => at < revision.at)
        .flatMap(({ plan }) => lineOf(plan, line.name) ?? [])
      const slots = Number.isNaN(line.slotMs) || line.index === undefined ? past : [line]
      const newer = newerThan(story, line, revision.at, "retimed")
      if (newer && (isOpen(newer) ? isOpen(now) && now.slotMs === newer.slotMs : !isOpen(now))) continue
      // A time or a tick that the user has saved stands, also if an older buffer is saved after it.
      const isUsers = wasSavedAs(story, line, revision.at, (saved) =>
        isOpen(now) ? saved.slotMs === now.slotMs : saved.status === "x" && saved.slotMs === line.slotMs,
      )
      const isBehind =
        job.periodMs !== undefined &&
        story.turns.some(
          ({ name, claim, at }) =>
            name === job.name &&
            at < revision.at &&
            claim &&
            claim.wallMs >= line.slotMs &&
            mayClose(story, job, claim.line, revision),
        )
      if (
        isMoved ||
        isUsers ||
        isBehind ||
        [...slots, ...(newer ? [newer] : [])].some((slot) => mayClose(story, job, slot, revision))
      )
        continue
      yield breach(
        now ? "done" : "lost",
        revision,
        `pid ${revision.pid} closed ${line.name} at ${iso(line.slotMs || 0)} for no reason`,
      )
    }
  }
}
