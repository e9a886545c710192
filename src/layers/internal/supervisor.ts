// Keeps background work alive: a failure is reported once, and the work is tried again after a growing pause.
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type * as Latch from "effect/Latch"
import * as Result from "effect/Result"
import { explain } from "../../domain/Text.ts"

const FIRST_PAUSE_MS = 1000
const MAX_PAUSE_MS = 5000

export interface Supervisor {
  /** Tries until it succeeds. `wake` ends a pause early. */
  readonly retry: <A, R>(work: Effect.Effect<A, Error, R>, wake?: Effect.Effect<void>) => Effect.Effect<A, never, R>
  /**
   * Runs `pass` again and again. A pass reads how things are, acts, and then rests until something may have changed.
   * The `nudge` is closed before each pass, so a change during one is never missed, and a doubled one does no harm.
   */
  readonly loop: <R>(pass: Effect.Effect<unknown, Error, R>, nudge?: Latch.Latch) => Effect.Effect<never, never, R>
  readonly isFailingWith: (problem: string) => boolean
}

export const makeSupervisor = (report: (problem: string) => Effect.Effect<void>): Supervisor => {
  /** What each piece of work is failing with. Several often share a cause, which is then reported only once. */
  const problems = new Map<object, string>()

  const isFailingWith = (problem: string): boolean => [...problems.values()].includes(problem)

  const retry: Supervisor["retry"] = Effect.fnUntraced(function* (work, wake = Effect.never) {
    const key = {}
    const tries = Effect.gen(function* () {
      for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
        const result = yield* work.pipe(
          Effect.mapError(explain),
          Effect.catchDefect((defect) =>
            Effect.fail(`pi-rouse hit a bug, and goes on: ${Cause.pretty(Cause.die(defect))}`),
          ),
          Effect.result,
        )
        if (Result.isSuccess(result)) return result.success
        const isNews = !isFailingWith(result.failure)
        problems.set(key, result.failure)
        if (isNews) yield* report(result.failure)
        yield* Effect.timeoutOption(wake, pauseMs)
      }
    })
    return yield* Effect.ensuring(
      tries,
      Effect.sync(() => problems.delete(key)),
    )
  })

  return {
    retry,
    isFailingWith,
    loop: (pass, nudge) => Effect.forever(retry(Effect.andThen(nudge?.close ?? Effect.void, pass), nudge?.await)),
  }
}
