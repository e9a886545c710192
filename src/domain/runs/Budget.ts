// The one budget of all runs: which limit holds or stops a run.
import {
  allCounts,
  type Attended,
  countOf,
  type Lifted,
  openWorkers,
  reaches,
  recentMarkers,
  type RunCount,
  unattendedRuns,
  type Usage,
  usdOverLimit,
} from "../history/Usage.ts"
import { type Peer, peerRunning } from "../Peer.ts"
import { SETTINGS_FILE, type WakeupSettings } from "../Settings.ts"
import { dollars, plural } from "../Text.ts"
import { DAY_MS } from "../Time.ts"
import type { Outcome, Progress } from "./Outcome.ts"
import { type RunStarted, workerOf } from "./RunRecords.ts"

export interface BudgetInput {
  readonly history: { readonly usage: Usage }
  readonly settings: WakeupSettings
  readonly nowMs: number
}

export interface Brake {
  readonly limit: "maxDailyUsd" | "maxUnattendedRuns" | typeof SETTINGS_FILE
  /** The same for as long as it stays on, so that the user is told once. */
  readonly key: string
  /** What was reached, and what lifts it. */
  readonly reason: string
  /** If time alone will lift it. */
  readonly untilMs?: number
}

const countKey = ({ of, project }: RunCount): string => `held ${of} ${JSON.stringify(project)} `
const SPENDING_KEY = "held spending "

/** How the keys begin of the brake that this record lifts. */
export const brakeKeyStart = (record: Attended | Lifted): string =>
  record.type === "lifted"
    ? SPENDING_KEY
    : countKey({ of: record.markers ? "markers" : "wake-ups", project: record.project })

export const spendingKey = (limitUsd: number): string => SPENDING_KEY + limitUsd

/** For a brake that no record lifts, which is then news once a day. */
const dayOf = (nowMs: number): number => Math.floor(nowMs / DAY_MS)

const spendingBrake = ({ history, settings: { maxDailyUsd }, nowMs }: BudgetInput): Brake | undefined => {
  const usd = usdOverLimit(history.usage, maxDailyUsd, nowMs)
  if (usd === undefined) return undefined
  const reason = `runs cost ${dollars(usd)} in 24 h, and maxDailyUsd is ${maxDailyUsd} (a flat-rate plan counts at list price). /wakeup resume lifts this`
  return { limit: "maxDailyUsd", key: spendingKey(maxDailyUsd), reason }
}

const countBrake = ({ history, settings, nowMs }: BudgetInput, count: RunCount, own = 0): Brake | undefined => {
  const { project } = count
  const most = settings.maxUnattendedRuns
  const jobs = count.of === "markers" ? recentMarkers(history.usage, project, nowMs) : undefined
  const runs = (jobs?.length ?? unattendedRuns(history.usage, project)) - own
  if (runs < most) return undefined
  const reason = jobs
    ? `${plural(runs, "marker")} ran in 24 h, and maxUnattendedRuns is ${most}. /wakeup resume lifts this`
    : `${plural(runs, "run")} with nobody typing, and maxUnattendedRuns is ${most}. Typing in a Pi ${project ? `in ${project}` : "outside any project"} lifts this, and so does /wakeup resume`
  const key = `${countKey(count)}${most}${jobs ? ` ${dayOf(nowMs)}` : ""}`
  return { limit: "maxUnattendedRuns", key, reason, untilMs: jobs && Math.min(...jobs) + DAY_MS }
}

/** The brake that keeps a run from starting, if one does. `own` is 1 for a run whose start is in the counts already. */
export const brakeOn = (input: BudgetInput, counts: ReadonlyArray<RunCount>, own = 0): Brake | undefined => {
  const { unknownLimits } = input.settings
  const reason = `${SETTINGS_FILE} gives no good value for ${unknownLimits.join(", ")}. Mending that file lifts this`
  if (unknownLimits.length > 0) return { limit: SETTINGS_FILE, key: `held settings ${dayOf(input.nowMs)}`, reason }
  return spendingBrake(input) ?? counts.map((count) => countBrake(input, count, own)).find(Boolean)
}

/** The records by which `/wakeup resume` lifts every brake that it can. */
export const liftRecords = (input: BudgetInput): Array<Attended | Lifted> => {
  const stamp = { v: 1, atMs: input.nowMs } as const
  const reached = allCounts(input.history.usage).filter((count) => countBrake(input, count))
  return [
    ...reached.map(({ of, project }) => ({
      ...stamp,
      type: "attended" as const,
      project,
      markers: of === "markers" || undefined,
    })),
    ...(spendingBrake(input) ? [{ ...stamp, type: "lifted" as const }] : []),
  ]
}

/** The folders in which a live Pi runs a background wake-up, other than the run `except`. */
export const busyFolders = ({ history }: BudgetInput, peers: ReadonlyArray<Peer>, except?: string): Array<string> =>
  openWorkers(history.usage)
    .filter(({ run }) => run !== except && peerRunning(run, peers))
    .map(({ folder }) => folder)

export const countsFor = (start: RunStarted): Array<RunCount> => [countOf(start)].filter((count) => count !== undefined)

/** Whether a run whose start is on record may be sent. Another Pi may have taken the last room since it was claimed. */
export const isAdmitted = (
  input: BudgetInput,
  peers: ReadonlyArray<Peer>,
  start: RunStarted,
  isByHand: boolean,
): boolean => {
  const worker = workerOf(start)
  const busy = worker === undefined ? [] : busyFolders(input, peers, start.run)
  if (busy.some((folder) => folder === worker)) return false
  return isByHand || (busy.length < input.settings.maxWorkers && brakeOn(input, countsFor(start), 1) === undefined)
}

/** An entry's `budget`, and what the earlier tries of its job have used of that. */
export interface JobBudget {
  readonly limitUsd: number
  readonly usedUsd: number
  /** Whether that counts from a resume, and not from the job's start. */
  readonly isRenewed: boolean
}

/** A budget takes the place of the limits on one run's length, unless the model has no price to measure by. */
export const isRuledByBudget = (budget: JobBudget | undefined, { isPriced }: Progress): boolean =>
  budget !== undefined && isPriced

export const budgetReached = (budget: JobBudget | undefined, { usd }: Progress): Outcome | undefined => {
  if (!budget || !reaches(budget.usedUsd + usd, budget.limitUsd)) return undefined
  const since = budget.isRenewed ? " since it was resumed" : ""
  const reason = `it cost ${dollars(budget.usedUsd + usd)}${since}, and its budget is ${dollars(budget.limitUsd)}`
  return { _tag: "Stopped", reason }
}

/** How a run must end in place of its next request, if it must. One started by hand has a `maxDailyUsd` of its own. */
export const limitReached = (
  input: BudgetInput,
  progress: Progress,
  isByHand: boolean,
  budget: JobBudget | undefined,
): Outcome | undefined => {
  const { maxDailyUsd, maxRunRequests } = input.settings
  const { usd, requests } = progress
  const overBudget = budgetReached(budget, progress)
  if (overBudget) return overBudget
  if (!isByHand && spendingBrake(input)) return { _tag: "Braked", reason: "the day's runs reached maxDailyUsd" }
  if (isByHand && reaches(usd, maxDailyUsd)) {
    return { _tag: "Braked", reason: `one run cost ${dollars(usd)}, and maxDailyUsd is ${maxDailyUsd}` }
  }
  if (requests < maxRunRequests || isRuledByBudget(budget, progress)) return undefined
  return { _tag: "Stopped", reason: `it made ${plural(requests, "request")}, and maxRunRequests is ${maxRunRequests}` }
}
