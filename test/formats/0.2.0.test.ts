// The folder of this name holds files as that release stored them. They are never rewritten, and must always open whole.
import { createHash } from "node:crypto"
import { globSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { stripVTControlCharacters } from "node:util"
import { initTheme, type Theme } from "@earendil-works/pi-coding-agent"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import type { Card } from "../../src/domain/View.ts"
import { drawCard } from "../../src/pi/render.ts"
import { AGENT_DIR, HOME, makeHarness } from "../../src/testing/index.ts"
import { times } from "../wakeups/support.ts"

const SAMPLES = join(import.meta.dirname, "0.2.0")
const STATE = `${HOME}/.local/state/pi/llmiterate/${createHash("sha256").update(`${HOME}/app`).digest("hex")}`
const SOURCES = { "a.ts": "did(open the window)\n", "b.ts": "LLM was here first\n", "c.ts": "did(close the door)\n" }

const restored = Effect.gen(function* () {
  const machine = yield* makeHarness({
    now: "2027-03-01T10:05:00Z",
    // The samples came from the default seed, and no two Pis may have one id.
    seed: 2,
    settings: { llmiterate: { include: ["*.ts"] } },
    shell: () => Effect.succeed({ exitCode: 0, output: "first comment\nsecond comment\n" }),
  })
  for (const [folder, place] of Object.entries({ agent: AGENT_DIR, project: STATE }))
    for (const file of globSync("**/*.*", { cwd: join(SAMPLES, folder) }))
      yield* machine.write(`${place}/${file.replaceAll("\\", "/")}`, readFileSync(join(SAMPLES, folder, file)))
  for (const [name, text] of Object.entries({ "AGENTS.md": "", ...SOURCES }))
    yield* machine.write(`~/app/${name}`, text)
  return { machine, pi: yield* machine.start() }
})

it.effect("the inbox, the spending, the ledger and undo of 0.2.0 open whole", () =>
  Effect.gen(function* () {
    const { machine, pi } = yield* restored
    expect(pi.screen.errors).toEqual([])
    expect(yield* pi.command("/wakeup")).toContain("$6.00 of $10.00 spent")
    const { runs } = JSON.parse(yield* pi.command("/wakeup inbox --json"))
    expect(runs.slice(0, 2)).toMatchObject([
      { index: 0, needsYou: true, text: "Which key?" },
      { marker: "c.ts:1", ending: "failed" },
    ])
    expect(yield* pi.command("/llmiterate why b.ts")).toContain("held: it was there before watching began")
    yield* pi.command("/llmiterate undo a.ts:1")
    yield* pi.command("/llmiterate undo")
    expect([yield* machine.read("~/app/a.ts"), yield* machine.read("~/app/c.ts")]).toEqual([
      "LLM open the window\n",
      "LLM close the door\n",
    ])
  }),
)

it.effect("the entries of 0.2.0 go on from where their waits, their provider and their pause had left them", () =>
  Effect.gen(function* () {
    const { machine } = yield* restored
    yield* machine.advance("10 days")
    expect(machine.deliveries.map(({ text }, n) => `${times(machine)[n]?.slice(5, 16)} ${text}`)).toEqual([
      expect.stringMatching(/^03-01T10:05 .*#2\n[^]*cut off/),
      expect.stringMatching(/^03-01T11:01 .*#1\n[^]*```\nsecond comment\n```/),
      expect.stringMatching(/^03-01T13:01 .*#3\n/),
      expect.stringMatching(/^03-02T10:01 .*#4\n[^]*Two tests are slow/),
      expect.stringMatching(/^03-10T09:00 .*#5\nTidy \*\.js and \*\.css\n/),
    ])
  }),
)

it("the cards of 0.2.0 are drawn whole, and so is the path that those of 0.1.0 had", () => {
  initTheme("dark")
  const plain = (...args: Array<string>) => args.at(-1)!
  const theme = { fg: plain, bg: plain, bold: plain } as unknown as Theme
  for (const line of readFileSync(join(SAMPLES, "cards.jsonl"), "utf8").trim().split("\n")) {
    const card: Card = { ...JSON.parse(line), sessionFile: "~/sessions/old.jsonl" }
    const rows = drawCard(card, "markdown", { expanded: true, keyText: plain }, theme).render(120)
    for (const part of [card.title, card.text, card.diff, card.sessionFile, ...card.facts].join("\n").split("\n"))
      expect(stripVTControlCharacters(rows.join("\n"))).toContain(part)
  }
})
