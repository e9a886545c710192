// Reads the words after `/wakeup` as a request.
import * as Result from "effect/Result"
import { type Option, type OptionName, OPTIONS } from "../../plan/Options.ts"
import { unquoted } from "../../plan/Value.ts"
import { brief } from "../../Text.ts"
import { DAY_MS, parseDuration } from "../../Time.ts"
import type { BulkVerb } from "./Edits.ts"
import { FLAGS, WAKEUP_VERBS } from "./Help.ts"
import { NO_NUMBER, type ToolRequest, type WakeupCommand } from "./Request.ts"

export const DEFAULT_SNOOZE = "10m"
const MAX_PREVIEW_MS = 366 * DAY_MS
const EXAMPLE = "Try /wakeup in 10m | check the build"
const SWITCH = /^--[a-z]+(?:[= ](yes|no|true|false|here))?(?:\s+|$)/
const OPTION = /^--[a-z]+(?:=|\s+)(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(?!--)([^\s"']\S*))(?:\s+|$)/s

const isKeyOf = <A extends object>(table: A, key: PropertyKey): key is keyof A => Object.hasOwn(table, key)

/** Takes off quotes around a whole command, which may have others inside. One that closes before the `|` stays. */
const unquote = (text: string): string => text.trim().replace(/^(["'])(?![^|]*\1\s*\|)(.*)\1$/s, "$2")

export const parseIndex = (text: string): number | undefined => {
  const digits = /^#?(\d{1,15})$/.exec(text.trim())?.[1]
  return digits === undefined ? undefined : Number(digits)
}

/** `3 4` or `#3, #4`, each taken once. Nothing unless every word is a number. */
const parseIndexes = (text: string): Array<number> | undefined => {
  const indexes = [...new Set(text.split(/[\s,]+/).map(parseIndex))]
  return indexes.every((index) => index !== undefined) ? indexes : undefined
}

/** A flag's value, in the type that the tool has for it. */
const flagValue = (name: OptionName | "index", typed: string): Result.Result<unknown, string> => {
  if (name === "index")
    return Result.fromNullishOr(parseIndex(typed), () => `--index needs a whole number, not "${brief(typed, 30)}".`)
  const option: Option = OPTIONS[name]
  if (option.type === "string") return Result.succeed(typed)
  if (typed === "none") return Result.succeed(NO_NUMBER)
  // No number depends on the time.
  return Result.mapBoth(option.read(typed, { nowMs: 0, zone: () => "UTC" }), {
    onSuccess: option.value,
    onFailure: (cause) => `Bad --${name}: ${cause}`,
  })
}

/** `--here` is a kind of `--background`, so the two may come in either order. */
const backgroundAfter = (flag: "here" | "background", word: string, { background }: ToolRequest): boolean | "here" => {
  const isOn = /^[yth]/.test(word)
  if (flag === "here") return isOn ? "here" : true
  return isOn && (word === "here" || background === "here" ? "here" : true)
}

const parseSchedule = (
  text: string,
  request: ToolRequest = { action: "schedule" },
): Result.Result<ToolRequest, string> => {
  const target = /^#\d+(?:\s+|$)/.exec(text)?.[0]
  if (target) return parseSchedule(text.slice(target.length), { ...request, index: parseIndex(target) })
  const action = request.index === undefined ? "schedule" : "change"
  if (!text.startsWith("--")) return Result.succeed({ ...request, action, input: unquote(text) })

  const name = /^--([^\s=]*)/.exec(text)?.[1] ?? ""
  if (!isKeyOf(FLAGS, name)) {
    return Result.fail(`"${brief(text, 30)}" is no option. The options are --${Object.keys(FLAGS).join(", --")}.`)
  }
  if (name === "here" || name === "background") {
    const [flag, word = "yes"] = SWITCH.exec(text) ?? []
    if (flag === undefined) return Result.fail(`--${name} takes yes, no, or nothing.`)
    return parseSchedule(text.slice(flag.length), { ...request, background: backgroundAfter(name, word, request) })
  }
  const [whole = "", double, single, bare] = OPTION.exec(text) ?? []
  const typed = double?.replace(/\\(["\\])/g, "$1") ?? single ?? bare
  if (!typed) return Result.fail(`--${name} has no value, or a quote is left open. Put one with spaces in quotes.`)
  return Result.flatMap(flagValue(name, typed), (value) =>
    parseSchedule(text.slice(whole.length), { ...request, [name]: value }),
  )
}

const needsIndex = (verb: string, more = ""): Result.Result<never, string> =>
  Result.fail(`/wakeup ${verb} takes the number of an entry: /wakeup ${verb} 3${more}.`)

const parseEach = (verb: BulkVerb, text: string): Result.Result<WakeupCommand, string> => {
  const withUntil = verb === "pause" ? /^(.+?)\s+(?:--)?until[\s=]+(.+)$/s.exec(text) : undefined
  const [, which = text, until] = withUntil ?? []
  if (which.toLowerCase() === "all") return Result.succeed({ action: "each", verb, indexes: "all", until })
  const indexes = parseIndexes(which)
  return indexes ? Result.succeed({ action: "each", verb, indexes, until }) : needsIndex(verb, ", or several, or all")
}

const parseReply = (text: string): Result.Result<WakeupCommand, string> => {
  const [, number = "", words = ""] = /^(\S*)\s*(.*)$/s.exec(text) ?? []
  const index = parseIndex(number)
  if (index === undefined) return needsIndex("reply", " <text>")
  if (words === "") return Result.fail(`Say what the job should do: /wakeup reply ${index} <text>.`)
  return Result.succeed({ action: "reply", index, text: unquoted(words) })
}

const parseReview = (
  verb: "diff" | "keep" | "discard" | "undo",
  text: string,
): Result.Result<WakeupCommand, string> => {
  const withBranch = verb === "keep" ? /^(.*?)\s*(--branch)(?:[\s=]+(.+))?$/s.exec(text) : undefined
  const [, which = text, flag, name] = withBranch ?? []
  const indexes = parseIndexes(which)
  const takesSeveral = verb === "discard" || (verb === "keep" && name === undefined)
  if (!indexes || (indexes.length > 1 && !takesSeveral)) {
    if (flag) return needsIndex(verb, " --branch [name]")
    return needsIndex(verb, takesSeveral ? ", or several" : "")
  }
  if (verb === "diff") return Result.succeed({ action: verb, index: indexes[0] ?? 0 })
  return Result.succeed({ action: "decide", verb: flag ? "branch" : verb, indexes, name: name && unquoted(name) })
}

const parseList = (of: "check" | "history" | "inbox", text: string): Result.Result<WakeupCommand, string> => {
  const rest = text.replace(/(^|\s)--json(?=\s|$)/, "").trim()
  const index = parseIndex(rest)
  if (of === "inbox" && text === "clear") return Result.succeed({ action: "clear" })
  if (of === "inbox" && rest !== "") return Result.fail("/wakeup inbox takes only clear or --json.")
  if (rest !== "" && index === undefined) return needsIndex(of)
  if (rest !== text) return Result.succeed({ action: "json", of, index })
  return Result.succeed(of === "check" ? { action: of, index } : { action: "list", of, index })
}

const parseTimer = (text: string): Result.Result<WakeupCommand, string> => {
  const isSure = /^on\s+--yes$/.test(text)
  if (text === "" || text === "status") return Result.succeed({ action: "timer", verb: undefined, isSure })
  if (text === "off") return Result.succeed({ action: "timer", verb: "off", isSure })
  if (text === "on" || isSure) return Result.succeed({ action: "timer", verb: "on", isSure })
  return Result.fail("/wakeup timer takes on, off, or nothing.")
}

const parsePreview = (text: string): Result.Result<WakeupCommand, string> => {
  const spanMs = parseDuration(brief(text, 40) || "7d") ?? 0
  return spanMs > 0 && spanMs <= MAX_PREVIEW_MS
    ? Result.succeed({ action: "preview", spanMs })
    : Result.fail("A preview takes a length of time up to 366d: /wakeup preview 7d.")
}

const parseSnooze = (text: string): Result.Result<WakeupCommand, string> => {
  const [number = "", ...words] = text.split(/\s+/)
  const index = parseIndex(number)
  if (index === undefined || text.includes("|")) return needsIndex("snooze", " 1h")
  return Result.succeed({ action: "snooze", index, when: words.join(" ") || DEFAULT_SNOOZE })
}

const parseOne = (verb: "done" | "run" | "skip", text: string): Result.Result<WakeupCommand, string> => {
  const index = parseIndex(text)
  return index === undefined ? needsIndex(verb) : Result.succeed({ action: verb, index })
}

/** What follows `/wakeup`. */
export const parseWakeupCommand = (args: string): Result.Result<WakeupCommand, string> => {
  const text = unquote(args)
  if (text === "" || text === "list") return Result.succeed({ action: "agenda" })
  if (text === "help" || text === "--help") return Result.succeed({ action: "help" })
  const [word = ""] = text.split(/\s/, 1)
  const verb = word.toLowerCase()
  if (!isKeyOf(WAKEUP_VERBS, verb)) {
    if (text.includes("|") || text.startsWith("#") || text.startsWith("--")) return parseSchedule(text)
    return Result.fail(`"${brief(text, 40)}" is no command, and has no |. ${EXAMPLE}, or /wakeup help.`)
  }
  const rest = unquote(text.slice(word.length))
  switch (verb) {
    case "schedule":
      return parseSchedule(rest)
    case "reply":
      return parseReply(rest)
    case "diff":
    case "keep":
    case "discard":
    case "undo":
      return parseReview(verb, rest)
    case "continue":
    case "edit":
      return rest === "" ? Result.succeed({ action: verb }) : Result.fail(`/wakeup ${verb} takes nothing after it.`)
    case "timer":
      return parseTimer(rest.toLowerCase())
    case "preview":
      return parsePreview(rest)
    case "resume":
      return rest === "" ? Result.succeed({ action: "lift" }) : parseEach(verb, rest)
    case "cancel":
    case "pause":
      return parseEach(verb, rest)
    case "check":
    case "history":
    case "inbox":
      return parseList(verb, rest)
    case "snooze":
      return parseSnooze(rest)
    case "done":
      return rest === "" ? Result.succeed({ action: verb }) : parseOne(verb, rest)
    case "run":
    case "skip":
      return parseOne(verb, rest)
  }
}
