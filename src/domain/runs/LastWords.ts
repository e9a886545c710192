// What the three words mean for a run: the prompt's offer of them, and what follows from those in its answer.
import { type Answer, isText, MEANINGS, readAnswer, withoutReasoning } from "./Answer.ts"
import { firstSentence, questionIn } from "./Gist.ts"
import type { Outcome, Progress } from "./Outcome.ts"
import type { RunResult, Subject } from "./RunRecords.ts"

/** With more than one line of this length beside `NO_REPLY`, the model has reported something after all. */
const MAX_QUIET_LENGTH = 300
/** What comes after the word is a second thought, and so more often a report. */
const MAX_AFTERTHOUGHT_LENGTH = 100

export const offersWords = (subject: Subject): boolean =>
  subject.kind === "wakeup" && (subject.repeat || subject.worker !== undefined)

export const wordsOffer = (isRepeat: boolean): string => {
  const offered = Object.entries(MEANINGS).filter(([word]) => isRepeat || word !== "ALL_DONE")
  return `Only if one applies, end your answer with it on a line of its own: ${offered.map((pair) => pair.join(" ")).join(", ")}.`
}

export const isQuietAnswer = (answer: string): boolean => {
  const { text, word, after = "" } = readAnswer(answer)
  const [line = "", ...more] = withoutReasoning(text).split("\n").filter(isText)
  const isBrief = more.length === 0 && line.length <= MAX_QUIET_LENGTH && after.length <= MAX_AFTERTHOUGHT_LENGTH
  return word === "NO_REPLY" && isBrief
}

/** Whether the run, if it ends now, has nothing for the user and has left nothing behind that we know of. */
export const isQuietRun = ({ answered, latest, isJoined, hasActed }: Progress): boolean =>
  answered === latest && latest._tag === "Answered" && !isJoined && !hasActed && isQuietAnswer(latest.answer)

/** What the word labels is the question, unless that is only a remark in brackets. */
export const questionOf = ({ text, after }: Answer): string => questionIn(after && !/^[(（]/.test(after) ? after : text)

/** The outcome with the words taken off its answer, what they say, and the line that lists show. */
export const withWordsRead = (
  subject: Subject,
  outcome: Outcome,
  progress: Progress,
  mayBeQuiet: boolean,
): { readonly outcome: Outcome } & Pick<RunResult, "quiet" | "needsYou" | "allDone" | "question" | "gist"> => {
  if (outcome._tag !== "Answered" || subject.kind === "marker") return { outcome }
  const answer: Answer = offersWords(subject) ? readAnswer(outcome.answer) : { text: outcome.answer, word: undefined }
  const { text, word } = answer
  const needsYou = (word === "NEEDS_YOU" && !progress.isJoined) || undefined
  const gist = needsYou ? text : firstSentence(text)
  return {
    outcome: { _tag: "Answered", answer: text },
    quiet: (mayBeQuiet && isQuietRun(progress)) || undefined,
    needsYou,
    question: needsYou && questionOf(answer),
    gist: gist === text ? undefined : gist,
    allDone: (word === "ALL_DONE" && subject.repeat) || undefined,
  }
}
