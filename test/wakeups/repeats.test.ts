import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { makeHarness, PLAN } from "../../src/testing/index.ts"
import { answerAfter, notices, planOf, readPlan, schedule, times } from "./support.ts"

describe("a repeat", () => {
  it.effect("names its next three slots, and stores its zone", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ zone: "Europe/Berlin", now: "2027-03-04T10:00:00Z" })
      const reply = yield* schedule(yield* machine.start(), "every weekday 9am | Stand-up")
      expect(reply).toContain("Next: Fri 2027-03-05 09:00, Mon 2027-03-08 09:00, Tue 2027-03-09 09:00.")
      expect(yield* machine.read(PLAN)).toContain(
        "08:00:00Z | Stand-up\n   - every: weekday 9am\n   - zone: Europe/Berlin\n",
      )
    }),
  )

  it.effect("typed in the file is stored as the tool would store it", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ zone: "Asia/Tokyo" })
      yield* machine.start()
      yield* machine.write(PLAN, planOf(0, "- [ ] every day 9:00 | a", "  - until: 2027-03-03"))
      yield* machine.advance("5 seconds")
      expect(yield* readPlan(machine)).toBe(
        planOf(
          1,
          "0. [ ] 2027-03-02T00:00:00Z | a",
          "   - until: 2027-03-03T14:59:59Z",
          "   - every: day 9:00",
          "   - zone: Asia/Tokyo",
        ),
      )
      yield* machine.advance("9 days")
      expect(times(machine)).toEqual(["2027-03-02T00:00:00Z", "2027-03-03T00:00:00Z"])
    }),
  )

  it.effect.each([
    ["2027-03-13T00:00:00Z", "2:30", ["03-13T07:30", "03-14T07:00", "03-15T06:30"], ["02:30", "03:00", "02:30"]],
    ["2027-11-06T00:00:00Z", "1:30", ["11-06T05:30", "11-07T05:30", "11-08T06:30"], ["01:30", "01:30", "01:30"]],
  ] as const)("runs once a day when the clocks change, as previewed: %#", ([now, time, fired, shown]) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ now, zone: "America/New_York" })
      const pi = yield* machine.start()
      yield* schedule(pi, `every day ${time} America/New_York | Nightly`)
      expect((yield* pi.command("/wakeup preview 3d")).match(/\d\d:\d\d(?= #0)/g)).toEqual(shown)
      yield* machine.advance("3 days")
      expect(times(machine).map((at) => at.slice(5, 16))).toEqual(fired)
    }),
  )

  it.effect.each(["every 15m", "*/15 * * * *"])("%s keeps its real spacing when the clocks go back", (when) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ now: "2027-10-30T23:00:00Z", zone: "Europe/London", model: answerAfter(40) })
      const startMs = machine.now()
      yield* schedule(yield* machine.start(), `${when} | Poll`)
      yield* machine.advance("4 hours")
      expect(machine.deliveries.map(({ atMs }) => (atMs - startMs) / 900_000)).toEqual(
        Array.from({ length: 16 }, (_, n) => n + 1),
      )
    }),
  )

  it.effect("makes one run of those missed in a long sleep", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* schedule(yield* machine.start(), "every day 04:00 | Nightly")
      yield* machine.suspend("3 days")
      yield* machine.advance("5 seconds")
      expect(machine.deliveries.map(({ text }) => text)).toEqual([
        expect.stringContaining("Run 1, every day 04:00. 2 more runs were missed"),
      ])
      expect(yield* machine.read(PLAN)).toContain("0. [ ] 2027-03-05T04:00:00Z")
    }),
  )

  it.effect("ends after its times, or at its until", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --times 2 every 1h | Twice")
      yield* schedule(pi, "every 50m | Until", { until: "12:30" })
      yield* machine.advance("1 day")
      expect(times(machine).map((at) => at.slice(11, 16))).toEqual(["10:50", "11:00", "11:40", "12:00", "12:30"])
      expect(yield* machine.read(PLAN)).toBe(planOf(2))
    }),
  )

  it.effect("moves on after three failures, and is paused after three such slots", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: () => Effect.fail("401") })
      yield* schedule(yield* machine.start(), "every 1h | Poll")
      yield* machine.advance("1 day")
      expect(times(machine).map((at) => at.slice(11, 16))).toEqual(
        ["11", "12", "13"].flatMap((h) => [`${h}:00`, `${h}:01`, `${h}:06`]),
      )
      expect(yield* machine.read(PLAN)).toContain("- paused: 3 slots in a row failed: 401")
    }),
  )

  it.effect("moves on when aborted, and does not come straight back", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: () => Effect.never })
      const pi = yield* machine.start()
      yield* schedule(pi, "every 10s | Poll")
      yield* machine.advance("45 seconds")
      yield* pi.abort
      yield* machine.advance("1 minute")
      expect(times(machine)).toEqual(["2027-03-01T10:00:10Z", "2027-03-01T10:00:50Z"])
    }),
  )

  it.effect("keeps its rule when snoozed, its slot when run early, and skips a slot that is done early", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      yield* schedule(pi, "every day 12:00 | Lunch")
      yield* pi.command("/wakeup run 0")
      yield* pi.command("/wakeup #0 13:00")
      yield* machine.advance("4 hours")
      expect(yield* pi.tool({ action: "done", index: 0 })).toContain("The next is at Wed 2027-03-03 12:00")
      yield* machine.advance("2 days")
      yield* pi.tool({ action: "cancel", index: 0 })
      yield* machine.advance("2 days")
      expect(times(machine)).toEqual(["2027-03-01T10:00:00Z", "2027-03-01T13:00:00Z", "2027-03-03T12:00:00Z"])
    }),
  )

  it.effect("counts one slot when the model calls done", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: (turn) => turn.tool({ action: "done" }) })
      const pi = yield* machine.start()
      yield* schedule(pi, "every 1h | Poll", { times: 3 })
      yield* machine.advance("1 day")
      expect(machine.deliveries.map(({ text }) => /Run \d of \d/.exec(text)?.[0])).toEqual([
        "Run 1 of 3",
        "Run 2 of 3",
        "Run 3 of 3",
      ])
      expect((yield* pi.command("/wakeup history")).match(/#0 \w+/g)).toEqual(["#0 done", "#0 done", "#0 done"])
    }),
  )
})

