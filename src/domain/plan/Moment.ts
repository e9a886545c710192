// Reads one moment: a delay, a date, or a day with a time. What is impossible or ambiguous is refused.
import * as Result from "effect/Result"
import * as Time from "../Time.ts"
import { parseMonthDay, splitClocks } from "./Words.ts"

/** What "now" and "local" mean. The zone is lazy because finding the machine's own takes 15 ms. */
export interface Moment {
  readonly nowMs: number
  readonly zone: () => string
}

/** A failure is a message for the user. */
export type Parsed<A> = Result.Result<A, string>
type Today = ReturnType<typeof Time.wallClock>

export const MOMENT_FORMS = "Write in 10m, 14:30, tomorrow 9am, friday 17:00, 2027-04-28 15:00, or every weekday 9:00."
const DATE = /^(?:([a-z]+),? )?(\d{4})[-/](\d\d?)[-/](\d\d?)(?:(?:t|,? (?:at )?)(.+?) ?(z|[+-]\d\d(?::?\d\d)?)?)?$/
const CALENDAR_DELAY = /^(?:in )?(\d+|an?) ?(day|week|month|year)s?$/
/** Keeps a delay within what `Date` can hold. */
const MAX_COUNT = 100_000

const dateText = ({ year, month, day }: Time.Day): string =>
  [year, month, day].map((n) => String(n).padStart(2, "0")).join("-")
const weekdayOf = ({ year, month, day }: Time.Day): number => new Date(Date.UTC(year, month - 1, day)).getUTCDay()
const exists = (date: Time.Day): boolean => dateText(Time.addDays(date, 0)) === dateText(date)
const coming = (weekday: number, today: Today): Time.Day => Time.addDays(today, (weekday - today.weekDay + 7) % 7)

/** The 31st becomes the last day of a shorter month. */
const addMonths = ({ year, month, day }: Time.Day, months: number): Time.Day => {
  const last = Time.addDays({ year, month: month + months + 1, day: 1 }, -1)
  return { ...last, day: Math.min(day, last.day) }
}

/** The ways to name a day. Each gives the days that the words may mean, of which the first that has not passed counts. */
const DAYS: ReadonlyArray<(words: string, today: Today) => ReadonlyArray<Time.Day> | undefined | false> = [
  (words, today) => words === "" && [today, Time.addDays(today, 1)],
  (words, today) => {
    const ahead = ["today", "tomorrow", "day after tomorrow"].indexOf(words)
    return ahead >= 0 && [Time.addDays(today, ahead)]
  },
  // friday
  (words, today) => {
    const weekday = Time.parseWeekday(words)
    return weekday !== undefined && [0, 7].map((days) => Time.addDays(coming(weekday, today), days))
  },
  // in 3 days, in a month
  (words, today) => {
    const [, amount, unit] = CALENDAR_DELAY.exec(words) ?? []
    if (unit === undefined || Number(amount) === 0) return undefined
    const count = Math.min(Number(amount) || 1, MAX_COUNT)
    if (unit === "day") return [Time.addDays(today, count)]
    if (unit === "week") return [Time.addDays(today, 7 * count)]
    return [addMonths(today, unit === "year" ? 12 * count : count)]
  },
  // jan 5, 5 may 2027
  (words, today) => {
    const date = parseMonthDay(words)
    const years = date?.year === undefined ? [0, 1, 2, 3, 4].map((ahead) => today.year + ahead) : [date.year]
    return date && years.map((year) => ({ ...date, year }))
  },
  // 2027-04-28
  (words) => {
    const [, year, month, day] = /^(\d{4})[-/](\d\d?)[-/](\d\d?)$/.exec(words)?.map(Number) ?? []
    return year !== undefined && month !== undefined && day !== undefined && [{ year, month, day }]
  },
  // the 15th
  (words, today) =>
    /^\d\d?(st|nd|rd|th)$/.test(words) &&
    [0, 1, 2].map((ahead) => ({ ...addMonths(today, ahead), day: Number.parseInt(words) })),
]

const validDate = (date: Time.Day, weekday: string | undefined): Parsed<Time.Day> => {
  if (!exists(date))
    return Result.fail(
      `There is no date ${dateText(date)}. Write one that exists, as year-month-day: 2027-04-28 15:00.`,
    )
  return weekday === undefined || Time.parseWeekday(weekday) === weekdayOf(date)
    ? Result.succeed(date)
    : Result.fail(`${dateText(date)} is not a "${weekday}". Leave the word out, or mend the date.`)
}

