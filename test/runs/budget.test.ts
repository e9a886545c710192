// One budget for wake-ups in the chat, wake-ups in the background and markers.
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { HISTORY, makeHarness, PLAN, SETTINGS } from "../../src/testing/index.ts"
import { markerWorld } from "../markers/rig.ts"
import { notices, schedule } from "../wakeups/support.ts"
import { costing, KINDS, launch, runaway, worldWith } from "./support.ts"

const TEN_MARKERS = Array.from({ length: 10 }, (_, n) => `LLM job ${n}\nf()\n`).join("")

describe("maxDailyUsd", () => {
  it.effect("lets two of ten markers at $9 run, and the rest wait in order for /wakeup resume", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* worldWith({})
      world.scripts.model = (turn) => Effect.andThen(turn.spend(9), world.oblige(turn))
      yield* world.type("a.ts", TEN_MARKERS)
      yield* world.advance("3 days")
      expect([world.jobs(), pi.status()]).toEqual([["job 0", "job 1"], "llmiterate [8 queued · held: maxDailyUsd]"])
      expect(pi.screen.notices).toEqual([expect.stringMatching(/\$18\.00 in 24 h.*list price.*\/wakeup resume/)])
      expect(yield* pi.command("/wakeup history")).toMatch(/a\.ts:3 done.*\$9\.00 job 1[^]*a\.ts:1 done/)

      yield* pi.command("/llmiterate reset")
      expect(world.jobs()).toHaveLength(2)
      yield* (yield* world.start({ cwd: "~/other" })).command("/wakeup resume")
      expect(world.jobs()).toEqual(["job 0", "job 1", "job 2", "job 3"])
      expect(yield* pi.command("/wakeup")).toContain("$18.00 of $10.00")
    }),
  )

  it.effect("stops five projects' routines, two at a time, under $11", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      let [usd, running, most] = [0, 0, 0]
      machine.scripts.model = Effect.fnUntraced(function* (turn) {
        most = Math.max(most, ++running)
        yield* Effect.addFinalizer(() => Effect.sync(() => running--))
        for (let request = 0; request < 31; request++) {
          yield* turn.spend(0.3)
          usd += 0.3
          yield* Effect.sleep("1 second")
        }
        return "Done."
      }, Effect.scoped)
      for (const name of "abcde") {
        yield* (yield* machine.start({ cwd: `~/${name}` })).command("/wakeup --background every day 11:00 | Routine")
      }
      yield* machine.advance("5 hours")
      expect([most, machine.deliveries.map(({ index }) => index)]).toEqual([2, [0, 1]])
      expect(usd).toBeGreaterThanOrEqual(10)
      expect(usd).toBeLessThan(11)
    }),
  )

  it.effect.each(KINDS)("holds a %s run before its next request, and retries it after /wakeup resume", (kind) =>
    Effect.gen(function* () {
      const { world, pi } = yield* worldWith({})
      const model = runaway(3)
      world.scripts.model = model.script
      yield* launch(world, pi, kind)
      yield* world.advance("3 days")
      expect([model.responses(), world.deliveries.length]).toEqual([4, 1])
      expect(yield* world.read(PLAN)).not.toContain("paused")

      world.scripts.model = () => Effect.succeed("Done.")
      yield* pi.command("/wakeup resume")
      expect(world.deliveries[1]).toMatchObject({ kind, text: expect.stringContaining("This is a retry") })
      expect(yield* pi.command("/wakeup history")).toMatch(/done 4s \$12\.00/)
    }),
  )

  it.effect.each(KINDS)("counts what the tools of a %s run report", (kind) =>
    Effect.gen(function* () {
      const { world, pi } = yield* worldWith({})
      let calls = 0
      world.scripts.model = (turn) =>
        Effect.forever(Effect.andThen(turn.spend(0), () => (calls++, turn.spend(6, "tool"))))
      yield* launch(world, pi, kind)
      expect(calls).toBe(2)
    }),
  )

  it.effect("takes back a held marker's edits, and keeps its place in the queue through a restart", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* worldWith({})
      world.scripts.model = (turn) => Effect.andThen(world.oblige(turn), runaway(6).script(turn))
      const text = "LLM first\nf()\nLLM second\n"
      yield* world.type("a.ts", text)
      yield* world.advance("1 minute")
      expect([yield* world.text("a.ts"), pi.screen.cards]).toEqual([text, []])
      expect(pi.screen.notices.join()).toMatch(/a\.ts:1 was cut off: .*maxDailyUsd\n.*edits are taken back\./)

      yield* pi.quit
      world.scripts.model = world.oblige
      yield* (yield* world.startPi()).command("/wakeup resume")
      expect(world.jobs()).toEqual(["first", "first", "second"])
      expect(yield* world.text("a.ts")).toBe("did(first)\nf()\ndid(second)\n")
    }),
  )

  it.effect("never uses up a held repeat's slot or one of its times, or checks its condition again", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: runaway(6).script })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --times 1 --if true every day 11:00 | Report")
      yield* machine.advance("2 hours")
      Object.assign(machine.scripts, { model: costing(1), shell: () => Effect.succeed({ exitCode: 1, output: "" }) })
      yield* pi.command("/wakeup resume")
      expect(machine.deliveries.map(({ text }) => /Run \d of \d/.exec(text)?.[0])).toEqual(["Run 1 of 1", "Run 1 of 1"])
    }),
  )

  it.effect.each(["/wakeup run 0", "/llmiterate run a.ts:1"])("lets %s start, on a budget of its own", (command) =>
    Effect.gen(function* () {
      const { world, pi } = yield* worldWith({})
      world.scripts.model = costing(50)
      yield* pi.command("/wakeup every day 9:00 | Routine")
      yield* pi.command("/wakeup now | Costly")
      yield* world.type("a.ts", "LLM go")
      const model = runaway(3)
      world.scripts.model = model.script
      yield* pi.command(command)
      yield* world.advance("1 hour")
      expect([world.deliveries.length, model.responses()]).toEqual([2, 4])
      expect(notices(pi) + pi.screen.cards.at(-1)?.text).toContain("one run cost $12.00, and maxDailyUsd is 10")
    }),
  )

  it.effect("counts a marker's job that is cancelled, and one whose Pi dies", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* worldWith({})
      world.scripts.model = (turn) => Effect.andThen(turn.spend(2), Effect.never)
      yield* world.type("a.ts", "LLM one\nf()\nLLM two")
      yield* pi.command("/llmiterate cancel")
      yield* pi.kill
      expect(yield* (yield* world.start()).command("/wakeup")).toMatch(/\$4\.00 of[^]*a\.ts:3 died/)
    }),
  )

  it.effect("holds a run while its cost cannot be written, since no other Pi could count it", () =>
    Effect.gen(function* () {
      const model = runaway(0.1)
      const machine = yield* makeHarness({ model: model.script })
      yield* schedule(yield* machine.start(), "now | Work")
      machine.scripts.disk = ({ path, writes }) => Effect.succeed(writes && path === HISTORY ? "ENOSPC" : undefined)
      yield* machine.advance("10 minutes")
      expect(model.responses()).toBe(2)
      Object.assign(machine.scripts, { disk: undefined, model: costing(0) })
      yield* machine.advance("1 minute")
      expect(machine.deliveries[1]?.text).toContain("This is a retry")
    }),
  )
})

