// How an entry repeats: reading a rule, and finding its slots.
import * as Equal from "effect/Equal"
import * as Result from "effect/Result"
import { ceilToSecond, HOUR_MS, LAST_MS, namedZone, parseDuration, parseWeekday, SECOND_MS } from "../Time.ts"
import { nextCronMatch, validCron } from "./Cron.ts"
import { parseMonthDay, type Split, splitClocks } from "./Words.ts"

export type Rule =
  | { readonly _tag: "Interval"; readonly text: string; readonly everyMs: number }
  /** It fires at every `stride`-th match of its patterns, counted from its slot. */
  | {
      readonly _tag: "Calendar"
      readonly text: string
      readonly zone: string
      readonly patterns: ReadonlyArray<string>
      readonly stride: number
    }
type Calendar = Extract<Rule, { _tag: "Calendar" }>

const FORMS = "Write every 30m, every day 9:00, every mon,thu 14:00, or five-field cron such as 0 9 * * 1-5."

/** Counting cron slots is a walk, so a longer absence is reported as "at least" this many. */
export const MAX_COUNTED = 200

export const LOOKS_LIKE_CRON = /^(@\w+|[\d*][\d*,/-]* [\d*][\d*,/-]*( \S+){2,})$/

const calendar = (
  text: string,
  patterns: ReadonlyArray<string>,
  localZone: string,
  stride = 1,
): Result.Result<Rule, string> =>
  Result.gen(function* () {
    const zone = yield* namedZone(localZone)
    yield* Result.mapError(
      Result.all(patterns.map((pattern) => validCron(pattern, zone))),
      (fault) => `${fault} ${FORMS}`,
    )
    return { _tag: "Calendar" as const, text, zone, patterns, stride }
  })

/** The weekday field of a cron, from words such as "mon thu", "tue-fri" or "weekend". */
const weekdays = (words: string): string | undefined => {
  const days = words.split(/[ /]/).map((word) => {
    if (word === "weekday") return "1-5"
    if (word === "weekend") return "0,6"
    const [from, to = from, ...rest] = word.split(/[-–]/).map((name) => parseWeekday(name) ?? NaN)
    if (from === undefined || to === undefined || Number.isNaN(from + to) || rest.length > 0) return undefined
    return Array.from({ length: ((to - from + 7) % 7) + 1 }, (_, i) => (from + i) % 7).join(",")
  })
  return days.includes(undefined) ? undefined : days.join(",")
}

/** The words beside "month", or none if that is not among them. */
const inMonth = (words: string): Array<string> => {
  const others = words.replace(/^months? | month$/, "")
  return others === words ? [] : others.split(" ")
}

/** The ways to say on which days, without the words that only join. Each gives the last three fields of a cron. */
const DAY_FORMS: ReadonlyArray<(words: string) => string | undefined> = [
  (words) => (/^days?$/.test(words) ? "* * *" : undefined),
  // mon thu, week friday
  (words) => {
    const days = weekdays(words.replace(/^(weeks?|day) /, ""))
    return days && `* * ${days}`
  },
  // month 1st 15th, last day month
  (words) => {
    const days = inMonth(words).filter((word) => word !== "day")
    const dates = days.map((word) => (word === "last" ? "L" : /^(\d\d?)(st|nd|rd|th)?$/.exec(word)?.[1]))
    return dates.length > 0 && !dates.includes(undefined) ? `${dates.join(",")} * *` : undefined
  },
  // 1st monday month, month last friday
  (words) => {
    const [, nth, name = ""] = /^(?:([1-4])\w\w|last) (\w+)$/.exec(inMonth(words).join(" ")) ?? []
    const weekday = parseWeekday(name)
    return weekday === undefined ? undefined : `* * ${weekday}${nth ? `#${nth}` : "L"}`
  },
  // year jan 5
  (words) => {
    const date = parseMonthDay(words.replace(/^years? /, ""))
    return date && date.year === undefined ? `${date.day} ${date.month} *` : undefined
  },
]

