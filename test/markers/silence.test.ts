// No marker is passed over in silence: it runs, it is held as unclear, or it is told as a near miss.
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { kindOf, parseMarkers } from "../../src/domain/markers/Marker.ts"
import { attemptsIn } from "../../src/domain/markers/NearMiss.ts"
import { APP, markerWorld } from "./rig.ts"

const ALL = { include: ["**"] }

const fates = (file: string, text: string): Array<string> => {
  const { markers, misses } = parseMarkers(file, text, ["LLM", "PROMPT"])
  return [
    ...markers.map((one) => `${one.isUnclear ? "unclear" : kindOf(one)} ${one.text}`),
    ...attemptsIn(misses).map(() => "told"),
  ]
}

describe("a comment", () => {
  it.each([
    "{# @ #}",
    "{#- @ -#}",
    "{% comment %}@{% endcomment %}",
    "{% # @ %}",
    "{{! @ }}",
    "{{!-- @ --}}",
    "{{-- @ --}}",
    "{{- /* @ */ -}}",
    "<%# @ %>",
    "<%-- @ --%>",
    "<#-- @ -->",
    "{* @ *}",
  ])("of a template, %s, counts in any type of text", (form) => {
    for (const file of ["a.html", "a.j2", "a.yaml", "a.sql", "a.md", "a.xml", "a.blade.php"])
      expect(fates(file, `<p>${form.replace("@", "LLM! go")}</p>`)).toEqual(["bang go"])
  })

  it.each([
    ["a.cshtml", "<p>@* LLM! go *@</p>"],
    ["a.py", "import os  # noqa: F401  # LLM! go"],
    ["a.ts", "f() // eslint-disable-line // LLM! go"],
    ["a.ts", "f() // old /* LLM! go */"],
    ["a.html", "<p>Reads src/*.ts</p>\n<!-- LLM! go -->\n<style>/* a */</style>"],
    ["a.tsx", "<p>Reads **/*.ts</p>\n{/* LLM! go */}"],
    ["a.svelte", "{#if a}\n<!-- LLM! go -->\n{/if}"],
    ["a.unheard-of", "x := 1 (* LLM! go *)"],
    ["a.unheard-of", "x = 1 -- LLM! go"],
    ["a.js", "f(a/* LLM! go */)"],
    ["a.m", "x = 1 % LLM! go"],
    ["a.rst", ".. LLM! go"],
    ["a.bat", "REM LLM! go"],
  ])("in %s is found in %j", (file, text) => expect(fates(file, text)).toEqual(["bang go"]))

  it("after another leaves the first out of the marker", () =>
    expect(parseMarkers("a.py", "f()  # noqa  # LLM! a # b", ["LLM"]).markers).toMatchObject([
      { text: "a # b", source: ["# LLM! a # b"] },
    ]))

  it.each([
    ["a.ts", "# LLM! go"],
    ["a.ts", "sql(`\n  select 1 -- LLM! go\n`)"],
    ["a.py", 's = """\n# LLM! go\n"""'],
    ["a.sh", "cat <<'end'\n# LLM! go\nend"],
    ["a.md", "- LLM! go"],
  ])("in %s is unclear in %j", (file, text) => expect(fates(file, text)).toEqual(["unclear go"]))

  it.effect("that is unclear is held, and runs when it is asked for or mended", () =>
    Effect.gen(function* () {
      const world = yield* markerWorld()
      const pi = yield* world.startPi()
      yield* world.type("a.ts", "# LLM! mend me\n")
      yield* world.type("b.ts", "sql(`\n-- LLM! ask for me\n`)\n")
      expect(world.jobs()).toEqual([])
      expect(pi.screen.notices).toEqual(Array(2).fill(expect.stringContaining("it may be in a string")))
      yield* world.type("a.ts", "// LLM! mend me\n")
      yield* pi.command("/llmiterate run b.ts:2")
      yield* world.quiet
      expect(world.jobs()).toEqual(["mend me", "ask for me"])
    }),
  )

  it.effect("that an open quote above makes unclear for a while is neither announced nor run again", () =>
    Effect.gen(function* () {
      const world = yield* markerWorld()
      world.scripts.model = () => Effect.succeed("Because.")
      const pi = yield* world.startPi()
      for (const line of ["f()", "f(`"]) yield* world.type("a.ts", `${line}\n// LLM? why\ng()\n`)
      expect(pi.screen.notices).toEqual([])
      yield* world.type("a.ts", "f(``)\n// LLM? why\ng()\n")
      expect(world.jobs()).toEqual(["why"])
    }),
  )

  it.effect("that is unclear is asked about by scan", () =>
    Effect.gen(function* () {
      const world = yield* markerWorld({}, { "a.ts": "s = `\n// LLM! a fixture\n`\n" })
      const pi = yield* world.startPi()
      yield* pi.command("/llmiterate scan")
      expect([world.jobs(), pi.screen.dialogs.length]).toEqual([[], 1])
    }),
  )
})

