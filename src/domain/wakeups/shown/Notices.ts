// What a Pi shows unasked about the plan: its items in the footer, its greeting, and the notices whose cause lasts.
import type { Outage } from "../../history/Outages.ts"
import { openProposals, unseenCounts } from "../../jobs/InboxView.ts"
import { isOutdated, ownerOf } from "../../Peer.ts"
import { dueMs } from "../../plan/Entry.ts"
import { type Plan, PLAN_FILE } from "../../plan/Plan.ts"
import { type Brake, brakeOn } from "../../runs/Budget.ts"
import { outageFooter } from "../../runs/Outage.ts"
import { obstacleKey, obstacleText } from "../../setup/Setup.ts"
import { brief, plural } from "../../Text.ts"
import type { FooterItem } from "../../View.ts"
import type { Snapshot } from "../Snapshot.ts"
import { countsOf, deliveredHere, type EntryStatus, outagesIn } from "../Status.ts"

const MAX_PROBLEMS = 5
const COMING: ReadonlyArray<EntryStatus["_tag"]> = ["Later", "Due", "Behind"]

/** The brake that holds one of these entries, or will hold the next. The user must know before they walk away. */
export const brakeAhead = (some: ReadonlyArray<EntryStatus>, snapshot: Snapshot): Brake | undefined => {
  const next = some.find(({ _tag }) => _tag === "Braked") ?? some.find(({ _tag }) => _tag === "Later")
  return next && brakeOn(snapshot, countsOf(next.entry, next.deliverer, snapshot))
}

/** The footer's item for this Pi. */
export const wakeupFooter = (snapshot: Snapshot, all: ReadonlyArray<EntryStatus>): FooterItem | undefined => {
  const { peers, me } = snapshot
  const isOwner = ownerOf(peers)?.id === me
  const mine = deliveredHere(all, snapshot)
  const text = isOwner ? "wakeup" : "⏰"
  const stranded = isOwner ? all.filter(({ _tag }) => _tag === "Stranded").length : 0
  const after = stranded > 0 ? `· ${stranded} due elsewhere` : undefined
  const brake = brakeAhead(mine, snapshot)
  if (brake) return { text: `${text} held: ${brake.limit}`, after, tone: "warning" }
  const [outage] = outagesIn(mine)
  if (outage) return { ...outageFooter(text, outage), after }

  // A wait can last for a day, and should not hide the countdown to what comes meanwhile.
  const waits = (status: EntryStatus): boolean => status._tag === "Due" && status.isWaiting
  const next = mine.find((status) => COMING.includes(status._tag) && !waits(status))
  if (next) return { text, dueMs: dueMs(next.entry), after }
  if (mine.some(waits)) return { text: `${text} [waiting]`, after }
  return isOwner ? { text, after } : undefined
}

/** The footer's counts, of all projects. What matters most comes first, since a narrow terminal cuts the end. */
export const countsFooter = ({ history }: Snapshot, all: ReadonlyArray<EntryStatus>): FooterItem | undefined => {
  const { needsYou, others } = unseenCounts(history)
  const having = (tag: EntryStatus["_tag"]): number => all.filter(({ _tag }) => _tag === tag).length
  const proposals = openProposals(history).length
  const counts = {
    "needs you": needsYou,
    "to review": proposals,
    new: others,
    paused: having("Paused"),
    running: having("Running"),
  }
  const text = Object.entries(counts)
    .flatMap(([name, count]) => (count > 0 ? [`${count} ${name}`] : []))
    .join(" · ")
  if (text === "") return undefined
  const calmTone = others + proposals > 0 ? "accent" : "dim"
  return { text: `[${text}]`, tone: needsYou > 0 ? "warning" : calmTone }
}

export const problemLine = ({ line, cause, text }: Plan["problems"][number]): string =>
  `${PLAN_FILE} line ${line}: ${cause}${text && ` The entry is kept, and does not fire. The line: ${brief(text, 60)}`}`

/** For an entry that follows a job which will not end well without the user. */
export const stuckText = (status: EntryStatus): string | undefined => {
  const { index } = status.entry
  return status._tag === "Following" && status.isStuck
    ? `Wake-up #${index} waits ${status.why}. /wakeup run ${index} starts it anyway.`
    : undefined
}

/** A background entry keeps its own model, so choosing another in the chat does not end its wait. */
export const modelAdvice = (some: ReadonlyArray<EntryStatus>, outage: Outage): string | undefined => {
  const held = some.find(
    (status) => status._tag === "Due" && status.entry.background && status.backoff?.outage === outage,
  )
  return held && `/wakeup #${held.entry.index} --model <provider/id> gives that entry another model.`
}

/** The notices whose cause lasts. Each has a key that stays the same while its cause does, so that it is told once. */
export const lastingNotices = (snapshot: Snapshot, all: ReadonlyArray<EntryStatus>): Map<string, string> => {
  const { plan, peers, me, warnings } = snapshot
  const notices = new Map(warnings.map((warning) => [warning, warning]))
  for (const { id, pid } of peers.filter(isOutdated))
    notices.set(id, `The Pi with pid ${pid} runs an older pi-rouse, which cannot read the plan any more. Restart it.`)
  const mine = deliveredHere(all, snapshot)
  const brake = brakeAhead(mine, snapshot)
  if (brake) notices.set(brake.limit, `Wake-ups are held: ${brake.reason}.`)
  // Entries that wait for the same thing share the notice of the first.
  for (const status of mine.toReversed()) {
    if (status._tag !== "Obstructed") continue
    const text = obstacleText(status.obstacle, status.entry.index)
    if (text !== undefined) notices.set(obstacleKey(status.obstacle), text)
  }
  for (const status of mine) {
    const text = stuckText(status)
    if (text !== undefined) notices.set(text, text)
  }
  const owner = ownerOf(peers)
  // What concerns the whole plan is told by the owner or, with none, by the timer.
  const speaksForPlan = owner ? owner.id === me : snapshot.self?.delivers === "background"
  if (!speaksForPlan) return notices

  for (const problem of plan.problems.slice(0, MAX_PROBLEMS))
    notices.set(problem.text + problem.cause, problemLine(problem))
  if (plan.problems.length > MAX_PROBLEMS) {
    notices.set(
      "more",
      `${PLAN_FILE} has ${plural(plan.problems.length - MAX_PROBLEMS, "more problem")}. See /wakeup check.`,
    )
  }
  if (!owner) return notices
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
export const greeting = ({ me, peers, self }: Snapshot, all: ReadonlyArray<EntryStatus>): string | undefined => {
  if (self?.delivers === "background") return undefined
  const isOwner = ownerOf(peers)?.id === me
  const mine = all.filter(({ deliverer }) => (deliverer ? deliverer.id === me : isOwner))
  const counts: Record<string, ReadonlyArray<EntryStatus["_tag"]>> = {
    due: ["Due", "Behind", "Stranded", "Obstructed", "Following"],
    paused: ["Paused"],
    held: ["Braked"],
    "not closed": ["Unclosed"],
  }
  const parts = Object.entries(counts).flatMap(([word, tags]) => {
    const count = mine.filter(({ _tag }) => tags.includes(_tag)).length
    return count > 0 ? [`${count} ${word}`] : []
  })
  return parts.length > 0 ? `Wake-ups: ${parts.join(", ")}. See /wakeup.` : undefined
}
