import { describe, expect, it } from "@effect/vitest"
import { Effect, Result } from "effect"
import { parsePlan } from "../../src/domain/plan/Plan.ts"
import { wakeupCompletions } from "../../src/domain/wakeups/requests/Completions.ts"
import { parseWakeupCommand } from "../../src/domain/wakeups/requests/Parse.ts"
import { gainsPrivilege } from "../../src/domain/wakeups/requests/Privileges.ts"
import { makeHarness, PLAN } from "../../src/testing/index.ts"
import { answerAfter, got, planOf, refusal, schedule, times } from "./support.ts"

const moment = { nowMs: 0, zone: () => "UTC" }

describe("the tool", () => {
  it.effect("names the zone of each reply", () =>
    Effect.gen(function* () {
      const pi = yield* (yield* makeHarness({ zone: "Pacific/Auckland" })).start()
      expect(yield* schedule(pi, "2027-05-06 10:00 America/Chicago | a")).toContain(
        "Thu 2027-05-06 10:00 America/Chicago (2027-05-06T15:00:00Z), which is Fri 2027-05-07 03:00 Pacific/Auckland",
      )
      expect(yield* schedule(pi, "2027-05-06 13:00 | b")).toContain(
        "Thu 2027-05-06 13:00 Pacific/Auckland (2027-05-06T01:00:00Z)",
      )
    }),
  )

  it.effect.each([
    [{ input: "today 06:24 | a" }, `"today 06:24" is in the past. It is now Mon 2027-03-01 06:49 UTC.`],
    [{ input: "2027-02-31 09:00 | a" }, "There is no date 2027-02-31"],
    [{ input: "in 10m" }, "Give a time, a | and an action"],
    [{}, "Give a time, a | and an action"],
    [{ input: "1m | " }, "is empty"],
    [{ input: `1m | ${"x".repeat(16_385)}` }, "the limit is 16 KB"],
    [{ input: "1m | a\0" }, "NUL"],
    [{ input: "every 1h | a", times: -2 }, `Bad "times": It must be a whole number from 1 up`],
    [{ input: "1h | a", times: 2 }, `"times" needs a repeat`],
    [{ input: "every 1h | a", until: "today 6:00" }, "is in the past"],
    [{ input: "every 1h | a", until: "5m" }, "comes before the first run"],
    [{ input: "1h | a", late: "soon" }, `Bad "late"`],
    [{ input: "1h | a", if: "a\nb" }, "on one line"],
    [{ input: "1h | a", model: "scripted/cheap" }, `"model" needs "background"`],
    [{ action: "change", input: "1h", index: 7 }, "There is no entry #7"],
    [{ action: "change", input: "1h" }, "needs the entry's index"],
    [{ input: "1h | a", index: 7 }, `use the action "change"`],
    [{ input: "every 1h | a", max_runs: 3 }, `There is no parameter "max_runs"`],
    [{ action: "cancel" }, `{"action": "cancel", "index": 3}`],
  ] as const)("refuses with the cause, and stores nothing: %#", ([request, cause]) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ now: "2027-03-01T06:49:00Z" })
      const message = yield* refusal(yield* machine.start(), { action: "schedule", ...request })
      expect(message).toContain(cause)
      expect(message).toContain("Recipes: /pi-rouse/docs/recipes.md")
      expect(yield* machine.read(PLAN)).toBe("")
    }),
  )

  it.effect("does not add what is already pending", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      yield* schedule(pi, "10m | Look")
      yield* machine.advance("5 seconds")
      expect(yield* schedule(pi, "10m | Look", { if: "", until: "", background: false })).toContain(
        "Already scheduled as #0",
      )
      expect(yield* schedule(pi, "every 10m | Look")).toContain("Scheduled #1")
      expect(yield* schedule(yield* machine.start(), "10m | Look")).toContain("Scheduled #2")
      yield* machine.advance("1 second")
      expect(yield* schedule(pi, "10m | Look")).toContain("Scheduled #3")
    }),
  )

  it.effect("cannot reach another project's entry, open or finished, though a command can", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const secret = yield* machine.start({ cwd: "~/secret" })
      yield* schedule(secret, "now | Finished")
      yield* secret.command("/wakeup 1h | Open")
      const pi = yield* machine.start()
      for (const index of [0, 1]) {
        for (const action of ["change", "done", "cancel", "pause", "resume"] as const) {
          expect(yield* refusal(pi, { action, index, input: "1h | Mine" })).toContain("belongs to another project")
        }
      }
      expect(yield* refusal(pi, { action: "check", index: 1 })).toContain("belongs to another project")
      expect(yield* pi.tool({ action: "check", index: 0 })).not.toContain("Finished")
      expect(yield* pi.command("/wakeup cancel 1")).toBe("Cancelled #1 (Open).")
    }),
  )

  it.effect("says what a change replaced, moves in the machine's zone, and takes an option off with none", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ zone: "Europe/Berlin" })
      const pi = yield* machine.start()
      yield* schedule(pi, "every day 9:00 America/New_York | Old", { if: "true", late: "1h" })
      expect(yield* schedule(pi, "17:00 | New", { action: "change", index: 0, if: "none" })).toContain(
        "It was: Mon 2027-03-01 15:00 | Old",
      )
      expect(yield* machine.read(PLAN)).toContain(
        "T16:00:00Z | New\n   - every: day 9:00\n   - zone: America/New_York\n   - late: 1h\n   - project",
      )
    }),
  )

  it.effect("loses nothing to a done that comes after the run has closed or was snoozed", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      yield* schedule(pi, "every 1h | Closes itself", { times: 2 })
      yield* schedule(pi, "10m | Snoozes")
      machine.scripts.model = (turn) =>
        machine.deliveries.length > 1
          ? Effect.succeed("OK")
          : Effect.andThen(
              turn.tool({ action: "change", index: 1, input: "30m" }),
              turn.tool({ action: "done", index: 1 }),
            )
      yield* machine.advance("61 minutes")
      expect(yield* pi.tool({ action: "done", index: 0 })).toContain("It is next due in 59m")
      yield* machine.advance("1 day")
      expect(times(machine).map((at) => at.slice(11, 16))).toEqual(["10:10", "10:40", "11:00", "12:00"])
    }),
  )

  it.effect("does not store a background entry that changed while the user was asked", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ shell: () => Effect.as(Effect.orDie(reword), { exitCode: 0, output: "" }) })
      const reword: Effect.Effect<void, unknown> = Effect.suspend(() =>
        machine.fs.writeFileString(PLAN, planOf(1, "0. [ ] 2028-01-01T00:00:00Z | Other", "   - id: 0.1")),
      )
      const pi = yield* machine.start()
      yield* schedule(pi, "1h | Shown")
      pi.screen.answers.push(true)
      expect(yield* refusal(pi, { action: "change", index: 0, background: true, if: "true" })).toContain(
        "changed meanwhile",
      )
    }),
  )

  it.effect("changes, pauses and resumes an entry", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      yield* schedule(pi, "10m | Old")
      expect(yield* schedule(pi, "20m | New", { action: "change", index: 0 })).toContain("Changed #0")
      yield* pi.tool({ action: "pause", index: 0 })
      yield* machine.advance("1 hour")
      expect(yield* pi.tool({ action: "check" })).toContain("(40m ago; paused: by the agent) | New")
      yield* pi.tool({ action: "resume", index: 0 })
      expect(times(machine)).toEqual(["2027-03-01T11:00:00Z"])
      expect(yield* pi.tool({ action: "done", index: 0 })).toBe("#0 is already closed.")
    }),
  )

  it.effect.each(["Check the build", "検".repeat(200)])("lists the soonest of 500 entries in 4 KB: %#", (action) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const lines = Array.from({ length: 500 }, (_, n) => `${n}. [ ] ${2600 - n}-01-01T00:00:00Z | ${action}`)
      yield* machine.write(PLAN, planOf(500, ...lines))
      const report = yield* (yield* machine.start()).tool({ action: "check" })
      const listed = report.match(/^#\d+/gm)!
      expect(Buffer.byteLength(report)).toBeLessThan(4000)
      expect(listed.slice(0, 2)).toEqual(["#499", "#498"])
      expect(listed.length).toBeLessThanOrEqual(30)
      expect(report).toContain(`${500 - listed.length} more are not shown.`)
    }),
  )
})

