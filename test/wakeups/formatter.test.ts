// The plan is saved through real Prettier, which rewrites emphasis, evens out spaces and renumbers lists.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Random } from "effect"
import { format } from "prettier"
import type { Entry } from "../../src/domain/plan/Entry.ts"
import { parsePlan, printPlan } from "../../src/domain/plan/Plan.ts"
import { WAIT_KINDS } from "../../src/domain/plan/Wait.ts"
import { type Harness, HISTORY, makeHarness, PLAN } from "../../src/testing/index.ts"
import { answerAfter, planOf, putEntries, schedule } from "./support.ts"

const moment = { nowMs: 0, zone: () => "UTC" }
const pretty = (text: string) => Effect.promise(() => format(text, { parser: "markdown" }))

const without = (text: string, indexes: ReadonlyArray<number>) =>
  indexes.reduce((rest, index) => rest.replace(new RegExp(`^${index}\\. .*\\n( .*\\n)*`, "m"), ""), text)

/** Saves the plan, or an older buffer of it, through Prettier with these entries deleted first. */
const save = Effect.fnUntraced(function* (machine: Harness, deleted: ReadonlyArray<number> = [], buffer?: string) {
  yield* machine.write(PLAN, yield* pretty(without(buffer ?? (yield* machine.read(PLAN)), deleted)))
  yield* machine.advance("6 seconds")
})

const openIn = (machine: Harness) => Effect.map(machine.read(PLAN), (text) => parsePlan(text, moment).open)
const listed = (machine: Harness) =>
  Effect.map(openIn(machine), (open) => open.map(({ index, action }) => `${index} ${action}`))
const ran = ({ deliveries }: Harness) => deliveries.map(({ index, text }) => `${index} ${text.split("\n")[1]}`)

const started = Effect.fnUntraced(function* (...inputs: Array<string>) {
  const machine = yield* makeHarness()
  const pi = yield* machine.start()
  for (const input of inputs) yield* schedule(pi, input)
  return { machine, pi }
})

describe("text", () => {
  it.effect("is written as code where Markdown would rewrite it, and only there", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* started("1h | Run `npm test` in my_app", "*/5 * * * * | Delete *.js and *.css")
      yield* schedule(pi, "1h | Look", { if: "ls out/*.js out/*.css" })
      yield* schedule(pi, "1h | Steps:\n* one\n\n\n  two", { if: "test `date +%u` = `cat day`" })
      const before = yield* openIn(machine)
      yield* save(machine)
      expect(yield* openIn(machine)).toEqual(before)
      for (const line of [
        "| Run `npm test` in my_app\n",
        "| `Delete *.js and *.css`\n   - every: `*/5 * * * *`\n",
        "- if: `ls out/*.js out/*.css`\n",
        "- if: `` test `date +%u` = `cat day` ``\n",
      ])
        expect(yield* machine.read(PLAN)).toContain(line)
    }),
  )

  it.effect("that was typed bare is protected when its entry is next written", () =>
    Effect.gen(function* () {
      const { machine } = yield* started()
      yield* machine.write(PLAN, planOf(10, "- [ ] 1h | a *b*\n  > * c\n  - if: ls a/*.js a/*.css"))
      yield* machine.advance("6 seconds")
      yield* save(machine)
      expect(yield* openIn(machine)).toMatchObject([{ action: "a *b*\n* c", wait: { command: "ls a/*.js a/*.css" } }])
    }),
  )

  it.effect("that 0.1.0 indented too little for its number stays with its entry", () =>
    Effect.gen(function* () {
      const plan = planOf(11, "10. [ ] 2027-03-02T10:00:00Z | `a`", "   > b", "   - every: 1h", "   - if: false")
      const { open } = parsePlan(yield* pretty(plan), moment)
      expect(open).toMatchObject([{ action: "`a`\nb", rule: { text: "1h" }, wait: { command: "false" } }])
    }),
  )
})

