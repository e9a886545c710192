// `after` and `watch`, and what holds for all three waits.
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { gainsPrivilege } from "../../src/domain/wakeups/requests/Privileges.ts"
import { AGENT_DIR, type Harness, HISTORY, makeHarness, PLAN } from "../../src/testing/index.ts"
import { fillHistory, notices, planOf, refusal, schedule, times } from "./support.ts"

const texts = ({ deliveries }: Harness) => deliveries.map(({ text }) => text)
const quoted = (machine: Harness) => texts(machine).map((text) => /```\n([^]*?)\n```/.exec(text)?.[1])

/** A machine on which every command is a build of ten minutes. */
const building = Effect.fnUntraced(function* () {
  const builds: Array<string> = []
  const machine = yield* makeHarness({
    shell: (command, _, { print }) =>
      Effect.sync(() => builds.push(`began ${command}`)).pipe(
        Effect.andThen(print("compiling\n")),
        Effect.andThen(Effect.sleep("10 minutes")),
        Effect.as({ exitCode: 2, output: "", stderr: "1 error\n" }),
        Effect.onInterrupt(() => Effect.sync(() => builds.push("ended"))),
      ),
  })
  return { machine, builds, pi: yield* machine.start() }
})

/** A machine on which every command prints `feed.text`. */
const watching = Effect.fnUntraced(function* (text: string) {
  const feed = { text, exitCode: 0, stderr: "", checks: 0 }
  const shell = () =>
    Effect.sync(() => (feed.checks++, { exitCode: feed.exitCode, output: feed.text, stderr: feed.stderr }))
  const machine = yield* makeHarness({ shell })
  return { machine, feed, pi: yield* machine.start() }
})

