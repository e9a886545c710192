// Who watches, and what, in the harness.
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { AGENT_DIR, HOME } from "../../src/testing/index.ts"
import { APP, markerWorld } from "./rig.ts"

const inApp = (folders: ReadonlyArray<string>): Array<string> => folders.filter((one) => one.startsWith(APP)).sort()

it.effect("with an empty include nothing is locked, listed, watched or shown", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({ include: [] }, { "a.ts": "LLM go" })
    const touched: Array<string> = []
    world.scripts.disk = ({ path }) => Effect.sync(() => void touched.push(path))
    const pi = yield* world.start()
    yield* world.type("a.ts", "LLM go now")
    expect(touched.filter((path) => /llmiterate|a\.ts/.test(path))).toEqual([])
    expect([inApp(pi.watched()), pi.footer("llmiterate"), world.jobs()]).toEqual([[], undefined, []])
  }),
)

it.effect("an idle year touches nothing, on watch or on standby", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "a.ts": "LLM old" })
    yield* Effect.all([world.startPi(), world.startPi()])
    yield* world.advance("1 minute")
    const touched: Array<string> = []
    world.scripts.disk = ({ path }) => Effect.sync(() => void touched.push(path))
    yield* world.advance("365 days")
    expect(touched).toEqual([])
  }),
)

it.effect("one Pi watches; the others name it, and follow a takeover", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "sub/a.ts": "" })
    const [first, second, third] = [yield* world.startPi(), yield* world.startPi(`${APP}/sub`), yield* world.startPi()]
    expect(third.status()).toBe(`llmiterate [standby · pid ${first.pid}]`)
    expect(yield* third.command("/llmiterate scan")).toContain(`pid ${first.pid}`)
    yield* first.openSession()
    yield* world.type("a.ts", "LLM one")
    yield* first.quit
    yield* world.advance("4 seconds")
    const [next, other] = second.status() === "llmiterate [watching]" ? [second, third] : [third, second]
    expect(other.status()).toBe(`llmiterate [standby · pid ${next.pid}]`)
    yield* world.type("a.ts", "LLM two")
    expect(world.deliveries.map(({ pid }) => pid)).toEqual([first.pid, next.pid])
    expect(yield* other.command("/llmiterate why ~/app/a.ts")).toContain(`Earlier, "two" done`)
  }),
)

it.effect("print runs and child Pis do not watch, and a session in another project moves the watch", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    for (const mode of ["print", "child"] as const) expect(inApp((yield* world.start({ mode })).watched())).toEqual([])
    const pi = yield* world.startPi()
    yield* world.write("~/other/AGENTS.md", "")
    yield* pi.openSession({ cwd: "~/other" })
    yield* world.write("~/other/a.ts", "LLM there")
    yield* world.type("a.ts", "LLM here")
    expect([world.jobs(), inApp(pi.watched())]).toEqual([["there"], []])
  }),
)

it.effect("a nested project's marker runs once: in its own Pi if that watches the file, else in the outer", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "lib/.pi/settings.json": `{"llmiterate":{"include":["src/**"]}}` })
    world.scripts.model = () => Effect.succeed("Because.")
    const [outer, inner] = [yield* world.startPi(), yield* world.startPi(`${APP}/lib`)]
    yield* world.type("lib/src/a.ts", "LLM? one")
    yield* world.type("lib/b.ts", "LLM? two")
    yield* inner.quit
    yield* world.type("lib/src/a.ts", "LLM? one\n\nLLM? three")
    expect(world.jobs()).toEqual(["one", "two", "three"])
    expect(world.deliveries.map(({ pid }) => pid)).toEqual([inner.pid, outer.pid, outer.pid])
  }),
)

it.effect.each([false, true])("what a change to .gitignore uncovers is held, with poll %j", (poll) =>
  Effect.gen(function* () {
    const world = yield* markerWorld({ poll }, { ".gitignore": "out/\ngen.ts\n", "out/a.ts": "", "src/b.ts": "" })
    const pi = yield* world.startPi()
    expect(inApp(pi.watched())).toEqual(poll ? [] : [APP, `${APP}/src`])
    yield* world.type("out/a.ts", "LLM one")
    yield* world.type("gen.ts", "LLM two")
    yield* world.quiet
    expect(yield* pi.command("/llmiterate why gen.ts")).toBe("gen.ts is not watched: git ignores it.")
    yield* world.type(".gitignore", "src/\n")
    expect([pi.status(), world.jobs()]).toEqual(["llmiterate [2 held]", []])
    expect(inApp(pi.watched())).toEqual(poll ? [] : [APP, `${APP}/out`])
  }),
)