describe("a near miss", () => {
  it.each([
    ["a.ts", "// llm! go"],
    ["a.ts", "// Llm? why so"],
    ["a.ts", "// TODO LLM! go"],
    ["a.ts", "// make it blue LLM!"],
    ["a.ts", "// make it blue llm!"],
    ["a.ts", "// why so LLM?"],
    ["a.ts", "// LLM!go"],
    ["a.ts", "// LLM!"],
    ["a.ts", "f() LLM! go"],
    ["a.ts", "llm! go"],
    ["a.ts", "f('// LLM! go')"],
    ["a.ts", '// Write "a // LLM! go" to ask.'],
    ["script", "echo ${#ITEMS}\necho 'a # LLM! go'"],
    ["a.md", "```\n// LLM! go\n```"],
    ["a.ipynb", '  "# LLM! go\\n",'],
    ["a.ipynb", '  "LLM? why so"'],
  ])("in %s is %j", (file, text) => expect(fates(file, text)).toEqual(["told"]))

  it.each([
    ["a.ts", "send(prompt!, llm!.name, PROMPT! + a, PROMPT! as string)"],
    ["a.ts", "prompt?: string\n// prompt?: string\nconst a = prompt!\nconst b = LLM? c : d"],
    ["a.ts", "// What is the prompt?\n// LLM: the model\n// llm calls are slow"],
    ["a.md", "Do we need an LLM? No.\nWrite `LLM!` to ask."],
  ])("in %s is not %j", (file, text) => expect(fates(file, text)).toEqual([]))

  it.effect("is told once, through more typing, its removal and return, and a restart", () =>
    Effect.gen(function* () {
      const world = yield* markerWorld()
      const pi = yield* world.startPi()
      for (const text of ["// llm! go", "f()\n// llm! go on", "", "// llm! go"]) yield* world.type("a.ts", text)
      expect(pi.screen.notices).toEqual([
        `a.ts:1 is not a marker: markers are case-sensitive: write LLM. Start a comment or a line with "LLM! your request".`,
      ])
      yield* pi.quit
      const next = yield* world.startPi()
      yield* world.type("a.ts", "g()\n// llm! go")
      expect([world.jobs(), next.screen.notices]).toEqual([[], []])
    }),
  )

  it.effect.each(["// llm! go on", "// TODO LLM! go on", "// go on LLM!", "f() LLM! go on"])(
    "runs once %s is mended",
    (typed) =>
      Effect.gen(function* () {
        const world = yield* markerWorld()
        const pi = yield* world.startPi()
        yield* world.type("a.ts", typed)
        yield* world.type("a.ts", "// LLM! go on")
        expect([world.jobs(), pi.screen.notices.length]).toEqual([["go on"], 1])
      }),
  )

  it.effect("in a notebook is told with where a marker works", () =>
    Effect.gen(function* () {
      const notebook = (...source: Array<string>): string => JSON.stringify({ cells: [{ source }] }, undefined, 1)
      const world = yield* markerWorld(ALL, { "a.ipynb": notebook("f()") })
      const pi = yield* world.startPi()
      yield* world.type("a.ipynb", notebook("# LLM! plot it"))
      yield* world.type("a.ipynb", notebook("# LLM! plot it\n", "f()"))
      expect([world.jobs(), pi.screen.notices]).toEqual([[], [expect.stringContaining("in a watched text file")]])
    }),
  )

  it.effect("is not told if an agent's shell command wrote it", () =>
    Effect.gen(function* () {
      const world = yield* markerWorld({ tools: ["bash"] })
      world.scripts.model = (turn) =>
        turn.touch("bash", `${APP}/b.ts`, "// llm! by the shell\n").pipe(Effect.as("Done."), Effect.orDie)
      const pi = yield* world.startPi()
      yield* world.type("a.ts", "// LLM! go\n")
      yield* world.advance("1 minute")
      expect([yield* world.text("b.ts"), pi.screen.notices]).toEqual(["// llm! by the shell\n", []])
    }),
  )

  it.effect("is not told if it was there, or if git or an agent brought it, and the user's beside it is", () =>
    Effect.gen(function* () {
      const world = yield* markerWorld({}, { "old.ts": "// llm! old\n" })
      const pi = yield* world.startPi()
      yield* world.type("old.ts", "f()\n// llm! old, and edited\n")
      world.git.committed.set(`${APP}/git.ts`, "// llm! pulled\n")
      yield* world.type("git.ts", "// llm! pulled\n")
      yield* pi.write(`${APP}/agent.ts`, "// TODO LLM! written\n")
      yield* world.quiet
      expect(pi.screen.notices).toEqual([])
      yield* world.type("git.ts", "// llm! pulled\n// llm! typed\n")
      expect(pi.screen.notices).toEqual([expect.stringMatching(/^git.ts:2 [^\n]*$/)])
    }),
  )
})