describe("late", () => {
  it.effect("skips and records what is too late, and delivers the rest one at a time", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ now: "2027-03-01T22:10:00Z", model: answerAfter(20) })
      const lines = [0, 1, 2, 3, 4].map(
        (n) => `${n}. [ ] 2027-03-01T11:${String(n * 6).padStart(2, "0")}:00Z | Job${n % 2 ? "\n   - late: 1h" : ""}`,
      )
      yield* machine.write(PLAN, planOf(5, ...lines))
      const pi = yield* machine.start()
      yield* machine.advance("1 hour")
      expect(machine.deliveries.map(({ text }) => /due at \S+T(.{5})/.exec(text)?.[1])).toEqual([
        "11:00",
        "11:12",
        "11:24",
      ])
      expect(times(machine).map((at) => at.slice(14, 19))).toEqual(["10:00", "10:20", "10:40"])
      expect((yield* pi.command("/wakeup history")).match(/#\d skipped/g)).toEqual(["#3 skipped", "#1 skipped"])
      expect(notices(pi)).toContain("#1 was skipped: it was 11h 4m late, and its limit is 1h.")
    }),
  )

  it.effect("judges a repeat by its latest slot", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* schedule(yield* machine.start(), "every day 9:00 | Stand-up", { late: "90m" })
      yield* machine.suspend("3 days")
      yield* machine.advance("1 hour")
      yield* machine.suspend("3 days")
      yield* machine.advance("1 day")
      expect(times(machine)).toEqual(["2027-03-04T10:00:02Z", "2027-03-08T09:00:00Z"])
    }),
  )
})
