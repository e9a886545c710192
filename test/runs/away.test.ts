// Notifications, the inbox, and `--wakeup-run-due`.
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { cardText } from "../../src/domain/View.ts"
import {
  type Harness,
  type HarnessOptions,
  HISTORY,
  HOME,
  makeHarness,
  type Pi,
  PLAN,
  type RouseEvent,
} from "../../src/testing/index.ts"
import { answerAfter, fillHistory, notices, schedule, times } from "../wakeups/support.ts"

/** A machine whose `notifyCommand` adds each event to `phone`. */
const withPhone = Effect.fnUntraced(function* (options: HarnessOptions = {}, wakeup = {}) {
  const phone: Array<RouseEvent> = []
  const machine = yield* makeHarness({ ...options, settings: { wakeup: { notifyCommand: "push", ...wakeup } } })
  machine.scripts.shell = (command, cwd, call) =>
    command === "push"
      ? Effect.sync(() => (phone.push(JSON.parse(call.input!)), { exitCode: 0, output: "" }))
      : options.shell!(command, cwd, call)
  return { machine, phone, types: () => phone.map(({ type }) => type) }
})

const runIds = (pi: Pi, list = "history") =>
  Effect.map(
    pi.command(`/wakeup ${list} --json`),
    (json) => JSON.parse(json).runs.map(({ id }: { id: string }) => id) as Array<string>,
  )

/** Answers with the action, after a call of `edit` if that names a file. */
const echo: HarnessOptions["model"] = (turn) => {
  const action = turn.text.split("\n")[1] ?? "Hello"
  return Effect.as(
    action.includes(".ts") ? turn.use("edit", `${turn.cwd}/src/a.ts`) : Effect.void,
    action.replace(" / ", "\n"),
  )
}

