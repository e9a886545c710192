// Outages and usage limits delay runs of every kind, and use nothing up.
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import {
  type Harness,
  HISTORY,
  makeHarness,
  type ModelFailure,
  type ModelScript,
  PLAN,
} from "../../src/testing/index.ts"
import { notices, times } from "../wakeups/support.ts"
import { KINDS, launch, worldWith } from "./support.ts"

const OFFLINE: ModelScript = () => Effect.fail("Connection error.")
const ANSWERS: ModelScript = () => Effect.succeed("Done.")

const limit = (seconds: number): ModelFailure => ({
  message: "429 Slow down",
  headers: { "retry-after": String(seconds) },
})

/** A provider that refuses for this long, and always says when that ends. */
const limitedFor = (machine: Harness, seconds: number): ModelScript => {
  const resetMs = machine.now() + seconds * 1000
  return () =>
    machine.now() < resetMs ? Effect.fail(limit((resetMs - machine.now()) / 1000)) : Effect.succeed("Done.")
}

/** Whole seconds from each request to the next. */
const gaps = ({ deliveries }: Harness) =>
  deliveries.slice(1).map(({ atMs }, at) => Math.floor((atMs - deliveries[at]!.atMs) / 1000))

it.effect("after three days offline, a one-off, a daily, a monthly and a marker each run once", () =>
  Effect.gen(function* () {
    const { world, pi } = yield* worldWith({})
    world.scripts.model = OFFLINE
    yield* pi.command("/wakeup in 1h | Once")
    yield* pi.command("/wakeup --times 2 --background every day 12:00 | Daily")
    yield* pi.command("/wakeup 0 9 2 * * | Monthly")
    yield* world.type("a.ts", "LLM work")
    yield* world.advance("3 days")

    // The first five waits are shorter.
    expect(Math.min(...gaps(world).slice(5))).toBe(600)
    expect(world.deliveries.length).toBeLessThanOrEqual(3 * 144 + 5)
    const tries = Object.values(Object.groupBy(world.deliveries.slice(-100), ({ index }) => index ?? "marker"))
    expect(tries.map((own) => own!.length)).toEqual([25, 25, 25, 25])
    expect(pi.screen.notices.filter((notice) => notice.includes("Connection error"))).toHaveLength(1)
    expect([pi.screen.cards, (yield* pi.command("/wakeup history")).match(/delayed/g)!.length]).toEqual([[], 4])

    const before = world.deliveries.length
    world.scripts.model = (turn) => (turn.kind === "marker" ? world.oblige(turn) : ANSWERS(turn))
    yield* world.advance("11 minutes")
    const sent = world.deliveries.slice(before)
    expect(sent.map(({ index }) => String(index)).toSorted()).toEqual(["0", "1", "2", "undefined"])
    expect(sent.every(({ text }) => text.includes("This is a retry: the model was unavailable"))).toBe(true)
    expect(yield* world.text("a.ts")).toBe("did(work)")
    expect(yield* world.read(PLAN)).toMatch(/0\. \[x\][^]*03-04T12:00:00Z \| Daily[^]*times: 1[^]*04-02T09:00:00Z/)
  }),
)

