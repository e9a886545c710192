import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { AGENT_DIR, HOME, makeHarness, PLAN } from "../../src/testing/index.ts"
import { answerAfter, got, planOf, refusal, schedule } from "./support.ts"

const LOCKS = `${AGENT_DIR}/locks.json`
const byHand = planOf(1, "0. [ ] 2027-03-01T10:01:00Z | Typed by hand")

const threePis = Effect.gen(function* () {
  const machine = yield* makeHarness()
  const c = yield* machine.start({ cwd: "~/other" })
  const b = yield* machine.start()
  const a = yield* machine.start()
  return { machine, a, b, c }
})

describe("an entry with an address", () => {
  it.effect("goes to its conversation, and each footer shows only its own", () =>
    Effect.gen(function* () {
      const { machine, a, b, c } = yield* threePis
      yield* schedule(a, "in 1m | Look")
      expect([a.footer(), b.footer(), c.footer()]).toEqual(["⏰ [00:01:00]", undefined, "wakeup"])
      yield* machine.advance("1 hour")
      expect(got(machine)).toEqual([[a.pid, 0]])
    }),
  )

  it.effect("goes to another Pi in its project, which is told so", () =>
    Effect.gen(function* () {
      const { machine, a, b } = yield* threePis
      yield* schedule(a, "in 1m | Look")
      yield* a.quit
      yield* machine.advance("1 hour")
      expect(got(machine)).toEqual([[b.pid, 0]])
      expect(machine.deliveries[0]?.text).toContain("It was set in another conversation.")
    }),
  )

  it.effect("prefers the Pi that last had its conversation", () =>
    Effect.gen(function* () {
      const { machine, a } = yield* threePis
      yield* schedule(a, "in 1m | Look")
      yield* a.openSession()
      yield* machine.advance("1 hour")
      expect(got(machine)).toEqual([[a.pid, 0]])
    }),
  )

  it.effect("does not follow that Pi into another project", () =>
    Effect.gen(function* () {
      const { machine, a, b } = yield* threePis
      yield* schedule(a, "in 1m | Look")
      yield* a.openSession({ cwd: "~/other" })
      yield* machine.advance("1 hour")
      expect(got(machine)).toEqual([[b.pid, 0]])
    }),
  )

  it.effect("goes to the older of two Pis with its conversation", () =>
    Effect.gen(function* () {
      const { machine, a } = yield* threePis
      yield* schedule(yield* machine.start({ session: a.session() }), "in 1m | Look")
      yield* machine.advance("1 hour")
      expect(got(machine)).toEqual([[a.pid, 0]])
    }),
  )

  it.effect("waits for its project, and the owner says so once", () =>
    Effect.gen(function* () {
      const { machine, a, b, c } = yield* threePis
      yield* schedule(a, "in 1m | A secret")
      yield* Effect.all([a.quit, b.kill])
      yield* machine.advance("1 day")
      expect(machine.deliveries).toEqual([])
      expect(c.footer()).toBe("wakeup · 1 due elsewhere")
      expect(c.screen.notices).toEqual([expect.stringContaining("Due in ~/app, where no Pi is open: wake-up #0")])
      expect(yield* c.tool({ action: "check" })).toContain("No open entries here.\n1 in other projects.")

      yield* machine.write("~/app/src/x", "")
      yield* machine.files((fs) => fs.symlink(`${HOME}/app/src`, `${HOME}/link`))
      const d = yield* machine.start({ cwd: "~/link" })
      expect(got(machine)).toEqual([[d.pid, 0]])
    }),
  )

  it.effect("never goes to a project nested in its own", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* schedule(yield* machine.start({ mode: "print" }), "in 1m | Look")
      yield* machine.start({ cwd: "~/app/vendor/lib" })
      yield* machine.advance("1 day")
      expect(machine.deliveries).toEqual([])
    }),
  )

  it.effect("gets none with deliverTo owner", () =>
    Effect.gen(function* () {
      const { machine, a, c } = yield* threePis
      yield* machine.write(`${AGENT_DIR}/settings.json`, `{"wakeup": {"deliverTo": "owner"}}`)
      expect(yield* schedule(a, "in 1m | Look")).toContain("It is delivered by the Pi that owns delivery.")
      yield* machine.advance("1 hour")
      expect(got(machine)).toEqual([[c.pid, 0]])
    }),
  )
})

