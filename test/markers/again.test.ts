// The same request a second time in a file: new beside other code, and held where it has only come back.
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { heldAsReturned } from "../../src/domain/markers/Classify.ts"
import { emptyLedger, StoredLedger, upgradeLedger } from "../../src/domain/markers/Ledger.ts"
import { parseMarkers } from "../../src/domain/markers/Marker.ts"
import { markerWorld } from "./rig.ts"

const DOC = "// LLM! add a doc comment\n"
const FUNCTIONS = "import x\n\n①function a() {\n  return 1\n}\n\n②function b() {\n  return 1\n}\n"
const fill = (text: string, first: string, second: string): string => text.replace("①", first).replace("②", second)

it.effect.each([
  ["below a blank line", FUNCTIONS, DOC],
  ["between lines that recur", "a()\n}\n①@Test\nb()\n}\n②@Test\nc()\n}\n", DOC],
  ["at the end of the next line", "x()\na()①\nb()②\ny()\n", " // LLM! round this"],
  ["as a bare request", FUNCTIONS, "LLM add a doc comment\n"],
  ["as a question", FUNCTIONS, "// LLM? what is this\n"],
])("a request runs again beside other code, %s", ([, text = "", marker = ""]) =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    world.scripts.model = () => Effect.succeed("Done.")
    const pi = yield* world.startPi()
    yield* world.type("a.ts", fill(text, marker, ""))
    yield* world.type("a.ts", fill(text, "", ""))
    yield* world.type("a.ts", fill(text, "", marker))
    expect([world.jobs().length, pi.screen.notices]).toEqual([2, []])
  }),
)

it.effect.each<[string, (text: string) => string]>([
  ["as it was", (text) => text],
  ["on another line", (text) => `one()\ntwo()\n${text}`],
  ["with the code above it changed", (text) => text.replace("import x", "import y")],
  ["with the code below it changed", (text) => text.replace("a()", "c()")],
  ["formatted", (text) => text.replace("import x\n", "import x;").replace("a() {", "a ()\n{")],
])("a marker that comes back %s is held", ([, change]) =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    yield* world.type("a.ts", fill(FUNCTIONS, DOC, ""))
    yield* world.type("a.ts", change(fill(FUNCTIONS, DOC, "")))
    expect([world.jobs().length, pi.screen.notices.join()]).toEqual([1, expect.stringContaining("it came back")])
  }),
)

it.effect("a marker that comes back is held although its job first changed the code on both sides", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    world.scripts.model = Effect.fnUntraced(function* (turn) {
      yield* world.edit(turn, "a.ts", (text) => text.replace(DOC, `above()\n${DOC}below()\n`))
      yield* Effect.sleep("10 seconds")
      yield* world.edit(turn, "a.ts", (text) => text.replace(DOC, ""))
      return "Done."
    })
    yield* world.startPi()
    yield* world.type("a.ts", fill(FUNCTIONS, DOC, ""))
    yield* world.advance("1 minute")
    yield* world.type("a.ts", fill(FUNCTIONS, DOC, ""))
    expect(world.jobs()).toHaveLength(1)
  }),
)

it.effect.each([
  ["bang", `a()\n${DOC}z()`, "returned"],
  ["bang", `y()\n${DOC}z()`, undefined],
  [undefined, "y()\nLLM add a doc comment\nz()", "returned"],
])("a record of 0.2.0 with the form %s judges %j as it did", ([form, text = "", hold]) =>
  Effect.gen(function* () {
    const ran = { id: 0, file: "a.ts", text: "add a doc comment", question: false, form, line: 2, anchor: "a()\nb()" }
    const entries = [{ ...ran, present: false, status: "done", reason: "" }]
    const ledger = upgradeLedger(yield* Schema.decodeEffect(StoredLedger)(JSON.stringify({ ...emptyLedger, entries })))
    const [marker] = parseMarkers("a.ts", text, ["LLM"]).markers
    expect(heldAsReturned(ledger, "a.ts", marker!, [])?.hold).toBe(hold)
  }),
)

it.effect("a marker that comes back on its line is held, although that line now has a copy and a new line above", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    yield* world.startPi()
    yield* world.type("a.ts", "top()\nrun() // LLM! go\nend()\n")
    yield* world.type("a.ts", "top()\nmine()\nrun() // LLM! go\nend()\nrun()\n")
    expect(world.jobs()).toEqual(["go"])
  }),
)