describe.each(KINDS)("a %s run", (kind) => {
  it.effect("tries again after 30 s, then less often, and the footer says when", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* worldWith({})
      world.scripts.model = () => Effect.fail({ message: "Overloaded", status: 529 })
      yield* launch(world, pi, kind)
      expect(pi.footer(kind === "marker" ? "llmiterate" : "wakeup")).toMatch(/waits: outage \[00:00:\d\d]/)
      yield* world.advance("40 minutes")
      expect(gaps(world)).toEqual([31, 61, 121, 241, 481, 601, 601])
    }),
  )

  it.effect("waits for the reset of a usage limit, also through a restart", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* worldWith({})
      world.scripts.model = limitedFor(world, 3 * 3600)
      yield* launch(world, pi, kind)
      expect(notices(pi)).toContain("scripted usage limit, next try Mon 2027-03-01 13:01 (429 Slow down)")
      yield* pi.quit
      yield* world.startPi()
      yield* world.advance("4 hours")
      expect(times(world).slice(1)).toEqual(["2027-03-01T13:01:01Z"])
    }),
  )

  it.effect("uses a try if the model had responded, so its work is begun three times at most", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* worldWith({})
      const found: Array<string> = []
      world.scripts.model = Effect.fnUntraced(function* (turn) {
        yield* turn.spend(0.1)
        found.push(yield* world.text("a.ts"))
        if (kind === "marker") yield* world.oblige(turn)
        return yield* OFFLINE(turn)
      })
      yield* launch(world, pi, kind)
      yield* world.advance("1 day")
      expect(found).toEqual(Array(3).fill(kind === "marker" ? "LLM work" : ""))
      expect(world.deliveries[1]!.text).toContain(
        kind === "background" ? "cut off by an outage" : "may have done part of it",
      )
      if (kind === "marker") expect(pi.screen.cards.at(-1)!.title).toBe("a.ts:1 failed · work")
      else expect(yield* world.read(PLAN)).toContain("paused: was cut off 3 times: Connection error.")
    }),
  )

  it.effect("goes on at once when the provider answers the user", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* worldWith({})
      world.scripts.model = OFFLINE
      yield* launch(world, pi, kind)
      yield* world.advance("1 hour")
      const before = world.deliveries.length
      world.scripts.model = ANSWERS
      yield* (yield* world.start({ cwd: "~/elsewhere" })).type("hello")
      expect(world.deliveries).toHaveLength(before + 1)
    }),
  )

  it.effect("tries at once after /wakeup resume", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* worldWith({})
      world.scripts.model = () => Effect.fail(limit(7 * 86_400))
      yield* launch(world, pi, kind)
      expect(yield* pi.command("/wakeup resume")).toContain("try again now")
      expect(world.deliveries).toHaveLength(2)
    }),
  )
})

describe("a reset", () => {
  const fourPis = Effect.fnUntraced(function* (model: (machine: Harness) => ModelScript) {
    const machine = yield* makeHarness()
    machine.scripts.model = model(machine)
    for (const name of ["a", "b", "c", "d"])
      yield* (yield* machine.start({ cwd: `~/${name}` })).command("/wakeup now | Work")
    return machine
  })

  it.effect("holds every Pi, and lets all go within 10 s, however long the first takes to respond", () =>
    Effect.gen(function* () {
      const machine = yield* fourPis((one) => limitedFor(one, 3600))
      yield* machine.advance("59 minutes")
      machine.scripts.model = () => Effect.never
      yield* machine.advance("70 seconds")
      expect(times(machine).map((time) => time.slice(11, 19))).toEqual([
        "10:00:00",
        "11:00:00",
        "11:00:06",
        "11:00:06",
        "11:00:06",
      ])
    }),
  )

  it.effect.each([
    ["in the past", -3600, [30, 60, 120]],
    ["absurd", 1e9, [30, 60, 120]],
    ["wrong", 1, [1, 60, 120]],
  ] as const)("that is %s gives way to the ordinary wait", ([, seconds, expected]) =>
    Effect.gen(function* () {
      const machine = yield* fourPis(() => () => Effect.fail(limit(seconds)))
      yield* machine.advance("4 minutes")
      expect(gaps(machine)).toEqual(expected)
    }),
  )

  it.effect("is not forgotten when history is cut", () =>
    Effect.gen(function* () {
      const machine = yield* fourPis((one) => limitedFor(one, 3600))
      yield* machine.write(HISTORY, (yield* machine.read(HISTORY)) + `${" ".repeat(999)}\n`.repeat(2100))
      yield* (yield* machine.start()).command("/wakeup now | More")
      yield* machine.advance("59 minutes")
      expect([(yield* machine.read(HISTORY)).includes(`"started"`), machine.deliveries.length]).toEqual([false, 1])
    }),
  )

  it.effect("of each of two models is waited for by that model's runs", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const [long, short] = [limitedFor(machine, 5 * 86_400), limitedFor(machine, 600)]
      machine.scripts.model = (turn) => (turn.model.includes("cheap") ? long(turn) : short(turn))
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background --model scripted/cheap now | Cheap")
      yield* pi.type("hello")
      expect(yield* pi.command("/wakeup continue")).toContain("goes on in 10m")
      yield* machine.advance("6 days")
      expect(times(machine).slice(1)).toEqual(["2027-03-01T10:10:00Z", "2027-03-06T10:00:01Z"])
    }),
  )

  it.effect("is waited for before a condition is checked, so that a restart loses none of its news", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const news = ["A letter"]
      machine.scripts.model = limitedFor(machine, 3 * 3600)
      machine.scripts.shell = () => Effect.sync(() => ({ exitCode: news.length > 0 ? 0 : 1, output: news.pop() ?? "" }))
      const pi = yield* machine.start()
      yield* pi.type("hello")
      yield* pi.command("/wakeup --if fetch every 1h | Read")
      yield* machine.advance("2 hours")
      expect(pi.footer()).toBe("wakeup waits: usage limit [01:00:00]")
      yield* pi.quit
      yield* machine.start()
      yield* machine.advance("2 hours")
      expect(machine.deliveries).toMatchObject([{ text: expect.stringContaining("A letter") }])
    }),
  )

  it.effect("of one model still holds that one when another has answered", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const limited = limitedFor(machine, 3600)
      machine.scripts.model = (turn) => (turn.model.includes("cheap") ? limited(turn) : ANSWERS(turn))
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background --model scripted/cheap:high now | Cheap")
      expect(yield* pi.command("/wakeup now | Main")).toContain("It will wait: scripted usage limit")
      yield* pi.type("hello")
      yield* machine.advance("2 hours")
      expect(machine.deliveries.map(({ index }) => index)).toEqual([0, 1, 0])
      expect(times(machine).at(-1)).toBe("2027-03-01T11:00:01Z")
    }),
  )
})

