// Gives typed lines their number and their time, and the same ones again whenever a stale save brings a line back.
import * as Result from "effect/Result"
import { brief } from "../View.ts"
import type { Entry } from "./Entry.ts"
import { type Item, partOf, patched, renumbered } from "./Item.ts"
import { entryAt, type Plan } from "./Plan.ts"
import type { Happening } from "./Happening.ts"
import { nextIndex, rewrite } from "./Revision.ts"
import type { Situation } from "./Situation.ts"
import { SECOND_MS } from "./Time.ts"
import { markOf } from "../Fingerprint.ts"

/** How long we leave what the user typed alone, so as not to rewrite a file that they are still saving. */
export const QUIET_MS = 5 * SECOND_MS

/** A save that lies far ahead was made before the clock was set back. */
export const isQuiet = (savedMs: number, nowMs: number): boolean => Math.abs(nowMs - savedMs) >= QUIET_MS

export const freeIndex = ({ plan, past }: Pick<Situation, "plan" | "past">): number =>
  Math.max(nextIndex(plan), past.nextIndex)

/** Whether this number was still free when the editor loaded the text that it has saved. */
export const isUnseen = (plan: Plan, index: number): boolean => index >= (plan.header ?? Infinity)

/** A typed line is known by its time and its action, since the user may go on to add fields. */
const sourceOf = (item: Item): number =>
  markOf(item.lines[0]?.replace(/^\s*(\d+[.)]|[-*+])?\s*(\[.?\])?/, "").trim() ?? "")

const adopted = (item: Item, { index, slotMs, action }: Entry, atMs: number, isNew: boolean): Happening => ({
  v: 1,
  type: "adopted",
  atMs,
  index,
  slotMs,
  source: sourceOf(item),
  mark: markOf(action),
  isNew,
})

/** Items to which the user gave the next number, not knowing that we had given it out meanwhile. */
const misnumbered = ({ plan, past }: Situation): Array<Item> =>
  [...plan.numbered].flatMap(([index, item]) => {
    const issued = isUnseen(plan, index) ? past.trails.get(index)?.issued : undefined
    const mark = issued && markOf(entryAt(plan, index)?.action ?? "")
    return mark === issued?.mark || mark === past.saved.get(index)?.mark ? [] : [item]
  })

/**
 * Rewrites typed entries to the stored form. Only a new one waits for the quiet time: what shows a save to be stale is
 * its header, and our next write brings that up to date.
 */
export const adopt = (
  situation: Situation,
): { readonly plan?: Plan; readonly log?: ReadonlyArray<Happening>; readonly notices?: ReadonlyArray<string> } => {
  const { plan, past, nowMs } = situation
  const displaced = new Set(misnumbered(situation))
  const items = new Set([...displaced, ...plan.drafts.map(({ item }) => item)])
  if (items.size === 0) return {}
  const log: Array<Happening> = []
  const lines = new Map<Item, ReadonlyArray<string>>()
  const notices: Array<string> = []
  const taken = new Set<number>()
  let free = freeIndex(situation)

  const isVacant = (index: number): boolean => {
    const holder = plan.numbered.get(index)
    return holder === undefined || displaced.has(holder)
  }
  for (const item of items) {
    const entry = Result.getOrUndefined(item.entry)
    if (!entry) {
      lines.set(item, renumbered(item, free++))
      continue
    }
    const keepsNumber = plan.numbered.get(entry.index) === item && !displaced.has(item)
    const before = past.adopted
      .get(sourceOf(item))
      ?.find(
        ({ index, slotMs }) =>
          !taken.has(index) &&
          (keepsNumber ? index === entry.index : isVacant(index)) &&
          (isUnseen(plan, index) || slotMs === entry.slotMs),
      )
    if (!before && !displaced.has(item) && !isQuiet(plan.typedMs, nowMs)) continue
    const { index, slotMs } = before ?? { index: keepsNumber ? entry.index : free++, slotMs: entry.slotMs }
    taken.add(index)
    // A copied line brings its original's claim along.
    const claim = keepsNumber || entry.runner === undefined ? {} : { status: "pending" as const, runner: undefined }
    const stored = { ...entry, ...claim, index, slotMs }
    lines.set(item, patched(item, entry, stored, plan.eol))
    const remark = item.lines.slice(1).find((line) => line.trim() && partOf(line)._tag === "Note")
    if (remark && !before)
      notices.push(
        `"${brief(remark, 40)}" is a note, and not part of the prompt of #${index}. To include it, start its line with >.`,
      )
    const isSameTime = keepsNumber && past.trails.get(index)?.over.has(slotMs)
    if (!before && !isSameTime) log.push(adopted(item, stored, nowMs, !keepsNumber))
  }
  return { plan: rewrite(plan, lines), log, notices }
}

/** A request can reach a typed line by its number before the quiet time has ended, and that adopts it too. */
export const adoptedBy = ({ plan, nowMs }: Situation, written: ReadonlyArray<Entry>): Array<Happening> =>
  plan.drafts
    .filter(({ item }) => written.some(({ index }) => plan.numbered.get(index) === item))
    .map(({ item, entry }) => adopted(item, entry, nowMs, false))
