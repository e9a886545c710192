// What this Pi does next about the entries that it delivers: the whole policy of the scheduler, as pure functions.
import * as Arr from "effect/Array"
import * as HashSet from "effect/HashSet"
import type { HistoryRecord } from "../../history/HistoryRecord.ts"
import { lastJobOf } from "../../history/Jobs.ts"
import { isBetweenTries } from "../../jobs/GoingOn.ts"
import type { Peer } from "../../Peer.ts"
import { coveredThrough, dueMs, type Entry, movedOn } from "../../plan/Entry.ts"
import { afterPause, pauseEndMs } from "../../plan/Pause.ts"
import { busyFolders } from "../../runs/Budget.ts"
import type { Lane } from "../../runs/Lane.ts"
import { endRecord, subjectOf } from "../../runs/RunRecords.ts"
import { isAway, type SetupTerms, termsOf } from "../../setup/Setup.ts"
import { SECOND_MS } from "../../Time.ts"
import type { CheckVerdict } from "../../waits/Tasks.ts"
import { waitState } from "../../waits/WaitState.ts"
import { workerFolder } from "../Routing.ts"
import type { Notice, PlanChange, Snapshot } from "../Snapshot.ts"
import { type EntryStatus, statuses } from "../Status.ts"
import { endNotice, pausedFor, UNTIL_CAME } from "./AfterRun.ts"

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

export const isByHand = (entry: Entry, { byHand, self }: LocalState): boolean =>
  !HashSet.isEmpty(byHand) && HashSet.has(byHand, runByHand(entry, self))

const isReady = (status: EntryStatus): boolean => status._tag === "Due" && !status.backoff && !status.isWaiting

/** The snapshot at the moment that a run claimed now would start. */
export const lookAhead = (snapshot: Snapshot, all: ReadonlyArray<EntryStatus>): Snapshot => {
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
    if (!background) {
      const isFirst = isMine && !offers.some(({ lane }) => lane._tag === "Chat")
      if (isFirst)
        offers.push({ index, lane: { _tag: "Chat", session: peer.session }, terms: termsOf(entry), givesWay: false })
      continue
    }
    const project = workerFolder(entry, peer, snapshot)
    if (taken.has(project)) continue
    if (!isMine) wantedByOthers.add(project)
    else if (taken.size < maxWorkers || isByHand(entry, local)) {
      const isBehind = wantedByOthers.has(project) || taken.size + wantedByOthers.size >= maxWorkers
      const givesWay = wantedByOthers.size > 0 && isBehind
      offers.push({ index, lane: { _tag: "Worker", project, model }, terms: termsOf(entry), givesWay })
      taken.add(project)
    }
  }
  return offers
}

/** What becomes of an entry that does not run. */
interface Upkeep {
  readonly next: Entry
  readonly log: ReadonlyArray<HistoryRecord>
  readonly notices: ReadonlyArray<Notice>
}

const endNotices = (entry: Entry, next: Entry): Array<Notice> => Arr.fromNullishOr(endNotice(entry, next, UNTIL_CAME))

const skipRecord = (entry: Entry, throughMs: number, nowMs: number, detail: string): HistoryRecord =>
  endRecord(subjectOf(entry, throughMs), nowMs, { ending: "skipped", detail })

const endPause = (entry: Entry, { history, nowMs }: Snapshot): Upkeep | undefined => {
  const endMs = pauseEndMs(entry)
  if (endMs === undefined || endMs > nowMs) return undefined
  const { launched, waited } = waitState(entry, history)
  // A slot whose command has run keeps its time, or the command would run again.
  const next = launched || waited ? { ...entry, paused: undefined } : afterPause(entry, endMs)
  return { next, log: [], notices: endNotices(entry, next) }
}

const skipExpired = (entry: Entry, reason: string, { nowMs }: Snapshot): Upkeep => {
  const throughMs = coveredThrough(entry, nowMs)
  const next = movedOn(entry, throughMs, 0)
  return {
    next,
    log: [skipRecord(entry, throughMs, nowMs, reason)],
    notices: [{ text: `Wake-up #${entry.index} was skipped: ${reason}.` }, ...endNotices(entry, next)],
  }
}

const applyVerdict = (entry: Entry, verdict: CheckVerdict | undefined, snapshot: Snapshot): Upkeep | undefined => {
  if (verdict?._tag === "Broken") {
    const { entry: next, notice } = pausedFor(entry, verdict.reason)
    return { next, log: [], notices: [notice] }
  }
  if (verdict?._tag !== "Pass") return undefined
  const throughMs = coveredThrough(entry, verdict.atMs)
  const next = movedOn(entry, throughMs, 0)
  // A slot that passes is not listed, unless a job that had begun ends with it.
  const endsJob = isBetweenTries(lastJobOf(snapshot.history.jobs, entry.index))
  const log = endsJob ? [skipRecord(entry, throughMs, snapshot.nowMs, "its check found nothing any more")] : []
  return { next, log, notices: endNotices(entry, next) }
}

const upkeepOf = (status: EntryStatus, snapshot: Snapshot, local: LocalState): Upkeep | undefined => {
  const { entry, deliverer } = status
  // The timer looks after the entries that no Pi delivers.
  const isMine = deliverer ? deliverer.id === snapshot.me : local.self.delivers === "background"
  if (!isMine) return undefined
  if (status._tag === "Paused") return endPause(entry, snapshot)
  if (status._tag === "Expired") return skipExpired(entry, status.reason, snapshot)
  return status._tag === "Due" ? applyVerdict(entry, local.verdictOf(entry), snapshot) : undefined
}

/** Skips or pauses what cannot run, and offers what can. */
export const decide = (present: Snapshot, local: LocalState, all = statuses(present)): PlanChange<Array<Offer>> => {
  const snapshot = lookAhead(present, all)
  const line: Array<readonly [Entry, Peer]> = []
  const upkeep: Array<Upkeep> = []
  for (const status of snapshot === present ? all : statuses(snapshot)) {
    const { entry, deliverer } = status
    if (status._tag !== "Running" && isByHand(entry, local)) line.unshift([entry, local.self])
    else if (isReady(status) && deliverer) line.push([entry, deliverer])
    else upkeep.push(...Arr.fromNullishOr(upkeepOf(status, snapshot, local)))
  }
  return {
    result: offersIn(line, snapshot, local),
    put: upkeep.map(({ next }) => next),
    log: upkeep.flatMap(({ log }) => log),
    notices: upkeep.flatMap(({ notices }) => notices),
  }
}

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
  const claimTimes = later ? [dueMs(later.entry) - CLAIM_LEAD_MS, dueMs(later.entry)] : []
  const lookTimes = all.flatMap((status) => nextLookMs(status, snapshot) ?? [])
  const coming = [...claimTimes, ...lookTimes].filter((atMs) => atMs > nowMs)
  return coming.sort((a, b) => a - b)[0]
}