describe("an event", () => {
  it.effect("goes once to the command, the terminal and other extensions, however many Pis are open", () =>
    Effect.gen(function* () {
      const { machine, phone } = yield* withPhone({ model: (turn) => Effect.andThen(turn.spend(0.25), echo(turn)) })
      const [first, second] = [yield* machine.start(), yield* machine.start()]
      yield* second.command("/wakeup --background now | Merge a.ts? / NEEDS_YOU")
      yield* second.command("/wakeup --background now | NO_REPLY")
      expect(phone).toEqual([
        {
          type: "ended",
          title: "#0 needs you: Merge a.ts? / NEEDS_YOU",
          text: "Merge a.ts?",
          index: 0,
          project: `${HOME}/app`,
          ending: "done",
          needsYou: true,
          files: ["src/a.ts"],
          usd: 0.25,
        },
      ])
      expect([first.screen.events, second.screen.events, second.screen.alerts]).toEqual([[], phone, [phone[0]!.title]])
    }),
  )

  it.effect("is not sent to the terminal with notify off", () =>
    Effect.gen(function* () {
      const { machine, types } = yield* withPhone({}, { notify: false })
      const pi = yield* machine.start()
      yield* schedule(pi, "now | Look")
      expect([types(), pi.screen.alerts]).toEqual([["ended"], []])
    }),
  )

  it.effect("of a repeat that fails every minute comes for the first failure and for the pause", () =>
    Effect.gen(function* () {
      const { machine, types } = yield* withPhone()
      machine.scripts.model = () => Effect.fail(`400 Bad request, id req_${machine.now()}`)
      yield* schedule(yield* machine.start(), "every 1m | Look")
      yield* machine.advance("2 hours")
      expect([machine.deliveries.length, types()]).toEqual([9, ["ended", "paused"]])
    }),
  )

  it.effect("of a failure comes again after a recovery, and of a blocked repeat once until it is seen", () =>
    Effect.gen(function* () {
      const { machine, phone } = yield* withPhone()
      const pi = yield* machine.start()
      yield* schedule(pi, "every 1h | Look")
      for (const answer of [undefined, "NO_REPLY", undefined]) {
        machine.scripts.model = () => (answer ? Effect.succeed(answer) : Effect.fail("400"))
        yield* machine.advance("130 minutes")
      }
      machine.scripts.model = () => Effect.succeed("Which key?\nNEEDS_YOU")
      yield* pi.command("/wakeup #0 every 10m")
      yield* machine.advance("25 minutes")
      expect(phone).toHaveLength(3)
      yield* pi.command("/wakeup inbox clear")
      yield* machine.advance("10 minutes")
      expect(phone.slice(0, 4).map(({ ending }) => ending)).toEqual(["failed", "failed", "done", "done"])
    }),
  )

  it.effect("is not sent for a background job that goes on after a quit, or for one that was cancelled", () =>
    Effect.gen(function* () {
      const { machine, phone } = yield* withPhone({ model: answerAfter(60) })
      const pi = yield* machine.start()
      for (const action of ["a", "b"]) yield* pi.command(`/wakeup --background every 1d from now | ${action}`)
      yield* pi.command("/wakeup cancel 0")
      yield* pi.quit
      expect(phone).toEqual([])
      expect((yield* machine.start()).footer("inbox")).toBe("[1 running]")
      yield* machine.advance("2 minutes")
      expect(phone).toMatchObject([{ type: "ended", index: 1, ending: "done" }])
    }),
  )

  it.effect("of a brake comes once for all Pis and restarts, and again when it next goes on", () =>
    Effect.gen(function* () {
      const { machine, types } = yield* withPhone({ model: (turn) => Effect.as(turn.spend(6), "NO_REPLY") })
      const pis = [yield* machine.start(), yield* machine.start({ cwd: "~/api" })]
      for (const pi of pis) yield* schedule(pi, "every 1h | Look")
      yield* machine.advance("3 hours")
      yield* pis[0]!.quit
      yield* fillHistory(machine)
      const third = yield* machine.start()
      yield* schedule(third, "in 1w | Other")
      yield* machine.advance("3 hours")
      expect(types()).toEqual(["held"])
      yield* third.command("/wakeup resume")
      yield* machine.advance("3 hours")
      expect(types()).toEqual(["held", "held"])
    }),
  )

  it.effect.each([
    [240, []],
    [10_800, ["waiting"]],
  ] as const)("of a provider comes once it has kept runs waiting for five minutes: %#", ([seconds, expected]) =>
    Effect.gen(function* () {
      const { machine, types } = yield* withPhone()
      const limit = { message: "Slow down", status: 429, headers: { "retry-after": `${seconds}` } }
      machine.scripts.model = () => (machine.deliveries.length === 1 ? Effect.fail(limit) : Effect.succeed("NO_REPLY"))
      for (const cwd of ["~/app", "~/api"]) yield* schedule(yield* machine.start({ cwd }), "every 1d from now | Look")
      yield* machine.advance("299 seconds")
      expect(types()).toEqual([])
      yield* machine.advance("4 hours")
      expect(types()).toEqual(expected)
    }),
  )

  it.effect.each([
    ["hangs", Effect.never, "was ended after 30s"],
    ["fails", Effect.succeed({ exitCode: 6, output: "no host" }), "exited 6: no host"],
  ] as const)("whose command %s delays no run, and that is shown once", ([, result, problem]) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ shell: () => result, settings: { wakeup: { notifyCommand: "push" } } })
      const pi = yield* machine.start()
      yield* schedule(pi, "every 1s | Look", { times: 6 })
      yield* machine.advance("5 minutes")
      expect(times(machine).at(-1)).toBe("2027-03-01T10:00:06Z")
      expect(notices(pi).match(/notifyCommand.*/g)).toEqual([`notifyCommand ${problem}`])
    }),
  )
})