describe("while a provider is unavailable", () => {
  const offline = Effect.gen(function* () {
    const machine = yield* makeHarness({
      model: (turn) => (turn.model === "other/main" ? ANSWERS(turn) : OFFLINE(turn)),
    })
    return { machine, pi: yield* machine.start() }
  })

  it.effect("a run on another provider is not held, and nor is one that is started by hand", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* offline
      yield* pi.command("/wakeup now | First")
      yield* pi.command("/wakeup --background now | Second")
      yield* pi.command("/wakeup --background --model other/main now | Third")
      yield* pi.command("/wakeup run 1")
      expect(machine.deliveries.map(({ index }) => index)).toEqual([0, 2, 1])
      expect(pi.screen.notices).toContain("Wake-up #1 waits for its provider: Connection error.")
    }),
  )

  it.effect("check and the agenda give the cause and the next try", () =>
    Effect.gen(function* () {
      const { pi } = yield* offline
      yield* pi.command("/wakeup now | Work")
      for (const line of ["/wakeup", "/wakeup check", "/wakeup check 0"]) {
        expect(yield* pi.command(line)).toContain(
          "scripted outage, next try Mon 2027-03-01 10:00:30 (Connection error.)",
        )
      }
    }),
  )

  it.effect.each(["--late 1h", "--until 1h"])("%s still ends the wait", (option) =>
    Effect.gen(function* () {
      const { machine, pi } = yield* offline
      yield* pi.command(`/wakeup ${option} now | Work`)
      yield* machine.advance("3 hours")
      expect([notices(pi).includes("#0 was skipped"), times(machine).at(-1)]).toEqual([true, "2027-03-01T10:55:39Z"])
    }),
  )

  it.effect("a run that always fails keeps no other from its turn", () =>
    Effect.gen(function* () {
      const { world, pi } = yield* worldWith({})
      world.scripts.model = (turn) =>
        /^(LLM )?poison$/m.test(turn.text.split("The whole file")[0]!) ? Effect.fail("500 Oops") : ANSWERS(turn)
      yield* pi.command("/wakeup now | poison")
      yield* pi.command("/wakeup now | Fine")
      yield* world.type("a.ts", "LLM poison\nf()\nLLM fine\n")
      yield* world.advance("30 minutes")
      expect([pi.screen.cards.map(({ title }) => title), yield* world.read(PLAN)]).toEqual([
        ["a.ts:3 · fine"],
        expect.stringContaining("1. [x]"),
      ])
    }),
  )

  it.effect("a condition is not checked again, and its output reaches the model, in another Pi too", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* offline
      let checks = 0
      machine.scripts.shell = () => Effect.succeed({ exitCode: 0, output: `news ${++checks}` })
      yield* pi.command("/wakeup --if poll every 1h | Read")
      yield* machine.advance("90 minutes")
      yield* pi.quit
      machine.scripts.model = ANSWERS
      yield* machine.start()
      yield* machine.advance("15 minutes")
      expect([checks, machine.deliveries.at(-1)!.text.includes("news 1")]).toEqual([1, true])
    }),
  )

  it.effect("a try whose Pi died, before the clock was set back, holds nothing up", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: OFFLINE })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup now | First")
      yield* pi.command("/wakeup cancel 0")
      yield* machine.advance("1 hour")
      machine.scripts.model = () => Effect.never
      yield* pi.command("/wakeup now | Second")
      yield* machine.setClock("2027-03-01T10:05:00Z")
      yield* pi.command("/wakeup cancel 1")
      yield* pi.kill
      machine.scripts.model = ANSWERS
      yield* (yield* machine.start()).command("/wakeup now | Third")
      yield* machine.advance("1 second")
      expect(machine.deliveries.map(({ index }) => index)).toEqual([0, 1, 2])
    }),
  )

  it.effect(
    "a marker that a save takes away for a moment, just as it is tried again, still says that it is a retry",
    () =>
      Effect.gen(function* () {
        const { world } = yield* worldWith({})
        world.scripts.model = OFFLINE
        yield* world.type("a.ts", "LLM work")
        world.scripts.model = ANSWERS
        let isEmptied = false
        world.scripts.disk = Effect.fnUntraced(function* ({ path, writes }) {
          if (isEmptied || !writes || path !== HISTORY) return undefined
          isEmptied = true
          return yield* Effect.as(world.write("~/app/a.ts", ""), undefined)
        })
        yield* world.advance("40 seconds")
        expect([isEmptied, world.deliveries.length]).toEqual([true, 1])
        yield* world.type("a.ts", "LLM work")
        expect(world.deliveries.map(({ text }) => text.includes("is a retry"))).toEqual([false, true])
      }),
  )

  it.effect("a reset that was named just before the clock was set back is not waited for", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({
        model: () => Effect.fail({ message: "429", headers: { "retry-after": "60" } }),
      })
      const pi = yield* machine.start()
      machine.scripts.disk = Effect.fnUntraced(function* ({ path }) {
        if (path !== HISTORY || machine.deliveries.length === 0) return undefined
        machine.scripts.disk = undefined
        machine.scripts.model = ANSWERS
        return yield* Effect.as(machine.setClock("2027-03-01T05:00:00Z"), undefined)
      })
      yield* pi.command("/wakeup now | First")
      yield* pi.command("/wakeup in 5m | Second")
      yield* machine.advance("20 minutes")
      expect(machine.deliveries.map(({ index }) => index)).toEqual([0, 1])
    }),
  )

  it.effect("a try that hangs, or a clock that is set back, delays the next by 10 minutes at most", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* offline
      yield* pi.command("/wakeup --background now | First")
      machine.scripts.model = ({ index }) => (index === 0 ? Effect.never : Effect.fail("503"))
      yield* pi.command("/wakeup in 1m | Second")
      yield* machine.advance("11 minutes")
      expect(gaps(machine)).toEqual([31, 600])
      yield* machine.setClock("2027-02-01T00:00:00Z")
      yield* pi.command("/wakeup now | Third")
      expect(machine.deliveries.at(-1)!.index).toBe(2)
    }),
  )
})

