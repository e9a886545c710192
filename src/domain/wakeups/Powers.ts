// What a plan lets run with nobody watching. The model may ask for these only through the tool, where guards see them.
import type { Entry } from "./Entry.ts"
import { partOf } from "./Item.ts"
import { parsePlan } from "./Plan.ts"
import type { Moment } from "./When.ts"
import { gained } from "../Gain.ts"

export const powersOf = (entry: Entry): ReadonlyArray<string> => [
  ...(entry.condition === undefined ? [] : [JSON.stringify([entry.project, entry.condition])]),
  ...(entry.background ? [JSON.stringify([entry.project, entry.model, entry.rule?.text, entry.action])] : []),
]

/** Each that could run, and each line that would grant one if the entry around it were mended or uncommented. */
const powersIn = (text: string, moment: Moment): Array<string> => {
  const { open, drafts } = parsePlan(text, moment)
  const lines = text.split(/\r\n?|\n/).flatMap((line) => {
    const part = partOf(line)
    return part._tag === "Field" && (part.name === "if" || part.name === "background")
      ? [`${part.name}: ${part.value}`]
      : []
  })
  return [...open.flatMap(powersOf), ...drafts.flatMap(({ entry }) => powersOf(entry)), ...lines]
}

export const gainsPower = (before: string, after: string, moment: Moment): boolean =>
  gained(powersIn(before, moment), powersIn(after, moment)).length > 0
