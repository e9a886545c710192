// The simulation's first seeds. `npm run sim -- --seed S` replays one that fails.
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { check, isViolation } from "../../sim/check/index.ts"
import { play } from "../../sim/play.ts"

const seedsUpTo = (last: number) => Array.from({ length: last }, (_, index) => index + 1)

it.effect.each(seedsUpTo(30))("seed %i keeps every promise", (seed) =>
  Effect.gen(function* () {
    expect(check(yield* play(seed)).filter(isViolation)).toEqual([])
  }),
)

it.effect("the same seed gives the same run, and another seed another", () =>
  Effect.gen(function* () {
    const seeds = seedsUpTo(4)
    const runs = Effect.forEach(seeds, (seed) => Effect.map(play(seed), (trace) => JSON.stringify(trace)))
    const first = yield* runs
    expect(yield* runs).toEqual(first)
    expect(new Set(first).size).toBe(seeds.length)
  }),
)
