// Taking jobs back around later changes, by example and by property.
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { markerIn } from "./prompt.ts"
import { APP, markerWorld } from "./rig.ts"

const numbered = (count: number, line: (n: number) => string): string =>
  Array.from({ length: count }, (_, n) => `${line(n)}\n`).join("")

it.effect("undo takes the job that is named, keeps later lines, and goes back twenty jobs", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "a.ts": "" })
    const pi = yield* world.startPi()
    for (let n = 0; n < 21; n++) yield* world.type("a.ts", `${yield* world.text("a.ts")}LLM job ${n}\nf(${n})\n`)
    yield* world.type("a.ts", `mine()\n${yield* world.text("a.ts")}`)
    expect(yield* pi.command("/llmiterate undo a.ts:1")).toContain(
      "No job at a.ts:1 can be undone. Try a.ts:41, a.ts:39",
    )
    expect(yield* pi.command("/llmiterate undo a.ts:3")).toBe("Undid the job at a.ts:3, in a.ts. It was: job 1")
    expect(yield* world.text("a.ts")).toContain("mine()\ndid(job 0)\nf(0)\nLLM job 1\nf(1)\ndid(job 2)")
    for (let n = 0; n < 19; n++) yield* pi.command("/llmiterate undo")
    expect(yield* pi.command("/llmiterate undo")).toBe("There is nothing to undo.")
    yield* world.quiet
    expect(yield* world.text("a.ts")).toBe(
      `mine()\n${numbered(21, (n) => `${n ? `LLM job ${n}` : "did(job 0)"}\nf(${n})`)}`,
    )
    expect(world.jobs()).toHaveLength(21)
  }),
)

it.effect.each(["the disk fails", "the user saves"])("nothing is half undone if %s at the second file", (what) =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "b.ts": "b\n" })
    const pi = yield* world.startPi()
    world.scripts.model = (turn) =>
      Effect.tap(
        world.oblige(turn),
        world.edit(turn, "b.ts", () => "B\n"),
      )
    yield* world.type("a.ts", "LLM go\n")
    world.scripts.disk = ({ path, writes }) => {
      if (!writes || !path.endsWith("/b.ts")) return Effect.undefined
      world.scripts.disk = undefined
      return what === "the disk fails"
        ? Effect.succeed("ENOSPC")
        : Effect.as(world.save("b.ts", "B\nmine\n"), undefined)
    }
    expect(yield* pi.command("/llmiterate undo")).toMatch(/no space left|b\.ts, which was saved just now/)
    expect(yield* world.text("a.ts")).toBe("did(go)\n")
    world.scripts.disk = undefined
    expect(yield* pi.command("/llmiterate undo")).toBe("Undid the job at a.ts:1, in a.ts, b.ts. It was: go")
  }),
)

it.effect("a damaged record is set aside, and the jobs around it can be undone", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    let record = ""
    world.scripts.disk = ({ path }) => Effect.sync(() => void (record = path.endsWith("/2.json") ? path : record))
    for (const name of ["a", "b"]) yield* world.type(`${name}.ts`, "LLM go\n")
    yield* world.write(record, `{"version":1,"ed`)
    expect(yield* pi.command("/llmiterate undo")).toContain("is damaged, so it cannot be undone")
    expect(yield* pi.command("/llmiterate undo")).toBe("Undid the job at a.ts:1, in a.ts. It was: go")
  }),
)

describe("a pause in the middle of typing a marker", () => {
  const paused = Effect.fnUntraced(function* (isOver: boolean) {
    const world = yield* markerWorld({}, { "a.ts": "top()\nblock()\nend()\n", "b.ts": "b()\n" })
    world.scripts.model = (turn) =>
      markerIn(turn.text).text !== "remove the"
        ? world.oblige(turn)
        : world
            .edit(turn, "a.ts", (text) => text.replace("block()\n", ""))
            .pipe(
              Effect.andThen(world.edit(turn, "b.ts", () => "")),
              Effect.andThen(isOver ? Effect.succeed("Done.") : Effect.never),
            )
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "top()\nLLM remove the\nblock()\nend()\n")
    expect(yield* world.text("a.ts")).toBe("top()\nLLM remove the\nend()\n")
    return { world, pi }
  })

  it.effect.each([
    ["runs, and the editor reloads", false, ""],
    ["runs, and the editor does not reload", false, "block()\n"],
  ] as const)("is taken back if its job %s", ([, isOver, block]) =>
    Effect.gen(function* () {
      const { world, pi } = yield* paused(isOver)
      yield* world.type("a.ts", `top()\nLLM remove the logging\n${block}end()\n`)
      yield* world.advance("1 second")
      expect(yield* Effect.forEach(["a.ts", "b.ts"], world.text)).toEqual([
        "top()\ndid(remove the logging)\nblock()\nend()\n",
        "b()\n",
      ])
      expect(pi.screen.cards.map(({ text }) => text).join()).not.toContain("but for these")
    }),
  )

  it.effect("takes nothing back from a job that has ended", () =>
    Effect.gen(function* () {
      const { world } = yield* paused(true)
      yield* world.type("a.ts", "top()\nLLM remove the logging\nend()\n")
      expect(yield* world.read(`${APP}/b.ts`)).toBe("")
    }),
  )
})
