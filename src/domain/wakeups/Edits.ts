// The requests that change an entry's state: done, cancel, pause, resume, and lifting a brake.
import * as Result from "effect/Result"
import { brief } from "../View.ts"
import { budgetBrake, runsBrake } from "./Brakes.ts"
import { closed, coveredThrough, type Entry, movedOn } from "./Entry.ts"
import { usesSlot } from "./Past.ts"
import { entryAt } from "./Plan.ts"
import { closure, type Happening, saved } from "./Happening.ts"
import { belongsTo, delivererOf, type Origin, runnerOf } from "./Routing.ts"
import type { Change, Situation } from "./Situation.ts"
import { formatBoth, fromNow, MINUTE_MS } from "./Time.ts"

export type Asker = "model" | "user"

const JUST_RUN_MS = 10 * MINUTE_MS

type Edit = Result.Result<Change<string>, string>

const name = (entry: Pick<Entry, "index" | "action">): string => `#${entry.index} (${brief(entry.action, 50)})`

const isOver = ({ plan, past }: Situation, index: number): boolean =>
  plan.numbered.get(index)?.isDone ?? past.trails.get(index)?.lastOver !== undefined

/** The entry with this index, open or done. */
export const find = (situation: Situation, index: number): Result.Result<Entry, string> => {
  const item = situation.plan.numbered.get(index)
  if (item)
    return Result.mapError(item.entry, ({ cause }) => `#${index} cannot be read. ${cause} Mend its lines in the plan.`)
  const fault = isOver(situation, index) ? `#${index} is over, and has left the plan.` : `There is no entry #${index}.`
  return Result.fail(`${fault} "check" lists the open ones; a new entry takes no index.`)
}

export const findOpen = (situation: Situation, index: number): Result.Result<Entry, string> =>
  Result.filterOrFail(
    find(situation, index),
    (entry) => entry.status !== "done",
    () => `#${index} is already done. Schedule it again with a new time.`,
  )

/** Keeps the model to its own project. What has left the plan is known by where its runs were counted. */
export const withinReach = (situation: Situation, index: number, origin: Origin): Result.Result<void, string> => {
  const entry = entryAt(situation.plan, index)
  const ranIn = situation.past.trails.get(index)?.runs.findLast(({ start }) => start?.unattended)?.start?.unattended
  return (entry ? belongsTo(entry, origin, situation) : ranIn === undefined || ranIn === origin.project)
    ? Result.void
    : Result.fail(
        `#${index} belongs to another project, so only the user can reach it from here, with /wakeup. A new entry takes no index.`,
      )
}

const lastClosed = ({ past, nowMs }: Situation): string => {
  const end = past.log.findLast(({ end }) => end && usesSlot(end))?.end
  // Only the number: the entry may be another project's.
  return end ? ` The last to close was #${end.index}, ${fromNow(end.atMs, nowMs).replace("now", "just now")}.` : ""
}

const finish = (entries: ReadonlyArray<Entry>, situation: Situation): Change<string> => {
  const { past, nowMs } = situation
  const closings = entries.map((entry) => {
    const start = past.runs.get(entry.runner ?? "")?.start
    if (start?.extra) return { next: entry, log: [] }
    const throughMs = start?.throughMs ?? coveredThrough(entry, nowMs)
    return { next: movedOn(entry, throughMs, 1), log: [closure(entry, nowMs, throughMs, "closed")] }
  })
  const lines = closings.map(({ next }) =>
    next.status === "done"
      ? `Closed ${name(next)}.`
      : `Closed this run of ${name(next)}. The next is at ${formatBoth(next.slotMs, next.zone ?? situation.zone())}.`,
  )
  return {
    result: lines.join("\n") || `Nothing is in progress here.${lastClosed(situation)}`,
    put: closings.map(({ next }) => next),
    log: closings.flatMap(({ log }) => log),
  }
}

/** Whether the entry has moved on from a run that is going on or has just ended, and so is not that run's to close. */
const hasJustRun = (entry: Entry, { past, nowMs }: Situation): boolean => {
  const run = past.trails.get(entry.index)?.runs.findLast(({ start }) => start)
  const isRecent = run !== undefined && (run.end?.atMs ?? nowMs) > nowMs - JUST_RUN_MS
  return isRecent && entry.status === "pending" && entry.slotMs > nowMs
}

export const done = (situation: Situation, index: number | undefined, by: Asker): Edit => {
  const { plan, me } = situation
  if (index === undefined) {
    const isHere = (entry: Entry): boolean =>
      entry.runner === undefined
        ? delivererOf(entry, situation)?.id === me
        : runnerOf(entry.runner, situation)?.id === me && !entry.background
    return Result.succeed(
      finish(
        plan.open.filter((entry) => entry.status === "running" && isHere(entry)),
        situation,
      ),
    )
  }
  if (isOver(situation, index)) return Result.succeed({ result: `#${index} is already closed.` })
  return Result.map(find(situation, index), (entry) =>
    // Models call `done` out of habit, also after the run has closed itself or they have snoozed it.
    by === "model" && hasJustRun(entry, situation)
      ? {
          result: `That run of #${index} is closed. It is next due ${fromNow(entry.slotMs, situation.nowMs)}; "cancel" ends it.`,
        }
      : finish([entry], situation),
  )
}

export const cancel = (situation: Situation, index: number): Edit =>
  Result.map(findOpen(situation, index), (entry) => ({
    result: `Cancelled ${name(entry)}.`,
    put: [closed(entry)],
    log: [closure(entry, situation.nowMs, entry.slotMs, "cancelled")],
  }))

/** A change that leaves the entry's time as it is. */
export const amended = (entry: Entry, { nowMs }: Situation, result: string): Change<string> => ({
  result,
  put: [entry],
  log: [saved(entry, nowMs, false)],
})

export const pause = (situation: Situation, index: number, by: Asker): Edit =>
  Result.map(findOpen(situation, index), (entry) =>
    amended({ ...entry, paused: by === "model" ? "by the agent" : "by the user" }, situation, `Paused ${name(entry)}.`),
  )

export const resume = (situation: Situation, index: number): Edit =>
  Result.map(findOpen(situation, index), (entry) => {
    if (entry.paused === undefined) return { result: `${name(entry)} is not paused.` }
    const { nowMs } = situation
    const due = `It is due ${fromNow(Math.max(entry.slotMs, nowMs), nowMs)}.`
    return amended({ ...entry, paused: undefined, retry: undefined }, situation, `Resumed ${name(entry)}. ${due}`)
  })

export const lift = (situation: Situation): Change<string> => {
  const { past, nowMs } = situation
  const projects = [...past.meter.unattended.keys()].filter((project) => runsBrake(situation, project))
  const log: Array<Happening> = projects.map((project) => ({ v: 1, type: "attended", atMs: nowMs, project }))
  const limits = projects.length > 0 ? ["maxUnattendedRuns"] : []
  if (budgetBrake(situation)) {
    log.push({ v: 1, type: "lifted", atMs: nowMs })
    limits.push("maxDailyUsd")
  }
  const result =
    limits.length > 0
      ? `Lifted the brake (${limits.join(" and ")}). The count starts afresh.`
      : "No brake is on. To resume a paused entry, add its number."
  return { result, log }
}