describe("after", () => {
  it.effect("starts when due, runs once through /new and /reload, and fires on its exit with the result", () =>
    Effect.gen(function* () {
      const { machine, builds, pi } = yield* building()
      yield* schedule(pi, "in 1m | Fix it", { after: "make" })
      expect(builds).toEqual([])
      yield* machine.advance("3 minutes")
      expect(yield* pi.command("/wakeup check 0")).toMatch(/its command has run for 2m.*\n.*logs\/0-.*log/)
      yield* pi.openSession()
      yield* pi.openSession({ session: pi.session() })
      yield* pi.tool({ action: "change", index: 0, input: " | Fix what failed" })
      yield* machine.advance("1 hour")
      expect([builds, times(machine), quoted(machine)]).toEqual([
        ["began make"],
        ["2027-03-01T10:11:00Z"],
        ["compiling\n1 error"],
      ])
      expect(texts(machine)[0]).toContain("Its command exited with code 2 after 10m: make")
      expect(yield* machine.read(/is in (\S+)/.exec(texts(machine)[0]!)![1]!)).toBe("compiling\n1 error\n")
    }),
  )

  it.effect("has its start flushed to disk before the command runs, so that a power cut cannot repeat it", () =>
    Effect.gen(function* () {
      const { machine, builds, pi } = yield* building()
      machine.scripts.disk = ({ method, path }) =>
        method === "sync" && path === HISTORY ? Effect.sync(() => void builds.push("flushed")) : Effect.undefined
      yield* schedule(pi, "now | Deploy", { after: "make" })
      expect(builds).toEqual(["flushed", "began make"])
    }),
  )

  it.effect.each(["kill", "quit"] as const)("is not started again after a %s, and says that it was cut off", (how) =>
    Effect.gen(function* () {
      const { machine, builds, pi } = yield* building()
      yield* schedule(pi, "now | Fix it", { after: "make" })
      yield* machine.advance("1 minute")
      yield* pi[how]
      yield* machine.start()
      yield* machine.advance("1 hour")
      expect([builds, quoted(machine)]).toEqual([["began make", "ended"], ["compiling"]])
      expect(texts(machine)[0]).toContain("was cut off, as when its Pi closes")
    }),
  )

  it.effect("goes on in the Pi that began it when another comes to deliver it, and through a pause", () =>
    Effect.gen(function* () {
      const { machine, builds, pi } = yield* building()
      yield* schedule(pi, "now | Fix it", { after: "make" })
      const other = yield* machine.start()
      yield* pi.command("/wakeup-stop")
      yield* other.command("/wakeup pause 0")
      yield* machine.advance("1 hour")
      yield* pi.quit
      yield* other.command("/wakeup resume 0")
      expect([builds, machine.deliveries]).toMatchObject([
        ["began make"],
        [{ pid: other.pid, text: expect.stringContaining("code 2") }],
      ])
    }),
  )

  it.effect("goes on through a timed pause, a typo in its lines, and an until that is typed in words", () =>
    Effect.gen(function* () {
      const { machine, builds, pi } = yield* building()
      yield* schedule(pi, "now | Fix it", { after: "make" })
      yield* pi.command("/wakeup pause 0 until 1m")
      yield* machine.advance("2 minutes")
      const plan = yield* machine.read(PLAN)
      for (const field of ["untl", "until"]) {
        yield* machine.write(PLAN, plan.replace("   - after", `   - ${field}: 2h\n   - after`))
        yield* machine.advance("1 minute")
      }
      yield* machine.advance("1 hour")
      expect([builds, quoted(machine)]).toEqual([["began make"], ["compiling\n1 error"]])
    }),
  )

  it.effect("says that a move ends it", () =>
    Effect.gen(function* () {
      const { builds, pi } = yield* building()
      yield* schedule(pi, "now | Fix it", { after: "make" })
      expect([yield* pi.command("/wakeup #0 in 1h"), builds]).toEqual([
        expect.stringContaining("was running, and is ended"),
        ["began make", "ended"],
      ])
    }),
  )

  it.effect("is ended by a cancel in another Pi", () =>
    Effect.gen(function* () {
      const { machine, builds, pi } = yield* building()
      yield* schedule(pi, "now | Fix it", { after: "make" })
      yield* (yield* machine.start()).command("/wakeup cancel 0")
      yield* machine.advance("1 hour")
      expect([builds, machine.deliveries]).toEqual([["began make", "ended"], []])
    }),
  )

  it.effect("is ended at its until, also one given while it runs, and then fires", () =>
    Effect.gen(function* () {
      const { machine, builds, pi } = yield* building()
      yield* schedule(pi, "now | Fix it", { after: "make" })
      yield* pi.tool({ action: "change", index: 0, until: "2m" })
      yield* machine.advance("1 hour")
      expect([builds, times(machine)]).toEqual([["began make", "ended"], ["2027-03-01T10:02:00Z"]])
      expect(texts(machine)[0]).toContain("ended at its time limit, after 2m")
    }),
  )

  it.effect("of a repeat runs once in each slot, is not late for taking long, and does not run again for a retry", () =>
    Effect.gen(function* () {
      const { machine, builds, pi } = yield* building()
      machine.scripts.model = () => (machine.deliveries.length === 1 ? Effect.fail("400") : Effect.succeed("Done."))
      yield* schedule(pi, "every 1h | Fix it", { after: "make", times: 2, late: "5m" })
      yield* machine.advance("1 day")
      expect([builds.length, times(machine).map((time) => time.slice(11, 16))]).toEqual([
        2,
        ["11:10", "11:11", "12:10"],
      ])
      expect(new Set(quoted(machine))).toEqual(new Set(["compiling\n1 error"]))
    }),
  )

  it.effect("does not start while its launch cannot be recorded", () =>
    Effect.gen(function* () {
      const { machine, builds, pi } = yield* building()
      yield* schedule(pi, "in 1m | Fix it", { after: "make" })
      machine.scripts.disk = ({ writes, path }) => Effect.succeed(writes && path === HISTORY ? "ENOSPC" : undefined)
      yield* machine.advance("1 hour")
      expect(builds).toEqual([])
      machine.scripts.disk = undefined
      yield* machine.advance("1 hour")
      expect([builds, quoted(machine)]).toEqual([["began make"], ["compiling\n1 error"]])
    }),
  )

  it.effect("keeps the start and the end of an endless log, and deletes it after a week", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({
        shell: () => Effect.succeed({ exitCode: 0, output: `first${"y\n".repeat(6e6)}last` }),
      })
      yield* schedule(yield* machine.start(), "now | Look", { after: "yes" })
      const path = /is in (\S+)/.exec(texts(machine)[0]!)![1]!
      const log = yield* machine.read(path)
      expect([log.slice(0, 5), log.slice(-4), log.length < 10.1 * 2 ** 20, log.includes("bytes are left out")]).toEqual(
        ["first", "last", true, true],
      )
      expect(texts(machine)[0]!.length).toBeLessThan(4500)
      yield* machine.advance("6 days")
      yield* machine.start()
      expect((yield* machine.read(path)).length).toBe(log.length)
      yield* machine.advance("2 days")
      yield* machine.start()
      expect(yield* machine.read(path)).toBe("")
    }),
  )
})

