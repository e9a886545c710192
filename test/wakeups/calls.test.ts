// Calls of the tool as models really make them, and the commands for the same.
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { makeHarness, PLAN, type Request } from "../../src/testing/index.ts"
import { refusal, schedule, times } from "./support.ts"

/** It is Monday 10:00, and #0 is a routine. */
const withRoutine = Effect.gen(function* () {
  const machine = yield* makeHarness()
  const pi = yield* machine.start()
  yield* schedule(pi, "every day 9:00 | Routine", { late: "3h" })
  return { machine, pi }
})

const BLANKS = { input: "", index: 0, if: "", times: 0, until: "", late: "", background: false, model: "" }

describe("a model that fills in every parameter", () => {
  it.effect.each([
    { times: 1 },
    { index: -1, times: -1 },
    { if: "none", until: "never", late: "None", model: "none" },
    Object.fromEntries(Object.keys(BLANKS).map((name) => [name, null])),
  ])("adds an entry with %j", (filler) =>
    Effect.gen(function* () {
      const { machine, pi } = yield* withRoutine
      expect(yield* pi.tool({ ...BLANKS, ...filler, action: "schedule", input: "in 1h | New" })).toContain(
        "Scheduled #1",
      )
      yield* machine.advance("1 day")
      expect(times(machine)).toEqual(["2027-03-01T11:00:00Z", "2027-03-02T09:00:00Z"])
    }),
  )

  it.effect("changes only what it means to", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* withRoutine
      yield* pi.command("/wakeup #0 --background --times 3")
      pi.screen.answers.push(true)
      yield* pi.tool({ ...BLANKS, action: "change", input: "+1h" })
      expect(yield* machine.read(PLAN)).toMatch(/02T10:00:00Z \| Routine[^]*late: 3h[^]*times: 3[^]*background: yes/)
    }),
  )

  it.effect("gets the list from check, whether or not there is a #0", () =>
    Effect.gen(function* () {
      const { pi } = yield* withRoutine
      expect(yield* pi.tool({ ...BLANKS, action: "check" })).toMatch(/has not run yet[^]*Open entries/)
      const fresh = yield* (yield* makeHarness()).start()
      expect(yield* fresh.tool({ ...BLANKS, action: "check" })).toContain("No open entries")
    }),
  )

  it.effect("closes its own wake-up with done, and not #0", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* withRoutine
      const replies: Array<string> = []
      machine.scripts.model = (turn) =>
        Effect.tap(turn.tool({ ...BLANKS, action: "done" }), (reply) => Effect.sync(() => replies.push(reply)))
      yield* schedule(pi, "now | Once")
      expect(replies).toEqual(["Closed #1 (Once)."])
    }),
  )
})

describe("no parameter is dropped in silence", () => {
  it.effect("one that the action has no use for is named", () =>
    Effect.gen(function* () {
      const { pi } = yield* withRoutine
      expect(yield* pi.tool({ action: "pause", index: 0, input: "a week" })).toContain(`"pause" has no use for: input.`)
    }),
  )

  it.effect.each(["tool", "command"])("pause takes until, by %s, and the preview agrees", (how) =>
    Effect.gen(function* () {
      const { machine, pi } = yield* withRoutine
      const reply =
        how === "tool"
          ? pi.tool({ action: "pause", index: 0, until: "friday" })
          : pi.command("/wakeup pause 0 until friday")
      expect(yield* reply).toContain("until Fri 2027-03-05 00:00 UTC")
      expect((yield* pi.command("/wakeup preview 5d")).match(/^\w+ 03-0\d/gm)).toEqual(["Fri 03-05", "Sat 03-06"])
      yield* machine.advance("5 days")
      expect(times(machine)).toEqual(["2027-03-05T09:00:00Z", "2027-03-06T09:00:00Z"])
      expect(yield* refusal(pi, { action: "pause", index: 0, until: "2027-01-01" })).toContain("is in the past")
    }),
  )

  it.effect.each<[string, Partial<Request> | string]>([
    ["every 1h", { times: -1 }],
    ["every 1h", "/wakeup #1 --times none"],
    ["in 1h", { input: "every 1h" }],
  ])("%s once becomes endless after %j", ([when, change]) =>
    Effect.gen(function* () {
      const { machine, pi } = yield* withRoutine
      yield* schedule(pi, `${when} | Count`, { times: 1 })
      yield* typeof change === "string" ? pi.command(change) : pi.tool({ action: "change", index: 1, ...change })
      yield* machine.advance("3 hours")
      expect(machine.deliveries).toHaveLength(3)
    }),
  )
})

it.effect("+1h counts from the due time, and in 1h from now", () =>
  Effect.gen(function* () {
    const { pi } = yield* withRoutine
    expect(yield* pi.command("/wakeup #0 +1h")).toContain("Tue 2027-03-02 10:00")
    expect(yield* pi.command("/wakeup #0 -30m")).toContain("Tue 2027-03-02 09:30")
    expect(yield* pi.command("/wakeup #0 in 1h")).toContain("Mon 2027-03-01 11:00")
  }),
)

it.effect.each(["daily at 9am", "tomorrow 9:00"])("a routine that books itself again as %s stays one entry", (when) =>
  Effect.gen(function* () {
    const { machine, pi } = yield* withRoutine
    machine.scripts.model = (turn) => turn.tool({ action: "schedule", input: `${when} | Routine` })
    yield* machine.advance("3 days")
    expect([machine.deliveries.map(({ index }) => index), yield* pi.command("/wakeup")]).toEqual([
      [0, 0, 0],
      expect.stringContaining("1 open"),
    ])
  }),
)

it.effect("quotes around the time alone are taken", () =>
  Effect.gen(function* () {
    const { machine, pi } = yield* withRoutine
    yield* pi.command(`/wakeup "in 10m" | say "hi"`)
    expect(yield* machine.read(PLAN)).toContain(`2027-03-01T10:10:00Z | say "hi"`)
  }),
)

it.effect("whole days from a time of day keep that time when the clocks change", () =>
  Effect.gen(function* () {
    const pi = yield* (yield* makeHarness({ zone: "America/New_York" })).start()
    expect(yield* pi.command("/wakeup every 14d from friday 15:00 | x")).toContain("03-05 15:00, Fri 2027-03-19 15:00")
    expect(yield* pi.command("/wakeup every 14d from now | x")).toContain("every 14d")
  }),
)
