// Promise 2: a wake-up arrives in the conversation that asked for it, else in its project, and never in another.
import { type Event, only, SECOND, type Trace } from "../Trace.ts"
import { breach, type Rule, type Story } from "./Story.ts"

/** Long enough for one Pi to tell the others where it is, on the slowest disk of the simulation. */
const NEWS_MS = 10 * SECOND

/** Whether nothing has lately changed a Pi's standing, or kept it from telling or learning of a change. */
const isSettled = (before: Trace, pid: number, now: Pick<Event, "upMs">): boolean => {
  const last = before.findLast(
    (event) =>
      (event.type === "asked"
        ? event.wish.verb === "stop"
        : ["opened", "fault", "frozen", "thawed"].includes(event.type)) &&
      "pid" in event &&
      event.pid === pid,
  )
  if (last?.type !== "frozen") return last !== undefined && last.upMs + NEWS_MS < now.upMs
  return isSettled(before.slice(0, last.at), pid, last)
}

const stopsOf = ({ requests }: Story, pid: number, at: number): Story["requests"] =>
  requests.filter((one) => one.pid === pid && one.at < at && one.wish.verb === "stop")

export const routing: Rule = function* (story) {
  for (const turn of story.turns) {
    const { name, claim, pid } = turn
    const job = story.jobs.get(name)
    if (!job || !claim) continue
    if (job.project !== undefined && turn.cwd !== job.project && !(turn.isAsked && turn.kind === "chat")) {
      yield breach("project", turn, `${name} of ${job.project} arrived in ${turn.cwd}`)
    }
    const before = story.trace.slice(0, claim.at)
    const pis = new Map(only(before, "opened").map((opened) => [opened.pid, opened]))
    const self = pis.get(pid)
    if (self?.mode === "print") yield breach("deliverer", turn, `a print run delivered ${name}`)
    if (self?.mode === "run-due" && turn.kind === "chat") yield breach("deliverer", turn, `${name} was sent to no chat`)
    const isElsewhere = turn.kind === "chat" && job.session !== undefined && job.session !== turn.session
    if (isElsewhere && !turn.text.includes("another conversation")) {
      yield breach("conversation", turn, `${name} does not say that it was set in another conversation`)
    }
    if (turn.isAsked || !isSettled(before, pid, claim)) continue

    if (isElsewhere && self?.mode === "child") yield breach("deliverer", turn, `another Pi's child delivered ${name}`)
    const stop = stopsOf(story, pid, claim.at).at(-1)
    const mayHaveStarted = story.requests.some(
      ({ at, wish, reply, ...one }) =>
        one.pid === pid &&
        at < claim.at &&
        (reply?.at ?? Infinity) > (stop?.at ?? 0) &&
        (wish.verb === "start" || wish.verb === "schedule" || wish.verb === "move"),
    )
    if (stop?.reply?.isOk && !mayHaveStarted) yield breach("deliverer", turn, `a stopped Pi delivered ${name}`)
    const holder = [...pis.values()].find(
      (other) =>
        other.session === job.session &&
        other.mode !== "print" &&
        other.mode !== "run-due" &&
        (story.exits.get(other.pid)?.at ?? Infinity) > claim.at &&
        stopsOf(story, other.pid, claim.at).length === 0 &&
        isSettled(before, other.pid, claim),
    )
    if (isElsewhere && holder)
      yield breach("conversation", turn, `${name} went past pid ${holder.pid}, which has its session`)
  }
}
