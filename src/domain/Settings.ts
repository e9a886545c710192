// Reads one section of Pi's settings key by key, so that a wrong key is named and costs only itself.
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { brief } from "./View.ts"

export const SETTINGS_FILE = "settings.json"

export interface Setting<A> {
  readonly is: (value: unknown) => value is A
  /** Completes "must be …". */
  readonly expected: string
}

export const setting = <A>(schema: Schema.Codec<A>, expected: string): Setting<A> => ({
  is: Schema.is(schema),
  expected,
})

export interface Section<A> {
  /** The keys that are present and right. */
  readonly values: Partial<A>
  readonly problems: ReadonlyArray<string>
}

export const readSection = <A>(
  name: string,
  keys: { readonly [K in keyof A]: Setting<A[K]> },
  section: unknown,
): Section<A> => {
  if (section === undefined) return { values: {}, problems: [] }
  if (!Predicate.isObject(section)) {
    return { values: {}, problems: [`The setting ${name} must be an object, so its defaults are used.`] }
  }
  const isKey = (key: PropertyKey): key is keyof A => Object.hasOwn(keys, key)
  const values: Partial<A> = {}
  const problems: Array<string> = []
  for (const [key, value] of Object.entries(section)) {
    if (!isKey(key)) {
      problems.push(`The setting ${name}.${brief(key)} is unknown. Known: ${Object.keys(keys).join(", ")}.`)
    } else if (keys[key].is(value)) {
      values[key] = value
    } else {
      const found = brief(JSON.stringify(value))
      problems.push(`The setting ${name}.${key} must be ${keys[key].expected}, not ${found}, so its default is used.`)
    }
  }
  return { values, problems }
}

export interface WakeupSettings {
  readonly deliverTo: "session" | "owner"
  readonly autoClose: boolean
  readonly maxUnattendedRuns: number
  readonly maxDailyUsd: number
}

export const wakeupDefaults: WakeupSettings = {
  deliverTo: "session",
  autoClose: true,
  maxUnattendedRuns: 100,
  maxDailyUsd: 10,
}

const WAKEUP_KEYS = {
  deliverTo: setting(Schema.Literals(["session", "owner"]), `"session" or "owner"`),
  autoClose: setting(Schema.Boolean, "true or false"),
  maxUnattendedRuns: setting(Schema.Int.check(Schema.isGreaterThan(0)), "a whole number above 0"),
  maxDailyUsd: setting(Schema.Finite.check(Schema.isGreaterThan(0)), "a number above 0"),
}

export const readWakeupSettings = (section: unknown): Section<WakeupSettings> =>
  readSection<WakeupSettings>("wakeup", WAKEUP_KEYS, section)
