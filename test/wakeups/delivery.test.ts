import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { makeHarness, PLAN } from "../../src/testing/index.ts"
import { answerAfter, got, notices, planOf, readPlan, schedule, times } from "./support.ts"

describe("a wake-up", () => {
  it.effect("arrives once, on time, in the conversation that asked, and leaves the empty template", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      const reply = yield* schedule(pi, "in 10m | Check the build")
      expect(reply).toBe(
        [
          "Scheduled #0 for Mon 2027-03-01 10:10 UTC, in 10m.",
          "It is delivered in this conversation or, if that is closed, by a Pi in ~/app.",
          "Do not do the work now, and do not wait for it: you will be prompted.",
        ].join("\n"),
      )
      expect(yield* machine.read(PLAN)).toBe(
        planOf(
          1,
          "0. [ ] 2027-03-01T10:10:00Z | Check the build",
          "   - project: ~/app",
          `   - session: ${pi.session()}`,
          "   - id: 0.1",
        ),
      )
      expect(pi.footer()).toBe("wakeup [00:10:00]")

      yield* machine.advance("1 day")
      expect(times(machine)).toEqual(["2027-03-01T10:10:00Z"])
      expect(machine.deliveries[0]).toMatchObject({
        session: pi.session(),
        text: "⏰ Wakeup! #0\nCheck the build\n\nThe time is Mon 2027-03-01 10:10 UTC.",
      })
      expect(yield* machine.read(PLAN)).toBe(planOf(1))
      expect([pi.footer(), notices(pi)]).toEqual(["wakeup", ""])
    }),
  )

  it.effect("waits in the plan through a long turn that is aborted, a quit and a resume", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({
        model: ({ kind }) => (kind === "user" ? Effect.never : Effect.succeed("OK")),
      })
      const pi = yield* machine.start()
      yield* schedule(pi, "in 1m | Look")
      yield* pi.type("Work for ever")
      yield* machine.advance("5 minutes")
      expect(yield* pi.tool({ action: "check" })).toContain("(4m ago; waits until this Pi is idle) | Look")
      expect(machine.deliveries).toEqual([])

      yield* pi.abort
      yield* pi.quit
      yield* machine.start({ session: pi.session() })
      yield* machine.advance("1 hour")
      expect(got(machine)).toEqual([[pi.pid, 0]])
      expect(machine.deliveries[0]?.text).toContain("It was due at 2027-03-01T10:01:00Z, 4m ago.")
    }),
  )

  it.effect("goes one at a time, earliest first", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: answerAfter(30) })
      const pi = yield* machine.start()
      for (const when of ["12s", "10s", "11s"]) yield* schedule(pi, `${when} | Job ${when}`)
      yield* machine.advance("5 minutes")
      expect(machine.deliveries.map(({ index }) => index)).toEqual([1, 2, 0])
      expect(times(machine)).toEqual(["2027-03-01T10:00:10Z", "2027-03-01T10:00:40Z", "2027-03-01T10:01:10Z"])
    }),
  )

  it.effect("is released, with no try counted, if Pi turns busy after the claim", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: answerAfter(5) })
      const pi = yield* machine.start()
      yield* schedule(pi, "in 10s | Look")
      yield* machine.advance(9990)
      expect(yield* machine.read(PLAN)).toContain("0. [~]")
      yield* pi.type("Hello")
      yield* machine.advance("1 second")
      expect(yield* machine.read(PLAN)).not.toMatch(/\[~\]|runner|retry/)
      yield* machine.advance("1 minute")
      expect(machine.deliveries.map(({ text }) => text.includes("retry"))).toEqual([false])
    }),
  )

  it.effect("is not sent if it is cancelled, or the clock is set back, after the claim", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      yield* schedule(pi, "in 10s | Cancelled")
      yield* schedule(pi, "in 20s | Set back")
      yield* machine.advance(9990)
      yield* pi.tool({ action: "cancel", index: 0 })
      yield* machine.advance("10 seconds")
      yield* machine.setClock("2027-03-01T09:00:00Z")
      yield* machine.advance("2 hours")
      expect(times(machine)).toEqual(["2027-03-01T10:00:20Z"])
    }),
  )

  it.effect("follows the wall clock through a year, a suspend and a clock set forward", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      for (const when of ["1h", "2d", "365d"]) yield* schedule(pi, `in ${when} | After ${when}`)
      yield* machine.suspend("90 minutes")
      yield* machine.advance("5 seconds")
      expect(pi.footer()).toBe("wakeup [1d 22:29:55]")
      yield* machine.setClock("2027-03-04T00:00:00Z")
      yield* machine.advance("400 days")
      expect(times(machine)).toEqual(["2027-03-01T11:30:02Z", "2027-03-04T00:00:02Z", "2028-02-29T10:00:00Z"])
    }),
  )
})

