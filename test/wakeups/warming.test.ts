// Keeping the prompt cache warm: in a run, and between runs until the chat's next wake-up.
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { afterEvent, NO_PROGRESS } from "../../src/domain/runs/Outcome.ts"
import { type HarnessOptions, makeHarness, PLAN, type Request } from "../../src/testing/index.ts"
import { costing, KINDS, launch, worldWith } from "../runs/support.ts"
import { fillHistory, schedule } from "./support.ts"

/** A chat whose user has just had an answer. Its cache lasts five minutes, so Pi asks every four and a half. */
const chat = Effect.fnUntraced(function* (
  { warmUsd = 0.05, realUsd = warmUsd, isPisChoice }: { warmUsd?: number; realUsd?: number; isPisChoice?: true } = {},
  options: HarnessOptions = {},
) {
  const machine = yield* makeHarness(options)
  const beganMs = machine.now()
  /** The minutes at which we had the cache refreshed, and at which Pi did so by itself. */
  const refreshes = { ours: [] as Array<number>, pis: [] as Array<number> }
  machine.scripts.cache = {
    lifetimeMs: 300_000,
    warmUsd,
    missUsd: 0.5,
    isPisChoice,
    send: ({ isOurs }) => {
      refreshes[isOurs ? "ours" : "pis"].push((machine.now() - beganMs) / 60_000)
      return realUsd
    },
  }
  const pi = yield* machine.start()
  pi.screen.answers.push(true)
  yield* pi.type("Hello")
  const spent = Effect.map(pi.command("/wakeup"), (agenda) => /\$([\d.]+) of/.exec(agenda)?.[1])
  return { machine, pi, refreshes, spent }
})

describe("between runs", () => {
  it.effect("the cache is kept until each run of a repeat, whoever had the last turn, and that is counted", () =>
    Effect.gen(function* () {
      const { machine, pi, refreshes, spent } = yield* chat()
      yield* schedule(pi, "every 6m | Look", { times: 3 })
      yield* machine.advance("1 hour")
      expect([refreshes.ours, yield* spent]).toEqual([[4.5, 10.5, 16.5], "0.15"])
    }),
  )

  const CASES: Array<[string, string, Partial<Request>, Array<number>]> = [
    ["a wake-up that the cache outlasts", "in 280s", {}, []],
    ["one at the cache's very end", "in 5m", {}, [4.5]],
    ["the latest that Pi's half hour reaches", "in 31m", {}, [4.5, 9, 13.5, 18, 22.5, 27]],
    ["a later one", "in 33m", {}, []],
    ["one in the background", "in 10m", { background: true }, []],
    ["a check that may never hold", "now", { if: "false" }, []],
    ["a check that gives up soon", "now", { if: "false", until: "in 10m" }, [4.5, 9]],
    ["a repeat with a check", "every 6m", { if: "false" }, []],
    ["a command of twelve minutes", "now", { after: "build" }, [4.5, 9]],
  ]
  it.effect.each(CASES)("the refreshes for %s", ([, when, options, minutes]) =>
    Effect.gen(function* () {
      const { machine, pi, refreshes } = yield* chat()
      machine.scripts.shell = (command) =>
        command === "build"
          ? Effect.as(Effect.sleep("12 minutes"), { exitCode: 0, output: "" })
          : Effect.succeed({ exitCode: 1, output: "" })
      yield* schedule(pi, `${when} | Look`, options)
      yield* machine.advance("40 minutes")
      expect(refreshes.ours).toEqual(minutes)
    }),
  )

  it.effect.each([
    { when: "in 18m", count: 3 },
    { when: "in 19m", count: 0 },
  ])("where four refreshes cost as much as a miss, a wake-up $when gets $count", ({ when, count }) =>
    Effect.gen(function* () {
      const { machine, pi, refreshes } = yield* chat({ warmUsd: 0.125 })
      yield* schedule(pi, `${when} | Look`)
      yield* machine.advance("30 minutes")
      expect(refreshes.ours).toHaveLength(count)
    }),
  )

  it.effect("a refresh that misses the cache is counted at its real cost, and is the last", () =>
    Effect.gen(function* () {
      const { machine, pi, refreshes, spent } = yield* chat({ realUsd: 0.55 })
      yield* schedule(pi, "in 20m | Look")
      yield* machine.advance("30 minutes")
      expect([refreshes.ours, yield* spent]).toEqual([[4.5], "0.55"])
    }),
  )

  it.effect.each(["/wakeup cancel 0", "/wakeup pause 0", "/wakeup-stop"])("none follows %s", (command) =>
    Effect.gen(function* () {
      const { machine, pi, refreshes } = yield* chat()
      yield* schedule(pi, "in 20m | Look")
      yield* machine.advance("8 minutes")
      yield* pi.command(command)
      yield* machine.advance("30 minutes")
      expect(refreshes.ours).toEqual([4.5])
    }),
  )

  it.effect("none is made for another conversation's wake-up", () =>
    Effect.gen(function* () {
      const { machine, refreshes } = yield* chat()
      yield* schedule(yield* machine.start(), "in 10m | Look")
      yield* machine.advance("30 minutes")
      expect([machine.deliveries.length, refreshes.ours]).toEqual([1, []])
    }),
  )

  it.effect("none follows once another Pi's run has used up the budget", () =>
    Effect.gen(function* () {
      const { machine, pi, refreshes } = yield* chat()
      machine.scripts.model = costing(10)
      yield* schedule(pi, "in 20m | Look")
      yield* schedule(yield* machine.start({ cwd: "~/api" }), "in 8m | Spend")
      yield* machine.advance("30 minutes")
      expect(refreshes.ours).toEqual([4.5])
    }),
  )

  it.effect("none is made for a run that maxUnattendedRuns will hold", () =>
    Effect.gen(function* () {
      const { machine, pi, refreshes } = yield* chat({}, { settings: { wakeup: { maxUnattendedRuns: 2 } } })
      yield* schedule(pi, "every 6m | Look")
      yield* machine.advance("1 hour")
      expect([machine.deliveries.length, refreshes.ours]).toEqual([2, [4.5, 10.5]])
    }),
  )

  it.effect("refreshes do not use up the budget that their wake-up needs", () =>
    Effect.gen(function* () {
      const { machine, pi, refreshes } = yield* chat({}, { settings: { wakeup: { maxDailyUsd: 0.1 } } })
      yield* schedule(pi, "in 10m | Look")
      yield* machine.advance("30 minutes")
      expect([machine.deliveries.length, refreshes.ours]).toEqual([1, []])
    }),
  )

  it.effect("a refresh that reaches the limit holds runs past that day, and through a cut of history", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* chat({ realUsd: 1 }, { settings: { wakeup: { maxDailyUsd: 1 } } })
      yield* fillHistory(machine)
      yield* schedule(pi, "in 6m | Look")
      yield* machine.advance("5 minutes")
      yield* fillHistory(machine)
      yield* schedule(pi, "in 1h | Look again")
      yield* machine.suspend("2 days")
      yield* pi.quit
      const next = yield* machine.start()
      expect([machine.deliveries, next.footer()]).toEqual([[], expect.stringContaining("maxDailyUsd")])
    }),
  )

  it.effect("what Pi does by itself after the user's turn goes on, and is not counted", () =>
    Effect.gen(function* () {
      const { machine, pi, refreshes, spent } = yield* chat({ isPisChoice: true })
      yield* schedule(pi, "in 10m | Look")
      yield* machine.advance("1 hour")
      expect([refreshes, yield* spent]).toEqual([{ ours: [], pis: [4.5, 9] }, "0.00"])
    }),
  )

  it.effect("nor does it depend on a plan that can be read", () =>
    Effect.gen(function* () {
      const { machine, refreshes } = yield* chat({ isPisChoice: true })
      yield* machine.files((fs) => fs.makeDirectory(PLAN))
      yield* machine.advance("1 hour")
      expect(refreshes.pis).toHaveLength(6)
    }),
  )
})

