// What this Pi does next about the entries that it delivers: the whole policy of the scheduler, as one function.
import type { Peer } from "../Peer.ts"
import { QUIET_MS } from "./Adoption.ts"
import { coveredThrough, dueMs, type Entry, movedOn } from "./Entry.ts"
import { type Verdict, type Wording, wording } from "./Prompt.ts"
import { closure, type Happening, type Started, started } from "./Happening.ts"
import { isUntidy } from "./Repair.ts"
import { placeOf } from "./Routing.ts"
import { paused } from "./Settlement.ts"
import type { Change, Situation } from "./Situation.ts"
import { brakeProject, type Standing, standings } from "./Standing.ts"

/** An entry is claimed this long before it is due, so that flushing the claim does not make it late. */
export const CLAIM_LEAD_MS = 50

export const CHAT = "chat"

export type Check =
  | ({ readonly _tag: "Fire" } & Verdict)
  /** A repeat's condition was false at `atMs`. */
  | { readonly _tag: "Pass"; readonly atMs: number }
  | { readonly _tag: "Broken"; readonly reason: string }

/** What only this Pi knows. */
export interface Local {
  readonly self: Peer
  /** The chat, and each project whose worker is taken. */
  readonly busy: ReadonlySet<string>
  /** By `checkKey`. */
  readonly checks: ReadonlyMap<string, Check>
  /** What the user asked to run now, by `askKey`. */
  readonly asked: ReadonlySet<string>
  /** The name for the next run. */
  readonly runner: string
}

export interface Launch extends Wording {
  readonly entry: Entry
  readonly start: Started
  readonly runner: string
  /** `CHAT`, or the folder of a background run. */
  readonly lane: string
  readonly session: string
  readonly maxUnattendedRuns: number
}

export interface Decision {
  readonly launch: Launch | undefined
  readonly notices: ReadonlyArray<string>
}

export const checkKey = (entry: Entry): string =>
  `${entry.index} ${entry.slotMs} ${entry.untilMs} ${entry.project} ${entry.condition}`

/** A request to run an entry now stands only while all of this stays as it was. */
export const askKey = (entry: Entry, self: Peer): string =>
  `${entry.index} ${entry.paused} ${self.session} ${self.stopped}`

/** A retry's condition has held already. */
export const needsCheck = (entry: Entry): boolean => entry.condition !== undefined && entry.retry === undefined

export const folderOf = (entry: Entry, self: Peer, situation: Situation): string =>
  placeOf(entry, situation)?.folder ?? self.cwd

const laneOf = (entry: Entry, self: Peer, situation: Situation): string =>
  entry.background ? (placeOf(entry, situation)?.folder ?? self.project ?? self.cwd) : CHAT

const launch = (entry: Entry, local: Local, situation: Situation): Launch => {
  const { self, runner, checks } = local
  const { nowMs, settings } = situation
  const isAsked = local.asked.has(askKey(entry, self))
  const start: Started = {
    ...started(entry, nowMs, coveredThrough(entry, nowMs)),
    run: runner,
    limitUsd: settings.maxDailyUsd,
    try: (entry.retry?.tries ?? 0) + 1,
    extra: (isAsked && entry.rule !== undefined && entry.slotMs > nowMs) || undefined,
    unattended: isAsked ? undefined : brakeProject(entry, self, situation),
  }
  const check = checks.get(checkKey(entry))
  return {
    ...wording(entry, start, situation, check?._tag === "Fire" ? check : undefined),
    entry: { ...entry, status: "running", runner },
    start,
    runner,
    lane: laneOf(entry, self, situation),
    session: self.session,
    maxUnattendedRuns: settings.maxUnattendedRuns,
  }
}

/** The standings at the moment that a run claimed now would start. */
const lookAhead = (situation: Situation, all: ReadonlyArray<Standing>): Situation => {
  const next = all.find(({ _tag, deliverer }) => _tag === "Later" && deliverer?.id === situation.me)
  const atMs = next ? dueMs(next.entry) : Infinity
  return atMs - situation.nowMs <= CLAIM_LEAD_MS ? { ...situation, nowMs: atMs } : situation
}

/** Skips or pauses what cannot run, and claims the earliest entry that can. */
export const decide = (present: Situation, local: Local, presentStandings = standings(present)): Change<Decision> => {
  const situation = lookAhead(present, presentStandings)
  const { nowMs } = situation
  const { self, busy, checks, asked } = local
  const put: Array<Entry> = []
  const log: Array<Happening> = []
  const notices: Array<string> = []
  const ready: Array<Entry> = []
  const pause = (entry: Entry, reason: string): void => {
    const settled = paused(entry, reason)
    put.push(settled.entry)
    notices.push(settled.notice)
  }

  for (const standing of situation === present ? presentStandings : standings(situation)) {
    const { entry } = standing
    if (asked.size > 0 && asked.has(askKey(entry, self)) && standing._tag !== "Running") ready.unshift(entry)
    else if (standing.deliverer?.id !== self.id) continue
    else if (standing._tag === "FolderGone") pause(entry, `its folder ${entry.project} is gone`)
    else if (standing._tag === "Expired") {
      const throughMs = coveredThrough(entry, nowMs)
      put.push(movedOn(entry, throughMs, 0))
      log.push(closure(entry, nowMs, throughMs, "skipped", standing.reason))
      notices.push(`Wake-up #${entry.index} was skipped: ${standing.reason}.`)
    } else if (standing._tag === "Due") {
      const check = needsCheck(entry) ? checks.get(checkKey(entry)) : undefined
      if (!needsCheck(entry) || check?._tag === "Fire") ready.push(entry)
      else if (check?._tag === "Broken") pause(entry, check.reason)
      else if (check?._tag === "Pass") put.push(movedOn(entry, coveredThrough(entry, check.atMs), 0))
    }
  }

  const first = ready.find((entry) => !busy.has(laneOf(entry, self, situation)))
  if (!first) return { result: { launch: undefined, notices }, put, log }
  const next = launch(first, local, situation)
  return { result: { launch: next, notices }, put: [...put, next.entry], log: [...log, next.start] }
}

const soonestAfter = (nowMs: number, times: ReadonlyArray<number>): number =>
  Math.min(Infinity, ...times.filter((atMs) => atMs > nowMs))

/** When the next entry is to be claimed, or falls due. */
export const nextWakeMs = ({ nowMs }: Situation, all: ReadonlyArray<Standing>): number => {
  const later = all.find(({ _tag }) => _tag === "Later")
  return soonestAfter(nowMs, later ? [dueMs(later.entry) - CLAIM_LEAD_MS, dueMs(later.entry)] : [])
}

/** How much longer what the user saved is left alone. It is a length, so setting the clock back does not stretch it. */
export const quietLeftMs = ({ plan, nowMs }: Situation): number =>
  soonestAfter(nowMs, [
    plan.drafts.length > 0 ? plan.typedMs + QUIET_MS : Infinity,
    isUntidy(plan) ? plan.saved.nowMs + QUIET_MS : Infinity,
  ]) - nowMs
