// Instants, lengths of time and zones: reading them strictly, and writing them for the plan and for people.
import * as DateTime from "effect/DateTime"
import * as Option from "effect/Option"
import * as Result from "effect/Result"

export const SECOND_MS = 1000
export const MINUTE_MS = 60 * SECOND_MS
export const HOUR_MS = 60 * MINUTE_MS
export const DAY_MS = 24 * HOUR_MS
/** The plan writes four-digit years. */
export const LAST_MS = Date.UTC(9999, 0, 1)

export const ceilToSecond = (ms: number): number => Math.ceil(ms / SECOND_MS) * SECOND_MS
export const floorToSecond = (ms: number): number => Math.floor(ms / SECOND_MS) * SECOND_MS

/** The stored form: UTC, to the second. */
export const iso = (ms: number): string => `${new Date(ms).toISOString().slice(0, 19)}Z`

const UNITS: ReadonlyArray<readonly [RegExp, number]> = [
  [/^(s|secs?|seconds?)$/, SECOND_MS],
  [/^(m|mins?|minutes?)$/, MINUTE_MS],
  [/^(h|hrs?|hours?)$/, HOUR_MS],
  [/^(d|days?)$/, DAY_MS],
  [/^(w|wks?|weeks?)$/, 7 * DAY_MS],
]

/** `10m`, `1h 30m`, `1.5h`, `2 hours and 5 minutes`, `an hour`. Anything else is `undefined`. */
export const parseDuration = (text: string): number | undefined => {
  const words = text.trim().toLowerCase().replace(/^an? /, "1 ")
  let totalMs = 0
  let read = 0
  for (const [part, amount, unit = ""] of words.matchAll(/(\d+(?:\.\d+)?) ?([a-z]+)(?:,? and |,? )?/gy)) {
    const unitMs = UNITS.find(([names]) => names.test(unit))?.[1]
    if (unitMs === undefined) return undefined
    totalMs += Number(amount) * unitMs
    read += part.length
  }
  return read > 0 && read === words.length ? Math.round(totalMs) : undefined
}

/** As `parseDuration` reads it, cut to the `units` largest. */
export const formatDuration = (ms: number, units = 4): string => {
  const seconds = Math.round(Math.abs(ms) / SECOND_MS)
  const amounts = [
    Math.floor(seconds / 86_400),
    Math.floor(seconds / 3600) % 24,
    Math.floor(seconds / 60) % 60,
    seconds % 60,
  ]
  const first = amounts.findIndex((amount) => amount > 0)
  const parts = amounts.flatMap((amount, i) => (amount > 0 && i < first + units ? [`${amount}${"dhms"[i]}`] : []))
  return parts.join(" ") || "0s"
}

export const fromNow = (ms: number, nowMs: number): string => {
  // Slots are rounded up to a second, and "in 10m" should not come back as "in 10m 1s".
  const gap = formatDuration(floorToSecond(Math.abs(ms - nowMs)), 2)
  if (gap === "0s") return "now"
  return ms > nowMs ? `in ${gap}` : `${gap} ago`
}

export const ago = (ms: number, nowMs: number): string => fromNow(ms, nowMs).replace("now", "just now")

const zones = new Map<string, DateTime.TimeZone | undefined>()

/** Cached, because building a zone takes as long as parsing a hundred entries. */
const lookUp = (name: string): DateTime.TimeZone | undefined => {
  if (!zones.has(name)) zones.set(name, Option.getOrUndefined(DateTime.zoneFromString(name)))
  return zones.get(name)
}

/** An IANA name or `UTC`. The system also knows `CST` and `IST`, but picks one of their meanings without a word. */
export const parseZone = (text: string): Result.Result<string, string> => {
  if (/^(utc|gmt|z)$/i.test(text)) return Result.succeed("UTC")
  if (/\/|^[A-Z]{3}\d[A-Z]{3}$/.test(text) && lookUp(text)) return Result.succeed(text)
  const fault = /^[a-z]{2,5}$/i.test(text) ? "is ambiguous" : "is unknown"
  return Result.fail(`The time zone "${text}" ${fault}. Use an IANA name such as America/Chicago, or UTC.`)
}

/** A machine whose zone has no IANA name has an offset such as `+03:00` in its place, which daylight saving would make wrong. */
export const namedZone = (zone: string): Result.Result<string, string> =>
  /^[+-]/.test(zone)
    ? Result.fail("This machine's time zone has no IANA name. Put one after the time, such as Europe/Berlin or UTC.")
    : Result.succeed(zone)

export interface Day {
  readonly year: number
  readonly month: number
  readonly day: number
}

