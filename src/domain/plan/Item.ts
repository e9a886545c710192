// Reads the lines of one entry as people type them: its first line, the rest of its action, its fields and its notes.
import * as Result from "effect/Result"
import { brief, isNearly } from "../Text.ts"
import type { Entry } from "./Entry.ts"
import {
  consistent,
  type EntryId,
  type Field,
  type FieldFault,
  FIELDS,
  isField,
  parseId,
  readFields,
  retimed,
} from "./Fields.ts"
import { inCodeSpan, unprotected } from "./Markdown.ts"
import type { Moment } from "./Moment.ts"
import { isLimit, OPTION_NAMES, OPTIONS } from "./Options.ts"
import { isWaitKind } from "./Wait.ts"
import { isFixed, zoneIn } from "./When.ts"

/** The lines of one entry, and what they mean. */
export interface Item {
  readonly _tag: "Item"
  /** With their line ends. */
  readonly lines: ReadonlyArray<string>
  readonly text: string
  /** Its number in the list, which a formatter may have changed. */
  readonly number: number | undefined
  readonly id: EntryId | undefined
  /** Its time, as it was written. */
  readonly when: string
  readonly isDone: boolean
  /** Not yet in the stored form: it lacks a number, or its meaning depends on when or where it is read. */
  readonly isDraft: boolean
  readonly entry: Result.Result<Entry, { readonly offset: number; readonly cause: string }>
}

/** The index of an entry that has no number yet. */
const UNNUMBERED = -1

const BULLET = "[-*+•–—]"
/** An entry's first line: a number or a checkbox, a time, a `|` and an action. */
export const HEAD = new RegExp(
  String.raw`^(?<indent>\s*)(?:${BULLET}\s*)?(?:#?(?<number>\d{1,15})(?:[.):](?=\s|\[)|\.(?=\p{L}|\d{4}-)|\)|(?=\s+\[))\s*)?(?<box>\[\s*(?:[^\s\]]\s*)?\](?!\())?(?<when>[^|]*)\|(?<action>.*)$`,
  "su",
)
const FIELD = new RegExp(
  String.raw`^(?<lead>\s*(?:${BULLET}\s*)?)[*_\x60]*(?<name>[a-z]+)[*_\x60]*\s*:(?:\*\*|__)?(?!//)(?<value>.*)$`,
  "isu",
)
/** Fields whose names also begin ordinary notes, such as "After: lunch", which must never be run as commands. */
const OPENS_PROSE = new Set<string>([
  ...OPTION_NAMES.filter((name) => OPTIONS[name].opensProse),
  "folder",
  "repository",
  "template",
])
/** Fields that a line is unlikely to resemble by chance. */
const DISTINCT = FIELDS.filter((name) => !OPENS_PROSE.has(name) && name !== "id")
const FIELD_WITHOUT_COLON = new RegExp(String.raw`^\s+${BULLET}\s*(${DISTINCT.join("|")})(?:[\s=]|$)`, "iu")
const LIMITS = OPTION_NAMES.filter(isLimit)
const NAMED_SUM = new RegExp(String.raw`^\s*(?:${BULLET}\s*)?([a-z]+)\s*[:=]?\s*\$?\d[\d.,]*\s*\$?\s*$`, "iu")
const MORE = /^\s*> ?(.*)$/s

export const withoutEnd = (line: string): string => line.slice(0, line.length - lineEnd(line).length)

export const lineEnd = (line: string): string => /\r?\n$|\r$/.exec(line.slice(-2))?.[0] ?? ""

export const matchHead = (line: string): RegExpExecArray | undefined => {
  const match = line.includes("|") ? HEAD.exec(withoutEnd(line)) : null
  return match && (match.groups?.number !== undefined || match.groups?.box !== undefined) ? match : undefined
}

export const isHead = (line: string): boolean => matchHead(line) !== undefined

type EntryLine =
  | { readonly _tag: "More"; readonly text: string }
  | { readonly _tag: "Field"; readonly name: Field; readonly value: string; readonly lead: string }
  | { readonly _tag: "Unclear"; readonly cause: string }
  | { readonly _tag: "Note" }

const NOTE: EntryLine = { _tag: "Note" }
const unclear = (cause: string): EntryLine => ({ _tag: "Unclear", cause })

/** The limit that a line such as "budget $5" or "budgte: 5" was probably meant to set. */
const limitMeantBy = (content: string): string | undefined => {
  const word = NAMED_SUM.exec(content)?.[1]?.toLowerCase()
  return word === undefined ? undefined : LIMITS.find((limit) => isNearly(word, limit))
}

