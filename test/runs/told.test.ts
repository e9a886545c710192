// What the user is told when a limit meets a run is what then happens.
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { makeHarness, PLAN, SETTINGS } from "../../src/testing/index.ts"
import { notices } from "../wakeups/support.ts"
import { costing, runaway, worldWith } from "./support.ts"

it.effect("a held marker that cannot be put back has failed, and says why", () =>
  Effect.gen(function* () {
    const { world, pi } = yield* worldWith({ maxDailyUsd: 1 })
    world.scripts.model = Effect.fnUntraced(function* (turn) {
      yield* world.oblige(turn)
      yield* world.save("a.ts", "mine(did(work))\n")
      return yield* runaway(1).script(turn)
    })
    yield* world.type("a.ts", "LLM work\n")
    yield* world.advance("5 seconds")
    expect(pi.screen.cards).toMatchObject([
      { title: "a.ts:1 failed · work", text: expect.stringContaining("not tried again"), diff: expect.any(String) },
    ])
    expect(yield* world.text("a.ts")).toBe("mine(did(work))\n")
  }),
)

it.effect.each([() => Effect.fail("400"), () => Effect.fail("503"), runaway(10).script])(
  "a one-off whose early run by hand goes wrong keeps its time and its condition: %#",
  (model) =>
    Effect.gen(function* () {
      const { world, pi } = yield* worldWith({})
      world.scripts.model = model
      world.scripts.shell = () => Effect.succeed({ exitCode: 1, output: "" })
      yield* pi.command("/wakeup --if false in 1h | Deploy")
      yield* pi.command("/wakeup run 0")
      yield* world.advance("5 seconds")
      yield* pi.command("/wakeup resume")
      yield* world.advance("2 hours")
      expect([world.deliveries.length, notices(pi)]).toEqual([1, expect.stringContaining("and keeps its time")])
    }),
)

it.effect("a brake shows as soon as it would hold the next entry", () =>
  Effect.gen(function* () {
    const { world, pi } = yield* worldWith({ maxDailyUsd: 3 })
    world.scripts.model = costing(4)
    yield* pi.command("/wakeup in 8h | Night job")
    expect(yield* pi.command("/wakeup now | Dear")).toContain("Scheduled #1")
    expect([pi.footer(), notices(pi)]).toEqual(["wakeup held: maxDailyUsd", expect.stringContaining("are held")])
    expect(yield* pi.command("/wakeup resume 0")).toContain("/wakeup resume lifts this")
  }),
)

it.effect("a brake that a higher limit lifted does not come back with the old limit", () =>
  Effect.gen(function* () {
    const { world, pi } = yield* worldWith({})
    for (const [maxDailyUsd, usd] of [
      [10, 11],
      [20, 1],
      [10, 1],
    ] as const) {
      yield* world.write(SETTINGS, JSON.stringify({ wakeup: { maxDailyUsd } }))
      world.scripts.model = costing(usd)
      yield* pi.command("/wakeup now | Work")
      yield* world.advance("30 days")
    }
    expect(world.deliveries).toHaveLength(3)
  }),
)

it.effect("a brake that a higher limit lifted is news when it next goes on", () =>
  Effect.gen(function* () {
    const { world, pi } = yield* worldWith({})
    world.scripts.model = costing(11)
    for (const maxDailyUsd of [10, 20, 10]) {
      yield* world.write(SETTINGS, JSON.stringify({ wakeup: { maxDailyUsd } }))
      yield* pi.command("/wakeup now | Work")
      yield* world.advance("2 days")
    }
    expect(pi.screen.events.filter(({ type }) => type === "held")).toHaveLength(2)
  }),
)

it.effect("a run by hand that must wait for its project's worker says so", () =>
  Effect.gen(function* () {
    const { world, pi } = yield* worldWith({})
    world.scripts.model = () => Effect.never
    for (const when of ["now", "in 1h"]) yield* pi.command(`/wakeup --background ${when} | Work`)
    expect(yield* pi.command("/wakeup run 1")).toBe("#1 runs as soon as its project's worker is free.")
  }),
)

it.effect("a typed reminder that is held is told of once, under the number that it ends up with", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({ model: () => Effect.fail("Connection error.") })
    const pi = yield* machine.start()
    yield* pi.command("/wakeup now | First")
    const plan = yield* machine.read(PLAN)
    for (const number of [5, 6]) {
      yield* machine.write(PLAN, `${plan}${number}. [ ] 2027-03-01T10:00:00Z | Typed\n`)
      yield* machine.advance("1 second")
    }
    yield* machine.advance("10 seconds")
    expect(pi.screen.events.filter(({ text }) => text === "Typed")).toMatchObject([{ type: "due", index: 6 }])
  }),
)
