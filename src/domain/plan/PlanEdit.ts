// Changes a plan while leaving the user's order, notes, blank lines and line ends alone.
import * as Result from "effect/Result"
import { iso } from "../Time.ts"
import type { Entry } from "./Entry.ts"
import { BOXES, fieldLine, headLine, indentFor, moreLines, printEntry, storedValue } from "./EntryLines.ts"
import { FIELDS, printFields } from "./Fields.ts"
import { HEAD, isNoteLine, type Item, lineEnd, matchHead, partOf, readItem, withoutEnd } from "./Item.ts"
import { inCodeSpan, isPlain, protectedLines } from "./Markdown.ts"
import { assemble, type Block, HEADER, isItem, type Note, parsePlan, type Plan } from "./Plan.ts"

const KEPT_DONE = 20
/** Reports where each group is. That makes a match three times slower, so reading does without. */
const HEAD_WITH_INDICES = new RegExp(HEAD, "dsu")

const TEMPLATE = `# Wakeup Plan

> Flat list of scheduled agent awakenings
> Format: \`N. [status] YYYY-MM-DDTHH:MM:SSZ | action\`
> N: task index, starts from 0
> Status: \` \` pending, \`x\` done, \`~\` in progress
> Timestamps are stored as UTC ISO 8601

---

---
`

const isBlank = (block: Block | undefined): boolean => block !== undefined && block.text.trim() === ""
const note = (text: string): Note => ({ _tag: "Note", text })

const replaceInHead = (line: string, group: string, text: string): string => {
  const [from, to] = HEAD_WITH_INDICES.exec(line)?.indices?.groups?.[group] ?? [0, 0]
  return line.slice(0, from) + text + line.slice(to)
}

/** A longer number needs the lines below it further in. */
const indented = (line: string, index: number): string =>
  line.replace(/^ +(?=\S)/, (indent) => indent.padEnd(indentFor(index).length))

