// The options of an entry, one row each. Its field, its flag, help, JSON, the replies, consent and the guard follow from this.
import * as Result from "effect/Result"
import * as Struct from "effect/Struct"
import { brief, dollars } from "../Text.ts"
import { formatBoth, formatDuration, iso, parseDuration, SECOND_MS } from "../Time.ts"
import type { Entry } from "./Entry.ts"
import type { Moment } from "./Moment.ts"
import { matching, unquoted } from "./Value.ts"
import { type WaitName, WAITS } from "./Wait.ts"
import { parseUntil } from "./When.ts"

interface ValueTypes {
  string: string
  integer: number
  number: number
  /** A switch may have a further setting, which only the user can give. */
  boolean: boolean | "here"
}

/** An option that lets something happen with nobody watching. The model gets it only through the tool. */
export interface Privilege {
  /** How the user is asked. Without this, the user's guards on `bash` decide. */
  readonly consent?: { readonly what: string; readonly question: string }
  /** The other parts of the entry that the consent covers. A change of any of them needs consent again. */
  readonly covers: (entry: Entry) => ReadonlyArray<unknown>
  /** Further parts that the model's edit of the plan may not change. Runs change them, so they are not in `covers`. */
  readonly timing?: (entry: Entry) => ReadonlyArray<unknown>
  /** Taking it off, or resuming an entry that it has stopped, needs consent too. */
  readonly isLimit?: true
}

export interface Option<Type extends keyof ValueTypes = keyof ValueTypes> {
  /** As the tool and JSON have it. */
  readonly type: Type
  readonly help: string
  /** The tool lacks it. */
  readonly isUsersOnly?: true
  /** Whether its name also begins ordinary notes, so that it is a field only behind a dash. */
  readonly opensProse?: boolean
  readonly read: (text: string, moment: Moment) => Result.Result<Partial<Entry>, string>
  readonly value: (entry: Partial<Entry>) => ValueTypes[Type] | undefined
  /** For the plan, where that is not simply its value. */
  readonly write?: (value: string) => string
  /** Takes it off an entry that has it. */
  readonly none: Partial<Entry>
  /** A few words for a list. */
  readonly label?: (value: string, entry: Entry) => string | undefined
  /** A sentence for the reply to `schedule`. */
  readonly promise?: (entry: Entry, around: { readonly zone: string; readonly maxDailyUsd: number }) => string | false
  readonly privilege: Privilege | "none"
}

const ifGiven = <A, B>(value: A | undefined, use: (value: A) => B): B | undefined =>
  value === undefined ? undefined : use(value)

