// NO_REPLY, NEEDS_YOU and ALL_DONE, and what a background repeat remembers.
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { makeHarness, PLAN, type Turn } from "../../src/testing/index.ts"
import { fillHistory, notices, schedule } from "../wakeups/support.ts"

const saying = Effect.fnUntraced(function* (
  ...answers: Array<string | ((turn: Turn) => Effect.Effect<string, string>)>
) {
  const machine = yield* makeHarness({
    model: (turn) => {
      const answer = answers.length > 1 ? answers.shift()! : answers[0]!
      return typeof answer === "string" ? Effect.succeed(answer) : answer(turn)
    },
  })
  return { machine, pi: yield* machine.start() }
})

describe.each([
  ["in the chat", ""],
  ["in the background", "--background "],
])("a repeat %s", (_, flag) => {
  it.effect("ends itself when its goal is met, and an old save does not revive it", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* saying("Two fail.", "One fails.", "All pass.\nALL_DONE")
      yield* pi.command(`/wakeup ${flag}every 1m | Keep going until the tests pass`)
      const buffer = yield* machine.read(PLAN)
      yield* machine.advance("1 hour")
      yield* machine.write(PLAN, buffer)
      yield* machine.advance("1 hour")
      expect(machine.deliveries).toHaveLength(3)
      expect(notices(pi)).toContain("has ended: its goal is met")
      expect((yield* pi.command("/wakeup history")) + JSON.stringify(pi.screen.cards)).not.toContain("ALL_DONE")
    }),
  )

  it.effect("is quiet only if it has used no tool that changes things", () =>
    Effect.gen(function* () {
      const using = (tool: string) => (turn: Turn) => Effect.as(turn.use(tool, "a.ts"), "NO_REPLY")
      const { machine, pi } = yield* saying(
        using("bash"),
        using("read"),
        using("edit"),
        using("deploy"),
        "Stuck.\nNEEDS_YOU",
      )
      yield* pi.command(`/wakeup ${flag}--times 5 every 1m | Look`)
      yield* machine.advance("1 hour")
      expect((yield* pi.command("/wakeup check 0")).match(/(?<=^- )[a-z ]+(?=: due)/gm)).toEqual([
        "quiet",
        "quiet",
        "done",
        "done",
        "needs you",
      ])
      expect(pi.screen.cards).toHaveLength(flag ? 3 : 0)
      expect(notices(pi)).toContain("has ended: it has had its last run")
    }),
  )
})

it.effect("ALL_DONE ends a repeat after a call of done too, but not one that its turn has moved", () =>
  Effect.gen(function* () {
    const calling = (request: Parameters<Turn["tool"]>[0]) => (turn: Turn) =>
      Effect.as(Effect.orDie(turn.tool(request)), "ALL_DONE")
    const { machine, pi } = yield* saying(
      calling({ action: "change", index: 0, input: "in 5m" }),
      calling({ action: "done" }),
    )
    yield* schedule(pi, "every 1m | Look")
    yield* machine.advance("1 hour")
    expect(machine.deliveries).toHaveLength(2)
  }),
)

it.effect("a one-off in the chat is offered no word, and its answer is left alone", () =>
  Effect.gen(function* () {
    const { machine, pi } = yield* saying("NO_REPLY")
    yield* schedule(pi, "now | Look")
    expect(machine.deliveries[0]!.text).not.toContain("NO_REPLY")
    expect(yield* pi.command("/wakeup check 0")).toMatch(/- done: .*NO_REPLY/)
  }),
)

it.effect("a word in a command's output does nothing", () =>
  Effect.gen(function* () {
    const { machine, pi } = yield* saying("Seen.")
    machine.scripts.shell = () => Effect.succeed({ exitCode: 0, output: "```\nALL_DONE" })
    yield* schedule(pi, "every 1m | Look", { if: "true" })
    yield* machine.advance("3 minutes")
    expect(machine.deliveries.map(({ text }) => text.includes("````\n```\nALL_DONE\n````\nOnly if"))).toEqual([
      true,
      true,
      true,
    ])
  }),
)

it.effect("a background repeat is given its last answer that was not quiet, also after a cut of history", () =>
  Effect.gen(function* () {
    const { machine, pi } = yield* saying("Disk at 91%.\nNEEDS_YOU", "NO_REPLY")
    yield* pi.command("/wakeup --background every 1h | Look")
    yield* machine.advance("2 hours")
    yield* fillHistory(machine)
    yield* machine.advance("2 hours")
    expect(machine.deliveries.map(({ text }) => /```\n(.*)\n```/.exec(text)?.[1])).toEqual([
      undefined,
      ...Array(3).fill("Disk at 91%."),
    ])
  }),
)

it.effect("the user is told when until ends a repeat whose check finds nothing", () =>
  Effect.gen(function* () {
    const { machine, pi } = yield* saying("")
    yield* pi.command(`/wakeup --watch "cat log" --until 150s every 1m | Look`)
    yield* machine.advance("1 hour")
    expect(notices(pi)).toContain(`#0 (Look) has ended: its "until" comes before its next run`)
  }),
)

