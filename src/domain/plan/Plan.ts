// Reads the plan file, as people type it, into notes and entries. Nothing is lost: printing gives the same bytes back.
import * as Result from "effect/Result"
import type { Entry } from "./Entry.ts"
import { isHead, type Item, partOf, readItem } from "./Item.ts"
import type { Moment } from "./Moment.ts"

export const PLAN_FILE = "WAKEUP.md"
export const MAX_PLAN_BYTES = 10 * 1024 * 1024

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
  /**
   * When the user last changed a note, or a line that we have yet to rewrite. Our own writes do not count, so they
   * cannot delay a typed entry.
   */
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
    if (block._tag === "Item" && !block.isDone) {
      const { entry } = block
      if (Result.isFailure(entry)) {
        const { offset, cause } = entry.failure
        problems.push({ line: line + offset, cause, text: block.lines[offset]?.trim() ?? "" })
      } else if (numbered.get(entry.success.index) === block && !block.isDraft) {
        open.push(entry.success)
      } else {
        drafts.push({ item: block, entry: entry.success })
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

const isAsTyped = (block: Block): boolean => block._tag === "Note" || (isItem(block) && (block.isDraft || !block.id))

const typedText = ({ blocks }: Plan): string => blocks.map((block) => (isAsTyped(block) ? block.text : "")).join("")

/** Whether the user has typed nothing between the two. A copy of a stored line shows only as one more draft. */
const isSameTyping = (a: Plan, b: Plan): boolean => a.drafts.length === b.drafts.length && typedText(a) === typedText(b)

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
    else if (end === undefined) yield { _tag: "Unclosed", text }
    else yield { _tag: HEADER.test(line) ? "Header" : "Note", text }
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
  const isUntouched = previous && isSameTyping(previous, plan)
  return isUntouched ? { ...plan, typedMs: Math.min(previous.typedMs, plan.typedMs) } : plan
}

export const printPlan = (plan: Plan): string => plan.bom + plan.blocks.map((block) => block.text).join("")

/** The entry with this number, open or done, if it can be read. */
export const entryAt = (plan: Plan, index: number): Entry | undefined => {
  const item = plan.numbered.get(index)
  return item && Result.getOrUndefined(item.entry)
}

/** The entry with this number, if it is among `plan.open`. */
export const openEntryAt = ({ open }: Plan, index: number): Entry | undefined =>
  open.find((entry) => entry.index === index)

/** Whether the entry is in the plan, with a line that cannot be read or has only just been typed. */
export const isBeingEdited = ({ numbered }: Plan, index: number): boolean => {
  const item = numbered.get(index)
  return item !== undefined && !item.isDone && (item.isDraft || Result.isFailure(item.entry))
}
