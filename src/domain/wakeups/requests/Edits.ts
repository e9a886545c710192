// The requests that change an entry's state: done, cancel, pause, resume, and lifting a brake.
import * as Result from "effect/Result"
import { allJobs, lastJobOf } from "../../history/Jobs.ts"
import { knownEntry } from "../../history/Revisions.ts"
import { isFinished } from "../../jobs/Job.ts"
import { peerRunning } from "../../Peer.ts"
import { closed, coveredThrough, dueMs, type Entry, movedOn } from "../../plan/Entry.ts"
import { pausedUntil } from "../../plan/Pause.ts"
import { entryAt } from "../../plan/Plan.ts"
import { DAY_START, parseUntil, parseWhen } from "../../plan/When.ts"
import { brakeOn, liftRecords } from "../../runs/Budget.ts"
import { releaseRecords } from "../../runs/Outage.ts"
import { endRecord, runName, subjectOf } from "../../runs/RunRecords.ts"
import { SETTINGS_FILE } from "../../Settings.ts"
import { brief, firstFew } from "../../Text.ts"
import { ago, formatBoth, fromNow, MINUTE_MS, parseDuration } from "../../Time.ts"
import { endNotice } from "../deciding/AfterRun.ts"
import { belongsTo, delivererOf, type Origin } from "../Routing.ts"
import type { PlanChange, Snapshot } from "../Snapshot.ts"
import { countsOf, runningPeers } from "../Status.ts"

export type Asker = "model" | "user"

const JUST_RUN_MS = 10 * MINUTE_MS

type Edit = Result.Result<PlanChange<string>, string>

const name = (entry: Pick<Entry, "index" | "action">): string => `#${entry.index} (${brief(entry.action, 50)})`

const slotText = ({ slotMs, zone }: Entry, snapshot: Snapshot): string => formatBoth(slotMs, zone ?? snapshot.zone())

const isOver = ({ plan, history }: Snapshot, index: number): boolean =>
  plan.numbered.get(index)?.isDone ?? knownEntry(history.revisions, index)?.isOpen === false

/** The entry with this index, open or done. */
export const findEntry = (snapshot: Snapshot, index: number): Result.Result<Entry, string> => {
  const item = snapshot.plan.numbered.get(index)
  if (item)
    return Result.mapError(item.entry, ({ cause }) => `#${index} cannot be read. ${cause} Mend its lines in the plan.`)
  const fault = isOver(snapshot, index) ? `#${index} is over, and has left the plan.` : `There is no entry #${index}.`
  return Result.fail(`${fault} "check" lists the open ones; a new entry takes no index.`)
}

export const findOpen = (snapshot: Snapshot, index: number): Result.Result<Entry, string> =>
  Result.filterOrFail(
    findEntry(snapshot, index),
    (entry) => entry.status !== "done",
    () => `#${index} is already done. Schedule it again with a new time.`,
  )

/** Keeps the model to its own project. For an entry that has left the plan, history says where it ran. */
export const withinReach = (snapshot: Snapshot, index: number, origin: Origin): Result.Result<void, string> => {
  const entry = entryAt(snapshot.plan, index)
  const ranIn = lastJobOf(snapshot.history.jobs, index, ({ subject }) => subject.project !== undefined)?.subject.project
  const isInReach = entry ? belongsTo(entry, origin, snapshot) : ranIn === undefined || ranIn === origin.project
  return isInReach
    ? Result.void
    : Result.fail(
        `#${index} belongs to another project, so only the user can reach it from here, with /wakeup. A new entry takes no index.`,
      )
}

const lastClosed = ({ history, nowMs }: Snapshot): string => {
  const { subject, last } =
    allJobs(history.jobs).findLast((job) => job.subject.kind === "wakeup" && job.last && isFinished(job)) ?? {}
  // Give only the number, since the entry may be another project's.
  return subject && last ? ` The last to close was ${runName(subject)}, ${ago(last.atMs, nowMs)}.` : ""
}

