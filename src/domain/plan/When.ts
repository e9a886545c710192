// Reads a *when*. The grammar is strict: what is impossible or ambiguous is refused, with a form that works.
import * as Result from "effect/Result"
import { brief } from "../Text.ts"
import * as Time from "../Time.ts"
import { LOOKS_LIKE_CRON, nextSlot, parseRule, type Rule } from "./Rule.ts"

export interface When {
  /** Rounded up to a second. For a repeat, its first slot. */
  readonly slotMs: number
  readonly rule?: Rule
  /** The zone that the text named. */
  readonly zone?: string | undefined
}

/** What "now" and "local" mean. The zone is lazy because finding the machine's own takes 15 ms. */
export interface Moment {
  readonly nowMs: number
  readonly zone: () => string
}

type Parsed<A> = Result.Result<A, string>

const MAX_LENGTH = 200
const FORMS = "Write in 10m, 14:30, tomorrow 9am, friday 17:00, 2027-04-28 15:00, or every weekday 9:00."
const ZONE_SUFFIX = /^(.+?) (?:in )?\(?([A-Za-z]+(?:\/[\w+-]+)+|[Uu][Tt][Cc]|[Gg][Mm][Tt]|[A-Za-z]{1,4}[Tt]|MSK)\)?$/
const DATE = /^(?:([a-z]+),? )?(\d{4})[-/](\d\d?)[-/](\d\d?)(?:(?:t|,? (?:at )?)(.+?) ?(z|[+-]\d\d(?::?\d\d)?)?)?$/
/** Other ways to say what the grammar has a word for. */
const SYNONYMS: ReadonlyArray<readonly [RegExp, string]> = [
  [/^(every )?daily\b/, "every day"],
  [/^(every )?hourly$/, "every hour"],
  [/^(on )?(?=week(day|end)s )/, "every "],
  [/^this | from now$/, ""],
  [/^tonight(?= .*pm$| (at )?(1[3-9]|2\d):)/, "today"],
]

/** An instant in UTC, which means the same whenever and wherever it is read. */
export const isFixed = (text: string): boolean => /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/.test(text)

const plain = (text: string): string =>
  SYNONYMS.reduce((words, [other, word]) => words.replace(other, word), text.toLowerCase())

/** Splits off a trailing zone, and puts the rest in lower case with single spaces. */
const tidy = (input: string): Parsed<{ readonly text: string; readonly zone?: string }> => {
  if (input.length > MAX_LENGTH) return Result.fail(`"${brief(input, 40)}" is too long for a time. ${FORMS}`)
  const text = input
    .replace(/\s+/g, " ")
    .trim()
    .replace(/^([^-]*:\d\d)Z$/, "$1 UTC")
  if (/^\D*\d+ ?M$/.test(text))
    return Result.fail(`"${text}" is ambiguous. Write m for minutes, or cron for months: 0 9 1 * *.`)
  const [, rest, name] = ZONE_SUFFIX.exec(text) ?? []
  if (rest === undefined || name === undefined || /^(at|sat|oct|night)$/i.test(name)) {
    return Result.succeed({ text: plain(text) })
  }
  return Result.map(Time.parseZone(name), (zone) => ({ text: plain(rest), zone }))
}

export const zoneIn = (input: string): string | undefined => Result.getOrUndefined(tidy(input))?.zone

const onDate = ([text, weekday, year, month, day, clock, offset]: RegExpExecArray, moment: Moment): Parsed<number> => {
  const date = { year: Number(year), month: Number(month), day: Number(day) }
  const name = `${year}-${month}-${day}`
  const real = Time.addDays(date, 0)
  if (real.year !== date.year || real.month !== date.month || real.day !== date.day) {
    return Result.fail(`There is no date ${name}. Write one that exists, as year-month-day: 2027-04-28 15:00.`)
  }
  if (
    weekday !== undefined &&
    Time.parseWeekday(weekday) !== new Date(Date.UTC(date.year, date.month - 1, date.day)).getUTCDay()
  ) {
    return Result.fail(`${name} is not a "${weekday}". Leave the word out, or mend the date.`)
  }
  if (/ \d\d?:\d\d-\d/.test(text))
    return Result.fail(`"${text}" is ambiguous: a range, or an offset? Give one time, and a zone by name.`)
  const fault = clock === undefined ? `${name} needs a time of day` : `"${clock}" is not a time of day`
  const time = Time.parseTimeOfDay(clock ?? "") ?? Result.fail(`${fault}. Write ${name} 09:00.`)
  return Result.flatMap(time, (at) => {
    if (offset === undefined) return Result.succeed(Time.instant(date, at, moment.zone()))
    const [hours = 0, minutes = 0] = offset.match(/\d\d/g)?.map(Number) ?? []
    if (hours > 14 || minutes > 59) return Result.fail(`There is no offset ${offset}. Write one such as +02:00.`)
    const aheadMs = (offset.startsWith("-") ? -1 : 1) * (hours * Time.HOUR_MS + minutes * Time.MINUTE_MS)
    return Result.succeed(Date.UTC(date.year, date.month - 1, date.day, at.hour, at.minute, at.second) - aheadMs)
  })
}

