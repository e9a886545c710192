// A job outlasts its tries: one conversation, one cost, one list of files, and one report.
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { makeHarness, type ModelScript, type Pi, PLAN } from "../../src/testing/index.ts"
import { markerWorld } from "../markers/rig.ts"
import { notices } from "../wakeups/support.ts"

const listed = (pi: Pi, list: "inbox" | "history") =>
  Effect.map(pi.command(`/wakeup ${list} --json`), (json) => JSON.parse(json).runs)
const ended = (...pis: Array<Pi>) => pis.flatMap(({ screen }) => screen.events.filter(({ type }) => type === "ended"))

/** A model that reads one file with each response, and knows only what its own conversation has read. */
const auditor = (files: number, usd: number) => {
  const read = new Map<string | undefined, number>()
  const script: ModelScript = Effect.fnUntraced(function* ({ lane, spend, use }) {
    const conversation = lane?.conversation ?? `new ${read.size}`
    while ((read.get(conversation) ?? 0) < files) {
      yield* spend(usd)
      yield* use("read")
      read.set(conversation, (read.get(conversation) ?? 0) + 1)
      yield* Effect.sleep("1 second")
    }
    return "Audited."
  })
  return script
}

/** Plays one script for each try, and the last again for any more. */
const inTurn = (...scripts: Array<ModelScript>): ModelScript => {
  let tries = 0
  return (turn) => scripts[Math.min(tries++, scripts.length - 1)]!(turn)
}

describe("a background job", () => {
  it.effect("that a brake cuts off is finished after one resume, and costs no more for that", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: auditor(200, 0.07) })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background now | Audit")
      yield* machine.advance("10 minutes")
      yield* pi.command("/wakeup resume")
      yield* machine.advance("10 minutes")
      expect(yield* listed(pi, "history")).toMatchObject([{ ending: "done", usd: expect.closeTo(14) }])
      expect(machine.deliveries[1]?.text).toContain("cut off by a brake")
      expect([pi.screen.cards.length, ended(pi).length]).toEqual([1, 1])
    }),
  )

  it.effect("is not paused by a quit, which says so, and the next Pi goes on with it", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: auditor(100, 0.01) })
      const first = yield* machine.start()
      yield* first.command("/wakeup --background now | Audit")
      yield* machine.advance("40 seconds")
      yield* first.quit
      expect(yield* machine.read(PLAN)).not.toContain("paused")
      expect(notices(first)).toContain("The next Pi")
      const next = yield* machine.start()
      yield* machine.advance("2 minutes")
      expect(yield* listed(next, "inbox")).toMatchObject([{ ending: "done", usd: expect.closeTo(1) }])
    }),
  )

  it.effect("whose first try edited a file is not quiet when its retry has nothing to do", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({
        model: inTurn(
          (turn) => Effect.andThen(turn.use("edit", "a.ts", "+1 one"), Effect.fail("503 Unavailable")),
          () => Effect.succeed("NO_REPLY"),
        ),
      })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background now | Tidy")
      yield* machine.advance("5 minutes")
      expect(yield* listed(pi, "inbox")).toMatchObject([{ ending: "done", files: ["a.ts"] }])
      expect(ended(pi)).toMatchObject([{ files: ["a.ts"] }])
    }),
  )

  it.effect("whose answer always breaks off halfway has three tries", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({
        model: ({ index }) =>
          index === 0 ? Effect.fail({ message: "terminated", partial: "x".repeat(20_000) }) : Effect.succeed("Fine."),
      })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background now | Write it all down")
      yield* pi.command("/wakeup every 10s | Poll")
      yield* machine.advance("400 seconds")
      expect(machine.deliveries.filter(({ index }) => index === 0)).toHaveLength(3)
      expect(yield* machine.read(PLAN)).toContain("paused: was cut off 3 times")
    }),
  )
})

describe("a marker's job", () => {
  it.effect("whose Pi is killed while verify runs was cut off", () =>
    Effect.gen(function* () {
      const world = yield* markerWorld({ verify: "npm test" })
      world.scripts.shell = () => Effect.never
      const first = yield* world.startPi()
      yield* world.type("a.ts", "LLM work")
      yield* first.kill
      expect(yield* listed(yield* world.startPi(), "history")).toMatchObject([{ ending: "died", files: ["a.ts"] }])
    }),
  )
})
