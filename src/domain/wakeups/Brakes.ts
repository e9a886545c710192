// Counts unattended runs and spending, and says when either has reached its limit.
import type { WakeupSettings } from "../Settings.ts"
import { dollars, plural } from "../View.ts"
import type { Carried } from "./Record.ts"
import { DAY_MS, MINUTE_MS } from "./Time.ts"

export interface Meter {
  /** Runs since the user last typed, by project. */
  readonly unattended: Map<string, number>
  /** Dollars by minute since the last lift, for the last day, so its size is bounded. */
  spending: Array<readonly [atMs: number, usd: number]>
  /** The most that any 24 h have cost since the last lift. It does not fall, so the brake stays on. */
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

export const spend = (meter: Meter, atMs: number, usd: number): void => {
  if (usd <= 0) return
  const last = meter.spending.at(-1)
  const isSameMinute = last !== undefined && Math.floor(last[0] / MINUTE_MS) === Math.floor(atMs / MINUTE_MS)
  if (isSameMinute) meter.spending.pop()
  else meter.spending = meter.spending.filter(([earlierMs]) => earlierMs > atMs - DAY_MS)
  meter.spending.push([atMs, usd + (isSameMinute ? last[1] : 0)])
  meter.peakUsd = Math.max(meter.peakUsd, spentUsd(meter, atMs))
}

export interface Brake {
  readonly limit: "maxDailyUsd" | "maxUnattendedRuns"
  /** What was reached, and what lifts it. */
  readonly reason: string
}

/** Ten times $0.10 is just under $1 in floating point. */
const ROUNDING_USD = 1e-9

export const budgetBrake = (meter: Meter, { maxDailyUsd }: WakeupSettings): Brake | undefined =>
  meter.peakUsd + ROUNDING_USD < maxDailyUsd
    ? undefined
    : {
        limit: "maxDailyUsd",
        reason: `wake-ups cost ${dollars(meter.peakUsd)} in 24 h, and maxDailyUsd is ${maxDailyUsd}. The user lifts it with /wakeup resume`,
      }

export const runsBrake = (meter: Meter, { maxUnattendedRuns }: WakeupSettings, project: string): Brake | undefined => {
  const runs = meter.unattended.get(project) ?? 0
  if (runs < maxUnattendedRuns) return undefined
  return {
    limit: "maxUnattendedRuns",
    reason: `${plural(runs, "run")} with nobody typing, and maxUnattendedRuns is ${maxUnattendedRuns}. The user lifts it by typing in that project, or with /wakeup resume`,
  }
}
