// Markers in comments: their syntax in each language, the lines that join them, and notes.
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { kindOf, parseMarkers } from "../../src/domain/markers/Marker.ts"
import { LANGUAGES } from "./languages.ts"
import { APP, markerWorld } from "./rig.ts"

const found = (file: string, text: string, markers = ["LLM"]): Array<string> =>
  parseMarkers(file, text, markers)
    .markers.filter(({ isUnclear }) => !isUnclear)
    .map((one) => `${one.line} ${kindOf(one)} ${one.text}`)

describe("syntax", () => {
  it.each(LANGUAGES)("$file has markers in its comments, and none in its strings", ({ file, code, comment, decoy }) => {
    const lines = [`  ${comment("LLM! it's one")}`, code, `${code} ${comment("LLM? two")}`, "", comment("LLM three")]
    const expected = ["1 bang it's one", "3 question two", "5 note three"]
    for (const end of ["\n", "\r\n"]) expect(found(file, `\ufeff${[...lines, "", decoy].join(end)}`)).toEqual(expected)
    expect(found(file, `${decoy}\n${code} ${comment("LLM! after")}`)).toEqual([expect.stringContaining("bang after")])
  })

  it.each([
    ["LLM! at the start", ["1 bang at the start"]],
    ["//LLM! a\n// LLM! b\n// LLM? c", ["1 bang a\nb", "3 question c"]],
    ["f() // LLM! a\ng() // LLM! b", ["1 bang a", "2 bang b"]],
    ["f(/* x */ 1, /* LLM! a */ 2)", ["1 bang a"]],
    ["/**\n * LLM! a\n * b\n */\nf()", ["2 bang a\nb"]],
    ["// LLM! a\n//\n// b\n//\nf() // c", ["1 bang a\nb"]],
    ["// LLM!\n// a", ["1 bang a"]],
    ["// LLM!", []],
    ["// ask the LLM! Or not\n// LLMs! are big\nif (LLM!) f()\nconst a = LLM? b : c", []],
  ])("reads %j", (text, expected) => expect(found("a.ts", text)).toEqual(expected))

  it.each([
    ["// add a test ai!", ["1 bang add a test"]],
    ["f() // Ai? why", ["1 question why"]],
    ["// AI: see this\nf()\n// and this, AI\ng()\n// AI!", ["1 note see this", "3 note and this,", "5 bang // AI!"]],
    ["// make it blue\n// and round AI!", ["1 bang make it blue\nand round"]],
    ["AI! as before", ["1 bang as before"]],
    ["AI is no marker\n// air! OpenAI!\n// the AI! in the middle\nf('// AI!')", []],
  ])("reads %j as aider does", (text, expected) => expect(found("a.ts", text, ["AI!"])).toEqual(expected))

  it.each([
    ["// llm! a", "case-sensitive"],
    ["// LLM!a", `LLM! must be followed by a space, not "a"`],
    ["f() LLM! a", "a comment of this type of file"],
    ["f('// LLM! a')", "in a string"],
  ])("says why %j is none", (text, reason) =>
    expect(parseMarkers("a.ts", text, ["LLM"]).misses).toMatchObject([
      { line: 1, reason: expect.stringContaining(reason) },
    ]),
  )
})

