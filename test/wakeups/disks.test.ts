// Delivery depends on no file event, no drive that is always there, and no fast disk.
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { AGENT_DIR, type Harness, HOME, makeHarness, PLAN } from "../../src/testing/index.ts"
import { notices, planOf, refusal, schedule, times } from "./support.ts"

const OVERDUE = planOf(8, "7. [ ] 2027-01-01T00:00:00Z | Typed")

const move = (machine: Harness, from: string, to: string) => machine.files((fs) => fs.rename(from, to))

describe("with no file events", () => {
  const muted = Effect.gen(function* () {
    const machine = yield* makeHarness()
    yield* machine.muteEvents(true)
    const pi = yield* machine.start()
    yield* machine.advance("1 hour")
    return { machine, pi }
  })

  it.effect("what this Pi schedules fires on time", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* muted
      yield* schedule(pi, "every 1s | Tick", { times: 2 })
      yield* machine.advance("2 seconds")
      expect(times(machine)).toEqual(["2027-03-01T11:00:01Z", "2027-03-01T11:00:02Z"])
    }),
  )

  it.effect("an edit, a new Pi and its end are each seen within 30 s", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* muted
      yield* machine.write(PLAN, OVERDUE)
      yield* machine.advance("30 seconds")
      expect(machine.deliveries).toHaveLength(1)
      const other = yield* machine.start()
      yield* schedule(other, "in 1m | Later")
      yield* other.kill
      yield* machine.advance("1 minute")
      expect(machine.deliveries[1]).toMatchObject({ pid: pi.pid })
    }),
  )

  it.effect("the polls do not read the plan", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* muted
      yield* schedule(pi, "in 2h | Later")
      yield* machine.advance("1 second")
      const methods = new Set<string>()
      machine.scripts.disk = ({ method, path }) =>
        Effect.sync(() => (path === PLAN ? void methods.add(method) : undefined))
      yield* machine.advance("1 hour")
      expect([...methods].toSorted()).toEqual(["lstat", "stat"])
    }),
  )
})

it.effect("a folder above the agent folder is replaced, which no watch reports", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    const pi = yield* machine.start()
    yield* move(machine, `${HOME}/.pi`, `${HOME}/.pi.old`)
    yield* machine.write(PLAN, OVERDUE)
    yield* machine.advance("30 seconds")
    expect(machine.deliveries).toHaveLength(1)
    yield* machine.write(PLAN, planOf(9, "8. [ ] 2027-01-01T00:00:00Z | Seen at once"))
    expect([machine.deliveries.length, pi.screen.errors]).toEqual([2, []])
  }),
)

describe("a plan that is a link", () => {
  const TARGET = "/mnt/drive/WAKEUP.md"
  const linked = Effect.gen(function* () {
    const machine = yield* makeHarness()
    yield* machine.files((fs) =>
      Effect.andThen(fs.makeDirectory("/mnt/drive", { recursive: true }), fs.symlink(TARGET, PLAN)),
    )
    return machine
  })

  it.effect("to a file that has never existed is begun there", () =>
    Effect.gen(function* () {
      const machine = yield* linked
      yield* schedule(yield* machine.start(), "in 1h | First")
      expect(yield* machine.read(TARGET)).toContain("| First")
    }),
  )

  it.effect.each(["open", "started again"])("is not written while its drive is away, by a Pi that is %s", (how) =>
    Effect.gen(function* () {
      const machine = yield* linked
      yield* machine.write(TARGET, planOf(8, "7. [ ] 2027-03-01T10:30:00Z | Typed"))
      let pi = yield* machine.start()
      if (how !== "open") yield* pi.quit
      yield* move(machine, "/mnt/drive", "/mnt/away")
      yield* machine.files((fs) => fs.makeDirectory("/mnt/drive"))
      if (how !== "open") pi = yield* machine.start()
      yield* machine.advance("1 hour")
      expect(pi.screen.errors).toEqual([expect.stringContaining("a link to a file that is missing")])
      expect(pi.footer()).toBe("wakeup held: WAKEUP.md")
      expect(yield* refusal(pi, { action: "schedule", input: "1h | New" })).toContain("Mount its drive")
      expect(yield* machine.files((fs) => fs.readDirectory("/mnt/drive"))).toEqual([])

      yield* move(machine, "/mnt/away", "/mnt/drive")
      yield* machine.advance("30 seconds")
      expect(machine.deliveries).toMatchObject([{ index: 7 }])
    }),
  )
})

describe("an entry whose folder is away", () => {
  it.effect.each([{}, { background: true }, { if: "./ready.sh" }])("waits for it, and says so once: %j", (options) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const script = `${HOME}/app/AGENTS.md`
      const isBack = Effect.map(machine.fs.exists(script), (is) => is && machine.now() > Date.parse("2027-03-02"))
      machine.scripts.shell = () =>
        Effect.orDie(
          Effect.zipWith(machine.fs.exists(script), isBack, (is, back) => ({
            exitCode: back ? 0 : is ? 1 : 127,
            output: "",
          })),
        )
      const pi = yield* machine.start()
      pi.screen.answers.push(true)
      yield* schedule(pi, "if" in options ? "now | Look" : "in 2m | Look", { ...options, until: "3d" })
      yield* machine.advance("1 minute")
      yield* move(machine, `${HOME}/app`, `${HOME}/away`)
      yield* machine.advance("1 day")
      expect([machine.deliveries, notices(pi)]).toEqual([[], "Wake-up #0 waits until its folder ~/app is back."])
      yield* move(machine, `${HOME}/away`, `${HOME}/app`)
      yield* machine.advance("30 seconds")
      expect(machine.deliveries).toHaveLength(1)
    }),
  )
})

describe("the lock on the plan", () => {
  it.effect.each([900, 4000])("is waited for by eight Pis, on a disk that takes %i ms to flush", (flushMs) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pis = yield* Effect.forEach(Array.from({ length: 8 }), () => machine.start())
      machine.scripts.disk = ({ method }) =>
        method === "sync" ? Effect.as(Effect.sleep(flushMs), undefined) : Effect.undefined
      for (const pi of pis) yield* machine.fork(pi.command(`/wakeup in 1d | From ${pi.pid}`))
      yield* machine.advance("3 minutes")
      expect([(yield* machine.read(PLAN)).match(/From/g)!.length, pis.flatMap(({ screen }) => screen.errors)]).toEqual([
        8,
        [],
      ])
    }),
  )

  it.effect("is given up on when its holder's write has hung for a minute", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const [first, second] = [yield* machine.start(), yield* machine.start()]
      machine.scripts.disk = ({ path }) =>
        path === `${AGENT_DIR}/.WAKEUP.md.rouse-tmp` ? Effect.never : Effect.undefined
      yield* machine.fork(first.command("/wakeup in 1d | First"))
      const beforeMs = machine.now()
      expect(yield* refusal(second, { action: "schedule", input: "1d | Second" })).toContain("another Pi has held it")
      expect(machine.now() - beforeMs).toBe(65_000)
      yield* first.kill
    }),
  )
})
