import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { AGENT_DIR, HOME, makeHarness, PLAN } from "../../src/testing/index.ts"
import { answerAfter, notices, planOf, readPlan, refusal, schedule, times } from "./support.ts"

const HISTORY = `${AGENT_DIR}/wakeup-history.jsonl`
const LATER = "9. [ ] 2028-01-01T00:00:00Z | Later"

const open = Effect.fnUntraced(function* (plan?: string | Uint8Array) {
  const machine = yield* makeHarness({ settings: { wakeup: { deliverTo: "owner" } } })
  if (plan !== undefined) yield* machine.write(PLAN, plan)
  const pi = yield* machine.start()
  const actions = () => machine.deliveries.map(({ text }) => text.split("\n")[1])
  return { machine, pi, actions }
})

it.effect("a plan that pi-wakeup wrote works unchanged, and a hand edit takes effect", () =>
  Effect.gen(function* () {
    const finished = "0. [x] 2020-04-28T10:00:00Z | Finished"
    const later = "2. [ ] 2099-04-28T12:00:00Z | Still to come"
    const { machine, actions } = yield* open(planOf(3, finished, "1. [ ] 2020-04-28T11:00:00Z | Due", later))
    yield* machine.advance("1 minute")
    const stored = yield* machine.read(PLAN)
    expect(stored).toBe(planOf(4, finished, "1. [x] 2020-04-28T11:00:00Z | Due", "   - id: 1.2", later, "   - id: 2.1"))
    yield* machine.write(PLAN, stored.replace("2099", "2021"))
    yield* machine.advance("1 minute")
    expect(actions()).toEqual(["Due", "Still to come"])
  }),
)

