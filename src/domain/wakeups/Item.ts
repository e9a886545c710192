// The lines of one entry in the plan: reading them as people type them, and patching only those that change.
import * as Result from "effect/Result"
import { brief } from "../View.ts"
import { checked, type Entry, type Field, FIELDS, isField, printFields, readFields, retimed } from "./Entry.ts"
import { iso } from "./Time.ts"
import { isFixed, type Moment, zoneIn } from "./When.ts"

export interface Item {
  readonly _tag: "Item"
  /** With their line ends. */
  readonly lines: ReadonlyArray<string>
  readonly text: string
  readonly number: number | undefined
  readonly isDone: boolean
  /** Not yet in the stored form: it lacks a number, or its meaning depends on when or where it is read. */
  readonly isDraft: boolean
  readonly entry: Result.Result<Entry, { readonly offset: number; readonly cause: string }>
}

/** The index of an entry that has no number yet. */
const UNNUMBERED = -1

const BULLET = "[-*+•–—]"
const HEAD = new RegExp(
  String.raw`^(?<indent>\s*)(?:${BULLET}\s*)?(?:#?(?<number>\d{1,15})(?:[.):](?=\s|\[)|\.(?=\p{L}|\d{4}-)|\)|(?=\s+\[))\s*)?(?<box>\[\s*(?:[^\s\]]\s*)?\](?!\())?(?<when>[^|]*)\|(?<action>.*)$`,
  "su",
)
/** Finding where each group is makes a match three times slower, and only a patch needs it. */
const HEAD_WITH_INDICES = new RegExp(HEAD, "dsu")
const FIELD = new RegExp(
  String.raw`^(?<lead>\s*(?:${BULLET}\s*)?)[*_\x60]*(?<name>[a-z]+)[*_\x60]*\s*:(?:\*\*|__)?(?!//)(?<value>.*)$`,
  "isu",
)
const FIELD_WITHOUT_COLON = new RegExp(String.raw`^\s+${BULLET}\s*(${FIELDS.join("|")})(?:[\s=]|$)`, "iu")
const MORE = /^\s*> ?(.*)$/s
const BOXES = { pending: "[ ]", running: "[~]", done: "[x]" } as const

const withoutEnd = (line: string): string => line.slice(0, line.length - lineEnd(line).length)

export const lineEnd = (line: string): string => /\r?\n$|\r$/.exec(line.slice(-2))?.[0] ?? ""

const matchHead = (line: string): RegExpExecArray | undefined => {
  const match = line.includes("|") ? HEAD.exec(withoutEnd(line)) : null
  return match && (match.groups?.number !== undefined || match.groups?.box !== undefined) ? match : undefined
}

export const isHead = (line: string): boolean => matchHead(line) !== undefined

type Part =
  | { readonly _tag: "More"; readonly text: string }
  | { readonly _tag: "Field"; readonly name: Field; readonly value: string; readonly lead: string }
  | { readonly _tag: "Unclear"; readonly cause: string }
  | { readonly _tag: "Note" }

const withoutOneLetter = (word: string): Array<string> => [
  word,
  ...Array.from(word, (_, at) => word.slice(0, at) + word.slice(at + 1)),
]
const NEAR_FIELDS = new Set(FIELDS.filter((name) => name !== "if").flatMap(withoutOneLetter))

/** One letter more, fewer, wrong or out of place. */
const isNearlyField = (word: string): boolean =>
  word.length < 12 && withoutOneLetter(word).some((near) => NEAR_FIELDS.has(near))

/** What a line below an entry's first is. */
export const partOf = (line: string): Part => {
  const content = withoutEnd(line)
  const more = MORE.exec(content)
  if (more) return { _tag: "More", text: more[1] ?? "" }
  const { lead = "", name = "", value = "" } = FIELD.exec(content)?.groups ?? {}
  const field = name.toLowerCase()
  if (isField(field) && lead) return { _tag: "Field", name: field, value: value.trim(), lead }
  // Prose that starts with "If:" must not be run as a command.
  if (isField(field))
    return {
      _tag: "Unclear",
      cause: `Indent "${name}:" to make it a field, or put a blank line above to make it a note.`,
    }
  // A mistyped `every` or `if` must not let the entry fire without it.
  if (/^\s+\S/.test(lead) || isNearlyField(field)) {
    return { _tag: "Unclear", cause: `"${brief(name, 40)}" is not a field. The fields are ${FIELDS.join(", ")}.` }
  }
  const bare = FIELD_WITHOUT_COLON.exec(content)?.[1]
  return bare
    ? { _tag: "Unclear", cause: `"${bare}" needs a colon to be a field. For a note, drop the dash.` }
    : { _tag: "Note" }
}

const statusOf = (box: string | undefined): Entry["status"] | undefined => {
  const mark = box?.slice(1, -1).trim() ?? ""
  return mark === "" ? "pending" : mark === "~" ? "running" : /^[x✓✔]$/i.test(mark) ? "done" : undefined
}

