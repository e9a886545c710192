// The folder of this name holds files as that release stored them. They are never rewritten, and must always open whole.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import type { Card } from "../../src/domain/View.ts"
import { type Harness, HISTORY, HOME, makeHarness, PLAN } from "../../src/testing/index.ts"
import { readPlan, times } from "../wakeups/support.ts"
import { drawn, restore } from "./support.ts"

const SAMPLES = join(import.meta.dirname, "0.2.0")
const SOURCES = { "a.ts": "did(open the window)\n", "b.ts": "LLM was here first\n", "c.ts": "did(close the door)\n" }

const stored = Effect.gen(function* () {
  const machine = yield* makeHarness({
    now: "2027-03-01T10:05:00Z",
    // The samples came from the default seed, and no two Pis may have one id.
    seed: 2,
    settings: { llmiterate: { include: ["*.ts"] } },
    shell: () => Effect.succeed({ exitCode: 0, output: "first comment\nsecond comment\n" }),
  })
  yield* restore(machine, "0.2.0", SOURCES)
  return machine
})

const restored = Effect.gen(function* () {
  const machine = yield* stored
  return { machine, pi: yield* machine.start() }
})

const sentIn = ({ deliveries }: Harness) => deliveries.map(({ index }) => index)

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

it.effect("a kill before any write of the upgrade loses nothing, and sends nothing twice", () =>
  Effect.gen(function* () {
    const outcomeAfter = Effect.fnUntraced(function* (writes: number) {
      const machine = yield* stored
      let left = writes
      // The runs that are due must not begin, or the kill would cut off one of those and not the upgrade.
      yield* machine.setClock("2027-03-01T10:01:00Z")
      machine.scripts.disk = (operation) => Effect.sync(() => (operation.writes && left-- === 0 ? "kill" : undefined))
      const first = yield* machine.start()
      yield* machine.advance("1 second")
      machine.scripts.disk = undefined
      const wasKilled = !first.isAlive()
      yield* first.quit
      yield* machine.setClock("2027-03-01T10:05:00Z")
      const pi = yield* machine.start()
      const upgraded = [yield* pi.command("/wakeup inbox --json"), yield* readPlan(machine), pi.screen.errors]
      yield* machine.advance("10 days")
      return { wasKilled, facts: [JSON.parse(String(upgraded[0])).runs.length, ...upgraded.slice(1), sentIn(machine)] }
    }, Effect.scoped)

    const whole = yield* outcomeAfter(Infinity)
    expect(whole.facts.at(-1)).toEqual([2, 1, 3, 4, 5])
    let writes = 0
    for (let cut = yield* outcomeAfter(0); cut.wasKilled; cut = yield* outcomeAfter(++writes))
      expect(cut.facts, `killed before write ${writes}`).toEqual(whole.facts)
    expect(writes).toBeGreaterThan(10)
  }),
)

it.effect.each([
  ["with its header", (plan: string) => plan],
  ["without a header", (plan: string) => plan.slice(plan.indexOf("1. [ ]"), plan.lastIndexOf("---"))],
] as const)("a buffer of 0.2.0 %s, saved long after the upgrade, undoes nothing that happened since", ([, shape]) =>
  Effect.gen(function* () {
    const machine = yield* stored
    const buffer = shape(yield* machine.read(PLAN))
    yield* machine.write(PLAN, buffer)
    const pi = yield* machine.start()
    yield* machine.advance("2 hours")
    yield* pi.command("/wakeup pause 4")
    yield* pi.command("/wakeup cancel 3")
    yield* machine.write(PLAN, buffer.replace("Time the tests\n", "Time the tests\n   A note\n"))
    yield* machine.advance("10 days")
    expect(sentIn(machine)).toEqual([2, 1, 5])
    expect(yield* readPlan(machine)).toMatch(/4\. \[ \] .*Time the tests\n[^]*A note/)
  }),
)

