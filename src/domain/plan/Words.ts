// Brings the many ways to say a time down to the few words that the grammar has, and picks out its times of day.
import * as Result from "effect/Result"
import { parseTimeOfDay, type TimeOfDay } from "../Time.ts"

const wordsOf = (text: string): Array<string> => text.split(/\s+/)

const SMALL = wordsOf(`one two three four five six seven eight nine ten
  eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen`)
const TENS = wordsOf("twenty thirty forty fifty sixty seventy eighty ninety")
const NTH = wordsOf(`first second third fourth fifth sixth seventh eighth ninth tenth
  eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth`)
const MONTHS = wordsOf("january february march april may june july august september october november december")

const NUMBER = new RegExp(
  `\\b(?:(${TENS.join("|")})(?:[- ](${SMALL.slice(0, 9).join("|")}))?|(${SMALL.join("|")}))\\b`,
  "g",
)
/** After a number, or with no day to follow, "second" is the length of time. */
const ORDINAL = new RegExp(`\\b(?:(twenty|thirty)-)?(?!(?<!the |-)second(?! of| \\w+day))(${NTH.join("|")})\\b`, "g")
const tensOf = (word: string | undefined): number => (word ? (TENS.indexOf(word) + 2) * 10 : 0)

const WEEKDAY = "(?:sun|mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?)(?:day)?"

type Replacement = string | ((match: string, ...groups: Array<string>) => string)

