// Stale saves and races that the simulation found, each cut down to its few steps.
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { HISTORY, makeHarness, PLAN } from "../../src/testing/index.ts"
import { answerAfter, planOf, schedule } from "./support.ts"

const actions = ({ deliveries }: { deliveries: ReadonlyArray<{ text: string }> }) =>
  deliveries.map(({ text }) => text.split("\n")[1])

it.effect.each([
  ["a bullet", "- [ ] in 1m | Stretch"],
  ["a number that was given out meanwhile", "0. [ ] 2027-03-01T10:01:00Z | Stretch"],
  ["such a number and a time in words", "0. [ ] in 1m | Stretch"],
])("a line typed with %s runs once, however often its buffer is saved", ([, line]) =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    yield* schedule(yield* machine.start(), "in 1h | Review")
    for (let saves = 0; saves < 3; saves++) {
      yield* machine.write(PLAN, planOf(0, line!))
      yield* machine.advance("30 minutes")
    }
    expect(actions(machine)).toEqual(["Stretch", "Review"])
  }),
)

it.effect("a number that a typed line was given is not confused with the next one typed", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    yield* machine.start()
    for (const more of [[], ["0. [ ] in 1m | Drink"]]) {
      yield* machine.write(PLAN, planOf(0, "- [ ] in 1m | Stretch", ...more))
      yield* machine.advance("5 minutes")
    }
    expect(actions(machine)).toEqual(["Stretch", "Drink"])
  }),
)

it.effect("a typed line that was cancelled before its quiet time ended stays cancelled", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    const pi = yield* machine.start()
    const buffer = planOf(0, "0. [ ] in 1m | Stretch")
    yield* machine.write(PLAN, buffer)
    yield* pi.tool({ action: "cancel", index: 0 })
    yield* machine.advance("10 seconds")
    yield* machine.write(PLAN, buffer)
    yield* machine.advance("5 minutes")
    expect(actions(machine)).toEqual([])
  }),
)

it.effect("a typed entry that the tool has changed is not put back when the user deletes it", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    const pi = yield* machine.start()
    yield* machine.write(PLAN, planOf(0, "0. [ ] 2027-03-01T11:00:00Z | Stretch"))
    yield* schedule(pi, "in 2h", { action: "change", index: 0 })
    yield* machine.write(PLAN, `${planOf(0)}A note\n`)
    yield* machine.advance("3 hours")
    expect(actions(machine)).toEqual([])
  }),
)

it.effect("a claim that an editor loaded just before it was taken back does not hide the real run", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({ model: answerAfter(30) })
    yield* schedule(yield* machine.start(), "in 1m | Deploy")
    const pending = yield* machine.read(PLAN)
    // One save lands just before the claim, and the next, of a buffer with the claim in it, as the first is put back.
    const saves = [(text: string) => `${text}A note\n`, (text: string) => `${text}Another\n`]
    machine.scripts.disk = ({ method }) => {
      const save = method === "swap" && saves.shift()
      if (!save) return Effect.undefined
      return Effect.as(
        Effect.flatMap(machine.read(PLAN), (text) => machine.write(PLAN, save(text), "by rename")),
        undefined,
      )
    }
    yield* machine.advance("70 seconds")
    yield* machine.write(PLAN, pending)
    yield* machine.advance("5 minutes")
    expect(actions(machine)).toEqual(["Deploy"])
  }),
)

it.effect("a run is not sent until its start is in history, so no stale save can hide it", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    const first = yield* machine.start()
    yield* schedule(first, "in 1m | Deploy")
    const buffer = yield* machine.read(PLAN)
    machine.scripts.disk = ({ path, writes }) => Effect.succeed(writes && path === HISTORY ? "ENOSPC" : undefined)
    yield* machine.advance("2 minutes")
    yield* first.kill
    machine.scripts.disk = undefined
    yield* machine.write(PLAN, buffer)
    yield* machine.start()
    expect(actions(machine)).toEqual(["Deploy"])
  }),
)

