// What this Pi does next about the entries that it delivers: the whole policy of the scheduler, as pure functions.
import * as Arr from "effect/Array"
import * as Equal from "effect/Equal"
import * as HashSet from "effect/HashSet"
import type { HistoryRecord } from "../../history/HistoryRecord.ts"
import { jobById, lastJobOf, lastReport } from "../../history/Jobs.ts"
import { isBetweenTries, jobToGoOn } from "../../jobs/GoingOn.ts"
import type { Job } from "../../jobs/Job.ts"
import type { Peer } from "../../Peer.ts"
import { coveredThrough, dueMs, type Entry, movedOn } from "../../plan/Entry.ts"
import { isSameText, textOf } from "../../plan/EntryText.ts"
import { afterPause, pauseEndMs } from "../../plan/Pause.ts"
import { entryAt, type Plan } from "../../plan/Plan.ts"
import { asReply } from "../../proposals/Steps.ts"
import { busyFolders } from "../../runs/Budget.ts"
import type { Lane, Prompt } from "../../runs/Lane.ts"
import { endRecord, subjectOf, type WakeupSubject } from "../../runs/RunRecords.ts"
import { isAway, type SetupTerms, termsOf } from "../../setup/Setup.ts"
import { SECOND_MS } from "../../Time.ts"
import type { CheckVerdict } from "../../waits/Tasks.ts"
import { expiryAfterWait, waitState } from "../../waits/WaitState.ts"
import { placeOf, workerFolder } from "../Routing.ts"
import type { Notice, PlanChange, Snapshot } from "../Snapshot.ts"
import { countsOf, type EntryStatus, statuses } from "../Status.ts"
import { endNotice, pausedFor } from "./AfterRun.ts"
import { type Recalled, wakeupPrompt } from "./Prompt.ts"

/** An entry is claimed this long before it is due, so that flushing the claim to disk does not make it late. */
const CLAIM_LEAD_MS = 50

/** Nothing tells us when an obstacle has gone. */
const OBSTACLE_POLL_MS = 5000

/** The user's request to run an entry now. It lapses as soon as any of this changes. */
export type RunByHand = Pick<Entry, "index" | "paused"> & Pick<Peer, "session" | "stopped">

export const runByHand = ({ index, paused }: Entry, { session, stopped }: Peer): RunByHand => ({
  index,
  paused,
  session,
  stopped,
})

/** What only this Pi knows. */
export interface LocalState {
  readonly self: Peer
  /** What the check of an entry, as it is now, has come to. */
  readonly verdictOf: (entry: Entry) => CheckVerdict | undefined
  readonly byHand: HashSet.HashSet<RunByHand>
}

/** An entry that is next for the chat, or for a worker. */
export interface Offer {
  readonly index: number
  readonly lane: Lane
  readonly terms: SetupTerms
  /** Whether an earlier entry of another Pi wants the same worker, and should be given time to take it. */
  readonly givesWay: boolean
}

const isByHand = (entry: Entry, { byHand, self }: LocalState): boolean =>
  !HashSet.isEmpty(byHand) && HashSet.has(byHand, runByHand(entry, self))

const isReady = (status: EntryStatus): boolean => status._tag === "Due" && !status.backoff && !status.isWaiting

/** The snapshot at the moment that a run claimed now would start. */
const lookAhead = (snapshot: Snapshot, all: ReadonlyArray<EntryStatus>): Snapshot => {
  const next = all.find(({ _tag, deliverer }) => _tag === "Later" && deliverer?.id === snapshot.me)
  return next && dueMs(next.entry) - snapshot.nowMs <= CLAIM_LEAD_MS
    ? { ...snapshot, nowMs: dueMs(next.entry) }
    : snapshot
}

