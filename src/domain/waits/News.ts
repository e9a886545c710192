// What is news in a watch's output, to a model that knows an earlier one.
import type { Known } from "./Baseline.ts"
import { NEW, type Origins, originsOf, scrolledIn } from "./Compare.ts"
import { diffText, type Row, rowsOf } from "./Diff.ts"
import { inParts, type Lines, linesOf, sizeOf } from "./Lines.ts"
import { type Finding, step, type Steps } from "./WaitKind.ts"

/** A diff has at most this many lines, or parts of long ones, that are new or have gone. */
const MAX_CHANGES = 2000

const added = (lines: Lines): Finding => ({ result: "added", text: lines.join("\n") })

const rewritten = (before: Lines, after: Lines): Finding => ({
  result: "rewritten",
  text: after.join("\n"),
  isDoubtful: true,
  lostSize: sizeOf(before),
})

const newIn = (after: Lines, origins: Origins): Lines => after.filter((_, at) => origins[at] === NEW)

const sizeWith = (rows: ReadonlyArray<Row>, sign: Row["sign"]): number =>
  rows.reduce((size, row) => (row.sign === sign ? size + row.text.length : size), 0)

const changed = (rows: ReadonlyArray<Row>): Finding => {
  const lostSize = sizeWith(rows, "-")
  const hasRecovered = sizeWith(rows, "=") > sizeWith(rows, "+")
  return { result: "changed", text: diffText(rows), isDoubtful: lostSize > 0, lostSize: hasRecovered ? 0 : lostSize }
}

/** The new lines, if no others have gone but by scrolling. */
const onlyNew = (before: Lines, after: Lines, origins: Origins): Lines | undefined => {
  const fresh = newIn(after, origins)
  const kept = after.length - fresh.length
  return kept === before.length ? fresh : scrolledIn(before, after, kept)
}

export function* newsIn({ text, earlier }: Known, output: string): Steps<Finding | undefined> {
  if (text === output) return undefined
  const [before, after] = yield* step(() => [linesOf(text ?? ""), linesOf(output)] as const)
  if (text === undefined) return after.length > 0 ? { ...added(after), result: "found" } : undefined
  const origins = yield* originsOf(before, after)
  if (!origins) return rewritten(before, after)
  const fresh = yield* step(() => onlyNew(before, after, origins))
  if (fresh?.length === 0) return undefined
  if (fresh && earlier.length === 0) return added(fresh)

  const oldParts = yield* step(() => inParts(before))
  const parts = yield* step(() => inParts(after))
  const isUncut = oldParts.length === before.length && parts.length === after.length
  const partOrigins = isUncut ? origins : yield* originsOf(oldParts, parts)
  if (!partOrigins) return fresh ? added(fresh) : rewritten(before, after)
  const kept = parts.length - newIn(parts, partOrigins).length
  if (!fresh && oldParts.length - kept > MAX_CHANGES) return rewritten(before, after)

  const pasts: Array<Origins | undefined> = []
  for (const one of earlier) {
    const pastParts = yield* step(() => inParts(linesOf(one.text)))
    pasts.push(yield* originsOf(pastParts, parts))
  }
  const isBack = (at: number): boolean => pasts.some((past) => past !== undefined && past[at] !== NEW)
  const rows = yield* step(() => rowsOf(oldParts, parts, partOrigins, isBack))
  if (fresh && !rows.some(({ sign }) => sign === "=")) return added(fresh)
  const changes = rows.filter(({ sign }) => sign === "+" || sign === "-").length
  return changes > MAX_CHANGES ? rewritten(before, after) : yield* step(() => changed(rows))
}
