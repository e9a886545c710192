// The answer to `check`. The model reads it, so its size is bounded whatever the plan holds.
import * as Result from "effect/Result"
import { shortenHome } from "../Place.ts"
import { brief, dollars, plural } from "../View.ts"
import { brakeIn } from "./Brakes.ts"
import { find } from "./Edits.ts"
import { dueMs } from "./Entry.ts"
import { problemLine } from "./Footer.ts"
import { printEntry } from "./Item.ts"
import type { Run } from "./Past.ts"
import { belongsTo, type Origin, ownerOf, runnerOf, selfIn } from "./Routing.ts"
import type { Situation } from "./Situation.ts"
import { type Standing, standings } from "./Standing.ts"
import { formatBoth, formatDuration, fromNow, iso } from "./Time.ts"
import { needsCheck } from "./Decision.ts"

const MAX_ENTRIES = 30
const MAX_ENTRY_BYTES = 3200
const MAX_PROBLEM_BYTES = 1500
const MAX_RUNS = 5

/** Why it has not fired, in a few words. Nothing for one whose time has simply not come. */
export const whyWaiting = (standing: Standing, { me }: Situation): string | undefined => {
  const { entry, deliverer } = standing
  switch (standing._tag) {
    case "Later":
      return entry.retry && `failed ${plural(entry.retry.tries, "time")}, to be tried again`
    case "Running":
      return standing.runner && standing.runner.id !== me ? `running in pid ${standing.runner.pid}` : "running"
    case "Unclosed":
      return "in progress until done is called"
    case "Paused":
      return `paused: ${brief(entry.paused ?? "", 100)}`
    case "Expired":
      return "too late, and about to be skipped"
    case "FolderGone":
      return "its folder is gone"
    case "Stranded":
      return entry.project === undefined ? "no Pi owns delivery" : "no Pi that delivers is open in its project"
    case "Held":
      return `held by ${standing.brake.limit}`
    case "Behind":
      return `waits until #${standing.index} is done`
    case "Due":
      if (needsCheck(entry)) return "waits for its condition"
      if (entry.background) return "waits for a worker"
      return `waits until ${deliverer?.id === me ? "this Pi" : `pid ${deliverer?.pid}`} is idle`
  }
}

/** How a run went, or is going. */
export const endingOf = ({ start, end, isClosed }: Run, situation: Situation): string =>
  isClosed ? "done" : (end?.ending ?? (runnerOf(start?.run, situation) ? "running" : "died"))

export const isShown = (run: Run): boolean => run.end?.ending !== "unsent"

const runLine = (run: Run, situation: Situation): string => {
  const { start, end, usd } = run
  const parts = [
    `due ${iso((start ?? end)?.slotMs ?? 0)}`,
    start ? `started ${iso(start.atMs)}` : `at ${iso(end?.atMs ?? 0)}`,
    start && end && formatDuration(end.atMs - start.atMs, 2),
    start && dollars(usd),
  ]
  return `- ${endingOf(run, situation)}: ${parts.filter(Boolean).join(", ")}${end?.detail ? `: ${brief(end.detail, 400)}` : ""}`
}

export const describeOne = (situation: Situation, index: number): Result.Result<string, string> => {
  const runs = situation.past.trails.get(index)?.runs.filter(isShown).slice(-MAX_RUNS) ?? []
  const past = runs.length > 0 ? ["Last runs:", ...runs.map((run) => runLine(run, situation))] : ["It has not run yet."]
  if (!situation.plan.numbered.has(index) && runs.length > 0) {
    return Result.succeed(
      [`#${index} (${(runs[0]?.start ?? runs[0]?.end)?.title}) has left the plan.`, ...past].join("\n"),
    )
  }
  return Result.map(find(situation, index), (entry) => {
    const [standing] = entry.status === "done" ? [] : standings(situation, [entry])
    const due = `Due ${formatBoth(dueMs(entry), entry.zone ?? situation.zone())}, ${fromNow(dueMs(entry), situation.nowMs)}`
    const why = standing && whyWaiting(standing, situation)
    return [...printEntry(entry), standing ? `${due}${why ? `; ${why}` : ""}.` : "It is done.", ...past].join("\n")
  })
}

const within = (lines: ReadonlyArray<string>, maxBytes: number): ReadonlyArray<string> => {
  let bytes = 0
  return lines.filter((line) => (bytes += Buffer.byteLength(line) + 1) <= maxBytes)
}

const entryLine = (standing: Standing, situation: Situation): string => {
  const { entry } = standing
  const notes = [
    fromNow(dueMs(entry), situation.nowMs),
    entry.rule && `every ${entry.rule.text}`,
    entry.condition !== undefined && "conditional",
    entry.background && "background",
    whyWaiting(standing, situation),
  ]
  return `#${entry.index} ${iso(dueMs(entry))} (${notes.filter(Boolean).join("; ")}) | ${brief(entry.action, 56)}`
}

const ownerLine = (situation: Situation): string => {
  const { peers, me, home } = situation
  const owner = ownerOf(peers)
  const stopped = selfIn(situation)?.stopped ? " This Pi is stopped; /wakeup-start starts it." : ""
  if (owner?.id === me) return "This Pi owns delivery."
  return (
    (owner ? `Pid ${owner.pid} in ${shortenHome(owner.cwd, home)} owns delivery.` : "No Pi owns delivery.") + stopped
  )
}

export const describeAll = (situation: Situation, origin: Origin): string => {
  const { plan, nowMs } = situation
  const here = standings(
    situation,
    plan.open.filter((entry) => belongsTo(entry, origin, situation)),
  )
  const problems = within(plan.problems.slice(0, MAX_ENTRIES).map(problemLine), MAX_PROBLEM_BYTES)
  const lines = here.slice(0, MAX_ENTRIES).map((standing) => entryLine(standing, situation))
  const listed = within(lines, MAX_ENTRY_BYTES - Buffer.byteLength(problems.join("\n")))
  const brake = brakeIn(situation, [origin.project ?? ""])
  const counted = (count: number, text: string): string | false => count > 0 && `${count} ${text}`
  return [
    `The time is ${formatBoth(nowMs, situation.zone())}. ${ownerLine(situation)}`,
    brake && `Wake-ups are held: ${brake.reason}.`,
    ...situation.warnings.slice(0, 4),
    ...problems,
    counted(plan.problems.length - problems.length, "more lines have problems."),
    here.length > 0 ? "Open entries:" : "No open entries here.",
    ...listed,
    counted(here.length - listed.length, "more are not shown."),
    counted(plan.drafts.length, "just typed, to be taken up once the plan has been quiet for 5 s."),
    counted(plan.open.length - here.length, "in other projects."),
  ]
    .filter(Boolean)
    .join("\n")
}
