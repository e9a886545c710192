// Markers that nobody just typed are held, in the harness.
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { APP, markerWorld } from "./rig.ts"

it.effect("one that was there before stays held through saves, a cut and paste, and a restart", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "a.ts": "LLM old\n" })
    const pi = yield* world.startPi()
    expect(pi.screen.notices).toEqual([expect.stringContaining(`a.ts:1 "old": it was there before watching began`)])
    for (const text of ["f()\nLLM old\n", "f()\n", "LLM old\nf()\n"]) yield* world.type("a.ts", text)
    yield* pi.quit
    const next = yield* world.startPi()
    expect([next.status(), next.screen.notices, world.jobs()]).toEqual(["llmiterate [1 held]", [], []])
    yield* world.type("a.ts", "LLM old, reworded\nf()\n")
    expect(world.jobs()).toEqual([])
    yield* world.type("a.ts", "LLM! old, reworded\nf()\n")
    expect(world.jobs()).toEqual(["old, reworded"])
  }),
)

it.effect("one that comes back by an editor's undo or a rename is held; the same text in another file runs", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    yield* world.type("old/a.ts", "LLM go")
    yield* world.type("old/a.ts", "LLM go")
    yield* world.files((fs) => fs.rename(`${APP}/old`, `${APP}/new`))
    yield* world.quiet
    expect(yield* pi.command("/llmiterate why new/a.ts")).toBe(`new/a.ts:1 "go" held: it came back after it ran`)
    expect(world.jobs()).toEqual(["go"])
    yield* world.type("b.ts", "b()\nLLM go")
    expect(world.jobs()).toEqual(["go", "go"])
  }),
)

it.effect("one that a worker wrote is held", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    world.scripts.model = (turn) =>
      Effect.as(
        world.edit(turn, "a.ts", () => "LLM go on for ever"),
        "Done.",
      ).pipe(Effect.tap(Effect.sleep("5 seconds")))
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "LLM go")
    yield* world.advance("1 hour")
    expect(world.jobs()).toEqual(["go"])
    expect(pi.panel()).toContain("held a.ts:1 go on for ever · an agent wrote it")
  }),
)

it.effect("one is held during a merge, and when git cannot say", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    world.git.merging = true
    yield* world.type("a.ts", "LLM theirs")
    world.git.error = "dubious ownership"
    yield* world.type("b.ts", "LLM whose")
    expect(pi.panel()).toMatch(
      /theirs · a merge or rebase was under way\n.*whose · its origin is unknown: git failed: dubious ownership/,
    )
    expect(world.jobs()).toEqual([])
  }),
)

it.effect("ten at once run, and eleven are held, even across files", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    for (const count of [10, 11]) {
      for (let index = 0; index < count; index++) {
        yield* world.save(`${count}/${index}.ts`, `LLM task ${index}`)
        yield* world.advance("100 millis")
      }
      yield* world.quiet
    }
    expect([world.jobs().length, pi.status()]).toEqual([10, "llmiterate [11 held]"])
    yield* pi.command("/llmiterate scan")
    expect(pi.screen.notices.at(-1)).toBe("Scanned 21 files: 0 queued, 11 still held.")
  }),
)

it.effect("scan queues what has not run, and asks first about what git brought", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "a.ts": "LLM mine", "b.ts": "LLM theirs" })
    world.git.committed.set(`${APP}/b.ts`, "LLM theirs")
    const pi = yield* world.startPi()
    yield* pi.command("/llmiterate scan")
    expect(pi.screen.dialogs).toEqual([expect.stringMatching(/^Run 1 marker\?\nb\.ts:1 theirs\nGit brought 1/)])
    expect(world.jobs()).toEqual(["mine"])
    pi.screen.answers.push(true)
    yield* pi.command("/llmiterate scan")
    expect(world.jobs()).toEqual(["mine", "theirs"])
  }),
)

it.effect("a killed Pi's job is cut off, and its queue is held", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    world.scripts.model = () => Effect.never
    const [first, second] = [yield* world.startPi(), yield* world.startPi()]
    yield* world.type("a.ts", "LLM one\n\nLLM two")
    yield* first.kill
    yield* world.advance("2 seconds")
    expect([second.status(), world.jobs()]).toEqual(["llmiterate [1 failed · 1 held]", ["one"]])
    expect(second.screen.notices.join()).toContain(`a.ts:1 "one" was cut off`)
  }),
)

it.effect(
  "a ! that was carried out runs when it is typed again among other lines, and not when undo brings it back",
  () =>
    Effect.gen(function* () {
      const world = yield* markerWorld()
      yield* world.startPi()
      for (const text of ["a()\n// LLM! doc\nb()\nc()\n", "z()\n// LLM! doc\nb()\nc()\n"])
        yield* world.type("a.ts", text)
      expect(world.jobs()).toEqual(["doc"])
      yield* world.type("a.ts", "a()\nb()\nc()\n")
      yield* world.type("a.ts", "a()\nb()\n// LLM! doc\nc()\n")
      expect(world.jobs()).toEqual(["doc", "doc"])
    }),
)

it.effect("one whose save is heard of late still gets its quiet time", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    yield* world.startPi()
    yield* world.save("a.ts", "f()\n")
    yield* world.advance("2900 millis")
    yield* world.muteEvents(true)
    yield* world.save("a.ts", "LLM ha\n")
    yield* world.advance("1 second")
    yield* world.muteEvents(false)
    yield* world.type("a.ts", "LLM half\n")
    expect(world.jobs()).toEqual(["half"])
  }),
)
