// An agent's call of a shell tool, as its Pi tells the Pi that watches.
import * as Schema from "effect/Schema"
import { HOUR_MS } from "../Time.ts"
import type { Period } from "./QuietTime.ts"

export const ShellCall = Schema.Struct({
  /** Absent where only a worker knows it. */
  command: Schema.optional(Schema.String),
  fromMs: Schema.Finite,
  /** Absent while it runs, and for ever if its Pi was killed. */
  untilMs: Schema.optional(Schema.Finite),
})
export type ShellCall = typeof ShellCall.Type

/** A call that has not ended is taken to last this long. */
export const LONGEST_CALL_MS = HOUR_MS

const MAX_PATHS = 20

export const commandsDuring = (
  calls: ReadonlyArray<ShellCall>,
  periods: ReadonlyArray<Period>,
): Array<string | undefined> =>
  calls
    .filter(({ fromMs, untilMs = fromMs + LONGEST_CALL_MS }) =>
      periods.some((period) => period.fromMs <= untilMs && fromMs <= period.untilMs),
    )
    .map(({ command }) => command)

/** The words of a command that may lead to another project: paths, and the folders that it changes to. */
export const pathsIn = (command: string): Array<string> => {
  const words = command.split(/[\s"'`;|&<>()=]+/)
  const paths = words.filter(
    (word, at) => words[at - 1] === "cd" || (word.length < 1000 && /\w.*[/\\]|[/\\].*\w/.test(word)),
  )
  return [...new Set(paths)].slice(0, MAX_PATHS)
}
