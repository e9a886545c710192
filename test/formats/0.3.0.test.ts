// The folder of this name holds files as that release stored them. They are never rewritten, and must always open whole.
import { globSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { isRecord } from "../../src/domain/history/HistoryRecord.ts"
import type { Card } from "../../src/domain/View.ts"
import { makeState } from "../../src/layers/git/state.ts"
import {
  type Harness,
  type HarnessOptions,
  HISTORY,
  HOME,
  makeHarness,
  type Pi,
  PLAN,
} from "../../src/testing/index.ts"
import { RealMachine } from "../contracts/machines.ts"
import { drawn, restore } from "./support.ts"

const APP = `${HOME}/app`
const SAMPLES = join(import.meta.dirname, "0.3.0")

const sample = (path: string): string => readFileSync(join(SAMPLES, path), "utf8")

const linesOf = (path: string) =>
  sample(path)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))

const stored = Effect.fnUntraced(function* (
  name: string,
  sources: Record<string, string>,
  options: HarnessOptions = {},
) {
  // The samples came from the default seed, and no two Pis may have one id.
  const machine = yield* makeHarness({ now: "2027-03-01T10:05:00Z", seed: 2, ...options })
  yield* restore(machine, `0.3.0/${name}`, sources)
  return machine
})

const runsIn = (pi: Pi, list: "inbox" | "history") =>
  Effect.map(pi.command(`/wakeup ${list} --json`), (json) => JSON.parse(json).runs)

const deliveryOf = ({ deliveries }: Harness, index: number) => deliveries.find((one) => one.index === index)

const textsOf = (machine: Harness, ...files: Array<string>) =>
  Effect.forEach(files, (file) => machine.read(`${APP}/${file}`))

it("every record of 0.3.0 is understood, and the samples have each type that was new in it", () => {
  const files = globSync(["*/agent/wakeup-history.jsonl", "*/after-a-cut.jsonl"], { cwd: SAMPLES })
  const records = files.flatMap(linesOf)
  expect(records.filter((record) => !isRecord(record))).toEqual([])
  const added = ["revised", "deleted", "warmed", "worked", "changed", "decided", "finished", "forgotten", "kept"]
  expect(records.map(({ type }) => type)).toEqual(expect.arrayContaining(added))
})