describe("the user's own turn, at a usage limit", () => {
  const stopped = Effect.fnUntraced(function* (wakeup = {}, seconds = 3 * 3600) {
    const machine = yield* makeHarness({ settings: { wakeup } })
    machine.scripts.model = limitedFor(machine, seconds)
    const pi = yield* machine.start()
    yield* pi.type("Refactor it all")
    return { machine, pi }
  })

  it.effect("offers /wakeup continue, whose entry outlasts Pi and comes once", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* stopped({ deliverTo: "owner" })
      expect(notices(pi)).toBe("The usage limit resets in 3h (Mon 2027-03-01 13:00).\nTo go on then: /wakeup continue")
      yield* pi.command("/wakeup continue")
      yield* pi.quit
      yield* machine.start({ cwd: "~/other" })
      const next = yield* machine.start({ session: pi.session() })
      expect(yield* next.command("/wakeup continue")).toContain("#0 goes on in 3h")
      yield* machine.advance("1 day")
      expect(machine.deliveries).toMatchObject([
        { pid: next.pid, text: expect.stringContaining("Go on with the work") },
      ])
      expect(times(machine)).toEqual(["2027-03-01T13:00:00Z"])
    }),
  )

  it.effect("goes on unasked with continueAfterLimit, three times in a row at most", () =>
    Effect.gen(function* () {
      const { machine } = yield* stopped({ continueAfterLimit: true })
      machine.scripts.model = (turn) => Effect.andThen(turn.spend(0.1), Effect.fail(limit(5 * 3600)))
      yield* machine.advance("3 days")
      expect(gaps(machine)).toEqual([18_001, 18_001])
    }),
  )

  it.effect("is not continued once a message is typed in that conversation", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* stopped({ continueAfterLimit: true })
      machine.scripts.model = ANSWERS
      yield* (yield* machine.start()).type("Something else")
      expect(yield* pi.command("/wakeup check")).toContain("#0 ")
      yield* pi.type("Never mind")
      yield* machine.advance("1 day")
      expect([machine.deliveries, pi.screen.notices.at(-1)]).toEqual([[], expect.stringContaining("Cancelled #0")])
    }),
  )

  it.effect("is left alone if the reset is over a day away", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* stopped({ continueAfterLimit: true }, 2 * 86_400)
      expect([notices(pi), yield* machine.read(PLAN)]).toEqual(["", ""])
    }),
  )

  it.effect("is not continued in another conversation, or twice", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* stopped({ continueAfterLimit: true })
      expect(yield* (yield* machine.start()).command("/wakeup continue")).toContain("Nothing was cut off")
      yield* machine.advance("4 hours")
      expect(yield* pi.command("/wakeup continue")).toContain("Nothing was cut off")
    }),
  )

  it.effect("is not continued if the user types while its entry is being tried", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* stopped({ continueAfterLimit: true }, 60)
      machine.scripts.model = (turn) =>
        turn.kind === "user" ? ANSWERS(turn) : Effect.delay(OFFLINE(turn), "10 seconds")
      yield* machine.advance("65 seconds")
      yield* pi.type("Never mind")
      yield* machine.advance("1 hour")
      expect(machine.deliveries).toHaveLength(1)
    }),
  )
})

it.effect("an unanswered run gives nothing back to a count that has started afresh since it began", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({ settings: { wakeup: { maxUnattendedRuns: 2 } } })
    machine.scripts.model = (turn) => (turn.kind === "chat" ? ANSWERS(turn) : Effect.delay(OFFLINE(turn), "1 minute"))
    const pi = yield* machine.start()
    yield* pi.command("/wakeup --background --model other/main --late 10s now | Slow")
    yield* pi.command("/wakeup every 45s | Quick")
    yield* machine.advance("10 minutes")
    expect(machine.deliveries.map(({ kind }) => kind)).toEqual(["background", "chat", "chat"])
  }),
)