describe("a renumbered list", () => {
  it.effect.each([
    ["routines", ["9:00 | a", "9:00 | b", "9:00 | c"], ["0 a", "2 c"]],
    ["identical actions", ["7:00 | a", "8:00 | a", "9:00 | a"], ["0 a", "2 a"]],
  ] as const)("does not close the entry that lands on a cancelled one's number: %s", ([, inputs, expected]) =>
    Effect.gen(function* () {
      const { machine, pi } = yield* started(...inputs.map((input) => `every day ${input}`))
      yield* pi.command("/wakeup cancel 1")
      yield* save(machine, [1])
      yield* machine.advance("1 day")
      expect([yield* listed(machine), ran(machine)]).toEqual([expected, expected])
    }),
  )

  it.effect("tells an entry from a cancelled one that said the very same", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* started("2d | a", "every day 9:00 | b")
      yield* pi.command("/wakeup cancel 1")
      yield* schedule(pi, "every day 9:00 | b")
      yield* save(machine, [1])
      expect(yield* listed(machine)).toEqual(["0 a", "2 b"])
    }),
  )

  it.effect.each([
    [[], ["3 a", "7 a", "8 a", "12 b"]],
    [[3], ["7 a", "8 a", "12 b"]],
    [
      [7, 8],
      ["3 a", "12 b"],
    ],
  ] as const)("gives entries typed in the stored form their numbers, less %j", ([deleted, expected]) =>
    Effect.gen(function* () {
      const { machine } = yield* started()
      const lines = ["3. [ ] T | a", "7. [ ] T | a", "8. [ ] T | a", "12. [ ] T | b"]
      yield* machine.write(PLAN, planOf(13, ...lines.map((line) => line.replace("T", "2027-04-01T00:00:00Z"))))
      yield* machine.advance("6 seconds")
      yield* save(machine, deleted)
      expect(yield* listed(machine)).toEqual(expected)
    }),
  )

  it.effect.each(["3. [ ] in 1h | new", "3. [ ] 2027-03-02T09:00:00Z | new\n   - every: day 9:00\n   - zone: UTC"])(
    "gives a new number to a new line, however often its buffer is saved: %j",
    (line) =>
      Effect.gen(function* () {
        const { machine, pi } = yield* started("2d | a", "2d | b", "every day 9:00 | c")
        yield* pi.command("/wakeup cancel 2")
        const buffer = (yield* machine.read(PLAN)).replace(/\n---\n$/, `${line}\n$&`)
        for (const _ of [1, 2]) {
          yield* save(machine, [2], buffer)
          yield* machine.advance("12 hours")
        }
        expect(ran(machine)).toEqual(["3 new"])
      }),
  )

  it.effect("keeps the number of an entry that was reworded or moved in the same save", () =>
    Effect.gen(function* () {
      const { machine } = yield* started("1h | a", "2h | b", "3h | c", "4h | d")
      yield* save(machine, [1], (yield* machine.read(PLAN)).replace("| c", "| see").replace("T14:", "T15:"))
      expect(yield* listed(machine)).toEqual(["0 a", "2 see", "3 d"])
    }),
  )

  it.effect("in an old buffer runs nothing twice, and loses nothing", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* started("1h | a", "1h | b", "1m | c", "2h | d")
      const buffer = yield* machine.read(PLAN)
      yield* schedule(pi, "3h | e")
      yield* machine.advance("2 minutes")
      yield* save(machine, [1], buffer)
      yield* machine.advance("1 day")
      expect(ran(machine)).toEqual(["2 c", "0 a", "3 d", "4 e"])
    }),
  )

  it.effect.each(["in 1m", "2027-03-01T10:01:00Z"])(
    "in an old buffer does not run a line typed with %s again",
    (when) =>
      Effect.gen(function* () {
        const { machine } = yield* started("2d | a", "2d | b")
        const buffer = (yield* machine.read(PLAN)).replace(/\n---\n$/, `2. [ ] ${when} | c\n$&`)
        for (const deleted of [[], [1]]) {
          yield* save(machine, deleted, buffer)
          yield* machine.advance("5 minutes")
        }
        expect([ran(machine), yield* listed(machine)]).toEqual([["2 c"], ["0 a"]])
      }),
  )

  it.effect("in an old buffer does not revive a cancelled entry that it has pushed past the header", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* started("2d | a", "1m | b")
      const buffer = (yield* machine.read(PLAN)).replace("1. [ ]", "2. [ ] 2027-03-09T10:00:00Z | c\n1. [ ]")
      yield* pi.command("/wakeup cancel 1")
      yield* save(machine, [], buffer)
      yield* machine.advance("5 minutes")
      expect(ran(machine)).toEqual([])
    }),
  )

  it.effect("comes to rest when a cancelled line is typed again with more to it", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* started()
      const line = "- [ ] 2027-03-01T11:00:00Z | a"
      yield* save(machine, [], planOf(0, line))
      yield* pi.command("/wakeup cancel 0")
      yield* save(machine, [], planOf(1, line, "  > b"))
      yield* machine.advance("2 hours")
      expect(machine.deliveries).toHaveLength(1)
    }),
  )

  it.effect("does not disturb a run", () =>
    Effect.gen(function* () {
      const { machine } = yield* started("2d | a", "2d | b", "1m | c")
      machine.scripts.model = answerAfter(60)
      yield* machine.advance("70 seconds")
      yield* save(machine, [1])
      yield* machine.advance("1 day")
      expect([ran(machine), yield* listed(machine)]).toEqual([["2 c"], ["0 a"]])
    }),
  )

  it.effect("is mended by the history of 0.1.0 too", () =>
    Effect.gen(function* () {
      const stored = (name: string) => readFileSync(join(import.meta.dirname, "../formats/0.1.0", name), "utf8")
      const machine = yield* makeHarness({ now: "2027-03-01T10:05:40Z" })
      yield* machine.write(HISTORY, stored("wakeup-history.jsonl"))
      yield* save(machine, [2], stored("WAKEUP.md"))
      yield* machine.start()
      const inPlace = stored("WAKEUP.md").replace("background: yes", "background: here")
      expect(yield* openIn(machine)).toMatchObject(parsePlan(inPlace, moment).open)
    }),
  )
})

