// Seeded properties of the parsers, on text made of the pieces that they give a meaning to.
import { describe, expect, it } from "@effect/vitest"
import { Effect, Random, Result } from "effect"
import { type Entry, movedOn } from "../../src/domain/plan/Entry.ts"
import { consistent, readFields, retimed } from "../../src/domain/plan/Fields.ts"
import { entryAt, parsePlan, type Plan, printPlan } from "../../src/domain/plan/Plan.ts"
import { nextIndex, withHeader } from "../../src/domain/plan/PlanEdit.ts"
import { surplusItems, withoutItems } from "../../src/domain/plan/PlanEdit.ts"
import { parseWhen } from "../../src/domain/plan/When.ts"
import { printable } from "../../src/domain/Text.ts"
import { parseWakeupCommand } from "../../src/domain/wakeups/requests/Parse.ts"
import { makeHarness, PLAN } from "../../src/testing/index.ts"
import { putEntries, planOf, schedule } from "./support.ts"

const moment = { nowMs: Date.parse("2027-03-13T12:00:00.400Z"), zone: () => "America/New_York" }

const TIME_PIECES = [
  ..."now in at every cron today tomorrow friday mon,thu weekday day noon midnight UTC CST Europe/Berlin".split(" "),
  ..."0 1 5 10m 1.5h 2d 99999999999w 9am 2:30 23:59:59.9 24:00 * */15 1-5 L @daily 2027-03-14 2027-02-30 0001-01-01 T Z +05:30".split(
    " ",
  ),
  ...Array<string>(14).fill(" "),
]
const PLAN_PIECES = [
  [
    "\n",
    "\n",
    "\n",
    "\n",
    "\r\n",
    "\r",
    " ",
    "   ",
    "\t",
    "\u00a0",
    "\ufeff",
    "\u2028",
    "|",
    " | ",
    "text",
    "é",
    "😀",
    "$1",
    "$&",
  ],
  [
    "\n3. [ ] 2027-03-14T00:00:00Z | a",
    "\n4. [x] 2027-03-14T00:00:00Z | b",
    "\n- [ ] in 1m | c",
    "7) ",
    "[~]",
    "[]",
    "- ",
  ],
  [
    "\n   - every: 1h",
    "\n   - if: x",
    "- paused:",
    "\n   - nope: 1",
    "\n   > ",
    "> ",
    "> N: task index, starts from 9",
  ],
  ["```", "~~~", "<!--", "-->", "---", "\u001b[2J", "\u001b]0;x\u0007", "\u009b31m", "\u202e", "\b"],
].flat()

const textOf = (pieces: ReadonlyArray<string>, most: number) =>
  Effect.flatMap(Random.nextIntBetween(0, most), (length) =>
    Effect.map(Effect.replicateEffect(Random.choice(pieces), length), (chosen) => chosen.join("")),
  )

const property = (name: string, runs: number, check: () => Effect.Effect<unknown, unknown, never>) =>
  it.effect(name, () => Random.withSeed(Effect.replicateEffect(Effect.suspend(check), runs, { discard: true }), name))

/** What a plan means, as plain data. */
const meaning = ({ header, open, drafts, problems }: Plan) =>
  JSON.stringify({
    header,
    open,
    drafts: drafts.map(({ entry }) => entry),
    problems: problems.map(({ cause }) => cause),
  })

const entryOf = (index: number, action: string): Entry => ({
  index,
  status: "pending",
  slotMs: 1_900_000_000_000,
  action,
})