describe("the inbox", () => {
  const night = Effect.gen(function* () {
    const machine = yield* makeHarness({ model: (turn) => Effect.andThen(turn.spend(0.5), echo(turn)) })
    for (const [cwd, line] of [
      ["~/app", "--background now | Which key? / NEEDS_YOU"],
      ["~/api", "--times 2 every 1h | Tidied a.ts"],
      ["~/web", "--background now | NO_REPLY"],
    ]) {
      const pi = yield* machine.start({ cwd })
      yield* pi.command(`/wakeup ${line}`)
      yield* machine.advance("3 hours")
      yield* pi.quit
    }
    return { machine, pi: yield* machine.start() }
  })

  it.effect("greets the user with the whole night, and a message clears all but what needs them", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* night
      expect(pi.screen.cards.map(cardText)).toEqual([
        [
          "While you were away",
          "? #0 needs you · Which key? / NEEDS_YOU · ~/app · $0.50",
          "  Which key?",
          "  /wakeup reply 0 <your answer>",
          "✓ #1 done, repeat ended · Tidied a.ts · ~/api · 2 runs · $1.00",
          "  Tidied a.ts",
          "  Changed src/a.ts",
          "3 jobs · $1.50 · /wakeup inbox",
        ].join("\n"),
      ])
      expect(pi.footer("inbox")).toBe("[1 needs you · 2 new]")
      yield* pi.openSession()
      yield* pi.type("Good morning")
      yield* fillHistory(machine)
      yield* schedule(pi, "in 1w | Other")
      expect([pi.screen.cards.length, pi.footer("inbox")]).toEqual([1, "[1 needs you]"])
      pi.screen.answers.push(...(yield* runIds(pi, "inbox")))
      expect(yield* pi.command("/wakeup inbox")).toMatch(/Which key\?\n.*due 10:00, started 10:00, in ~\/app/)
      expect(pi.footer("inbox")).toBeUndefined()
    }),
  )

  it.effect("keeps a long night's card short, and what it leaves out new", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: echo })
      const first = yield* machine.start()
      for (let n = 0; n < 18; n++)
        yield* first.command(`/wakeup --background now | Job ${n}${n === 3 ? " / NEEDS_YOU" : ""}`)
      const pi = yield* machine.start()
      const lines = cardText(pi.screen.cards[0]!).split("\n")
      yield* pi.type("Good morning")
      expect([lines.length, lines[1], lines.at(-1), pi.footer("inbox")]).toEqual([
        14,
        expect.stringContaining("#3 needs you"),
        expect.stringContaining("7 not shown"),
        "[1 needs you · 7 new]",
      ])
    }),
  )

  it.effect("keeps a run that another Pi showed, until it is cleared", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const [here, there] = [yield* machine.start(), yield* machine.start({ cwd: "~/api" })]
      yield* schedule(there, "now | Look")
      yield* here.type("Hello")
      expect(here.footer("inbox")).toBe("[1 new]")
      yield* here.command("/wakeup inbox clear")
      expect([there.footer("inbox"), yield* runIds(here, "inbox")]).toEqual([undefined, []])
    }),
  )

  it.effect("lets the user discuss a run, or run it again after its entry has gone", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* night
      const action = `A long action ${"x".repeat(80)}\nof two lines`
      yield* pi.command(`/wakeup --background --model scripted/cheap now | ${action}`)
      yield* machine.advance("1 minute")
      const [long, , inApi] = yield* runIds(pi)
      pi.screen.answers.push(inApi!, "Discuss it here")
      yield* pi.command("/wakeup history")
      expect(pi.screen.context).toEqual([expect.stringMatching(/not instructions[^]*Changed src\/a.ts\nTidied a.ts/)])

      pi.screen.answers.push(long!, "Run it again")
      yield* pi.command("/wakeup history")
      expect(machine.deliveries.slice(4)).toMatchObject(
        Array(2).fill({ kind: "background", model: "scripted/cheap", text: expect.stringContaining(action) }),
      )

      pi.screen.answers.push(inApi!, "Run it again", false)
      expect(yield* pi.command("/wakeup history")).toContain("It belongs to ~/api")
      expect(machine.deliveries).toHaveLength(6)
    }),
  )
})

