// What runs have used of the limits that all Pis share: dollars in a day, unattended runs, and workers.
import * as Schema from "effect/Schema"
import { didNothing, type RunEnded, type RunStarted, type Spent, workerOf } from "../runs/RunRecords.ts"
import { DAY_MS, MINUTE_MS } from "../Time.ts"
import { Flag, Ms, optional, record, type Slice, withKey, withoutKey } from "./Slice.ts"

/** The user started the count of a project's wake-ups afresh, or with `markers` that of its markers. */
export const Attended = record("attended", { project: Schema.String, markers: Flag })
export type Attended = typeof Attended.Type
/** The user lifted the brake on spending. */
export const Lifted = record("lifted", {})
export type Lifted = typeof Lifted.Type
/** A refresh of a chat's prompt cache between runs has cost this much. `limitUsd` is what `maxDailyUsd` was. */
export const Warmed = record("warmed", { usd: Schema.Finite, limitUsd: Schema.Finite })
export type Warmed = typeof Warmed.Type

/** One of the counts that `maxUnattendedRuns` limits. */
const RunCount = Schema.Struct({ of: Schema.Literals(["wake-ups", "markers"]), project: Schema.String })
export type RunCount = typeof RunCount.Type

const OpenRun = Schema.Struct({
  usd: Schema.Finite,
  /** What `maxDailyUsd` was when it started. */
  limitUsd: optional(Schema.Finite),
  worker: optional(Schema.String),
  /** The count that still includes it. */
  count: optional(RunCount),
})
type OpenRun = typeof OpenRun.Type

export interface Usage {
  /** Wake-ups since the user last typed, by project. */
  readonly unattended: ReadonlyMap<string, number>
  /** When each marker's run of the last 24 h started, by project. */
  readonly markerJobs: ReadonlyMap<string, ReadonlyArray<number>>
  /** Dollars by minute since the last lift. Only the last 24 h are kept. */
  readonly spending: ReadonlyArray<readonly [atMs: number, usd: number]>
  /** What 24 h had cost when they reached the limit. It does not fall as the days pass, so the brake stays on. */
  readonly peakUsd: number
  /** The runs that have not ended, by id. */
  readonly runs: ReadonlyMap<string, OpenRun>
}

/** Allows for rounding: ten times $0.10 is just under $1 in floating point. */
export const reaches = (usd: number, limitUsd: number): boolean => usd + 1e-9 >= limitUsd

export const spentUsd = ({ spending }: Usage, nowMs: number): number =>
  spending.reduce((sum, [atMs, usd]) => (atMs > nowMs - DAY_MS ? sum + usd : sum), 0)

/** What runs have cost, if that has put the brake on. */
export const usdOverLimit = (usage: Usage, limitUsd: number, nowMs: number): number | undefined => {
  const usd = Math.max(usage.peakUsd, spentUsd(usage, nowMs))
  return reaches(usd, limitUsd) ? usd : undefined
}

export const unattendedRuns = ({ unattended }: Usage, project: string): number => unattended.get(project) ?? 0

/** When each of a project's markers in the last 24 h started. */
export const recentMarkers = ({ markerJobs }: Usage, project: string, nowMs: number): Array<number> =>
  markerJobs.get(project)?.filter((atMs) => atMs > nowMs - DAY_MS) ?? []

export const allCounts = ({ unattended, markerJobs }: Usage): Array<RunCount> => [
  ...Array.from(unattended.keys(), (project) => ({ of: "wake-ups" as const, project })),
  ...Array.from(markerJobs.keys(), (project) => ({ of: "markers" as const, project })),
]

export const countOf = ({ kind, unattended: project }: RunStarted): RunCount | undefined =>
  project === undefined ? undefined : { of: kind === "marker" ? "markers" : "wake-ups", project }

export const hasOpenRuns = ({ runs }: Usage): boolean => runs.size > 0

/** The background wake-ups that have started and not ended. */
export const openWorkers = ({ runs }: Usage): Array<{ readonly run: string; readonly folder: string }> =>
  [...runs].flatMap(([run, { worker }]) => (worker === undefined ? [] : [{ run, folder: worker }]))

const withSpending = (usage: Usage, atMs: number, usd: number, limitUsd: number | undefined): Usage => {
  const [lastMs = NaN, lastUsd = 0] = usage.spending.at(-1) ?? []
  // What was spent under a clock that was ahead counts from now, and not until that time comes.
  const earlier = usage.spending
    .filter(([earlierMs]) => earlierMs > atMs - DAY_MS)
    .map(([earlierMs, earlierUsd]) => [Math.min(earlierMs, atMs), earlierUsd] as const)
  const spending: Usage["spending"] =
    Math.floor(lastMs / MINUTE_MS) === Math.floor(atMs / MINUTE_MS)
      ? usage.spending.with(-1, [atMs, usd + lastUsd])
      : [...earlier, [atMs, usd]]
  const next = { ...usage, spending }
  const dayUsd = spentUsd(next, atMs)
  return limitUsd && reaches(dayUsd, limitUsd) ? { ...next, peakUsd: Math.max(usage.peakUsd, dayUsd) } : next
}