describe("/wakeup", () => {
  it.each([
    ["in 10m | a | b", { action: "schedule", input: "in 10m | a | b" }],
    [`schedule "in 10m | a"`, { action: "schedule", input: "in 10m | a" }],
    [`"check"`, { action: "check" }],
    ["cancel #3", { action: "each", verb: "cancel", indexes: [3] }],
    [`Done "3"`, { action: "done", index: 3 }],
    ["resume", { action: "lift" }],
    ["schedule #3 1h", { action: "change", index: 3, input: "1h" }],
    [
      `--times=3 --if "ls | grep \\"x\\"" --until 'fri 9am' --background every 1h | --late`,
      {
        action: "schedule",
        times: 3,
        if: `ls | grep "x"`,
        until: "fri 9am",
        background: true,
        input: "every 1h | --late",
      },
    ],
    ["--background now | a", { action: "schedule", background: true, input: "now | a" }],
  ])("reads %s", (args, command) => expect(Result.getOrThrow(parseWakeupCommand(args))).toEqual(command))

  it.each([
    ["chekc", "is no command"],
    ["cancel", "takes the number of an entry"],
    ["--tims 3 1h | a", "is no option"],
    [`--if "open 1h | a`, "a quote is left open"],
    ["--times many 1h | a", "must be a whole number"],
    ["preview 9999d", "up to 366d"],
  ])("refuses %s", (args, cause) => expect(Result.merge(parseWakeupCommand(args))).toContain(cause))

  it("completes verbs, options and entries", () => {
    const { open } = parsePlan(
      "3. [ ] 2028-01-01T00:00:00Z | a\n12. [ ] 2027-01-01T00:00:00Z | b\n   - paused: yes\n",
      moment,
    )
    const values = (typed: string) => wakeupCompletions(typed, open, () => []).map(({ value }) => value)
    expect([
      values("c"),
      values("--t"),
      values("cancel "),
      values("resume "),
      values("check"),
      values("1h | c"),
    ]).toEqual([["check", "cancel", "continue"], ["--times"], ["cancel 12", "cancel 3"], ["resume 12"], [], []])
  })

  it.effect("runs another project's paused entry here, once the turn has ended", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: answerAfter(10) })
      yield* schedule(yield* machine.start({ cwd: "~/other" }), "1d | Look")
      const pi = yield* machine.start()
      yield* pi.command("/wakeup pause 0")
      yield* pi.type("Hello")
      expect(yield* pi.command("/wakeup run 0")).toBe("#0 runs as soon as this turn ends.")
      yield* machine.advance("2 days")
      expect([got(machine), times(machine), yield* machine.read(PLAN)]).toEqual([
        [[pi.pid, 0]],
        ["2027-03-01T10:00:10Z"],
        planOf(1),
      ])
    }),
  )

  it.effect.each(["another session", "/wakeup pause 0", "/wakeup-stop"])("drops a run that waits, after %s", (step) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: answerAfter(10) })
      yield* machine.start({ cwd: "~/other" })
      const pi = yield* machine.start()
      yield* schedule(pi, "1d | Look")
      yield* pi.type("Hello")
      yield* pi.command("/wakeup run 0")
      yield* step.startsWith("/") ? pi.command(step) : pi.openSession({ cwd: "~/other" })
      yield* machine.advance("1 hour")
      expect(machine.deliveries).toEqual([])
    }),
  )

  it.effect.each([
    [["Run now", true], [[102, 0]], "10:00"],
    [["Snooze", "14:30"], [[101, 0]], "14:30"],
    [["Move here"], [[102, 0]], "11:00"],
    [["Pause"], [], undefined],
    [["Cancel it"], [], undefined],
  ] as const)("offers every project's entries in the agenda: %j", ([answers, delivered, at]) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* schedule(yield* machine.start({ cwd: "~/other" }), "1h | Look")
      const pi = yield* machine.start()
      pi.screen.answers.push("0", ...answers)
      expect(yield* pi.command("/wakeup")).toMatch(/~\/other\n#0 +in 1h +Look/)
      yield* machine.advance("1 day")
      expect([got(machine), times(machine)[0]?.slice(11, 16)]).toEqual([delivered, at])
    }),
  )

  it.effect("previews a dense repeat in a few rows", () =>
    Effect.gen(function* () {
      const pi = yield* (yield* makeHarness()).start()
      yield* schedule(pi, "every 1s | Tick")
      const shown = yield* pi.command("/wakeup preview 366d")
      expect(shown.split("\n").slice(2)).toEqual([
        "Mon 03-01  ··········▮▮············",
        "  10:00–11:06 ×4000 #0 Tick",
        "#0 goes on after Mon 2027-03-01, every 1s.",
      ])
    }),
  )
})

describe("an edit of the plan by the model", () => {
  const entry = "0. [ ] 2027-03-01T10:00:00Z | a\n"
  const conditional = `${entry}   - if: true\n`
  const background = `${entry}   - background: yes\n`

  it.each([
    [entry, conditional],
    [entry, `${entry}\n\tIF : true\n`],
    [entry, background],
    [conditional, conditional.replace("true", "rm x")],
    [conditional, conditional.replace("T10", "T11")],
    [conditional, `${conditional}   - every: 1s\n`],
    [conditional, `${conditional}   - project: /etc\n`],
    [conditional, conditional + conditional.replace("0.", "1.")],
    [`<!--\n${conditional}-->\n`, conditional],
    [conditional.replace("[ ]", "[x]"), conditional],
    [background, background.replace("| a", "| b")],
  ])("gains a power: %#", (before, after) => expect(gainsPrivilege(before, after, moment)).toBe(true))

  it.each([
    [conditional, conditional.replace("| a", "| b")],
    [conditional, `${conditional}- [ ] 1h | b\n`],
    [conditional + background.replace("0.", "1."), entry],
  ])("gains none: %#", (before, after) => expect(gainsPrivilege(before, after, moment)).toBe(false))
})