describe("in a run", () => {
  it.effect.each(KINDS)(
    "a %s run pays for its refreshes, and is refused one at the brake without being ended",
    (kind) =>
      Effect.gen(function* () {
        const { world, pi } = yield* worldWith({ maxDailyUsd: 2 })
        const allowed: Array<boolean> = []
        world.scripts.model = Effect.fnUntraced(function* (turn) {
          yield* turn.spend(1)
          for (let count = 0; count < 3; count++) allowed.push(yield* turn.refresh(0.5))
          return kind === "marker" ? yield* world.oblige(turn) : "Done."
        })
        yield* launch(world, pi, kind)
        yield* world.advance("1 minute")
        expect(allowed).toEqual([true, true, false])
        expect(yield* pi.command("/wakeup history")).toMatch(/done.*\$2\.00/)
      }),
  )

  it("a refresh while a child Pi works is not taken for a second report of that child's cost", () => {
    const withChild = afterEvent(NO_PROGRESS, { _tag: "Usage", usage: { cost: { total: 2 } }, isChilds: true })
    expect(afterEvent(withChild, { _tag: "Usage", usage: { cost: { total: 1 } }, isRefresh: true }).usd).toBe(3)
  })

  it.effect("refreshes stop at the entry's own budget", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* chat()
      const allowed: Array<boolean> = []
      machine.scripts.model = Effect.fnUntraced(function* (turn) {
        yield* turn.spend(0.5)
        allowed.push(yield* turn.refresh(0.5), yield* turn.refresh(0.5))
        return "Done."
      })
      yield* schedule(pi, "now | Look", { budget: 1 })
      expect(allowed).toEqual([true, false])
    }),
  )

  it.effect("refreshes do not keep a run with a budget alive while its tool hangs", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* chat({}, { settings: { wakeup: { maxRunMinutes: 10 } } })
      machine.scripts.model = (turn) =>
        Effect.andThen(turn.spend(0.1), Effect.forever(Effect.delay(turn.refresh(0.05), "270 seconds")))
      yield* schedule(pi, "now | Look", { budget: 5 })
      yield* machine.advance("11 minutes")
      expect(yield* pi.command("/wakeup history")).toMatch(/stopped.*\$0\.20/)
    }),
  )
})
