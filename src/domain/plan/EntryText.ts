// An entry as the text of its parts, which is how history keeps its revisions, and how two of them are merged.
import * as Record from "effect/Record"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import { iso } from "../Time.ts"
import type { Entry } from "./Entry.ts"
import { consistent, printFields, readFields } from "./Fields.ts"
import type { Moment } from "./Moment.ts"
import { WAIT_KINDS } from "./Wait.ts"

/** The parts of an entry that its runs change. */
export const Standing = Schema.Struct({
  status: Schema.Literals(["pending", "running", "done"]),
  /** The slot or, for a line that has just been typed, its words for that. */
  time: Schema.String,
  times: Schema.optional(Schema.String),
  retry: Schema.optional(Schema.String),
  runner: Schema.optional(Schema.String),
})
export type Standing = typeof Standing.Type

/** The parts that say what the entry is to do: its `action`, and every field that is neither `id` nor in `Standing`. */
export const Terms = Schema.Record(Schema.String, Schema.String)
export type Terms = typeof Terms.Type

export interface EntryText {
  readonly standing: Standing
  readonly terms: Terms
}

export const textOf = (entry: Entry, time: string = iso(entry.slotMs)): EntryText => {
  const { id: _id, times, retry, runner, ...fields } = printFields(entry)
  return { standing: { status: entry.status, time, times, retry, runner }, terms: { action: entry.action, ...fields } }
}

/** Nothing if the text cannot be read, as when a later version has written it. */
export const entryOf = (
  { index, slotMs }: Pick<Entry, "index" | "slotMs">,
  { standing: { status, time: _time, ...state }, terms: { action = "", ...fields } }: EntryText,
  moment: Moment,
): Entry | undefined => {
  const values = Result.getOrUndefined(readFields({ ...fields, ...state }, moment))
  if (!values || Number.isNaN(slotMs)) return undefined
  const entry = { ...values, index, slotMs, status, action }
  // Two edits that do not go together are both written, and the plan then names the problem.
  return Result.getOrElse(consistent(entry), () => entry)
}

type Parts = Readonly<globalThis.Record<string, string | undefined>>

export const isAlike = (a: Parts, b: Parts): boolean =>
  a === b || [...Object.keys(a), ...Object.keys(b)].every((name) => a[name] === b[name])

export const isSameText = (a: EntryText, b: EntryText): boolean =>
  isAlike(a.standing, b.standing) && isAlike(a.terms, b.terms)

/** Fields that make sense only together, so that a change of one is a change of all. */
const GROUPS: ReadonlyArray<ReadonlyArray<string>> = [WAIT_KINDS, ["every", "zone"]]

const mergedTerms = (base: Terms, saved: Terms, latest: Terms): Terms => {
  const isUsers = (name: string): boolean =>
    (GROUPS.find((group) => group.includes(name)) ?? [name]).some((one) => saved[one] !== base[one])
  return { ...Record.filter(latest, (_, name) => !isUsers(name)), ...Record.filter(saved, (_, name) => isUsers(name)) }
}

/** The status, the time and the tries are one value, which is the user's only if they changed the time or the checkbox. */
const mergedStanding = (base: Standing, saved: Standing, latest: Standing): Standing => {
  const { times } = saved.times === base.times ? latest : saved
  if (saved.time === base.time && saved.status === base.status) return { ...latest, times }
  if (saved.runner === undefined || saved.runner === latest.runner) return { ...saved, times }
  // The run that had claimed the saved line is over.
  return { ...saved, times, runner: undefined, status: saved.status === "done" ? "done" : "pending" }
}

/** What differs between `base` and `saved` is the user's, and the rest comes from `latest`. */
export const merged = (base: EntryText, saved: EntryText, latest: EntryText): EntryText => ({
  standing: mergedStanding(base.standing, saved.standing, latest.standing),
  terms: mergedTerms(base.terms, saved.terms, latest.terms),
})