const PIECES = [
  ..."a b c word é 中 😀 1 1. 2) * ** _ __ ` `` ``` `a` `*` ~ ~~ \\ # - + > < <b> <!-- --> [ ] ( ) [a](b) [^1] [[ ]]".split(
    " ",
  ),
  ..."! | --- === : & &amp; $ $$ {{ }} {% %} ' \" http://a.b/c_d www.a.b a@b.c / .".split(" "),
  ..."      \t\u00a0\u3000\u2028\ufeff\u200b\n\n\n".split(""),
]

const someOf = <A>(most: number, one: Effect.Effect<A>) =>
  Effect.flatMap(Random.nextIntBetween(0, most), (count) => Effect.replicateEffect(one, count))
const anyText = Effect.map(someOf(8, Effect.orDie(Random.choice(PIECES))), (pieces) => pieces.join("").trim() || "a")
const anyLine = Effect.map(anyText, (text) => text.replaceAll("\n", " "))

const property = (name: string, runs: number, check: () => Effect.Effect<unknown, unknown>) =>
  it.effect(name, () => Random.withSeed(Effect.replicateEffect(Effect.suspend(check), runs, { discard: true }), name))

describe("any plan that we write", () => {
  property("says the same after formatting", 400, () =>
    Effect.gen(function* () {
      const first = yield* Random.choice([0, 8, 98, 998])
      const entries: Array<Entry> = []
      for (const index of [first, first + 1, first + 2]) {
        const [action, command, folder, reason] = yield* Effect.all([anyText, anyLine, anyLine, anyLine])
        const paused = reason.replace(/\s+/g, " ")
        entries.push({
          index,
          status: "pending",
          slotMs: 0,
          action,
          wait: { kind: WAIT_KINDS[index % 3]!, command: command.replace(/^(?=["']?(#|\d+["']?$))/, ": ") },
          project: `/${folder}`,
          paused,
        })
      }
      const written = printPlan(putEntries(parsePlan("", moment), entries))
      expect(parsePlan(written, moment).open, written).toEqual(entries)
      expect(parsePlan(yield* pretty(written), moment).open, written).toEqual(entries)
    }),
  )

  property("keeps its numbers through formatting, with or without entries deleted first", 30, () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* started()
      yield* machine.write(PLAN, planOf(yield* Random.choice([0, 1, 7, 97])))
      const inputs = new Set<string>()
      for (let count = 0; count < 6; count++) {
        const when = yield* Random.choice(["2d", "3d", "every 1h", "every day 9:00", "0 */2 * * *"])
        const input = `${when} | ${yield* Random.choice(["a", "a", "b *c*"])}`
        // Nothing can tell which was deleted of two entries that are alike in every way.
        yield* schedule(pi, input, inputs.has(input) ? { late: `${count + 1}h` } : {})
        inputs.add(input)
        const indexes = (yield* openIn(machine)).map(({ index }) => index)
        const step = yield* Random.choice(["cancel", "pause", "wait", "wait"] as const)
        yield* step === "wait"
          ? machine.advance("20 minutes")
          : pi.tool({ action: step, index: yield* Random.choice(indexes) })
      }
      for (const _ of [1, 2]) {
        const text = yield* machine.read(PLAN)
        const numbers = [...parsePlan(text, moment).numbered.keys()]
        const deleted = numbers.length > 0 ? yield* someOf(3, Effect.orDie(Random.choice(numbers))) : []
        yield* save(machine, deleted)
        expect(yield* openIn(machine), `${text}less ${deleted.join()}`).toEqual(
          parsePlan(without(text, deleted), moment).open,
        )
      }
    }),
  )
})
