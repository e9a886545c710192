// An entry stays itself through any save: it is known by its `id`, and an old buffer changes only what the user changed.
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { gainsPrivilege } from "../../src/domain/wakeups/requests/Privileges.ts"
import { makeHarness, type Pi, PLAN } from "../../src/testing/index.ts"
import { answerAfter, fillHistory, notices, planOf, schedule, times } from "./support.ts"

const started = Effect.gen(function* () {
  const machine = yield* makeHarness()
  const pi = yield* machine.start()
  const edit = (change: (text: string) => string) =>
    Effect.flatMap(machine.read(PLAN), (text) => machine.write(PLAN, change(text)))
  const ran = () => machine.deliveries.map(({ index, text }) => `${index} ${text.split("\n")[1]}`)
  return { machine, pi, edit, ran }
})

const entries = (pi: Pi) => Effect.map(pi.command("/wakeup check --json"), (json) => JSON.parse(json).entries)

const withLine = (line: string) => (text: string) => text.replace(/\n---\n$/, `${line}\n$&`)

describe("an old buffer", () => {
  it.effect("does not lift a pause, and its note stays", () =>
    Effect.gen(function* () {
      const { machine, pi, ran } = yield* started
      yield* schedule(pi, "in 10m | Deploy to production")
      const buffer = yield* machine.read(PLAN)
      yield* pi.command("/wakeup pause 0")
      yield* machine.write(PLAN, `${buffer}A note\n`)
      yield* machine.advance("1 hour")
      expect(ran()).toEqual([])
      expect(yield* machine.read(PLAN)).toMatch(/paused: by the user[^]*A note/)
    }),
  )

  it.effect.each([
    ["a snooze", "/wakeup snooze 0 1h", ["11:10"]],
    ["a cancel", "/wakeup cancel 0", []],
    ["a run", "/wakeup run 0", ["10:00"]],
  ] as const)("does not undo %s, though it rewords the entry", ([, command, expected]) =>
    Effect.gen(function* () {
      const { machine, pi } = yield* started
      yield* schedule(pi, "in 10m | Deploy")
      const buffer = yield* machine.read(PLAN)
      yield* pi.command(command)
      yield* machine.write(PLAN, buffer.replace("| Deploy", "| Deploy it"))
      yield* machine.advance("2 hours")
      expect(times(machine).map((time) => time.slice(11, 16))).toEqual(expected)
      expect(notices(pi)).toContain("an older version of #0")
    }),
  )

  it.effect("changes the fields that the user changed in it, and no others", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* started
      yield* pi.command("/wakeup --times 5 --late 5m every 1h | Look")
      const buffer = yield* machine.read(PLAN)
      yield* pi.command("/wakeup #0 --until 2027-04-01 | Look closely")
      yield* machine.advance("150 minutes")
      yield* machine.write(PLAN, buffer.replace("late: 5m", "late: 9m"))
      expect(yield* entries(pi)).toMatchObject([
        { action: "Look closely", late: "9m", until: "2027-04-01T23:59:59Z", times: 3, due: "2027-03-01T13:00:00Z" },
      ])
    }),
  )

  it.effect("that is saved again does not repeat its own edit over a later request", () =>
    Effect.gen(function* () {
      const { machine, pi, ran } = yield* started
      yield* schedule(pi, "in 10m | Deploy")
      yield* pi.command("/wakeup pause 0")
      const buffer = (yield* machine.read(PLAN)).replace(/.*paused.*\n/, "")
      yield* machine.write(PLAN, buffer)
      yield* pi.command("/wakeup pause 0")
      yield* machine.write(PLAN, `${buffer}A note\n`)
      yield* machine.advance("1 hour")
      expect(ran()).toEqual([])
    }),
  )

  it.effect("that gives an entry a new time opens it again, and only once", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* started
      yield* schedule(pi, "in 1m | Deploy")
      const buffer = (yield* machine.read(PLAN)).replace("2027-03-01T10:01:00Z", "in 10m")
      for (const _ of [1, 2, 3]) {
        yield* machine.advance("30 minutes")
        yield* machine.write(PLAN, buffer)
      }
      yield* machine.advance("1 hour")
      expect(times(machine)).toEqual(["2027-03-01T10:01:00Z", "2027-03-01T10:40:00Z"])
    }),
  )

  it.effect.each(["in 10m", "2027-03-01T10:40:00Z"])(
    "that gives an ended entry new words and the time %j runs it once, though it is reworded again",
    (when) =>
      Effect.gen(function* () {
        const { machine, pi, ran } = yield* started
        yield* schedule(pi, "in 1m | Deploy")
        const buffer = (yield* machine.read(PLAN)).replace("2027-03-01T10:01:00Z", when)
        for (const action of ["Deploy once more", "Deploy again"]) {
          yield* machine.advance("30 minutes")
          yield* machine.write(PLAN, buffer.replace("| Deploy", `| ${action}`))
        }
        yield* machine.advance("1 hour")
        expect(ran()).toEqual(["0 Deploy", "0 Deploy once more"])
      }),
  )

  it.effect("from hundreds of runs and a cut of history ago undoes neither those nor a pause", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ settings: { wakeup: { maxUnattendedRuns: 1000 } } })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --times 500 every 1m | Poll")
      yield* machine.advance("5 minutes")
      const buffer = yield* machine.read(PLAN)
      yield* machine.advance("195 minutes")
      yield* fillHistory(machine)
      yield* pi.command("/wakeup pause 0")
      yield* machine.write(PLAN, buffer.replace("| Poll", "| Poll it"))
      expect(yield* entries(pi)).toMatchObject([
        { action: "Poll it", status: "paused", times: 300, due: "2027-03-01T13:21:00Z" },
      ])
    }),
  )

  it.effect("from before a typed line had its id does not lift that entry's pause", () =>
    Effect.gen(function* () {
      const { machine, pi, ran } = yield* started
      const buffer = planOf(4, "2. [ ] in 10m | Deploy")
      yield* machine.write(PLAN, buffer)
      yield* machine.advance("10 seconds")
      yield* pi.command("/wakeup pause 2")
      yield* machine.write(PLAN, `${buffer}A note\n`)
      yield* machine.advance("1 hour")
      expect([ran(), yield* entries(pi)]).toMatchObject([[], [{ index: 2, due: "2027-03-01T10:10:00Z" }]])
    }),
  )

  it.effect("from before a numbered line had its id does not run it again, though a formatter renumbers it", () =>
    Effect.gen(function* () {
      const { machine, pi, edit, ran } = yield* started
      yield* schedule(pi, "in 1d | First")
      yield* edit(withLine("1. [ ] 2027-03-01T10:01:00Z | Typed"))
      yield* schedule(pi, "in 1d | Second")
      const buffer = yield* machine.read(PLAN)
      yield* machine.advance("2 minutes")
      yield* machine.write(PLAN, buffer.replace(/^\d+\./gm, "7."))
      yield* machine.advance("2 minutes")
      expect(ran()).toEqual(["1 Typed"])
    }),
  )

  it.effect.each([
    ["a count", /times: \d+/, "times: 2", 2],
    ["a time in words", /2027-\S+Z \|/, "now |", 4],
  ] as const)("from many runs ago has %s taken", ([, from, to, runs]) =>
    Effect.gen(function* () {
      const { machine, pi } = yield* started
      yield* pi.command("/wakeup --times 80 every 1h | Poll")
      yield* machine.advance("150 minutes")
      const buffer = yield* machine.read(PLAN)
      yield* machine.advance("15 hours")
      yield* machine.write(PLAN, buffer.replace(from, to))
      yield* machine.advance("190 minutes")
      expect(machine.deliveries.length - 17).toBe(runs)
    }),
  )

  it.effect.each(["cancel", "pause"])("whose id is mangled does not undo a %s", (verb) =>
    Effect.gen(function* () {
      const { machine, pi } = yield* started
      yield* schedule(pi, "in 10m | Deploy")
      const buffer = yield* machine.read(PLAN)
      yield* pi.command(`/wakeup ${verb} 0`)
      yield* machine.write(PLAN, buffer.replace("id: 0.1", "id: 0.1x"))
      yield* machine.advance("1 hour")
      expect([machine.deliveries, notices(pi)]).toEqual([[], expect.stringContaining("older version of #0")])
    }),
  )

  it.effect("whose edit does not go with a later request gets a message, and does not fire", () =>
    Effect.gen(function* () {
      const { machine, pi, ran } = yield* started
      yield* pi.command("/wakeup --background --model none in 10m | Deploy")
      const buffer = yield* machine.read(PLAN)
      yield* pi.command("/wakeup #0 --background no")
      yield* machine.write(PLAN, buffer.replace("   - id:", "   - model: scripted/cheap\n$&"))
      yield* machine.advance("1 hour")
      expect([ran(), notices(pi)]).toEqual([[], expect.stringContaining(`"model" needs "background"`)])
    }),
  )
})

