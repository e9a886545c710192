// The one budget of all runs: what history says that they have used, and which limit holds or stops a run.
import { type Peer, peerRunning } from "../Peer.ts"
import { SETTINGS_FILE, type WakeupSettings } from "../Settings.ts"
import { dollars, plural } from "../Text.ts"
import { DAY_MS, MINUTE_MS } from "../Time.ts"
import { didNothing, type HistoryRecord, type RunEnded, type RunStarted, type Subject } from "./HistoryRecord.ts"
import type { Outcome, Progress } from "./Outcome.ts"

export interface Usage {
  /** Wake-ups since the user last typed, by project. */
  unattended: Map<string, number>
  /** When each marker's job of the last 24 h started, by project. */
  markerJobs: Map<string, ReadonlyArray<number>>
  /** Dollars by minute since the last lift. Only the last 24 h are kept. */
  spending: Array<readonly [atMs: number, usd: number]>
  /** What 24 h had cost when they reached the limit. It does not fall as the days pass, so the brake stays on. */
  peakUsd: number
  /** The runs under way that these counts still include, by id. */
  readonly counted: Map<string, RunStarted>
  /** What each run has cost so far, by id. */
  readonly costs: Map<string, number>
  /** The folder of each background wake-up that has started and not ended, by id. */
  readonly workers: Map<string, string>
}

/** A read-only view of a value, all the way down. */
export type Frozen<A> =
  A extends Map<infer K, infer V>
    ? ReadonlyMap<K, Frozen<V>>
    : A extends Set<infer V>
      ? ReadonlySet<V>
      : { readonly [K in keyof A]: Frozen<A[K]> }

export const emptyUsage = (): Usage => ({
  unattended: new Map(),
  markerJobs: new Map(),
  spending: [],
  peakUsd: 0,
  counted: new Map(),
  costs: new Map(),
  workers: new Map(),
})

export const spentUsd = ({ spending }: Frozen<Usage>, nowMs: number): number =>
  spending.reduce((sum, [atMs, usd]) => (atMs > nowMs - DAY_MS ? sum + usd : sum), 0)

const recentJobs = ({ markerJobs }: Frozen<Usage>, project: string, nowMs: number): Array<number> =>
  markerJobs.get(project)?.filter((atMs) => atMs > nowMs - DAY_MS) ?? []

/** Allows for rounding: ten times $0.10 is just under $1 in floating point. */
const reaches = (usd: number, limitUsd: number): boolean => usd + 1e-9 >= limitUsd

/** Takes a run's cost so far, and adds to the day what is new in it. Gives the run's cost. */
export const charge = (usage: Usage, record: Pick<RunEnded, "run" | "atMs" | "usd">, start?: RunStarted): number => {
  const { run, atMs, usd = 0 } = record
  const before = usage.costs.get(run ?? "") ?? 0
  if (run === undefined || usd <= before) return before
  usage.costs.set(run, usd)
  const last = usage.spending.at(-1)
  const isSameMinute = last !== undefined && Math.floor(last[0] / MINUTE_MS) === Math.floor(atMs / MINUTE_MS)
  if (isSameMinute) usage.spending.pop()
  else usage.spending = usage.spending.filter(([earlierMs]) => earlierMs > atMs - DAY_MS)
  usage.spending.push([atMs, usd - before + (isSameMinute ? last[1] : 0)])
  const dayUsd = spentUsd(usage, atMs)
  if (start?.limitUsd && reaches(dayUsd, start.limitUsd)) usage.peakUsd = Math.max(usage.peakUsd, dayUsd)
  return usd
}

export const countStart = (usage: Usage, start: RunStarted): void => {
  const { run, worker, unattended: project, atMs } = start
  // A limit that was raised has lifted the brake, and setting it back later must not bring an old day's total back.
  if (start.limitUsd && !reaches(usage.peakUsd, start.limitUsd)) usage.peakUsd = 0
  if (run !== undefined && worker !== undefined) usage.workers.set(run, worker)
  if (project === undefined) return
  if (run !== undefined) usage.counted.set(run, start)
  if ("marker" in start) usage.markerJobs.set(project, [...recentJobs(usage, project, atMs), atMs])
  else usage.unattended.set(project, (usage.unattended.get(project) ?? 0) + 1)
}

/** Frees the run's worker, and takes back the count of one in which the model did nothing. */
export const countEnd = (usage: Usage, start: RunStarted, end: RunEnded): void => {
  const { run = "", unattended: project } = start
  usage.workers.delete(run)
  if (!usage.counted.delete(run) || project === undefined || !didNothing(end)) return
  if ("marker" in start) usage.markerJobs.set(project, usage.markerJobs.get(project)?.slice(0, -1) ?? [])
  else usage.unattended.set(project, Math.max(0, (usage.unattended.get(project) ?? 0) - 1))
}

