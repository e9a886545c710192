// Nothing that a job or the user wrote is lost: `redo`, saves from an old buffer, formatters and branches.
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { markerIn } from "./prompt.ts"
import { APP, markerWorld } from "./rig.ts"

const START = "top()\n// LLM! greet\nmid()\nend()\n"
const DONE = `top()\nsay("hi")\nmid()\nend()\n`
const greet = (text: string) => text.replace(/\/\/ LLM! greet.*/, `say("hi")`)

const greeted = Effect.fnUntraced(function* (settings = {}, verify = (text: string) => text) {
  const world = yield* markerWorld(settings, { "a.ts": "top()\nmid()\nend()\n" })
  world.scripts.model = (turn) => Effect.as(world.edit(turn, "a.ts", greet), "Done.")
  world.scripts.shell = () =>
    world.fs.readFileString(`${APP}/a.ts`).pipe(
      Effect.flatMap((text) => world.fs.writeFileString(`${APP}/a.ts`, verify(text))),
      Effect.as({ exitCode: 0, output: "" }),
      Effect.orDie,
    )
  const pi = yield* world.startPi()
  yield* world.type("a.ts", START)
  return { world, pi }
})

it.effect("redo puts jobs back in the reverse order of undo, also after a restart, and runs no marker", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const first = yield* world.startPi()
    expect(yield* first.command("/llmiterate redo")).toBe("There is nothing to redo.")
    yield* world.type("a.ts", "LLM one\n")
    yield* world.type("a.ts", "did(one)\nf()\nLLM two\n")
    for (const _ of "ab") yield* first.command("/llmiterate undo")
    yield* first.quit
    const pi = yield* world.startPi()
    expect(yield* pi.command("/llmiterate redo")).toBe("Put back the job at a.ts:1, in a.ts.")
    expect(yield* pi.command("/llmiterate redo")).toBe("Put back the job at a.ts:3, in a.ts.")
    yield* world.quiet
    expect([yield* world.text("a.ts"), world.jobs()]).toEqual(["did(one)\nf()\ndid(two)\n", ["one", "two"]])
    expect(yield* pi.command("/llmiterate undo")).toContain("Undid the job at a.ts:3")
  }),
)

it.effect("a follow-up marker at the same place leaves the file that the job before made", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "a.ts": "f()\n" })
    world.scripts.model = (turn) =>
      turn
        .guard!.write(`${APP}/test${world.deliveries.length}.txt`, "test\n")
        .pipe(Effect.andThen(world.edit(turn, "a.ts", () => "f()\n")), Effect.as("Done."))
    yield* world.startPi()
    yield* world.type("a.ts", "// LLM! add a test\nf()\n")
    yield* world.advance("15 seconds")
    yield* world.type("a.ts", "// LLM! add a test for the empty string too\nf()\n")
    expect(yield* Effect.forEach(["test1.txt", "test2.txt"], world.text)).toEqual(["test\n", "test\n"])
  }),
)

describe("an old buffer", () => {
  it.effect("that is saved after the job is told of once, and redo keeps what was typed in it", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* greeted()
      yield* world.type("a.ts", `${START}mine()\n`)
      yield* world.type("a.ts", `${START}mine()\nmore()\n`)
      expect(pi.screen.notices.filter((text) => text.includes("redo"))).toEqual([
        "a.ts was saved over the edits of the job at a.ts:2. /llmiterate redo merges them in again.",
      ])
      yield* pi.command("/llmiterate redo")
      expect([yield* world.text("a.ts"), world.jobs().length]).toEqual([`${DONE}mine()\nmore()\n`, 1])
    }),
  )

  it.effect.each([
    ["types beside the edit", `${DONE}mine()\n`],
    ["formats it", DONE.replaceAll(`"`, "'")],
    ["rewrites its line", DONE.replace("hi", "hello")],
  ] as const)("is not suspected of a user who %s, or removes it later", ([, text]) =>
    Effect.gen(function* () {
      const { world, pi } = yield* greeted()
      yield* world.type("a.ts", text)
      yield* world.type("a.ts", START)
      expect(pi.screen.notices.join()).not.toContain("saved over")
    }),
  )

  it.effect("that is saved between a job's two edits leaves a true card, and redo mends it", () =>
    Effect.gen(function* () {
      const world = yield* markerWorld()
      world.scripts.model = (turn) =>
        world
          .edit(turn, "a.ts", (text) => text.replace("end()", "finish()"))
          .pipe(
            Effect.andThen(Effect.sleep("5 seconds")),
            Effect.andThen(world.edit(turn, "a.ts", greet)),
            Effect.as("Done."),
          )
      const pi = yield* world.startPi()
      yield* world.type("a.ts", START)
      yield* world.save("a.ts", `mine()\n${START}`)
      yield* world.advance("10 seconds")
      const [card] = pi.screen.cards
      expect(card).toMatchObject({ tone: "warning", text: expect.stringContaining("a.ts was saved over") })
      expect([card?.diff?.includes("finish"), card?.facts.at(-1)]).toEqual([false, "/llmiterate redo a.ts:2"])
      yield* pi.command("/llmiterate redo")
      expect(yield* world.text("a.ts")).toBe(`mine()\n${DONE.replace("end", "finish")}`)
      yield* pi.command("/llmiterate undo")
      expect(yield* world.text("a.ts")).toBe(`mine()\n${START}`)
    }),
  )
})

