// A job outlasts its tries: it goes on in its conversation, keeps to its budget, and what it changed is told.
import { isOpen } from "../plan.ts"
import { type Logged, only } from "../Trace.ts"
import { wasDecided } from "./proposals.ts"
import { breach, requestsFor, type Rule, type Story, type Turn } from "./Story.ts"

/** The tries before this one of the same slot, in the same words, back to the last that was answered. */
const earlierTries = ({ turns }: Story, { at, index, claim }: Turn): Array<Turn> => {
  const own = turns.filter((turn) => turn.at < at && turn.index === index)
  const other = own.findLastIndex(
    (turn) =>
      turn.claim?.line.slotMs !== claim?.line.slotMs ||
      turn.claim?.line.action !== claim?.line.action ||
      turn.end?.outcome === "answered" ||
      turn.text.includes("An extra run"),
  )
  return own.slice(other + 1)
}

/** Whether the entry was closed or out of the plan between two tries, which ends its job. Half a save is neither. */
const wasClosed = ({ revisions, trace }: Story, from: Turn, to: Turn): boolean =>
  revisions.some(({ at, pid, plan, text }) => {
    const line = plan.entries.find(({ index }) => index === to.index)
    const isWhole = (): boolean => pid !== undefined || only(trace, "saved").some((save) => save.text === text)
    return at > from.at && at < to.at && (line?.status ?? "x") === "x" && isWhole()
  })

export const jobsGoOn: Rule = function* (story) {
  const responded = new Set(only(story.trace, "spent").map(({ id }) => id))
  for (const turn of story.turns.filter(({ kind, text }) => kind === "background" && !text.includes("An extra run"))) {
    const last = earlierTries(story, turn).at(-1)
    if (!last || !responded.has(last.id) || wasClosed(story, last, turn)) continue
    if (wasDecided(story.trace.slice(0, turn.at), last.job)) continue
    if (requestsFor(story, "move", turn.name, turn.at).length > 0 && last.end?.outcome === "failed") continue
    if (turn.conversation === undefined || turn.conversation !== last.conversation)
      yield breach("goes on", turn, `${turn.name} began again in another conversation`)
  }
}

export const budgetsHold: Rule = function* (story) {
  const spending = only(story.trace, "spent")
  for (const turn of story.turns) {
    const { budgetUsd = Infinity } = story.jobs.get(turn.name) ?? {}
    const tries = [...earlierTries(story, turn).filter((one) => !wasClosed(story, one, turn)), turn]
    const isAllowedMore =
      ["resume", "move", "run"].some((verb) => requestsFor(story, verb, turn.name, turn.at).length > 0) ||
      only(story.trace.slice(0, turn.at), "toggled").some(({ name }) => name === turn.name)
    // What a Pi had not recorded when it was killed is not known to the next.
    const counted = tries.filter((one) => one === turn || (!isAllowedMore && one.recorded?.pid === one.pid))
    const own = spending.filter(({ id }) => counted.some((one) => one.id === id))
    const last = own.findLast(({ id, by }) => id === turn.id && by !== "tool")
    const usd = own.reduce((sum, spent) => (spent.at < (last?.at ?? 0) ? sum + spent.usd : sum), 0)
    if (last && usd >= budgetUsd)
      yield breach("job budget", last, `${turn.name} called the model after $${usd}, and its budget is $${budgetUsd}`)
  }
}

export const changesAreTold: Rule = function* (story) {
  const editors = new Set(only(story.trace, "worked").flatMap(({ id, tool }) => (tool === "edit" ? [id] : [])))
  for (const turn of story.turns) {
    const isQuiet = turn.recorded?.records.some(({ type, quiet }) => type === "ended" && quiet)
    const tries = [...earlierTries(story, turn).filter((one) => !wasClosed(story, one, turn)), turn]
    if (
      isQuiet &&
      !turn.text.includes("An extra run") &&
      tries.some((one) => editors.has(one.id) && one.recorded?.pid === one.pid)
    )
      yield breach("quiet", turn, `${turn.name} changed a file, and was quiet`)
  }
}

/** Every job is reported, and only once unless it has gone on since. */
export const jobsEndOnce: Rule = function* ({ trace, revisions }) {
  const open = new Map<string | undefined, Logged>()
  const finished = new Set<string | undefined>()
  const ended = new Set<string | undefined>()
  for (const logged of only(trace, "logged")) {
    for (const record of logged.records) {
      const { type, run, job, ending } = record
      if (type === "finished" && finished.has(job)) yield breach("one report", logged, `the job ${job} finished twice`)
      if (type === "finished") finished.add(job)
      if (type !== "ended" || job === undefined || ending === "unsent" || ended.has(run)) continue
      ended.add(run)
      finished.delete(job)
      open.set(job, record)
    }
  }
  const [over] = only(trace, "over")
  const entries = revisions.at(-1)?.plan.entries.filter(isOpen) ?? []
  for (const [job, { index }] of open) {
    const isWaiting = index === undefined || entries.some((line) => line.index === index)
    if (over && !finished.has(job) && !isWaiting) yield breach("one report", over, `the job ${job} never finished`)
  }
}
