// A disk fault that passes leaves no lasting harm. The simulation found each of these.
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import type { DiskScript } from "../../src/testing/index.ts"
import { APP, markerWorld } from "./rig.ts"

const failing = (failed: string, ending: string, times = Infinity): DiskScript => {
  let left = times
  return ({ method, path }) =>
    Effect.succeed(method === failed && path.endsWith(ending) && left-- > 0 ? "EIO" : undefined)
}

it.effect.each([
  ["finding the project", failing("realPath", "/app")],
  ["reading the settings", failing("readFile", "settings.json")],
  ["taking the lock", failing("lock", "watch.lock")],
  ["telling the other Pis", failing("rename", "watcher.json")],
  ["watching a folder", failing("watch", "/app", 1)],
] as const)("watching begins after a fault in %s, and knows what the agent wrote", ([, disk]) =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    world.scripts.disk = disk
    const pi = yield* world.start({ cwd: APP })
    yield* world.advance("1 minute")
    world.scripts.disk = undefined
    yield* world.advance("1 minute")
    yield* pi.write(`${APP}/b.ts`, "LLM the agent's")
    yield* world.type("a.ts", "LLM mine")
    expect(world.jobs()).toEqual(["mine"])
  }),
)

it.effect("a save is seen though the first read of it fails", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    yield* world.startPi()
    world.scripts.disk = failing("readFile", "a.ts", 1)
    yield* world.type("a.ts", "LLM go")
    expect(world.jobs()).toEqual(["go"])
  }),
)

it.effect("a ledger that could not be saved is saved once it can be", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "a.ts": "LLM old" })
    world.scripts.disk = failing("rename", "state.json")
    const pi = yield* world.startPi()
    world.scripts.disk = undefined
    yield* world.advance("1 minute")
    expect(yield* pi.command("/llmiterate why a.ts")).toContain("held")
  }),
)

it.effect("a job that cannot be written in the ledger fails without starting", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    world.scripts.disk = failing("rename", "state.json")
    yield* world.type("a.ts", "LLM go")
    expect([world.jobs(), pi.panel()]).toEqual([[], expect.stringContaining("failed a.ts:1")])
  }),
)

it.effect("an agent's marker stays held if a takeover catches its file in the middle of a save", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const [first, second] = [yield* world.startPi(), yield* world.startPi()]
    yield* first.write(`${APP}/a.ts`, "LLM theirs\n")
    yield* world.save("a.ts", "")
    yield* first.quit
    yield* world.advance("1 second")
    yield* world.type("a.ts", "LLM theirs\nf()\nLLM mine\n")
    expect([world.jobs(), second.status()]).toEqual([["mine"], "llmiterate [1 held]"])
  }),
)

it.effect("watching comes back by itself after a reload that could not read the settings", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    world.scripts.disk = ({ path }) => Effect.succeed(path.endsWith("settings.json") ? "EIO" : undefined)
    expect(yield* pi.command("/llmiterate reload")).toContain("Cannot read")
    world.scripts.disk = undefined
    yield* world.advance("1 minute")
    yield* world.type("a.ts", "LLM go")
    expect(world.jobs()).toEqual(["go"])
  }),
)

it.effect("watching recovers when .gitignore cannot be read for a while", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { ".gitignore": "out\n", "src/a.ts": "" })
    let faults = 0
    world.scripts.disk = ({ path }) =>
      Effect.succeed(path.endsWith(".gitignore") && ++faults <= 8 ? "EMFILE" : undefined)
    yield* world.startPi()
    yield* world.advance("1 minute")
    yield* world.type("src/a.ts", "LLM go\n")
    expect([faults > 8, world.jobs()]).toEqual([true, ["go"]])
  }),
)

it.effect("a marker that is run by hand waits while history cannot be written, and then runs", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "a.ts": "LLM old" })
    const pi = yield* world.startPi()
    let faults = 0
    world.scripts.disk = ({ path, writes }) =>
      Effect.succeed(writes && path.endsWith("history.jsonl") && ++faults < 300 ? "ENOSPC" : undefined)
    yield* pi.command("/llmiterate run a.ts:1")
    expect([world.jobs(), pi.panel()]).toEqual([[], expect.stringContaining("ENOSPC")])
    world.scripts.disk = undefined
    yield* world.advance("1 minute")
    expect(world.jobs()).toEqual(["old"])
  }),
)

it.effect("a write that fails is not among the edits to undo", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "LLM first\n")
    world.scripts.disk = failing("open", ".b.ts.rouse-tmp")
    yield* world.type("b.ts", "LLM second\n")
    yield* world.type("b.ts", "mine()\n")
    expect(yield* pi.command("/llmiterate undo")).toBe("Undid the job at a.ts:1, in a.ts. It was: first")
  }),
)

it.effect("a queued marker whose file cannot be read fails with the cause, and can be run again", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    world.scripts.model = (turn) => Effect.delay(world.oblige(turn), "1 minute")
    yield* world.type("a.ts", "LLM first\n")
    yield* world.type("b.ts", "LLM second\n")
    world.scripts.disk = failing("readFile", "b.ts")
    yield* world.type("b.ts", "LLM second\nf()\n")
    yield* world.advance("1 minute")
    expect(pi.panel()).toMatch(/failed b\.ts:1 second · .*cannot be read/)
    world.scripts.disk = undefined
    yield* pi.command("/llmiterate run b.ts:1")
    expect(world.jobs()).toEqual(["first", "second"])
  }),
)

it.effect("a ledger is not set aside because one read of it fails", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "LLM go")
    yield* pi.quit
    world.scripts.disk = failing("readFile", "state.json", 1)
    expect((yield* world.startPi()).panel()).toContain("done a.ts:1 go")
  }),
)

it.effect("a new folder is watched though the first look at it fails", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    yield* world.startPi()
    world.scripts.disk = failing("lstat", "/new", 1)
    yield* world.type("new/a.ts", "LLM go")
    expect(world.jobs()).toEqual(["go"])
  }),
)

it.effect("a saved file that stays unreadable is named in the panel", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    world.scripts.disk = failing("readFile", "a.ts")
    yield* world.type("a.ts", "LLM go")
    expect([pi.status(), pi.panel()]).toEqual([
      "llmiterate [1 problem]",
      expect.stringContaining("a.ts is skipped: it cannot be read"),
    ])
  }),
)