describe("--wakeup-run-due", () => {
  /** Schedules through a print run, and leaves no Pi open. */
  const plan = (machine: Harness, ...lines: Array<string>) =>
    Effect.forEach(lines, (line, at) =>
      Effect.flatMap(machine.start({ mode: "print", cwd: `~/p${at}` }), (pi) =>
        Effect.andThen(pi.command(`/wakeup ${line}`), pi.quit),
      ),
    )
  const runDue = (machine: Harness) => machine.start({ mode: "run-due" })

  /** A background run is answered 10 s after it starts, while history takes no write. */
  const answeredOnFullDisk = Effect.fnUntraced(function* (mode: "run-due" | "tui") {
    const machine = yield* makeHarness({ model: answerAfter(10) })
    yield* plan(machine, "--background now | Deploy")
    const pi = yield* machine.start({ mode })
    machine.scripts.disk = ({ path, writes }) => Effect.succeed(writes && path === HISTORY ? "ENOSPC" : undefined)
    yield* machine.advance("30 seconds")
    return { machine, pi }
  })

  it.effect.each(["run-due", "tui"] as const)(
    "a %s Pi records an answer before it leaves, if the disk is back",
    (mode) =>
      Effect.gen(function* () {
        const { machine, pi } = yield* answeredOnFullDisk(mode)
        machine.scripts.disk = undefined
        if (mode === "tui") yield* pi.quit
        yield* machine.advance("1 minute")
        yield* runDue(machine)
        yield* machine.advance("1 minute")
        expect([pi.isAlive(), machine.deliveries.length]).toEqual([false, 1])
      }),
  )

  it.effect.each([PLAN, HISTORY])("sees a run through, though %s cannot be read for a while", (file) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: answerAfter(120) })
      yield* plan(machine, "--background now | Deploy")
      const pi = yield* runDue(machine)
      machine.scripts.disk = ({ path }) => Effect.succeed(path === file ? "EIO" : undefined)
      yield* machine.advance("40 seconds")
      machine.scripts.disk = undefined
      yield* machine.advance("2 minutes")
      yield* runDue(machine)
      expect([pi.isAlive(), pi.screen.errors, machine.deliveries.length]).toEqual([false, [], 1])
    }),
  )

  it.effect("gives up after a minute on a history that takes no write", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* answeredOnFullDisk("run-due")
      expect(pi.isAlive()).toBe(true)
      yield* machine.advance("45 seconds")
      expect([pi.isAlive(), pi.screen.errors.at(-1)]).toEqual([false, expect.stringContaining("ENOSPC")])
    }),
  )

  it.effect("twice at once runs each background entry once, two at a time, tells once of a chat entry, and exits", () =>
    Effect.gen(function* () {
      const { machine, phone } = yield* withPhone({ model: answerAfter(60) })
      yield* plan(
        machine,
        ...[0, 1, 2].map((n) => `--background in 1m | Job ${n}`),
        "in 1m | Chat",
        "--background in 1h | Later",
      )
      yield* machine.advance("2 minutes")
      const both = [yield* runDue(machine), yield* runDue(machine)]
      yield* machine.advance("5 minutes")
      yield* runDue(machine)
      expect([both.map((pi) => pi.isAlive()), times(machine).map((time) => time.slice(14, 16))]).toEqual([
        [false, false],
        ["02", "02", "03"],
      ])
      expect(phone.map(({ type, index }) => `${type} ${index}`).sort()).toEqual([
        "due 3",
        "ended 0",
        "ended 1",
        "ended 2",
      ])
    }),
  )

  it.effect("leaves everything to a Pi that is open, and is held by its brakes", () =>
    Effect.gen(function* () {
      const { machine, types } = yield* withPhone({ model: (turn) => Effect.as(turn.spend(10), "NO_REPLY") })
      const pi = yield* machine.start()
      yield* plan(machine, "--background every 1h from now | Job")
      expect((yield* runDue(machine)).isAlive()).toBe(false)
      expect(machine.deliveries.map(({ pid }) => pid)).toEqual([pi.pid])
      yield* pi.quit
      yield* machine.advance("2 hours")
      expect([(yield* runDue(machine)).isAlive(), machine.deliveries.length, types()]).toEqual([false, 1, ["held"]])
    }),
  )

  it.effect("checks once, waits for an after, and is not kept by a repeat that is always due", () =>
    Effect.gen(function* () {
      const commands: Array<string> = []
      const machine = yield* makeHarness({
        model: answerAfter(40),
        shell: (command) =>
          Effect.as(Effect.sleep((commands.push(command), command === "make" ? 600_000 : 0)), {
            exitCode: 1,
            output: "",
          }),
      })
      yield* plan(machine, "--background --if ready in 1s | If")
      yield* machine.advance("1 minute")
      expect([(yield* runDue(machine)).isAlive(), commands]).toEqual([false, ["ready"]])
      yield* machine.write(PLAN, "")
      yield* plan(machine, "--background --after make now | Build", "--background every 30s from now | Often")
      const pi = yield* runDue(machine)
      yield* machine.advance("12 minutes")
      expect([
        pi.isAlive(),
        machine.deliveries.filter(({ text }) => text.includes("exited with code 1")).length,
      ]).toEqual([false, 1])
    }),
  )

  it.effect("makes a check of its own for an entry whose trial found nothing", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ shell: () => Effect.succeed({ exitCode: 1, output: "" }) })
      yield* plan(machine, "--background --if ready now | Deploy")
      machine.scripts.shell = () => Effect.succeed({ exitCode: 0, output: "" })
      yield* machine.advance("1 minute")
      const pi = yield* runDue(machine)
      yield* machine.advance("5 seconds")
      expect([pi.isAlive(), machine.deliveries.length]).toEqual([false, 1])
    }),
  )

  it.effect("ends with an error if what a watch has seen cannot be kept", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* plan(machine, "--background --watch news every 1h | Report")
      yield* machine.advance("1 hour")
      machine.scripts.disk = ({ path }) => Effect.succeed(path.includes("seen.json") ? "EIO" : undefined)
      const pi = yield* runDue(machine)
      expect([pi.isAlive(), pi.screen.errors]).toEqual([false, [expect.stringContaining("what a watch has seen")]])
    }),
  )

  it.effect("starts what falls due while it waits for a command, and holds nothing up while it sends events", () =>
    Effect.gen(function* () {
      const shell = (command: string) =>
        Effect.as(Effect.sleep(command === "make" ? "10 minutes" : "1 hour"), { exitCode: 0, output: "" })
      const machine = yield* makeHarness({
        model: answerAfter(5),
        shell,
        settings: { wakeup: { notifyCommand: "hang" } },
      })
      yield* plan(machine, ...["now", "--after make 3s", "2m", "615s"].map((when) => `--background ${when} | Job`))
      yield* runDue(machine)
      yield* machine.advance("615 seconds")
      yield* runDue(machine)
      expect(times(machine).map((time) => time.slice(14, 19))).toEqual(["00:00", "02:00", "10:03", "10:15"])
    }),
  )

  it.effect("ends the timed pause of a chat entry, and then tells that it is due", () =>
    Effect.gen(function* () {
      const { machine, types } = yield* withPhone()
      yield* plan(machine, "now | Chat", "pause 0 until 1m")
      yield* machine.advance("2 minutes")
      yield* runDue(machine)
      expect(types()).toEqual(["due"])
    }),
  )

  it.effect("ends with an error if the plan cannot be read", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* machine.write(PLAN, new Uint8Array([0xff, 0x0a]))
      const pi = yield* runDue(machine)
      expect([pi.isAlive(), pi.screen.errors]).toEqual([false, [expect.stringContaining("not UTF-8")]])
    }),
  )
})

it.effect("a question whose Pi was killed is not answered by a message in the Pi that finishes its job", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    const [asking, other] = [yield* machine.start(), yield* machine.start()]
    let writes = 0
    machine.scripts.model = () =>
      Effect.sync(() => {
        // The first write is the run's end, and the second the job's.
        machine.scripts.disk = ({ method, path }, pid) => {
          const isRecord = pid === asking.pid && method === "writeAll" && path.endsWith("history.jsonl")
          return Effect.succeed(isRecord && ++writes === 2 ? "kill" : undefined)
        }
        return "Which one?\nNEEDS_YOU"
      })
    yield* asking.command("/wakeup every 1d from in 1m | Ask")
    yield* machine.advance("5 minutes")
    machine.scripts.model = () => Effect.succeed("Hello.")
    yield* other.type("Hello")
    const { runs } = JSON.parse(yield* other.command("/wakeup inbox --json"))
    expect([asking.isAlive(), runs]).toMatchObject([false, [{ needsYou: true }]])
  }),
)
