// The folder of this name holds files in the format with ids and jobs. They are never rewritten, and must always open whole.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { HOME, makeHarness, PLAN } from "../../src/testing/index.ts"
import { restore } from "./support.ts"

it.effect("the checkpoint, the revisions and the jobs' folders of 0.3.0 open whole", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({
      now: "2027-03-01T10:05:00Z",
      seed: 2,
      settings: { llmiterate: { include: ["*.ts"] } },
      shell: () => Effect.succeed({ exitCode: 0, output: "one\ntwo\n" }),
    })
    yield* restore(machine, "0.3.0", { "a.ts": "did(open the window)\n" })
    const pi = yield* machine.start()
    expect(JSON.parse(yield* pi.command("/wakeup inbox --json")).runs).toMatchObject([
      { index: 0, needsYou: true, text: expect.stringMatching(/^(Some context\. ){30}Which key\?$/) },
      { index: 4, ending: "done", usd: 1, files: ["b.ts"] },
      { index: 1, text: "Two tests are slow." },
      { marker: "a.ts:1" },
    ])
    expect(pi.screen.errors).toEqual([])
    yield* pi.command("/llmiterate undo")
    expect(yield* machine.read("~/app/a.ts")).toBe("LLM open the window\n")

    // This buffer is from before #3 was paused.
    yield* machine.write(PLAN, readFileSync(join(import.meta.dirname, "0.3.0", "old-buffer.md")))
    yield* machine.advance("3 days")
    expect(machine.deliveries.map(({ text }) => text)).toEqual([
      expect.stringMatching(/#4\n[^]*cut off by a quit/),
      expect.stringMatching(/#2\n[^]*```\ntwo\n```/),
      expect.stringMatching(/#1\n[^]*Run 2 of 2[^]*Two tests are slow/),
    ])
  }),
)

it.effect("the proposals, the undo and the chain of 0.3.0 open whole", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({ now: "2027-03-01T10:05:00Z", seed: 2 })
    machine.git.repositories.set(`${HOME}/app`, { branch: "main" })
    yield* restore(machine, "0.3.0-proposals", { "a.txt": "A\nb\nc\n" })
    const pi = yield* machine.start()
    yield* machine.advance("2 hours")
    expect(machine.deliveries).toMatchObject([{ index: 3, text: expect.stringContaining("in a.txt, new.txt") }])
    expect(yield* pi.command("/wakeup keep 2")).toContain("Kept #2, along with #1")
    yield* pi.command("/wakeup undo 0")
    expect([yield* machine.read("~/app/a.txt"), yield* machine.read("~/app/new.txt")]).toEqual(["a\nb\nC\n", "newer\n"])
  }),
)
