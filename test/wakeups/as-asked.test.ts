// A request or a setting means what it says: work runs where it was asked for, and words are taken as they were typed.
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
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

describe("the answer to a request", () => {
  it.effect("gives the length of time that was asked for, although its trial took a moment", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      machine.scripts.shell = () => Effect.as(Effect.sleep(1500), { exitCode: 1, output: "" })
      const asked = yield* Effect.forkChild(pi.tool({ action: "schedule", input: "in 1h | Look", if: "ready" }))
      yield* machine.advance("3 seconds")
      expect(yield* Fiber.join(asked)).toContain(", in 1h.")
    }),
  )

  it.effect("does not say that a follower runs now", () =>
    Effect.gen(function* () {
      const pi = yield* (yield* makeHarness()).start()
      yield* pi.command("/wakeup in 1h | Build")
      expect(yield* pi.command(`/wakeup --after "#0" now | Test`)).toMatch(/^Scheduled #1 to follow #0\.\nIt waits/)
      expect(yield* pi.command("/wakeup #1 in 2h")).toMatch(/^Changed #1. It is due at .*, in 2h\./)
    }),
  )
})

describe("what comes from a model stays in its project", () => {
  const twoProjects = Effect.fnUntraced(function* (mode: "print" | "tui" = "print") {
    const machine = yield* makeHarness()
    yield* (yield* machine.start({ cwd: "~/api" })).command("/wakeup in 1h | Deploy")
    const child = yield* machine.start({ mode, isInRun: true })
    yield* child.command("/wakeup in 2h | Own")
    return { machine, child, plan: yield* machine.read(PLAN) }
  })

  it.effect.each([
    "cancel 0",
    "cancel 1 0",
    "pause 0",
    "done 0",
    "snooze 0 1h",
    "#0 now | Mine",
    "--after #0 now | Go",
  ])("in a Pi that a run has started: /wakeup %s", (line) =>
    Effect.gen(function* () {
      const { machine, child, plan } = yield* twoProjects()
      expect(yield* child.command(`/wakeup ${line}`)).toContain("#0 belongs to another project")
      expect(yield* machine.read(PLAN)).toBe(plan)
      expect(yield* child.command("/wakeup cancel 1")).toContain("Cancelled #1")
    }),
  )

  it.effect("such a Pi's lists can only be looked at", () =>
    Effect.gen(function* () {
      const { machine, child, plan } = yield* twoProjects("tui")
      child.screen.answers.push("0", "Cancel it")
      expect(yield* child.command("/wakeup")).toContain("Deploy")
      expect(yield* machine.read(PLAN)).toBe(plan)
    }),
  )

  it.effect("the tool cannot get another project's report by following its entry", () =>
    Effect.gen(function* () {
      const { machine } = yield* twoProjects()
      const pi = yield* machine.start()
      const { message } = yield* Effect.flip(pi.tool({ action: "schedule", input: "now | Go", after: "#0" }))
      expect(message).toContain("#0 belongs to another project")
      expect(yield* pi.command("/wakeup --after #0 now | Go")).toContain("Scheduled #2")
    }),
  )
})