describe("maxUnattendedRuns", () => {
  it.effect("holds a repeat of 5 minutes after 100 runs, and not a daily routine", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      for (const when of ["every 5m", "every day 9:00", "every 1h", "0,30 9 * * *"])
        yield* schedule(pi, `${when} | ${when}`)
      yield* machine.advance("24 hours")
      const runs = [0, 1, 2, 3].map((index) => machine.deliveries.filter((one) => one.index === index).length)
      expect([runs, pi.footer()]).toEqual([[100, 1, 24, 0], "wakeup held: maxUnattendedRuns"])
    }),
  )

  it.effect.each([
    ["books", { input: "every 1h | More" }],
    ["moves", { action: "change", input: "in 1m", index: 0 }],
  ] as const)("counts a routine that a wake-up's own turn %s", ([, request]) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({
        model: (turn) => turn.tool({ action: "schedule", ...request }),
        settings: { wakeup: { maxUnattendedRuns: 3 } },
      })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --times 9 every 1d | First")
      yield* machine.advance("47 hours")
      expect([machine.deliveries.length, pi.footer()]).toEqual([4, "wakeup held: maxUnattendedRuns"])
    }),
  )

  it.effect("starts afresh when the user types one of our commands, and not when a print run does", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ settings: { wakeup: { maxUnattendedRuns: 2 } } })
      const pi = yield* machine.start()
      yield* schedule(pi, "every 1m | Poll")
      yield* machine.advance("1 hour")
      yield* (yield* machine.start({ mode: "print" })).command("/wakeup check")
      expect(machine.deliveries).toHaveLength(2)
      yield* pi.command("/llmiterate status")
      expect(machine.deliveries).toHaveLength(3)
    }),
  )

  it.effect("counts a project's markers apart, for 24 h or until /wakeup resume, and keeps the rest queued", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* worldWith({ maxUnattendedRuns: 3 })
      yield* world.type("a.ts", TEN_MARKERS)
      yield* pi.type("Hello")
      expect(world.deliveries).toHaveLength(3)
      yield* pi.command("/wakeup resume")
      expect(world.deliveries).toHaveLength(6)
      yield* world.advance("24 hours")
      yield* schedule(pi, "now | Not a marker")
      expect(world.deliveries.map(({ kind }) => kind).slice(8)).toEqual(["marker", "chat"])
    }),
  )
})