const finish = (entries: ReadonlyArray<Entry>, snapshot: Snapshot): PlanChange<string> => {
  const { history, nowMs } = snapshot
  const closings = entries.map((entry) => {
    const job = entry.runId === undefined ? undefined : lastJobOf(history.jobs, entry.index)
    const subject = job?.run?.start ?? job?.subject
    const start = subject?.kind === "wakeup" ? subject : undefined
    if (start?.extra) return { next: entry, log: [] }
    const throughMs = start?.throughMs ?? coveredThrough(entry, nowMs)
    return {
      next: movedOn(entry, throughMs, 1),
      log: [endRecord(subjectOf(entry, throughMs), nowMs, { ending: "closed" })],
    }
  })
  const lines = closings.map(({ next }) =>
    next.status === "done"
      ? `Closed ${name(next)}.`
      : `Closed this run of ${name(next)}. The next is at ${slotText(next, snapshot)}.`,
  )
  return {
    result: lines.join("\n") || `Nothing is in progress here.${lastClosed(snapshot)}`,
    put: closings.map(({ next }) => next),
    log: closings.flatMap(({ log }) => log),
    notices: closings.flatMap(({ next }) => endNotice(next, next) ?? []),
  }
}

/** Whether the entry already has a later time, after a run that is still going on or has just ended. */
const hasJustRun = (entry: Entry, { history, nowMs }: Snapshot): boolean => {
  const job = lastJobOf(history.jobs, entry.index)
  const isRecent = job?.run !== undefined || (job?.last?.atMs ?? 0) > nowMs - JUST_RUN_MS
  return isRecent && entry.status === "pending" && entry.slotMs > nowMs
}

export const done = (snapshot: Snapshot, index: number | undefined, by: Asker): Edit => {
  const { plan, me } = snapshot
  if (index === undefined) {
    const isHere = (entry: Entry): boolean =>
      entry.runId === undefined
        ? delivererOf(entry, snapshot)?.id === me
        : peerRunning(entry.runId, snapshot.peers)?.id === me && !entry.background
    const running = plan.open.filter((entry) => entry.status === "running" && isHere(entry))
    return Result.succeed(finish(running, snapshot))
  }
  if (isOver(snapshot, index)) return Result.succeed({ result: `#${index} is already closed.` })
  return Result.map(findEntry(snapshot, index), (entry) =>
    // Models call `done` out of habit, also after the run has closed itself or they have snoozed it.
    by === "model" && hasJustRun(entry, snapshot)
      ? {
          result: `That run of #${index} is closed. It is next due ${fromNow(entry.slotMs, snapshot.nowMs)}; "cancel" ends it.`,
        }
      : finish([entry], snapshot),
  )
}

export const cancel = (snapshot: Snapshot, index: number): Edit =>
  Result.map(findOpen(snapshot, index), (entry) => ({
    result: `Cancelled ${name(entry)}.`,
    put: [closed(entry)],
    log: [endRecord(subjectOf(entry, entry.slotMs), snapshot.nowMs, { ending: "cancelled" })],
  }))

/** A change that leaves the entry's time as it is. */
export const amended = (entry: Entry, result: string): PlanChange<string> => ({ result, put: [entry] })

export const pause = (snapshot: Snapshot, index: number, by: Asker, until?: string): Edit =>
  Result.gen(function* () {
    const entry = yield* findOpen(snapshot, index)
    const paused = by === "model" ? "by the agent" : "by the user"
    if (until === undefined) return amended({ ...entry, paused }, `Paused ${name(entry)}.`)
    const endMs = yield* parseUntil(until, snapshot, DAY_START)
    const end = formatBoth(endMs, snapshot.zone())
    if (endMs <= snapshot.nowMs) return yield* Result.fail(`"until" (${end}) is in the past. Give a later one.`)
    return amended({ ...entry, paused: pausedUntil(endMs) }, `Paused ${name(entry)} until ${end}.`)
  })

export const resume = (snapshot: Snapshot, index: number, by: Asker): Edit =>
  Result.map(findOpen(snapshot, index), (entry) => {
    const obstacle = snapshot.outlooks.get(index)?.obstacle
    if (obstacle?._tag === "OtherRepository") {
      if (by === "model") return { result: `${name(entry)} waits for its repository. Only the user can change that.` }
      return amended(
        { ...entry, repository: obstacle.found },
        `${name(entry)} now runs in what is at ${obstacle.path}.`,
      )
    }
    if (entry.paused === undefined) {
      const brake = brakeOn(snapshot, countsOf(entry, delivererOf(entry, snapshot), snapshot))
      return { result: `${name(entry)} is not paused${brake ? `, but held: ${brake.reason}` : ""}.` }
    }
    const { nowMs } = snapshot
    const due = `It is due ${fromNow(Math.max(entry.slotMs, nowMs), nowMs)}.`
    return amended({ ...entry, paused: undefined, retry: undefined }, `Resumed ${name(entry)}. ${due}`)
  })