it.effect("nothing is sent early when the clock is set back during the last look at the plan", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    yield* schedule(yield* machine.start(), "in 1m | Deploy")
    const dueMs = machine.now() + 60_000
    machine.scripts.disk = ({ path }) => {
      if (path !== PLAN || machine.now() < dueMs) return Effect.undefined
      machine.scripts.disk = undefined
      return Effect.as(machine.setClock("2027-03-01T10:00:00Z"), undefined)
    }
    yield* machine.advance("5 minutes")
    expect(machine.deliveries.map(({ atMs }) => atMs)).toEqual([dueMs])
  }),
)

it.effect("a repeat that was moved back during a run comes to that slot again, and the plan comes to rest", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({ model: answerAfter(60) })
    const pi = yield* machine.start()
    let writes = 0
    machine.scripts.disk = ({ method }) => Effect.succeed(method === "swap" && ++writes > 50 ? "kill" : undefined)
    yield* schedule(pi, "every day 10:05 | Report")
    yield* machine.advance("310 seconds")
    yield* machine.setClock("2027-03-01T10:00:00Z")
    yield* schedule(pi, "10:02", { action: "change", index: 0 })
    yield* machine.advance("1 hour")
    expect([pi.isAlive(), machine.deliveries.length]).toEqual([true, 3])
  }),
)

it.effect("a typed line is given its number though the clock is set back in its quiet time", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    yield* machine.start()
    yield* machine.write(PLAN, "- [ ] 2027-03-01T09:30:00Z | Stretch\n")
    yield* machine.advance("1 second")
    yield* machine.setClock("2027-03-01T09:00:00Z")
    yield* machine.advance("31 minutes")
    expect(actions(machine)).toEqual(["Stretch"])
  }),
)

it.effect("a run whose start reaches history late gives way if the brake was reached meanwhile", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({ settings: { wakeup: { maxUnattendedRuns: 1 } } })
    const [first, second] = [yield* machine.start(), yield* machine.start()]
    yield* schedule(first, "every 60s | Late")
    yield* schedule(second, "every 61s | Prompt")
    let writes = 0
    machine.scripts.disk = (operation, pid) => {
      if (pid !== first.pid || operation.method !== "lock" || !operation.path.endsWith("history.lock"))
        return Effect.undefined
      // The first is for the claim, and the second for the start.
      if (++writes === 1) return Effect.undefined
      return writes === 2 ? Effect.succeed("EIO") : Effect.as(Effect.sleep("2 seconds"), undefined)
    }
    yield* machine.advance("5 minutes")
    expect(actions(machine)).toEqual(["Prompt"])
  }),
)

it.effect("a repeat that is cancelled during its turn stays so, though a stale save brings its claim back", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({
      model: (turn) => Effect.delay(turn.tool({ action: "done" }), "30 seconds"),
    })
    const pi = yield* machine.start()
    yield* schedule(pi, "every 1m | Poll")
    yield* machine.advance("61 seconds")
    const buffer = yield* machine.read(PLAN)
    yield* pi.command("/wakeup cancel 0")
    yield* machine.write(PLAN, buffer)
    yield* machine.advance("1 hour")
    expect(machine.deliveries).toHaveLength(1)
  }),
)

it.effect("a slot does not run again when an old buffer undoes a time that was typed during its run", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({ model: answerAfter(30) })
    const pi = yield* machine.start()
    yield* schedule(pi, "in 1m | Deploy")
    yield* machine.advance("70 seconds")
    const buffer = yield* machine.read(PLAN)
    yield* machine.write(PLAN, buffer.replace("T10:01:00Z", "T12:00:00Z"))
    yield* machine.advance("1 minute")
    yield* machine.write(PLAN, buffer)
    yield* machine.advance("10 minutes")
    expect(actions(machine)).toEqual(["Deploy"])
  }),
)

it.effect("a typed line that has run stays over when a formatter gives its number to a new line", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    yield* machine.start()
    yield* machine.write(PLAN, planOf(0, "1. [ ] in 40s | Once"))
    yield* machine.advance("2 minutes")
    yield* machine.write(PLAN, planOf(0, "0. [ ] in 40s | Once", "1. [ ] 2027-03-01T10:03:00Z | Another"))
    yield* machine.advance("5 minutes")
    expect(actions(machine)).toEqual(["Once", "Another"])
  }),
)