describe.each([
  ["as it was written", "agent/wakeup-history.jsonl"],
  ["after a cut", "after-a-cut.jsonl"],
])("with the history of 0.3.0 %s", (_, history) => {
  const entries = Effect.gen(function* () {
    const outputs: Record<string, string> = {
      comments: "first\nsecond\nthird\nfourth\n",
      status: "build: failed\nlint: ok\n",
      page: "All new\n",
    }
    const shell = (command: string) => Effect.succeed({ exitCode: 0, output: outputs[command] ?? "" })
    const machine = yield* stored("entries", { "web/b.ts": "new\n", ".git/HEAD": "" }, { shell })
    yield* machine.write(HISTORY, sample(`entries/${history}`))
    const repository = { branch: "main", history: ["a1b2c3d4e5f60718"], origin: "https://example.com/app.git" }
    machine.git.repositories.set(APP, repository)
    machine.system.resources.set("review", "Review $1 closely")
    return machine
  })

  const proposals = Effect.gen(function* () {
    const machine = yield* stored("proposals", { "a.txt": "A\nb\nc\n" })
    yield* machine.write(HISTORY, sample(`proposals/${history}`))
    const commits = { main: { "AGENTS.md": "", "a.txt": "a\nb\nc\n" }, next: { "AGENTS.md": "", "a.txt": "next\n" } }
    machine.git.repositories.set(APP, { branch: "main", commits })
    return machine
  })

  it.effect("the inbox, the spending and what a job changed in the checkout open whole", () =>
    Effect.gen(function* () {
      const machine = yield* entries
      machine.scripts.model = () => Effect.never
      const pi = yield* machine.start()
      expect(pi.screen.errors).toEqual([])
      // $0.50 for #1, $1 for the try of #10, and $0.05 for warming the cache.
      expect(yield* pi.command("/wakeup")).toContain("$1.55 of $10.00 spent")
      expect((yield* runsIn(pi, "inbox"))[0]).toMatchObject({
        index: 1,
        needsYou: true,
        files: ["web/b.ts"],
        text: expect.stringMatching(/^(Some context\. ){30}\n\nWhich key\?$/),
      })
      // #0 was forgotten.
      expect(yield* runsIn(pi, "history")).not.toContainEqual(expect.objectContaining({ index: 0 }))
      yield* pi.command("/wakeup undo 1")
      expect(yield* textsOf(machine, "web/b.ts")).toEqual(["old\n"])
    }),
  )

  it.effect("the entries go on where they were, also after an old buffer is saved", () =>
    Effect.gen(function* () {
      const machine = yield* entries
      yield* machine.start()
      // This buffer is from before #7 was paused, #10 was added, and #4 ran.
      yield* machine.write(PLAN, sample("entries/old-buffer.md"))
      yield* machine.advance("3 days")
      expect(machine.deliveries.map(({ index = -1 }) => index).sort((a, b) => a - b)).toEqual([2, 4, 5, 6, 9, 10])
      expect(deliveryOf(machine, 2)?.text).toMatch(/Run 2 of 2[^]*Two tests are slow/)
      expect(deliveryOf(machine, 10)).toMatchObject({ cwd: APP, text: expect.stringContaining("cut off by a quit") })
      expect(deliveryOf(machine, 9)).toMatchObject({
        cwd: `${APP}/web`,
        text: expect.stringContaining("Review b.ts closely"),
      })
    }),
  )

  it.effect("each watch knows what has changed, and what it had seen earlier", () =>
    Effect.gen(function* () {
      const machine = yield* entries
      yield* machine.start()
      yield* machine.advance("1 hour")
      expect(deliveryOf(machine, 5)?.text).toContain("- build: running\n+ build: failed\n")
      expect(deliveryOf(machine, 6)?.text).toMatch(/changed too much for a diff[^]*All new/)
      expect(deliveryOf(machine, 4)?.text.match(/^\+ .*/gm)).toEqual(["+ fourth"])
    }),
  )

  it.effect("a budget counts the try before the quit", () =>
    Effect.gen(function* () {
      const machine = yield* entries
      machine.scripts.model = ({ index, spend }) => (index === 10 ? Effect.forever(spend(1)) : Effect.succeed("Done."))
      yield* machine.start()
      yield* machine.advance("1 minute")
      expect(yield* machine.read(PLAN)).toContain("it cost $3.00, and its budget is $2.50")
    }),
  )

  it.effect("an entry knows that its template has gone", () =>
    Effect.gen(function* () {
      const machine = yield* entries
      machine.system.resources.clear()
      const pi = yield* machine.start()
      yield* machine.advance("5 hours")
      expect(deliveryOf(machine, 9)).toBeUndefined()
      expect(yield* pi.command("/wakeup check")).toContain("its template /review has gone")
    }),
  )

  it.effect("an entry knows that its folder holds another repository", () =>
    Effect.gen(function* () {
      const machine = yield* entries
      const other = { branch: "main", history: ["ffffffffffffffff"], origin: "https://example.com/other.git" }
      machine.git.repositories.set(APP, other)
      const pi = yield* machine.start()
      yield* machine.advance("5 hours")
      expect(deliveryOf(machine, 9)).toBeUndefined()
      expect(yield* pi.command("/wakeup check")).toContain("waits for its repository")
    }),
  )

  it.effect("proposals that were open, kept and discarded can still be decided", () =>
    Effect.gen(function* () {
      const machine = yield* proposals
      const pi = yield* machine.start()
      expect(pi.screen.errors).toEqual([])
      expect(yield* pi.command("/wakeup inbox")).toContain("2 to review")
      expect(yield* pi.command("/wakeup keep 2")).toContain("Kept #2, along with #1")
      yield* pi.command("/wakeup undo 0")
      yield* pi.command("/wakeup keep 3")
      expect(yield* textsOf(machine, "a.txt", "new.txt", "spare.txt")).toEqual(["a\nb\nC\n", "newer\n", "spare\n"])
    }),
  )

  it.effect("a reply goes on with its job, and a chain runs in order from its branch", () =>
    Effect.gen(function* () {
      const machine = yield* proposals
      const read = (path: string) => Effect.orDie(machine.fs.readFileString(path))
      const found = new Map<number | undefined, string>()
      machine.scripts.model = Effect.fnUntraced(function* ({ index, cwd, lane }) {
        found.set(index, yield* read(index === 7 ? lane!.conversation : `${cwd}/a.txt`))
        return "Done."
      })
      yield* machine.start()
      yield* machine.advance("2 hours")
      expect([...found.keys()]).toEqual([7, 5, 6])
      expect(found.get(7)).toContain("Which key?")
      expect(found.get(5)).toBe("next\n")
      expect(deliveryOf(machine, 6)?.text).toContain("It follows #5")
    }),
  )
})

