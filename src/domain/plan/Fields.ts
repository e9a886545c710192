// The fields below an entry's first line: its options, and those that are no option. Reading them, and writing them.
import * as Record from "effect/Record"
import * as Result from "effect/Result"
import * as Struct from "effect/Struct"
import { MARK } from "../setup/RepositoryMark.ts"
import { brief } from "../Text.ts"
import { iso, parseZone } from "../Time.ts"
import type { Entry } from "./Entry.ts"
import { inCodeSpan } from "./Markdown.ts"
import type { Moment } from "./Moment.ts"
import { type Option, OPTIONS, optionText } from "./Options.ts"
import { matching, unquoted } from "./Value.ts"
import { WAIT_KINDS } from "./Wait.ts"
import { isFixed, parseEvery, parseWhen } from "./When.ts"

const MAX_ACTION_BYTES = 16 * 1024

export interface EntryId {
  readonly index: number
  readonly revision: number
}

/** `3.12` is entry 3, revision 12. */
export const parseId = (text: string): EntryId | undefined => {
  const [, index, revision] = /^`?(\d{1,15})\.([1-9]\d{0,14})`?$/.exec(text) ?? []
  return index === undefined ? undefined : { index: Number(index), revision: Number(revision) }
}

interface FieldRow {
  readonly read: Option["read"]
  /** On one line. */
  readonly write: (entry: Entry) => string | undefined
}

/** A folder's name may hold a line end, or end in a space, and a field can do neither. */
const writePath = (path: string | undefined): string | undefined =>
  path?.replace(/\s$/, "$&/").replaceAll("\n", "&#10;").replaceAll("\r", "&#13;")
const readPath = (text: string): string => text.replaceAll("&#10;", "\n").replaceAll("&#13;", "\r")

/** A relative path that does not climb. */
const BELOW = /^(?![~/\\]|[a-z]:|(.*[/\\])?\.\.([/\\]|$))./is

