// How long a run may go on, when its turn comes, and what is checked then.
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { makeHarness, PLAN } from "../../src/testing/index.ts"
import { answerAfter, notices, schedule, times } from "../wakeups/support.ts"
import { KINDS, launch, runaway, worldWith } from "./support.ts"

describe.each(KINDS)("a %s run", (kind) => {
  const told = (pi: Effect.Success<ReturnType<typeof worldWith>>["pi"]) =>
    kind === "marker" ? pi.panel() : notices(pi)

  it.effect("on a model with no price is stopped at maxRunRequests, is not retried, and the next comes", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* worldWith({})
      const model = runaway(0)
      world.scripts.model = model.script
      yield* launch(world, pi, kind)
      world.scripts.model = () => Effect.succeed("Done.")
      yield* schedule(pi, "in 1m | Next")
      yield* world.advance("1 day")
      expect([model.responses(), world.deliveries.length]).toEqual([250, 2])
      expect(told(pi)).toMatch(/(is paused|failed a\.ts).*maxRunRequests is 250/)
    }),
  )

  it.effect("finishes in 15 minutes, and is stopped after maxRunMinutes", () =>
    Effect.gen(function* () {
      for (const [wakeup, ending] of [
        [{}, "done 15m"],
        [{ maxRunMinutes: 14 }, "stopped 14m"],
      ] as const) {
        const { world, pi } = yield* worldWith(wakeup)
        world.scripts.model = answerAfter(15 * 60)
        yield* launch(world, pi, kind)
        yield* world.advance("1 day")
        expect([world.deliveries.length, yield* pi.command("/wakeup history")]).toEqual([
          1,
          expect.stringContaining(ending),
        ])
        expect(told(pi)?.includes("maxRunMinutes is 14")).toBe(ending !== "done 15m")
      }
    }),
  )
})

it.effect("a repeat that is stopped moves on, and the user is told which setting it was", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({ model: () => Effect.never })
    const pi = yield* machine.start()
    yield* schedule(pi, "every day 11:00 | Hang")
    yield* machine.advance("2 days")
    expect(times(machine)).toEqual(["2027-03-01T11:00:00Z", "2027-03-02T11:00:00Z"])
    expect([notices(pi), yield* machine.read(PLAN)]).toEqual([
      expect.stringContaining("maxRunMinutes is 60"),
      expect.not.stringContaining("paused"),
    ])
  }),
)

describe("a background entry that waits 9 minutes for a worker", () => {
  const waiting = Effect.fnUntraced(function* (options: string) {
    const machine = yield* makeHarness({ model: answerAfter(9 * 60) })
    const pi = yield* machine.start({ session: "first" })
    const other = yield* machine.start()
    yield* pi.command("/wakeup --background now | Slow")
    yield* other.command(`/wakeup --background ${options} now | Next`)
    return { machine, other }
  })

  it.effect("is worded when its turn comes", () =>
    Effect.gen(function* () {
      const { machine, other } = yield* waiting("")
      expect(yield* other.command("/wakeup check")).toMatch(/#1 .*waits for a worker/)
      yield* machine.advance("1 hour")
      expect(machine.deliveries[1]?.text).toContain("The time is Mon 2027-03-01 10:09 UTC")
    }),
  )

  it.effect.each([
    ["", "/wakeup pause 1"],
    ["--late 30s", "/wakeup check"],
    ["--until 5m", "/wakeup check"],
  ])("does not run after %j", ([options, command]) =>
    Effect.gen(function* () {
      const { machine, other } = yield* waiting(options!)
      yield* other.command(command!)
      yield* machine.advance("1 hour")
      expect(machine.deliveries).toHaveLength(1)
    }),
  )
})

describe("maxWorkers", () => {
  const crowd = Effect.fnUntraced(function* (dueIn: Array<number>) {
    const machine = yield* makeHarness({ model: answerAfter(60), settings: { wakeup: { maxWorkers: 1 } } })
    const pis = yield* Effect.forEach(dueIn, (_, n) => machine.start({ cwd: `~/project${n}` }))
    for (const [n, pi] of pis.entries()) yield* pi.command(`/wakeup --background in ${dueIn[n]}s | Job`)
    return { machine, pis, order: () => machine.deliveries.map(({ index }) => index) }
  })

  it.effect("holds across Pis, and the earliest goes first", () =>
    Effect.gen(function* () {
      const { machine, order } = yield* crowd([1, 40, 30, 20])
      yield* machine.advance("1 hour")
      expect([order(), times(machine).map((time) => time.slice(14, 19))]).toEqual([
        [0, 3, 2, 1],
        ["00:01", "01:01", "02:01", "03:01"],
      ])
    }),
  )

  it.effect("is not used up by a Pi that died, or by one that is suspended in the line", () =>
    Effect.gen(function* () {
      const { machine, pis, order } = yield* crowd([1, 20, 30])
      yield* machine.advance("40 seconds")
      yield* pis[1]!.freeze
      yield* pis[0]!.kill
      yield* machine.advance("10 seconds")
      expect(order()).toEqual([0, 2])
    }),
  )

  it.effect("costs a waiting Pi nothing between two polls", () =>
    Effect.gen(function* () {
      const { machine } = yield* crowd([1, 2, 3])
      yield* machine.advance("7 seconds")
      const touched: Array<string> = []
      machine.scripts.disk = ({ path }) => Effect.sync(() => void touched.push(path))
      yield* machine.advance("15 seconds")
      expect(touched).toEqual([])
    }),
  )
})