describe("verify", () => {
  it.effect.each([
    ["formats the file", (text: string) => text.replaceAll(`"`, "'").replaceAll(")\n", ");\n"), START],
    ["mends the job's line", (text: string) => text.replace("say", "shout"), START],
    ["formats while the user types", (text: string) => `${text.replaceAll(`"`, "'")}mine()\n`, `${START}mine()\n`],
  ] as const)("that %s is undone with the job", ([, verify, undone]) =>
    Effect.gen(function* () {
      const { world, pi } = yield* greeted({ verify: "lint" }, verify)
      expect(yield* pi.command("/llmiterate undo")).toContain("Undid")
      expect([yield* world.text("a.ts"), pi.screen.dialogs]).toEqual([undone, []])
    }),
  )
})

describe("at an overlap", () => {
  const MINE = DONE.replace(`"hi"`, "'hello'")

  it.effect.each(["a yes", "--force"])("undo goes on with %s, and redo gives the user's line back", (how) =>
    Effect.gen(function* () {
      const { world, pi } = yield* greeted()
      yield* world.type("a.ts", MINE)
      if (how === "a yes") pi.screen.answers.push(true)
      yield* pi.command(how === "a yes" ? "/llmiterate undo" : "/llmiterate undo --force a.ts:2")
      expect(pi.screen.dialogs).toEqual(how === "a yes" ? [expect.stringContaining("in a.ts:2.")] : [])
      expect(yield* world.text("a.ts")).toBe(START)
      yield* pi.command("/llmiterate redo")
      expect(yield* world.text("a.ts")).toBe(MINE)
    }),
  )

  it.effect("undo takes no line of the user's that it cannot keep for redo", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* greeted()
      yield* world.type("a.ts", MINE)
      world.scripts.disk = ({ method, path }) =>
        Effect.succeed(method === "rename" && path.endsWith("1.json") ? "ENOSPC" : undefined)
      yield* pi.command("/llmiterate undo --force")
      expect(yield* world.text("a.ts")).toBe(MINE)
    }),
  )

  it.effect("redo asks too, and keeps both versions", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* greeted()
      yield* pi.command("/llmiterate undo")
      yield* world.type("a.ts", MINE)
      expect(yield* pi.command("/llmiterate redo")).toContain("Nothing was redone")
      expect(yield* pi.command("/llmiterate redo --force")).toContain("conflict marks")
      expect(yield* world.text("a.ts")).toMatch(/<<<<<<<.*\nsay\('hello'\)\n=======\nsay\("hi"\)/)
    }),
  )
})

it.effect("redo puts back a running job that was taken back because its marker changed", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    world.scripts.model = (turn) => Effect.andThen(turn.guard!.write(`${APP}/new.txt`, "new\n"), Effect.never)
    const pi = yield* world.startPi()
    yield* world.type("a.ts", START)
    yield* world.type("a.ts", "top()\n")
    expect([yield* world.text("new.txt"), pi.screen.cards[0]?.facts.at(-1)]).toEqual(["", "/llmiterate redo a.ts:2"])
    yield* pi.command("/llmiterate redo")
    expect(yield* world.text("new.txt")).toBe("new\n")
  }),
)

it.effect("a job writes nothing, and takes nothing back, once the branch has changed", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "b.ts": "b\n" })
    world.git.repositories.set(APP, { branch: "main" })
    world.scripts.model = (turn) =>
      world
        .edit(turn, "b.ts", () => "B\n")
        .pipe(
          Effect.andThen(Effect.sleep("5 seconds")),
          Effect.andThen(world.edit(turn, "a.ts", greet)),
          Effect.as("Done."),
        )
    const pi = yield* world.startPi()
    yield* world.type("a.ts", START)
    world.git.repositories.set(APP, { branch: "hotfix" })
    yield* world.advance("10 seconds")
    expect(yield* Effect.forEach(["a.ts", "b.ts"], world.text)).toEqual([START, "B\n"])
    expect(pi.screen.cards).toMatchObject([{ title: "a.ts:2 cancelled · greet", text: "the branch has changed" }])
  }),
)

