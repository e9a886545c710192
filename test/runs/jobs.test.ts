// A job outlasts its tries: one conversation, one cost, one list of files, and one report.
import { dirname } from "node:path/posix"
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import {
  type Harness,
  makeHarness,
  type ModelFailure,
  type ModelScript,
  type Pi,
  PLAN,
} from "../../src/testing/index.ts"
import { markerWorld } from "../markers/rig.ts"
import { notices, refusal, schedule } from "../wakeups/support.ts"

const listed = (pi: Pi, list: "inbox" | "history") =>
  Effect.map(pi.command(`/wakeup ${list} --json`), (json) => JSON.parse(json).runs)
const ended = (...pis: Array<Pi>) => pis.flatMap(({ screen }) => screen.events.filter(({ type }) => type === "ended"))

/** A model that reads one file with each response, and knows only what its own conversation has read. */
const auditor = (files: number, usd: number) => {
  const read = new Map<string | undefined, number>()
  const script: ModelScript = Effect.fnUntraced(function* ({ lane, spend, use }) {
    const conversation = lane?.conversation ?? `new ${read.size}`
    while ((read.get(conversation) ?? 0) < files) {
      yield* spend(usd)
      yield* use("read")
      read.set(conversation, (read.get(conversation) ?? 0) + 1)
      yield* Effect.sleep("1 second")
    }
    return "Audited."
  })
  return script
}

/** Plays one script for each try, and the last again for any more. */
const inTurn = (...scripts: Array<ModelScript>): ModelScript => {
  let tries = 0
  return (turn) => scripts[Math.min(tries++, scripts.length - 1)]!(turn)
}

const editThenOutage: ModelScript = (turn) =>
  turn.spend(1).pipe(Effect.andThen(turn.use("edit", "a.ts", "+1 one")), Effect.andThen(Effect.fail("503 Unavailable")))

/** For each delivery, the place of its conversation among the different ones. */
const conversations = ({ deliveries }: Harness) => {
  const files = deliveries.map(({ lane }) => lane?.conversation)
  return files.map((file) => [...new Set(files)].indexOf(file))
}