const ROWS = {
  every: {
    read: (text, moment) => Result.map(parseEvery(unquoted(text), moment.zone), (rule) => ({ rule })),
    write: ({ rule }) => rule?.text,
  },
  zone: {
    read: (text) => Result.map(parseZone(unquoted(text)), (zone) => ({ zone })),
    write: ({ zone }) => zone,
  },
  ...Record.map(OPTIONS, (option: Option): FieldRow => ({
    read: option.read,
    write: (entry) => optionText(option, entry),
  })),
  template: {
    read: (text) =>
      Result.map(matching(text, /^[^\s/]+$/, "the name of a prompt template"), (template) => ({ template })),
    write: ({ template }) => template,
  },
  continues: {
    read: (text) => Result.map(matching(text, /^\S+$/, "the id of a job"), (continues) => ({ continues })),
    write: ({ continues }) => continues,
  },
  project: {
    read: (text) =>
      Result.map(
        matching(unquoted(text), /^(~$|~?[/\\]|[a-z]:[/\\])/i, "a full path, or one that starts with ~/"),
        (path) => ({ project: readPath(path) }),
      ),
    write: ({ project }) => writePath(project),
  },
  folder: {
    read: (text) =>
      Result.map(matching(unquoted(text), BELOW, "a path from the project's root, such as packages/web"), (path) => ({
        folder: readPath(path),
      })),
    write: ({ folder }) => writePath(folder?.replace(/^[\s~"'`]/, "./$&")),
  },
  repository: {
    read: (text) =>
      MARK.test(text)
        ? Result.succeed({ repository: text })
        : Result.fail("pi-rouse writes this field. Delete the line to let the entry run in any repository."),
    write: ({ repository }) => repository,
  },
  session: {
    read: (text) => Result.map(matching(text, /^\S+$/, "a session id"), (session) => ({ session })),
    write: ({ session }) => session,
  },
  paused: {
    read: (text) => Result.succeed({ paused: /^(no|false)$/i.test(text) ? undefined : text || "by hand" }),
    write: ({ paused }) => paused && brief(paused.replaceAll("\0", ""), 300),
  },
  // An id that is mangled counts as none, and the line is given a good one.
  id: {
    read: (text) => Result.succeed(parseId(text) ?? {}),
    write: ({ index, revision }) => (revision === undefined ? undefined : `${index}.${revision}`),
  },
  runner: {
    read: (text) => Result.succeed({ runId: text || undefined }),
    write: ({ runId }) => runId,
  },
  retry: {
    read: (text) => {
      const [, tries, at = ""] = /^(\d{1,9}), next (\S+)$/.exec(text) ?? []
      const atMs = isFixed(at) ? Date.parse(at) : NaN
      return Number.isNaN(atMs)
        ? Result.fail("pi-rouse writes this field. Delete the line to start the tries afresh.")
        : Result.succeed({ retry: { tries: Number(tries), atMs } })
    },
    write: ({ retry }) => retry && `${retry.tries}, next ${iso(retry.atMs)}`,
  },
} satisfies Readonly<globalThis.Record<string, FieldRow>>

export type Field = keyof typeof ROWS
export type Fields = { readonly [F in Field]?: string | undefined }

/** In the order in which they are written. */
export const FIELDS = Struct.keys(ROWS)
const ZONE_FIRST = new Set<Field>(["zone", ...FIELDS])

export const isField = (name: string): name is Field => Object.hasOwn(ROWS, name)

export interface FieldFault {
  readonly field?: Field
  readonly cause: string
}

/** Reads fields from the plan, the tool or a command alike. The `zone` field says what local means for the others. */
export const readFields = (fields: Fields, local: Moment): Result.Result<Partial<Entry>, FieldFault> => {
  const [first, second] = WAIT_KINDS.filter((kind) => fields[kind] !== undefined)
  if (second) {
    const cause = `An entry can wait in only one way, and this has both "${first}" and "${second}". Keep one.`
    return Result.fail({ field: second, cause })
  }
  const values: Partial<Entry> = {}
  const moment = { nowMs: local.nowMs, zone: () => values.zone ?? local.zone() }
  for (const field of ZONE_FIRST) {
    const text = fields[field]
    if (text === undefined) continue
    // Backticks around a whole value are Markdown. Left in, they would make the shell run a command's output.
    const read = ROWS[field].read((inCodeSpan(text.trim()) ?? text).trim(), moment)
    if (Result.isFailure(read)) return Result.fail({ field, cause: `Bad "${field}": ${read.failure}` })
    Object.assign(values, read.success)
  }
  return Result.succeed(values)
}

/** Gives the entry a time. A repeat in `when` replaces its rule; a one-off only moves it. */
export const retimed = (entry: Entry, when: string, local: Moment): Result.Result<Entry, string> =>
  Result.map(parseWhen(when, { nowMs: local.nowMs, zone: () => entry.zone ?? local.zone() }), ({ slotMs, rule }) => ({
    ...entry,
    slotMs,
    rule: rule ?? entry.rule,
  }))

/** Checks the rules that span several fields. */
export const consistent = (entry: Entry): Result.Result<Entry, FieldFault> => {
  const bytes = Buffer.byteLength(entry.action)
  if (bytes === 0) return Result.fail({ cause: "The action after the | is empty." })
  if (bytes > MAX_ACTION_BYTES) {
    return Result.fail({
      cause: `The action has ${bytes} bytes, and the limit is 16 KB. Put it in a file, and name that.`,
    })
  }
  if (entry.model !== undefined && !entry.background) {
    return Result.fail({ field: "model", cause: `"model" needs "background": the chat keeps its own model.` })
  }
  if ((entry.times ?? 1) > 1 && !entry.rule) {
    return Result.fail({ field: "times", cause: `"times" needs a repeat, such as every 1h.` })
  }
  return Result.succeed(entry.rule?._tag === "Calendar" ? { ...entry, zone: entry.rule.zone } : entry)
}

/** Only those that the entry has. */
export const printFields = (entry: Entry): { readonly [F in Field]?: string } => {
  const fields: { [F in Field]?: string } = {}
  for (const name of FIELDS) {
    const value = ROWS[name].write(entry)
    if (value !== undefined) fields[name] = value
  }
  return fields
}

/** The fields that are of use to a reader. */
export const shownFields = (entry: Entry): Fields =>
  Struct.omit(printFields(entry), ["id", "runner", "repository", "template"])
