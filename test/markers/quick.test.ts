// How soon a marker goes to the model, and what waits for its quiet time.
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { markerWorld } from "./rig.ts"

it.effect("a marker runs after its own quiet time, while autosave goes on elsewhere in the file", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    world.scripts.model = () => Effect.never
    yield* world.startPi()
    const startMs = world.now()
    for (let keys = 1; keys < 20; keys++) {
      yield* world.save("a.ts", `// LLM! go\nf()\n${"x".repeat(keys)}\n`)
      yield* world.advance("200 millis")
    }
    expect(world.deliveries.map(({ atMs }) => atMs - startMs)).toEqual([3000])
  }),
)

it.effect("a job's edit waits for a pause in the typing, and its next edit does not wait for its first", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    world.scripts.model = (turn) =>
      Effect.andThen(
        world.edit(turn, "a.ts", (text) => text.replace("f()", "g()")),
        world.oblige(turn),
      )
    yield* world.startPi()
    const typed = (keys: number) => `// LLM! go\nf()\n\n${"x".repeat(keys)}\n`
    for (let keys = 1; keys <= 10; keys++) {
      yield* world.save("a.ts", typed(keys))
      yield* world.advance("2900 millis")
      expect(yield* world.text("a.ts")).toBe(typed(keys))
    }
    yield* world.advance("100 millis")
    expect(yield* world.text("a.ts")).toBe("did(go)\ng()\n\nxxxxxxxxxx\n")
  }),
)

describe("a marker that looks finished", () => {
  const saved = Effect.fnUntraced(function* (line: string, settings = {}) {
    const world = yield* markerWorld(settings)
    const pi = yield* world.startPi()
    yield* world.save("a.ts", `${line}\n`)
    yield* world.advance("100 millis")
    return { world, pi }
  })

  it.effect.each([
    ["// LLM! add a test.", {}],
    ["LLM add a test.", {}],
    ["// LLM! 加一个测试。", {}],
    ["// add a test AI!", { markers: ["AI!"] }],
  ] as const)("goes at once, and writes when its quiet time is over: %s", ([line, settings]) =>
    Effect.gen(function* () {
      const { world, pi } = yield* saved(line, settings)
      yield* world.advance("2800 millis")
      expect([world.jobs().length, yield* world.text("a.ts")]).toEqual([1, `${line}\n`])
      yield* world.advance("100 millis")
      expect(yield* world.text("a.ts")).toMatch(/^did\(/)
      yield* world.advance("1 minute")
      expect([world.jobs().length, pi.screen.cards.length, pi.footer("inbox")]).toEqual([1, 1, undefined])
    }),
  )

  it.effect.each(["// LLM! add a test", "// LLM! hurry!", "// LLM a note."])("is not %s", (line) =>
    Effect.map(saved(line), ({ world }) => expect(world.jobs()).toEqual([])),
  )

  it.effect("waits if its worker has a shell, whose writes nothing can hold back", () =>
    Effect.gen(function* () {
      const { world } = yield* saved("// LLM! delete the logs.", { tools: ["read", "edit", "bash"] })
      expect(world.jobs()).toEqual([])
      yield* world.quiet
      expect(world.jobs()).toHaveLength(1)
    }),
  )

  it.effect.each(["!", "?"])("with %s is dropped with no card if it goes on, and then waits like any other", (sign) =>
    Effect.gen(function* () {
      const { world, pi } = yield* saved("f()")
      world.scripts.model = sign === "?" ? () => Effect.succeed("Because.") : world.oblige
      for (const text of ["use console.", "use console.log.", "use console.log. Twice."]) {
        yield* world.save("a.ts", `// LLM${sign} ${text}\n`)
        yield* world.advance("2 seconds")
      }
      expect([world.jobs(), pi.screen.cards]).toEqual([["use console."], []])
      yield* world.advance("1 second")
      expect(pi.screen.cards).toMatchObject([{ title: "a.ts:1 · use console.log. Twice." }])
      expect([pi.screen.events, pi.screen.notices]).toEqual([[], []])
    }),
  )

  it.effect("keeps its head start if the file is read in the middle of a save", () =>
    Effect.gen(function* () {
      const { world } = yield* saved("// LLM! go.")
      yield* world.advance("1 second")
      yield* world.save("a.ts", "")
      yield* world.advance("50 millis")
      yield* world.save("a.ts", "// LLM! go.\n")
      yield* world.quiet
      expect([world.jobs(), yield* world.text("a.ts")]).toEqual([["go."], "did(go.)\n"])
    }),
  )

  it.effect("changes nothing if its file has been emptied", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* saved("// LLM! go.")
      yield* world.save("a.ts", "")
      yield* world.advance("1 minute")
      expect([yield* world.text("a.ts"), pi.screen.cards, pi.status()]).toEqual(["", [], "llmiterate [watching]"])
    }),
  )

  it.effect("has its edit merged with what was typed elsewhere while it waited", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* saved("// LLM! go.\nf()")
      yield* world.type("a.ts", "// LLM! go.\nf()\nmine()\n")
      expect([yield* world.text("a.ts"), pi.screen.cards[0]?.tone]).toEqual(["did(go.)\nf()\nmine()\n", "success"])
    }),
  )

  it.effect("is begun again with a note that follows it", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* saved("// LLM! rename it.")
      yield* world.type("b.ts", "// LLM here too\n")
      expect(world.deliveries.map(({ text }) => text.includes("here too"))).toEqual([false, true])
      expect(pi.screen.cards).toHaveLength(1)
    }),
  )

  it.effect("changes nothing if it was the first of a flood", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* saved("// LLM! first.")
      for (let n = 0; n < 10; n++) yield* world.save(`${n}.ts`, "// LLM! more.\n")
      yield* world.advance("1 minute")
      expect([yield* world.text("a.ts"), pi.status()]).toEqual(["// LLM! first.\n", "llmiterate [11 held]"])
    }),
  )

  it.effect("changes nothing if git turns out to have brought it", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* saved("// LLM! theirs.")
      world.git.merging = true
      yield* world.advance("1 minute")
      expect([yield* world.text("a.ts"), pi.status()]).toEqual(["// LLM! theirs.\n", "llmiterate [1 held]"])
    }),
  )
})

it.effect("a small file is sent whole, and of a large one the lines round the marker", () =>
  Effect.gen(function* () {
    const lines = (count: number) => Array.from({ length: count }, (_, n) => `call(${n})\n`).join("")
    const world = yield* markerWorld({}, { "small.ts": lines(200), "large.ts": lines(2000) })
    yield* world.startPi()
    yield* world.type("small.ts", `// LLM! go\n${lines(200)}`)
    yield* world.type("large.ts", `// LLM! go\n${lines(2000)}`)
    expect(world.deliveries.map(({ text }) => text.match(/call\(/g)?.length)).toEqual([200, 20])
  }),
)

it.effect("a job that changed nothing has no tick", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "LLM go\n")
    world.scripts.model = () => Effect.succeed("No need.")
    yield* world.type("b.ts", "LLM go\n")
    expect(yield* pi.command("/wakeup history")).toMatch(/– b\.ts:1 done[^]*✓ a\.ts:1 done/)
  }),
)