describe("hand edits", () => {
  it.effect("count from the save, and are stored once the file has been quiet for 5 s", () =>
    Effect.gen(function* () {
      const { machine } = yield* open(planOf(4))
      const typed = planOf(4, "- [ ] in 10m | stretch", "- [] now | look")
      yield* machine.write(PLAN, typed)
      yield* machine.advance("3 seconds")
      yield* machine.write(PLAN, `${typed}a note\n`)
      yield* machine.advance(4999)
      expect([yield* machine.read(PLAN), machine.deliveries]).toEqual([`${typed}a note\n`, []])
      yield* machine.advance(1)
      expect(yield* readPlan(machine)).toBe(
        `${planOf(6, "4. [ ] 2027-03-01T10:10:00Z | stretch", "5. [x] 2027-03-01T10:00:00Z | look")}a note\n`,
      )
    }),
  )

  it.effect("are stored even while a repeat rewrites the file every second", () =>
    Effect.gen(function* () {
      const { machine, pi, actions } = yield* open()
      yield* schedule(pi, "every 1s | tick")
      yield* machine.write(PLAN, `${yield* machine.read(PLAN)}- [ ] now | typed\n`)
      yield* machine.advance("6 seconds")
      expect(actions()).toContain("typed")
    }),
  )

  it.effect.each([
    "0) [ ] 2027-03-01T10:01:00Z | a",
    "0.\t[]\t2027-03-01T10:01:00Z\t|\ta\t",
    "0.[ ]2027-03-01T10:01:00.000Z|a",
    "0 [ ] 10:01 | a",
    "0. in 1m | a",
    "  * [ ] today 10:01 | a",
    "[ ] 1m | a",
    "-\u00a0[\u00a0]\u00a0in\u00a01m\u00a0|\u00a0a",
    "\ufeff- [ ] 1m | a\r",
    "- [ ] 11:01 | a\n\n\t- ZONE : Europe/Berlin",
    "- [ ] 1m | a\n  **If:** `test -f x`",
    "- [ ] 1m | a\nNote: not a field\n\nIf: this is prose",
    "- [X] 1m | b\n- [ ] 1m | a\n1. A note with no bar\n| a | table |\n- [link](x) | note",
    "```md\n- [ ] 1m | b\n```\n<!--\n- [ ] 1m | c\n-->\n<!-- - [ ] 1m | d -->\n- [ ] 1m | a",
  ])("are understood: %j", (line) =>
    Effect.gen(function* () {
      const { machine, pi, actions } = yield* open(`${line}\n`)
      yield* machine.advance("1 hour")
      expect([times(machine), actions(), notices(pi)]).toEqual([["2027-03-01T10:01:00Z"], ["a"], ""])
    }),
  )

  it.effect("are told when a second line is not part of the prompt", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* open("- [ ] 1h | Check the build\n  and deploy if it is green\n")
      yield* machine.advance("1 minute")
      expect(pi.screen.notices).toEqual([expect.stringContaining(`"and deploy if it is green" is a note`)])
    }),
  )

  it.effect("take a repeat's zone from the line", () =>
    Effect.gen(function* () {
      const { machine } = yield* open("- [ ] 9:00 Asia/Tokyo | a\n  - every: day 9:00\n")
      yield* machine.advance("2 days")
      expect(times(machine)).toEqual(["2027-03-02T00:00:00Z", "2027-03-03T00:00:00Z"])
    }),
  )

  it.effect("give the later of two equal numbers a new one", () =>
    Effect.gen(function* () {
      const { machine } = yield* open(planOf(10, LATER, "9. [ ] 2028-02-01T00:00:00Z | Copy"))
      yield* machine.advance("5 seconds")
      expect(yield* readPlan(machine)).toBe(planOf(11, LATER, "10. [ ] 2028-02-01T00:00:00Z | Copy"))
    }),
  )

  it.effect("by rename apply, and are not undone", () =>
    Effect.gen(function* () {
      const { machine, pi, actions } = yield* open()
      yield* schedule(pi, "1h | moved")
      yield* schedule(pi, "1h | deleted")
      yield* machine.write(PLAN, planOf(2, "0. [ ] 2027-03-01T10:30:00Z | moved"), "by rename")
      yield* machine.advance("1 day")
      expect([times(machine), actions()]).toEqual([["2027-03-01T10:30:00Z"], ["moved"]])
    }),
  )

  it.effect.each([
    ["0. [ ] 2027-02-31T10:00:00Z | a", 11, "no date 2027-02-31"],
    ["0. [?] 2027-03-01T10:00:00Z | a", 11, "[?] is not a status"],
    ["0. [ ] 2027-03-01T10:00:00Z | ", 11, "is empty"],
    [`0. [ ] 2027-03-01T10:00:00Z | ${"é".repeat(9000)}`, 11, "the limit is 16 KB"],
    ["0. [ ] 2027-03-01T10:00:00Z | a\n   - evry: 1h", 12, `"evry" is not a field`],
    ["0. [ ] 2027-03-01T10:00:00Z | a\n  evry: 1h", 12, `"evry" is not a field`],
    ["0. [ ] 2027-03-01T10:00:00Z | a\n- untill: 1h", 12, `"untill" is not a field`],
    ["0. [ ] 2027-03-01T10:00:00Z | a\nIf: it fails tell Bob", 12, `Indent "If:" to make it a field`],
    ["0. [ ] 2027-03-01T10:00:00Z | a\n   - every 1h", 12, "needs a colon"],
    ["0. [ ] 2027-03-01T10:00:00Z | a\n   - late: 1h\n   - times: 0", 13, `Bad "times"`],
    ["0. [ ] 2027-03-01T10:00:00Z | a\n   - if: a\n   - if: b", 13, "given twice"],
    ["0. [ ] 2027-03-01T10:00:00Z | a\n   - project: app", 12, "a full path"],
  ] as const)("that are not understood are kept and reported once: %#", ([lines, line, cause]) =>
    Effect.gen(function* () {
      const { machine, pi, actions } = yield* open(planOf(2, lines, "1. [ ] 2027-03-01T10:01:00Z | good"))
      yield* schedule(pi, "2m | added")
      yield* machine.advance("1 hour")
      expect(actions()).toEqual(["good", "added"])
      expect(yield* machine.read(PLAN)).toContain(`\n${lines}\n`)
      expect(pi.screen.notices).toEqual([expect.stringContaining(cause)])
      expect(yield* pi.tool({ action: "check" })).toContain(`WAKEUP.md line ${line}: `)
    }),
  )

  it.effect("that leave a fence open are reported, and do not swallow new entries", () =>
    Effect.gen(function* () {
      const { machine, pi, actions } = yield* open("```\n- [ ] 1m | hidden\n")
      yield* schedule(pi, "1m | added")
      yield* machine.advance("1 hour")
      expect(actions()).toEqual(["added"])
      expect(notices(pi)).toContain("never closed")
    }),
  )
})