/** A date in figures with an offset, which needs no zone. */
const withOffset = ([text, weekday, year, month, day, clock = "", offset = ""]: RegExpExecArray): Parsed<number> =>
  Result.gen(function* () {
    const date = yield* validDate({ year: Number(year), month: Number(month), day: Number(day) }, weekday)
    if (/ \d\d?:\d\d-\d/.test(text))
      return yield* Result.fail(`"${text}" is ambiguous: a range, or an offset? Give one time, and a zone by name.`)
    const at = yield* Time.parseTimeOfDay(clock) ?? Result.fail(`"${clock}" is not a time of day. ${MOMENT_FORMS}`)
    const [hours = 0, minutes = 0] = offset.match(/\d\d/g)?.map(Number) ?? []
    if (hours > 14 || minutes > 59) return yield* Result.fail(`There is no offset ${offset}. Write one such as +02:00.`)
    const aheadMs = (offset.startsWith("-") ? -1 : 1) * (hours * Time.HOUR_MS + minutes * Time.MINUTE_MS)
    return Date.UTC(date.year, date.month - 1, date.day, at.hour, at.minute, at.second) - aheadMs
  })

const refusal = (text: string, days: string, today: Today): string => {
  if (text === "") return `The time is missing. ${MOMENT_FORMS}`
  if (/\b\d\d?[/.]\d\d?\b/.test(text)) {
    return `"${text}" is ambiguous. Write a date as year-month-day and a time with a colon: 2027-03-04 09:30.`
  }
  const weekday = Time.parseWeekday(/^next (\w+)$/.exec(days)?.[1] ?? "")
  if (weekday === undefined) return `"${text}" is not understood as a time. ${MOMENT_FORMS}`
  const first = Time.addDays(today, ((weekday - today.weekDay + 6) % 7) + 1)
  return `"${text}" is ambiguous. Write ${dateText(first)} or ${dateText(Time.addDays(first, 7))}, with a time of day.`
}

/** `text` is in plain words. With `wholeDay`, a day alone stands for that time of it. */
export const parseMoment = (text: string, moment: Moment, wholeDay?: Time.TimeOfDay): Parsed<number> =>
  Result.gen(function* () {
    const { nowMs } = moment
    const words = text.replace(/^(.+) from now\b/, "in $1").replace(/^\+ ?/, "in ")
    const delayMs = words === "now" ? 0 : Time.parseDuration(words.replace(/^in /, ""))
    if (delayMs !== undefined) return nowMs + delayMs
    const date = DATE.exec(words.replace(/^(at|on) /, ""))
    if (date?.[6]) return yield* withOffset(date)

    const { clocks, days } = yield* splitClocks(words.replace(/(?<=\d)t(?=\d)/, " "))
    const zone = yield* Time.namedZone(moment.zone())
    const today = Time.wallClock(nowMs, zone)
    // A weekday before a date, as in "friday jan 5", is only checked against it.
    const [, word = "", rest = ""] = /^(\w+) (.*\d.*)$/.exec(days) ?? []
    const weekday = Time.parseWeekday(word) === undefined ? undefined : word
    const dates = DAYS.map((read) => read(weekday ? rest : days, today)).find(Boolean)
    if (!dates || clocks.length > 1 || (days === "" && clocks.length === 0))
      return yield* Result.fail(refusal(text, days, today))
    if (dates.some(({ year }) => !(year < 9999))) return Infinity

    const time = clocks[0] ?? (CALENDAR_DELAY.test(days) ? today : wholeDay)
    const chosen =
      dates.find((one) => exists(one) && time && Time.instant(one, time, zone) >= nowMs) ??
      dates.find(exists) ??
      dates[0]
    const day = yield* validDate(chosen ?? today, weekday)
    if (!time) return yield* Result.fail(`"${text}" needs a time of day: ${days} 9:00.`)
    if (days !== "" && !date && /\bmidnight\b/.test(words))
      return yield* Result.fail(`"${text}" is ambiguous. Write ${days} 00:00 or ${days} 23:59.`)
    return Time.instant(day, time, zone)
  })
