// Completes the words of `/wakeup` as they are typed.
import type { Job } from "../../jobs/Job.ts"
import type { Entry } from "../../plan/Entry.ts"
import { taskOf } from "../../runs/RunRecords.ts"
import { brief, printable } from "../../Text.ts"
import { type Completion, matching } from "../../View.ts"
import { bySoonest } from "../Status.ts"
import { FLAGS, isReviewVerb, WAKEUP_VERBS } from "./Help.ts"

export const wakeupCompletions = (
  typed: string,
  open: ReadonlyArray<Entry>,
  decidable: (verb: string) => ReadonlyArray<Job>,
): Array<Completion> => {
  const lead = typed.slice(0, typed.lastIndexOf(" ") + 1)
  const word = typed.slice(lead.length)
  const verb = lead.trim()
  const offers = (): ReadonlyArray<readonly [string, string]> => {
    if (typed.includes("|")) return []
    if (/^keep #?\d+$/.test(verb) && word.startsWith("-"))
      return [["--branch", "Make a branch, and leave your files alone"]]
    if (isReviewVerb(verb))
      return decidable(verb).map(({ subject }) => [String(taskOf(subject)), printable(subject.title)])
    if (isReviewVerb(verb.split(" ", 1)[0] ?? "")) return []
    if (word.startsWith("-")) return Object.entries(FLAGS).map(([name, text]) => [`--${name}`, text])
    if (verb === "") return Object.entries(WAKEUP_VERBS)
    if (verb === "preview") return Object.entries({ "1d": "A day", "7d": "A week", "30d": "A month" })
    if (verb === "timer") return Object.entries({ on: "Run routines while Pi is closed", off: "Remove the timer" })
    if (verb === "inbox") return [["clear", "Mark all as seen"]]
    if (["schedule", "continue", "edit"].includes(verb) || !Object.hasOwn(WAKEUP_VERBS, verb)) return []
    return open
      .filter((entry) => verb !== "resume" || entry.paused !== undefined)
      .sort(bySoonest)
      .map((entry) => [String(entry.index), printable(brief(entry.action))])
  }
  return matching(
    typed,
    offers().map(([word, description]) => ({
      value: lead + word,
      // A narrow terminal shows only the label, and a number alone says nothing.
      ...(/^\d+$/.test(word)
        ? { label: `${word} ${brief(description, 28)}`, description: "" }
        : { label: word, description }),
    })),
  )
}
