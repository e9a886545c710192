// What the model's `edit` or `write` would add to the plan, where it bypasses the checks of the `wakeup` tool.
import type { Entry } from "../plan/Entry.ts"
import type { Moment } from "../plan/Moment.ts"
import { parsePlan, partOf } from "../plan/Plan.ts"
import { isWaitKind } from "../plan/Wait.ts"
import { gained } from "../Text.ts"
import { privilegesOf } from "./Schedule.ts"

/** When and how often a command runs is as much the guards' business as what it is. */
const commandTimes = ({ wait, slotMs, rule, zone, times, untilMs }: Entry): Array<string> =>
  wait ? [JSON.stringify([wait, slotMs, rule?.text, zone, times, untilMs])] : []

const entriesIn = (text: string, moment: Moment): Array<Entry> => {
  const { open, drafts } = parsePlan(text, moment)
  return [...open, ...drafts.map(({ entry }) => entry)]
}

/** Those of every entry, and every line that would grant one once the entry around it is mended or uncommented. */
const privilegesIn = (text: string, moment: Moment): Array<string> => {
  const lines = text.split(/\r\n?|\n/).flatMap((line) => {
    const part = partOf(line)
    return part._tag === "Field" && (isWaitKind(part.name) || part.name === "background")
      ? [`${part.name}: ${part.value}`]
      : []
  })
  const entries = entriesIn(text, moment)
  return [...entries.flatMap(privilegesOf), ...entries.flatMap(commandTimes), ...lines]
}

export const gainsPrivilege = (before: string, after: string, moment: Moment): boolean =>
  gained(privilegesIn(before, moment), privilegesIn(after, moment)).length > 0

/** The entries that an edit adds, or gives another time, rule or action. */
export const entriesChanged = (before: string, after: string, moment: Moment): Array<Entry> => {
  const terms = ({ slotMs, rule, action }: Entry): string => JSON.stringify([slotMs, rule?.text, action])
  const entries = entriesIn(after, moment)
  const fresh = new Set(gained(entriesIn(before, moment).map(terms), entries.map(terms)))
  return entries.filter((entry) => fresh.has(terms(entry)))
}