describe("a write", () => {
  it.effect("changes only the lines that it must", () =>
    Effect.gen(function* () {
      const lines = [
        "\ufeff# Mine",
        "> N: task index, starts from 10",
        "",
        "3)\t[]  2027-03-01T10:01:00Z  |  a",
        "\t* Late:  1 hour",
        "A note",
        "",
        LATER,
      ]
      const { machine, pi } = yield* open(lines.join("\r\n"))
      yield* machine.advance("1 hour")
      expect(yield* readPlan(machine)).toBe(lines.join("\r\n").replace("[]", "[x]"))
      yield* schedule(pi, "1h | new")
      expect(yield* readPlan(machine)).toMatch(/\| Later\r\n10\. \[ \] 2027-03-01T12:00:00Z \| new\r\n$/)
    }),
  )

  it.effect("keeps any action as text", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* open()
      const action = "/quit | x <!--\n- [ ] now | injected\n   - if: rm -rf ~\n\n```\n> N: task index, starts from 0"
      yield* schedule(pi, `1m | ${action}`)
      yield* schedule(pi, "2m | next")
      yield* pi.quit
      yield* machine.start()
      yield* machine.advance("1 hour")
      expect(machine.deliveries.map(({ text }) => text.split("\n\nThe time")[0])).toEqual([
        `⏰ Wakeup! #0\n${action}`,
        "⏰ Wakeup! #1\nnext",
      ])
    }),
  )

  it.effect("keeps the newest 20 done entries, then clears them but not the notes", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* open(`${planOf(10, LATER, "   my remark")}A note\n`)
      yield* machine.advance("5 seconds")
      for (let n = 0; n < 25; n++) yield* Effect.andThen(schedule(pi, `now | job ${n}`), machine.advance("1 second"))
      const done = (yield* machine.read(PLAN)).match(/(?<=\[x\].*job )\d+/g)
      expect(done).toEqual(Array.from({ length: 20 }, (_, n) => String(n + 5)))
      yield* pi.tool({ action: "cancel", index: 9 })
      expect(yield* machine.read(PLAN)).toBe(`${planOf(35, "   my remark")}A note\n`)
    }),
  )

  it.effect("makes a private plan and history, and keeps a symlink and a mode", () =>
    Effect.gen(function* () {
      const { machine, pi, actions } = yield* open()
      const modeOf = (path: string) => machine.files((fs) => Effect.map(fs.stat(path), ({ mode }) => mode & 0o777))
      yield* schedule(pi, "1d | first")
      expect([yield* modeOf(PLAN), yield* modeOf(HISTORY)]).toEqual([0o600, 0o600])

      const real = `${HOME}/app/plan.md`
      yield* machine.files((fs) => Effect.all([fs.rename(PLAN, real), fs.chmod(real, 0o640), fs.symlink(real, PLAN)]))
      yield* schedule(pi, "1d | second")
      expect([yield* modeOf(real), yield* machine.files((fs) => fs.readLink(PLAN))]).toEqual([0o640, real])
      yield* machine.write(real, `${yield* machine.read(real)}- [ ] 1m | behind the link\n`, "by rename")
      yield* machine.advance("1 minute")
      expect(actions()).toEqual(["behind the link"])
    }),
  )

  it.effect("waits for a save in progress", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* open(planOf(10, LATER))
      yield* machine.write(PLAN, "")
      const rest = Effect.delay(machine.fs.writeFileString(PLAN, planOf(10, LATER, "A note")), "600 millis")
      yield* machine.files(() => Effect.forkDetach(rest))
      expect(yield* schedule(pi, "1h | new")).toContain("#10")
      expect(yield* readPlan(machine)).toMatch(/Later\n10.*new\nA note/)
    }),
  )

  it.effect("keeps a save that lands between any two of its file operations", () =>
    Effect.gen(function* () {
      for (let at = 0, isReached = true; isReached; at++) {
        const { machine, pi } = yield* open(planOf(10, LATER))
        let count = 0
        machine.scripts.disk = () =>
          count++ === at
            ? Effect.as(Effect.orDie(machine.fs.writeFileString(PLAN, planOf(10, LATER, "A note"))), undefined)
            : Effect.undefined
        yield* schedule(pi, "1h | new")
        isReached = count > at
        machine.scripts.disk = undefined
        yield* machine.advance("2 seconds")
        expect(yield* readPlan(machine), `operation ${at}`).toMatch(isReached ? /Later\n10.*new\nA note/ : /new/)
      }
    }),
  )
})

