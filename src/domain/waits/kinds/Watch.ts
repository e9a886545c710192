// `watch` fires when a quick check prints something that the model has not been given.
import { stripVTControlCharacters } from "node:util"
import { gained } from "../../Text.ts"
import { type CheckKind, checkPromise, type Finding } from "../WaitKind.ts"

const linesOf = (text: string): Array<string> =>
  stripVTControlCharacters(text)
    .split(/\r?\n/)
    .filter((line) => line.trim() !== "")

/**
 * The lines of `after` that `before` lacks. Their common start and end are left out first, so that of lines that occur
 * again and again, such as the headers of comments, the copies that are given are those beside the news.
 */
const newLines = (before: ReadonlyArray<string>, after: ReadonlyArray<string>): Array<string> => {
  const most = Math.min(before.length, after.length)
  let [start, end] = [0, 0]
  while (start < most && before[start] === after[start]) start++
  while (start + end < most && before.at(-1 - end) === after.at(-1 - end)) end++
  return gained(before.slice(start, before.length - end), after.slice(start, after.length - end))
}

/** The lines that are new or, if none is, those that have gone. Lines that have only moved are no news. */
const newsIn = (known: string | undefined, output: string): Finding | undefined => {
  if (known === output) return undefined
  const [before, after] = [linesOf(known ?? ""), linesOf(output)]
  const added = newLines(before, after)
  if (added.length > 0) return { result: known === undefined ? "found" : "added", text: added.join("\n") }
  const removed = newLines(after, before)
  return removed.length > 0 ? { result: "removed", text: removed.join("\n") } : undefined
}

export const Watch: CheckKind = {
  work: "check",
  help: "A quick check: fire when its output changes",
  opensProse: true,
  promise: checkPromise("the output of its command changes"),
  waitsFor: "waits for news",
  timeoutNote: () => "The output of its command never changed, and the wait is over",
  hasBaseline: true,
  // A pipe hides a failure's exit code, and `curl -s` its message. Neither must look as if all the output had gone.
  isFaulty: ({ exitCode = 0, stdout, hasStderr }) =>
    stdout === "" ? hasStderr || exitCode > 1 : hasStderr && exitCode !== 0,
  find: ({ stdout }, baseline) => newsIn(baseline, stdout),
}
