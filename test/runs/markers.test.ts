// Several markers from one save: the order of their jobs, their undoing, and the ledger that remembers them.
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { HOME } from "../../src/testing/index.ts"
import { markerIn } from "../markers/prompt.ts"
import { markerWorld } from "../markers/rig.ts"

it.effect("three markers are three jobs, in order, each once, though each edit shifts the next", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "a.ts": "" })
    world.scripts.model = (turn) => {
      const { text } = markerIn(turn.text)
      const edit = world.edit(turn, "a.ts", (old) => old.replace(`LLM ${text}`, `did(${text})\n// checked`))
      return Effect.as(edit, "Done.")
    }
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "LLM one\n\nLLM two\n\nLLM three\n")
    expect(pi.screen.cards.at(-1)!.title).toBe("a.ts:7 · three")
    yield* world.type("a.ts", `${yield* world.text("a.ts")}LLM four\n`)
    expect(world.jobs()).toEqual(["one", "two", "three", "four"])
  }),
)

it.effect("11 markers in one save are held, and are 11 jobs after a yes to scan", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "a.ts": "" })
    const pi = yield* world.startPi()
    const texts = Array.from({ length: 11 }, (_, index) => `task ${index}`)
    yield* world.type("a.ts", texts.map((text) => `LLM ${text}\n`).join("\n"))
    expect(pi.status()).toContain("11 held")
    pi.screen.answers.push(true)
    yield* pi.command("/llmiterate scan")
    expect(world.jobs()).toEqual(texts)
  }),
)

it.effect("markers in comments are found without their closers, and why explains the rest", () =>
  Effect.gen(function* () {
    const markers = ["LLM", "{/* LLM", "/* LLM", "<!-- LLM", ";; LLM"]
    const world = yield* markerWorld({ markers, exclude: ["gen/**"] }, { "a.ts": "" })
    const pi = yield* world.startPi()
    yield* world.save("gen/b.ts", "LLM generated\n")
    yield* world.type("a.ts", "{/* LLM a */}\n/* LLM b */\n<!-- LLM c -->\n;; LLM d\nLLM: do it\n")
    expect(world.jobs()).toEqual(["a", "b", "c", "d"])
    expect(yield* pi.command("/llmiterate why a.ts")).toContain("a.ts:5 not a marker: LLM must be followed by a space")
    expect(yield* pi.command("/llmiterate why gen/b.ts")).toContain("gen/** in exclude")
  }),
)

it.effect("five jobs are undone in any order, after a restart too, and an overlap undoes nothing", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "a.ts": "", "b.ts": "b()\n" })
    world.scripts.model = Effect.fnUntraced(function* (turn) {
      if (markerIn(turn.text).text === "three") yield* Effect.orDie(world.edit(turn, "b.ts", () => "three()\n"))
      return yield* world.oblige(turn)
    })
    const first = yield* world.startPi()
    const typed = ["one", "two", "three", "four", "five"].map((name) => `LLM ${name}\nf()\n`).join("")
    yield* world.type("a.ts", typed)
    const [one, two, three, four, five] = first.screen.cards.map(({ facts }) => facts.at(-1)!)
    const mine = `${"line()\n".repeat(200)}mine()\n`
    yield* world.type("a.ts", (yield* world.text("a.ts")) + mine)
    yield* first.command(two!)
    const whole = yield* world.text("a.ts")
    expect(whole).toMatch(/^did\(one\)[^]*LLM two[^]*did\(three\)/)
    yield* first.quit

    const pi = yield* world.startPi()
    yield* world.type("a.ts", whole.replace("did(three)", "did(3)"))
    expect(yield* pi.command(three!)).toContain(
      "Nothing was undone: later changes overlap the job at a.ts:5, in a.ts:5.",
    )
    expect(yield* world.text("b.ts")).toBe("three()\n")
    yield* world.type("a.ts", whole)
    for (const command of [four, one, five, three]) yield* pi.command(command!)
    yield* world.quiet
    expect([yield* world.text("a.ts"), yield* world.text("b.ts"), world.jobs().length]).toEqual([
      typed + mine,
      "b()\n",
      5,
    ])
  }),
)

it.effect("a damaged ledger is set aside, and llmiterate's still says what ran", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "a.ts": "LLM make it naïve\n\nLLM not yet\n" })
    const first = yield* world.startPi()
    yield* first.quit
    const projects = `${HOME}/.local/state/pi/llmiterate`
    const [project] = yield* world.files((fs) => fs.readDirectory(projects))
    const ledger = `${projects}/${project}/state.json`

    yield* world.write(ledger, '{"version":2,"entr')
    const second = yield* world.startPi()
    expect(second.panel()).toMatch(/ledger is damaged.*held a\.ts:3/s)
    expect(yield* world.read(`${ledger}.damaged`)).toBe('{"version":2,"entr')
    yield* second.quit

    const ran = {
      file: "a.ts",
      startLine: 9,
      endLine: 9,
      promptHash: "e5d37f6b",
      promptPreview: "make it naïve",
      queuedAt: 1,
    }
    yield* world.write(ledger, JSON.stringify({ version: 1, processed: { "a.ts:9:e5d37f6b": ran } }, null, 2))
    const third = yield* world.startPi()
    expect(yield* third.command("/llmiterate scan")).toContain("Scanned 1 file: 1 queued.")
    expect(world.jobs()).toEqual(["not yet"])
  }),
)
