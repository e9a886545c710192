// The folder of this name holds files as that release stored them. They are never rewritten, and must always open whole.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { AGENT_DIR, makeHarness } from "../../src/testing/index.ts"
import { times } from "../wakeups/support.ts"
import { STATE } from "./support.ts"

const PLACES = { "WAKEUP.md": AGENT_DIR, "wakeup-history.jsonl": AGENT_DIR, "state.json": STATE, "undo.json": STATE }

const restored = Effect.fnUntraced(function* (wakeup: object = {}) {
  const machine = yield* makeHarness({
    now: "2027-03-01T10:05:40Z",
    settings: { llmiterate: { include: ["*.ts"] }, wakeup },
  })
  for (const [name, folder] of Object.entries(PLACES)) {
    yield* machine.write(`${folder}/${name}`, readFileSync(join(import.meta.dirname, "0.1.0", name)))
  }
  for (const [name, text] of Object.entries({
    "AGENTS.md": "",
    "a.ts": "opened()\n",
    "b.ts": "LLM was here first\n",
  })) {
    yield* machine.write(`~/app/${name}`, text)
  }
  return machine
})

it.effect("what 0.1.0 stored opens whole", () =>
  Effect.gen(function* () {
    const machine = yield* restored()
    const pi = yield* machine.start()
    expect(pi.screen.notices).toEqual([
      expect.stringContaining("still work in your checkout: #0."),
      "Wake-ups: 1 paused. See /wakeup.",
    ])
    expect(yield* pi.command("/wakeup")).toContain("$8.00 of $10.00 spent")
    expect(yield* pi.command("/wakeup inbox")).toContain("Nothing new")
    expect((yield* pi.command("/wakeup history")).match(/(#\d|marker) \w+/g)).toEqual([
      "marker done",
      "#1 failed",
      "#0 done",
      "#4 done",
      "#2 cancelled",
    ])
    expect(yield* pi.command("/llmiterate why b.ts")).toContain("held: it was there before watching began")
    yield* pi.command("/llmiterate undo")
    expect(yield* machine.read("~/app/a.ts")).toBe("LLM open the window\n")

    yield* machine.advance("9 days")
    expect(times(machine)).toEqual(["2027-03-01T10:06:01Z", "2027-03-02T10:05:00Z", "2027-03-03T10:05:00Z"])
    expect(machine.deliveries[2]).toMatchObject({
      kind: "background",
      model: "scripted/cheap",
      text: expect.stringMatching(/in two lines[^]*Run 3 of 3/),
    })
  }),
)

it.effect.each([
  ["wake-ups' spending", { maxDailyUsd: 8 }, "maxDailyUsd"],
  ["markers' count", { maxUnattendedRuns: 1 }, "maxUnattendedRuns"],
  ["markers' spending", { maxDailyUsd: 11 }, "maxDailyUsd"],
] as const)("the brake of 0.1.0 on the %s stays on, through restarts, and counts nothing twice", ([, wakeup, limit]) =>
  Effect.gen(function* () {
    const machine = yield* restored(wakeup)
    const ledger = (yield* machine.read(`${STATE}/state.json`)).replace(
      `"usd":0`,
      `"usd":${"maxDailyUsd" in wakeup ? wakeup.maxDailyUsd - 8 : 0}`,
    )
    for (const _ of [1, 2]) {
      yield* machine.write(`${STATE}/state.json`, ledger)
      yield* (yield* machine.start()).quit
    }
    const pi = yield* machine.start()
    yield* machine.write("~/app/c.ts", "LLM go\n")
    yield* machine.advance("5 seconds")
    expect(pi.footer("llmiterate")).toContain(`1 queued · held: ${limit}`)
    expect(yield* pi.command("/wakeup")).toContain(`$${"maxDailyUsd" in wakeup ? wakeup.maxDailyUsd : 8}.00 of`)
    yield* pi.command("/wakeup resume")
    expect(machine.deliveries).toMatchObject([{ kind: "marker" }])
  }),
)