it.effect("when the system runs out of watches there is one notice, then polling", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "a/x.ts": "", "b/x.ts": "" })
    world.scripts.disk = ({ method, path }) =>
      Effect.succeed(method === "watch" && path.startsWith(`${APP}/`) ? "ENOSPC" : undefined)
    const pi = yield* world.startPi()
    yield* world.type("b/x.ts", "LLM go")
    yield* world.advance("2 seconds")
    expect(pi.screen.notices).toEqual([expect.stringContaining("ENOSPC")])
    expect([world.jobs(), inApp(pi.watched())]).toEqual([["go"], []])
    expect(pi.panel()).toContain("polling 3 folders")
  }),
)

it.effect("poll finds a save on a mount that sends no events", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({ poll: true })
    yield* world.muteEvents(true)
    yield* world.startPi()
    yield* world.type("a.ts", "LLM go")
    yield* world.advance("2 seconds")
    expect(world.jobs()).toEqual(["go"])
  }),
)

it.effect("an unreadable folder and an unreadable file each have a reason, and the rest goes on", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "shut/a.ts": "", "shut.ts": "LLM hidden" })
    world.scripts.disk = ({ method, path }) =>
      Effect.succeed(path.includes("/shut") && /^(read|watch)/.test(method) ? "EACCES" : undefined)
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "LLM go")
    expect(pi.panel()).toContain("Cannot list shut/: EACCES")
    expect(yield* pi.command("/llmiterate why shut.ts")).toContain("permission denied")
    expect(world.jobs()).toEqual(["go"])
  }),
)

it.effect("reload takes new settings, names wrong ones, and can turn markers off", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    const reload = (llmiterate: object) =>
      Effect.andThen(
        world.write(`${AGENT_DIR}/settings.json`, JSON.stringify({ llmiterate })),
        pi.command("/llmiterate reload"),
      )
    expect(yield* reload({ include: ["*.md"], debounceMs: -1 })).toContain("llmiterate.debounceMs must be")
    yield* world.save("a.ts", "LLM not this")
    yield* world.type("a.md", "LLM this")
    expect(yield* reload({ include: ["*.md"], enabled: false })).toContain("enabled is false")
    expect([world.jobs(), inApp(pi.watched()), pi.status()]).toEqual([["this"], [], undefined])
  }),
)

it.effect("watch keeps the global globs and the project's other settings, and never replaces a broken file", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { ".pi/settings.json": `{"theme": "dark"` })
    const pi = yield* world.startPi()
    expect(yield* pi.command("/llmiterate watch docs/**")).toContain("not a valid JSON object")
    expect(yield* pi.command(`/llmiterate watch ${HOME}/x`)).toContain("from the project's root")
    expect(yield* world.text(".pi/settings.json")).toBe(`{"theme": "dark"`)
    yield* world.save(".pi/settings.json", `\ufeff{"theme": "dark"}\r\n`)
    yield* pi.command(`/llmiterate watch "my docs/**"`)
    expect(JSON.parse(yield* world.text(".pi/settings.json"))).toEqual({
      theme: "dark",
      llmiterate: { include: ["**/*.ts", "my docs/**"] },
    })
    yield* world.type("my docs/a.md", "LLM go")
    expect(world.jobs()).toEqual(["go"])
  }),
)

it.effect("the bare command toggles the panel, and an unknown word lists the known ones", () =>
  Effect.gen(function* () {
    const pi = yield* (yield* markerWorld()).startPi()
    const panels: Array<string | undefined> = []
    for (const args of ["", "", "hide", "status"]) {
      yield* pi.command(`/llmiterate ${args}`)
      panels.push(pi.panel())
    }
    const shown = "llmiterate watching 1 folder · ~/app"
    expect(panels).toEqual([undefined, shown, undefined, shown])
    expect(yield* pi.command("/llmiterate constructor")).toContain("Try /llmiterate show, hide")
  }),
)

it.effect.each([true, false])("watch counts what a glob matches, and unwatch reverses it, with trust %j", (isTrusted) =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { ".gitignore": "gen.md\n", "a.md": "", "docs/b.md": "", "docs/gen.md": "" })
    const pi = yield* world.start({ isTrusted })
    expect(yield* pi.command("/llmiterate watch **/*.md")).toContain("which matches 3 files")
    expect(yield* pi.command("/llmiterate unwatch *.md")).toBe("*.md is not in include (**/*.ts, **/*.md).")
    expect(yield* pi.command("/llmiterate unwatch **/*.ts")).toContain("Included: **/*.md")
    yield* world.type("a.ts", "LLM no")
    yield* world.type("a.md", "LLM yes")
    yield* pi.command("/llmiterate unwatch **/*.md")
    expect([world.jobs(), inApp(pi.watched())]).toEqual([["yes"], []])
    expect(JSON.parse(yield* world.text(".pi/settings.json"))).toEqual({ llmiterate: { include: [] } })
  }),
)
