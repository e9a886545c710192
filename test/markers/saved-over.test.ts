// Which changes to a file count as a save over a job's edits, and which as the job's own or git's.
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { APP, markerWorld } from "./rig.ts"

type World = Effect.Success<ReturnType<typeof markerWorld>>

/** Has `verify` change `a.ts`, and take a second over it. */
const verifying = (world: World, change: (text: string) => string): void => {
  world.scripts.shell = () =>
    world.fs.readFileString(`${APP}/a.ts`).pipe(
      Effect.flatMap((text) => world.fs.writeFileString(`${APP}/a.ts`, change(text))),
      Effect.andThen(Effect.sleep("1 second")),
      Effect.as({ exitCode: 0, output: "" }),
      Effect.orDie,
    )
}

it.effect.each(["after the job", "during verify"])("a buffer with only the first of two edits is saved %s", (when) =>
  Effect.gen(function* () {
    const half = "first()\nmid()\nend()\nmine()\n"
    const world = yield* markerWorld({ verify: "lint" })
    verifying(world, (text) => (when === "during verify" ? half : text))
    world.scripts.model = (turn) =>
      world
        .edit(turn, "a.ts", (text) => text.replace("// LLM! go", "first()"))
        .pipe(Effect.andThen(world.edit(turn, "a.ts", (text) => text.replace("mid", "second"))), Effect.as("Done."))
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "// LLM! go\nmid()\nend()\n")
    yield* world.quiet
    yield* world.type("a.ts", half)
    expect([...pi.screen.notices, pi.screen.cards[0]?.text].join()).toContain("a.ts was saved over")
    yield* pi.command("/llmiterate redo")
    expect(yield* world.text("a.ts")).toBe(half.replace("mid", "second"))
    yield* pi.command("/llmiterate undo")
    expect(yield* world.text("a.ts")).toBe("// LLM! go\nmid()\nend()\nmine()\n")
  }),
)

it.effect("undo on another branch leaves the job to be undone on its own", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "a.ts": "mid()\n" })
    const checkOut = (branch: string, text: string) => {
      world.git.repositories.set(APP, { branch })
      return world.type("a.ts", text)
    }
    const pi = yield* world.startPi()
    world.scripts.model = (turn) =>
      Effect.as(
        world.edit(turn, "a.ts", () => "centre()\n"),
        "Done.",
      )
    world.git.repositories.set(APP, { branch: "feature" })
    yield* world.type("b.ts", "// LLM! rename it\n")
    yield* checkOut("main", "mid()\n")
    expect(yield* pi.command("/llmiterate undo")).toContain("ran on the branch feature")
    yield* checkOut("feature", "centre()\n")
    yield* pi.command("/llmiterate undo")
    expect(yield* world.text("a.ts")).toBe("mid()\n")
  }),
)

it.effect("an edit that changes only a sign is saved over", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "b.ts": "while (i < n)\nend()\n" })
    world.scripts.model = (turn) =>
      Effect.andThen(
        world.edit(turn, "b.ts", (text) => text.replace("<", "<=")),
        world.oblige(turn),
      )
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "// LLM! mend the loop\n")
    yield* world.type("b.ts", "while (i < n)\nend()\nmine()\n")
    yield* pi.command("/llmiterate redo")
    expect(yield* world.text("b.ts")).toBe("while (i <= n)\nend()\nmine()\n")
  }),
)

it.effect("two jobs are saved over, although the verify of the second has changed the file", () =>
  Effect.gen(function* () {
    const typed = "// LLM! one\nmid()\n// LLM! two\nend()\n"
    const world = yield* markerWorld({ verify: "lint" })
    verifying(world, (text) => text.replace(/^(did.*\))$/gm, "$1;"))
    const pi = yield* world.startPi()
    yield* world.type("a.ts", typed)
    yield* world.advance("10 seconds")
    yield* world.type("a.ts", `${typed}mine()\n`)
    for (const _ of "ab") yield* pi.command("/llmiterate redo")
    expect(yield* world.text("a.ts")).toBe("did(one);\nmid()\ndid(two);\nend()\nmine()\n")
  }),
)

it.effect("a line that the user changes beside the job's, while verify formats that, is not the job's to undo", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({ verify: "lint" })
    verifying(world, () => "did(go);\nmid(mine)\nend()\n")
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "// LLM! go\nmid()\nend()\n")
    yield* world.quiet
    yield* pi.command("/llmiterate undo")
    expect(yield* world.text("a.ts")).toContain("mid(mine)")
  }),
)

it.effect.each([
  ["git's text", "b\n", false],
  ["an old buffer", "b\nmine()\n", true],
] as const)("%s takes the place of a job's edit on another branch", ([, text, isTold]) =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "b.ts": "b\n" })
    world.git.repositories.set(APP, { branch: "feature" })
    world.git.committed.set(`${APP}/b.ts`, "b\n")
    world.scripts.model = (turn) =>
      Effect.andThen(
        world.edit(turn, "b.ts", () => "changed\n"),
        world.oblige(turn),
      )
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "// LLM! go\n")
    world.git.repositories.set(APP, { branch: "main" })
    yield* world.type("b.ts", text)
    expect(pi.screen.notices.join().includes("saved over")).toBe(isTold)
  }),
)