it.effect("a rename and a deletion are listed before the diff, undone and redone", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "old.ts": "old\n", "dead.ts": "dead\n", ".env": "KEY=1\n" })
    const refusals: Array<string> = []
    world.scripts.model = Effect.fnUntraced(function* (turn) {
      const move = (from: string, to?: string) => turn.guard!.move(`${APP}/${from}`, to && `${APP}/${to}`)
      for (const refused of [move(".env"), move("old.ts", "dead.ts"), move("old.ts", "../out.ts")])
        refusals.push((yield* Effect.flip(refused)).reason)
      yield* Effect.all([move("old.ts", "lib/new.ts"), move("dead.ts")])
      return yield* world.oblige(turn)
    })
    const pi = yield* world.startPi()
    const texts = Effect.forEach(["old.ts", "lib/new.ts", "dead.ts"], world.text)
    yield* world.type("a.ts", "LLM tidy\n")
    expect(refusals).toEqual(["it may hold a secret", "it exists", "it is outside the project"])
    expect(pi.screen.cards[0]?.diff?.split("\n")[0]).toBe("Changed old.ts → lib/new.ts, dead.ts (deleted), a.ts")
    expect(yield* texts).toEqual(["", "old\n", ""])
    yield* pi.command("/llmiterate undo")
    expect(yield* texts).toEqual(["old\n", "", "dead\n"])
    yield* pi.command("/llmiterate redo")
    expect(yield* texts).toEqual(["", "old\n", ""])
  }),
)

it.effect("a job does not wait to edit a file that it has just renamed", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "old.ts": "old\n" })
    world.scripts.model = Effect.fnUntraced(function* (turn) {
      yield* turn.guard!.move(`${APP}/old.ts`, `${APP}/new.ts`)
      yield* world.edit(turn, "new.ts", () => "new\n")
      return yield* world.oblige(turn)
    })
    yield* world.startPi()
    yield* world.type("a.ts", "LLM tidy\n")
    expect(yield* world.text("new.ts")).toBe("new\n")
  }),
)

it.effect("a private file stays private through a rename, a deletion and their undo", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "old.ts": "old\n", "dead.ts": "dead\n" })
    const modeOf = (file: string) => Effect.map(world.fs.stat(`${APP}/${file}`), ({ mode }) => mode & 0o777)
    yield* world.fs.chmod(`${APP}/old.ts`, 0o600)
    yield* world.fs.chmod(`${APP}/dead.ts`, 0o640)
    world.scripts.model = Effect.fnUntraced(function* (turn) {
      yield* turn.guard!.move(`${APP}/old.ts`, `${APP}/new.ts`)
      yield* turn.guard!.move(`${APP}/dead.ts`, undefined)
      return yield* world.oblige(turn)
    })
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "LLM tidy\n")
    expect(yield* modeOf("new.ts")).toBe(0o600)
    yield* pi.command("/llmiterate undo")
    expect(yield* Effect.forEach(["old.ts", "dead.ts"], modeOf)).toEqual([0o600, 0o640])
    yield* pi.command("/llmiterate redo")
    expect(yield* modeOf("new.ts")).toBe(0o600)
  }),
)

it.effect("a note waits until a job has removed it", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    world.scripts.model = (turn) =>
      markerIn(turn.text).text === "rename"
        ? Effect.andThen(
            world.edit(turn, "n.ts", () => ""),
            world.oblige(turn),
          )
        : world.oblige(turn)
    const pi = yield* world.startPi()
    yield* world.type("n.ts", "// LLM here too\n")
    for (const request of ["fix this typo", "rename", "another"]) yield* world.type("a.ts", `// LLM! ${request}\n`)
    expect(world.deliveries.map(({ text }) => text.includes("here too"))).toEqual([true, true, false])
    expect(pi.screen.cards.map(({ facts }) => facts.includes("Notes: n.ts:1"))).toEqual([false, true, false])
  }),
)

it.effect("a forced undo that a save gets in the way of leaves nothing to redo", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "// LLM! go\n")
    yield* world.type("a.ts", "did(mine)\n")
    world.scripts.disk = ({ path }) => {
      if (!path.endsWith(".rouse-tmp/.gitignore")) return Effect.undefined
      return Effect.as(world.save("a.ts", "did(mine)\nmore()\n"), undefined)
    }
    expect(yield* pi.command("/llmiterate undo --force")).toContain("was saved just now")
    expect(yield* pi.command("/llmiterate redo")).toBe("There is nothing to redo.")
  }),
)