/** Applied in order, to text in lower case. What comes out goes through unchanged, since a stored rule is read again. */
const SYNONYMS: ReadonlyArray<readonly [RegExp, Replacement]> = [
  // Numbers and lengths
  [ORDINAL, (_, tens, nth) => `${tensOf(tens) + NTH.indexOf(nth) + 1}${nth.slice(-2)}`],
  [NUMBER, (_, tens, ones, small) => String(tensOf(tens) + SMALL.indexOf(ones ?? small) + 1)],
  [/\b(?:a )?half[- ](?:an )?hour\b/, "30m"],
  [/\b(?:a )?quarter[- ](?:of an )?hour\b/, "15m"],
  [/\b(?:an?|1) (\w+) and a half\b/, "1.5 $1"],
  [/\b(\d+) and a half\b/, "$1.5"],
  [/^(?:after|in about) | from now on$/, ""],
  [/^(?:right now|immediately)$/, "now"],
  // Times of day
  [/\b([ap])\.m\.?/g, "$1m"],
  [/ o['’]?clock\b/g, ""],
  [/\b(?:12(?::00)? )?(noon|midday|midnight)\b/g, (_, word) => (word === "midday" ? "noon" : word)],
  [/\bthis (?=morning|afternoon|evening)/, "today "],
  [/\b(?:this |(?:the )?coming )+/, ""],
  // Repeats
  [/\beach\b|\bonce (?:a|an|every)\b/, "every"],
  [/(?:every )?\b(hour|dai|night|week|month|year)ly\b/, (_, unit) => `every ${unit === "dai" ? "day" : unit}`],
  [/\b(?:work(?:ing)?|business) ?day/, "weekday"],
  [new RegExp(`(?:day )?(?:from )?\\b(${WEEKDAY})s? (?:through|thru|to|-) (${WEEKDAY})s?\\b`, "g"), "$1-$2"],
  // A plural or a range of days is a repeat.
  [
    new RegExp(`^(?!.*\\bevery\\b)(.*?)(?:\\bon )?\\b(?=\\w+days\\b|weekends\\b|${WEEKDAY}[-–]${WEEKDAY}\\b)`),
    "$1every ",
  ],
  [/\b(\w+day|weekend)s\b/g, "$1"],
  [/^(?:on )?(?:the )?(.+) of every month/, "every $1 of the month"],
  // The time goes after the days.
  [/^(.+?),? (every .*)$/, "$2 $1"],
  [/[ ,]+$/, ""],
]

// `replace` has an overload for each kind of replacement, and none for both.
export const plainWords = (text: string): string =>
  SYNONYMS.reduce(
    (words, [form, by]) => (typeof by === "string" ? words.replace(form, by) : words.replace(form, by)),
    text.toLowerCase(),
  )

const CLOCK_FORMS = [
  /noon|midnight/,
  /\d\d?(?::\d\d){1,2}(?:\.\d+)?(?: ?[ap]m)?/,
  /\d\d? ?[ap]m/,
  // An hour alone, which only a part of the day can make clear. Before a month or a unit, it is a date or a count.
  new RegExp(
    `(?<=^|\\bat |\\bat \\S+ and )\\d\\d?(?=$|,| (?!${MONTHS.map((name) => name.slice(0, 3)).join("|")}|day|week|month|year))`,
  ),
]
const CLOCK = new RegExp(`(?<![\\w:.+-])(?:${CLOCK_FORMS.map(({ source }) => source).join("|")})(?![\\w:])`, "g")
const DAY_PART = /(?:\b(?:in the|at) )?\b(morning|afternoon|evening|night)s?\b/
/** The hours that each can mean. A night's early hours belong to the next date, so those are left ambiguous. */
const HALVES: Readonly<Record<string, readonly [RegExp, string]>> = {
  morning: [/^0?([1-9]|1[01])(:\d\d)?$/, "am"],
  afternoon: [/^0?([1-6]|12)(:\d\d)?$/, "pm"],
  evening: [/^0?([4-9]|1[01])(:\d\d)?$/, "pm"],
  night: [/^0?([6-9]|1[01])(:\d\d)?$/, "pm"],
}

const JOINERS = ["", "at", "on", "the", "of", "and", "&"]

export interface Split {
  readonly clocks: ReadonlyArray<TimeOfDay>
  /** The other words, without those that only join them. */
  readonly days: string
}

const readClock = (clock: string, part: string | undefined, text: string): Result.Result<TimeOfDay, string> => {
  const [hours, half = ""] = HALVES[part ?? ""] ?? []
  const time =
    parseTimeOfDay(hours?.test(clock) ? clock + half : clock) ?? Result.fail(`"${clock}" is not a time of day.`)
  const isAnyHour = part === undefined || /^every (day )?night/.test(text)
  const fitsPart = ({ hour }: TimeOfDay): boolean => isAnyHour || (part === "morning" ? hour < 12 : hour >= 12)
  return Result.filterOrFail(
    time,
    fitsPart,
    () => `"${text}" is ambiguous. Give the day, and a time such as 01:00 or 21:00.`,
  )
}

/** Takes the times of day out of plain words, wherever they stand. */
export const splitClocks = (text: string): Result.Result<Split, string> => {
  const spelt = text
    .replace("tonight", "today night")
    .replace(/^every (?=morning|afternoon|evening|night)/, "every day ")
  const part = DAY_PART.exec(spelt)?.[1]
  const rest = spelt.replace(DAY_PART, "").replace(/ +/g, " ").trim()
  const pieces = rest.split(CLOCK).map((piece) => piece.split(/[ ,]+/).filter((word) => !JOINERS.includes(word)))
  if (pieces.slice(1, -1).flat().length > 0)
    return Result.fail(`"${text}" has several times. Give each day and time an entry of its own.`)
  const days = pieces.flat().join(" ")
  const clocks = Result.all(Array.from(rest.match(CLOCK) ?? [], (clock) => readClock(clock, part, text)))
  return Result.map(clocks, (all) => ({ clocks: all, days }))
}

/** 1 for January. Takes the name, or its first three letters or more. */
const parseMonth = (word: string): number | undefined => {
  const index = MONTHS.findIndex((name) => word.length >= 3 && name.startsWith(word.replace(/\.$/, "")))
  return index < 0 ? undefined : index + 1
}

/** `jan 5`, `5th may 2027`. */
export const parseMonthDay = (days: string): { month: number; day: number; year: number | undefined } | undefined => {
  const [, first = "", second = "", year] = /^(\S+) (\S+)(?: (\d{4}))?$/.exec(days) ?? []
  const [name, number] = /^\d/.test(first) ? [second, first] : [first, second]
  const month = parseMonth(name)
  const day = /^(\d\d?)(?:st|nd|rd|th)?$/.exec(number)?.[1]
  return month && day ? { month, day: Number(day), year: year === undefined ? undefined : Number(year) } : undefined
}