/** Takes a run's cost so far, and adds to the day what is new in it. */
const charged = (usage: Usage, { run, atMs, usd = 0 }: Spent | RunEnded): Usage => {
  const open = usage.runs.get(run ?? "") ?? { usd: 0 }
  if (run === undefined || usd <= open.usd) return usage
  const runs = withKey(usage.runs, run, { ...open, usd })
  return withSpending({ ...usage, runs }, atMs, usd - open.usd, open.limitUsd)
}

const afterStart = (usage: Usage, start: RunStarted): Usage => {
  const { run, limitUsd, atMs } = start
  const count = countOf(start)
  const next = {
    ...usage,
    // A limit that was raised has lifted the brake, and setting it back later must not bring an old day's total back.
    peakUsd: limitUsd && !reaches(usage.peakUsd, limitUsd) ? 0 : usage.peakUsd,
    runs: withKey(usage.runs, run, { usd: 0, limitUsd, worker: workerOf(start), count }),
  }
  if (!count) return next
  const { project } = count
  return count.of === "markers"
    ? { ...next, markerJobs: withKey(usage.markerJobs, project, [...recentMarkers(usage, project, atMs), atMs]) }
    : { ...next, unattended: withKey(usage.unattended, project, unattendedRuns(usage, project) + 1) }
}

/** Frees the run's worker, and takes back the count of one in which the model did nothing. */
const afterEnd = (usage: Usage, end: RunEnded): Usage => {
  const { run = "" } = end
  const count = usage.runs.get(run)?.count
  const next = { ...usage, runs: withoutKey(usage.runs, run) }
  if (!count || !didNothing(end)) return next
  const { project } = count
  return count.of === "markers"
    ? { ...next, markerJobs: withKey(usage.markerJobs, project, usage.markerJobs.get(project)?.slice(0, -1) ?? []) }
    : { ...next, unattended: withKey(usage.unattended, project, Math.max(0, unattendedRuns(usage, project) - 1)) }
}

const afterAttended = (usage: Usage, { project, markers }: Attended): Usage => {
  const isReset = ({ count }: OpenRun): boolean =>
    count?.project === project && count.of === (markers ? "markers" : "wake-ups")
  const runs = new Map([...usage.runs].map(([id, run]) => [id, isReset(run) ? { ...run, count: undefined } : run]))
  return markers
    ? { ...usage, runs, markerJobs: withoutKey(usage.markerJobs, project) }
    : { ...usage, runs, unattended: withoutKey(usage.unattended, project) }
}

export const foldUsage = (usage: Usage, news: RunStarted | Spent | Warmed | RunEnded | Attended | Lifted): Usage => {
  switch (news.type) {
    case "started":
      return afterStart(usage, news)
    case "spent":
      return charged(usage, news)
    case "warmed":
      return withSpending(usage, news.atMs, news.usd, news.limitUsd)
    case "ended":
      return afterEnd(charged(usage, news), news)
    case "attended":
      return afterAttended(usage, news)
    case "lifted":
      return { ...usage, spending: [], peakUsd: 0 }
  }
}

export const UsagePiece = Schema.Struct({
  unattended: Schema.Array(Schema.Tuple([Schema.String, Schema.Int])),
  markerJobs: optional(Schema.Array(Schema.Tuple([Schema.String, Schema.Array(Ms)]))),
  spending: Schema.Array(Schema.Tuple([Ms, Schema.Finite])),
  peakUsd: Schema.Finite,
  runs: optional(Schema.Array(Schema.Tuple([Schema.String, OpenRun]))),
})

export const usageSlice: Slice<Usage, typeof UsagePiece.Type> = {
  empty: { unattended: new Map(), markerJobs: new Map(), spending: [], peakUsd: 0, runs: new Map() },
  pieces: ({ unattended, markerJobs, spending, peakUsd, runs }) => [
    { unattended: [...unattended], markerJobs: [...markerJobs], spending, peakUsd, runs: [...runs] },
  ],
  restore: (usage, { unattended, markerJobs, spending, peakUsd, runs }) => ({
    unattended: new Map(unattended),
    markerJobs: new Map(markerJobs),
    spending,
    peakUsd,
    runs: runs ? new Map(runs) : usage.runs,
  }),
}