describe("a background job", () => {
  it.effect("that a brake cuts off is finished after one resume, and costs no more for that", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: auditor(200, 0.07) })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background now | Audit")
      yield* machine.advance("10 minutes")
      yield* pi.command("/wakeup resume")
      yield* machine.advance("10 minutes")
      expect(yield* listed(pi, "history")).toMatchObject([{ ending: "done", usd: expect.closeTo(14) }])
      expect(machine.deliveries[1]?.text).toContain("cut off by a brake")
      expect([pi.screen.cards.length, ended(pi).length]).toEqual([1, 1])
    }),
  )

  it.effect("is not paused by a quit, which says so, and the next Pi goes on with it", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: auditor(100, 0.01) })
      const first = yield* machine.start()
      yield* first.command("/wakeup --background now | Audit")
      yield* machine.advance("40 seconds")
      yield* first.quit
      expect(yield* machine.read(PLAN)).not.toContain("paused")
      expect(notices(first)).toContain("The next Pi")
      const next = yield* machine.start()
      yield* machine.advance("2 minutes")
      expect(yield* listed(next, "inbox")).toMatchObject([{ ending: "done", usd: expect.closeTo(1) }])
    }),
  )

  it.effect("whose first try edited a file is not quiet when its retry has nothing to do", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({
        model: inTurn(
          (turn) => Effect.andThen(turn.use("edit", "a.ts", "+1 one"), Effect.fail("503 Unavailable")),
          () => Effect.succeed("NO_REPLY"),
        ),
      })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background now | Tidy")
      yield* machine.advance("5 minutes")
      expect(yield* listed(pi, "inbox")).toMatchObject([{ ending: "done", files: ["a.ts"] }])
      expect(ended(pi)).toMatchObject([{ files: ["a.ts"] }])
    }),
  )

  it.effect.each(["every 1d", "in 1d"])(
    "of %s that was run ahead of time, and cut off by a quit, tells of its files",
    (when) =>
      Effect.gen(function* () {
        const machine = yield* makeHarness({ model: ({ use }) => Effect.andThen(use("edit", "a.ts"), Effect.never) })
        const pi = yield* machine.start()
        yield* pi.command(`/wakeup --background ${when} | Tidy`)
        yield* pi.command("/wakeup run 0")
        yield* pi.quit
        expect(yield* listed(yield* machine.start(), "inbox")).toMatchObject([
          { ending: "interrupted", files: ["a.ts"] },
        ])
      }),
  )

  it.effect("ends, with its files, when it is put off and its check then finds nothing", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: editThenOutage })
      const pi = yield* machine.start()
      yield* pi.command(`/wakeup --background --if "test -f x" every 1h from now | Tidy`)
      machine.scripts.shell = () => Effect.succeed({ exitCode: 1, output: "" })
      yield* pi.command("/wakeup snooze 0 10m")
      yield* machine.advance("1 day")
      expect([machine.deliveries.length, ended(pi)]).toMatchObject([1, [{ files: ["a.ts"] }]])
    }),
  )

  it.effect.each(["cancel 0", "#0 | Something else"])("that /wakeup %s ends between its tries is cancelled", (line) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: editThenOutage })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background now | Tidy")
      expect(yield* pi.command("/wakeup history")).toContain("It has not finished, and will be tried again.")
      yield* pi.command(`/wakeup ${line}`)
      expect(yield* listed(pi, "history")).toMatchObject([{ ending: "cancelled", files: ["a.ts"], isNew: true }])
    }),
  )

  it.effect("that is cancelled while it runs is listed once", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: ({ spend }) => Effect.andThen(spend(1), Effect.never) })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background now | Tidy")
      yield* pi.command("/wakeup cancel 0")
      yield* machine.advance("5 seconds")
      expect(yield* listed(pi, "history")).toMatchObject([{ ending: "cancelled", usd: 1, isNew: false }])
    }),
  )

  it.effect("that is paused while it runs is not promised to the next Pi", () =>
    Effect.gen(function* () {
      const pi = yield* (yield* makeHarness({ model: () => Effect.never })).start()
      yield* pi.command("/wakeup --background now | Tidy")
      yield* pi.command("/wakeup pause 0")
      yield* pi.quit
      expect(notices(pi)).toContain("It goes on when you resume it.")
    }),
  )

  it.effect("whose answer always breaks off halfway has three tries", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({
        model: ({ index }) =>
          index === 0 ? Effect.fail({ message: "terminated", partial: "x".repeat(20_000) }) : Effect.succeed("Fine."),
      })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background now | Write it all down")
      yield* pi.command("/wakeup every 10s | Poll")
      yield* machine.advance("400 seconds")
      expect(machine.deliveries.filter(({ index }) => index === 0)).toHaveLength(3)
      expect(yield* machine.read(PLAN)).toContain("paused: was cut off 3 times")
    }),
  )

  it.effect("goes on in one conversation after an outage, a limit and a kill, and is told of each", () =>
    Effect.gen(function* () {
      const working =
        (file: string, end: Effect.Effect<string, ModelFailure>): ModelScript =>
        (turn) =>
          turn.spend(1).pipe(Effect.andThen(turn.use("edit", file, `+1 ${file}`)), Effect.andThen(end))
      const machine = yield* makeHarness({
        model: inTurn(
          working("a.ts", Effect.fail("503 Unavailable")),
          working("b.ts", Effect.fail("429 Slow down")),
          working("c.ts", Effect.never),
          working("a.ts", Effect.succeed("Done.")),
        ),
      })
      const [first, second] = [yield* machine.start(), yield* machine.start()]
      yield* first.command("/wakeup --background now | Port it")
      yield* machine.advance("5 minutes")
      yield* first.kill
      yield* machine.advance("1 minute")
      expect(conversations(machine)).toEqual([0, 0, 0, 0])
      expect(machine.deliveries.map(({ text }) => /cut off by ([^.]*)/.exec(text)?.[1])).toEqual([
        undefined,
        "an outage",
        "a usage limit",
        "a kill of its Pi",
      ])
      const report = { files: ["a.ts", "b.ts", "c.ts"], usd: 4 }
      expect([yield* listed(second, "history"), ended(first, second)]).toMatchObject([[report], [report]])
      expect([...first.screen.cards, ...second.screen.cards]).toMatchObject([{ title: "⏰ #0 done · Port it" }])
      second.screen.answers.push((yield* listed(second, "inbox"))[0].id)
      expect(yield* second.command("/wakeup inbox")).toContain("a.ts\n+1 a.ts\n+1 a.ts\nb.ts\n+1 b.ts\nc.ts\n+1 c.ts")
    }),
  )

  it.effect("uses no try while each gets further", () =>
    Effect.gen(function* () {
      const cutOff: ModelScript = (turn) =>
        turn.spend(0.1).pipe(Effect.andThen(turn.use("read")), Effect.andThen(Effect.fail("503")))
      const machine = yield* makeHarness({ model: inTurn(...Array(6).fill(cutOff), () => Effect.succeed("Done.")) })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background now | Audit")
      yield* machine.advance("1 hour")
      expect([machine.deliveries.length, yield* listed(pi, "history")]).toMatchObject([7, [{ ending: "done" }]])
    }),
  )

  it.effect.each([
    ["starts afresh if the provider refuses its conversation", "400 Invalid signature", [0, 0, 1]],
    ["keeps its conversation through a bad key", "401 Unauthorized", [0, 0, 0]],
  ] as const)("%s", ([, error, expected]) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({
        model: inTurn(
          editThenOutage,
          () => Effect.fail(error),
          () => Effect.succeed("Done."),
        ),
      })
      yield* (yield* machine.start()).command("/wakeup --background now | Tidy")
      yield* machine.advance("10 minutes")
      expect(conversations(machine)).toEqual(expected)
    }),
  )

  it.effect.each(["missing", "damaged"])(
    "whose folder is %s starts afresh, says so, and still has its cost and its files",
    (how) =>
      Effect.gen(function* () {
        const machine = yield* makeHarness({ model: inTurn(editThenOutage, () => Effect.succeed("NO_REPLY")) })
        const pi = yield* machine.start()
        yield* pi.command("/wakeup --background now | Tidy")
        const file = machine.deliveries[0]!.lane!.conversation
        if (how === "missing") yield* machine.files((fs) => fs.remove(dirname(file), { recursive: true }))
        else for (const path of [file, `${dirname(file)}/changes.log`]) yield* machine.write(path, "\0\0\0")
        yield* machine.advance("5 minutes")
        expect(conversations(machine)).toEqual([0, 1])
        expect(machine.deliveries[1]?.text).toContain("may have done part of it. Changed a.ts.")
        expect(notices(pi)).toContain("#0 starts afresh: its conversation")
        expect(yield* listed(pi, "inbox")).toMatchObject([
          { usd: 1, files: ["a.ts"], problem: expect.stringContaining("is missing") },
        ])
      }),
  )

  it.effect.each([
    ["is snoozed goes on", "/wakeup snooze 0 1h", [0, 0], 1],
    ["is reworded is reported, and another begins", "/wakeup #0 | Something else", [0, 1], 2],
    ["is cancelled is reported with what it changed", "/wakeup cancel 0", [0], 1],
  ] as const)("that is cut off and then %s", ([, command, expected, reports]) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: inTurn(editThenOutage, () => Effect.succeed("Done.")) })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background now | Tidy")
      yield* pi.command(command)
      yield* machine.advance("2 hours")
      const inbox = yield* listed(pi, "inbox")
      expect([conversations(machine), inbox.length, ended(pi).length]).toEqual([expected, reports, reports])
      expect(inbox).toContainEqual(expect.objectContaining({ title: "Tidy", files: ["a.ts"] }))
    }),
  )

  it.effect("of a repeat's next slot has a conversation of its own", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: inTurn(editThenOutage, () => Effect.succeed("Done.")) })
      yield* (yield* machine.start()).command("/wakeup --background every 1h from now | Tidy")
      yield* machine.advance("90 minutes")
      expect(conversations(machine)).toEqual([0, 0, 1])
    }),
  )
})