describe("a limit never rises by a slip", () => {
  const llmiterate = `"llmiterate": {"include": ["**/*.ts"]}`

  it.effect.each([
    `{${llmiterate}, "wakeup": {"maxDailyUsd": 1,}}`,
    `{${llmiterate}, "wakeup": {"maxDailyUsd": "$5"}}`,
    `{${llmiterate}, "wakeup": {"maxDailyUsd": 0}}`,
    `{${llmiterate}, "wakeup": {"maxDailyUSD": 1}}`,
    `{${llmiterate}, "wakeup": {"maxDailyCost": 1}}`,
    `{${llmiterate}, "wakeups": {"maxDailyUsd": 1}}`,
    `{${llmiterate}, "maxDailyUsd": 1}`,
    `{${llmiterate}, "wakeup": 1}`,
    ``,
  ])("the limit of markers stays after %j is saved", (text) =>
    Effect.gen(function* () {
      const { world } = yield* worldWith({ maxDailyUsd: 1 })
      world.scripts.model = costing(0.5)
      yield* world.write(SETTINGS, text)
      yield* world.type("a.ts", TEN_MARKERS)
      expect(world.jobs()).toHaveLength(2)
    }),
  )

  it.effect("takes a number in quotes", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* worldWith({ maxDailyUsd: "2.5", maxWorkers: " 3 " })
      expect([pi.screen.notices.length, yield* pi.command("/wakeup")]).toEqual([0, expect.stringContaining("of $2.50")])
      expect(world.deliveries).toEqual([])
    }),
  )

  it.effect.each([
    [`{${llmiterate}, "wakeup": {"maxDailyUsd": "2,5"}}`, /maxDailyUsd must be a number above 0, not "2,5"/],
    [`{${llmiterate}, "wakeup": {"maxRunRequests": 1.5}}`, /maxRunRequests must be a whole number/],
    [`{${llmiterate}, "wakeup": {"max_daily_usd": 1}}`, /max_daily_usd is unknown.*maxDailyUsd/],
    [`{${llmiterate},}`, /not a valid JSON object/],
  ] as const)("with no good value, nothing unattended starts: %s", ([text, cause]) =>
    Effect.gen(function* () {
      const world = yield* markerWorld()
      yield* world.write(SETTINGS, text)
      const pi = yield* world.startPi()
      yield* schedule(pi, "now | Look")
      yield* world.type("a.ts", "LLM go")
      expect(yield* pi.command("/wakeup resume")).toContain("settings.json")
      expect([world.deliveries, pi.footer(), notices(pi)]).toEqual([
        [],
        "wakeup held: settings.json",
        expect.stringMatching(cause),
      ])
      yield* world.write(SETTINGS, `{${llmiterate}}`)
      expect(world.deliveries.map(({ kind }) => kind)).toContain("chat")
    }),
  )
})

it.effect("a routine that a run books counts, even if its Pi is killed right after writing it", () =>
  Effect.gen(function* () {
    const { world, pi } = yield* worldWith({ maxUnattendedRuns: 1 })
    world.scripts.model = (turn) => {
      world.scripts.disk = ({ method, path }) =>
        Effect.succeed(method === "sync" && path.endsWith("/agent") ? "kill" : undefined)
      return turn.tool({ action: "schedule", input: "every 1h | Again" })
    }
    yield* pi.command("/wakeup in 1s | Book")
    yield* world.advance("1 second")
    world.scripts.disk = undefined
    expect(yield* (yield* world.start({ mode: "print" })).command("/wakeup check")).toContain("| Again")
    world.scripts.model = () => Effect.succeed("Done.")
    yield* world.start()
    yield* world.advance("3 hours")
    expect(world.deliveries.filter(({ text }) => text.includes("Again"))).toHaveLength(1)
  }),
)