export interface TimeOfDay {
  readonly hour: number
  readonly minute: number
  readonly second: number
}

export const wallClock = (ms: number, zone: string): Day & TimeOfDay & { readonly weekDay: number } =>
  DateTime.toParts(DateTime.makeZonedUnsafe(ms, { timeZone: lookUp(zone) ?? zone }))

export const addDays = ({ year, month, day }: Day, days: number): Day => {
  const date = new Date(Date.UTC(year, month - 1, day + days))
  return { year: date.getUTCFullYear(), month: date.getUTCMonth() + 1, day: date.getUTCDate() }
}

/** A time that occurs twice is the first. One that daylight saving skips is the moment when the gap ends. */
export const instant = ({ year, month, day }: Day, time: TimeOfDay, zone: string): number => {
  const options = { timeZone: lookUp(zone) ?? zone, adjustForTimeZone: true }
  const { hour, minute, second } = time
  const zoned = DateTime.makeZonedUnsafe({ year, month, day, hour, minute }, options)
  const ms = DateTime.toEpochMillis(zoned)
  const shown = DateTime.toParts(zoned)
  if (shown.hour === hour && shown.minute === minute) return ms + second * SECOND_MS
  // DateTime moved it on by the length of the gap, so walk back to where the offset changed.
  const offsetAt = (at: number): number => DateTime.zonedOffset(DateTime.makeZonedUnsafe(at, { timeZone: zoned.zone }))
  let end = ms
  while (offsetAt(end - MINUTE_MS) === offsetAt(ms)) end -= MINUTE_MS
  return end
}

const WEEKDAYS: ReadonlyArray<string> = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ")

/** 0 for Sunday. Takes the name, its plural, or its first three letters or more. */
export const parseWeekday = (word: string): number | undefined => {
  const index = WEEKDAYS.findIndex((name) => word.length >= 3 && `${name}s`.toLowerCase().startsWith(word))
  return index < 0 ? undefined : index
}

/** `14:30`, `14:30:05`, `9am`, `9:15 pm`, `noon` or `midnight`, in lower case. */
export const parseTimeOfDay = (text: string): Result.Result<TimeOfDay, string> | undefined => {
  if (text === "noon") return Result.succeed({ hour: 12, minute: 0, second: 0 })
  if (text === "midnight") return Result.succeed({ hour: 0, minute: 0, second: 0 })
  const match = /^(\d{1,2})(?::(\d\d)(?::(\d\d(?:\.\d+)?))?)? ?(?:([ap])m)?$/.exec(text)
  if (!match) return undefined
  const [, hours, minutes, seconds = "0", half] = match
  if (minutes === undefined && !half) {
    return Result.fail(
      `"${text}" is ambiguous. Write a time of day such as 5pm or 17:00; a length of time needs a unit.`,
    )
  }
  const [hour, minute, second] = [Number(hours), Number(minutes ?? 0), Number(seconds)]
  const isHour = half ? hour >= 1 && hour <= 12 : hour <= 23
  if (!isHour || minute > 59 || second >= 60) {
    return Result.fail(`There is no time of day "${text}". Write one such as 9am or 17:00.`)
  }
  return Result.succeed({
    hour: half ? (hour % 12) + (half === "p" ? 12 : 0) : hour,
    minute,
    second: Math.ceil(second),
  })
}

const two = (value: number): string => String(value).padStart(2, "0")

/** Reading a zone's clock is slow, so call this once where several parts are needed. */
export const formatParts = (ms: number, zone: string): Record<"day" | "minute" | "seconds", string> => {
  const { year, month, day, weekDay, hour, minute, second } = wallClock(ms, zone)
  return {
    day: `${WEEKDAYS[weekDay]?.slice(0, 3)} ${year}-${two(month)}-${two(day)}`,
    minute: `${two(hour)}:${two(minute)}`,
    seconds: second > 0 ? `:${two(second)}` : "",
  }
}

/** `Fri 2027-03-12` */
export const formatDay = (ms: number, zone: string): string => formatParts(ms, zone).day

/** `Fri 2027-03-12 09:30`, with seconds if there are any. */
export const formatLocal = (ms: number, zone: string): string => {
  const { day, minute, seconds } = formatParts(ms, zone)
  return `${day} ${minute}${seconds}`
}

/** `Fri 2027-03-12 09:30 America/New_York (2027-03-12T14:30:00Z)`, with UTC only where it differs. */
export const formatBoth = (ms: number, zone: string): string => {
  const local = formatLocal(ms, zone)
  return `${local} ${zone}${local === formatLocal(ms, "UTC") ? "" : ` (${iso(ms)})`}`
}
