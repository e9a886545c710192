// The folder of this name holds a ledger that says what each marker stood beside, and has an unclear one.
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { makeHarness } from "../../src/testing/index.ts"
import { restore } from "./support.ts"

it.effect("the ledger of 0.3.0 tells a marker that came back from one beside other code", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({ settings: { llmiterate: { include: ["*.ts"] } } })
    yield* restore(machine, "0.3.0-places", { "a.ts": "a()\n\nb()\n\nc()\n", "b.ts": "# LLM! unsure\n" })
    yield* machine.advance("1 minute")
    const pi = yield* machine.start()
    expect(yield* pi.command("/llmiterate why b.ts")).toContain("held: it may be in a string")

    const jobsAfter = Effect.fnUntraced(function* (text: string) {
      yield* machine.write("~/app/a.ts", text)
      yield* machine.advance("1 minute")
      return machine.deliveries.length
    })
    expect(yield* jobsAfter("a()\n\n// LLM! doc\nb()\n\nc()\n")).toBe(0)
    expect(yield* jobsAfter("a()\n\nb()\n\nc()\n")).toBe(0)
    expect(yield* jobsAfter("a()\n\nb()\n\n// LLM! doc\nc()\n")).toBe(1)
  }),
)
