// The words of `/llmiterate`.
import * as Result from "effect/Result"
import { brief } from "../Text.ts"
import { globProblem } from "./Selection.ts"

export const MARKER_VERBS = {
  show: "Show the panel",
  hide: "Hide the panel",
  status: "Show the panel",
  run: "Run a held, queued or failed marker now: run [file:line]",
  scan: "Queue the markers that have not run",
  why: "Say why a file's markers did or did not run: why <file>",
  watch: "Watch more of this project: watch <glob>…",
  unwatch: "Stop watching globs: unwatch <glob>…",
  dismiss: "Forget one held marker or note, or all: dismiss [file:line]",
  reply: "Go on in the last job's conversation: reply <text>",
  cancel: "End the running job",
  undo: "Take back the last job, or the one named: undo [--force] [file:line]",
  redo: "Put back what was taken back or saved over: redo [--force] [file:line]",
  reload: "Reread the settings and restart the watcher",
  reset: "Forget which markers ran",
} as const

export interface MarkerCommand {
  readonly verb: keyof typeof MARKER_VERBS | "toggle"
  readonly argument: string
  /** The argument of `watch` or `unwatch`, in its parts. */
  readonly globs: ReadonlyArray<string>
}

const isVerb = (word: string): word is keyof typeof MARKER_VERBS => Object.hasOwn(MARKER_VERBS, word)

const TAKES_ARGUMENT = ["run", "why", "dismiss", "reply", "undo", "redo"]

/** White space ends a glob, except in braces, as in `*.{ts, md}`, and in quotes that open it. */
const GLOB = /(?:(["'])(.*?)\1|(?=\S))((?:\{[^{}]*\}|\S)*)/gs

const splitGlobs = (text: string): Array<string> => [
  ...new Set(Array.from(text.matchAll(GLOB), ([, , quoted = "", rest = ""]) => quoted + rest)),
]

/** As it must be typed. */
export const quoteGlob = (glob: string): string => (splitGlobs(glob).length > 1 ? `"${glob}"` : glob)

const parseGlobs = (verb: "watch" | "unwatch", argument: string): Result.Result<MarkerCommand, string> => {
  const globs = splitGlobs(argument)
  if (globs.length === 0) return Result.fail(`Name a glob: /llmiterate ${verb} src/**`)
  for (const glob of verb === "watch" ? globs : []) {
    const problem = /^["']/.test(glob) ? "a quote is not closed" : globProblem(glob)
    if (problem) return Result.fail(`Cannot watch "${brief(glob)}": ${problem}. Try /llmiterate watch src/**/*.ts`)
  }
  return Result.succeed({ verb, argument, globs })
}

export const parseMarkerCommand = (args: string): Result.Result<MarkerCommand, string> => {
  const [, word = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(args.trim()) ?? []
  const verb = word.toLowerCase()
  const argument = verb === "reply" ? rest : rest.replace(/^(@?)(["'])(.*)\2$/s, "$1$3")
  if (verb === "") return Result.succeed({ verb: "toggle", argument, globs: [] })
  if (!isVerb(verb))
    return Result.fail(`Unknown: ${brief(args)}. Try /llmiterate ${Object.keys(MARKER_VERBS).join(", ")}.`)
  if (verb === "watch" || verb === "unwatch") return parseGlobs(verb, rest)
  // Ignoring an argument would act on something other than what it names.
  if (argument && !TAKES_ARGUMENT.includes(verb)) return Result.fail(`/llmiterate ${verb} takes no argument.`)
  if (verb === "why" && !argument) return Result.fail("Name a file: /llmiterate why src/main.ts")
  if (verb === "reply" && !argument) return Result.fail("Say what to do: /llmiterate reply throw a TypeError instead")
  return Result.succeed({ verb, argument, globs: [] })
}