describe("watch", () => {
  it.effect("gives only what is new, and else a diff", () =>
    Effect.gen(function* () {
      const { machine, feed, pi } = yield* watching("ERROR old\n")
      yield* schedule(pi, "every 3s | Look", { watch: "grep ERROR dev.log" })
      for (const text of [
        "ERROR old\n",
        "ERROR old\nERROR new\nERROR old\n",
        "ERROR new\nERROR old\n\nERROR old",
        "ERROR new\n",
      ]) {
        feed.text = text
        yield* machine.advance("16 seconds")
      }
      expect(quoted(machine)).toEqual(["ERROR new\nERROR old", "- ERROR old\n  ERROR new\n- ERROR old"])
      expect(texts(machine)[1]).toContain(`A diff ("+" is new, "-" has gone`)
    }),
  )

  it.effect("tells the model to deal with the present output now", () =>
    Effect.gen(function* () {
      const { pi } = yield* watching("test FAILURE\n")
      const reply = yield* schedule(pi, "every 5m | Fix CI if it is red", { watch: "gh pr checks" })
      expect(reply).toMatch(/test FAILURE\n```\nIf its present output calls for the work, do that now/)
      expect(reply).not.toContain("Do not do the work now")
      expect(yield* schedule(pi, "in 5m | Look", { watch: "none" })).toContain("Do not do the work now")
    }),
  )

  it.effect("keeps a repeated header with the comment that it heads", () =>
    Effect.gen(function* () {
      const { machine, feed, pi } = yield* watching("by ann\nfirst\nend\n")
      yield* schedule(pi, "now | Look", { watch: "comments" })
      feed.text = "by ann\nfirst\nby bob\nsecond\nby ann\nthird\nend\n"
      yield* machine.advance("1 second")
      expect(quoted(machine)).toEqual(["by bob\nsecond\nby ann\nthird"])
    }),
  )

  it.effect("loses no news to failed slots, a restart or a cut of history, and repeats none", () =>
    Effect.gen(function* () {
      const { machine, feed, pi } = yield* watching("a\n")
      yield* schedule(pi, "every 1h | Look", { watch: "comments" })
      feed.text += "b\n"
      machine.scripts.model = () => Effect.fail("400")
      yield* machine.advance("90 minutes")
      yield* pi.kill
      feed.text += "c\n"
      machine.scripts.model = () => Effect.succeed("Done.")
      const second = yield* machine.start()
      yield* machine.advance("40 minutes")
      yield* fillHistory(machine)
      yield* schedule(second, "in 1w | Other")
      expect((yield* machine.read(HISTORY)).includes('"type":"ended"')).toBe(false)
      yield* second.quit
      yield* machine.start()
      feed.text += "d\n"
      yield* machine.advance("5 hours")
      expect(quoted(machine)).toEqual(["b", "b", "b", "b\nc", "d"])
    }),
  )

  it.effect("does not bring old news back after a wait that ran out", () =>
    Effect.gen(function* () {
      const { machine, feed, pi } = yield* watching("a\n")
      yield* schedule(pi, "now | Report", { watch: "cat feed" })
      feed.text = "a\nb\n"
      const again = { action: "change", index: 0, input: "in 1s", until: "in 1m" } as const
      machine.scripts.model = (turn) => Effect.as(Effect.orDie(turn.tool(again)), "Done.")
      yield* machine.advance("150 seconds")
      expect(texts(machine).map((text) => text.includes("has new output"))).toEqual([true, false, false])
    }),
  )

  it.effect("is neither fired nor moved by a check that fails, and the user is told once", () =>
    Effect.gen(function* () {
      const { machine, feed, pi } = yield* watching("a\n")
      yield* schedule(pi, "every 1m | Look", { watch: "gh pr view" })
      Object.assign(feed, { text: "", exitCode: 1, stderr: "HTTP 401" })
      yield* machine.advance("1 hour")
      expect(yield* pi.command("/wakeup check 0")).toMatch(/last check, just now, exited 1.*\nHTTP 401/)
      expect(yield* pi.command("/wakeup")).toContain("exited 1 HTTP 401")
      Object.assign(feed, { text: "a\nb\n", exitCode: 0, stderr: "a warning" })
      yield* machine.advance("1 hour")
      expect([quoted(machine), notices(pi).match(/failed \d+ times in a row.*/g)]).toEqual([
        ["b"],
        ["failed 3 times in a row, and goes on: HTTP 401"],
      ])
    }),
  )

  it.effect.each([
    { exitCode: 0, stderr: "HTTP 502" },
    { exitCode: 7, stderr: "" },
  ])("does not take a failure that a pipe or a flag has half hidden for an empty list: %j", (failure) =>
    Effect.gen(function* () {
      const { machine, feed, pi } = yield* watching("a\n")
      yield* schedule(pi, "every 1m | Look", { watch: "gh pr view | tail" })
      for (const next of [
        { text: "", ...failure },
        { text: "a\nb\n", exitCode: 0, stderr: "" },
      ]) {
        Object.assign(feed, next)
        yield* machine.advance("2 minutes")
      }
      expect(quoted(machine)).toEqual(["b"])
    }),
  )

  it.effect("on a file that is not there yet does not swallow its first lines", () =>
    Effect.gen(function* () {
      const { machine, feed, pi } = yield* watching("")
      Object.assign(feed, { exitCode: 2, stderr: "No such file" })
      expect(yield* schedule(pi, "now | Look", { watch: "grep ERROR dev.log" })).toMatch(/exited 2[^]*No such file/)
      Object.assign(feed, { text: "ERROR\n", exitCode: 0, stderr: "" })
      yield* machine.advance("1 second")
      expect(texts(machine)).toEqual([expect.stringMatching(/some of which may be old[^]*\nERROR\n/)])
    }),
  )

  it.effect("that is typed into the plan starts from the output at that time", () =>
    Effect.gen(function* () {
      const { machine, feed } = yield* watching("old\n")
      yield* machine.write(PLAN, "- [ ] every day 9:00 | Look\n  - watch: cat news\n")
      yield* machine.advance("1 hour")
      feed.text += "new\n"
      yield* machine.advance("3 days")
      expect(quoted(machine)).toEqual(["new"])
    }),
  )

  it.effect("keeps what it has seen when it is reworded or asked for again, and puts long news in a file", () =>
    Effect.gen(function* () {
      const { machine, feed, pi } = yield* watching("old\n")
      yield* schedule(pi, "every 1h | Look", { watch: "cat news" })
      const news = Array.from({ length: 2000 }, (_, n) => `line ${n}`).join("\n")
      feed.text += news
      expect(yield* schedule(pi, "every 1h | Look", { watch: "cat news" })).toContain("Already scheduled")
      yield* pi.tool({ action: "change", index: 0, input: " | See", watch: "cat news" })
      yield* machine.advance("1 hour")
      expect(yield* machine.read(/is in (\S+)/.exec(texts(machine)[0]!)![1]!)).toBe(news)
      const { mode } = yield* machine.files((fs) => fs.stat(`${AGENT_DIR}/wakeup/waits/0.seen.json`))
      expect([mode & 0o777, texts(machine)[0]!.length < 5000]).toEqual([0o600, true])
    }),
  )
})

describe("a check", () => {
  it.effect("that moves a cursor loses nothing to its trial", () =>
    Effect.gen(function* () {
      const waiting = ["first", "second"]
      const machine = yield* makeHarness({
        shell: () => Effect.sync(() => ({ exitCode: waiting[0] ? 0 : 1, output: waiting.shift() ?? "" })),
      })
      const pi = yield* machine.start()
      expect(yield* schedule(pi, "every 1h | Look", { if: "next" })).toMatch(/No wake-up will bring[^]*\nfirst\n/)
      yield* schedule(pi, "every 1h from now | See", { if: "next" })
      expect(quoted(machine)).toEqual(["second"])
    }),
  )

  it.effect("of the user's own runs no sooner than they said", () =>
    Effect.gen(function* () {
      const { feed, pi } = yield* watching("")
      yield* pi.command(`/wakeup --if "rm ready" in 1h | Look`)
      expect(feed.checks).toBe(0)
    }),
  )

  it.effect("that is added between two tries is waited for", () =>
    Effect.gen(function* () {
      const { machine, feed, pi } = yield* watching("")
      machine.scripts.model = () => Effect.fail("400")
      yield* schedule(pi, "now | Deploy")
      feed.exitCode = 1
      yield* pi.tool({ action: "change", index: 0, if: "test -e approved" })
      yield* machine.advance("1 hour")
      expect(machine.deliveries).toHaveLength(1)
    }),
  )

  it.effect("that is too slow gets a hint, and one notice", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* building()
      const reply = yield* machine.fork(schedule(pi, "now | Look", { if: "./build.sh" }))
      yield* machine.advance("1 hour")
      expect(reply.pollUnsafe()).toMatchObject({
        value: expect.stringMatching(/took over 10s.*use "after"[^]*compiling/),
      })
      expect(notices(pi).match(/run out of time.*/g)).toEqual([expect.stringContaining('use "after"')])
    }),
  )

  it.effect("of a one-off is not made again while its provider is waited for", () =>
    Effect.gen(function* () {
      const { machine, feed, pi } = yield* watching("a\n")
      yield* schedule(pi, "now | Report", { watch: "cat feed" })
      machine.scripts.model = () =>
        Effect.fail({ message: "Slow down", status: 429, headers: { "retry-after": "3600" } })
      yield* schedule(pi, "now | Other")
      const { checks } = feed
      feed.text = "a\nb\n"
      yield* machine.advance("59 minutes")
      expect(feed.checks).toBe(checks)
      machine.scripts.model = () => Effect.succeed("Done.")
      yield* machine.advance("2 minutes")
      expect(quoted(machine)).toContain("b")
    }),
  )

  it.effect("is one of at most 8 at once", () =>
    Effect.gen(function* () {
      let [running, most] = [0, 0]
      const shell = () =>
        Effect.sync(() => (most = Math.max(most, ++running))).pipe(
          Effect.andThen(Effect.sleep(100)),
          Effect.map(() => (running--, { exitCode: 0, output: "" })),
        )
      const machine = yield* makeHarness({ shell })
      const lines = Array.from({ length: 40 }, (_, n) => `${n}. [ ] 2027-03-01T10:00:00Z | Job ${n}\n    - if: true`)
      yield* machine.write(PLAN, planOf(40, ...lines))
      yield* machine.start()
      yield* machine.advance("1 minute")
      expect([most, machine.deliveries.length]).toEqual([8, 40])
    }),
  )
})

describe("an entry", () => {
  it.effect("has one wait at most, which a change replaces or takes off", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* watching("")
      expect(yield* refusal(pi, { action: "schedule", input: "1h | x", after: "a", watch: "b" })).toContain(
        "only one way",
      )
      yield* schedule(pi, "1h | x", { if: "a" })
      yield* pi.tool({ action: "change", index: 0, after: "b", if: "none" })
      expect((yield* machine.read(PLAN)).match(/- (if|after).*/g)).toEqual(["- after: `b`"])
      yield* pi.command("/wakeup #0 --after none")
      expect(yield* machine.read(PLAN)).not.toContain("after")
      yield* machine.write(PLAN, planOf(2, "1. [ ] 2027-03-01T10:00:00Z | x", "   - if: a", "   - after: b"))
      expect([notices(pi).includes("only one way"), machine.deliveries]).toEqual([true, []])
    }),
  )

  it.effect.each(["  After: call Bob", "Watch: the logs", "\n- After: lunch", "  - watch the logs", "Patch: it"])(
    "keeps the note %j as a note",
    (note) =>
      Effect.gen(function* () {
        const { machine, feed } = yield* watching("")
        yield* machine.write(PLAN, planOf(1, "0. [ ] 2027-03-01T10:00:00Z | x", note))
        expect([feed.checks, machine.deliveries.length]).toEqual([0, 1])
      }),
  )

  it.each(["after", "if", "watch"])("cannot be given %s by the model's edit", (kind) => {
    const line = "0. [ ] 2099-01-01T00:00:00Z | x\n"
    const moment = { nowMs: 0, zone: () => "UTC" }
    expect(gainsPrivilege(line, `${line}   - ${kind}: ls\n`, moment)).toBe(true)
    expect(
      gainsPrivilege(`${line}   - ${kind === "if" ? "after" : "if"}: ls\n`, `${line}   - ${kind}: ls\n`, moment),
    ).toBe(true)
  })
})

it.effect("a watch whose file cannot be written keeps its news, and does not run its command again meanwhile", () =>
  Effect.gen(function* () {
    const { machine, feed, pi } = yield* watching("old\n")
    yield* schedule(pi, "every 1d | Look", { watch: "cat feed" })
    feed.text = "old\nnew\n"
    machine.scripts.disk = ({ writes, path }) =>
      Effect.succeed(writes && path.includes(".seen.") ? "ENOSPC" : undefined)
    yield* machine.advance("25 hours")
    machine.scripts.disk = undefined
    yield* machine.advance("5 seconds")
    expect([feed.checks, quoted(machine)]).toEqual([2, ["new"]])
  }),
)

describe("a stale save that brings back the earlier time of an after", () => {
  it.effect("does not run its command again, and gives the result that it had", () =>
    Effect.gen(function* () {
      const { machine, builds, pi } = yield* building()
      yield* schedule(pi, "now | Fix it", { after: "make" })
      yield* pi.command("/wakeup pause 0")
      const buffer = (yield* machine.read(PLAN)).replace(/ *- paused.*\n/, "")
      yield* machine.advance("11 minutes")
      yield* pi.command("/wakeup #0 now")
      yield* pi.command("/wakeup pause 0")
      yield* machine.advance("11 minutes")
      yield* machine.write(PLAN, buffer)
      yield* machine.advance("1 hour")
      expect([builds, texts(machine)]).toEqual([
        ["began make", "began make"],
        [expect.stringContaining("exited with code 2")],
      ])
    }),
  )

  it.effect("fires in another Pi, although the one that had begun the command lives on", () =>
    Effect.gen(function* () {
      const { machine, builds, pi } = yield* building()
      yield* machine.start()
      yield* schedule(pi, "now | Fix it", { after: "make" })
      yield* pi.command("/wakeup #0 in 1d")
      yield* pi.command("/wakeup-stop")
      yield* machine.write(PLAN, (yield* machine.read(PLAN)).replace("2027-03-02", "2027-03-01"))
      yield* machine.advance("1 minute")
      expect([builds, texts(machine)]).toEqual([["began make", "ended"], [expect.stringContaining("was cut off")]])
    }),
  )
})

it.effect("an after that ends while the clock is set back is not skipped as late", () =>
  Effect.gen(function* () {
    const { machine, pi } = yield* building()
    yield* schedule(pi, "now | Fix it", { after: "make", late: "5m" })
    yield* machine.setClock("2027-03-01T09:00:00Z")
    yield* machine.advance("2 hours")
    expect(quoted(machine)).toEqual(["compiling\n1 error"])
  }),
)

it.effect("of two results that Pis record for one slot, the first counts", () =>
  Effect.gen(function* () {
    const { machine, feed, pi } = yield* watching("old\n")
    machine.scripts.model = () => Effect.fail("400 Bad request")
    yield* schedule(pi, "every 1h | Look", { watch: "cat feed" })
    feed.text = "old\nnew\n"
    yield* machine.advance("1 hour")
    const history = yield* machine.read(HISTORY)
    const first = JSON.parse(/.*"type":"waited".*/.exec(history)![0])
    yield* machine.write(HISTORY, `${history}${JSON.stringify({ ...first, atMs: first.atMs - 1 })}\n`)
    machine.scripts.model = () => Effect.succeed("Done.")
    yield* machine.advance("3 hours")
    expect(quoted(machine)).toEqual(["new", "new"])
  }),
)
