import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { AGENT_DIR, HOME, makeHarness, PLAN } from "../../src/testing/index.ts"
import { costing } from "../runs/support.ts"
import { answerAfter, notices, refusal, schedule, times } from "./support.ts"

const HISTORY = `${AGENT_DIR}/wakeup-history.jsonl`

describe("a background entry", () => {
  it.effect("runs beside a busy chat on its own model, and leaves a card and its answer in history", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({
        model: (turn) => (turn.kind === "user" ? Effect.never : Effect.as(turn.spend(0.25), "All green.")),
      })
      const pi = yield* machine.start()
      yield* pi.type("Work")
      yield* pi.command("/wakeup --background --model scripted/cheap in 1m | Nightly")
      yield* machine.advance("1 hour")
      expect(machine.deliveries).toMatchObject([{ kind: "background", model: "scripted/cheap", cwd: `${HOME}/app` }])
      expect(pi.screen.cards).toMatchObject([
        { title: "⏰ #0 done · Nightly", text: "All green.", facts: ["$0.25 · 0s · in the background"] },
      ])
      expect(yield* pi.tool({ action: "check", index: 0 })).toContain("$0.25: All green.")
    }),
  )

  it.effect("is hosted by the owner when its project is closed, one at a time, through /new", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: answerAfter(30) })
      const owner = yield* machine.start({ cwd: "~/other" })
      const pi = yield* machine.start()
      for (const job of ["a", "b"]) yield* pi.command(`/wakeup --background in 1m | ${job}`)
      yield* pi.quit
      yield* machine.advance("70 seconds")
      yield* owner.openSession()
      yield* machine.advance("1 hour")
      expect(times(machine)).toEqual(["2027-03-01T10:01:00Z", "2027-03-01T10:01:30Z"])
      expect(machine.deliveries[0]).toMatchObject({ pid: owner.pid, cwd: `${HOME}/app`, model: "scripted/main" })
      expect(owner.screen.cards.map(({ tone }) => tone)).toEqual(["success", "success"])
    }),
  )

  it.effect("has its worker ended by cancel, from any Pi", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: () => Effect.never })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background now | Endless")
      yield* (yield* machine.start()).command("/wakeup cancel 0")
      expect(pi.screen.cards).toMatchObject([{ title: "⏰ #0 cancelled · Endless" }])
    }),
  )

  it.effect("from the model needs the user's yes, and a model that exists", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      const request = { action: "schedule", input: "1h | Nightly", background: true } as const
      expect(yield* refusal(pi, request)).toContain("declined by the user")
      expect(yield* refusal(yield* machine.start({ mode: "print" }), request)).toContain("nobody was there to give it")
      expect(yield* refusal(pi, { ...request, model: "scripted/che" })).toContain(
        "Available: scripted/main, scripted/cheap",
      )
      expect(yield* machine.read(PLAN)).toBe("")
      pi.screen.answers.push(true)
      expect(yield* pi.tool(request)).toContain("It runs in the background in ~/app, on scripted/main.")
      expect(yield* refusal(pi, { action: "change", index: 0, input: "every 1s | Something else" })).toContain(
        "declined",
      )
    }),
  )
})

describe("the brake on unattended runs", () => {
  it.effect("holds a chain that books itself, through a restart, until the user types in that project", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({
        model: (turn) =>
          turn.kind === "user" ? Effect.succeed("") : turn.tool({ action: "schedule", input: "in 1m | Again" }),
      })
      const first = yield* machine.start()
      yield* schedule(first, "in 1m | Again")
      yield* machine.advance("1 day")
      // The first is the user's own one-off, which does not count.
      expect(machine.deliveries).toHaveLength(101)
      expect(first.footer()).toBe("wakeup held: maxUnattendedRuns")
      expect(first.screen.notices).toEqual([expect.stringContaining("100 runs with nobody typing")])
      expect(yield* refusal(first, { action: "resume" })).toContain("needs the entry's index")
      expect(yield* schedule(first, "every 1m from 9d | More")).toContain("It will be held")

      yield* first.quit
      const pi = yield* machine.start()
      yield* (yield* machine.start({ cwd: "~/other" })).type("Elsewhere")
      yield* (yield* machine.start({ mode: "child" })).type("From a model")
      yield* machine.advance("1 day")
      expect([machine.deliveries.length, notices(pi)]).toEqual([101, expect.stringContaining("Wake-ups: 1 held")])
      yield* pi.type("I am back")
      expect(machine.deliveries).toHaveLength(102)
    }),
  )

  it.effect("counts background runs, spares other projects, and is lifted by a bare resume", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ settings: { wakeup: { maxUnattendedRuns: 2 } } })
      const [pi, other] = [yield* machine.start(), yield* machine.start({ cwd: "~/other" })]
      yield* pi.command("/wakeup --background every 1m | Poll")
      yield* schedule(other, "30m | Elsewhere")
      yield* machine.advance("1 hour")
      expect(machine.deliveries.map(({ index }) => index)).toEqual([0, 0, 1])
      expect(yield* other.command("/wakeup resume")).toContain("Lifted the brake (maxUnattendedRuns)")
      expect(machine.deliveries).toHaveLength(4)
    }),
  )
})