/** Takes from `line`, which has every Pi's ready entries in order, this Pi's first for the chat and for each free worker. */
const offersIn = (line: ReadonlyArray<readonly [Entry, Peer]>, snapshot: Snapshot, local: LocalState): Array<Offer> => {
  const { maxWorkers } = snapshot.settings
  const offers: Array<Offer> = []
  const taken = new Set(busyFolders(snapshot, snapshot.peers))
  const wantedByOthers = new Set<string>()
  for (const [entry, peer] of line) {
    const { index, background, model } = entry
    const isMine = peer.id === snapshot.me
    const offer = (lane: Lane, givesWay: boolean): number =>
      offers.push({ index, lane, terms: termsOf(entry), givesWay })
    if (!background) {
      const isFirst = isMine && !offers.some(({ lane }) => lane._tag === "Chat")
      if (isFirst) offer({ _tag: "Chat", session: peer.session }, false)
      continue
    }
    const project = workerFolder(entry, peer, snapshot)
    if (taken.has(project)) continue
    if (!isMine) wantedByOthers.add(project)
    else if (taken.size < maxWorkers || isByHand(entry, local)) {
      const isBehind = wantedByOthers.has(project) || taken.size + wantedByOthers.size >= maxWorkers
      offer({ _tag: "Worker", project, model }, wantedByOthers.size > 0 && isBehind)
      taken.add(project)
    }
  }
  return offers
}

/** Skips or pauses what cannot run, and offers what can. */
export const decide = (present: Snapshot, local: LocalState, all = statuses(present)): PlanChange<Array<Offer>> => {
  const snapshot = lookAhead(present, all)
  const { nowMs, me } = snapshot
  const put: Array<Entry> = []
  const log: Array<HistoryRecord> = []
  const notices: Array<Notice> = []
  const line: Array<readonly [Entry, Peer]> = []
  const moveOn = (entry: Entry, next: Entry): void => {
    put.push(next)
    notices.push(...Arr.fromNullishOr(endNotice(entry, next, `its "until" comes before its next run`)))
  }
  const skip = (entry: Entry, throughMs: number, detail: string): void => {
    log.push(endRecord(subjectOf(entry, throughMs), nowMs, { ending: "skipped", detail }))
  }
  const pause = (entry: Entry, reason: string): void => {
    const settled = pausedFor(entry, reason)
    put.push(settled.entry)
    notices.push(settled.notice)
  }

  for (const status of snapshot === present ? all : statuses(snapshot)) {
    const { entry, deliverer } = status
    if (status._tag !== "Running" && isByHand(entry, local)) line.unshift([entry, local.self])
    else if (isReady(status) && deliverer) line.push([entry, deliverer])
    else if (deliverer ? deliverer.id !== me : local.self.delivers !== "background") continue
    else if (status._tag === "Paused") {
      const endMs = pauseEndMs(entry) ?? Infinity
      const { launched, waited } = waitState(entry, snapshot.history)
      // A slot whose command has run keeps its time, or the command would run again.
      if (endMs <= nowMs) moveOn(entry, launched || waited ? { ...entry, paused: undefined } : afterPause(entry, endMs))
    } else if (status._tag === "Expired") {
      const throughMs = coveredThrough(entry, nowMs)
      const next = movedOn(entry, throughMs, 0)
      skip(entry, throughMs, status.reason)
      notices.push({ text: `Wake-up #${entry.index} was skipped: ${status.reason}.` })
      moveOn(entry, next)
    } else if (status._tag === "Due") {
      const verdict = local.verdictOf(entry)
      if (verdict?._tag === "Broken") pause(entry, verdict.reason)
      if (verdict?._tag !== "Pass") continue
      const throughMs = coveredThrough(entry, verdict.atMs)
      // A slot that passes is not listed, unless a job that had begun ends with it.
      if (isBetweenTries(lastJobOf(snapshot.history.jobs, entry.index)))
        skip(entry, throughMs, "its check found nothing any more")
      moveOn(entry, movedOn(entry, throughMs, 0))
    }
  }
  return { result: offersIn(line, snapshot, local), put, log, notices }
}

export interface WakeupClaim {
  readonly subject: WakeupSubject
  readonly entry: Entry
  readonly run: string
  /** The job that it is a reply to. */
  readonly answered: Job | undefined
  /** The job that it goes on with, if it does not begin one. */
  readonly job: Job | undefined
  /** The job whose report a background repeat is reminded of. */
  readonly lastReport: Job | undefined
  readonly isByHand: boolean
  readonly unattended: string | undefined
  readonly budgetUsd: number | undefined
  readonly waitedMs: number | undefined
  readonly startMs: number
  /** The prompt as it reads at `nowMs`, or nothing if the entry, as `plan` has it then, must no longer be sent. */
  readonly promptAt: (plan: Plan, nowMs: number, recalled: Recalled) => Prompt | undefined
}

