// NO_REPLY, NEEDS_YOU and ALL_DONE, and what a background repeat remembers.
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { readAnswer } from "../../src/domain/runs/LastWords.ts"
import { makeHarness, PLAN, type Turn } from "../../src/testing/index.ts"
import { fillHistory, notices, schedule } from "../wakeups/support.ts"

it.each([
  ["NO_REPLY", "", ["NO_REPLY"]],
  ["Nothing new.\n\n**NO_REPLY**\n", "Nothing new.", ["NO_REPLY"]],
  ["All tests pass. ALL_DONE", "All tests pass.", ["ALL_DONE"]],
  ["Done.\r\n`ALL_DONE`.", "Done.", ["ALL_DONE"]],
  ["NEEDS_YOU: which key?", "which key?", ["NEEDS_YOU"]],
  ["Merge it?\nNEEDS_YOU\nALL_DONE", "Merge it?", ["ALL_DONE", "NEEDS_YOU"]],
])("the answer %j has its words taken off", (answer, text, words) =>
  expect(readAnswer(answer)).toEqual({ text, words }),
)

it.each([
  "I will not say ALL_DONE",
  "ALL_DONE\nwas in the log",
  "It printed:\n```\nALL_DONE\n```",
  "It printed:\n```\nALL_DONE",
  "It printed:\n> Fine. NO_REPLY",
  "It printed:\n\n    NO_REPLY",
  "no_reply",
])("the answer %j has no word", (answer) => expect(readAnswer(answer)).toEqual({ text: answer, words: [] }))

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