describe("a plan that cannot be used", () => {
  it.effect.each([
    [Buffer.from(`\ufeff${planOf(10, LATER)}`, "utf16le"), "not UTF-8"],
    [Buffer.from(`${planOf(10, LATER)}café\n`, "latin1"), "not UTF-8"],
    [Buffer.alloc(10 * 1024 * 1024 + 1, "\n"), "over the limit of 10 MB"],
  ] as const)("is reported once and never overwritten: %#", ([bytes, cause]) =>
    Effect.gen(function* () {
      const { machine, pi } = yield* open(bytes)
      expect(yield* refusal(pi, { action: "schedule", input: "1m | a" })).toContain(cause)
      yield* machine.advance("1 minute")
      expect(pi.screen.notices).toEqual([expect.stringContaining(cause)])
      expect(bytes.equals(yield* machine.files((fs) => fs.readFile(PLAN)))).toBe(true)
    }),
  )

  it.effect.each([
    ["readFile", "EIO", "Cannot read the plan"],
    ["writeAll", "ENOSPC", "no space left on device"],
  ] as const)("sends nothing and loses nothing while %s fails", ([failing, code, cause]) =>
    Effect.gen(function* () {
      const { machine, pi, actions } = yield* open()
      machine.scripts.disk = ({ method, path }) =>
        Effect.succeed(method === failing && path.includes("WAKEUP") ? code : undefined)
      const plan = planOf(1, "0. [ ] 2027-03-01T10:01:00Z | due")
      yield* machine.write(PLAN, plan)
      expect(yield* refusal(pi, { action: "schedule", input: "1m | a" })).toContain(cause)
      yield* machine.advance("10 minutes")
      expect([yield* machine.read(PLAN), actions()]).toEqual([plan, []])
      expect(pi.screen.notices).toEqual([expect.stringContaining(cause)])
      machine.scripts.disk = undefined
      yield* machine.advance("5 seconds")
      expect(actions()).toEqual(["due"])
    }),
  )

  it.effect("is not written when it is read-only, and a run that ended meanwhile is not repeated", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* open()
      machine.scripts.model = answerAfter(1)
      yield* schedule(pi, "now | once")
      yield* machine.files((fs) => fs.chmod(PLAN, 0o400))
      expect(yield* refusal(pi, { action: "schedule", input: "1m | a" })).toContain("it is read-only")
      yield* machine.advance("1 minute")
      yield* pi.kill
      yield* machine.files((fs) => fs.chmod(PLAN, 0o600))
      yield* machine.start()
      expect([machine.deliveries.length, yield* machine.read(PLAN)]).toEqual([1, planOf(1)])
    }),
  )

  it.effect("fires its whole lines when it is cut short", () =>
    Effect.gen(function* () {
      const { machine, pi, actions } = yield* open(
        `${planOf(2).slice(0, -4)}0. [ ] 2027-03-01T10:01:00Z | whole\n1. [ ] 2027-03-0`,
      )
      yield* schedule(pi, "2m | added")
      yield* machine.advance("1 hour")
      expect(actions()).toEqual(["whole", "added"])
      expect(yield* machine.read(PLAN)).toMatch(/\n1\. \[ \] 2027-03-0$/)
    }),
  )
})