/** As if it had just been typed, with a dash and no id, so that it is given a new number. */
export const asTyped = ({ lines: [head = "", ...rest] }: Item, { saved }: Plan): Item => {
  const dashed = head.replace(
    /^(\s*)[^\d[|]*\d+[.):]?\s*(\[)?/,
    (_, indent: string, box = "[ ] ") => `${indent}- ${box}`,
  )
  const isId = (line: string): boolean => {
    const part = partOf(line)
    return part._tag === "Field" && part.name === "id"
  }
  return readItem([dashed, ...rest.filter((line) => !isId(line))], saved)
}

const patchHead = (item: Item, before: Entry, after: Entry, isReworded: boolean): string => {
  let line = withoutEnd(item.lines[0] ?? "")
  if (item.isDraft || isReworded) return (matchHead(line)?.groups?.indent ?? "") + headLine(after)
  if (after.slotMs !== before.slotMs) line = replaceInHead(line, "when", ` ${iso(after.slotMs)} `)
  if (after.status !== before.status) line = replaceInHead(line, "box", BOXES[after.status])
  return after.index === item.number ? line : replaceInHead(line, "number", String(after.index))
}

/** The item's lines, changed to say `after`. Lines that already do stay as typed, unless a formatter could spoil them. */
const patchedLines = (item: Item, before: Entry, after: Entry, eol: string): ReadonlyArray<string> => {
  const had = printFields(before)
  const wanted = printFields(after)
  const typedAction = matchHead(item.lines[0] ?? "")?.groups?.action?.trim()
  const needsProtection = !isPlain(after.action) && typedAction !== protectedLines(after.action)[0]
  const isReworded = after.action !== before.action || needsProtection
  const missing = new Set(FIELDS.filter((name) => wanted[name] !== undefined))
  const rest = item.lines.slice(1).flatMap((line) => {
    const part = partOf(line)
    if (part._tag !== "Field") return part._tag === "More" && isReworded ? [] : [line]
    missing.delete(part.name)
    const value = wanted[part.name]
    // These must end up in their stored form, even if their meaning has not changed.
    const mayBeLoose = part.name === "id" || (item.isDraft && (part.name === "until" || part.name === "every"))
    const isLoose = mayBeLoose && part.value !== value
    const isSafe = isPlain(part.value) || inCodeSpan(part.value) !== undefined
    if (value === had[part.name] && !isLoose && isSafe) return [line]
    return value === undefined ? [] : [`${part.lead}${part.name}: ${storedValue(part.name, value)}${lineEnd(line)}`]
  })
  const lines = [
    patchHead(item, before, after, isReworded) + lineEnd(item.lines[0] ?? ""),
    ...(isReworded ? moreLines(after) : []),
    ...rest.map((line) => (after.index === item.number ? line : indented(line, after.index))),
    ...[...missing].map((name) => fieldLine(after, name, wanted[name] ?? "")),
  ].map((line) => (lineEnd(line) ? line : line + eol))
  // The file's last line keeps its lack of a line end.
  return lineEnd(item.text) ? lines : lines.with(-1, withoutEnd(lines.at(-1) ?? ""))
}

/** The lowest index that neither the header nor any line has used. */
export const nextIndex = (plan: Plan): number => {
  let next = plan.header ?? 0
  for (const number of plan.numbered.keys()) next = Math.max(next, number + 1)
  return next
}

/** The item, changed to say `entry`. With no item, or one that cannot be read, a new one. */
export const itemFor = (entry: Entry, item: Item | undefined, { eol, saved }: Plan): Item =>
  readItem(
    item && Result.isSuccess(item.entry)
      ? patchedLines(item, item.entry.success, entry, eol)
      : printEntry(entry).map((line) => line + eol),
    saved,
  )

/** After the last entry, else between the template's rules, else at the end, but never inside a fence left open. */
const append = (plan: Plan, items: ReadonlyArray<Item>): Plan => {
  if (plan.blocks.every(isBlank))
    return append(parsePlan(plan.bom + TEMPLATE.replaceAll("\n", plan.eol), plan.saved), items)
  const { blocks, eol } = plan
  const rules = blocks.flatMap((block, at) => (block.text.trimEnd() === "---" ? [at] : []))
  const afterLastItem = blocks.findLastIndex(isItem) + 1
  // A rule in the first line opens front matter.
  const closingRule = rules.length > 1 && rules[0] !== 0 ? rules.at(-1) : undefined
  const end = blocks.at(-1)?._tag === "Unclosed" ? blocks.length - 1 : blocks.length
  const at = afterLastItem > 0 ? afterLastItem : (closingRule ?? end)

  const before = blocks.slice(0, at)
  const last = before.at(-1)
  if (last && !lineEnd(last.text)) {
    const text = last.text + eol
    before[at - 1] = isItem(last)
      ? { ...last, text, lines: last.lines.with(-1, last.lines.at(-1) + eol) }
      : { ...last, text }
  }
  const below = afterLastItem ? undefined : blocks[at]
  // An indented line or a field below would become part of the new entry, unless a rule ends the list first.
  const wouldJoin = below && (/^\s/.test(below.text) || partOf(below.text)._tag !== "Note")
  const gap = below ? [eol, ...(wouldJoin ? [`---${eol}`] : [])].map(note) : []
  return assemble(plan, [...before, ...items, ...gap, ...blocks.slice(at)])
}

/** Puts new items in the place of old ones, and adds others. */
export const withItems = (plan: Plan, replaced: ReadonlyMap<Block, Item>, added: ReadonlyArray<Item> = []): Plan => {
  const blocks = (): Array<Block> => plan.blocks.map((block) => replaced.get(block) ?? block)
  const revised = replaced.size > 0 ? assemble(plan, blocks()) : plan
  return added.length > 0 ? append(revised, added) : revised
}

/** A copy that kept its original's id would pass for that entry once the original's line has gone. */
export const withoutCopiedIds = (plan: Plan): Plan => {
  const copies = plan.drafts.filter(({ item }) => item.id && plan.numbered.get(item.id.index) !== item)
  return withItems(plan, new Map(copies.map(({ item }) => [item, asTyped(item, plan)])))
}

/** Makes the header say `next`, adding its line above the first entry if the user's file has none. */
export const withHeader = (plan: Plan, next: number): Plan => {
  if (plan.header === next) return plan
  const at = plan.blocks.findIndex((block) => block._tag === "Header")
  const text = plan.blocks[at]?.text.replace(HEADER, (_, words: string) => `${words}${next}`)
  if (text !== undefined) return { ...plan, header: next, blocks: plan.blocks.with(at, { _tag: "Header", text }) }
  const header: Note = { _tag: "Header", text: `> N: task index, starts from ${next}${plan.eol}` }
  const firstItem = Math.max(0, plan.blocks.findIndex(isItem))
  return assemble(plan, plan.blocks.toSpliced(firstItem, 0, header, note(plan.eol)))
}

/** The done items that should go: all of them once nothing is open, and otherwise all but the newest. */
export const surplusItems = (plan: Plan, closedMs: (item: Item) => number): ReadonlyArray<Item> => {
  // A done line that we cannot read may be the user's own checklist.
  const done = plan.blocks.filter(isItem).filter((item) => item.isDone && Result.isSuccess(item.entry))
  if (plan.open.length + plan.drafts.length + plan.problems.length === 0) return done
  return done.length > KEPT_DONE ? done.sort((a, b) => closedMs(a) - closedMs(b)).slice(0, -KEPT_DONE) : []
}

/** Removes these items, but not the notes below them. */
export const withoutItems = (plan: Plan, items: ReadonlyArray<Item>): Plan => {
  if (items.length === 0) return plan
  const gone = new Set<Block>(items)
  const blocks: Array<Block> = []
  for (const [at, block] of plan.blocks.entries()) {
    if (isItem(block) && gone.has(block)) {
      const notes = block.lines.slice(1).filter(isNoteLine)
      blocks.push(...notes.map(note))
      continue
    }
    const previous = plan.blocks[at - 1]
    const doublesGap = previous !== undefined && gone.has(previous) && isBlank(block) && isBlank(blocks.at(-1))
    if (!doublesGap) blocks.push(block)
  }
  return assemble(plan, blocks)
}