describe("a marker's job", () => {
  it.effect("whose Pi is killed while verify runs was cut off", () =>
    Effect.gen(function* () {
      const world = yield* markerWorld({ verify: "npm test" })
      world.scripts.shell = () => Effect.never
      const first = yield* world.startPi()
      yield* world.type("a.ts", "LLM work")
      yield* first.kill
      expect(yield* listed(yield* world.startPi(), "history")).toMatchObject([{ ending: "died", files: ["a.ts"] }])
    }),
  )
})

describe("a budget", () => {
  it.effect("stops a one-off, which a resume lets go on with that much again", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: auditor(25, 0.1) })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background --budget 1 now | Audit")
      for (const [ending, usd] of [
        ["stopped", 1],
        ["stopped", 2],
        ["done", 2.5],
      ] as const) {
        yield* machine.advance("1 hour")
        expect(yield* listed(pi, "inbox")).toMatchObject([{ ending, usd: expect.closeTo(usd) }])
        yield* pi.command("/wakeup resume 0")
      }
      expect(notices(pi)).toContain("is paused: it cost $1.00, and its budget is $1.00")
      expect(machine.deliveries[1]?.text).toContain("cut off by a limit")
    }),
  )

  it.effect("is for all of a job's tries together, and each slot of a repeat has its own", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: editThenOutage })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background --budget $2 every 1h from now | Tidy")
      yield* machine.advance("90 minutes")
      expect(yield* listed(pi, "history")).toMatchObject(Array(2).fill({ ending: "stopped", usd: 2 }))
    }),
  )

  it.effect.each([
    ["takes the place of the limits on requests and minutes", 0.01, "done"],
    ["leaves them on for a model with no price", 0, "stopped"],
  ] as const)("%s", ([, usd, ending]) =>
    Effect.gen(function* () {
      const settings = { wakeup: { maxRunRequests: 100, maxRunMinutes: 2 } }
      const machine = yield* makeHarness({ model: auditor(300, usd), settings })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --budget 5 now | Audit")
      yield* machine.advance("1 hour")
      expect(yield* listed(pi, "history")).toMatchObject([{ ending }])
    }),
  )

  it.effect("leaves maxRunMinutes on for the time without a response", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({
        model: (turn) => Effect.andThen(Effect.delay(turn.spend(1), "50 minutes"), Effect.never),
      })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --budget 5 now | Audit")
      yield* machine.advance("3 hours")
      expect(yield* pi.command("/wakeup history")).toContain("stopped 1h 50m")
    }),
  )

  it.effect("that is lowered during a run stops it", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: auditor(100, 0.1) })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background --budget 9 now | Audit")
      yield* machine.advance("5 seconds")
      yield* pi.command("/wakeup #0 --budget 2")
      yield* machine.advance("1 hour")
      expect(yield* listed(pi, "history")).toMatchObject([{ ending: "stopped", usd: expect.closeTo(2) }])
    }),
  )

  it.effect.each([
    ["cannot be read", "budget: $1,50"],
    ["is taken off", "late: 1d"],
  ])("that %s during a run stays as it last was", ([, field]) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: auditor(100, 0.1) })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background --budget 9 now | Audit")
      yield* pi.command("/wakeup #0 --budget 2")
      yield* machine.advance("5 seconds")
      yield* machine.write(PLAN, (yield* machine.read(PLAN)).replace("budget: $2", field!))
      yield* machine.advance("1 hour")
      expect(yield* listed(pi, "history")).toMatchObject([{ ending: "stopped", usd: expect.closeTo(2) }])
    }),
  )

  it.effect.each(["  - budget $1", "  - budget = 1", "  budgte: 1", "Budget: $1"])("typed as %j is no note", (line) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      yield* machine.write(PLAN, `- [ ] now | Audit\n${line}\n`)
      yield* machine.advance("1 minute")
      expect([machine.deliveries, notices(pi)]).toEqual([[], expect.stringContaining(`Write "  - budget:"`)])
    }),
  )

  it.effect("does not lift maxDailyUsd, and the reply says so where that is the lower", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: auditor(100, 1) })
      const pi = yield* machine.start()
      expect(yield* pi.command("/wakeup --budget 5 in 1w | Later")).not.toContain("maxDailyUsd")
      expect(yield* pi.command("/wakeup --budget 50 now | Audit")).toContain("held at $10.00 in 24 h (maxDailyUsd)")
      yield* machine.advance("1 hour")
      expect(yield* listed(pi, "history")).toMatchObject([{ ending: "held", usd: 10 }])
    }),
  )

  it.effect("of the model's is put to the user in the one question about the background", () =>
    Effect.gen(function* () {
      const pi = yield* (yield* makeHarness()).start()
      pi.screen.answers.push(true)
      yield* schedule(pi, "in 1h | Audit", { background: true, budget: 14 })
      expect(pi.screen.dialogs).toEqual([expect.stringMatching(/in the background\?\n.*budget \$14,/)])
    }),
  )

  it.effect("that the model changes is what the user is asked about, with the old sum", () =>
    Effect.gen(function* () {
      const pi = yield* (yield* makeHarness()).start()
      yield* pi.command("/wakeup --background --budget 0.5 every 1d | Audit")
      yield* refusal(pi, { action: "change", index: 0, budget: 40 })
      expect(pi.screen.dialogs).toEqual([expect.stringMatching(/this budget\?\n.*\$40, in place of budget \$0\.50,/)])
    }),
  )

  it.effect.each([
    { action: "schedule", input: "in 1h | More", budget: 5 },
    { action: "change", index: 0, budget: 50 },
    { action: "change", index: 0, budget: -1 },
    { action: "change", index: 0, input: "now" },
    { action: "resume", index: 0 },
    { action: "pause", index: 0, until: "in 5s" },
  ] as const)("is not set, raised, taken off or renewed by %j without the user's yes", (request) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: auditor(100, 1) })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --budget 2 now | Audit")
      yield* machine.advance("1 minute")
      const plan = yield* machine.read(PLAN)
      expect(yield* refusal(pi, request)).toContain("A budget was declined by the user")
      expect(yield* machine.read(PLAN)).toBe(plan)
    }),
  )

  it.effect.each(["0", "-1", "-5", "five", "1,500", "1e9", "Infinity", "NaN", "5 euros", "$"])(
    "of %j is refused with its cause, in a command and in the plan",
    (value) =>
      Effect.gen(function* () {
        const machine = yield* makeHarness()
        const pi = yield* machine.start()
        expect(yield* pi.command(`/wakeup --budget "${value}" now | Audit`)).toContain("a number of dollars above 0")
        yield* machine.write(PLAN, `- [ ] now | Audit\n  - budget: ${value}\n`)
        yield* machine.advance("1 minute")
        expect([machine.deliveries, pi.screen.notices.at(-1)]).toEqual([[], expect.stringContaining(`Bad "budget"`)])
      }),
  )
})
