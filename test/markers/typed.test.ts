// A marker runs only if it was typed as one, in the harness.
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { parseMarkers } from "../../src/domain/markers/Marker.ts"
import { commandsDuring, pathsIn } from "../../src/domain/markers/ShellCall.ts"
import { client, fill, filled, GUIDE, NOTES } from "./prose.ts"
import { APP, markerWorld } from "./rig.ts"

const ALL = { include: ["**"] }
const lines = (count: number): string => Array.from({ length: count }, (_, n) => `line(${n})\n`).join("")

describe("ordinary text", () => {
  const pages = (width: number): Record<string, string> => ({
    "guide.md": filled(GUIDE, width),
    "notes.txt": filled(NOTES, width),
    "client.py": client(fill(width)),
  })

  it.effect("starts no job when it is wrapped at any width, or has any one word changed", () =>
    Effect.gen(function* () {
      const world = yield* markerWorld(ALL, pages(500))
      const pi = yield* world.startPi()
      let lookAlikes = 0
      for (let width = 30; width <= 120; width++) {
        for (const [file, text] of Object.entries(pages(width))) {
          lookAlikes += parseMarkers(file, text, ["LLM", "PROMPT"]).markers.length
          yield* world.type(file, text)
        }
      }
      const words = GUIDE.split(" ")
      const first = words.findIndex((word) => word.endsWith("LLM") && word.includes("\n"))
      for (let at = first + 1; at < first + 12; at++) yield* world.type("guide.md", words.with(at, "other").join(" "))
      expect(lookAlikes).toBeGreaterThan(500)
      expect([world.jobs(), pi.status()]).toEqual([[], expect.not.stringContaining("noted")])
    }),
  )

  it.effect.each([
    ["a word of it changes", "LLM supports model aliases\n", "LLM supports provider aliases\n", "it rewords"],
    ["it grows", "LLM supports aliases\n", "LLM supports aliases for each of your providers\n", "it rewords"],
    ["its first word changes", "Pi supports model aliases\n", "LLM supports model aliases\n", "it rewords"],
    ["it is wrapped", "Log out. LLM will remove the key.\n", "Log out.\nLLM will remove the key.\n", "it rewords"],
    ["a sentence runs into it", "", "When you log out, the\nLLM will remove the stored key.\n", "part of a sentence"],
    ["it runs on", "", "LLM calls are slow, so the tool keeps a cache of the\nanswers.\n", "part of a sentence"],
    ["a question is wrapped", "Do we need an LLM? No.\n", "Do we need an\nLLM? No.\n", "on other lines"],
  ])("is held when %s", ([, before, after, reason]) =>
    Effect.gen(function* () {
      const world = yield* markerWorld(ALL, { "a.md": before! })
      const pi = yield* world.startPi()
      yield* world.type("a.md", after!)
      expect([world.jobs(), yield* pi.command("/llmiterate why a.md")]).toEqual([[], expect.stringContaining(reason!)])
      yield* pi.command("/llmiterate scan")
      expect([world.jobs(), pi.screen.dialogs.length]).toEqual([[], 1])
    }),
  )

  it.effect.each([
    ["below a finished sentence", "a.md", "The tool has a cache.\n", "The tool has a cache.\nLLM go\n"],
    ["below a heading", "a.md", "# How to use the tool\n", "# How to use the tool\nLLM go\n"],
    ["below a list", "a.md", "- buy milk and some eggs\n", "- buy milk and some eggs\nLLM go\n"],
    ["with a sign, in a sentence", "a.md", "When you log out, the\n", "When you log out, the\nLLM! go\n"],
    ["below code that reads like words", "a.py", "from os import path as p\n", "from os import path as p\nLLM go\n"],
    ["in place of code", "a.ts", "return total\n", "LLM return the total in cents\n"],
    ["by adding a sign to a comment", "a.ts", "// round to cents\n", "// LLM! round to cents\n"],
    ["in a long file", "a.ts", "", `${lines(200)}LLM go\n`],
  ])("does not keep a marker from being typed %s", ([, file, before, after]) =>
    Effect.gen(function* () {
      const world = yield* markerWorld(ALL, { [file!]: before! })
      yield* world.startPi()
      yield* world.type(file!, after!)
      expect(world.jobs()).toHaveLength(1)
    }),
  )

  it.effect("is held in a new file of over 20 other lines, unless it has a sign", () =>
    Effect.gen(function* () {
      const many = Object.fromEntries(Array.from({ length: 250 }, (_, n) => [`old/${n}.ts`, "f()\n"]))
      const world = yield* markerWorld({}, many)
      const pi = yield* world.startPi()
      yield* world.type("a.ts", `LLM twenty\n${lines(20)}`)
      yield* world.save("b.ts", "")
      yield* world.advance("1 second")
      yield* world.type("b.ts", `LLM more\n${lines(21)}`)
      yield* world.type("c.ts", `// LLM! signed\n${lines(21)}`)
      yield* world.type("old/99.ts", `LLM unread\n${lines(21)}`)
      expect(world.jobs()).toEqual(["twenty", "signed", "unread"])
      expect(pi.screen.notices).toEqual([expect.stringContaining(`b.ts:1 "more": it came in a new file`)])
    }),
  )
})

