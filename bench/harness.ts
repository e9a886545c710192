// Times a simulated year of ten daily routines. Alone: node bench/harness.ts
import * as Effect from "effect/Effect"
import { makeHarness } from "../src/testing/index.ts"

const ROUTINES = 10
const DAYS = 365

const year = Effect.gen(function* () {
  const settings = { wakeup: { maxUnattendedRuns: 2 * ROUTINES * DAYS } }
  const harness = yield* makeHarness({ now: "2027-01-01T05:00:00Z", zone: "America/New_York", settings })
  const pi = yield* harness.start()
  for (let routine = 0; routine < ROUTINES; routine++) {
    yield* pi.tool({ action: "schedule", input: `every day ${8 + routine}:00 | Routine ${routine}` })
  }
  yield* harness.advance(`${DAYS} days`)
  return harness.deliveries.length
})

/** In milliseconds. */
export async function measureYear(): Promise<number> {
  const startMs = performance.now()
  const runs = await Effect.runPromise(Effect.scoped(year))
  if (runs !== ROUTINES * DAYS) throw new Error(`The year had ${runs} runs, not ${ROUTINES * DAYS}.`)
  return performance.now() - startMs
}

if (import.meta.main) console.log(`${Math.round(await measureYear())} ms`)
