// How an entry repeats: reading a rule, and finding its slots.
import { Cron } from "croner"
import * as Result from "effect/Result"
import { ceilToSecond, HOUR_MS, LAST_MS, parseDuration, parseTimeOfDay, parseWeekday, SECOND_MS } from "../Time.ts"

export type Rule =
  | { readonly _tag: "Interval"; readonly text: string; readonly everyMs: number }
  | { readonly _tag: "Calendar"; readonly text: string; readonly zone: string; readonly cron: Cron }

const FORMS = "Write every 30m, every day 9:00, every mon,thu 14:00, or five-field cron such as 0 9 * * 1-5."

/** Counting cron slots is a walk, so a longer absence is reported as "at least" this many. */
export const MAX_COUNTED = 200

export const LOOKS_LIKE_CRON = /^(@\w+|[\d*][\d*,/-]* [\d*][\d*,/-]*( \S+){2,})$/

const calendars = new Map<string, Result.Result<Cron, string>>()

const compile = (pattern: string, zone: string): Result.Result<Cron, string> =>
  Result.try({
    // Without `no-wildcard`, `0,30 1 * * *` runs twice when the clocks go back, and `0,30 2` not at all in the gap.
    try: () => new Cron(pattern, { timezone: zone, mode: "5-part", sloppyRanges: true, fixedTimeRule: "no-wildcard" }),
    catch: (error) =>
      `"${pattern}" is not five-field cron (${String(error).replace(/^.*CronPattern: /, "")}). ${FORMS}`,
  }).pipe(
    Result.filterOrFail(
      (cron) => cron.nextRun(new Date(0)) !== null,
      () => `The cron "${pattern}" never matches a date. ${FORMS}`,
    ),
  )

const calendar = (text: string, pattern: string, zone: string): Result.Result<Rule, string> => {
  const key = `${pattern} ${zone}`
  const compiled = calendars.get(key) ?? compile(pattern, zone)
  calendars.set(key, compiled)
  return Result.map(compiled, (cron) => ({ _tag: "Calendar", text, zone, cron }))
}

const cronDays = (words: string): string | undefined => {
  if (/^day$/.test(words)) return "*"
  const days = words.split(/ ?, ?(?:and )?| and | /).map((word) => {
    if (/^weekdays?$/.test(word)) return "1-5"
    if (/^weekends?$/.test(word)) return "0,6"
    const [from, to = from, ...rest] = word.split(/[-–]/).map((name) => parseWeekday(name) ?? NaN)
    if (from === undefined || to === undefined || Number.isNaN(from + to) || rest.length > 0) return undefined
    return Array.from({ length: ((to - from + 7) % 7) + 1 }, (_, i) => (from + i) % 7).join(",")
  })
  return days.includes(undefined) ? undefined : days.join(",")
}

/** `text` is what follows `every`, in lower case and without a zone. */
export const parseRule = (text: string, zone: () => string): Result.Result<Rule, string> => {
  const everyMs = parseDuration(/^(second|minute|hour|week)$/.test(text) ? `1 ${text}` : text)
  if (everyMs !== undefined) {
    if (everyMs < SECOND_MS) return Result.fail("The shortest interval is 1s.")
    if (everyMs % SECOND_MS > 0) return Result.fail("An interval is a whole number of seconds, such as 90s.")
    return Result.succeed({ _tag: "Interval", text, everyMs })
  }
  if (LOOKS_LIKE_CRON.test(text)) return calendar(text, text, zone())

  const [, words = text, clock = ""] = /^(.+?),? (?:at )?(\d.*|noon|midnight)$/.exec(text) ?? []
  const days = cronDays(words)
  const time = parseTimeOfDay(clock)
  if (days !== undefined && !clock) return Result.fail(`"every ${text}" needs a time of day: every ${text} 9:00.`)
  if (days === undefined || time === undefined) return Result.fail(`"every ${text}" is not understood. ${FORMS}`)
  return Result.flatMap(time, ({ hour, minute, second }) =>
    second > 0
      ? Result.fail(`A repeat at a time of day takes no seconds. ${FORMS}`)
      : calendar(text, `${minute} ${hour} * * ${days}`, zone()),
  )
}

/** A cron with one value for its minute cannot fire twice in an hour. */
export const isHourlyOrRarer = (rule: Rule): boolean =>
  rule._tag === "Interval" ? rule.everyMs >= HOUR_MS : /^(@|\d+ )/.test(rule.cron.getPattern() ?? "")

/** The last result for each cron. One run needs it half a dozen times, and each costs several zone look-ups. */
const lastAnswers = new WeakMap<Cron, { readonly fromMs: number; readonly nextMs: number }>()

const nextRun = (cron: Cron, fromMs: number): number => {
  const last = lastAnswers.get(cron)
  const nextMs = last?.fromMs === fromMs ? last.nextMs : (cron.nextRun(new Date(fromMs))?.getTime() ?? Infinity)
  lastAnswers.set(cron, { fromMs, nextMs })
  return nextMs
}

/** The first slot after `afterMs`, or `Infinity`. An interval counts from `slotMs`, so it does not drift. */
export const nextSlot = (rule: Rule, slotMs: number, afterMs: number = slotMs): number => {
  const fromMs = Math.max(slotMs, afterMs)
  const nextMs =
    rule._tag === "Interval"
      ? ceilToSecond(slotMs + (Math.floor((fromMs - slotMs) / rule.everyMs) + 1) * rule.everyMs)
      : nextRun(rule.cron, fromMs)
  return nextMs > LAST_MS ? Infinity : nextMs
}

/** The last slot that `nowMs` has reached, and never one before `slotMs`. */
export const latestSlot = (rule: Rule, slotMs: number, nowMs: number): number => {
  if (nextSlot(rule, slotMs) > nowMs) return slotMs
  // A bisection, since a year of `* * * * *` is too long to walk.
  let [low, high] = [slotMs, nowMs]
  while (high - low > SECOND_MS) {
    const middle = Math.floor((low + high) / 2)
    if (nextSlot(rule, slotMs, middle) <= nowMs) low = middle
    else high = middle
  }
  return nextSlot(rule, slotMs, low)
}

/** How many slots lie after `slotMs`, up to and including `throughMs`. */
export const countSlots = (rule: Rule, slotMs: number, throughMs: number): number => {
  if (rule._tag === "Interval") return Math.floor((throughMs - slotMs) / rule.everyMs)
  let count = 0
  for (let at = nextSlot(rule, slotMs); at <= throughMs && count < MAX_COUNTED; at = nextSlot(rule, at)) count++
  return count
}
