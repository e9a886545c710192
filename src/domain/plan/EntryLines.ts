// The lines that the plan stores for an entry.
import { iso } from "../Time.ts"
import type { Entry } from "./Entry.ts"
import { type Field, FIELDS, printFields } from "./Fields.ts"
import { codeSpan, inCodeSpan, isPlain, protectedLines } from "./Markdown.ts"
import { LOOKS_LIKE_CRON } from "./Rule.ts"
import { isWaitKind } from "./Wait.ts"

/** A value as the plan has it, which `readFields` gives back. Commands and cron are always code. */
export const storedValue = (name: Field, value: string): string => {
  const isCode = isWaitKind(name) || (name === "every" && LOOKS_LIKE_CRON.test(value))
  const wouldChange = !isPlain(value) || inCodeSpan(value) !== undefined
  return isCode || wouldChange ? codeSpan(value) : value
}

/** Markdown counts a line as part of a list item only if it is indented as far as the item's text. */
export const indentFor = (index: number): string => " ".repeat(`${index}. `.length)

export const fieldLine = ({ index }: Entry, name: Field, value: string): string =>
  `${indentFor(index)}- ${name}: ${storedValue(name, value)}`

export const BOXES = { pending: "[ ]", running: "[~]", done: "[x]" } as const

export const headLine = (entry: Entry): string =>
  `${entry.index}. ${BOXES[entry.status]} ${iso(entry.slotMs)} | ${protectedLines(entry.action)[0]}`

/** Behind `> `, so that no text in an action can become a field or an entry. */
export const moreLines = (entry: Entry): ReadonlyArray<string> =>
  protectedLines(entry.action)
    .slice(1)
    .map((line) => indentFor(entry.index) + (line ? `> ${line}` : ">"))

/** The stored form, without line ends. */
export const printEntry = (entry: Entry): ReadonlyArray<string> => {
  const fields = printFields(entry)
  const fieldLines = FIELDS.flatMap((name) =>
    fields[name] === undefined ? [] : [fieldLine(entry, name, fields[name])],
  )
  return [headLine(entry), ...moreLines(entry), ...fieldLines]
}
