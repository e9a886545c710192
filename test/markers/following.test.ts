// The watching follows the project's settings file, and `watch` and `unwatch` change it.
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Result from "effect/Result"
import { parseMarkerCommand, quoteGlob } from "../../src/domain/markers/Command.ts"
import { APP, markerWorld } from "./rig.ts"

const FILE = ".pi/settings.json"
const including = (...include: Array<string>): string => JSON.stringify({ llmiterate: { include } })
const ownWorld = (settings: object = {}) => markerWorld({ include: [], ...settings }, { [FILE]: including("*.ts") })

it.effect.each([FILE, ".pi"])("deleting %s ends the watching, with no save or command", (path) =>
  Effect.gen(function* () {
    const world = yield* ownWorld()
    const pi = yield* world.startPi()
    yield* world.fs.remove(`${APP}/${path}`, { recursive: true })
    yield* world.advance("1 second")
    expect(pi.watched().filter((folder) => folder.startsWith(APP))).toEqual([])
    yield* world.save(FILE, "")
    yield* world.type("a.ts", "LLM go")
    expect(world.jobs()).toEqual([])
    expect(yield* pi.command("/llmiterate reload")).toContain("Nothing is watched")
  }),
)

it.effect("reload right after the file is deleted ends the watching, on a mount that sends no events", () =>
  Effect.gen(function* () {
    const world = yield* ownWorld()
    const pi = yield* world.startPi()
    yield* world.muteEvents(true)
    yield* world.fs.remove(`${APP}/${FILE}`)
    const reload = yield* world.fork(pi.command("/llmiterate reload"))
    yield* world.advance("1 second")
    expect(yield* Fiber.join(reload)).toContain("Nothing is watched")
  }),
)

it.effect("with poll, the next save finds that the file has gone, and does not run", () =>
  Effect.gen(function* () {
    const world = yield* ownWorld({ poll: true })
    const pi = yield* world.startPi()
    yield* world.fs.remove(`${APP}/${FILE}`)
    yield* world.type("a.ts", "LLM go")
    yield* world.quiet
    expect([world.jobs(), pi.status()]).toEqual([[], undefined])
  }),
)

it.effect("a file that is missing for a moment, as in a checkout, ends nothing", () =>
  Effect.gen(function* () {
    const world = yield* ownWorld()
    yield* world.startPi()
    yield* world.fs.remove(`${APP}/${FILE}`)
    yield* world.save("a.ts", "LLM go")
    yield* world.advance("100 millis")
    yield* world.type(FILE, including("*.ts"))
    expect(world.jobs()).toEqual(["go"])
  }),
)

it.effect.each([true, false])("a glob that watch added ends when it leaves the file, with trust %j", (isTrusted) =>
  Effect.gen(function* () {
    const world = yield* markerWorld({ include: [] })
    const pi = yield* world.start({ isTrusted })
    yield* pi.command("/llmiterate watch *.ts *.md")
    yield* world.save(FILE, including("*.md"))
    yield* world.type("a.ts", "LLM no")
    yield* world.type("a.md", "LLM yes")
    yield* world.fs.remove(`${APP}/${FILE}`)
    yield* world.type("b.md", "LLM neither")
    expect(world.jobs()).toEqual(["yes"])
  }),
)

it.effect("a glob that unwatch removed counts again when it is back in the file", () =>
  Effect.gen(function* () {
    const world = yield* ownWorld()
    const pi = yield* world.startPi()
    yield* pi.command("/llmiterate watch *.md")
    yield* pi.command("/llmiterate unwatch *.ts")
    yield* world.type(FILE, including("*.ts"))
    yield* world.type("a.ts", "LLM go")
    expect(world.jobs()).toEqual(["go"])
  }),
)

it.effect("watch and unwatch take several globs, and change nothing if one is wrong", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({ include: [] }, { "packages/a.ts": "", "packages/b.ts": "", "lib/c.ts": "" })
    const pi = yield* world.startPi()
    const written = Effect.map(world.text(FILE), (text) => JSON.parse(text).llmiterate.include)
    expect(yield* pi.command("/llmiterate watch packages/** lib/**")).toContain(
      "Added packages/**, which matches 2 files, and lib/**, which matches 1 file, to .pi/settings.json.",
    )
    expect(yield* pi.command("/llmiterate watch docs/** ../up/**")).toContain(`Cannot watch "../up/**"`)
    expect(yield* pi.command("/llmiterate unwatch lib/** docs/**")).toContain("docs/** is not in include")
    expect(yield* written).toEqual(["packages/**", "lib/**"])
    expect(yield* pi.command("/llmiterate unwatch lib/** packages/**")).toContain("Removed lib/** and packages/**")
    expect(yield* written).toEqual([])
  }),
)

const globsOf = (typed: string) => Result.merge(Result.map(parseMarkerCommand(`watch ${typed}`), ({ globs }) => globs))

it.each([
  [`"my docs/**"  'your docs/**'`, ["my docs/**", "your docs/**"]],
  [`"my docs"/** lib`, ["my docs/**", "lib"]],
  ["src/*.{ts, md} lib lib", ["src/*.{ts, md}", "lib"]],
  ["Dan's/** Eve's/**", ["Dan's/**", "Eve's/**"]],
  ["src\\**\\*.ts", ["src\\**\\*.ts"]],
  [`"my docs/**`, expect.stringContaining("a quote is not closed")],
  [`""`, expect.stringContaining("it is empty")],
  ["", expect.stringContaining("Name a glob")],
])("watch %s", (typed, expected) => expect(globsOf(typed)).toEqual(expected))

it.each(["my docs/**", "*.{ts, md}", "src"])("%s is completed as one glob", (glob) =>
  expect(globsOf(quoteGlob(glob))).toEqual([glob]),
)
