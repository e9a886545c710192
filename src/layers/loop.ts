// The shape of every background loop here: look at how things are, act, and rest until something may have changed.
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type * as Latch from "effect/Latch"
import { PiHost } from "../services/PiHost.ts"
import { explain } from "./files.ts"

/** What ends the rest after a pass, besides a nudge. */
export interface Rest {
  readonly until: Effect.Effect<void>
}

/** How long anything that failed rests before it is tried again. */
export const RETRY_MS = 5000

export const UNTIL_NUDGED: Rest = { until: Effect.never }
export const UNTIL_RETRY: Rest = { until: Effect.sleep(RETRY_MS) }

/** Starts with the first nudge. A pass that fails is tried again, and its error is shown once however long it lasts. */
export const loop = Effect.fnUntraced(function* <R>(
  nudge: Latch.Latch,
  pass: Effect.Effect<Rest, { readonly message: string }, R>,
) {
  const host = yield* PiHost
  let shown: string | undefined
  const complain = (message: string): Effect.Effect<Rest> => {
    const isNews = message !== shown
    shown = message
    return Effect.as(isNews ? host.notify(message, "error") : Effect.void, UNTIL_RETRY)
  }

  yield* nudge.await
  while (true) {
    yield* nudge.close
    const { until } = yield* pass.pipe(
      Effect.tap(() => Effect.sync(() => (shown = undefined))),
      Effect.catch((error) => complain(explain(error))),
      Effect.catchDefect((defect) => complain(`pi-rouse hit a bug, and goes on: ${Cause.pretty(Cause.die(defect))}`)),
    )
    yield* Effect.raceFirst(nudge.await, until)
  }
})
