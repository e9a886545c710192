// The options that let work run unwatched. The model gets them only through the tool, which asks the guards or the user.
import type { Entry } from "../../plan/Entry.ts"
import { type Field, FIELDS } from "../../plan/Fields.ts"
import { type Item, partOf } from "../../plan/Item.ts"
import type { Moment } from "../../plan/Moment.ts"
import {
  type GivenOption,
  isLimit,
  isOption,
  type OptionName,
  OPTIONS,
  optionsOf,
  type Privilege,
} from "../../plan/Options.ts"
import { isItem, parsePlan, type Plan, printPlan } from "../../plan/Plan.ts"
import { gained } from "../../Text.ts"

export type Granted = GivenOption & { readonly privilege: Privilege }

const isGranted = (option: GivenOption): option is Granted => option.privilege !== "none"
const grantedBy = (entry: Entry | undefined): Array<Granted> => (entry ? optionsOf(entry).filter(isGranted) : [])

/** What an entry lets happen with nobody watching. Consent to it holds only while these stay the same. */
export const privilegesOf = (entry: Entry): Array<string> =>
  grantedBy(entry).map(({ name, given, privilege }) => JSON.stringify([name, given, privilege.covers(entry)]))

export const limitsOf = (entry: Entry | undefined): Array<Granted> =>
  grantedBy(entry).filter(({ privilege }) => privilege.isLimit)

/** The one question to put to the user, if any of these options needs one. */
export const consentFor = (
  options: ReadonlyArray<Granted>,
): (NonNullable<Privilege["consent"]> & { readonly name: OptionName }) | undefined =>
  options.flatMap(({ name, privilege: { consent } }) => (consent ? [{ name, ...consent }] : []))[0]

/** The options that need consent when the model turns `old` into `entry`, those that change first. */
export const inQuestion = (entry: Entry, old: Entry | undefined): Array<Granted> => {
  const all = [...grantedBy(entry), ...limitsOf(old)]
  const isSame = ({ value }: Granted): boolean => old !== undefined && value(old) === value(entry)
  return all.sort((a, b) => Number(isSame(a)) - Number(isSame(b)))
}

const entriesIn = ({ open, drafts }: Plan): Array<Entry> => [...open, ...drafts.map(({ entry }) => entry)]

const timingsOf = (entry: Entry): Array<string> =>
  grantedBy(entry).map(({ name, given, privilege }) => JSON.stringify([name, given, privilege.timing?.(entry)]))

/** An id counts too, since it ties a line to all that its entry has ever been allowed. */
const isGuarded = (name: Field): boolean => name === "id" || (isOption(name) && OPTIONS[name].privilege !== "none")

const fieldsIn = (lines: ReadonlyArray<string>, isWanted: (name: Field) => boolean): Array<string> =>
  lines.flatMap((line) => {
    const part = partOf(line)
    return part._tag === "Field" && isWanted(part.name) ? [`${part.name}: ${part.value}`] : []
  })

/** Pairs a line's id with its limits and its privileges, so that no edit can drop a limit or move a privilege to another id. */
const tiesOf = ({ id, lines }: Item): Array<string> => [
  ...(id ? [JSON.stringify([id, fieldsIn(lines, isLimit)])] : []),
  ...fieldsIn(lines, isGuarded).map((field) => JSON.stringify([id, field])),
]

/** The privileges of every entry, and every line that would grant one once its entry is mended or uncommented. */
const privilegesIn = (plan: Plan): Array<string> => [
  ...entriesIn(plan).flatMap(privilegesOf),
  ...entriesIn(plan).flatMap(timingsOf),
  ...plan.blocks.filter(isItem).flatMap(tiesOf),
  ...fieldsIn(printPlan(plan).split(/\r\n?|\n/), isGuarded),
]

/** A line with no id can be taken for the entry with its action, which would then go on without its limit. */
const standsInForLimited = (before: Plan, after: Plan): boolean => {
  const actionsIn = (plan: Plan, test: (entry: Entry) => boolean): Array<string> =>
    entriesIn(plan).flatMap((entry) => (test(entry) ? [entry.action] : []))
  const isLimited = (entry: Entry): boolean => limitsOf(entry).length > 0
  const isFree = (entry: Entry): boolean => !isLimited(entry)
  const limited = actionsIn(before, isLimited)
  return gained(actionsIn(before, isFree), actionsIn(after, isFree)).some((action) => limited.includes(action))
}

/** Whether the model's edit of the plan's text would give an entry what only the tool may. */
export const gainsPrivilege = (before: string, after: string, moment: Moment): boolean => {
  const had = parsePlan(before, moment)
  const has = parsePlan(after, moment)
  return gained(privilegesIn(had), privilegesIn(has)).length > 0 || standsInForLimited(had, has)
}

const GUARDED_FIELDS = FIELDS.filter(isGuarded).map((name) => `"${name}"`)

export const EDIT_REFUSAL =
  `An edit of the plan may not add or change ${GUARDED_FIELDS.join(", ")}, ` +
  `or when a command or an entry with a budget runs. A new entry needs no "id". Use the wakeup tool for the rest.`

/** The entries that an edit adds, or gives another time, rule or action. */
export const entriesChanged = (before: string, after: string, moment: Moment): Array<Entry> => {
  const terms = ({ slotMs, rule, action }: Entry): string => JSON.stringify([slotMs, rule?.text, action])
  const entries = entriesIn(parsePlan(after, moment))
  const fresh = new Set(gained(entriesIn(parsePlan(before, moment)).map(terms), entries.map(terms)))
  return entries.filter((entry) => fresh.has(terms(entry)))
}
