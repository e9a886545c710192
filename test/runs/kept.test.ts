// What history and the jobs' folders keep, and for how long.
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { AGENT_DIR, type Harness, makeHarness, type Pi } from "../../src/testing/index.ts"
import { fillHistory } from "../wakeups/support.ts"

const listed = (pi: Pi, list: "inbox" | "history") =>
  Effect.map(pi.command(`/wakeup ${list} --json`), (json) => JSON.parse(json).runs)
const folders = (machine: Harness) => machine.files((fs) => fs.readDirectory(`${AGENT_DIR}/wakeup/jobs`))

it.effect("no unread answer is dropped, however many there are", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({ model: () => Effect.succeed("é".repeat(8000)) })
    const pi = yield* machine.start()
    for (const name of "abc") yield* pi.command(`/wakeup --background every 1h | ${name}`)
    yield* machine.advance("3 days")
    const lengths = (yield* listed(pi, "inbox")).map(({ text }: { text: string }) => text.length)
    expect(lengths).toEqual(Array(3 * 72).fill(8000))
  }),
)

it.effect("a cut of history does not change the count of a repeat's runs", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    const pi = yield* machine.start()
    yield* pi.command("/wakeup --times 10 every 1h | Look")
    yield* machine.advance("330 minutes")
    yield* fillHistory(machine)
    yield* machine.advance("2 hours")
    expect(machine.deliveries.slice(5).map(({ text }) => /Run \d+ of \d+/.exec(text)?.[0])).toEqual([
      "Run 6 of 10",
      "Run 7 of 10",
    ])
  }),
)

it.effect("a long answer is kept whole, and an event has both of its ends", () =>
  Effect.gen(function* () {
    const answer = `First. ${"word ".repeat(2400)}Shall I go on?`
    const machine = yield* makeHarness({ model: () => Effect.succeed(answer) })
    const pi = yield* machine.start()
    yield* pi.command("/wakeup --background now | Report")
    expect(yield* listed(pi, "inbox")).toMatchObject([{ text: answer }])
    expect(pi.screen.events[0]?.text).toMatch(/^First\.[^]*\[… \d+ characters left out …\][^]*Shall I go on\?$/)
    expect(pi.screen.events[0]?.text.length).toBeLessThanOrEqual(2000)
  }),
)

it.effect("an hourly quiet routine keeps the conversations of two days", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({ model: () => Effect.succeed("NO_REPLY") })
    const pi = yield* machine.start()
    yield* pi.command("/wakeup --background every 1h | Look")
    yield* machine.advance("5 days")
    expect((yield* folders(machine)).length).toBeGreaterThanOrEqual(48)
    expect((yield* folders(machine)).length).toBeLessThanOrEqual(48 + 6)
  }),
)
