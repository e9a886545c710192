// Each folder here holds files as that release stored them. They are never rewritten, and must always open whole.
import { createHash } from "node:crypto"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { AGENT_DIR, HOME, makeHarness } from "../../src/testing/index.ts"
import { times } from "../wakeups/support.ts"

const STATE = `${HOME}/.local/state/pi/llmiterate/${createHash("sha256").update(`${HOME}/app`).digest("hex")}`
const PLACES = { "WAKEUP.md": AGENT_DIR, "wakeup-history.jsonl": AGENT_DIR, "state.json": STATE, "undo.json": STATE }

it.effect("what 0.1.0 stored opens whole", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({ now: "2027-03-01T10:05:40Z", settings: { llmiterate: { include: ["*.ts"] } } })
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
    const pi = yield* machine.start()
    expect(pi.screen.notices).toEqual(["Wake-ups: 1 paused. See /wakeup."])
    expect(yield* pi.command("/wakeup")).toContain("$8.00 of $10.00 spent")
    expect((yield* pi.command("/wakeup history")).match(/#\d \w+/g)).toEqual([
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