it.effect("a number that an editor loaded just before it was taken back does not go to another entry", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    const pi = yield* machine.start()
    const typed = planOf(0, "- [ ] 2027-03-01T10:30:00Z | Typed")
    yield* machine.write(PLAN, typed)
    let [swaps, buffer] = [0, ""]
    // A save lands just before the line is numbered, and the editor loads that number as the save is put back.
    machine.scripts.disk = Effect.fnUntraced(function* ({ method }) {
      if (method === "swap" && ++swaps === 1) yield* machine.write(PLAN, `${typed}A note\n`, "by rename")
      else if (method === "swap" && swaps === 2) buffer = yield* machine.read(PLAN)
      return undefined
    })
    yield* machine.advance("6 seconds")
    expect(buffer).toContain("0. [ ] 2027-03-01T10:30:00Z | Typed")
    yield* schedule(pi, "in 1h | Asked")
    yield* machine.write(PLAN, buffer)
    yield* machine.advance("2 hours")
    expect(actions(machine)).toEqual(["Typed", "Asked"])
  }),
)

it.effect("a running line that a formatter renumbered and the user edited stays over when its buffer is saved", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({ model: answerAfter(30) })
    const pi = yield* machine.start()
    yield* schedule(pi, "in 1m | Once")
    yield* machine.advance("70 seconds")
    const buffer = (yield* machine.read(PLAN)).replace(/^0(\. \[~.*)/m, "1$1\n   - late: 1d")
    yield* machine.advance("1 minute")
    yield* schedule(pi, "in 1h | Later")
    yield* machine.write(PLAN, buffer)
    yield* machine.advance("2 hours")
    expect(actions(machine)).toEqual(["Once", "Later"])
  }),
)

it.effect("an entry whose Pi died between history and the plan is put back, and is not added twice", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    const first = yield* machine.start()
    yield* schedule(first, "in 2h | Review")
    machine.scripts.disk = ({ method }) => Effect.succeed(method === "swap" ? "kill" : undefined)
    yield* Effect.exit(schedule(first, "in 1h | Deploy"))
    machine.scripts.disk = undefined
    const next = yield* machine.start({ session: first.session() })
    expect(yield* schedule(next, "in 1h | Deploy")).toContain("Already scheduled as #1")
    yield* machine.advance("3 hours")
    expect(actions(machine)).toEqual(["Deploy", "Review"])
  }),
)

it.effect.each([
  ["history", HISTORY],
  ["the plan", ".WAKEUP.md.rouse-tmp"],
])("a request that %s will not take changes nothing, then or later", ([, file]) =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    const pi = yield* machine.start()
    yield* schedule(pi, "in 1h | Review")
    for (const command of ["/wakeup in 1h | Deploy", "/wakeup cancel 0"]) {
      machine.scripts.disk = ({ path, writes }) => Effect.succeed(writes && path.endsWith(file!) ? "ENOSPC" : undefined)
      expect(yield* pi.command(command)).toContain("no space left")
      machine.scripts.disk = undefined
      yield* machine.advance("1 minute")
    }
    yield* machine.advance("2 hours")
    expect(actions(machine)).toEqual(["Review"])
  }),
)

it.effect("a stale save between two sessions ends neither a worker nor a command", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    const pi = yield* machine.start()
    let builds = 0
    machine.scripts.model = answerAfter(60)
    machine.scripts.shell = () => Effect.as(Effect.sleep(60_000 * ++builds), { exitCode: 0, output: "" })
    yield* pi.command("/wakeup --background now | Work")
    yield* pi.command("/wakeup --after build now | Look")
    yield* pi.closeSession
    yield* machine.write(PLAN, planOf(0))
    yield* machine.advance("5 seconds")
    yield* pi.openSession()
    yield* machine.advance("10 minutes")
    expect([actions(machine), builds]).toEqual([["Work", "Look"], 1])
  }),
)