export const resetUsage = (
  usage: Usage,
  record: Extract<HistoryRecord, { type: "attended" | "lifted" | "carried" }>,
): void => {
  if (record.type === "attended") {
    for (const [run, start] of usage.counted)
      if (start.unattended === record.project && "marker" in start === Boolean(record.markers))
        usage.counted.delete(run)
    return void (record.markers ? usage.markerJobs : usage.unattended).delete(record.project)
  }
  usage.spending = record.type === "carried" ? [...record.spending] : []
  usage.peakUsd = record.type === "carried" ? record.peakUsd : 0
  if (record.type === "lifted") return
  usage.unattended = new Map(record.unattended)
  usage.markerJobs = new Map(record.markerJobs)
}

export interface BudgetInput {
  readonly history: { readonly usage: Frozen<Usage> }
  readonly settings: WakeupSettings
  readonly nowMs: number
}

/** One of the counts that `maxUnattendedRuns` limits. */
export interface RunCount {
  readonly of: "wake-ups" | "markers"
  readonly project: string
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
export const liftedKey = (record: Extract<HistoryRecord, { type: "attended" | "lifted" }>): string =>
  record.type === "lifted"
    ? SPENDING_KEY
    : countKey({ of: record.markers ? "markers" : "wake-ups", project: record.project })

export const spendingKey = (limitUsd: number): string => SPENDING_KEY + limitUsd

/** For a brake that no record lifts, which is then news once a day. */
const dayOf = (nowMs: number): number => Math.floor(nowMs / DAY_MS)

/** What runs have cost, if that has put the brake on. */
export const usdOverLimit = (usage: Frozen<Usage>, limitUsd: number, nowMs: number): number | undefined => {
  const usd = Math.max(usage.peakUsd, spentUsd(usage, nowMs))
  return reaches(usd, limitUsd) ? usd : undefined
}

const spendingBrake = ({ history, settings: { maxDailyUsd }, nowMs }: BudgetInput): Brake | undefined => {
  const usd = usdOverLimit(history.usage, maxDailyUsd, nowMs)
  if (usd === undefined) return undefined
  const reason = `runs cost ${dollars(usd)} in 24 h, and maxDailyUsd is ${maxDailyUsd} (a flat-rate plan counts at list price). /wakeup resume lifts this`
  return { limit: "maxDailyUsd", key: spendingKey(maxDailyUsd), reason }
}

const countBrake = ({ history, settings, nowMs }: BudgetInput, count: RunCount, own = 0): Brake | undefined => {
  const { project } = count
  const most = settings.maxUnattendedRuns
  const jobs = count.of === "markers" ? recentJobs(history.usage, project, nowMs) : undefined
  const runs = (jobs?.length ?? history.usage.unattended.get(project) ?? 0) - own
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

export const allCounts = ({ history: { usage } }: BudgetInput): Array<RunCount> => [
  ...Array.from(usage.unattended.keys(), (project) => ({ of: "wake-ups" as const, project })),
  ...Array.from(usage.markerJobs.keys(), (project) => ({ of: "markers" as const, project })),
]

/** The records by which `/wakeup resume` lifts every brake that it can. */
export const liftRecords = (input: BudgetInput): Array<HistoryRecord> => {
  const stamp = { v: 1, atMs: input.nowMs } as const
  const reached = allCounts(input).filter((count) => countBrake(input, count))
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
  [...history.usage.workers].flatMap(([run, folder]) => (run !== except && peerRunning(run, peers) ? [folder] : []))

export const countsFor = (subject: Subject): Array<RunCount> =>
  subject.unattended === undefined
    ? []
    : [{ of: "marker" in subject ? "markers" : "wake-ups", project: subject.unattended }]

/** Whether a run whose start is on record may be sent. Another Pi may have taken the last room since it was claimed. */
export const isAdmitted = (
  input: BudgetInput,
  peers: ReadonlyArray<Peer>,
  subject: Subject,
  isByHand: boolean,
): boolean => {
  const { run, worker } = subject
  const busy = worker === undefined ? [] : busyFolders(input, peers, run)
  if (busy.some((folder) => folder === worker)) return false
  return isByHand || (busy.length < input.settings.maxWorkers && brakeOn(input, countsFor(subject), 1) === undefined)
}

/** How a run must end in place of its next request, if it must. One started by hand has a `maxDailyUsd` of its own. */
export const limitReached = (
  input: BudgetInput,
  { usd, requests }: Progress,
  isByHand: boolean,
): Outcome | undefined => {
  const { maxDailyUsd, maxRunRequests } = input.settings
  if (!isByHand && spendingBrake(input)) return { _tag: "Held", reason: "the day's runs reached maxDailyUsd" }
  if (isByHand && reaches(usd, maxDailyUsd)) {
    return { _tag: "Held", reason: `one run cost ${dollars(usd)}, and maxDailyUsd is ${maxDailyUsd}` }
  }
  if (requests < maxRunRequests) return undefined
  return { _tag: "Stopped", reason: `it made ${plural(requests, "request")}, and maxRunRequests is ${maxRunRequests}` }
}
