// Knows each entry by what it says, so that it gets its own number back when a formatter has renumbered the list.
import * as Result from "effect/Result"
import type { Item, Plan } from "../plan/Plan.ts"
import { renumberedLines, rewriteItems } from "../plan/PlanEdit.ts"
import type { HistoryIndex } from "../runs/HistoryIndex.ts"
import { type HistoryRecord, seenRecord, type Traits, traitsOf } from "../runs/HistoryRecord.ts"
import type { ReconcileStep, Snapshot } from "./Snapshot.ts"
import { isNewerThanSave } from "./StaleSave.ts"

/** The records of this many entries fit well within what a cut of history keeps. */
const MAX_KNOWN = 2000

interface Line {
  readonly item: Item
  readonly number: number
  readonly traits: Traits
}

/** What a line must share with a version of an entry, and whether that may be a closed entry, or one with another number. */
interface Likeness {
  readonly shares: ReadonlyArray<keyof Traits>
  /** Only its latest version counts. */
  readonly latest?: true
  readonly closed?: true
  readonly moved?: true
}

const ALL = ["mark", "time", "terms"] as const

/** The best evidence comes first. Open entries come before closed ones, so that a doubt never closes one. */
const LIKENESSES: ReadonlyArray<Likeness> = [
  { shares: ALL, latest: true, moved: true },
  { shares: ALL, moved: true },
  { shares: ["mark", "time"], moved: true },
  { shares: ["mark"] },
  { shares: ALL, closed: true, moved: true },
  { shares: ["mark", "time"], closed: true, moved: true },
  { shares: ["mark"], moved: true },
  { shares: ["mark"], closed: true },
  { shares: ["time", "terms"], moved: true },
  { shares: ["time"], closed: true },
]

const linesOf = (plan: Plan): Array<Line> =>
  plan.blocks
    .filter((block) => block._tag === "Item")
    .slice(0, MAX_KNOWN)
    .flatMap((item) =>
      item.number !== undefined && Result.isSuccess(item.entry)
        ? [{ item, number: item.number, traits: traitsOf(item.entry.success) }]
        : [],
    )

/** Whether history has this line under its number already. */
const isKnown = ({ item, number, traits }: Line, { known }: HistoryIndex): boolean => {
  const { isOpen, versions = [] } = known.get(number) ?? {}
  const shares = item.isDone ? (["mark", "time"] as const) : ALL
  return isOpen !== item.isDone && shares.every((name) => versions.at(-1)?.[name] === traits[name])
}

/** The line that each index belongs to. */
const ownersOf = (lines: ReadonlyArray<Line>, { plan, history }: Snapshot): Map<number, Line> => {
  const owners = new Map<number, Line>()
  const left = new Set(lines)
  const isNew = (index: number): boolean => isNewerThanSave(plan, index)
  const namesRunOf = ({ item }: Line, index: number): boolean => {
    const start = history.runs.get(Result.getOrUndefined(item.entry)?.runId ?? "")?.start
    return start !== undefined && "index" in start && start.index === index
  }
  // The buffer cannot have a number that we gave out after it was loaded, but it can have one that the user chose.
  const known = [...history.known]
    .filter(([index]) => !isNew(index) || !history.entries.get(index)?.issued)
    .sort(([a], [b]) => a - b)
  for (const { shares, latest, closed, moved } of LIKENESSES) {
    const keyOf = (traits: Traits): string => shares.map((name) => traits[name]).join()
    // With another action, nothing tells a cancelled entry from a new one that has landed on its number.
    const isBarred = (index: number): boolean =>
      !shares.includes("mark") && history.entries.get(index)?.lastOver?.ending === "cancelled"
    const candidates = Map.groupBy(
      known
        .filter(([index, { isOpen }]) => !owners.has(index) && (isOpen || closed) && !isBarred(index))
        .flatMap(([index, { versions }]) =>
          [...new Set(versions.slice(latest ? -1 : 0).map(keyOf))].map((key) => ({ index, key })),
        ),
      ({ key }) => key,
    )
    // A done line waits, so that it cannot take an open entry from that entry's own line.
    const waiting = [...left].filter(({ item }) => closed || !item.isDone)
    for (const [key, alike] of Map.groupBy(waiting, ({ traits }) => keyOf(traits))) {
      const indexes = candidates.get(key)?.map(({ index }) => index) ?? []
      // Lines that are alike keep their order through a formatter, though one may land on the number of another.
      const isShifted =
        moved && alike.length === indexes.length && alike.some(({ number }) => !indexes.includes(number))
      for (const mayMove of isShifted ? [true] : [false, moved]) {
        for (const line of alike.filter((one) => left.has(one))) {
          // A line with a new number is no older entry, unless it names one of that entry's runs, or is that entry to the
          // letter and was not just typed.
          const mayBe = (one: number): boolean =>
            !isNew(line.number) ||
            isNew(one) ||
            namesRunOf(line, one) ||
            (shares === ALL && (!closed || !line.item.isDraft))
          const index = indexes.find((one) => !owners.has(one) && (one === line.number || (mayMove && mayBe(one))))
          if (index === undefined) continue
          owners.set(index, line)
          left.delete(line)
        }
      }
    }
  }
  return owners
}

