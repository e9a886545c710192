// What keeps markers from running up a bill, and what is left when a job is taken back.
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { worldWith } from "../runs/support.ts"
import { APP, markerWorld } from "./rig.ts"

it.effect("a program that writes a marker after each quiet time gets maxUnattendedRuns jobs a day", () =>
  Effect.gen(function* () {
    const { world } = yield* worldWith({ maxUnattendedRuns: 3 })
    for (const n of [1, 2, 3, 4, 5]) yield* world.type("log.ts", `LLM call ${n}`)
    yield* world.advance("1 day")
    yield* world.type("log.ts", "LLM call 6")
    expect(world.jobs()).toEqual(["call 1", "call 2", "call 3", "call 5", "call 6"])
  }),
)

it.effect("a marker of more than 16 KB is held", () =>
  Effect.gen(function* () {
    const { world, pi } = yield* worldWith({})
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
      expect(yield* pi.command("/llmiterate undo")).toBe("Undid the job at a.ts:1, in a.ts. It was: first")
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
    yield* world.save("c.ts", "mine(half())")
    yield* world.type("b.ts", "b()")
    expect(pi.screen.cards[0]?.text).toContain("but for these")
    expect(pi.screen.cards[0]?.diff).toMatch(/^c\.ts\n[^]*\+1 half\(\)/)
  }),
)

it.effect("a job's line that the user has built on is not taken for gone when the job is taken back", () =>
  Effect.gen(function* () {
    const { world, pi } = yield* worldWith({})
    world.scripts.model = (turn) =>
      world.oblige(turn).pipe(Effect.andThen(world.save("a.ts", "mine(did(go))\n")), Effect.andThen(Effect.fail("503")))
    yield* world.type("a.ts", "LLM go\n")
    expect(yield* pi.command("/llmiterate undo")).toContain("later changes overlap the job at a.ts:1")
  }),
)