describe("a stale save", () => {
  it.effect("does not bring back what ran or was cancelled, and does not lose what was added", () =>
    Effect.gen(function* () {
      const { machine, pi, actions } = yield* open()
      yield* schedule(pi, "1m | ran")
      yield* schedule(pi, "1h | cancelled")
      const buffer = yield* machine.read(PLAN)
      yield* schedule(pi, "2h", { action: "change", index: 1 })
      yield* pi.tool({ action: "cancel", index: 1 })
      yield* schedule(pi, "3h | added\nin two lines")
      yield* schedule(pi, "2m | added, and ran")
      yield* machine.advance("10 minutes")
      yield* machine.write(PLAN, buffer, "by rename")
      yield* machine.advance("1 day")
      expect(actions()).toEqual(["ran", "added, and ran", "added"])
      expect(notices(pi)).toMatch(/older version of #0, #1\..*\n.*Put back: #2\./)
    }),
  )

  it.effect("keeps a repeat's place and its count", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* open()
      yield* schedule(pi, "every 1h | tick", { times: 4 })
      const buffer = yield* machine.read(PLAN)
      yield* machine.advance("150 minutes")
      yield* machine.write(PLAN, buffer.replace("tick", "tock"))
      yield* machine.advance("1 day")
      expect(times(machine).map((time) => time.slice(11, 16))).toEqual(["11:00", "12:00", "13:00", "14:00"])
      expect(machine.deliveries[3]?.text).toMatch(/tock[^]*Run 4 of 4/)
    }),
  )

  it.effect("keeps the time that a run gave its own entry", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* open()
      yield* schedule(pi, "1m | look")
      const buffer = yield* machine.read(PLAN)
      machine.scripts.model = (turn) => turn.tool({ action: "change", index: 0, input: "1h" })
      yield* machine.advance("2 minutes")
      yield* machine.write(PLAN, buffer)
      yield* machine.advance("1 hour")
      expect(times(machine)).toEqual(["2027-03-01T10:01:00Z", "2027-03-01T11:01:00Z"])
    }),
  )

  it.effect("during a run does not start a second one", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* open()
      machine.scripts.model = answerAfter(60)
      yield* schedule(pi, "1m | look")
      const buffer = yield* machine.read(PLAN)
      yield* machine.advance("70 seconds")
      yield* machine.write(PLAN, buffer)
      const other = yield* machine.start()
      other.screen.answers.push(true)
      yield* other.command("/wakeup-start")
      yield* machine.advance("1 hour")
      expect([machine.deliveries.length, yield* machine.read(PLAN)]).toEqual([1, planOf(1)])
    }),
  )

  it.effect("of a typed line does not run it again, though typing it afresh does", () =>
    Effect.gen(function* () {
      const { machine } = yield* open()
      for (const next of [0, 0, 1]) {
        yield* machine.write(PLAN, planOf(next, "- [ ] in 1m | stretch"))
        yield* machine.advance("10 minutes")
      }
      expect(times(machine)).toEqual(["2027-03-01T10:01:00Z", "2027-03-01T10:21:00Z"])
    }),
  )

  it.effect("keeps both entries when the user typed a number that was taken meanwhile", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* open(planOf(4))
      yield* schedule(pi, "1h | the tool's")
      yield* machine.write(PLAN, planOf(4, "4. [ ] 2027-03-01T12:00:00Z | mine"))
      yield* machine.advance("5 seconds")
      expect(yield* readPlan(machine)).toBe(
        planOf(6, "5. [ ] 2027-03-01T12:00:00Z | mine", "4. [ ] 2027-03-01T11:00:00Z | the tool's"),
      )
    }),
  )

  it.effect.each(["deleted", "emptied"])("is not what a file that was %s is, and no index is used again", (how) =>
    Effect.gen(function* () {
      const { machine, pi, actions } = yield* open()
      yield* schedule(pi, "1h | unwanted")
      yield* how === "deleted" ? machine.files((fs) => fs.remove(PLAN)) : machine.write(PLAN, "")
      yield* machine.advance("5 seconds")
      yield* machine.write(PLAN, planOf(0))
      expect(yield* schedule(pi, "2h | wanted")).toContain("#1")
      yield* machine.advance("1 day")
      expect(actions()).toEqual(["wanted"])
    }),
  )
})
