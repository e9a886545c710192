// The plan file as a list of notes and items. Parsing loses nothing: printing gives the same bytes back.
import * as Result from "effect/Result"
import type { Entry } from "./Entry.ts"
import { isHead, type Item, partOf, readItem } from "./Item.ts"
import type { Moment } from "./When.ts"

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
  /** The last save that changed a note or a draft, so that our own writes do not disturb the quiet. */
  readonly typedMs: number
  /** The next index, as the header has it. */
  readonly header: number | undefined
  /** The first item that has each number. */
  readonly numbered: ReadonlyMap<number, Item>
  /** The open entries that are in the stored form, and so may fire. */
  readonly open: ReadonlyArray<Entry>
  /** Open entries that wait to be rewritten: drafts, and those that repeat a number. */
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

/** The last line of the item at `from`. Indented lines belong to it even after a gap, as in any Markdown list. */
const itemEnd = (lines: ReadonlyArray<string>, from: number): number => {
  let end = from
  for (let at = from + 1; at < lines.length; at++) {
    const line = lines[at] ?? ""
    if (line.trim() === "") continue
    if (isHead(line)) break
    const isNote = partOf(line)._tag === "Note"
    if (!/^\s/.test(line) && (isNote || at > end + 1 || HEADER.test(line))) break
    if (isNote && closerOf(line)) break
    end = at
  }
  return end
}

const countLines = (block: Block): number =>
  block._tag === "Item" ? block.lines.length : (block.text.match(/\r\n?|\n/g)?.length ?? 0)

/** Derives everything else from the blocks. */
export const assemble = (base: Pick<Plan, "bom" | "eol" | "saved" | "typedMs">, blocks: ReadonlyArray<Block>): Plan => {
  const numbered = new Map<number, Item>()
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
      const { number, entry } = block
      const isFirst = number !== undefined && !numbered.has(number)
      if (isFirst) numbered.set(number, block)
      if (!block.isDone) {
        if (Result.isFailure(entry)) {
          const { offset, cause } = entry.failure
          problems.push({ line: line + offset, cause, text: block.lines[offset]?.trim() ?? "" })
        } else if (isFirst && !block.isDraft) open.push(entry.success)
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
    open,
    drafts,
    problems,
  }
}

const typedText = (plan: Plan): string =>
  plan.blocks
    .map((block) => (block._tag === "Note" || (block._tag === "Item" && block.isDraft) ? block.text : ""))
    .join("") + plan.drafts.length

/** Items that `previous` already had are reused: that is quicker, and an `in 10m` keeps counting from its own save. */
export function* blocksIn(text: string, saved: Moment, previous?: Plan): Generator<Block> {
  const lines = text.replace(/^\ufeff/, "").match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? []
  const known = new Map<string, Item>()
  for (const block of previous?.blocks ?? []) if (block._tag === "Item") known.set(block.text, block)
  for (let from = 0; from < lines.length;) {
    const line = lines[from] ?? ""
    const isItem = isHead(line)
    const end = isItem ? itemEnd(lines, from) : noteEnd(lines, from)
    const own = lines.slice(from, (end ?? lines.length) + 1)
    const text = own.join("")
    if (isItem) yield known.get(text) ?? readItem(own, saved)
    else yield { _tag: end === undefined ? "Unclosed" : HEADER.test(line) ? "Header" : "Note", text }
    from += own.length
  }
}

/** A caller that must not hold the thread for long gathers the `blocks` itself. */
export const parsePlan = (
  text: string,
  saved: Moment,
  previous?: Plan,
  blocks: ReadonlyArray<Block> = [...blocksIn(text, saved, previous)],
): Plan => {
  const bom = text.startsWith("\ufeff") ? "\ufeff" : ""
  // A stray CR does not make it a file of CRs: ours could pair up with the LF of a blank line.
  const eol = /\r?\n/.exec(text)?.[0] ?? (text.includes("\r") ? "\r" : "\n")
  const plan = assemble({ bom, eol, saved, typedMs: saved.nowMs }, blocks)
  const isUntouched = previous && plan.drafts.length > 0 && typedText(previous) === typedText(plan)
  return isUntouched ? { ...plan, typedMs: Math.min(previous.typedMs, plan.typedMs) } : plan
}

export const printPlan = (plan: Plan): string => plan.bom + plan.blocks.map((block) => block.text).join("")

/** The entry with this number, open or done, if it can be read. */
export const entryAt = (plan: Plan, index: number): Entry | undefined => {
  const item = plan.numbered.get(index)
  return item && Result.getOrUndefined(item.entry)
}