const onDays = (text: string, { clocks, days }: Split, zone: () => string): Result.Result<Rule, string> => {
  const refuse = (fault: string): Result.Result<never, string> => Result.fail(`"every ${text}" ${fault}`)
  const [, count = "1", words = days] = /^([1-9]\d?) (days?|(?:week|month|year)s? .+|[a-z]+)$/.exec(days) ?? []
  const fields = DAY_FORMS.map((read) => read(words)).find(Boolean)
  if (/^(week|month|year)s?$/.test(words.replace(/^\d+ /, "")))
    return refuse("needs a day: every week on monday 9:00, every month on the 1st 9:00.")
  if (fields === undefined) return refuse(`is not understood. ${FORMS}`)
  if (clocks.length === 0) return refuse(`needs a time of day: every ${text} 9:00.`)
  if (clocks.some(({ second }) => second > 0)) return refuse(`has seconds, which a time of day in a repeat cannot.`)
  const isLateInMonth = /\b(29|3[01])\b\S* \* \*$/.test(fields)
  if (isLateInMonth) return refuse("would skip the shorter months. Write the last day, or cron.")
  const hasSeveralTimes = clocks.length > 1 || /[,-]/.test(fields)
  if (count !== "1" && hasSeveralTimes) return refuse("is ambiguous. Give each day and time an entry of its own.")
  const patterns = clocks.map(({ hour, minute }) => `${minute} ${hour} ${fields}`)
  return calendar(text, patterns, zone(), Number(count))
}

/** `text` is what follows `every`, in plain words and without a zone. */
export const parseRule = (text: string, zone: () => string): Result.Result<Rule, string> => {
  const words = text.replace(/^other /, "2 ")
  const everyMs = parseDuration(/^(second|minute|hour|week)$/.test(words) ? `1 ${words}` : words)
  if (everyMs !== undefined) {
    if (everyMs < SECOND_MS) return Result.fail("The shortest interval is 1s.")
    if (everyMs % SECOND_MS > 0) return Result.fail("An interval is a whole number of seconds, such as 90s.")
    return Result.succeed({ _tag: "Interval", text, everyMs })
  }
  if (LOOKS_LIKE_CRON.test(text)) return calendar(text, [text], zone())
  return Result.flatMap(splitClocks(`every ${words}`), ({ clocks, days }) =>
    onDays(text, { clocks, days: days.replace(/^every ?/, "") }, zone),
  )
}

/** A cron with one value for its minute cannot fire twice in an hour, and a list of times of day is a routine too. */
export const isHourlyOrRarer = (rule: Rule): boolean =>
  rule._tag === "Interval" ? rule.everyMs >= HOUR_MS : rule.patterns.every((pattern) => /^(@|\d+ )/.test(pattern))

export const isSameRule = (a: Rule, b: Rule): boolean => Equal.equals({ ...a, text: "" }, { ...b, text: "" })

const nextMatch = ({ patterns, zone }: Calendar, fromMs: number): number =>
  Math.min(...patterns.map((pattern) => nextCronMatch(pattern, zone, fromMs)))

const strideFrom = (rule: Calendar, slotMs: number): number => {
  let atMs = slotMs
  for (let step = 0; step < rule.stride && atMs <= LAST_MS; step++) atMs = nextMatch(rule, atMs)
  return atMs
}

/** The slot at which a new repeat begins. */
export const firstSlot = (rule: Rule, nowMs: number): number =>
  nextSlot(rule._tag === "Calendar" ? { ...rule, stride: 1 } : rule, nowMs)

/** The first slot after `afterMs`, or `Infinity`. An interval counts from `slotMs`, so it does not drift. */
export const nextSlot = (rule: Rule, slotMs: number, afterMs: number = slotMs): number => {
  const fromMs = Math.max(slotMs, afterMs)
  const nextMs =
    rule._tag === "Interval"
      ? ceilToSecond(slotMs + (Math.floor((fromMs - slotMs) / rule.everyMs) + 1) * rule.everyMs)
      : strideFrom(rule, rule.stride === 1 ? fromMs : latestSlot(rule, slotMs, fromMs))
  return nextMs > LAST_MS ? Infinity : nextMs
}

/** The last slot that `nowMs` has reached, and never one before `slotMs`. */
export const latestSlot = (rule: Rule, slotMs: number, nowMs: number): number => {
  if (rule._tag === "Calendar" && rule.stride > 1) {
    let lastMs = slotMs
    while (lastMs < nowMs) {
      const nextMs = strideFrom(rule, lastMs)
      if (nextMs > nowMs) break
      lastMs = nextMs
    }
    return lastMs
  }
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
