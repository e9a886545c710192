// Reads a *when*: one moment, or a repeat with its first slot, perhaps in a zone that it names.
import * as Result from "effect/Result"
import { brief } from "../Text.ts"
import * as Time from "../Time.ts"
import { type Moment, MOMENT_FORMS, type Parsed, parseMoment } from "./Moment.ts"
import { firstSlot, LOOKS_LIKE_CRON, parseRule, type Rule } from "./Rule.ts"
import { plainWords, splitClocks } from "./Words.ts"

export interface When {
  /** Rounded up to a second. For a repeat, its first slot. */
  readonly slotMs: number
  readonly rule?: Rule
  /** The zone that the text named. */
  readonly zone?: string | undefined
}

const MAX_LENGTH = 200
/** A name with a slash may stand anywhere. An abbreviation is known only at the end, and only so as to refuse it. */
const ZONE = / (?:in )?\(?([A-Za-z]+(?:\/[\w+-]+)+|UTC|GMT|(?:[A-Z]{1,4}T|MSK)(?=\)?$))\)?(?= |$)/i
/** Ordinary words that `ZONE` matches too, such as "sat" and "mon/thu". */
const NO_ZONE = /^(at|sat|oct|sept|night|eight|first|last|next)$|^(mon|tue|wed|thu|fri|sat|sun)\w*\//i
const START = / (?:from|(?:starting|beginning)(?: from)?) (.+)$/

export const DAY_START: Time.TimeOfDay = { hour: 0, minute: 0, second: 0 }
const DAY_END: Time.TimeOfDay = { hour: 23, minute: 59, second: 59 }

/** An instant in UTC, which means the same whenever and wherever it is read. */
export const isFixed = (text: string): boolean => /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/.test(text)

const ruleText = (text: string): string => text.replace(/^(every )?(cron )?/, "").replace(/^(["'`])(.*)\1$/, "$2")

/** Splits off a zone, and puts the rest in plain words. */
const tidy = (input: string): Parsed<{ readonly text: string; readonly zone?: string }> => {
  if (input.length > MAX_LENGTH) return Result.fail(`"${brief(input, 40)}" is too long for a time. ${MOMENT_FORMS}`)
  const text = input
    .replace(/\s+/g, " ")
    .trim()
    .replace(/^(["'“])(.*)["'”]$/, "$2")
    .replace(/^([^-]*:\d\d)Z$/, "$1 UTC")
  if (/^\D*\d+ ?M$/.test(text)) return Result.fail(`"${text}" is ambiguous. Write m for minutes, or months in full.`)
  const plain = (words: string): string =>
    LOOKS_LIKE_CRON.test(ruleText(words.toLowerCase()).replace(START, "")) ? words.toLowerCase() : plainWords(words)
  const [whole = "", name] = ZONE.exec(text) ?? []
  if (name === undefined || NO_ZONE.test(name)) return Result.succeed({ text: plain(text) })
  return Result.map(Time.parseZone(name), (zone) => ({ text: plain(text.replace(whole, "")), zone }))
}

export const zoneIn = (input: string): string | undefined => Result.getOrUndefined(tidy(input))?.zone

/** The value of an `every` field. */
export const parseEvery = (input: string, localZone: () => string): Parsed<Rule> =>
  Result.flatMap(tidy(/\bevery\b|^\w+ly\b/i.test(input) ? input : `every ${input}`), ({ text, zone }) =>
    parseRule(ruleText(text), () => zone ?? localZone()),
  )

/** Makes "every 2 days from monday 9:00" a calendar rule, so that it stays at 9:00 when the clocks change. */
const keptToClock = (everyMs: number, start: string, { zone }: Moment): Rule | undefined => {
  const isTimestamp = /\d-\d\dt\d/.test(start)
  if (isTimestamp) return undefined
  const clock = Result.getOrUndefined(splitClocks(start))?.clocks[0]
  if (!clock || clock.second > 0 || everyMs % Time.DAY_MS > 0) return undefined
  const days = everyMs === Time.DAY_MS ? "day" : `${everyMs / Time.DAY_MS} days`
  return Result.getOrUndefined(parseRule(`${days} ${clock.hour}:${String(clock.minute).padStart(2, "0")}`, zone))
}

const repeat = (text: string, moment: Moment): Parsed<When> =>
  Result.gen(function* () {
    const start = START.exec(text)?.[1]
    const rule = yield* parseRule(ruleText(text.replace(START, "")), moment.zone)
    if (start === undefined) return { rule, slotMs: firstSlot(rule, moment.nowMs) }
    if (rule._tag === "Interval") {
      const slotMs = Time.ceilToSecond(yield* parseMoment(start, moment))
      return { rule: keptToClock(rule.everyMs, start, moment) ?? rule, slotMs }
    }
    const startMs = Math.min(yield* parseMoment(start, moment, DAY_START), Time.LAST_MS)
    return { rule, slotMs: firstSlot(rule, Math.max(moment.nowMs, startMs - 1)) }
  })

/** A fast path for the stored form, which nearly every line of a plan has. The full grammar takes ten times as long. */
const stored = (input: string): Parsed<When> | undefined => {
  const slotMs = isFixed(input) ? Date.parse(input) : NaN
  return slotMs > 0 && slotMs <= Time.LAST_MS && Time.iso(slotMs) === input ? Result.succeed({ slotMs }) : undefined
}

/** With `wholeDay`, a day alone stands for that time of it. */
export const parseWhen = (input: string, local: Moment, wholeDay?: Time.TimeOfDay): Parsed<When> =>
  stored(input) ??
  Result.flatMap(tidy(input), ({ text, zone }): Parsed<When> => {
    const moment = zone === undefined ? local : { nowMs: local.nowMs, zone: () => zone }
    return /^(every|cron) /.test(text) || LOOKS_LIKE_CRON.test(text)
      ? Result.map(repeat(text, moment), (when) => ({ ...when, zone }))
      : Result.map(parseMoment(text, moment, wholeDay), (ms) => ({ slotMs: Time.ceilToSecond(ms), zone }))
  }).pipe(
    Result.filterOrFail(
      ({ slotMs }) => slotMs <= Time.LAST_MS,
      () => `"${brief(input)}" is too far away. Pick a time before the year 9999.`,
    ),
  )

/** An `until`: any one-off *when*, or a day alone, which lasts to its end unless `wholeDay` says otherwise. */
export const parseUntil = (input: string, moment: Moment, wholeDay = DAY_END): Parsed<number> =>
  Result.flatMap(parseWhen(input, moment, wholeDay), (when) =>
    when.rule ? Result.fail("It must be one moment, such as friday 17:00.") : Result.succeed(when.slotMs),
  )