it.effect("a history that 0.2.0 has cut keeps its brake, its inbox, what its watch has seen, and 20 undos", () =>
  Effect.gen(function* () {
    const numbers = Array.from({ length: 20 }, (_, n) => n)
    const machine = yield* makeHarness({
      now: "2027-03-01T11:05:00Z",
      seed: 2,
      settings: { llmiterate: { include: ["*.ts"] } },
      shell: () => Effect.succeed({ exitCode: 0, output: "one\ntwo\n" }),
    })
    yield* restore(
      machine,
      "0.2.0/after-a-cut",
      Object.fromEntries(numbers.map((n) => [`f${n}.ts`, `did(job ${n})\n`])),
    )
    const pi = yield* machine.start()
    yield* machine.advance("3 hours")
    expect([pi.footer(), pi.screen.errors]).toEqual([expect.stringContaining("held: maxDailyUsd"), []])
    expect(JSON.parse(yield* pi.command("/wakeup inbox --json")).runs).toMatchObject([
      { index: 0, needsYou: true, text: "Which key?" },
      { index: 1, text: "Two tests are slow." },
    ])
    for (const n of numbers.toReversed()) {
      yield* pi.command("/llmiterate undo")
      expect(yield* machine.read(`~/app/f${n}.ts`)).toBe(`LLM job ${n}\n`)
    }

    yield* pi.command("/wakeup resume")
    yield* machine.advance("1 day")
    expect(sentIn(machine)).toEqual([4, 1])
    expect(machine.deliveries[1]!.text).toContain("Two tests are slow.")
  }),
)

it.effect("a file that a failed run of 0.2.0 changed stays in the inbox, though its retry has nothing to do", () =>
  Effect.gen(function* () {
    const machine = yield* stored
    const history = yield* machine.read(HISTORY)
    const failed = `"ending":"failed","responded":true,"files":["a.ts"],"diff":"+1 one","unseen":true`
    yield* machine.write(HISTORY, history.replace(`"ending":"delayed"`, failed).replace(`"responded":false`, `"x":0`))
    machine.scripts.model = () => Effect.succeed("NO_REPLY")
    const pi = yield* machine.start()
    yield* machine.advance("4 hours")
    const { runs } = JSON.parse(yield* pi.command("/wakeup inbox --json"))
    expect(runs).toContainEqual(expect.objectContaining({ index: 3, ending: "done", files: ["a.ts"] }))
  }),
)

it("the cards of 0.2.0 are drawn whole, and so is the path that those of 0.1.0 had", () => {
  for (const line of readFileSync(join(SAMPLES, "cards.jsonl"), "utf8").trim().split("\n")) {
    const card: Card = { ...JSON.parse(line), sessionFile: "~/sessions/old.jsonl" }
    const rows = drawn(card, { expanded: true, width: 120 })
    for (const part of [card.title, card.text, card.diff, card.sessionFile, ...card.facts].join("\n").split("\n"))
      expect(rows).toContain(part)
  }
})

it.effect(
  "a background entry of 0.2.0 still works in the checkout, also after an old buffer, until the user moves it",
  () =>
    Effect.gen(function* () {
      const machine = yield* stored
      machine.git.repositories.set(`${HOME}/app`, { branch: "main" })
      const buffer = yield* machine.read(PLAN)
      const pi = yield* machine.start()
      yield* machine.write(PLAN, buffer)
      yield* machine.advance("10 seconds")
      const notices = pi.screen.notices.filter((text) => text.includes("still work in your checkout"))
      expect(notices).toEqual([expect.stringContaining("#3, #4. To move one to a copy: /wakeup #3 --background")])
      yield* pi.command("/wakeup run 4")
      expect(yield* pi.command("/wakeup #4 --background")).toContain("It works in a copy of the branch main")
      yield* pi.command("/wakeup run 4")
      expect(machine.deliveries.flatMap(({ index, cwd }) => (index === 4 ? [cwd] : []))).toEqual([
        `${HOME}/app`,
        expect.stringContaining("/wakeup/copies/"),
      ])
    }),
)