describe("one save", () => {
  it.effect("that changes a watch's action and its rule keeps its number and its news", () =>
    Effect.gen(function* () {
      const { machine, pi, edit } = yield* started
      let output = "old\n"
      machine.scripts.shell = () => Effect.sync(() => ({ exitCode: 0, output }))
      yield* schedule(pi, "every 5m | Answer", { watch: "comments" })
      output += "first\n"
      yield* machine.advance("6 minutes")
      output += "second\n"
      yield* edit((text) => text.replace("| Answer", "| Reply to them").replace("every: 5m", "every: 7m"))
      yield* machine.advance("10 minutes")
      expect(machine.deliveries.slice(1)).toMatchObject([
        { index: 0, text: expect.stringMatching(/Reply to them[^]*Run 2[^]*```\nsecond\n```/) },
      ])
    }),
  )

  it.effect("of an edit leaves the file as the editor wrote it", () =>
    Effect.gen(function* () {
      const { machine, pi, edit } = yield* started
      yield* schedule(pi, "in 1h | Deploy")
      yield* edit((text) => text.replace("| Deploy", "| Ship").replace("T11:", "T12:"))
      const saved = yield* machine.read(PLAN)
      yield* machine.advance("1 minute")
      expect(yield* machine.read(PLAN)).toBe(saved)
    }),
  )

  it.effect.each([
    ["as it was", "T12:00:00Z | Look"],
    ["with new words and a new time", "T11:45:00Z | Look closely"],
  ] as const)("that brings a deleted line back %s keeps its number and its count of runs", ([, line]) =>
    Effect.gen(function* () {
      const { machine, pi } = yield* started
      yield* schedule(pi, "every 1h | Look")
      yield* machine.advance("90 minutes")
      const whole = yield* machine.read(PLAN)
      yield* machine.write(PLAN, planOf(1))
      yield* machine.advance("1 minute")
      yield* machine.write(PLAN, whole.replace("T12:00:00Z | Look", line))
      yield* machine.advance("30 minutes")
      expect(machine.deliveries[1]).toMatchObject({ index: 0, text: expect.stringContaining("Run 2") })
    }),
  )

  it.effect.each([
    ["was cancelled runs it", "/wakeup cancel 1", ["1 b"]],
    ["has run does not run it again", "/wakeup run 1", ["1 b"]],
  ] as const)("that takes the tick off an entry that %s", ([, command, expected]) =>
    Effect.gen(function* () {
      const { machine, pi, edit, ran } = yield* started
      for (const input of ["in 1w | a", "in 1m | b"]) yield* schedule(pi, input)
      yield* pi.command(command)
      yield* edit((text) => text.replace("[x]", "[ ]"))
      yield* machine.advance("1 hour")
      expect(ran()).toEqual(expected)
    }),
  )
})

