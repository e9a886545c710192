// Reads the plan file, as people type it, into notes and entries. Nothing is lost: printing gives the same bytes back.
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

export const PLAN_FILE = "WAKEUP.md"
export const MAX_PLAN_BYTES = 10 * 1024 * 1024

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

/** A line of the user's, the header line that keeps the next index, or a whole code fence or comment. */
export interface Note {
  readonly _tag: "Note" | "Header" | "Unclosed"
  readonly text: string
}

export type Block = Note | Item

export interface Plan {
  readonly bom: string
  readonly blocks: ReadonlyArray<Block>
  readonly eol: string
  /** The save that relative times count from, and the zone that local ones are in. */
  readonly saved: Moment
  /** When the user last changed a note or a line that we have yet to rewrite. Our own writes do not count, so they cannot put an entry off. */
  readonly typedMs: number
  /** The next index, as the header has it. */
  readonly header: number | undefined
  /** For each index, the first item with that id or, if there is none, the first without an id that has that number. */
  readonly numbered: ReadonlyMap<number, Item>
  /** False for a plan as an earlier tool wrote it. */
  readonly hasIds: boolean
  /** The open entries that are in the stored form, and so may fire. */
  readonly open: ReadonlyArray<Entry>
  /** Open entries that wait to be rewritten: drafts, and those whose id or number another line has. */
  readonly drafts: ReadonlyArray<{ readonly item: Item; readonly entry: Entry }>
  readonly problems: ReadonlyArray<{ readonly line: number; readonly cause: string; readonly text: string }>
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

const isHead = (line: string): boolean => matchHead(line) !== undefined

type EntryLine =
  | { readonly _tag: "More"; readonly text: string }
  | { readonly _tag: "Field"; readonly name: Field; readonly value: string; readonly lead: string }
  | { readonly _tag: "Unclear"; readonly cause: string }
  | { readonly _tag: "Note" }

/** What a line below an entry's first is. */
export const partOf = (line: string): EntryLine => {
  const content = withoutEnd(line)
  const more = MORE.exec(content)
  if (more) return { _tag: "More", text: more[1] ?? "" }
  const { lead = "", name = "", value = "" } = FIELD.exec(content)?.groups ?? {}
  const field = name.toLowerCase()
  const isListed = /^\s+\S/.test(lead)
  if (field === "id" && !isListed && !(lead && parseId(value.trim()))) return { _tag: "Note" }
  // Taken for a note, a mistyped limit would let the entry run without it.
  const word = isListed && isField(field) ? undefined : NAMED_SUM.exec(content)?.[1]?.toLowerCase()
  const limit = word && LIMITS.find((known) => isNearly(word, known))
  if (limit)
    return { _tag: "Unclear", cause: `Write "  - ${limit}:" to make it a field, or reword it to make it a note.` }
  if (OPENS_PROSE.has(field) && !isListed && !(lead.trim() && name === field && inCodeSpan(value.trim()))) {
    const cause = `Write "  - ${field}:" to make it a field, or begin it with a capital to make it a note.`
    return name === field ? { _tag: "Unclear", cause } : { _tag: "Note" }
  }
  if (isField(field) && lead) return { _tag: "Field", name: field, value: value.trim(), lead }
  // Prose that starts with "If:" must not be run as a command.
  if (isField(field))
    return {
      _tag: "Unclear",
      cause: `Indent "${name}:" to make it a field, or put a blank line above to make it a note.`,
    }
  // A mistyped `every` or `if` must not let the entry fire without it.
  if (isListed || DISTINCT.some((known) => !isWaitKind(known) && isNearly(field, known))) {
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

export const HEADER = /^(\s*(?:>\s*)?N: task index, starts from )(\d{1,15})\b/i

/** A test for the line that ends the code fence or comment which `line` opens, if it opens one. */
const closerOf = (line: string): ((line: string) => boolean) | undefined => {
  const fence = /^\s*(`{3,}(?![^`]*`)|~{3,})/.exec(line)?.[1]
  if (fence) return (next) => /^(`+|~+)$/.test(next.trim()) && next.trim().startsWith(fence)
  const prose = line.includes("<!--") ? line.replace(/`[^`]*`/g, "") : ""
  return prose.lastIndexOf("<!--") > prose.lastIndexOf("-->") ? (next) => next.includes("-->") : undefined
}

/** The last line of the note that starts at `from`, or `undefined` if it is never closed. */
const noteEnd = (lines: ReadonlyArray<string>, from: number): number | undefined => {
  const closes = closerOf(lines[from] ?? "")
  if (!closes) return from
  for (let at = from + 1; at < lines.length; at++) if (closes(lines[at] ?? "")) return at
  return undefined
}

/**
 * The last line of the item at `from`. Indented lines belong to it even after a gap, as in any Markdown list. So do
 * fields that a formatter has moved to the margin for being indented too little, with what stands between.
 */
const itemEnd = (lines: ReadonlyArray<string>, from: number): number => {
  let end = from
  for (let at = from + 1; at < lines.length; at++) {
    const line = lines[at] ?? ""
    if (line.trim() === "") continue
    if (isHead(line)) break
    if (/^\s/.test(line)) {
      if (closerOf(line) && partOf(line)._tag === "Note") break
    } else {
      const { _tag } = partOf(line)
      if (_tag === "Note" || HEADER.test(line)) break
      if (at > end + 1 && _tag !== "Field") continue
    }
    end = at
  }
  return end
}

const countLines = (block: Block): number =>
  block._tag === "Item" ? block.lines.length : (block.text.match(/\r\n?|\n/g)?.length ?? 0)

export const isItem = (block: Block): block is Item => block._tag === "Item"

export const indexOf = ({ id, number }: Item): number | undefined => id?.index ?? number

const byIndex = (blocks: ReadonlyArray<Block>): Map<number, Item> => {
  const numbered = new Map<number, Item>()
  for (const item of blocks.filter(isItem)) {
    const index = indexOf(item)
    if (index === undefined) continue
    const rival = numbered.get(index)
    if (!rival || (item.id && !rival.id)) numbered.set(index, item)
  }
  return numbered
}

/** Derives everything else from the blocks. */
export const assemble = (base: Pick<Plan, "bom" | "eol" | "saved" | "typedMs">, blocks: ReadonlyArray<Block>): Plan => {
  const numbered = byIndex(blocks)
  const open: Array<Entry> = []
  const drafts: Array<Plan["drafts"][number]> = []
  const problems: Array<Plan["problems"][number]> = []
  let header: number | undefined
  let line = 1
  for (const block of blocks) {
    if (block._tag === "Header") header ??= Number(HEADER.exec(block.text)?.[2])
    if (block._tag === "Unclosed" && block.text.split(/\r\n?|\n/).some(isHead)) {
      problems.push({
        line,
        cause: "This code fence or comment is never closed, so it hides the entries below.",
        text: "",
      })
    }
    if (block._tag === "Item") {
      const { entry } = block
      if (!block.isDone) {
        if (Result.isFailure(entry)) {
          const { offset, cause } = entry.failure
          problems.push({ line: line + offset, cause, text: block.lines[offset]?.trim() ?? "" })
        } else if (numbered.get(entry.success.index) === block && !block.isDraft) open.push(entry.success)
        else drafts.push({ item: block, entry: entry.success })
      }
    }
    line += countLines(block)
  }
  return {
    bom: base.bom,
    eol: base.eol,
    saved: base.saved,
    typedMs: base.typedMs,
    blocks,
    header,
    numbered,
    hasIds: numbered.values().some(({ id }) => id !== undefined),
    open,
    drafts,
    problems,
  }
}

const typedText = (plan: Plan): string =>
  plan.blocks
    .map((block) => (block._tag === "Note" || (isItem(block) && (block.isDraft || !block.id)) ? block.text : ""))
    .join("") + plan.drafts.length

/** Items that `previous` already had are reused: that is quicker, and an `in 10m` keeps counting from its own save. */
export function* blocksIn(text: string, saved: Moment, previous?: Plan): Generator<Block> {
  const lines = text.replace(/^\ufeff/, "").match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? []
  const known = new Map<string, Item>()
  for (const block of previous?.blocks ?? []) if (block._tag === "Item") known.set(block.text, block)
  for (let from = 0; from < lines.length;) {
    const line = lines[from] ?? ""
    const startsItem = isHead(line)
    const end = startsItem ? itemEnd(lines, from) : noteEnd(lines, from)
    const own = lines.slice(from, (end ?? lines.length) + 1)
    const text = own.join("")
    const old = known.get(text)
    // Two lines that are alike must still be two items.
    known.delete(text)
    if (startsItem) yield old ?? readItem(own, saved)
    else yield { _tag: end === undefined ? "Unclosed" : HEADER.test(line) ? "Header" : "Note", text }
    from += own.length
  }
}

/** Pass `blocks` to parse a large plan in pieces, with `blocksIn`. */
export const parsePlan = (
  text: string,
  saved: Moment,
  previous?: Plan,
  blocks: ReadonlyArray<Block> = [...blocksIn(text, saved, previous)],
): Plan => {
  const bom = text.startsWith("\ufeff") ? "\ufeff" : ""
  // Prefer LF or CRLF wherever the file has one: a CR that we wrote before an LF would merge two line ends into one.
  const eol = /\r?\n/.exec(text)?.[0] ?? (text.includes("\r") ? "\r" : "\n")
  const plan = assemble({ bom, eol, saved, typedMs: saved.nowMs }, blocks)
  const isUntouched = previous && typedText(previous) === typedText(plan)
  return isUntouched ? { ...plan, typedMs: Math.min(previous.typedMs, plan.typedMs) } : plan
}

export const printPlan = (plan: Plan): string => plan.bom + plan.blocks.map((block) => block.text).join("")

/** The entry with this number, open or done, if it can be read. */
export const entryAt = (plan: Plan, index: number): Entry | undefined => {
  const item = plan.numbered.get(index)
  return item && Result.getOrUndefined(item.entry)
}

/** Whether the entry is in the plan, with a line that cannot be read or has only just been typed. */
export const isBeingEdited = ({ numbered }: Plan, index: number): boolean => {
  const item = numbered.get(index)
  return item !== undefined && !item.isDone && (item.isDraft || Result.isFailure(item.entry))
}
