// Promise 1, first half: what was acknowledged stays in the plan until it is over, and arrives once the faults stop.
import { PLAN } from "../../src/testing/index.ts"
import { isOpen, readPlan } from "../plan.ts"
import { iso, only, SECOND } from "../Trace.ts"
import { breach, lineOf, type Rule } from "./Story.ts"

const PROMPT_MS = 5 * SECOND

/** An entry that a Pi takes out is judged where that happens. This finds those that never land, or are not put back. */
export const nothingLost: Rule = function* (story) {
  const { trace, requests, revisions } = story
  for (const request of requests) {
    const { wish, reply } = request
    if (wish.verb !== "schedule" || !reply?.isOk) continue
    const { name } = wish.job
    const last = revisions.findLastIndex(({ plan }) => lineOf(plan, name))
    const [held, next] = [revisions[last], revisions[last + 1]]
    if (!held) yield breach("lost", reply, `${name} was acknowledged, and never reached the plan`)
    if (!held || !next || next.pid !== undefined || !isOpen(lineOf(held.plan, name))) continue

    const saves = only(trace, "saved").filter(({ path, at }) => path === PLAN && at > request.at)
    const isDismissed = saves.some(
      ({ deleted, text }) => deleted.includes(name) || lineOf(readPlan(text), name)?.status === "x",
    )
    // It may have ended while the file lacked it.
    const { index, slotMs = 0, fields } = lineOf(held.plan, name) ?? {}
    const { periodMs, untilMs = Infinity } = wish.job
    const isLastRun = periodMs !== undefined && (fields?.["times"] === "1" || slotMs + periodMs > untilMs)
    const isOver = story.turns.some(
      (turn) =>
        turn.name === name &&
        (turn.end?.answer?.endsWith("ALL_DONE") ||
          (isLastRun ? turn.claim?.line.slotMs === slotMs : !periodMs && turn.end?.outcome === "answered")),
    )
    const isClosed = requests.some(
      ({ wish }) => (wish.verb === "cancel" || wish.verb === "done") && wish.index === index,
    )
    const wasSkipped =
      revisions.some(({ pid, plan }) => pid !== undefined && lineOf(plan, name)?.status === "x") ||
      only(trace, "logged").some(({ records }) =>
        records.some((one) => one.ending === "skipped" && one.index === index),
      )
    // A skip goes to history first, so the plan may never have shown it.
    const lastMs = Math.min(slotMs + (wish.job.lateMs ?? Infinity), untilMs)
    const wasTooLate = only(trace, "logged").some(
      ({ records, wallMs }) =>
        wallMs > lastMs && records.some((one) => one.index === index && one.standing?.status === "done"),
    )
    const answered = story.turns.filter((turn) => turn.name === name && turn.end?.outcome === "answered")
    const hadAllRuns = new Set(answered.map(({ claim }) => claim?.line.slotMs)).size >= (wish.job.times ?? Infinity)
    if (isDismissed || isOver || hadAllRuns || isClosed || wasSkipped || wasTooLate) continue
    yield breach("lost", next, `a stale save dropped ${name}, and it was not put back`)
  }
}

export const liveness: Rule = function* ({ trace, revisions }) {
  for (const over of only(trace, "over")) {
    for (const { name, index, status, slotMs, fields } of revisions.at(-1)?.plan.entries.filter(isOpen) ?? []) {
      const dueMs = Math.max(slotMs, Date.parse(fields["retry"]?.split(" ").at(-1) ?? "") || 0)
      if (index === undefined || Number.isNaN(slotMs))
        yield breach("liveness", over, `${name} is still as it was typed`)
      else if (status === "~" && Math.abs(dueMs - over.wallMs) > PROMPT_MS) {
        yield breach("liveness", over, `${name} is still in progress`)
      } else if (!fields["paused"] && dueMs < over.wallMs - PROMPT_MS) {
        yield breach("liveness", over, `${name} has been due since ${iso(dueMs)}`)
      }
    }
  }
  for (const shown of only(trace, "shown"))
    if (/hit a bug|Unexpected fault/.test(shown.text)) yield breach("defect", shown, shown.text)
}