/** `14:30`, `tomorrow at 9am`, `9am tomorrow`, `on friday 17:00`. */
const onDay = (text: string, moment: Moment): Parsed<number> | undefined => {
  const words = text.split(/,? /).filter((word) => word !== "at" && word !== "on")
  const day = words.find((word) => word === "today" || word === "tomorrow" || Time.parseWeekday(word) !== undefined)
  const clock = words.filter((word) => word !== day).join(" ")
  if (day && !clock) return Result.fail(`"${text}" needs a time of day: ${day} 9:00.`)
  if (day && clock === "midnight") return Result.fail(`"${text}" is ambiguous. Write ${day} 00:00 or ${day} 23:59.`)
  const time = Time.parseTimeOfDay(clock)
  if (!time) return undefined
  return Result.map(time, (at) => {
    const today = Time.wallClock(moment.nowMs, moment.zone())
    const after = (days: number): number => Time.instant(Time.addDays(today, days), at, moment.zone())
    if (day === "today" || day === "tomorrow") return after(day === "today" ? 0 : 1)
    const weekday = day === undefined ? undefined : Time.parseWeekday(day)
    const days = weekday === undefined ? 0 : (weekday - today.weekDay + 7) % 7
    return after(days) >= moment.nowMs ? after(days) : after(days + (weekday === undefined ? 1 : 7))
  })
}

const refusal = (text: string): string => {
  if (text === "") return `The time is missing. ${FORMS}`
  if (/\b\d\d?[/.]\d\d?\b/.test(text)) {
    return `"${text}" is ambiguous. Write a date as year-month-day and a time with a colon: 2027-03-04 09:30.`
  }
  if (text.startsWith("next ")) return `"${text}" is ambiguous. Write friday 17:00 for the coming one, or a date.`
  return `"${text}" is not understood as a time. ${FORMS}`
}

const oneOff = (text: string, moment: Moment): Parsed<number> => {
  const delayMs = text === "now" ? 0 : Time.parseDuration(text.replace(/^(in |\+)/, ""))
  if (delayMs !== undefined) return Result.succeed(moment.nowMs + delayMs)
  const date = DATE.exec(text.replace(/^(at|on) /, ""))
  return date ? onDate(date, moment) : (onDay(text, moment) ?? Result.fail(refusal(text)))
}

const ruleText = (text: string): string => text.replace(/^(every )?(cron )?/, "").replace(/^(["'`])(.*)\1$/, "$2")

/** The value of an `every` field. */
export const parseEvery = (input: string, localZone: () => string): Parsed<Rule> =>
  Result.flatMap(tidy(input), ({ text, zone }) => parseRule(ruleText(text), () => zone ?? localZone()))

/** A fast path for the stored form, which nearly every line of a plan has. The full grammar takes ten times as long. */
const stored = (input: string): Parsed<When> | undefined => {
  const slotMs = isFixed(input) ? Date.parse(input) : NaN
  return slotMs > 0 && slotMs <= Time.LAST_MS && Time.iso(slotMs) === input ? Result.succeed({ slotMs }) : undefined
}

export const parseWhen = (input: string, local: Moment): Parsed<When> =>
  stored(input) ??
  Result.flatMap(tidy(input), ({ text, zone }): Parsed<When> => {
    const moment = zone === undefined ? local : { nowMs: local.nowMs, zone: () => zone }
    if (!/^(every|cron) /.test(text) && !LOOKS_LIKE_CRON.test(text)) {
      return Result.map(oneOff(text, moment), (ms) => ({ slotMs: Time.ceilToSecond(ms), zone }))
    }
    const rule = parseRule(ruleText(text), moment.zone)
    return Result.map(rule, (rule) => ({ slotMs: nextSlot(rule, moment.nowMs), rule, zone }))
  }).pipe(
    Result.filterOrFail(
      ({ slotMs }) => slotMs <= Time.LAST_MS,
      () => `"${brief(input)}" is too far away. Pick a time before the year 9999.`,
    ),
  )

const WHOLE_DAY = /^(\d{4}-\d\d-\d\d|today|tomorrow|(mon|tue|wed|thu|fri|sat|sun)[a-z]*)(?=$| UTC$| \w+\/\S+$)/i

/** An `until`: any one-off *when*, or a day alone, which lasts to the end of that day. */
export const parseUntil = (input: string, moment: Moment): Parsed<number> =>
  Result.flatMap(parseWhen(input.replace(WHOLE_DAY, "$& 23:59:59"), moment), (when) =>
    when.rule ? Result.fail("It must be one moment, such as friday 17:00.") : Result.succeed(when.slotMs),
  )
