// A request or a setting means what it says: work runs where it was asked for, and words are taken as they were typed.
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { HOME, makeHarness, PLAN } from "../../src/testing/index.ts"

describe("work that a request gives to an entry with no project", () => {
  it.effect.each(["--background", "--after build"])("runs in the project in which %s was added", (flags) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* machine.write("~/notes/todo.txt", "")
      const inNotes = yield* machine.start({ cwd: "~/notes" })
      const inApp = yield* machine.start({ cwd: "~/app" })
      yield* inNotes.command("/wakeup in 1m | Fix the tests")
      yield* inApp.command(`/wakeup #0 ${flags}`)
      yield* inNotes.quit
      const inOther = yield* machine.start({ cwd: "~/other" })
      inOther.screen.answers.push(true)
      yield* inOther.command("/wakeup-start")
      yield* machine.advance("2 minutes")
      expect(machine.deliveries.map(({ cwd }) => cwd)).toEqual([`${HOME}/app`])
    }),
  )

  it.effect("stays the owner's if the entry was typed with no address", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* machine.write(PLAN, "0. [ ] 2027-03-01T10:01:00Z | Fix the tests\n")
      yield* machine.start({ cwd: "~/other" })
      const inApp = yield* machine.start({ cwd: "~/app" })
      yield* machine.advance("10 seconds")
      yield* inApp.command("/wakeup #0 --background")
      yield* machine.advance("2 minutes")
      expect(machine.deliveries.map(({ cwd }) => cwd)).toEqual([`${HOME}/other`])
    }),
  )
})

it.effect.each(["--background", "--after build"])(
  "an entry with %s that is moved to a folder in no project runs there",
  (flags) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* machine.write("~/notes/todo.txt", "")
      const inApp = yield* machine.start({ cwd: "~/app" })
      yield* inApp.command(`/wakeup ${flags} in 1m | Tidy this folder`)
      const inNotes = yield* machine.start({ cwd: "~/notes" })
      inNotes.screen.answers.push("0", "Move here")
      yield* inNotes.command("/wakeup")
      yield* inNotes.openSession()
      yield* machine.advance("2 minutes")
      expect(machine.deliveries.map(({ cwd }) => cwd)).toEqual([`${HOME}/notes`])
    }),
)

it.effect.each([
  [`"colour" should be "color"`, `"colour" should be "color"`],
  [`"use the other parser"`, `use the other parser`],
])("the reply %s reaches the job as %s", ([typed, sent]) =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    const pi = yield* machine.start()
    yield* pi.command("/wakeup --background now | Check the spelling")
    yield* machine.advance("1 minute")
    yield* pi.command(`/wakeup reply 0 ${typed}`)
    yield* machine.advance("1 minute")
    expect(machine.deliveries[1]?.text.split("\n")[1]).toBe(sent)
  }),
)

it.effect.each([[false], [["notify-send", "Pi"]]])(
  "a notifyCommand of %j is named as wrong, and wake-ups still come",
  ([notifyCommand]) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ settings: { wakeup: { notifyCommand } } })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup in 1m | Stretch")
      yield* machine.advance("2 minutes")
      expect(pi.screen.errors).toEqual([])
      expect(pi.screen.notices.join("\n")).toContain(
        `wakeup.notifyCommand must be a shell command, as a string, not ${JSON.stringify(notifyCommand)}, so it is not used.`,
      )
      expect(machine.deliveries).toHaveLength(1)
    }),
)