describe("a new entry", () => {
  it.effect("is a line that is typed again after it was cancelled", () =>
    Effect.gen(function* () {
      const { machine, pi, edit, ran } = yield* started
      yield* schedule(pi, "in 1s | First")
      for (const isCancelled of [true, false]) {
        yield* edit(withLine("- [ ] every monday 9:00 | Plan the week"))
        yield* machine.advance("10 seconds")
        if (isCancelled) yield* pi.command("/wakeup cancel 1")
      }
      yield* machine.advance("7 days")
      expect(ran()).toEqual(["0 First", "2 Plan the week"])
    }),
  )

  it.effect("is a line that is typed again under the number that it had", () =>
    Effect.gen(function* () {
      const { machine, pi, edit, ran } = yield* started
      yield* pi.command("/wakeup every 1h | Look")
      yield* machine.advance("90 minutes")
      yield* pi.command("/wakeup cancel 0")
      yield* edit(withLine("0. [ ] 2027-03-01T15:00:00Z | Look"))
      yield* machine.advance("1 day")
      expect(ran()).toEqual(["0 Look", "1 Look"])
    }),
  )

  it.effect.each(["above", "below"])("is a changed copy %s its original, however often its buffer is saved", (where) =>
    Effect.gen(function* () {
      const { machine, pi, ran } = yield* started
      yield* schedule(pi, "in 10m | Tea")
      const buffer = (yield* machine.read(PLAN)).replace(/^0\. .*\n( .*\n)*/m, (own) => {
        const copy = own.replace("Tea", "Coffee").replace("T10:10", "T10:20")
        return where === "above" ? copy + own : own + copy
      })
      for (const _ of [1, 2, 3]) {
        yield* machine.write(PLAN, buffer)
        yield* machine.advance("15 minutes")
      }
      expect(ran()).toEqual(["0 Tea", "1 Coffee"])
    }),
  )

  it.effect("is a copy whose original runs, and leaves the plan, before the copy is numbered", () =>
    Effect.gen(function* () {
      const { machine, pi, edit, ran } = yield* started
      for (let n = 0; n < 20; n++) yield* schedule(pi, "now | Old")
      yield* schedule(pi, "in 1h | Open")
      yield* schedule(pi, "in 2s | Tea")
      yield* edit((text) => text.replace(/^21\. .*\n( .*\n)*/m, (own) => own + own.replace("Tea", "Coffee")))
      yield* machine.advance("3 seconds")
      yield* edit((text) => text.replace(/^21\. .*Tea\n( .*\n)*/m, ""))
      yield* machine.advance("1 minute")
      expect(ran().slice(20)).toEqual(["21 Tea", "22 Coffee"])
    }),
  )

  it.effect("is a copy of a running line, without that line's claim", () =>
    Effect.gen(function* () {
      const { machine, pi, edit, ran } = yield* started
      machine.scripts.model = answerAfter(60)
      yield* schedule(pi, "now | Tea")
      yield* edit((text) => text.replace(/^0\. .*\n( .*\n)*/m, "$&$&"))
      yield* machine.advance("5 minutes")
      expect([ran(), machine.deliveries[1]?.text]).toEqual([["0 Tea", "1 Tea"], expect.not.stringContaining("retry")])
    }),
  )
})

