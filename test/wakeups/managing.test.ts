// Several entries at once, snoozing, skipping, and JSON.
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { filterRows, heading } from "../../src/domain/View.ts"
import { HOME, makeHarness, type Pi } from "../../src/testing/index.ts"
import { schedule, times } from "./support.ts"

const entries = (pi: Pi) =>
  Effect.map(pi.command("/wakeup check --json"), (json) => JSON.parse(json).entries as Array<Record<string, unknown>>)
const standing = (pi: Pi) => Effect.map(entries(pi), (all) => all.map(({ index, status }) => [index, status].join(" ")))

const started = Effect.gen(function* () {
  const machine = yield* makeHarness()
  const [pi, other] = [yield* machine.start(), yield* machine.start({ cwd: "~/api" })]
  for (const name of ["a", "b", "c"]) yield* schedule(pi, `every 1h | ${name}`, { times: 2 })
  yield* schedule(other, "in 1h | Theirs")
  return { machine, pi, other }
})

it.effect("several numbers are changed together or not at all, and all is this project's", () =>
  Effect.gen(function* () {
    const { pi, other } = yield* started
    expect(yield* pi.command("/wakeup cancel 0 9")).toContain("no entry #9")
    yield* pi.command("/wakeup pause #0, 2")
    expect([yield* standing(pi), pi.footer("inbox")]).toEqual([["0 paused", "1 pending", "2 paused"], "[2 paused]"])
    yield* pi.command("/wakeup pause all until friday")
    yield* pi.command("/wakeup resume all")
    expect(yield* pi.command("/wakeup cancel all")).toMatch(/Cancel 3 entries\?[^]*Nothing was cancelled/)
    expect(yield* standing(pi)).toEqual(["0 pending", "1 pending", "2 pending"])
    pi.screen.answers.push(true)
    yield* pi.command("/wakeup cancel all")
    expect([yield* standing(pi), yield* standing(other)]).toEqual([[], ["3 pending"]])
  }),
)

it.effect("cancel all is refused where nobody can be asked", () =>
  Effect.gen(function* () {
    const { machine } = yield* started
    const print = yield* machine.start({ mode: "print" })
    yield* print.command("/wakeup cancel all")
    expect(print.screen.errors).toEqual([expect.stringContaining("/wakeup cancel 0 1 2")])
  }),
)

it.effect("a snooze counts from the due time, or from now once that has passed", () =>
  Effect.gen(function* () {
    const { machine, pi, other } = yield* started
    expect(yield* pi.command("/wakeup snooze 0 30m")).toContain("11:30")
    expect(yield* pi.command("/wakeup snooze 1 until tomorrow 9am")).toContain("03-02 09:00")
    expect(yield* pi.command("/wakeup snooze 2 every 5m")).toContain("A snooze takes")
    yield* other.quit
    yield* machine.advance("70 minutes")
    expect(yield* pi.command("/wakeup snooze 3 1h")).toContain("12:10")
  }),
)

it.effect("a skip lets one slot pass, and uses none of times", () =>
  Effect.gen(function* () {
    const { machine, pi } = yield* started
    yield* pi.command("/wakeup cancel 1 2")
    yield* pi.command("/wakeup skip 0")
    expect(yield* pi.command("/wakeup skip 3")).toContain("no further run")
    yield* machine.advance("1 day")
    expect(times(machine)).toEqual(["2027-03-01T12:00:00Z", "2027-03-01T13:00:00Z"])
  }),
)

it.effect("the agenda asks before it runs another project's entry here", () =>
  Effect.gen(function* () {
    const { machine, pi } = yield* started
    pi.screen.answers.push("3", "Run now", false, "3", "Run now", true)
    expect((yield* pi.command("/wakeup")).match(/Run it here/g)).toHaveLength(2)
    expect(machine.deliveries).toMatchObject([{ index: 3, pid: pi.pid }])
  }),
)

it.effect("JSON has every character of the text, and none that drives a terminal", () =>
  Effect.gen(function* () {
    const action = "a\u001b[2J\u009b\u202e\tb"
    const machine = yield* makeHarness({ model: () => Effect.succeed(action) })
    const pi = yield* machine.start()
    yield* schedule(pi, `every 1h from now | ${action}`, { if: "true" })
    expect(yield* entries(pi)).toMatchObject([
      {
        index: 0,
        action,
        due: "2027-03-01T11:00:00Z",
        every: "1h",
        if: "true",
        project: `${HOME}/app`,
        lastCheck: { exitCode: 0 },
      },
    ])
    expect(JSON.parse(yield* pi.command("/wakeup history 0 --json"))).toMatchObject({
      runs: [{ index: 0, ending: "done", text: action, isNew: true }],
    })
  }),
)

it("a filter keeps the rows that have every word, under their headings", () => {
  const rows = [
    heading("~/app"),
    { line: ["Build"], value: "0" },
    heading("~/api"),
    { line: ["Build"], more: [["nightly"]], value: "1" },
    { line: ["Test"], value: "2" },
  ]
  expect([filterRows(rows, "api BUILD"), filterRows(rows, "night")]).toEqual(Array(2).fill([rows[2], rows[3]]))
})
