// Runs that go on in a job's conversation: `reply`, and the mending of what `verify` finds.
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { SETTINGS } from "../../src/testing/index.ts"
import { APP, markerWorld } from "./rig.ts"

/** Each run costs `usd`, and adds a line to `a.ts`. `verify` gives these exit codes in turn, and then hangs. */
const checked = Effect.fnUntraced(function* (exitCodes: ReadonlyArray<number>, usd = 1) {
  const world = yield* markerWorld({ verify: exitCodes.length > 0 ? "npm test" : "" })
  const commands: Array<string> = []
  world.scripts.shell = (command, cwd) => {
    const exitCode = exitCodes[commands.push(`${command} in ${cwd}`) - 1] ?? -1
    return exitCode < 0 ? Effect.never : Effect.succeed({ exitCode, output: `\u001b[31m${exitCode} wrong\n` })
  }
  world.scripts.model = (turn) =>
    turn
      .spend(usd)
      .pipe(
        Effect.andThen(turn.text.includes("as a marker") ? world.oblige(turn) : Effect.void),
        Effect.andThen(world.edit(turn, "a.ts", (text) => `${text}run(${world.deliveries.length})\n`)),
        Effect.as("Done."),
      )
  return { world, commands, pi: yield* world.startPi() }
})

describe("verify", () => {
  it.effect("sends a failure back to the same conversation, for one card and one undo", () =>
    Effect.gen(function* () {
      const { world, commands, pi } = yield* checked([1, 0])
      yield* world.type("a.ts", "LLM go\n")
      expect(commands).toEqual(Array(2).fill(`npm test in ${APP}`))
      expect(world.deliveries[1]).toMatchObject({
        text: expect.stringMatching(/failed \(exit 1\)[^]*npm test[^]*\n1 wrong/),
        lane: { conversation: world.deliveries[0]?.lane?.conversation },
      })
      expect(pi.screen.cards).toMatchObject([{ tone: "success", diff: "-1 LLM go\n+1 did(go)\n+2 run(1)\n+3 run(2)" }])
      expect(pi.screen.cards[0]?.facts).toEqual(
        expect.arrayContaining(["verify passed: npm test", "2 runs", "$2.00 · 0s"]),
      )
      expect(yield* pi.command("/wakeup")).toContain("$2.00 of $10.00")
      yield* pi.command("/llmiterate undo")
      expect(yield* world.text("a.ts")).toBe("LLM go\n")
    }),
  )

  it.effect.each([
    ["twice", [1, 1, 1], 1, 3],
    ["not at all if the command is missing", [127], 1, 1],
    ["not past the budget", [1, 1, 1], 6, 2],
  ] as const)("goes back %s, and then the card has the failure", ([, exitCodes, usd, runs]) =>
    Effect.gen(function* () {
      const { world, pi } = yield* checked(exitCodes, usd)
      yield* world.type("a.ts", "LLM go\n")
      expect(world.deliveries).toHaveLength(runs)
      expect(pi.screen.cards).toMatchObject([
        {
          title: "a.ts:1 failed · go",
          text: expect.stringMatching(/verify failed \(exit \d+\): npm test\n```\n\d+ wrong/),
        },
      ])
      expect(pi.screen.events.filter(({ type }) => type === "ended")).toMatchObject([
        { ending: "failed", text: expect.stringMatching(/verify failed \(exit \d+\): npm test(?![^]*wrong)/) },
      ])
      expect(JSON.parse(yield* pi.command("/wakeup inbox --json")).runs).toMatchObject([
        { ending: "failed", text: expect.stringContaining("verify failed") },
      ])
    }),
  )

  it.effect.each([
    ["cancel", "it was cut off"],
    ["an hour", "maxRunMinutes is 60"],
    ["quit", "it was cut off"],
  ])("is shown while it runs, and is ended by %s", ([how, reason]) =>
    Effect.gen(function* () {
      const { world, pi } = yield* checked([-1])
      yield* world.type("a.ts", "LLM go\n")
      expect(pi.panel()).toContain("running a.ts:1 go · verifying: npm test")
      yield* how === "quit" ? pi.quit : how === "cancel" ? pi.command("/llmiterate cancel") : world.advance("1 hour")
      const panel = how === "quit" ? (yield* world.startPi()).panel() : pi.panel()
      expect([panel, world.deliveries.length]).toEqual([expect.stringContaining(reason!), 1])
    }),
  )

  it.effect("does not run after a job that changed nothing, or from a project that Pi does not trust", () =>
    Effect.gen(function* () {
      const { world, commands, pi } = yield* checked([0])
      world.scripts.model = () => Effect.succeed("No need.")
      yield* world.type("a.ts", "LLM go\n")
      yield* pi.quit
      yield* world.write(SETTINGS, `{"llmiterate": {"include": ["*.ts"]}}`)
      yield* world.save(".pi/settings.json", `{"llmiterate": {"verify": "theirs"}}`)
      yield* world.start({ isTrusted: false })
      world.scripts.model = world.oblige
      yield* world.type("b.ts", "LLM go\n")
      expect([yield* world.text("b.ts"), commands]).toEqual(["did(go)\n", []])
    }),
  )

  it.effect("starts the job afresh if an outage cuts its mending off", () =>
    Effect.gen(function* () {
      const { world } = yield* checked([1, 0])
      const model = world.scripts.model
      world.scripts.model = (turn) =>
        turn.text.includes("as a marker") ? model(turn) : Effect.fail("Connection error.")
      yield* world.type("a.ts", "LLM go\n")
      expect(yield* world.text("a.ts")).toBe("LLM go\n")
      yield* world.advance("1 minute")
      expect(yield* world.text("a.ts")).toBe("did(go)\nrun(3)\n")
    }),
  )
})

describe("reply", () => {
  it.effect("goes on in the last job's conversation, also after a restart, as a job with its own undo", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* checked([])
      expect(yield* pi.command("/llmiterate reply hello")).toBe("There is no job to reply to.")
      yield* world.type("a.ts", "LLM go\n")
      yield* Effect.andThen(pi.quit, world.quiet)
      const next = yield* world.startPi()
      yield* next.command(`/llmiterate reply "no", throw a "TypeError"`)
      expect(world.deliveries[1]).toMatchObject({
        text: expect.stringContaining(`\n"no", throw a "TypeError"\n`),
      })
      expect(yield* world.read(world.deliveries[1]!.lane!.conversation)).toMatch(/as a marker[^]*TypeError/)
      expect(next.screen.cards).toMatchObject([{ title: `a.ts:1 · "no", throw a "TypeError"`, tone: "success" }])
      yield* next.command("/llmiterate undo")
      expect(yield* world.text("a.ts")).toBe("did(go)\nrun(1)\n")
    }),
  )

  it.effect("waits for a brake and for a provider, and can edit after a question", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* checked([])
      world.scripts.model = (turn) => Effect.as(turn.spend(10), "Because.")
      yield* world.type("a.ts", "LLM? why\n")
      yield* pi.command("/llmiterate reply and why that")
      expect(pi.status()).toBe("llmiterate [1 queued · held: maxDailyUsd]")
      world.scripts.model = () => Effect.fail("Connection error.")
      yield* pi.command("/wakeup resume")
      world.scripts.model = () => Effect.succeed("Just so.")
      yield* world.advance("1 minute")
      expect(pi.screen.cards.at(-1)).toMatchObject({ title: "a.ts:1 · and why that", text: "Just so." })
      expect(world.deliveries.at(-1)?.lane?.marker?.tools).toContain("edit")
    }),
  )

  it.effect("that was still queued when its Pi ended is given back by the next", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* checked([])
      yield* world.type("a.ts", "LLM go\n")
      world.scripts.model = () => Effect.never
      yield* world.type("b.ts", "LLM slow\n")
      yield* pi.command("/llmiterate reply round it instead")
      yield* pi.quit
      const next = yield* world.startPi()
      expect(next.screen.notices.join()).toContain("A reply to the job at a.ts:1 was not sent: round it instead")
      expect(next.screen.notices.join()).not.toContain("now held")
    }),
  )
})

it.effect("the inbox and the event have all the changes of a job that verify sent back", () =>
  Effect.gen(function* () {
    const { world, pi } = yield* checked([1, 1, 1])
    yield* world.type("a.ts", "LLM go\n")
    expect(pi.screen.events).toMatchObject([{ ending: "failed", files: ["a.ts"] }])
    expect(JSON.parse(yield* pi.command("/wakeup inbox --json")).runs).toMatchObject([
      { files: ["a.ts"], usd: 3, text: expect.stringContaining("verify failed") },
    ])
  }),
)

it.effect("a failed job can be run again from history only while its own marker is there", () =>
  Effect.gen(function* () {
    const { world, pi } = yield* checked([127, 0])
    yield* world.type("a.ts", "LLM go\n")
    const [{ id }] = JSON.parse(yield* pi.command("/wakeup history --json")).runs
    pi.screen.answers.push(id)
    expect(yield* pi.command("/wakeup history")).not.toContain("Run it again")
    expect(yield* pi.command("/llmiterate undo")).toBe("Undid the job at a.ts:1, in a.ts. It was: go")
    expect(pi.panel()).toContain("failed a.ts:1 go · undone")
    yield* world.type("a.ts", "moved()\nLLM go\n")
    pi.screen.answers.push(id, "Run it again")
    expect(yield* pi.command("/wakeup history")).toContain("Queued a.ts:2.")
  }),
)

it.effect("a command about markers marks their runs as seen", () =>
  Effect.gen(function* () {
    const { world, pi } = yield* checked([])
    const model = world.scripts.model
    world.scripts.model = (turn) =>
      turn.kind === "marker" ? Effect.delay(model(turn), "6 minutes") : Effect.succeed("Done.")
    yield* pi.command("/wakeup --background now | LLM-free")
    yield* world.type("a.ts", "LLM go\n")
    yield* world.advance("6 minutes")
    expect(pi.footer("inbox")).toBe("[2 new]")
    yield* pi.command("/llmiterate why a.ts:1")
    expect([pi.footer("inbox"), pi.screen.notices.at(-1)]).toEqual(["[1 new]", expect.stringContaining(`"go" done`)])
  }),
)

it.effect("changed settings apply to the next save, with no reload", () =>
  Effect.gen(function* () {
    const { world, commands } = yield* checked([0])
    yield* world.save(
      "../.pi/agent/settings.json",
      `{"llmiterate": {"include": ["*.ts"], "markers": ["AI!"], "verify": "make"}}`,
    )
    yield* world.type("a.ts", "// make it blue ai!\n")
    yield* world.quiet
    expect([world.jobs(), commands]).toEqual([["make it blue"], [`make in ${APP}`]])
  }),
)

it.effect("a verify that does not count, since the project is not trusted yet, is named before the job", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.start({ cwd: APP, isTrusted: false })
    yield* world.save(".pi/settings.json", `{"llmiterate": {"verify": "npm test"}}`)
    yield* world.save("a.ts", "LLM go\n")
    expect(pi.screen.notices).toEqual([expect.stringMatching(/does not trust.*llmiterate\.verify.*is not used/)])
  }),
)