describe("any text", () => {
  property("is a time in range, or is refused with a cause", 20_000, () =>
    Effect.map(textOf(TIME_PIECES, 9), (text) => {
      const when = parseWhen(text, moment)
      const isSound = Result.isFailure(when)
        ? when.failure.length > 20
        : when.success.slotMs % 1000 === 0 && /^\d{4}-/.test(new Date(when.success.slotMs).toISOString())
      if (!isSound) expect.fail(`${text} gave ${JSON.stringify(when)}`)
      expect(Result.isResult(parseWakeupCommand(`--until ${text}`))).toBe(true)
    }),
  )

  property("parses as a plan, and prints as the same bytes", 5000, () =>
    Effect.map(textOf(PLAN_PIECES, 40), (text) => expect(printPlan(parsePlan(text, moment))).toBe(text)),
  )

  property("comes back as the action that it was, and makes no entry or field", 5000, () =>
    Effect.map(textOf(PLAN_PIECES, 20), (text) => {
      const entry = entryOf(0, `x${text.replace(/\r\n?/g, "\n")}x`)
      const written = printPlan(putEntries(parsePlan(planOf(2), moment), [entry, entryOf(1, "next")]))
      expect(meaning(parsePlan(written, moment))).toBe(
        JSON.stringify({ header: 2, open: [entry, entryOf(1, "next")], drafts: [], problems: [] }),
      )
    }),
  )

  property("as a plan, means after our changes what we take it to mean, and keeps its notes", 5000, () =>
    Effect.map(textOf(PLAN_PIECES, 40), (text) => {
      const plan = parsePlan(text, moment)
      const added = entryOf(nextIndex(plan), "added\nlines")
      const changed = putEntries(plan, [
        ...plan.open.map((entry) => ({ ...movedOn(entry, entry.slotMs, 1), runId: "r" })),
        added,
      ])
      const tidy = withHeader(
        withoutItems(
          changed,
          surplusItems({ ...changed, open: [], drafts: [], problems: [] }, () => 0),
        ),
        added.index + 1,
      )
      const reread = parsePlan(printPlan(tidy), moment)
      expect(meaning(reread), JSON.stringify(text)).toBe(meaning(tidy))
      expect(entryAt(reread, added.index)).toEqual(added)
      for (const { _tag, text: note } of plan.blocks)
        if (_tag === "Note") expect(printPlan(tidy)).toContain(note.trim())
    }),
  )

  property("that makes a valid entry is stored so that it reads the same anywhere, at any time", 5000, () =>
    Effect.map(
      Effect.all([textOf(TIME_PIECES, 6), textOf(TIME_PIECES, 2), textOf(PLAN_PIECES, 3)]),
      ([when, until, condition]) => {
        const entry = readFields({ until: until || undefined, if: condition || undefined }, moment).pipe(
          Result.flatMap((fields) => retimed({ ...entryOf(0, "a"), ...fields }, when, moment)),
          Result.flatMap(consistent),
        )
        if (Result.isFailure(entry)) return
        const written = printPlan(putEntries(parsePlan("", moment), [entry.success]))
        expect(parsePlan(written, { nowMs: 0, zone: () => "Asia/Tokyo" }).open, written).toEqual([entry.success])
      },
    ),
  )

  property("reaches the terminal with no control character", 5000, () =>
    Effect.map(textOf(PLAN_PIECES, 20), (text) =>
      expect(printable(text).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202a-\u202e]/u),
    ),
  )
})

it.each([" ", "`", "*", "1", "[", "<!--", "\n", "\n - a", "\n```", "\n1. [ ] x |", "a"])(
  "a long run of %j is read without hanging",
  (piece) => {
    const run = piece.repeat((piece.includes("\n") ? 100_000 : 1_000_000) / piece.length)
    const text = `${run}|\n0. [ ] ${run} | a\n1. [ ] 1m | a\n   - ${run}\n   - late: ${run}\n   - if: ${run}`
    expect(printPlan(parsePlan(text, moment)) === text).toBe(true)
  },
)

it.effect("an action keeps its text through the tool, and only its line ends are made one kind", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    yield* schedule(yield* machine.start(), "1m |  a\r\n\r\n  b \rc\ud800 ")
    expect(parsePlan(yield* machine.read(PLAN), moment).open[0]?.action).toBe("a\n\n  b \nc\ufffd")
  }),
)
