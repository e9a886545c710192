// A cut of history changes nothing: after any record of any seed, the checkpoint restores the very same state.
import { expect, it } from "@effect/vitest"
import { Effect, HashMap, HashSet } from "effect"
import { play } from "../../sim/play.ts"
import { only } from "../../sim/Trace.ts"
import { foldAll } from "../../src/domain/history/Fold.ts"
import { checkpoint, EMPTY_HISTORY, type HistoryIndex } from "../../src/domain/history/HistoryIndex.ts"
import { toForget } from "../../src/domain/history/Retention.ts"
import { readLine } from "../../src/domain/history/Upgrade.ts"
import { DAY_MS } from "../../src/domain/Time.ts"

const withLines = (history: HistoryIndex, records: Iterable<object>) =>
  foldAll(
    history,
    [...records].flatMap((record) => readLine(JSON.stringify(record))!),
  )

/** Every query is a function of the state, so equal states give equal answers. */
const stateOf = (history: HistoryIndex): unknown =>
  JSON.parse(
    JSON.stringify(history, function (key) {
      const value = this[key]
      if (HashMap.isHashMap(value)) return Object.fromEntries(HashMap.toEntries(value) as Array<[string, unknown]>)
      if (HashSet.isHashSet(value)) return [...(value as HashSet.HashSet<string>)].sort()
      return value instanceof Map ? Object.fromEntries(value) : value
    }),
  )

it.effect("a history that is cut after every write stays the same as one that is never cut", () =>
  Effect.gen(function* () {
    for (let seed = 1; seed <= 25; seed++) {
      let [whole, cut] = [EMPTY_HISTORY, EMPTY_HISTORY]
      const writes = only(yield* play(seed), "logged")
      const later = [3, 10, 40].map(
        (days) => (history: HistoryIndex) =>
          [toForget(history, (writes.at(-1)?.wallMs ?? 0) + days * DAY_MS) ?? []].flat(),
      )
      for (const recordsFor of [
        ...writes.map(
          ({ records }) =>
            () =>
              records,
        ),
        ...later,
      ]) {
        const records = recordsFor(whole)
        whole = withLines(whole, records)
        cut = withLines(EMPTY_HISTORY, checkpoint(withLines(cut, records), 0))
        expect(stateOf(cut), `seed ${seed}`).toEqual(stateOf(whole))
      }
    }
  }),
)