export const liftBrakes = (snapshot: Snapshot): PlanChange<string> => {
  const brake = brakeOn(snapshot, [])
  if (brake?.limit === SETTINGS_FILE) return { result: `Nothing was lifted: ${brake.reason}.` }
  const lifts = liftRecords(snapshot)
  const releases = releaseRecords(snapshot.history.outages, snapshot.nowMs)
  const limits = new Set(lifts.map(({ type }) => (type === "lifted" ? "maxDailyUsd" : "maxUnattendedRuns")))
  const lines = [
    lifts.length > 0 && `Lifted the brake (${[...limits].join(" and ")}). The count starts afresh.`,
    releases.length > 0 && "Runs that wait for their provider try again now.",
  ].filter(Boolean)
  const result = lines.join("\n") || "No brake is on. To resume a paused entry, add its number."
  return { result, log: [...lifts, ...releases] }
}

/** Lets the next slot pass, which uses up none of `times`. */
export const skip = (snapshot: Snapshot, index: number): Edit =>
  Result.flatMap(findOpen(snapshot, index), (entry) => {
    if (runningPeers(snapshot).has(index)) return Result.fail(`#${index} is running. Skip it once that run has ended.`)
    const throughMs = coveredThrough(entry, snapshot.nowMs)
    const next = movedOn(entry, throughMs, 0)
    const rest = next.status === "done" ? "It has no further run." : `The next run is at ${slotText(next, snapshot)}.`
    return Result.succeed({
      result: `Skipped ${name(entry)}. ${rest}`,
      put: [next],
      log: [endRecord(subjectOf(entry, throughMs), snapshot.nowMs, { ending: "skipped", detail: "by the user" })],
    })
  })

/** The *when* of a snooze. A length of time counts from the entry's due time, or from now if that has passed. */
export const snoozedTo = (entry: Entry, when: string, nowMs: number): Result.Result<string, string> => {
  if (Result.getOrUndefined(parseWhen(when, { nowMs, zone: () => "UTC" }))?.rule)
    return Result.fail(
      `A snooze takes a length of time or a moment. To change how it repeats: /wakeup #${entry.index} ${when}`,
    )
  const length = when.replace(/^(\+|for )/, "")
  if (parseDuration(length) === undefined) return Result.succeed(when.replace(/^until /, ""))
  return Result.succeed(dueMs(entry) > nowMs ? `+${length}` : `in ${length}`)
}

export type BulkVerb = "cancel" | "pause" | "resume"

/** What `all` stands for. An entry with no address is no project's, so it counts only where new entries get none. */
export const allFor = (verb: BulkVerb, snapshot: Snapshot, origin: Origin): Array<Entry> => {
  const takesAny = origin.project === undefined || snapshot.settings.deliverTo === "owner"
  return snapshot.plan.open
    .filter((entry) => (entry.project === undefined ? takesAny : belongsTo(entry, origin, snapshot)))
    .filter(({ paused }) => verb === "cancel" || (verb === "pause" ? paused === undefined : paused !== undefined))
}

/** The user's same edit of several entries. If one cannot be made, none is. */
export const each = (snapshot: Snapshot, verb: BulkVerb, indexes: ReadonlyArray<number>, until?: string): Edit =>
  Result.gen(function* () {
    const edit = { cancel, pause, resume }[verb]
    const changes = yield* Result.all(indexes.map((index) => edit(snapshot, index, "user", until)))
    const replies = changes.map(({ result }) => result)
    return {
      result: firstFew(replies, 20).join("\n") || `This project has nothing to ${verb}.`,
      put: changes.flatMap(({ put = [] }) => put),
      log: changes.flatMap(({ log = [] }) => log),
    }
  })