describe("an id", () => {
  it.effect.each([
    "   - id: banana",
    "   - id: 0.",
    "   - id:",
    "   - id: 0.999999999999999",
    "   - id: 0.57",
    "   - id: 10.3",
    "   - id: 999999999999999.3",
    "   - ID: `0.3`",
    "",
  ])("that has become %j is mended, and its entry goes on as it was", (line) =>
    Effect.gen(function* () {
      const { machine, pi, edit } = yield* started
      yield* pi.command("/wakeup --times 3 every 1h | Look")
      yield* machine.advance("90 minutes")
      yield* edit((text) => text.replace(/.*- id: .*/, line))
      yield* machine.advance("40 minutes")
      expect(yield* machine.read(PLAN)).toMatch(/- id: 0\.\d\d?\n/)
      yield* machine.advance("1 day")
      const counts = machine.deliveries.map(({ index, text }) => `${index} ${/Run \d of \d/.exec(text)?.[0]}`)
      expect(counts).toEqual(["0 Run 1 of 3", "0 Run 2 of 3", "0 Run 3 of 3"])
    }),
  )

  it.effect("that gets a typo while its entry runs sends nothing twice", () =>
    Effect.gen(function* () {
      const { machine, pi, edit, ran } = yield* started
      machine.scripts.model = answerAfter(60)
      yield* schedule(pi, "now | Deploy")
      yield* edit((text) => text.replace("id: 0.", "id: 10."))
      yield* machine.advance("1 hour")
      expect(ran()).toEqual(["0 Deploy"])
    }),
  )

  it.effect.each(["0.1", "0.40", "1.1", "1.9", "77.3"])(
    "of %s from another plan takes nothing from an entry here",
    (id) =>
      Effect.gen(function* () {
        const { machine, pi, edit } = yield* started
        for (const input of ["in 1h | Mine", "now | Over"]) yield* schedule(pi, input)
        yield* edit((text) =>
          text
            .replace(/^1\. .*\n( .*\n)*/m, "")
            .replace(/^0\. /m, `5. [ ] 2027-03-01T10:30:00Z | Theirs\n   - id: ${id}\n$&`),
        )
        yield* machine.advance("1 day")
        expect(machine.deliveries.map(({ text }) => text.split("\n")[1])).toEqual(["Over", "Theirs", "Mine"])
        expect(machine.deliveries[2]?.index).toBe(0)
      }),
  )

  it.effect.each([
    ["0.1", 0],
    ["0.2", 0],
    ["0.40", 1],
  ])("of %s from another plan does not inherit a goal that was met here", ([id, index]) =>
    Effect.gen(function* () {
      const { machine, pi, edit, ran } = yield* started
      machine.scripts.model = ({ text }) => Effect.succeed(text.includes("Mine") ? "ALL_DONE" : "Fine.")
      yield* schedule(pi, "every 1m | Mine")
      yield* machine.advance("5 minutes")
      const pasted = `0. [ ] 2027-03-01T10:30:00Z | Theirs\n   - every: 1h\n   - id: ${id}\n`
      yield* edit((text) => text + pasted)
      yield* machine.advance("2 hours")
      expect(ran()).toEqual(["0 Mine", `${index} Theirs`, `${index} Theirs`])
    }),
  )

  it.effect.each(["  id: see the ticket", "ID: JIRA-12", "  It: was late", "Budget: ask Ann", "  - id like this"])(
    "is not what the note %j is taken for",
    (note) =>
      Effect.gen(function* () {
        const { machine, ran } = yield* started
        yield* machine.write(PLAN, planOf(1, "0. [ ] 2027-03-01T10:01:00Z | Look", note))
        yield* machine.advance("2 minutes")
        expect([ran(), yield* machine.read(PLAN)]).toEqual([["0 Look"], expect.stringContaining(note)])
      }),
  )

  it("may not be written by the model's edit, and nor may a budget be raised, renewed or taken off", () => {
    const entry = [
      "3. [ ] 2027-03-02T10:00:00Z | Look",
      "   - budget: $5",
      "   - paused: at its budget",
      "   - id: 3.7",
    ]
    const plan = planOf(5, ...entry, "4. [ ] 2027-03-02T10:00:00Z | Other", "   - id: 4.2")
    const gains = (from: string | RegExp, to: string) =>
      gainsPrivilege(plan, plan.replace(from, to), { nowMs: 0, zone: () => "UTC" })
    const edits = [
      ["4.2", "4.1"],
      ["| Other", "| Other\n   - id: 4.2\n- [ ] now | Copy"],
      ["$5", "$50"],
      ["   - budget: $5\n", ""],
      ["   - budget: $5", "Budget: $5"],
      ["   - paused: at its budget\n", ""],
      ["budget:", "bugdet:"],
      [/3\. \[ \](.*\n).*\n/, "3. [x]$1"],
      [/3\.7([^]*)4\.2/, "4.2$13.7"],
      ["   - id: 3.7\n", ""],
      [/ +- budget[^]*3\.7\n/, ""],
    ] as const
    expect(edits.filter(([from, to]) => !gains(from, to))).toEqual([])
    expect([gains("| Other", "| Another"), gains(`${entry.join("\n")}\n`, "")]).toEqual([false, false])
  })
})