describe("the owner", () => {
  for (const how of ["stays", "quit", "kill", "stop"] as const) {
    it.effect(`has a typed entry delivered once: ${how}`, () =>
      Effect.gen(function* () {
        const { machine, b, c } = yield* threePis
        yield* machine.write(PLAN, byHand)
        yield* machine.advance(59_980)
        if (how !== "stays") yield* how === "stop" ? c.command("/wakeup-stop") : c[how]
        yield* machine.advance("2 seconds")
        expect(machine.deliveries).toHaveLength(1)
        yield* machine.advance("1 hour")
        const owner = how === "stays" ? c : b
        expect(machine.deliveries).toHaveLength(1)
        expect(owner.footer()).toBe("wakeup")
        expect(JSON.parse(yield* machine.read(LOCKS))["@llblab/pi-wakeup"].pid).toBe(owner.pid)
      }),
    )
  }

  it.effect("stays the owner through /new, and when a Pi starts after the clock was set back", () =>
    Effect.gen(function* () {
      const { machine, c } = yield* threePis
      yield* c.openSession()
      yield* machine.setClock("2020-01-01T00:00:00Z")
      const late = yield* machine.start()
      expect([c.footer(), late.footer()]).toEqual(["wakeup", undefined])
    }),
  )

  it.effect("can be replaced while suspended, after asking, and does not deliver on waking", () =>
    Effect.gen(function* () {
      const { machine, a, c } = yield* threePis
      yield* machine.write(PLAN, byHand)
      yield* c.freeze
      expect(yield* a.command("/wakeup-start")).toContain(`Pid ${c.pid} still owns delivery.`)
      a.screen.answers.push(true)
      expect(yield* a.command("/wakeup-start")).toContain("This Pi now owns delivery.")
      yield* machine.advance("1 hour")
      yield* c.thaw
      expect(got(machine)).toEqual([[a.pid, 0]])
      expect(c.footer()).toBeUndefined()
    }),
  )

  it.effect("keeps its run while suspended in it", () =>
    Effect.gen(function* () {
      const { machine, a, c } = yield* threePis
      machine.scripts.model = answerAfter(10)
      yield* machine.write(PLAN, byHand)
      yield* machine.advance("65 seconds")
      yield* c.freeze
      a.screen.answers.push(true)
      yield* a.command("/wakeup-start")
      yield* machine.advance("1 hour")
      yield* c.thaw
      expect(got(machine)).toEqual([[c.pid, 0]])
    }),
  )

  it.effect("makes a write fail clearly after 5 s if it is suspended while it holds the plan", () =>
    Effect.gen(function* () {
      const { machine, a, c } = yield* threePis
      machine.scripts.disk = ({ method }, pid) =>
        pid === c.pid && method === "swap" ? Effect.as(c.freeze, undefined) : Effect.undefined
      yield* machine.write(PLAN, byHand)
      yield* machine.advance("1 minute")
      const beforeMs = machine.now()
      expect(yield* refusal(a, { action: "schedule", input: "1h | x" })).toContain("another Pi has held it for 5 s")
      expect(machine.now() - beforeMs).toBe(5000)
    }),
  )
})

describe("a Pi that does not deliver", () => {
  it.effect("stays stopped through /new and edits, until it schedules with no owner alive", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      yield* pi.command("/wakeup-stop")
      yield* pi.openSession()
      yield* machine.write(PLAN, byHand)
      yield* machine.advance("1 hour")
      yield* refusal(pi, { action: "schedule", input: "soon | x" })
      expect([machine.deliveries, pi.footer(), yield* machine.read(LOCKS)]).toEqual([[], undefined, "{}\n"])
      yield* schedule(pi, "in 1m | Look")
      expect(got(machine)).toEqual([[pi.pid, 0]])
    }),
  )

  it.effect("says what is needed when it is stopped, or a print run", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* machine.start({ cwd: "~/other" })
      const stopped = yield* machine.start()
      yield* stopped.command("/wakeup-stop")
      expect(yield* schedule(stopped, "1m | a")).toContain("waits until the user runs /wakeup-start")
      const print = yield* machine.start({ mode: "print" })
      expect(yield* schedule(print, "1m | b")).toContain(
        "This run cannot deliver it, so it waits until Pi is opened in ~/app",
      )
      yield* machine.advance("1 hour")
      expect([machine.deliveries, print.watched()]).toEqual([[], []])
    }),
  )

  it.effect("delivers only its own session's entries as another Pi's child", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* machine.write(PLAN, byHand)
      yield* schedule(yield* machine.start({ mode: "print" }), "1m | The project's")
      const child = yield* machine.start({ mode: "child" })
      yield* schedule(child, "1m | Its own")
      yield* machine.advance("1 hour")
      expect(got(machine)).toEqual([[child.pid, 2]])
    }),
  )
})

describe("locks.json", () => {
  it.effect("keeps other keys, and a pid in it owns nothing", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* machine.write(LOCKS, `{"other": {"pid": 7}, "@llblab/pi-wakeup": {"pid": 1, "cwd": "/"}}`)
      const pi = yield* machine.start()
      expect(JSON.parse(yield* machine.read(LOCKS))).toEqual({
        other: { pid: 7 },
        "@llblab/pi-wakeup": { pid: pi.pid, cwd: `${HOME}/app` },
      })
      yield* pi.quit
      expect(JSON.parse(yield* machine.read(LOCKS))).toEqual({ other: { pid: 7 } })
    }),
  )

  it.effect("is reported once and left alone when damaged, and delivery goes on", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* machine.write(LOCKS, `{"other": `)
      yield* machine.write(PLAN, byHand)
      const pi = yield* machine.start()
      yield* machine.advance("1 hour")
      expect(pi.screen.notices).toEqual([expect.stringContaining("locks.json: it is not a valid JSON object")])
      expect([yield* machine.read(LOCKS), machine.deliveries.length]).toEqual([`{"other": `, 1])
    }),
  )
})

it.effect("presence comes back when its folder is deleted", () =>
  Effect.gen(function* () {
    const { machine, a, b, c } = yield* threePis
    yield* machine.files((fs) => fs.remove(`${AGENT_DIR}/wakeup`, { recursive: true }))
    yield* machine.advance("3 seconds")
    expect([a.footer(), b.footer(), c.footer()]).toEqual([undefined, undefined, "wakeup"])
    yield* c.kill
    expect(b.footer()).toBe("wakeup")
  }),
)

it.effect("a Pi that has quit watches nothing and leaves no presence", () =>
  Effect.gen(function* () {
    const { machine, a, b, c } = yield* threePis
    yield* schedule(a, "every 1m | Look")
    yield* Effect.all([a.quit, b.quit, c.quit])
    let operations = 0
    machine.scripts.disk = () =>
      Effect.as(
        Effect.sync(() => operations++),
        undefined,
      )
    yield* machine.advance("1 day")
    expect([operations, a.watched(), machine.deliveries]).toEqual([0, [], []])
    expect(yield* machine.files((fs) => fs.readDirectory(`${AGENT_DIR}/wakeup/peers`))).toEqual([])
  }),
)