describe("what 0.3.0 stored of markers", () => {
  const markers = Effect.gen(function* () {
    const sources = {
      "a.ts": "a()\n\nb()\n\nc()\n",
      "b.ts": "# LLM! unsure\n",
      "c.ts": "tidied()\n",
      "d.ts": "// LLM! greet\n",
    }
    const machine = yield* stored("markers", sources, { settings: { llmiterate: { include: ["*.ts"] } } })
    machine.git.repositories.set(APP, { branch: "main" })
    yield* machine.advance("1 minute")
    return { machine, pi: yield* machine.start() }
  })

  it.effect("tells a marker that came back from one beside other code", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* markers
      expect(pi.screen.errors).toEqual([])
      expect(yield* pi.command("/llmiterate why b.ts")).toContain("held: it may be in a string")
      expect(yield* pi.command("/llmiterate why d.ts")).toContain("held: its job was undone")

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

  it.effect("redoes a job, and brings a deleted file back on the job's own branch", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* markers
      yield* pi.command("/llmiterate redo")
      expect(yield* textsOf(machine, "d.ts")).toEqual(["hello()\n"])

      machine.git.repositories.set(APP, { branch: "other" })
      yield* machine.write("~/app/c.ts", "// LLM! tidy\n")
      yield* machine.write("~/app/dead.ts", "dead\n")
      expect(yield* pi.command("/llmiterate undo c.ts:1")).toContain("ran on the branch main")

      machine.git.repositories.set(APP, { branch: "main" })
      yield* machine.write("~/app/c.ts", "tidied()\n")
      yield* machine.files((fs) => fs.remove(`${APP}/dead.ts`))
      yield* pi.command("/llmiterate undo c.ts:1")
      expect(yield* textsOf(machine, "c.ts", "dead.ts")).toEqual(["// LLM! tidy\n", "dead\n"])
    }),
  )
})

// These come from real Pi and git, since the harness makes no branches and stores its copies in a form of its own.
describe("what 0.3.0 stored with real git", () => {
  it.effect("has the branch that a job was kept as, and a proposal to keep", () =>
    Effect.gen(function* () {
      const machine = yield* stored("real-git", {}, { now: "2027-01-02T15:00:00Z" })
      yield* machine.write("~/shop/AGENTS.md", "")
      machine.git.repositories.set(`${HOME}/shop`, { branch: "main", history: ["473e503be5d9aa8e"] })
      const pi = yield* machine.start({ cwd: "~/shop" })
      expect(pi.screen.errors).toEqual([])
      expect(yield* pi.command("/wakeup history")).toContain("#4 kept as rouse/4-write-tests-for-the-new")
      expect(yield* pi.command("/wakeup keep 11")).toContain("Kept #11: slow.txt")
      expect(yield* machine.read("~/shop/slow.txt")).toBe("a\n")
    }),
  )

  it.effect("has the trees of a job's copy", () =>
    Effect.gen(function* () {
      const folder = "real-git/agent/wakeup/jobs/17927-dvaizm8h.1/git"
      const { load } = yield* makeState
      expect(yield* load(join(SAMPLES, folder))).toEqual(JSON.parse(sample(`${folder}/state.json`)))
    }).pipe(Effect.provide(RealMachine)),
  )
})

it("the cards of 0.3.0 are drawn whole, and a long one folds to its gist", () => {
  const cards: Array<Card> = linesOf("cards.jsonl")
  for (const card of cards) {
    const lines = card.lines?.map((line) => line.map((span) => (typeof span === "string" ? span : span.text)).join(""))
    const parts = [card.title, card.text, card.diff, ...(lines ?? []), ...card.facts].join("\n").split("\n")
    for (const part of parts) expect(drawn(card, { expanded: true, width: 500 })).toContain(part.trim())
  }

  const folded = (title: string): string =>
    drawn(
      cards.find((card) => card.title.includes(title))!,
      { expanded: false, width: 40 },
    )
  expect(folded("Pick a key")).toContain("Which key?")
  expect(folded("Pick a key")).not.toContain("Some context.")
  // This line is too long for the width, and is one of those that wrap.
  expect(folded("While you were away")).toMatch(/#2 to review.*\n.*on main/)
})
