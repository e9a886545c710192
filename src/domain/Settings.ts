// Reads a section of Pi's settings key by key, so that a wrong key is named and keeps its last good value.
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { brief, isNearly } from "./Text.ts"

export const SETTINGS_FILE = "settings.json"

export interface Setting<A> {
  readonly schema: Schema.Codec<A, unknown>
  /** Completes "must be …". */
  readonly expected: string
}

const POSITIVE = Schema.Union([Schema.Finite, Schema.FiniteFromString]).check(Schema.isGreaterThan(0))
export const AMOUNT: Setting<number> = { schema: POSITIVE, expected: "a number above 0" }
const COUNT: Setting<number> = { schema: POSITIVE.check(Schema.isInt()), expected: "a whole number above 0" }
export const SWITCH: Setting<boolean> = { schema: Schema.Boolean, expected: "true or false" }

export interface Section<A> {
  /** The keys that are right, and the last good value of each that is wrong. */
  readonly values: Partial<A>
  /** The keys that are wrong, and have had no good value. */
  readonly lacking: ReadonlyArray<keyof A>
  readonly problems: ReadonlyArray<string>
}

const letters = (key: PropertyKey): string =>
  String(key)
    .toLowerCase()
    .replace(/[^a-z]/g, "")

/** An unknown key that looks like a limit may stand for any of them. */
const mayMean = (typed: string, key: PropertyKey): boolean =>
  isNearly(letters(typed), letters(key)) || (/max|limit|budget|usd/i.test(typed) && String(key).startsWith("max"))

const valueProblem = (path: string, expected: string, value: unknown, lastGood: unknown): string => {
  const effect = lastGood === undefined ? "it is not used" : `it stays ${brief(JSON.stringify(lastGood))}`
  return `The setting ${path} must be ${expected}, not ${brief(JSON.stringify(value))}, so ${effect}.`
}

/** A key that is misspelt counts as wrong, and not as absent, since its default may be looser than what was meant. */
export const readSection = <A>(
  name: string,
  keys: { readonly [K in keyof A]: Setting<A[K]> },
  section: unknown = {},
  lastGood: Partial<A> = {},
): Section<A> => {
  const known = Struct.keys(keys)
  const values: Partial<A> = {}
  const isObject = Predicate.isObject(section)
  const problems = isObject ? [] : [`The setting ${name} must be an object, so it is not used.`]
  const wrong: Array<keyof A> = isObject ? [] : [...known]
  for (const [typed, value] of isObject ? Object.entries(section) : []) {
    const key = known.find((one) => one === typed)
    if (key === undefined) {
      wrong.push(...known.filter((one) => mayMean(typed, one)))
      problems.push(`The setting ${name}.${brief(typed)} is unknown. Known: ${known.join(", ")}.`)
      continue
    }
    const read = Schema.decodeUnknownOption(keys[key].schema)(value)
    if (Option.isSome(read)) {
      values[key] = read.value
    } else {
      wrong.push(key)
      problems.push(valueProblem(`${name}.${key}`, keys[key].expected, value, lastGood[key]))
    }
  }
  for (const key of wrong) if (!(key in values) && key in lastGood) values[key] = lastGood[key]
  return { values, lacking: wrong.filter((key) => !(key in values)), problems }
}

export const wakeupDefaults = {
  deliverTo: "session" as "session" | "owner",
  autoClose: true,
  continueAfterLimit: false,
  keepAwake: true,
  notify: true,
  notifyCommand: undefined as string | null | undefined,
  maxUnattendedRuns: 100,
  maxDailyUsd: 10,
  maxRunMinutes: 60,
  maxRunRequests: 250,
  maxWorkers: 2,
}
type WakeupValues = Readonly<typeof wakeupDefaults>

const LIMITS = {
  maxUnattendedRuns: COUNT,
  maxDailyUsd: AMOUNT,
  maxRunMinutes: AMOUNT,
  maxRunRequests: COUNT,
  maxWorkers: COUNT,
}
const WAKEUP_KEYS = {
  deliverTo: { schema: Schema.Literals(["session", "owner"]), expected: `"session" or "owner"` },
  autoClose: SWITCH,
  continueAfterLimit: SWITCH,
  keepAwake: SWITCH,
  notify: SWITCH,
  notifyCommand: { schema: Schema.NullOr(Schema.String), expected: "a shell command, as a string" },
  ...LIMITS,
}

export interface WakeupSettings extends WakeupValues {
  /** The limits that this Pi has never had a good value for. Their defaults serve only runs that are started by hand. */
  readonly unknownLimits: ReadonlyArray<keyof WakeupValues>
  readonly problems: ReadonlyArray<string>
}

export const UNREAD_SETTINGS: WakeupSettings = { ...wakeupDefaults, unknownLimits: Struct.keys(LIMITS), problems: [] }

/** `file` is the whole of Pi's settings, since a limit may have been put beside its section, or under a misspelt one. */
export const readWakeupSettings = (file: Readonly<Record<string, unknown>>, last: WakeupSettings): WakeupSettings => {
  const lastGood: Partial<WakeupValues> = Struct.omit<WakeupValues, typeof last.unknownLimits>(last, last.unknownLimits)
  const { values, lacking, problems } = readSection<WakeupValues>("wakeup", WAKEUP_KEYS, file.wakeup, lastGood)
  const strays = Object.keys(file).filter(
    (key) => Object.hasOwn(LIMITS, key) || (key !== "wakeup" && isNearly(letters(key), "wakeup")),
  )
  const inDoubt = strays.length > 0 ? Struct.keys(LIMITS).filter((key) => !(key in values)) : lacking
  return {
    ...wakeupDefaults,
    ...Struct.pick(last, inDoubt),
    ...values,
    unknownLimits: inDoubt.filter((key) => key in LIMITS && !(key in lastGood)),
    problems: [...problems, ...strays.map((key) => `The setting ${brief(key)} is not used: limits go under "wakeup".`)],
  }
}