const waitOption = (kind: WaitName): Option<"string"> => ({
  type: "string",
  help: WAITS[kind].help,
  opensProse: WAITS[kind].opensProse,
  read: (text) =>
    /^(#|\d+$)/.test(unquoted(text))
      ? Result.fail(
          `"${brief(text, 40)}" would run nothing. To follow an entry, give "after" a # and its number, as in "#3".`,
        )
      : Result.map(matching(text, /^[^\0\r\n]+$/, "a shell command on one line"), (command) => ({
          wait: { kind, command },
          follows: undefined,
        })),
  value: ({ wait }) => (wait?.kind === kind ? wait.command : undefined),
  none: { wait: undefined },
  label: (command) => `${kind} ${command}`,
  promise: ({ rule, untilMs }, { zone }) =>
    WAITS[kind].promise(
      rule !== undefined,
      ifGiven(untilMs, (ms) => formatBoth(ms, zone)),
    ),
  privilege: {
    covers: ({ project, folder, repository }) => [project, folder, repository],
    timing: ({ slotMs, rule, zone, times, untilMs }) => [slotMs, rule?.text, zone, times, untilMs],
  },
})

const afterCommand = waitOption("after")

/** In place of a command it takes an entry's number, and then follows that entry's job. */
const after: Option<"string"> = {
  ...afterCommand,
  help: `${afterCommand.help}. Or #3, to follow that entry`,
  read: (text, moment) => {
    const digits = /^#(\d{1,15})$/.exec(unquoted(text))?.[1]
    return digits === undefined
      ? afterCommand.read(text, moment)
      : Result.succeed({ follows: Number(digits), wait: undefined })
  },
  value: (entry) => ifGiven(entry.follows, (index) => `#${index}`) ?? afterCommand.value(entry),
  none: { wait: undefined, follows: undefined },
  promise: (entry, around) => {
    if (entry.follows === undefined) return afterCommand.promise?.(entry, around) ?? false
    const changes =
      entry.background === "yes"
        ? "It starts from that job's changes."
        : "If that leaves a proposal, it also waits until the user keeps it."
    return `It waits until the job of #${entry.follows} has ended well. ${changes}`
  },
}

const times: Option<"integer"> = {
  type: "integer",
  help: "How many runs",
  read: (text) =>
    Result.map(matching(text, /^0*[1-9]\d{0,8}$/, "a whole number from 1 up"), (digits) => ({ times: Number(digits) })),
  value: (entry) => entry.times,
  none: { times: undefined },
  label: (count) => `${count} left`,
  privilege: "none",
}

const until: Option<"string"> = {
  type: "string",
  help: "The last moment at which it may run",
  read: (text, moment) => Result.map(parseUntil(unquoted(text), moment), (untilMs) => ({ untilMs })),
  value: ({ untilMs }) => ifGiven(untilMs, iso),
  none: { untilMs: undefined },
  // For a one-off with a wait it ends the wait, and the wait's own promise says so.
  promise: ({ untilMs = 0, wait, rule }, { zone }) =>
    (!wait || rule !== undefined) && `It does not run after ${formatBoth(untilMs, zone)}.`,
  privilege: "none",
}

const late: Option<"string"> = {
  type: "string",
  help: "Skip a run that would be later than this",
  read: (text) => {
    const lateMs = text.length < 40 ? (parseDuration(unquoted(text)) ?? 0) : 0
    return lateMs >= SECOND_MS
      ? Result.succeed({ lateMs })
      : Result.fail(`It must be a length of time from 1s up, such as 30m, not "${brief(text, 40)}".`)
  },
  value: ({ lateMs }) => ifGiven(lateMs, formatDuration),
  none: { lateMs: undefined },
  promise: ({ lateMs = 0 }) => `It is skipped if it cannot fire within ${formatDuration(lateMs)} of being due.`,
  privilege: "none",
}

const background: Option<"boolean"> = {
  type: "boolean",
  help: "Run it in a worker, out of the chat",
  read: (text) =>
    Result.map(matching(text, /^(yes|no|true|false|here)$/i, "yes, no or here"), (word) => {
      if (/^h/i.test(word)) return { background: "here" }
      return { background: /^[yt]/i.test(word) ? "yes" : undefined }
    }),
  value: (entry) => (entry.background === "yes" ? true : entry.background),
  write: (value) => (value === "here" ? value : "yes"),
  none: { background: undefined, model: undefined },
  label: (value) => (value === "here" ? "background here" : "background"),
  privilege: {
    consent: { what: "A background run", question: "Let this run unwatched, in the background?" },
    covers: ({ project, folder, repository, model, rule, action, branch, continues }) => [
      project,
      folder,
      repository,
      model,
      rule?.text,
      action,
      branch,
      continues,
    ],
  },
}

const branch: Option<"string"> = {
  type: "string",
  help: "The branch that a background job starts from",
  isUsersOnly: true,
  opensProse: true,
  read: (text) =>
    Result.map(matching(unquoted(text), /^[^\s\p{Cc}]+$/u, "the name of a branch"), (name) => ({
      branch: name === "none" ? undefined : name,
    })),
  value: (entry) => entry.branch,
  none: { branch: undefined },
  label: (name, entry) => (entry.background === "yes" ? `from ${name}` : undefined),
  privilege: "none",
}

const model: Option<"string"> = {
  type: "string",
  help: "provider/id, for a background run",
  read: (text) => Result.map(matching(unquoted(text), /^[^\s/]+\/\S+$/, "provider/id"), (name) => ({ model: name })),
  value: (entry) => entry.model,
  none: { model: undefined },
  label: (name) => `on ${name}`,
  privilege: "none",
}

/** `0.5` is written as `$0.50`. */
const asSum = (usd: string): string => `$${usd.replace(/\.\d$/, "$&0")}`

const budget: Option<"number"> = {
  type: "number",
  help: "The most that one job may cost, in dollars",
  opensProse: true,
  read: (text) => {
    // A comma is refused, since 1,500 means different sums to different people.
    const [, digits] =
      /^(?:\$|usd)?\s?(\d{1,9}(?:\.\d{1,6})?|\.\d{1,6})\s?(?:\$|usd|dollars?)?$/i.exec(unquoted(text)) ?? []
    return Number(digits) > 0
      ? Result.succeed({ budgetUsd: Number(digits) })
      : Result.fail(`It must be a number of dollars above 0, such as 5 or 0.50, not "${brief(text, 40)}".`)
  },
  value: ({ budgetUsd }) => budgetUsd,
  write: asSum,
  none: { budgetUsd: undefined },
  label: (usd) => `budget ${asSum(usd)}`,
  promise: ({ budgetUsd = 0, rule }, { maxDailyUsd }) => {
    const brake = ` But all runs are held at ${dollars(maxDailyUsd)} in 24 h (maxDailyUsd), which only /wakeup resume lifts.`
    return `${rule ? "Each job" : "It"} is stopped once it has cost ${dollars(budgetUsd)}.${maxDailyUsd < budgetUsd ? brake : ""}`
  },
  privilege: {
    consent: { what: "A budget", question: "Let this run with this budget?" },
    covers: ({ model: name, rule, action }) => [name, rule?.text, action],
    timing: ({ slotMs, status, paused }) => [slotMs, status, paused],
    isLimit: true,
  },
}

/** In the order in which they are written. */
export const OPTIONS = {
  times,
  until,
  late,
  after,
  if: waitOption("if"),
  watch: waitOption("watch"),
  background,
  branch,
  model,
  budget,
} satisfies Record<WaitName, Option> & Record<string, Option>

export type OptionName = keyof typeof OPTIONS
export type OptionValues = { readonly [Name in OptionName]?: ValueTypes[(typeof OPTIONS)[Name]["type"]] | undefined }
export const OPTION_NAMES = Struct.keys(OPTIONS)

export const TOOL_OPTIONS = OPTION_NAMES.filter((name) => !OPTIONS[name].isUsersOnly)

export const isOption = (name: string): name is OptionName => Object.hasOwn(OPTIONS, name)

export const isLimit = (name: string): boolean => {
  const privilege = isOption(name) ? OPTIONS[name].privilege : "none"
  return privilege !== "none" && privilege.isLimit === true
}

/** An option's value as the plan has it. */
export const optionText = ({ value, write = String }: Option, entry: Entry): string | undefined =>
  ifGiven(value(entry), (given) => write(String(given)))

export interface GivenOption extends Option {
  readonly name: OptionName
  readonly given: string
}

/** The options that an entry has. */
export const optionsOf = (entry: Entry): Array<GivenOption> =>
  OPTION_NAMES.flatMap((name) => {
    const value = OPTIONS[name].value(entry)
    return value === undefined ? [] : [{ ...OPTIONS[name], name, given: String(value) }]
  })

/** For a list. Each value is cut to `room` characters. */
export const optionLabels = (entry: Entry, room: number): Array<string> =>
  optionsOf(entry).flatMap(({ label, given }) => label?.(brief(given, room), entry) ?? [])
