// The words with which the model may end the answer to a repeat or a background run.
import { questionIn } from "./Gist.ts"
import type { Outcome, Progress } from "./Outcome.ts"
import type { RunResult, Subject } from "./RunRecords.ts"

const WORDS = ["NO_REPLY", "NEEDS_YOU", "ALL_DONE"] as const
type LastWord = (typeof WORDS)[number]

/** A word, in whatever Markdown the model has put round it. */
const WORD = String.raw`[*_\x60[]{0,3}(${WORDS.join("|")})[*_\x60\]]{0,3}`
/** It has the line to itself or follows a whole sentence, or else it opens the line as in "NEEDS_YOU: which key?". */
const AT_END = new RegExp(String.raw`(?:^|(?<=[.!?] ))${WORD}[.!]?$`)
const AT_START = new RegExp(String.raw`^${WORD}(?::\*{0,2}| [-–—]) `)

export interface Answer {
  /** Without the words. */
  readonly text: string
  readonly words: ReadonlyArray<LastWord>
}

export const readAnswer = (answer: string): Answer => {
  const lines = answer.trimEnd().split("\n")
  const words: Array<LastWord> = []
  // What the model quotes, in a block of code or after a `>`, is not its own word.
  const isInBlock = lines.filter((line) => /^\s*(```|~~~)/.test(line)).length % 2 === 1
  while (!isInBlock && words.length < WORDS.length) {
    const line = lines.at(-1)?.trimEnd() ?? ""
    const match = /^(>| {4}|\t)/.test(line) ? null : (AT_END.exec(line) ?? AT_START.exec(line))
    const word = WORDS.find((one) => one === match?.[1])
    if (!match || !word) break
    words.push(word)
    const rest = (line.slice(0, match.index) + line.slice(match.index + match[0].length)).trim()
    lines.pop()
    if (rest) lines.push(rest)
  }
  return { text: lines.join("\n").trimEnd(), words }
}

export const offersWords = (subject: Subject): boolean =>
  subject.kind === "wakeup" && (subject.repeat || subject.worker !== undefined)

export const wordsOffer = (isRepeat: boolean): string =>
  `Only if one applies, end your answer with it on a line of its own: NO_REPLY (you changed nothing, and have nothing to report), NEEDS_YOU (you are blocked, or need the user to decide)${isRepeat ? ", ALL_DONE (its goal is met, so this repeat should never run again)" : ""}.`

/** Whether the run, if it ends now, has nothing for the user and has left nothing behind that we know of. */
export const isQuietRun = ({ answered, latest, isJoined, hasActed }: Progress): boolean => {
  const words = answered === latest && latest._tag === "Answered" ? readAnswer(latest.answer).words : []
  return words.length > 0 && words.every((word) => word === "NO_REPLY") && !isJoined && !hasActed
}

/** The outcome with the words taken off its answer, and what they say. */
export const withWordsRead = (
  subject: Subject,
  outcome: Outcome,
  progress: Progress,
  mayBeQuiet: boolean,
): { readonly outcome: Outcome } & Pick<RunResult, "quiet" | "needsYou" | "allDone" | "question"> => {
  if (outcome._tag !== "Answered" || !offersWords(subject)) return { outcome }
  const { text, words } = readAnswer(outcome.answer)
  const needsYou = (words.includes("NEEDS_YOU") && !progress.isJoined) || undefined
  return {
    outcome: { _tag: "Answered", answer: text },
    quiet: (mayBeQuiet && isQuietRun(progress)) || undefined,
    needsYou,
    question: needsYou && questionIn(text),
    allDone: (words.includes("ALL_DONE") && subject.kind === "wakeup" && subject.repeat) || undefined,
  }
}