/** `lines` starts with one that `isHead`. */
export const readItem = (lines: ReadonlyArray<string>, moment: Moment): Item => {
  const head = matchHead(lines[0] ?? "")?.groups ?? {}
  const number = head.number === undefined ? undefined : Number(head.number)
  const status = statusOf(head.box)
  const when = head.when?.trim() ?? ""
  const item = { _tag: "Item", lines, text: lines.join(""), number, isDone: status === "done" } as const
  const broken = (offset: number, cause: string): Item => ({
    ...item,
    isDraft: false,
    entry: Result.fail({ offset, cause }),
  })
  if (!status) return broken(0, `${head.box} is not a status. Use [ ], [x] or [~].`)

  const action = [head.action ?? ""]
  const fields: { [F in Field]?: string } = {}
  const offsets: { [F in Field]?: number } = {}
  for (const [offset, line] of lines.entries()) {
    const part = offset === 0 ? undefined : partOf(line)
    if (part?._tag === "Unclear") return broken(offset, part.cause)
    if (part?._tag === "More") action.push(part.text)
    if (part?._tag !== "Field") continue
    if (part.name in fields) return broken(offset, `"${part.name}" is given twice.`)
    fields[part.name] = part.value
    offsets[part.name] = offset
  }

  const base = { index: number ?? UNNUMBERED, status, slotMs: 0, action: action.join("\n").trim() }
  // A zone on the line says what the fields mean by a time of day too.
  const local = { nowMs: moment.nowMs, zone: () => zoneIn(when) ?? moment.zone() }
  const read = readFields(fields, local).pipe(
    Result.flatMap((values) => Result.mapError(retimed({ ...base, ...values }, when, moment), (cause) => ({ cause }))),
    Result.flatMap(checked),
  )
  if (Result.isFailure(read)) {
    const field = "field" in read.failure ? read.failure.field : undefined
    return broken((field && offsets[field]) ?? 0, read.failure.cause)
  }
  const isStored =
    number !== undefined &&
    head.box !== undefined &&
    isFixed(when) &&
    (fields.until === undefined || isFixed(fields.until)) &&
    (fields.zone !== undefined || read.success.zone === undefined)
  return { ...item, isDraft: !isStored, entry: Result.succeed(read.success) }
}

const headLine = (entry: Entry): string =>
  `${entry.index}. ${BOXES[entry.status]} ${iso(entry.slotMs)} | ${entry.action.split("\n", 1)[0]}`

/** Behind `> `, so that no text in an action can become a field or an entry. */
const moreLines = (entry: Entry): ReadonlyArray<string> =>
  entry.action
    .split("\n")
    .slice(1)
    .map((line) => (line ? `   > ${line}` : "   >"))

/** The stored form, without line ends. */
export const printEntry = (entry: Entry): ReadonlyArray<string> => {
  const fields = printFields(entry)
  const fieldLines = FIELDS.flatMap((name) => (fields[name] === undefined ? [] : [`   - ${name}: ${fields[name]}`]))
  return [headLine(entry), ...moreLines(entry), ...fieldLines]
}

const replaceInHead = (line: string, group: string, text: string): string => {
  const [from, to] = HEAD_WITH_INDICES.exec(line)?.indices?.groups?.[group] ?? [0, 0]
  return line.slice(0, from) + text + line.slice(to)
}

export const renumbered = (item: Item, number: number): ReadonlyArray<string> =>
  item.lines.map((line, offset) => (offset === 0 ? replaceInHead(line, "number", String(number)) : line))

const patchHead = (item: Item, before: Entry, after: Entry): string => {
  let line = withoutEnd(item.lines[0] ?? "")
  if (item.isDraft || after.action !== before.action) return (matchHead(line)?.groups?.indent ?? "") + headLine(after)
  if (after.slotMs !== before.slotMs) line = replaceInHead(line, "when", ` ${iso(after.slotMs)} `)
  if (after.status !== before.status) line = replaceInHead(line, "box", BOXES[after.status])
  return after.index === before.index ? line : replaceInHead(line, "number", String(after.index))
}

/** The item's lines, changed to say `after`. Lines that already do stay as they were typed. */
export const patched = (item: Item, before: Entry, after: Entry, eol: string): ReadonlyArray<string> => {
  const [had, wanted] = [printFields(before), printFields(after)]
  const isReworded = after.action !== before.action
  const missing = new Set(FIELDS.filter((name) => wanted[name] !== undefined))
  const rest = item.lines.slice(1).flatMap((line) => {
    const part = partOf(line)
    if (part._tag !== "Field") return part._tag === "More" && isReworded ? [] : [line]
    missing.delete(part.name)
    const value = wanted[part.name]
    const isLoose = item.isDraft && (part.name === "until" || part.name === "every") && part.value !== value
    if (value === had[part.name] && !isLoose) return [line]
    return value === undefined ? [] : [`${part.lead}${part.name}: ${value}${lineEnd(line)}`]
  })
  const lines = [
    patchHead(item, before, after) + lineEnd(item.lines[0] ?? ""),
    ...(isReworded ? moreLines(after) : []),
    ...rest,
    ...[...missing].map((name) => `   - ${name}: ${wanted[name]}`),
  ].map((line) => (lineEnd(line) ? line : line + eol))
  // The file's last line keeps its lack of a line end.
  return lineEnd(item.text) ? lines : lines.with(-1, withoutEnd(lines.at(-1) ?? ""))
}
