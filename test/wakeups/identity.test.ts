// An entry stays itself through any save: it is known by its `id`, and an old buffer changes only what the user changed.
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { makeHarness, PLAN } from "../../src/testing/index.ts"
import { schedule } from "./support.ts"

const started = Effect.gen(function* () {
  const machine = yield* makeHarness()
  const pi = yield* machine.start()
  const edit = (change: (text: string) => string) =>
    Effect.flatMap(machine.read(PLAN), (text) => machine.write(PLAN, change(text)))
  const ran = () => machine.deliveries.map(({ index, text }) => `${index} ${text.split("\n")[1]}`)
  return { machine, pi, edit, ran }
})

const withLine = (line: string) => (text: string) => text.replace(/\n---\n$/, `${line}\n$&`)

describe("an old buffer", () => {
  it.effect("does not lift a pause, and its note stays", () =>
    Effect.gen(function* () {
      const { machine, pi, ran } = yield* started
      yield* schedule(pi, "in 10m | Deploy to production")
      const buffer = yield* machine.read(PLAN)
      yield* pi.command("/wakeup pause 0")
      yield* machine.write(PLAN, `${buffer}A note\n`)
      yield* machine.advance("1 hour")
      expect(ran()).toEqual([])
      expect(yield* machine.read(PLAN)).toMatch(/paused: by the user[^]*A note/)
    }),
  )
})

describe("one save", () => {
  it.effect("that changes a watch's action and its rule keeps its number and its news", () =>
    Effect.gen(function* () {
      const { machine, pi, edit } = yield* started
      let output = "old\n"
      machine.scripts.shell = () => Effect.sync(() => ({ exitCode: 0, output }))
      yield* schedule(pi, "every 5m | Answer", { watch: "comments" })
      output += "first\n"
      yield* machine.advance("6 minutes")
      output += "second\n"
      yield* edit((text) => text.replace("| Answer", "| Reply to them").replace("every: 5m", "every: 7m"))
      yield* machine.advance("10 minutes")
      expect(machine.deliveries.slice(1)).toMatchObject([
        { index: 0, text: expect.stringMatching(/Reply to them[^]*Run 2[^]*```\nsecond\n```/) },
      ])
    }),
  )
})

describe("a new entry", () => {
  it.effect("is a line that is typed again after it was cancelled", () =>
    Effect.gen(function* () {
      const { machine, pi, edit, ran } = yield* started
      yield* schedule(pi, "in 1s | First")
      for (const isCancelled of [true, false]) {
        yield* edit(withLine("- [ ] every monday 9:00 | Plan the week"))
        yield* machine.advance("10 seconds")
        if (isCancelled) yield* pi.command("/wakeup cancel 1")
      }
      yield* machine.advance("7 days")
      expect(ran()).toEqual(["0 First", "2 Plan the week"])
    }),
  )
})
