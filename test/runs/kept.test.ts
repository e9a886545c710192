// What history and the jobs' folders keep, and for how long.
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { AGENT_DIR, type Harness, HISTORY, makeHarness, type Pi } from "../../src/testing/index.ts"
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
    yield* machine.advance("121 hours")
    expect((yield* folders(machine)).length).toBeGreaterThanOrEqual(48)
    expect((yield* folders(machine)).length).toBeLessThanOrEqual(48 + 6)
  }),
)

it.effect("a job goes 30 days after the user last acted on it, unless it is unseen or its entry's last report", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({
      model: ({ text }) => Effect.succeed(/Run [2-9]/.test(text) ? "NO_REPLY" : "News."),
    })
    const pi = yield* machine.start()
    for (const input of ["now | Seen", "now | Opened later", "every 10d from now | Routine"])
      yield* pi.command(`/wakeup --background ${input}`)
    yield* pi.command("/wakeup inbox clear")
    yield* pi.command("/wakeup --background now | Unseen")
    yield* machine.advance("20 days")
    pi.screen.answers.push((yield* listed(pi, "history")).find(({ index }: { index: number }) => index === 1).id)
    yield* pi.command("/wakeup history")
    yield* machine.advance("15 days")
    yield* machine.start()
    const kept = (yield* listed(pi, "history")).map(({ title, ending }: Record<string, string>) => `${title} ${ending}`)
    expect(kept).toEqual(["Routine quiet", "Unseen done", "Routine done", "Opened later done"])
    expect(yield* folders(machine)).toHaveLength(4)
    expect(machine.deliveries.at(-1)?.text).toMatch(/Run 4[^]*News\./)
  }),
)

it.effect("past 500 MB the conversations of the oldest jobs that were seen go, and their answers stay", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({ model: () => Effect.succeed("Long. ".repeat(100)) })
    const first = yield* machine.start()
    for (const action of ["Unseen", "Old", "New"]) yield* first.command(`/wakeup --background now | ${action}`)
    const ids = (yield* listed(first, "history")).slice(0, 2).map(({ id }: { id: string }) => id)
    yield* first.quit
    const read = JSON.stringify({ v: 1, type: "read", atMs: machine.now(), runs: ids })
    yield* machine.write(
      HISTORY,
      `${(yield* machine.read(HISTORY)).replace(/"bytes":\d+/g, `"bytes":200000000`)}${read}\n`,
    )
    const jobs = yield* listed(yield* machine.start(), "history")
    expect(
      jobs.map(({ title, text, conversation }: Record<string, string>) => [title, text?.length, Boolean(conversation)]),
    ).toEqual([
      ["New", 600, true],
      ["Old", 600, false],
      ["Unseen", 600, true],
    ])
    expect(yield* machine.read(machine.deliveries[1]!.lane!.conversation)).toBe("")
  }),
)

it.effect("an answer that its folder will not take is kept whole in history", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({
      model: () => Effect.succeed("x".repeat(5000)),
      disk: ({ path, writes }) => Effect.succeed(writes && path.includes("/jobs") ? "EACCES" : undefined),
    })
    const pi = yield* machine.start()
    yield* pi.command("/wakeup now | Report")
    expect((yield* listed(pi, "inbox"))[0].text).toHaveLength(5000)
    expect(pi.screen.errors).toEqual([expect.stringContaining("Cannot keep an answer")])
  }),
)
