// An `after` runs once for each slot and fires at its end, a watch gives each line once, and ALL_DONE ends a repeat.
import { only } from "../Trace.ts"
import { breach, lineOf, requestsFor, type Rule, type Story, type Turn } from "./Story.ts"

const jobsWith = ({ jobs }: Story, wait: string): Array<string> =>
  [...jobs.values()].filter((job) => job.wait === wait).map(({ name }) => name)

export const afterRunsOnce: Rule = function* (story) {
  for (const name of jobsWith(story, "after")) {
    const launches = only(story.trace, "launched").filter((launch) => launch.name === name)
    for (const [before, launch] of launches.entries()) {
      const lines = story.revisions.flatMap(({ at, plan }) => (at < launch.at && lineOf(plan, name)) || [])
      const slots = new Set(lines.map(({ index, slotMs }) => `${index} ${slotMs}`))
      if (before >= slots.size) yield breach("after", launch, `the command of ${name} ran again in one slot`)
    }
    for (const turn of story.turns.filter((one) => one.name === name && !one.isAsked && !one.saysRetry)) {
      const id = Number(/^build(\d+)$/m.exec(turn.text)?.[1])
      const hasExited = only(story.trace.slice(0, turn.at), "exited").some(
        (exit) => exit.id === id && exit.name === name,
      )
      if (!hasExited && !/was cut off|time limit/.test(turn.text))
        yield breach("after", turn, `${name} was sent without the result of its command`)
    }
  }
}

const newsOf = ({ text }: Turn): Array<number> => Array.from(text.matchAll(/^news(\d+)$/gm), ([, n]) => Number(n))

export const newsComesOnce: Rule = function* (story) {
  for (const name of jobsWith(story, "watch")) {
    const turns = story.turns.filter((turn) => turn.name === name && /has (new )?output/.test(turn.text))
    for (const turn of turns) {
      const earlier = turns.filter(({ at, claim }) => at < turn.at && claim?.line.index === turn.claim?.line.index)
      const [first = 0] = newsOf(turn)
      // A slot that is tried again has its first result, also when the user runs it by hand.
      const answered = earlier.filter(
        ({ recorded, claim }) =>
          recorded?.ending === "done" && recorded.at < turn.at && claim?.line.slotMs !== turn.claim?.line.slotMs,
      )
      if (answered.some((one) => newsOf(one).includes(first)))
        yield breach("news", turn, `${name} was given news${first} again`)
      if (first === 0 && !turn.text.includes("may be old")) yield breach("news", turn, `${name} was given an old line`)
      const wasClosed = requestsFor(story, "done", name, turn.at).length > 0
      const known = earlier.filter(({ end }) => end?.outcome === "answered" || wasClosed).flatMap(newsOf)
      const [start] = earlier.flatMap(newsOf)
      // One that had ended, and is given a new time, starts from a new trial.
      const startsAfresh = requestsFor(story, "move", name, turn.at).some(
        ({ reply }) => reply?.text.includes("A trial") ?? true,
      )
      if (start !== undefined && !startsAfresh && first > Math.max(start - 1, ...known) + 1)
        yield breach("news", turn, `${name} was never given news${first - 1}`)
    }
  }
}

export const goalEndsRepeat: Rule = function* (story) {
  for (const met of story.turns) {
    const { name, recorded, claim, end } = met
    if (!story.jobs.get(name)?.periodMs || !end?.answer?.endsWith("ALL_DONE") || recorded?.ending !== "done") continue
    const again = story.turns.find(
      (turn) =>
        turn.name === name && (turn.claim?.at ?? 0) > recorded.at && turn.claim?.line.index === claim?.line.index,
    )
    const isRetimed =
      again &&
      (requestsFor(story, "move", name, again.at).length > 0 ||
        only(story.trace, "retimed").some((one) => one.name === name))
    if (again && !isRetimed) yield breach("goal", again, `${name} ran again after ALL_DONE`)
  }
}
