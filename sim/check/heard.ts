// Promise 7: the user hears of what needs them, once, and not of what is quiet.
import { MINUTE, only } from "../Trace.ts"
import { wasDecided } from "./proposals.ts"
import { breach, lineOf, type Rule } from "./Story.ts"

export const needsAreHeard: Rule = function* ({ trace, turns, exits }) {
  const [inbox] = only(trace, "inbox")
  for (const { name, pid, session, end, recorded, claim, job } of turns) {
    const run = claim?.line.fields["runner"]
    const needsYou = recorded?.records.some((record) => record.run === run && record.needsYou)
    if (!end || !inbox || !needsYou) continue
    // The user's next message in the conversation that asked is their answer.
    const wasAnswered = only(trace, "typed").some(
      (message) => message.at > end.at && message.pid === pid && session !== undefined && message.session === session,
    )
    if (!inbox.runs.includes(job ?? "") && !wasDecided(trace, job) && !wasAnswered)
      yield breach("heard", inbox, `${name} needs the user, and is not in the inbox`)
    const wasPushed = only(trace, "pushed").some((push) => push.at > end.at && push.name === name && push.needsYou)
    // A Pi that is frozen, or waits for one that is, can take a minute over it.
    const hadTime = (exits.get(pid) ?? inbox).upMs > end.upMs + 3 * MINUTE
    // If the user decides about it as it finishes, they have seen it before any event is due.
    const finished = only(trace, "logged").find(({ records }) =>
      records.some((record) => record.type === "finished" && record.job === job),
    )
    const untilFinished = trace.filter(({ upMs }) => upMs <= (finished?.upMs ?? -1))
    if (!wasPushed && hadTime && !wasDecided(untilFinished, job))
      yield breach("heard", end, `${name} needs the user, and no event said so`)
  }
}

export const eventsComeOnce: Rule = function* ({ trace, turns, revisions }) {
  const pushes = only(trace, "pushed")
  const sentRuns = new Set(turns.map(({ claim }) => claim?.line.fields["runner"]))
  for (const push of pushes) {
    const { name, kind } = push
    if (name === undefined) continue
    const sent = pushes.filter((one) => one.at <= push.at && one.name === name && one.kind === kind).length
    const isQuiet = ({ recorded }: (typeof turns)[number]): boolean =>
      recorded?.records.every(({ quiet }) => quiet) ?? false
    const runs = turns.filter((turn) => turn.name === name && turn.at < push.at && !isQuiet(turn)).length
    // A claim whose Pi died may have been sent, for all that the next can tell. One whose copy cannot be made has failed.
    const indexes = new Set(revisions.flatMap(({ plan }) => lineOf(plan, name)?.index ?? []))
    const deaths = only(trace.slice(0, push.at), "logged").flatMap(({ records }) =>
      records.filter(
        ({ type, ending, run, index = -1 }) =>
          type === "ended" && indexes.has(index) && (ending === "died" || (ending === "failed" && !sentRuns.has(run))),
      ),
    )
    const lines = revisions.flatMap(({ at, plan }) => (at < push.at && lineOf(plan, name)) || [])
    const slots = new Set(lines.map(({ index, slotMs }) => `${index} ${slotMs}`)).size
    if (sent > (kind === "ended" ? runs + deaths.length : kind === "due" ? slots : Infinity))
      yield breach("once", push, `${name} had one ${kind} event too many`)
  }
}
