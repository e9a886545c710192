// What keeps markers from running up a bill, and what is left when a job is taken back.
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { SETTINGS } from "../../src/testing/index.ts"
import { APP, markerWorld } from "./rig.ts"

const limited = Effect.fnUntraced(function* (wakeup: object) {
  const world = yield* markerWorld()
  yield* world.write(SETTINGS, JSON.stringify({ llmiterate: { include: ["**/*.ts"] }, wakeup }))
  return { world, pi: yield* world.startPi() }
})

it.effect("a job that alone costs more than maxDailyUsd is stopped, and the next marker is held until run", () =>
  Effect.gen(function* () {
    const { world, pi } = yield* limited({})
    world.scripts.model = (turn) => Effect.forever(Effect.andThen(turn.spend(4), Effect.sleep("100 millis")))
    yield* world.type("a.ts", "LLM loop\nf()\nLLM queued behind it")
    yield* world.type("b.ts", "LLM next")
    expect(pi.screen.cards).toMatchObject([{ text: "one run cost $12.00, and maxDailyUsd is 10" }])
    expect([world.jobs(), pi.panel()]).toEqual([
      ["loop"],
      expect.stringContaining("have reached maxUnattendedRuns or maxDailyUsd"),
    ])
    yield* pi.command("/llmiterate run b.ts")
    expect(world.jobs()).toEqual(["loop", "next"])
  }),
)

it.effect("a program that writes a marker after each quiet time gets maxUnattendedRuns jobs a day", () =>
  Effect.gen(function* () {
    const { world } = yield* limited({ maxUnattendedRuns: 3 })
    for (const n of [1, 2, 3, 4, 5]) yield* world.type("log.ts", `LLM call ${n}`)
    yield* world.advance("1 day")
    yield* world.type("log.ts", "LLM call 6")
    expect(world.jobs()).toEqual(["call 1", "call 2", "call 3", "call 6"])
  }),
)

it.effect("a marker of more than 16 KB is held", () =>
  Effect.gen(function* () {
    const { world, pi } = yield* limited({})
    yield* world.type("log.ts", "LLM call ok\n".repeat(25_000))
    expect([world.jobs(), pi.panel()]).toEqual([[], expect.stringContaining("it is longer than 16 KB")])
  }),
)

it.effect.each(["changed", "deleted"])(
  "a job whose marker is %s is taken back, and the job before it can still be undone",
  (how) =>
    Effect.gen(function* () {
      const world = yield* markerWorld({}, { "c.ts": "c()" })
      const pi = yield* world.startPi()
      yield* world.type("a.ts", "LLM first")
      world.scripts.model = (turn) =>
        Effect.andThen(
          world.edit(turn, "c.ts", () => "half()"),
          Effect.never,
        )
      yield* world.type("b.ts", "LLM second")
      yield* how === "changed" ? world.save("b.ts", "b()") : world.files((fs) => fs.remove(`${APP}/b.ts`))
      yield* world.quiet
      expect(yield* world.text("c.ts")).toBe("c()")
      expect(yield* pi.command("/llmiterate undo")).toBe("Restored a.ts.")
    }),
)

it.effect("the card of a job that was taken back shows the edits that had to stay", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "c.ts": "c()" })
    const pi = yield* world.startPi()
    world.scripts.model = (turn) =>
      Effect.andThen(
        world.edit(turn, "c.ts", () => "half()"),
        Effect.never,
      )
    yield* world.type("b.ts", "LLM second")
    yield* world.save("c.ts", "half()\nmine()")
    yield* world.type("b.ts", "b()")
    expect(pi.screen.cards[0]?.diff).toMatch(/^c\.ts\n[^]*\+1 half\(\)/)
  }),
)
