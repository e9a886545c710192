// What this Pi shows unasked: its footer, and the notices that stand until their cause is gone.
import { brief, plural, type Status } from "../View.ts"
import { dueMs } from "./Entry.ts"
import { PLAN_FILE, type Plan } from "./Plan.ts"
import { ownerOf } from "./Routing.ts"
import type { Situation } from "./Situation.ts"
import type { Standing } from "./Standing.ts"

const MAX_PROBLEMS = 5
const COMING: ReadonlyArray<Standing["_tag"]> = ["Later", "Due", "Behind"]

export const footer = ({ peers, me }: Situation, all: ReadonlyArray<Standing>): Status | undefined => {
  const isOwner = ownerOf(peers)?.id === me
  const mine = all.filter(({ deliverer }) => deliverer?.id === me)
  const text = isOwner ? "wakeup" : "⏰"
  const stranded = isOwner ? all.filter(({ _tag }) => _tag === "Stranded").length : 0
  const after = stranded > 0 ? `· ${stranded} due elsewhere` : undefined
  const held = mine.find((standing) => standing._tag === "Held")
  if (held) return { text: `${text} held: ${held.brake.limit}`, after, tone: "warning" }

  // A condition can be false for a day, and should not hide the countdown to what comes meanwhile.
  const isWaiting = ({ _tag, entry }: Standing): boolean => _tag === "Due" && entry.condition !== undefined
  const next = mine.find((standing) => COMING.includes(standing._tag) && !isWaiting(standing))
  if (next) return { text, dueMs: dueMs(next.entry), after }
  if (mine.some(isWaiting)) return { text: `${text} [waiting]`, after }
  return isOwner ? { text, after } : undefined
}

export const problemLine = ({ line, cause, text }: Plan["problems"][number]): string =>
  `${PLAN_FILE} line ${line}: ${cause}${text && ` The entry is kept, and does not fire. The line: ${brief(text, 60)}`}`

/** By a key that stays the same while the cause does, so that each is told once. */
export const standingNotices = (situation: Situation, all: ReadonlyArray<Standing>): Map<string, string> => {
  const { plan, peers, me, warnings } = situation
  const notices = new Map(warnings.map((warning) => [warning, warning]))
  for (const standing of all) {
    if (standing._tag === "Held" && standing.deliverer?.id === me) {
      notices.set(standing.brake.limit, `Wake-ups are held: ${standing.brake.reason}.`)
    }
  }
  if (ownerOf(peers)?.id !== me) return notices

  for (const problem of plan.problems.slice(0, MAX_PROBLEMS))
    notices.set(problem.text + problem.cause, problemLine(problem))
  if (plan.problems.length > MAX_PROBLEMS) {
    notices.set(
      "more",
      `${PLAN_FILE} has ${plural(plan.problems.length - MAX_PROBLEMS, "more problem")}. See /wakeup check.`,
    )
  }
  const stranded = Map.groupBy(
    all.filter(({ _tag }) => _tag === "Stranded"),
    ({ entry }) => entry.project,
  )
  for (const [project, waiting] of stranded) {
    const which = brief(waiting.map(({ entry }) => `#${entry.index}`).join(", "), 40)
    notices.set(
      `stranded ${project}`,
      `Due in ${project}, where no Pi is open: wake-up ${which}. Open Pi there, or see /wakeup.`,
    )
  }
  return notices
}

/** What is due, paused or held, for the one notice at start. */
export const greeting = ({ me, peers }: Situation, all: ReadonlyArray<Standing>): string | undefined => {
  const isOwner = ownerOf(peers)?.id === me
  const mine = all.filter(({ deliverer }) => (deliverer ? deliverer.id === me : isOwner))
  const counts: Record<string, ReadonlyArray<Standing["_tag"]>> = {
    due: ["Due", "Behind", "Stranded"],
    paused: ["Paused", "FolderGone"],
    held: ["Held"],
    "not closed": ["Unclosed"],
  }
  const parts = Object.entries(counts).flatMap(([word, tags]) => {
    const count = mine.filter(({ _tag }) => tags.includes(_tag)).length
    return count > 0 ? [`${count} ${word}`] : []
  })
  return parts.length > 0 ? `Wake-ups: ${parts.join(", ")}. See /wakeup.` : undefined
}
