// What the model may have only with leave: by the tool, where guards and the user are asked, and not by an edit of the plan.
import type { Entry } from "../../plan/Entry.ts"
import { type Field, FIELDS } from "../../plan/Fields.ts"
import type { Moment } from "../../plan/Moment.ts"
import { type GivenOption, isOption, type OptionName, OPTIONS, optionsOf, type Privilege } from "../../plan/Options.ts"
import { parsePlan, partOf } from "../../plan/Plan.ts"
import { gained } from "../../Text.ts"

export type Granted = GivenOption & { readonly privilege: Privilege }

const isGranted = (option: GivenOption): option is Granted => option.privilege !== "none"
const grantedBy = (entry: Entry | undefined): Array<Granted> => (entry ? optionsOf(entry).filter(isGranted) : [])

/** What an entry lets happen with nobody watching. Leave for it holds only while these stay the same. */
export const privilegesOf = (entry: Entry): Array<string> =>
  grantedBy(entry).map(({ name, given, privilege }) => JSON.stringify([name, given, privilege.covers(entry)]))

export const limitsOf = (entry: Entry | undefined): Array<Granted> =>
  grantedBy(entry).filter(({ privilege }) => privilege.isLimit)

/** The one question to put to the user, if the model's leaving these options in place needs one. */
export const consentFor = (
  options: ReadonlyArray<Granted>,
): (NonNullable<Privilege["consent"]> & { readonly name: OptionName }) | undefined =>
  options.flatMap(({ name, privilege: { consent } }) => (consent ? [{ name, ...consent }] : []))[0]

/** The options that need leave when the model turns `old` into `entry`. */
export const inQuestion = (entry: Entry, old: Entry | undefined): Array<Granted> => [
  ...grantedBy(entry),
  ...limitsOf(old),
]

const entriesIn = (text: string, moment: Moment): Array<Entry> => {
  const { open, drafts } = parsePlan(text, moment)
  return [...open, ...drafts.map(({ entry }) => entry)]
}

const timingsOf = (entry: Entry): Array<string> =>
  grantedBy(entry).map(({ name, given, privilege }) => JSON.stringify([name, given, privilege.timing?.(entry)]))

/** An id counts too, since it ties a line to all that its entry has ever been allowed. */
const needsLeave = (name: Field): boolean => name === "id" || (isOption(name) && OPTIONS[name].privilege !== "none")

/** Those of every entry, and every line that would grant one once the entry around it is mended or uncommented. */
const privilegesIn = (text: string, entries: ReadonlyArray<Entry>): Array<string> => {
  const lines = text.split(/\r\n?|\n/).flatMap((line) => {
    const part = partOf(line)
    return part._tag === "Field" && needsLeave(part.name) ? [`${part.name}: ${part.value}`] : []
  })
  return [...entries.flatMap(privilegesOf), ...entries.flatMap(timingsOf), ...lines]
}

/** Whether an entry that had a limit goes on without it, under its id or as a line with the same action. */
const losesLimit = (before: ReadonlyArray<Entry>, after: ReadonlyArray<Entry>): boolean => {
  const limited = before.filter((entry) => limitsOf(entry).length > 0)
  const unlimited = (entries: ReadonlyArray<Entry>, old: Entry): number =>
    entries.filter(
      (entry) =>
        (entry.index === old.index || entry.action === old.action) && limitsOf(entry).length < limitsOf(old).length,
    ).length
  return limited.some((old) => unlimited(after, old) > unlimited(before, old))
}

export const gainsPrivilege = (before: string, after: string, moment: Moment): boolean => {
  const [had, has] = [entriesIn(before, moment), entriesIn(after, moment)]
  return gained(privilegesIn(before, had), privilegesIn(after, has)).length > 0 || losesLimit(had, has)
}

const GUARDED_FIELDS = FIELDS.filter(needsLeave).map((name) => `"${name}"`)

export const EDIT_REFUSAL =
  `An edit of the plan may not add or change ${GUARDED_FIELDS.join(", ")}, ` +
  `or the times of a command or of an entry with a budget. A new entry needs no "id". Use the wakeup tool for the rest.`

/** The entries that an edit adds, or gives another time, rule or action. */
export const entriesChanged = (before: string, after: string, moment: Moment): Array<Entry> => {
  const terms = ({ slotMs, rule, action }: Entry): string => JSON.stringify([slotMs, rule?.text, action])
  const entries = entriesIn(after, moment)
  const fresh = new Set(gained(entriesIn(before, moment).map(terms), entries.map(terms)))
  return entries.filter((entry) => fresh.has(terms(entry)))
}