/** Marks the entry of an offer as running, if the offer still stands. */
export const claimOffer = (
  offer: Offer,
  run: string,
  present: Snapshot,
  local: LocalState,
): PlanChange<WakeupClaim | undefined> => {
  const all = statuses(present)
  const stands = decide(present, local, all).result.some((other) =>
    Equal.equals({ ...other, givesWay: offer.givesWay }, offer),
  )
  const entry = entryAt(present.plan, offer.index)
  if (!stands || !entry) return { result: undefined }

  const snapshot = lookAhead(present, all)
  const startMs = snapshot.nowMs
  const byHand = isByHand(entry, local)
  const wait = waitState(entry, snapshot.history)
  const isAhead = byHand && entry.slotMs > startMs
  const answered = jobById(snapshot.history.jobs, entry.continues)
  const subject: WakeupSubject = {
    ...subjectOf(entry, coveredThrough(entry, startMs)),
    project: placeOf(entry, snapshot)?.project ?? local.self.project,
    worker: offer.lane._tag === "Worker" ? offer.lane.project : undefined,
    ...(answered && asReply(entry, answered, snapshot.history.jobs)),
    try: (entry.retry?.tries ?? 0) + 1,
    early: (isAhead && !entry.rule) || undefined,
    extra: (isAhead && entry.rule !== undefined) || undefined,
    isLast: (entry.rule && movedOn(entry, coveredThrough(entry, startMs), 1).status === "done") || undefined,
  }
  const job = jobToGoOn(snapshot.history, subject)
  const claimed: Entry = { ...entry, status: "running", runId: run }
  const promptAt: WakeupClaim["promptAt"] = (plan, nowMs, recalled) => {
    const now = entryAt(plan, entry.index)
    const isUnchanged = now !== undefined && isSameText(textOf(now), textOf(claimed))
    return isUnchanged && nowMs >= startMs && (byHand || expiryAfterWait(now, wait, nowMs) === undefined)
      ? wakeupPrompt({ entry, subject, run, job }, recalled, { ...snapshot, nowMs })
      : undefined
  }
  const result: WakeupClaim = {
    subject,
    entry,
    run,
    answered,
    job,
    lastReport: entry.background && entry.rule ? lastReport(snapshot.history.jobs, entry.index) : undefined,
    isByHand: byHand,
    unattended: byHand ? undefined : countsOf(entry, local.self, snapshot)[0]?.project,
    budgetUsd: entry.budgetUsd,
    waitedMs: wait.waited?.atMs,
    startMs,
    promptAt,
  }
  return { result, put: [claimed] }
}

const soonestAfter = (nowMs: number, times: ReadonlyArray<number | false>): number | undefined =>
  times.filter((atMs): atMs is number => atMs !== false && atMs > nowMs).sort((a, b) => a - b)[0]

const nextLookMs = (status: EntryStatus, { nowMs, me }: Snapshot): number | undefined => {
  const { untilMs } = status.entry
  if (status._tag === "Due") return status.backoff?.untilMs
  // A project may be away for months, and the watcher's slow poll finds it again.
  if (status._tag === "Obstructed")
    return status.deliverer?.id === me && !isAway(status.obstacle) ? nowMs + OBSTACLE_POLL_MS : undefined
  if (status._tag === "Following") return untilMs === undefined ? undefined : untilMs + SECOND_MS
  return pauseEndMs(status.entry)
}

/** When the next entry is to be claimed, falls due, or may have come to the end of what it waits for. */
export const nextWakeMs = (snapshot: Snapshot, all: ReadonlyArray<EntryStatus>): number | undefined => {
  const { nowMs } = snapshot
  const later = all.find(({ _tag }) => _tag === "Later")
  const others = all.map((status) => nextLookMs(status, snapshot) ?? false)
  return soonestAfter(nowMs, later ? [dueMs(later.entry) - CLAIM_LEAD_MS, dueMs(later.entry), ...others] : others)
}