describe("the brake on spending", () => {
  it.effect("adds up all Pis, and stays on as days pass and the user types, until resume", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: costing(0.1), settings: { wakeup: { maxDailyUsd: 1 } } })
      for (const cwd of ["~/app", "~/other"]) yield* schedule(yield* machine.start({ cwd }), "every 1h | Poll")
      yield* machine.advance("3 days")
      const pi = yield* machine.start()
      yield* pi.type("Hello")
      expect(machine.deliveries).toHaveLength(10)
      expect(yield* pi.tool({ action: "check" })).toContain("runs cost $1.00 in 24 h, and maxDailyUsd is 1")
      yield* pi.command("/wakeup resume")
      yield* machine.advance("3 days")
      expect(machine.deliveries).toHaveLength(20)
    }),
  )

  it.effect("does not hold a limit that is lowered against what was spent long ago", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: costing(5) })
      const pi = yield* machine.start()
      yield* schedule(pi, "now | Costly")
      yield* machine.advance("30 days")
      yield* machine.write(`${AGENT_DIR}/settings.json`, `{"wakeup": {"maxDailyUsd": 2}}`)
      expect(yield* schedule(pi, "1h | Next")).not.toContain("held")
    }),
  )

  it.effect("forgets what is older than 24 h", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: costing(4) })
      yield* schedule(yield* machine.start(), "every 12h | Report")
      yield* machine.advance("10 days")
      expect(machine.deliveries).toHaveLength(20)
    }),
  )

  it.effect("counts what a run spent before its Pi died", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: (turn) => Effect.andThen(turn.spend(6), Effect.never) })
      const pi = yield* machine.start()
      yield* schedule(pi, "now | Costly")
      yield* pi.kill
      yield* (yield* machine.start()).kill
      expect((yield* machine.start()).footer()).toBe("wakeup held: maxDailyUsd")
    }),
  )
})

describe("history", () => {
  it.effect("holds wake-ups while it cannot be written, since no other Pi could count them", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: costing(4) })
      const pi = yield* machine.start()
      yield* schedule(pi, "every 1h | Poll")
      machine.scripts.disk = ({ method, path }) =>
        Effect.succeed(method === "writeAll" && path === HISTORY ? "ENOSPC" : undefined)
      yield* machine.advance("2 hours")
      expect([machine.deliveries.length, notices(pi)]).toEqual([0, expect.stringContaining("no space left on device")])
      machine.scripts.disk = undefined
      yield* machine.advance("3 hours")
      expect(yield* (yield* machine.start()).command("/wakeup")).toContain("$12.00 of $10.00")
    }),
  )

  it.effect("shrinks once it is past its bound, without forgetting a brake or what was spent", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({
        model: (turn) => Effect.as(turn.spend(0.01), "x".repeat(20_000)),
        settings: { wakeup: { maxUnattendedRuns: 60 } },
        cutHistoryAfter: 50_000,
      })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background every 1m | Poll")
      const sizes: Array<number> = []
      for (let minute = 0; minute < 90; minute++) {
        yield* machine.advance("1 minute")
        sizes.push((yield* machine.read(HISTORY)).length)
      }
      expect(sizes.slice(1).some((size, minute) => size < sizes[minute]!)).toBe(true)
      yield* pi.quit
      const next = yield* machine.start()
      expect([machine.deliveries.length, next.footer()]).toEqual([60, "wakeup held: maxUnattendedRuns"])
      expect(yield* next.command("/wakeup")).toContain("$0.60 of $10.00")
    }),
  )

  it.effect("skips a line that was cut short, and says so", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* machine.write(HISTORY, `{"v":1,"type":"sta`)
      const pi = yield* machine.start()
      yield* schedule(pi, "now | Look")
      expect(yield* pi.command("/wakeup history")).toContain("#0 done")
      expect(notices(pi)).toContain("1 damaged line is skipped")
    }),
  )
})

it.effect("a wrong setting that is no limit is named, and the others count", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({
      settings: { wakeup: { deliverTo: 5, autoclose: false, maxUnattendedRuns: 1 } },
    })
    const pi = yield* machine.start()
    yield* schedule(pi, "every 1m | Poll")
    yield* machine.advance("10 minutes")
    expect(pi.screen.notices[0]).toMatch(
      /wakeup\.deliverTo must be "session" or "owner", not 5.*\n.*wakeup\.autoclose is unknown/,
    )
    yield* machine.write(`${AGENT_DIR}/settings.json`, "{")
    yield* machine.advance("10 minutes")
    expect(machine.deliveries).toHaveLength(1)
  }),
)