describe("a background repeat that the project has", () => {
  const line = "/wakeup --background --times 9 --budget 2 every 1h | Look"

  it.effect("is given back to a set-up script, also after some runs, and says that it is paused", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* started
      const script = Effect.flatMap(machine.start({ mode: "print" }), (print) => print.command(line))
      yield* script
      yield* machine.advance("150 minutes")
      yield* pi.command("/wakeup pause 0")
      expect(yield* script).toMatch(/^Already scheduled as #0[^]*It is paused/)
    }),
  )

  it.effect("is given back though its until is a length of time", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* started
      const script = pi.command(line.replace("--times 9", `--until "in 30d"`))
      yield* script
      yield* machine.advance("1 minute")
      expect(yield* script).toContain("Already scheduled as #0")
    }),
  )

  it.effect.each([
    ["action", line.replace("Look", "Listen"), "~/app"],
    ["rule", line.replace("1h", "2h"), "~/app"],
    ["option", line.replace("2", "3"), "~/app"],
    ["project", line, "~/api"],
  ])("is not one with another %s", ([, other, cwd]) =>
    Effect.gen(function* () {
      const { machine, pi } = yield* started
      yield* pi.command(line)
      yield* machine.advance("1 minute")
      expect(yield* (yield* machine.start({ cwd })).command(other!)).toContain("Scheduled #1")
    }),
  )
})

it.effect("a line that is ticked in a buffer from before its id, and typed again there, is a new entry", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    yield* machine.start()
    const head = "> N: task index, starts from 0\n\n"
    const line = "2027-03-01T10:00:30Z | Deploy\n"
    yield* machine.write(PLAN, `${head}0. [ ] ${line}`)
    yield* machine.advance("1 minute")
    yield* machine.write(PLAN, `${head}0. [x] ${line}- [ ] ${line}`)
    yield* machine.advance("1 minute")
    expect(machine.deliveries.map(({ index }) => index)).toEqual([0, 1])
  }),
)