it.effect("the user is told when a repeat ends in a turn that calls done", () =>
  Effect.gen(function* () {
    const { machine, pi } = yield* saying((turn) => Effect.as(Effect.orDie(turn.tool({ action: "done" })), "Done."))
    yield* pi.command("/wakeup --times 2 every 1m | Look")
    yield* machine.advance("1 hour")
    expect(notices(pi).match(/has ended.*/g)).toEqual(["has ended: it has had its last run."])
  }),
)

describe("a loop that asks for the user", () => {
  const asking = (flags: string) =>
    Effect.tap(
      saying((turn) => Effect.succeed(`Which key, at ${turn.atMs}?\nNEEDS_YOU`)),
      ({ machine, pi }) => Effect.andThen(pi.command(`/wakeup ${flags} | Deploy`), machine.advance("5 hours")),
    )

  it.effect.each([
    ["every 1m", "/wakeup resume 0"],
    ["every 1m", "Use the second key"],
    ["--background every 1m", "/wakeup reply 0 Use the second key"],
  ] as const)("%s is paused after three runs, until: %s", ([flags, answer]) =>
    Effect.gen(function* () {
      const { machine, pi } = yield* asking(flags)
      const runs = () => machine.deliveries.filter(({ index }) => index === 0).length
      expect([runs(), pi.screen.events.map(({ type }) => type).toSorted()]).toEqual([
        3,
        ["ended", "ended", "ended", "paused"],
      ])
      yield* answer.startsWith("/") ? pi.command(answer) : pi.type(answer)
      yield* machine.advance("5 hours")
      expect(runs()).toBe(6)
    }),
  )

  it.effect("in the background is not answered by a message in the chat", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* asking("--background every 1m")
      yield* pi.type("Something else")
      yield* machine.advance("1 hour")
      expect(machine.deliveries).toHaveLength(3)
    }),
  )

  it.effect.each(["every 1h", "--times 5 --if true every 1m"])("%s goes on", (flags) =>
    Effect.map(asking(flags), ({ machine }) => expect(machine.deliveries).toHaveLength(5)),
  )

  it.effect("goes on while the user answers each time, and an answer marks only its own job as seen", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* saying((turn) =>
        Effect.succeed(turn.kind === "chat" ? "Which key?\nNEEDS_YOU" : "Done."),
      )
      yield* pi.command("/wakeup --times 5 every 1m | Deploy")
      yield* pi.command("/wakeup --background now | Other")
      for (let minute = 0; minute < 5; minute++)
        yield* Effect.andThen(machine.advance("61 seconds"), pi.type("The second"))
      expect([machine.deliveries.length, pi.footer("inbox")]).toEqual([6, "[1 new]"])
    }),
  )
})

it.effect.each([
  ["every 1m", "All pass.\n✅ ALL_DONE"],
  ["--times 1 every 1m", "All pass."],
] as const)("the event and the inbox say that %s has ended", ([flags, answer]) =>
  Effect.gen(function* () {
    const { machine, pi } = yield* saying(answer)
    yield* pi.command(`/wakeup --background ${flags} | Fix the tests`)
    yield* machine.advance("1 hour")
    expect(pi.screen.events).toMatchObject([{ title: "#0 done, repeat ended: Fix the tests", repeatEnded: true }])
    expect(yield* pi.command("/wakeup inbox")).toContain("#0 done, repeat ended")
  }),
)

it.effect("findings that end in NO_REPLY are reported", () =>
  Effect.gen(function* () {
    const { machine, pi } = yield* saying("Three things:\n- disk at 91%\n- cert ends soon\n- queue grows\n\nNO_REPLY")
    yield* pi.command("/wakeup --background now | Look")
    yield* machine.advance("1 second")
    expect(pi.screen.events.map(({ text }) => text)).toEqual([
      "Three things:\n- disk at 91%\n- cert ends soon\n- queue grows",
    ])
  }),
)

it.effect("a run that says nothing has failed, unless it has called a tool", () =>
  Effect.gen(function* () {
    const { machine, pi } = yield* saying("", (turn) => Effect.as(turn.use("bash"), " "))
    yield* pi.command("/wakeup now | Look")
    yield* machine.advance("2 minutes")
    expect([machine.deliveries.length, notices(pi)]).toEqual([2, expect.stringContaining("said and did nothing")])
    expect(yield* pi.command("/wakeup check 0")).toContain("- done")
  }),
)

it.effect("a dialog that a wake-up has waited at for 30 s calls the user, once", () =>
  Effect.gen(function* () {
    const { machine, pi } = yield* saying((turn) =>
      Effect.as(
        Effect.andThen(
          turn.ask("Quick?", Effect.sleep("29 seconds")),
          turn.ask("Allow rm?", Effect.sleep("10 minutes")),
        ),
        "Done.",
      ),
    )
    yield* pi.command("/wakeup now | Clean up")
    yield* machine.advance("58 seconds")
    expect(pi.screen.events).toEqual([])
    yield* machine.advance("5 minutes")
    expect(pi.screen.events).toMatchObject([{ type: "waiting", needsYou: true, index: 0, text: "Allow rm?" }])
  }),
)
