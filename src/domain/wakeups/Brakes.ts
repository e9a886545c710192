// Counts unattended runs and spending, and says when either has reached its limit.
import type { WakeupSettings } from "../Settings.ts"
import { dollars, plural } from "../View.ts"
import type { Carried } from "./Happening.ts"
import { DAY_MS, MINUTE_MS } from "./Time.ts"

export interface Meter {
  /** Runs since the user last typed, by project. */
  readonly unattended: Map<string, number>
  /** Dollars by minute since the last lift, for the last day, so its size is bounded. */
  spending: Array<readonly [atMs: number, usd: number]>
  /** What 24 h had cost when they reached the limit. It does not fall as the days pass, so the brake stays on. */
  peakUsd: number
}

export const emptyMeter = (): Meter => ({ unattended: new Map(), spending: [], peakUsd: 0 })

export const meterFrom = ({ unattended, spending, peakUsd }: Carried): Meter => ({
  unattended: new Map(unattended),
  spending: [...spending],
  peakUsd,
})

export const spentUsd = (meter: Meter, nowMs: number): number =>
  meter.spending.reduce((sum, [atMs, usd]) => (atMs > nowMs - DAY_MS ? sum + usd : sum), 0)

/** Ten times $0.10 is just under $1 in floating point. */
const reaches = (usd: number, limitUsd: number): boolean => usd + 1e-9 >= limitUsd

export const spend = (meter: Meter, atMs: number, usd: number, limitUsd = Infinity): void => {
  if (usd <= 0) return
  const last = meter.spending.at(-1)
  const isSameMinute = last !== undefined && Math.floor(last[0] / MINUTE_MS) === Math.floor(atMs / MINUTE_MS)
  if (isSameMinute) meter.spending.pop()
  else meter.spending = meter.spending.filter(([earlierMs]) => earlierMs > atMs - DAY_MS)
  meter.spending.push([atMs, usd + (isSameMinute ? last[1] : 0)])
  const dayUsd = spentUsd(meter, atMs)
  if (reaches(dayUsd, limitUsd)) meter.peakUsd = Math.max(meter.peakUsd, dayUsd)
}

export interface Brake {
  readonly limit: "maxDailyUsd" | "maxUnattendedRuns"
  /** What was reached, and what lifts it. */
  readonly reason: string
}

/** All that the brakes depend on. */
interface Gauge {
  readonly past: { readonly meter: Meter }
  readonly settings: WakeupSettings
  readonly nowMs: number
}

export const budgetBrake = ({ past: { meter }, settings: { maxDailyUsd }, nowMs }: Gauge): Brake | undefined => {
  const usd = Math.max(meter.peakUsd, spentUsd(meter, nowMs))
  if (!reaches(usd, maxDailyUsd)) return undefined
  return {
    limit: "maxDailyUsd",
    reason: `wake-ups cost ${dollars(usd)} in 24 h, and maxDailyUsd is ${maxDailyUsd}. The user lifts it with /wakeup resume`,
  }
}

export const runsBrake = ({ past, settings: { maxUnattendedRuns } }: Gauge, project: string): Brake | undefined => {
  const runs = past.meter.unattended.get(project) ?? 0
  if (runs < maxUnattendedRuns) return undefined
  return {
    limit: "maxUnattendedRuns",
    reason: `${plural(runs, "run")} with nobody typing, and maxUnattendedRuns is ${maxUnattendedRuns}. The user lifts it by typing in a Pi ${project ? `in ${project}` : "outside any project"}, or with /wakeup resume`,
  }
}

/** The brake that holds runs in any of these projects, if one does. */
export const brakeIn = (gauge: Gauge, projects: Iterable<string>): Brake | undefined =>
  budgetBrake(gauge) ?? [...projects].map((project) => runsBrake(gauge, project)).find(Boolean)

export const tooDear = (usd: number, limitUsd: number): string =>
  `one run cost ${dollars(usd)}, and maxDailyUsd is ${limitUsd}`