/**
 * What a line below an entry's first is. A line that may be a field or a note is `Unclear`, and stops its entry: a
 * mistyped field must not let the entry fire without it, and prose that starts with "If:" must not run as a command.
 */
export const partOf = (line: string): EntryLine => {
  const content = withoutEnd(line)
  const more = MORE.exec(content)
  if (more) return { _tag: "More", text: more[1] ?? "" }

  const { lead = "", name = "", value: padded = "" } = FIELD.exec(content)?.groups ?? {}
  const field = name.toLowerCase()
  const value = padded.trim()
  // Indented, and behind a dash, as we write a field.
  const isListed = /^\s+\S/.test(lead)
  if (isListed && isField(field)) return { _tag: "Field", name: field, value, lead }

  if (field === "id" && !(lead && parseId(value))) return NOTE
  const limit = limitMeantBy(content)
  if (limit) return unclear(`Write "  - ${limit}:" to make it a field, or reword it to make it a note.`)
  if (OPENS_PROSE.has(field)) {
    if (name !== field) return NOTE
    // A formatter may have moved one of our own lines to the margin.
    const isOurs = lead.trim() !== "" && Boolean(inCodeSpan(value))
    if (!isOurs)
      return unclear(`Write "  - ${field}:" to make it a field, or begin it with a capital to make it a note.`)
  }
  if (isField(field)) {
    if (lead) return { _tag: "Field", name: field, value, lead }
    return unclear(`Indent "${name}:" to make it a field, or put a blank line above to make it a note.`)
  }
  if (isListed || DISTINCT.some((known) => !isWaitKind(known) && isNearly(field, known))) {
    return unclear(`"${brief(name, 40)}" is not a field. The fields are ${FIELDS.join(", ")}.`)
  }
  const bare = FIELD_WITHOUT_COLON.exec(content)?.[1]
  return bare ? unclear(`"${bare}" needs a colon to be a field. For a note, drop the dash.`) : NOTE
}

export const isNoteLine = (line: string): boolean => line.trim() !== "" && partOf(line)._tag === "Note"

const statusOf = (box: string | undefined): Entry["status"] | undefined => {
  const mark = box?.slice(1, -1).trim() ?? ""
  if (mark === "") return "pending"
  if (mark === "~") return "running"
  return /^[x✓✔]$/i.test(mark) ? "done" : undefined
}

/** `lines` starts with an entry's first line. */
export const readItem = (lines: ReadonlyArray<string>, moment: Moment): Item => {
  const head = matchHead(lines[0] ?? "")?.groups ?? {}
  const number = head.number === undefined ? undefined : Number(head.number)
  const status = statusOf(head.box)
  const when = head.when?.trim() ?? ""
  const parts = lines.map((line, offset) => (offset === 0 ? undefined : partOf(line)))
  const idPart = parts.find((part) => part?._tag === "Field" && part.name === "id")
  const id = idPart?._tag === "Field" ? parseId(idPart.value) : undefined
  const item = { _tag: "Item", lines, text: lines.join(""), number, id, when, isDone: status === "done" } as const
  const broken = (offset: number, cause: string): Item => ({
    ...item,
    isDraft: false,
    entry: Result.fail({ offset, cause }),
  })
  if (!status) return broken(0, `${head.box} is not a status. Use [ ], [x] or [~].`)

  const action = [head.action ?? ""]
  const fields: { [F in Field]?: string } = {}
  const offsets: { [F in Field]?: number } = {}
  for (const [offset, part] of parts.entries()) {
    if (part?._tag === "Unclear") return broken(offset, part.cause)
    if (part?._tag === "More") action.push(part.text)
    if (part?._tag !== "Field") continue
    if (part.name in fields) return broken(offset, `"${part.name}" is given twice.`)
    fields[part.name] = part.value
    offsets[part.name] = offset
  }

  const base = { index: number ?? UNNUMBERED, status, slotMs: 0, action: unprotected(action) }
  // A zone on the line says what the fields mean by a time of day too.
  const local = { nowMs: moment.nowMs, zone: () => zoneIn(when) ?? moment.zone() }
  const read = readFields(fields, local).pipe(
    Result.flatMap((values) =>
      Result.mapError(retimed({ ...base, ...values }, when, moment), (cause): FieldFault => ({ cause })),
    ),
    Result.flatMap(consistent),
  )
  if (Result.isFailure(read)) {
    const { field, cause } = read.failure
    return broken((field && offsets[field]) ?? 0, cause)
  }
  const isStored =
    number !== undefined &&
    head.box !== undefined &&
    isFixed(when) &&
    (fields.until === undefined || isFixed(fields.until)) &&
    (fields.zone !== undefined || read.success.zone === undefined)
  return { ...item, isDraft: !isStored, entry: Result.succeed(read.success) }
}