describe("a turn that goes wrong", () => {
  it.effect("is tried after 1 and 5 minutes, and then paused with its error", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: () => Effect.fail("400 bad request") })
      const pi = yield* machine.start()
      yield* schedule(pi, "in 1m | Deploy")
      yield* machine.advance("2 minutes")
      expect(yield* machine.read(PLAN)).toContain("   - retry: 2, next 2027-03-01T10:07:00Z")
      yield* machine.advance("1 day")
      expect(times(machine)).toEqual(["2027-03-01T10:01:00Z", "2027-03-01T10:02:00Z", "2027-03-01T10:07:00Z"])
      expect(machine.deliveries.map(({ text }) => text.includes("This is a retry"))).toEqual([false, true, true])
      expect(yield* machine.read(PLAN)).toContain("   - paused: failed 3 times: 400 bad request")
      expect(yield* pi.tool({ action: "check", index: 0 })).toMatch(/Last runs:\n- failed: .*0s.*400 bad request\n\n/)

      machine.scripts.model = () => Effect.succeed("Deployed.")
      yield* pi.tool({ action: "resume", index: 0 })
      expect(machine.deliveries[3]?.text).toContain("This is a retry")
      expect(yield* machine.read(PLAN)).toBe(planOf(1))
    }),
  )

  for (const how of ["abort", "new session", "quit"] as const) {
    it.effect(`is paused as interrupted by ${how}`, () =>
      Effect.gen(function* () {
        const machine = yield* makeHarness({ model: () => Effect.never })
        const pi = yield* machine.start()
        yield* schedule(pi, "now | Deploy")
        yield* how === "new session" ? pi.openSession() : pi[how]
        const next = yield* machine.start({ session: pi.session() })
        yield* machine.advance("1 day")
        expect(machine.deliveries).toHaveLength(1)
        expect(yield* readPlan(machine)).toMatch(/0\. \[ \] .*\n.*\n.*\n {3}- paused: interrupted\n\n/)
        if (how === "quit") expect(notices(next)).toBe("Wake-ups: 1 paused. See /wakeup.")
      }),
    )
  }

  it.effect("is retried once after its Pi is killed, and says so", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: answerAfter(10) })
      const pi = yield* machine.start()
      yield* schedule(pi, "now | Deploy")
      yield* pi.kill
      for (const _ of [1, 2]) {
        const next = yield* machine.start()
        yield* machine.advance("1 hour")
        yield* next.quit
      }
      expect(got(machine)).toEqual([
        [101, 0],
        [102, 0],
      ])
      expect(machine.deliveries[1]?.text).toContain(
        "This is a retry: an earlier try was cut off, and may have done part",
      )
    }),
  )

  it.effect("is paused once it has killed three Pis", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: () => Effect.never })
      yield* machine.write(PLAN, planOf(1, "0. [ ] 2027-03-01T09:00:00Z | Crash"))
      for (const _ of [1, 2, 3, 4, 5]) yield* (yield* machine.start()).kill
      expect(machine.deliveries).toHaveLength(3)
      expect(yield* machine.read(PLAN)).toContain("- paused: failed 3 times: its Pi died during the turn")
    }),
  )
})

describe("an entry that changes during its turn", () => {
  it.effect("stays snoozed", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      machine.scripts.model = (turn) =>
        machine.deliveries.length < 3 ? turn.tool({ action: "change", index: 0, input: "in 5m" }) : Effect.succeed("OK")
      yield* schedule(pi, "now | Is CI green?")
      yield* machine.advance("1 hour")
      expect(times(machine)).toEqual(["2027-03-01T10:00:00Z", "2027-03-01T10:05:00Z", "2027-03-01T10:10:00Z"])
      expect(notices(pi)).toBe("")
    }),
  )

  it.effect("keeps a time that was edited by hand", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: answerAfter(10) })
      yield* schedule(yield* machine.start(), "now | Look")
      yield* machine.write(PLAN, (yield* machine.read(PLAN)).replace("T10:00", "T11:00"))
      yield* machine.advance("1 day")
      expect(times(machine)).toEqual(["2027-03-01T10:00:00Z", "2027-03-01T11:00:00Z"])
    }),
  )

  it.effect("runs again if it is a one-off that was reworded", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: answerAfter(10) })
      const pi = yield* machine.start()
      yield* schedule(pi, "now | Old")
      yield* pi.command("/wakeup #0 | New")
      yield* machine.advance("1 day")
      expect(machine.deliveries.map(({ text }) => text.split("\n")[1])).toEqual(["Old", "New"])
    }),
  )

  for (const action of ["done", "cancel"] as const) {
    it.effect(`is not retried after ${action}, though the turn then fails`, () =>
      Effect.gen(function* () {
        const machine = yield* makeHarness({
          model: (turn) =>
            Effect.andThen(turn.tool({ action, index: action === "done" ? undefined : 0 }), Effect.fail("500")),
        })
        yield* schedule(yield* machine.start(), "now | Look")
        yield* machine.advance("1 day")
        expect(machine.deliveries).toHaveLength(1)
        expect(yield* machine.read(PLAN)).toBe(planOf(1))
      }),
    )
  }
})

describe("[~] with no runner", () => {
  const plan = planOf(2, "0. [~] 2027-03-01T09:00:00Z | Left over", "1. [ ] 2027-03-01T09:30:00Z | Next")

  it.effect("is listed, never resent, and holds back nothing", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* machine.write(PLAN, plan)
      const pi = yield* machine.start()
      yield* machine.advance("1 day")
      expect(got(machine)).toEqual([[pi.pid, 1]])
      expect(yield* pi.tool({ action: "check" })).toContain("in progress until done is called) | Left over")
      expect(yield* pi.tool({ action: "done" })).toBe("Closed #0 (Left over).")
      expect(yield* pi.tool({ action: "done" })).toBe(
        "Nothing is in progress here. The last to close was #0, just now.",
      )
    }),
  )

  it.effect("is what an answer leaves with autoClose off, and holds back the next until done", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ settings: { wakeup: { autoClose: false } } })
      yield* machine.write(PLAN, plan.replace("[~]", "[ ]"))
      yield* machine.advance("5 seconds")
      const pi = yield* machine.start()
      yield* machine.advance("1 day")
      expect(machine.deliveries.map(({ text }) => text.endsWith(`call wakeup with action "done".`))).toEqual([true])
      expect(yield* readPlan(machine)).toBe(plan)
      expect(yield* pi.tool({ action: "check" })).toContain("waits until #0 is done")
      yield* pi.tool({ action: "done" })
      expect(got(machine)).toEqual([
        [pi.pid, 0],
        [pi.pid, 1],
      ])
    }),
  )
})
