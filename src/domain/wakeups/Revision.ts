// Changes a plan while leaving the user's order, notes, blank lines and line ends alone.
import * as Result from "effect/Result"
import type { Entry } from "./Entry.ts"
import { type Item, lineEnd, partOf, patched, printEntry, readItem } from "./Item.ts"
import { assemble, type Block, HEADER, type Note, parsePlan, type Plan } from "./Plan.ts"

const KEPT_DONE = 20

const TEMPLATE = `# Wakeup Plan

> Flat list of scheduled agent awakenings
> Format: \`N. [status] YYYY-MM-DDTHH:MM:SSZ | action\`
> N: task index, starts from 0
> Status: \` \` pending, \`x\` done, \`~\` in progress
> Timestamps are stored as UTC ISO 8601

---

---
`

const isItem = (block: Block): block is Item => block._tag === "Item"
const isBlank = (block: Block | undefined): boolean => block !== undefined && block.text.trim() === ""
const note = (text: string): Note => ({ _tag: "Note", text })

/** The lowest index that neither the header nor any line has used. */
export const nextIndex = (plan: Plan): number => {
  let next = plan.header ?? 0
  for (const number of plan.numbered.keys()) next = Math.max(next, number + 1)
  return next
}

/** Gives these items new lines. */
export const rewrite = (plan: Plan, lines: ReadonlyMap<Item, ReadonlyArray<string>>): Plan => {
  if (lines.size === 0) return plan
  const blocks = plan.blocks.map((block) => {
    const own = isItem(block) && lines.get(block)
    return own ? readItem(own, plan.saved) : block
  })
  return assemble(plan, blocks)
}

/** After the last entry, else between the template's rules, else at the end, but never inside a fence left open. */
const append = (plan: Plan, items: ReadonlyArray<Item>): Plan => {
  if (plan.blocks.every(isBlank))
    return append(parsePlan(plan.bom + TEMPLATE.replaceAll("\n", plan.eol), plan.saved), items)
  const { blocks, eol } = plan
  const rules = blocks.flatMap((block, at) => (block.text.trimEnd() === "---" ? [at] : []))
  const afterLastItem = blocks.findLastIndex(isItem) + 1
  const closingRule = rules.length > 1 && rules[0] !== 0 ? rules.at(-1) : undefined
  const at = afterLastItem || (closingRule ?? blocks.length - (blocks.at(-1)?._tag === "Unclosed" ? 1 : 0))

  const before = blocks.slice(0, at)
  const last = before.at(-1)
  if (last && !lineEnd(last.text)) {
    const text = last.text + eol
    before[at - 1] = isItem(last)
      ? { ...last, text, lines: last.lines.with(-1, last.lines.at(-1) + eol) }
      : { ...last, text }
  }
  const below = afterLastItem ? undefined : blocks[at]
  // An indented line below would become part of the new entry, unless a rule ends the list first.
  const gap = below ? [eol, ...(/^\s/.test(below.text) ? [`---${eol}`] : [])].map(note) : []
  return assemble(plan, [...before, ...items, ...gap, ...blocks.slice(at)])
}

/** Writes each entry over the one with its index, or adds it. */
export const put = (plan: Plan, entries: ReadonlyArray<Entry>): Plan => {
  const changed = new Map<Item, ReadonlyArray<string>>()
  const added: Array<Item> = []
  for (const entry of entries) {
    const item = plan.numbered.get(entry.index)
    if (item && Result.isSuccess(item.entry)) changed.set(item, patched(item, item.entry.success, entry, plan.eol))
    else
      added.push(
        readItem(
          printEntry(entry).map((line) => line + plan.eol),
          plan.saved,
        ),
      )
  }
  const revised = rewrite(plan, changed)
  return added.length > 0 ? append(revised, added) : revised
}

/** Makes the header say `next`, adding its line above the first entry if the user's file has none. */
export const withHeader = (plan: Plan, next: number): Plan => {
  if (plan.header === next) return plan
  const at = plan.blocks.findIndex((block) => block._tag === "Header")
  const text = plan.blocks[at]?.text.replace(HEADER, `$1${next}`)
  if (text !== undefined) return { ...plan, header: next, blocks: plan.blocks.with(at, { _tag: "Header", text }) }
  const header: Note = { _tag: "Header", text: `> N: task index, starts from ${next}${plan.eol}` }
  return assemble(plan, plan.blocks.toSpliced(Math.max(0, plan.blocks.findIndex(isItem)), 0, header, note(plan.eol)))
}

/** The done items that should go: all of them once nothing is open, and otherwise all but the newest. */
export const surplus = (plan: Plan, closedMs: (item: Item) => number): ReadonlyArray<Item> => {
  // A done line that we cannot read may be the user's own checklist.
  const done = plan.blocks.filter(isItem).filter((item) => item.isDone && Result.isSuccess(item.entry))
  if (plan.open.length + plan.drafts.length + plan.problems.length === 0) return done
  return done.length > KEPT_DONE ? done.sort((a, b) => closedMs(a) - closedMs(b)).slice(0, -KEPT_DONE) : []
}

/** Removes these items, but not the notes below them. */
export const without = (plan: Plan, items: ReadonlyArray<Item>): Plan => {
  if (items.length === 0) return plan
  const gone = new Set<Block>(items)
  const blocks: Array<Block> = []
  for (const [at, block] of plan.blocks.entries()) {
    const previous = plan.blocks[at - 1]
    if (isItem(block) && gone.has(block)) {
      for (const line of block.lines.slice(1)) if (line.trim() && partOf(line)._tag === "Note") blocks.push(note(line))
    } else if (!(isBlank(block) && isBlank(blocks.at(-1)) && previous && gone.has(previous))) blocks.push(block)
  }
  return assemble(plan, blocks)
}