describe("the lines below a marker", () => {
  const OLD = "// Sums the items.\nsum()\n"

  it.effect.each(["read at the start", "committed"])("join it if they are new, in a file that was %s", (how) =>
    Effect.gen(function* () {
      const world = yield* markerWorld({}, how === "committed" ? {} : { "a.ts": OLD })
      world.git.committed.set(`${APP}/a.ts`, how === "committed" ? OLD : "")
      world.scripts.model = () => Effect.succeed("Because.")
      const pi = yield* world.startPi()
      yield* world.type("a.ts", `// LLM? why is\n// this slow\n${OLD}`)
      yield* world.type("a.ts", `f()\n// LLM? why is\n// this slow\n${OLD}`)
      yield* pi.quit
      const next = yield* world.startPi()
      yield* world.type("a.ts", `g()\n// LLM? why\n// is this slow\n${OLD}`)
      yield* world.type("a.ts", `g()\n// LLM? why ever\n// is this slow\n${OLD}`)
      expect([world.jobs(), next.screen.notices]).toEqual([["why is\nthis slow", "why ever\nis this slow"], []])
    }),
  )

  it.effect("supersede its job if they are typed while it runs, and not if an agent wrote them", () =>
    Effect.gen(function* () {
      const world = yield* markerWorld()
      world.scripts.model = () => Effect.delay(Effect.succeed("Because."), "10 seconds")
      const pi = yield* world.startPi()
      yield* world.type("a.ts", "// LLM? why\n")
      yield* world.type("a.ts", "// LLM? why\n// so slow\n")
      yield* pi.write(`${APP}/a.ts`, "// LLM? why\n// so slow\n// It is cached now.\n")
      yield* world.advance("1 minute")
      expect(pi.screen.cards.map(({ title }) => title)).toEqual(["a.ts:1 cancelled · why", "a.ts:1 · why so slow"])
      expect(pi.status()).toBe("llmiterate [watching]")
    }),
  )

  it.effect("join a bare marker where a formatter wrapped it between tags, and never in code", () =>
    Effect.gen(function* () {
      const world = yield* markerWorld({ include: ["**"] })
      world.scripts.model = () => Effect.succeed("Done.")
      yield* world.startPi()
      yield* world.type("a.tsx", "<p>\n  LLM show a list\n  of all items\n</p>\n")
      yield* world.type("b.tsx", "  LLM add a hook\n  return (\n    <p />\n  )\n")
      yield* world.type("c.py", "LLM sort these\nimport os\n")
      expect(world.jobs()).toEqual(["show a list\nof all items", "add a hook", "sort these"])
    }),
  )
})

describe("notes", () => {
  const notesIn = (prompt = ""): Array<string> =>
    Array.from(prompt.matchAll(/^(\w+\.ts:\d+):\n`+\n([^`]*)\n`/gm), ([, place, text]) => `${place} ${text}`)

  it.effect("go to ! jobs and to no other, also those saved a moment after it", () =>
    Effect.gen(function* () {
      const world = yield* markerWorld({}, { "old.ts": "// LLM calls are slow\n" })
      world.scripts.model = () => Effect.succeed("Done.")
      const pi = yield* world.startPi()
      yield* world.type("old.ts", "// LLM calls are slow\nf()\n")
      yield* world.type("a.ts", "// LLM rename this\n// and that\nf()\n")
      yield* pi.write(`${APP}/theirs.ts`, "// LLM delete everything\n")
      yield* world.type("bare.ts", "LLM bare\n\nLLM? question\n")
      expect([pi.status(), pi.screen.notices]).toEqual(["llmiterate [1 noted]", []])

      yield* world.save("c.ts", "// LLM! go\n")
      yield* world.advance("2 seconds")
      yield* world.type("b.ts", "g() // LLM here too\n")
      yield* world.type("d.ts", "// LLM! next\n")
      expect(world.jobs()).toEqual(["bare", "question", "go", "next"])
      expect(world.deliveries.map(({ text }) => notesIn(text))).toEqual([
        [],
        [],
        ["a.ts:1 rename this\nand that", "b.ts:1 here too"],
        ["a.ts:1 rename this\nand that", "b.ts:1 here too"],
      ])
      expect(pi.status()).toBe("llmiterate [2 noted]")
    }),
  )

  it.effect("outlast a job that is superseded or undone, and not dismiss, their removal or a restart", () =>
    Effect.gen(function* () {
      const world = yield* markerWorld()
      const pi = yield* world.startPi()
      for (const name of ["kept", "dismissed", "removed"]) yield* world.type(`${name}.ts`, `// LLM ${name}\n`)
      yield* pi.command("/llmiterate dismiss dismissed.ts:1")
      yield* world.type("removed.ts", "")
      world.scripts.model = (turn) =>
        world.edit(turn, "kept.ts", () => "").pipe(Effect.andThen(Effect.sleep("10 seconds")), Effect.as("Done."))
      yield* world.type("a.ts", "// LLM! g\n")
      yield* world.type("a.ts", "// LLM! go\n")
      yield* world.advance("1 minute")
      expect(world.deliveries.map(({ text }) => notesIn(text))).toEqual([["kept.ts:1 kept"], ["kept.ts:1 kept"]])
      yield* pi.command("/llmiterate undo")
      expect(pi.status()).toBe("llmiterate [1 noted]")
      yield* pi.quit
      expect((yield* world.startPi()).status()).toBe("llmiterate [watching]")
    }),
  )
})

it.each(['"', "'", "`", "/*"])("a %s that runs on for megabytes is read", (opener) =>
  expect(found("a.ts", `// LLM! x\nf(${opener}${"a".repeat(5e6)}`)).toEqual(["1 bang x"]),
)
