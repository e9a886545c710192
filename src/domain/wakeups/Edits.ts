// The requests that change an entry's state: done, cancel, pause, resume, and lifting a brake.
import * as Result from "effect/Result"
import { brief } from "../View.ts"
import { budgetBrake, runsBrake } from "./Brakes.ts"
import { closed, coveredThrough, type Entry, movedOn } from "./Entry.ts"
import { usesSlot } from "./Past.ts"
import { entryAt } from "./Plan.ts"
import { closure, type Record, saved } from "./Record.ts"
import { delivererOf, runnerOf } from "./Routing.ts"
import type { Change, Situation } from "./Situation.ts"
import { formatBoth, fromNow } from "./Time.ts"

type Edit = Result.Result<Change<string>, string>

const name = (entry: Pick<Entry, "index" | "action">): string => `#${entry.index} (${brief(entry.action, 50)})`

/** The entry with this index, open or done. */
export const find = ({ plan, past }: Situation, index: number): Result.Result<Entry, string> => {
  const item = plan.numbered.get(index)
  if (item)
    return Result.mapError(item.entry, ({ cause }) => `#${index} cannot be read. ${cause} Mend its lines in the plan.`)
  const isOver = past.trails.get(index)?.lastOver !== undefined
  const fault = isOver
    ? `#${index} is over, and has left the plan. Schedule a new entry.`
    : `There is no entry #${index}.`
  return Result.fail(`${fault} "check" lists the open ones.`)
}

export const findOpen = (situation: Situation, index: number): Result.Result<Entry, string> =>
  Result.filterOrFail(
    find(situation, index),
    (entry) => entry.status !== "done",
    () => `#${index} is already done. Schedule it again with a new time.`,
  )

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

export const done = (situation: Situation, index: number | undefined): Edit => {
  const { plan, past, me } = situation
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
  const isOver = plan.numbered.has(index) ? entryAt(plan, index)?.status === "done" : past.trails.get(index)?.lastOver
  if (isOver) return Result.succeed({ result: `#${index} is already closed.` })
  return Result.map(find(situation, index), (entry) => finish([entry], situation))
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

export const pause = (situation: Situation, index: number, reason: string): Edit =>
  Result.map(findOpen(situation, index), (entry) =>
    amended({ ...entry, paused: reason }, situation, `Paused ${name(entry)}.`),
  )

export const resume = (situation: Situation, index: number): Edit =>
  Result.map(findOpen(situation, index), (entry) => {
    if (entry.paused === undefined) return { result: `${name(entry)} is not paused.` }
    const { nowMs } = situation
    const due = `It is due ${fromNow(Math.max(entry.slotMs, nowMs), nowMs)}.`
    return amended({ ...entry, paused: undefined, retry: undefined }, situation, `Resumed ${name(entry)}. ${due}`)
  })

export const lift = ({ past, settings, nowMs }: Situation): Change<string> => {
  const projects = [...past.meter.unattended.keys()].filter((project) => runsBrake(past.meter, settings, project))
  const log: Array<Record> = projects.map((project) => ({ v: 1, type: "attended", atMs: nowMs, project }))
  const limits = projects.length > 0 ? ["maxUnattendedRuns"] : []
  if (budgetBrake(past.meter, settings)) {
    log.push({ v: 1, type: "lifted", atMs: nowMs })
    limits.push("maxDailyUsd")
  }
  const result =
    limits.length > 0
      ? `Lifted the brake (${limits.join(" and ")}). The count starts afresh.`
      : "No brake is on. To resume a paused entry, give its number: /wakeup resume 3."
  return { result, log }
}
