// What the tool can be asked, and how `/wakeup` says the same and more.
import * as Result from "effect/Result"
import { brief } from "../View.ts"
import { DAY_MS, parseDuration } from "./Time.ts"

/** The parameters of the `wakeup` tool. */
export interface Request {
  readonly action: "schedule" | "check" | "done" | "cancel" | "pause" | "resume"
  readonly input?: string | undefined
  readonly index?: number | undefined
  readonly if?: string | undefined
  readonly times?: number | undefined
  readonly until?: string | undefined
  readonly late?: string | undefined
  readonly background?: boolean | undefined
  readonly model?: string | undefined
}

export type Command =
  | Request
  | { readonly action: "agenda" }
  | { readonly action: "help" }
  | { readonly action: "lift" }
  | { readonly action: "run"; readonly index: number }
  | { readonly action: "history"; readonly index: number | undefined }
  | { readonly action: "preview"; readonly spanMs: number }

export const VERBS = {
  check: "List what is open, or one entry in full",
  schedule: "<when> | <action>, or #N <when> to move one",
  done: "Close an entry; a repeat moves to its next slot",
  cancel: "End an entry for good",
  pause: "Hold an entry",
  resume: "Let an entry run again; alone, lift a brake",
  run: "Deliver an entry here and now",
  history: "Past runs, with their cost",
  preview: "What will fire in the next 7d",
} as const

export const OPTIONS = {
  if: "A shell command that must exit 0",
  times: "How many runs",
  until: "The last moment at which it may run",
  late: "Skip a run that would be later than this",
  background: "Run it in a worker, out of the chat",
  model: "provider/id, for a background run",
  index: "Change this entry",
} as const

export const HELP = [
  "/wakeup: the agenda",
  "/wakeup [options] <when> | <action>: schedule, as in /wakeup in 10m | check the build",
  ...Object.entries(VERBS).map(([verb, text]) => `/wakeup ${verb}: ${text}`),
  ...Object.entries(OPTIONS).map(([name, text]) => `--${name}: ${text}`),
].join("\n")

const MAX_PREVIEW_MS = 366 * DAY_MS
const EXAMPLE = "Try /wakeup in 10m | check the build"
const FLAG = /^--background(?:[= ](yes|no|true|false))?(?:\s+|$)/
const OPTION = /^--[a-z]+(?:=|\s+)(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(?!--)([^\s"']\S*))(?:\s+|$)/s

const isKeyOf = <A extends object>(table: A, key: PropertyKey): key is keyof A => Object.hasOwn(table, key)

const unquote = (text: string): string => text.trim().replace(/^(["'])(.*)\1$/s, "$2")

/** Pi passes on keys that the schema lacks, and a misnamed `if` or `times` must not schedule an endless repeat. */
export const withKnownKeys = (request: Request): Result.Result<Request, string> => {
  const unknown = Object.keys(request).find((key) => key !== "action" && key !== "input" && !isKeyOf(OPTIONS, key))
  return unknown === undefined
    ? Result.succeed(request)
    : Result.fail(
        `There is no parameter "${brief(unknown, 40)}". There are action, input, ${Object.keys(OPTIONS).join(", ")}.`,
      )
}

export const parseIndex = (text: string): number | undefined => {
  const digits = /^#?(\d{1,15})$/.exec(text.trim())?.[1]
  return digits === undefined ? undefined : Number(digits)
}

const parseSchedule = (text: string, request: Request = { action: "schedule" }): Result.Result<Request, string> => {
  const target = /^#\d+(?:\s+|$)/.exec(text)?.[0]
  if (target) return parseSchedule(text.slice(target.length), { ...request, index: parseIndex(target) })
  if (!text.startsWith("--")) return Result.succeed({ ...request, input: unquote(text) })

  const [flag, word = "yes"] = FLAG.exec(text) ?? []
  if (flag) return parseSchedule(text.slice(flag.length), { ...request, background: /^[yt]/.test(word) })
  const name = /^--([^\s=]*)/.exec(text)?.[1] ?? ""
  if (!isKeyOf(OPTIONS, name) || name === "background") {
    return Result.fail(`"${brief(text, 30)}" is no option. The options are --${Object.keys(OPTIONS).join(", --")}.`)
  }
  const [whole = "", double, single, bare] = OPTION.exec(text) ?? []
  const value = double?.replace(/\\(["\\])/g, "$1") ?? single ?? bare
  if (!value) return Result.fail(`--${name} has no value, or a quote is left open. Put one with spaces in quotes.`)
  const rest = text.slice(whole.length)
  if (name !== "times" && name !== "index") return parseSchedule(rest, { ...request, [name]: value })
  const number = parseIndex(value)
  return number === undefined
    ? Result.fail(`--${name} needs a whole number, not "${brief(value, 30)}".`)
    : parseSchedule(rest, { ...request, [name]: number })
}

/** What follows `/wakeup`. */
export const parseCommand = (args: string): Result.Result<Command, string> => {
  const text = unquote(args)
  if (text === "" || text === "list") return Result.succeed({ action: "agenda" })
  if (text === "help" || text === "--help") return Result.succeed({ action: "help" })
  const [word = ""] = text.split(/\s/, 1)
  const verb = word.toLowerCase()
  if (!isKeyOf(VERBS, verb)) {
    if (text.includes("|") || text.startsWith("#") || text.startsWith("--")) return parseSchedule(text)
    return Result.fail(`"${brief(text, 40)}" is no command, and has no |. ${EXAMPLE}, or /wakeup help.`)
  }
  const rest = unquote(text.slice(word.length))
  if (verb === "schedule") return parseSchedule(rest)
  if (verb === "preview") {
    const spanMs = parseDuration(brief(rest, 40) || "7d") ?? 0
    return spanMs > 0 && spanMs <= MAX_PREVIEW_MS
      ? Result.succeed({ action: verb, spanMs })
      : Result.fail("A preview takes a length of time up to 366d: /wakeup preview 7d.")
  }
  const index = parseIndex(rest)
  if (index !== undefined) return Result.succeed({ action: verb, index })
  if (rest === "" && verb === "resume") return Result.succeed({ action: "lift" })
  if (rest === "" && (verb === "check" || verb === "done" || verb === "history"))
    return Result.succeed({ action: verb, index })
  return Result.fail(`/wakeup ${verb} takes the number of an entry: /wakeup ${verb} 3.`)
}
