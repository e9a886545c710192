// Five-field cron as crontab(5) has it, in a zone.
import { Cron } from "croner"
import * as DateTime from "effect/DateTime"
import * as Result from "effect/Result"
import { instant, wallClock } from "../Time.ts"

interface Compiled {
  readonly cron: Cron
  /** Whether it names fixed times of day. Each comes once a day, whatever daylight saving does to the gaps between. */
  readonly isByWallClock: boolean
  readonly everMatches: boolean
  /** The last answer. One run asks for it half a dozen times, and looking it up in the zone is slow. */
  last?: { readonly fromMs: number; readonly nextMs: number }
}

const compiled = new Map<string, Compiled>()

const compile = (pattern: string, zone: string): Compiled => {
  const key = `${pattern} ${zone}`
  const known = compiled.get(key)
  if (known) return known
  const [minute, hour, day = "", , weekday = ""] = pattern.split(" ")
  const isByWallClock = !/[*/]|@hourly/.test(`${minute} ${hour}`)
  // Croner loses a day whose gap ends at midnight, so it gets the wall clock as if that were UTC.
  const clock = isByWallClock ? { utcOffset: 0 } : { timezone: zone, fixedTimeRule: "no-wildcard" as const }
  // As in crontab(5): either day field may match, but both must if one starts with `*`.
  const domAndDow = day.startsWith("*") || weekday.startsWith("*")
  const cron = new Cron(pattern, { ...clock, domAndDow, mode: "5-part", sloppyRanges: true })
  const fresh = { cron, isByWallClock, everMatches: cron.nextRun(new Date(0)) !== null }
  compiled.set(key, fresh)
  return fresh
}

export const validCron = (pattern: string, zone: string): Result.Result<unknown, string> =>
  Result.try({
    try: () => compile(pattern, zone).everMatches,
    catch: (error) => `"${pattern}" is not five-field cron (${String(error).replace(/^.*CronPattern: /, "")}).`,
  }).pipe(Result.filterOrFail(Boolean, () => `The cron "${pattern}" never matches a date.`))

const nextOnWall = (cron: Cron, zone: string, fromMs: number): number => {
  const { year, month, day, hour, minute, second } = wallClock(fromMs, zone)
  const from = new Date(Date.UTC(year, month - 1, day, hour, minute, second))
  for (let wall = cron.nextRun(from); wall; wall = cron.nextRun(wall)) {
    const parts = DateTime.toPartsUtc(DateTime.makeUnsafe(wall))
    const atMs = instant(parts, parts, zone)
    if (atMs > fromMs) return atMs
  }
  return Infinity
}

/** The first match after `fromMs` of a pattern that `validCron` has passed, or `Infinity`. */
export const nextCronMatch = (pattern: string, zone: string, fromMs: number): number => {
  const one = compile(pattern, zone)
  if (one.last?.fromMs === fromMs) return one.last.nextMs
  const nextMs = one.isByWallClock
    ? nextOnWall(one.cron, zone, fromMs)
    : (one.cron.nextRun(new Date(fromMs))?.getTime() ?? Infinity)
  one.last = { fromMs, nextMs }
  return nextMs
}
