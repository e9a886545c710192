// What a later version writes beside this one is passed over, and neither raises a limit nor sends anything twice.
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { AGENT_DIR, HISTORY, makeHarness } from "../../src/testing/index.ts"
import { answerAfter, notices, schedule } from "../wakeups/support.ts"

it.effect("records of an unknown type, ending or version are no damage, and what they cost counts", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    const atMs = machine.now()
    const run = { index: 7, slotMs: atMs, throughMs: atMs, title: "Later", mark: 1, repeat: false, atMs }
    const records = [
      { v: 1, type: "notified", atMs },
      { v: 1, type: "started", ...run, run: "9-new.1", lane: { kind: "cloud" } },
      { v: 1, type: "ended", ...run, run: "9-new.1", ending: "postponed", usd: 6 },
      { v: 2, type: "spent", atMs, run: "9-new.2", usd: 5 },
    ]
    yield* machine.write(HISTORY, records.map((record) => `${JSON.stringify(record)}\n`).join(""))
    const pi = yield* machine.start()
    yield* schedule(pi, "now | Look")
    expect([machine.deliveries, notices(pi)]).toEqual([[], expect.stringMatching(/^[^\n]*\$11\.00 in 24 h[^\n]*$/)])
  }),
)

it.effect("a Pi that holds its lock is alive, whatever its file says", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({ model: answerAfter(600) })
    const [newer, ours] = [yield* machine.start(), yield* machine.start()]
    yield* schedule(newer, "now | Once")
    const folder = `${AGENT_DIR}/wakeup/peers`
    const names = yield* machine.files((fs) => fs.readDirectory(folder))
    const file = names.find((name) => name.startsWith(`${newer.pid}-`) && name.endsWith(".json"))
    yield* machine.write(`${folder}/${file}`, `{"v": 2, "delivers": ["chat"]}`, "by rename")
    yield* machine.advance("5 minutes")
    expect([machine.deliveries.length, yield* ours.command("/wakeup check")]).toEqual([
      1,
      expect.stringContaining(`running in pid ${newer.pid}`),
    ])
  }),
)
