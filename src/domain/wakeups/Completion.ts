// What `/wakeup` offers as its arguments are typed.
import { brief, type Completion, matching, printable } from "../View.ts"
import type { Entry } from "./Entry.ts"
import { OPTIONS, VERBS } from "./Request.ts"
import { bySoonest } from "./Standing.ts"

export const completions = (typed: string, open: ReadonlyArray<Entry>): Array<Completion> => {
  const lead = typed.slice(0, typed.lastIndexOf(" ") + 1)
  const word = typed.slice(lead.length)
  const verb = lead.trim()
  const offers = (): ReadonlyArray<readonly [string, string]> => {
    if (typed.includes("|")) return []
    if (word.startsWith("-")) return Object.entries(OPTIONS).map(([name, text]) => [`--${name}`, text])
    if (verb === "") return Object.entries(VERBS)
    if (verb === "preview")
      return [
        ["1d", "A day"],
        ["7d", "A week"],
        ["30d", "A month"],
      ]
    if (verb === "schedule" || !Object.hasOwn(VERBS, verb)) return []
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