/** As if it had been typed with a dash, so that it is given a new number. */
const unnumberedLines = ({ lines }: Item): ReadonlyArray<string> =>
  lines.with(
    0,
    (lines[0] ?? "").replace(
      /^(\s*)\D*\d+[.):]?\s*(\[)?/,
      (_, indent: string, box?: string) => `${indent}- ${box ?? "[ ] "}`,
    ),
  )

/** Gives each entry its own number, and takes from any other line a number that has an owner or a past. */
export const restoreNumbers: ReconcileStep = (snapshot) => {
  const { plan, history } = snapshot
  const lines = linesOf(plan)
  if (lines.every((line) => isKnown(line, history) && plan.numbered.get(line.number) === line.item)) return {}
  const owners = ownersOf(lines, snapshot)
  const owned = new Set([...owners.values()].map(({ item }) => item))
  const changed = new Map<Item, ReadonlyArray<string>>()
  for (const [index, { item, number }] of owners) if (index !== number) changed.set(item, renumberedLines(item, index))
  const unclaimed = new Set(
    lines.map(({ item }) => item).filter((item) => !item.isDone && !Result.getOrUndefined(item.entry)?.runId),
  )
  for (const item of plan.blocks) {
    if (item._tag !== "Item" || item.number === undefined || owned.has(item)) continue
    const owner = owners.get(item.number)
    const hasPast = !isNewerThanSave(plan, item.number) && (history.entries.get(item.number)?.runs.length ?? 0) > 0
    // A copy below its original is given a new number anyway, once the typing is over.
    const isInTheWay = owner ? plan.numbered.get(item.number) !== owner.item : hasPast && unclaimed.has(item)
    if (isInTheWay) changed.set(item, unnumberedLines(item))
  }
  return { plan: rewriteItems(plan, changed) }
}

/** Tells history of the entries that were typed, changed or taken out by hand. The plan must be in order. */
export const seenRecords = ({ plan, history, nowMs: atMs }: Snapshot): Array<HistoryRecord> => [
  ...linesOf(plan)
    .filter((line) => !line.item.isDone && !line.item.isDraft && plan.numbered.get(line.number) === line.item)
    .filter((line) => !isKnown(line, history))
    .map(({ number, traits }) => seenRecord(number, traits, atMs)),
  ...[...history.known]
    .filter(([index, { isOpen }]) => isOpen && (plan.numbered.get(index)?.isDone ?? true))
    .map(([index]): HistoryRecord => ({ v: 1, type: "removed", atMs, index })),
]
