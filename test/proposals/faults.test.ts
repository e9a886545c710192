// A fault at each write of keep and of undo leaves all of the change or none.
import { expect, it } from "@effect/vitest"
import { Effect, Random } from "effect"
import type { DiskScript } from "../../src/testing/index.ts"
import { everything, proposed } from "./rig.ts"

const SEEDS = [0, 1]
const FAULTS = { "a kill": "kill", "a disk that is full": "ENOSPC", "one error": "EIO" } as const

for (const verb of ["keep", "undo"]) {
  it.effect.each(Object.keys(FAULTS) as Array<keyof typeof FAULTS>)(
    `%s at any step of ${verb} leaves all of it or none`,
    (fault) =>
      Effect.gen(function* () {
        const outcomes = new Set<string>()
        const attempt = Effect.fnUntraced(function* (seed: number, disk?: DiskScript) {
          const { machine, wakeup, pi } = yield* Random.withSeed(proposed(), seed)
          if (verb === "undo") yield* wakeup("keep 0")
          const before = yield* everything(machine)
          machine.scripts.disk = disk
          yield* machine.fork(wakeup(`${verb} 0`))
          machine.scripts.disk = undefined
          yield* pi.quit
          const next = yield* machine.start()
          const { proposal } = JSON.parse(yield* next.command("/wakeup history --json")).runs[0]
          return { before, after: yield* everything(machine), isDone: proposal === (verb === "keep" ? "kept" : "open") }
        }, Effect.scoped)

        for (const seed of SEEDS) {
          let steps = 0
          const whole = yield* attempt(seed, ({ writes }) => Effect.sync(() => void (steps += Number(writes))))
          for (let step = 0; step < steps; step++) {
            let count = 0
            const isHit = () => (fault === "a disk that is full" ? count++ >= step : count++ === step)
            const { before, after, isDone } = yield* attempt(seed, ({ writes }) =>
              Effect.succeed(writes && isHit() ? FAULTS[fault] : undefined),
            )
            expect(after, `seed ${seed}, step ${step}`).toEqual(isDone ? whole.after : before)
            outcomes.add(String(isDone))
          }
        }
        expect(outcomes.size).toBe(2)
      }),
  )
}