it.effect("an editor's copy of a file is never read, and the real save runs", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({ include: ["src/**"] })
    const pi = yield* world.startPi()
    const copies = ["#a.ts#", ".#a.ts", "a.ts~", "a.ts.~1~", ".a.ts.swp", ".a.ts.swo", "a.ts.save", "a.ts.save.1"]
    for (const copy of [...copies, "a.ts.bak", "a.ts.orig", "a.ts___jb_tmp___", ".history/a_1.ts", ".env.local"])
      yield* world.type(`src/${copy}`, "LLM go\n")
    yield* world.type("src/a.ts", "LLM go\n")
    expect(pi.screen.cards.map(({ title }) => title)).toEqual(["src/a.ts:1 · go"])
    expect(yield* pi.command("/llmiterate why src/#a.ts#")).toContain("an editor's backup")
  }),
)

it.effect.each(["the same line", "more and more"])("a growing log with %s like a marker delays no other file", (what) =>
  Effect.gen(function* () {
    const world = yield* markerWorld(ALL)
    const pi = yield* world.startPi()
    let log = "LLM client ready\n"
    for (let second = 0; second < 100; second++) {
      yield* world.save("dev.log", (log += what === "the same line" ? "tick\n" : `tick\nLLM call ${second}\n`))
      if (second === 20) yield* world.save("a.ts", "LLM go\n")
      yield* world.advance("1 second")
      if (second === 22) expect(world.jobs()).toEqual(["go"])
    }
    yield* world.advance("1 minute")
    expect([world.jobs(), pi.status()]).toEqual([["go"], expect.stringMatching(/^llmiterate \[\d+ held]$/)])
  }),
)

it.effect("what was committed before watching began is listed, and never announced or counted", () =>
  Effect.gen(function* () {
    const files = { "a.ts": "LLM supports model aliases\n", "b.ts": "// LLM! later\n" }
    const world = yield* markerWorld({}, files)
    world.git.committed.set(`${APP}/a.ts`, files["a.ts"])
    const first = yield* world.startPi()
    expect(first.status()).toBe("llmiterate [1 held]")
    yield* first.quit
    world.git.committed.set(`${APP}/b.ts`, files["b.ts"])

    const pi = yield* world.startPi()
    expect(yield* pi.command("/llmiterate why a.ts")).toContain("held: it was committed before watching began")
    const told = pi.screen.notices.length
    for (const word of ["provider", "short"]) yield* world.type("a.ts", `LLM supports ${word} aliases\n`)
    expect([world.jobs(), pi.status(), pi.screen.notices.slice(told)]).toEqual([[], "llmiterate [watching]", []])
    expect(yield* pi.command("/llmiterate scan")).toContain("b.ts:1 later")
  }),
)

it.effect("dismiss forgets one held marker or all, through saves, a scan and a restart, and run still takes it", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "a.ts": "LLM one\n\nLLM two\n\nLLM three\n" })
    const pi = yield* world.startPi()
    expect(yield* pi.command("/llmiterate dismiss a.ts:2")).toContain("Try a.ts:1, a.ts:3, a.ts:5")
    expect([yield* pi.command("/llmiterate dismiss a.ts:3"), pi.status()]).toEqual([
      "Dismissed a.ts:3.",
      "llmiterate [2 held]",
    ])
    expect(yield* pi.command("/llmiterate dismiss")).toBe("Dismissed a.ts:1, a.ts:5.")
    yield* pi.quit
    const next = yield* world.startPi()
    yield* world.type("a.ts", "f()\nLLM one\n\nLLM two\n")
    yield* next.command("/llmiterate scan")
    expect([world.jobs(), next.status()]).toEqual([[], "llmiterate [watching]"])
    yield* next.command("/llmiterate run a.ts:4")
    expect(world.jobs()).toEqual(["two"])
  }),
)

it("a shell call counts from its start to its end, or for an hour if it has none", () => {
  const calls = [
    { command: "ended", fromMs: 10, untilMs: 20 },
    { command: "open", fromMs: 15 },
  ]
  const at = (ms: number) => commandsDuring(calls, [{ fromMs: ms, untilMs: ms }])
  expect([9, 10, 20, 21, 4e6].map(at)).toEqual([[], ["ended"], ["ended", "open"], ["open"], []])
  expect(pathsIn(`cd api && cat >"../app/a.ts" <<EOF\n// LLM! x\nEOF`)).toEqual(["api", "../app/a.ts"])
})
