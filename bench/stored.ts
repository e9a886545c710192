// What a heavy user has stored, made by the product itself so that it is always in today's format.
import { utimesSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { HISTORY, HOME, makeHarness } from "../src/testing/index.ts"
import { CHECKOUT, type Sandbox } from "../test/support/pi.ts"

const DAYS = 30
const ROUTINES = 25
const ANSWER = "The build is green, and two tests have become slower since yesterday. ".repeat(4)

/** Each routine runs four times a day, and nobody reads the inbox. Gives history as it was at its largest. */
const month = Effect.gen(function* () {
  const machine = yield* makeHarness({
    now: new Date(Date.now() - (DAYS + 1) * 86_400_000).toISOString(),
    settings: { wakeup: { maxUnattendedRuns: 1e6 } },
    model: () => Effect.succeed(ANSWER),
  })
  const pi = yield* machine.start()
  for (let n = 0; n < ROUTINES; n++)
    yield* pi.command(`/wakeup --background every 6h | Check the build of release ${n}`)
  yield* machine.advance(`${DAYS - 5} days`)
  let largest = ""
  for (let slot = 0; slot < 5 * 4; slot++) {
    yield* machine.advance("6 hours")
    const text = yield* machine.read(HISTORY)
    if (text.length > largest.length) largest = text
  }
  if (machine.deliveries.length < 100 * DAYS - ROUTINES) throw new Error(`Only ${machine.deliveries.length} jobs ran.`)
  return largest
})

let madeMonth: Promise<string> | undefined

/** 30 days of 100 jobs. */
export async function fillHistory(sandbox: Sandbox): Promise<void> {
  madeMonth ??= Effect.runPromise(Effect.scoped(month))
  sandbox.write(join(sandbox.agentDir, "wakeup-history.jsonl"), (await madeMonth).replaceAll(HOME, sandbox.home))
}

/** Saves a plan whose entries have no ids, long enough ago that the next Pi adopts them at once. */
export function typePlan(sandbox: Sandbox, text: string): void {
  const before = new Date(Date.now() - 60_000)
  utimesSync(sandbox.write(sandbox.planPath, text), before, before)
}

/** Has a Pi adopt them. */
export async function adopt(sandbox: Sandbox): Promise<void> {
  await sandbox.exec(sandbox.piCommand({ args: ["-p", "-e", CHECKOUT, "/wakeup resume"] }))
}
