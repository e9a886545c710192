// The one merge, by example and by property: undo is keep's inverse.
import { describe, expect, it } from "@effect/vitest"
import { Effect, Random, Schema } from "effect"
import * as Arbitrary from "effect/Arbitrary"
import { mergedText } from "../../src/domain/changes/MergeText.ts"
import { gistLines, onlyRestores } from "../../src/domain/proposals/Sparing.ts"
import { everything, proposed } from "./rig.ts"

describe("an edit that is taken back", () => {
  const revert = (before: string, after: string, now: string) => {
    const { text, overlaps } = mergedText(after, before, now, "stay")
    return overlaps.length > 0 ? `refused ${overlaps.join()}` : text
  }

  it.each([
    ["the lines on both sides changed", "a\nb\nc\n", "a\nB\nc\n", "x\nB\ny\n", "x\nb\ny\n"],
    ["lines were added on both sides", "b\n", "B\n", "x\nB\ny\n", "x\nb\ny\n"],
    ["the line above a deletion changed", "a\nb\nc\n", "a\nc\n", "x\nc\n", "x\nb\nc\n"],
    ["a line follows one that had no end", "\ufeffa\r\nb", "\ufeffa\r\nB", "\ufeffa\r\nB\r\nx", "\ufeffa\r\nb\r\nx"],
    ["part of it was undone by hand", "a\nb\nc\n", "A\nb\nC\n", "a\nb\nC\n", "a\nb\nc\n"],
    ["its deletion was put back beside a change", "a\nb\nc\n", "a\nc\n", "x\nb\nc\n", "x\nb\nc\n"],
    ["half of its deletion was put back", "a\nb\nc\nd\n", "a\nd\n", "x\nb\nd\n", "refused 1-2"],
    ["its line changed", "a\nb\n", "a\nB\n", "x\na\nY\nZ\n", "refused 3-4"],
    ["a line was added inside it", "a\n", "A\nB\n", "A\nx\nB\n", "refused 2"],
    ["a line was added where it deleted one", "a\nb\nc\n", "a\nc\n", "a\nx\nc\n", "refused 2"],
    ["the file has other line ends now", "a\nb\n", "a\nB\n", "x\r\nB\r\n", "x\r\nb\r\n"],
  ])("when %s", (_, before, after, now, expected) => expect(revert(before, after, now)).toBe(expected))

  const Fate = Schema.Literals(["kept", "job", "user", "job adds", "user adds", "job deletes", "user deletes"])
  it.prop(
    "is undone exactly, whatever the user did to the lines between those that it touched",
    { fates: Arbitrary.array(Arbitrary.schema(Fate), { maxLength: 12 }), end: Schema.Literals(["\n", "\r\n"]) },
    ({ fates, end }) => {
      const text = (...who: Array<string>): string =>
        fates
          .flatMap((fate, n) => {
            const [by = "", how] = fate.split(" ")
            const changed = how === "deletes" ? [] : how === "adds" ? [`old ${n}`, `${by} ${n}`] : [`${by} ${n}`]
            return [...(who.includes(by) ? changed : [`old ${n}`]), `between ${n}`]
          })
          .join(end)
      expect(revert(text(), text("job"), text("job", "user"))).toBe(text("user"))
    },
    { arbitrary: { seed: 1, runs: 300 } },
  )
})

it("the user's lines are not put back where a job has only moved them", () => {
  const restores = (left: string, addedAnywhere: string) => {
    const [committed, work, restored] = [gistLines("a"), gistLines("import 'b'\na"), gistLines(`import 'b'\n${left}`)]
    return onlyRestores({ committed, work, left: gistLines(left), restored }, new Set(gistLines(addedAnywhere)))
  }
  expect([restores('a\nimport "b";', ""), restores("a", "import 'b'"), restores("A", "A")]).toEqual([
    false,
    false,
    true,
  ])
})

it("a change that is there already is not made again, though lines repeat", () => {
  const block = (name: number, more = "") => `test("${name}", () => {\n  setup()\n  check(${name})\n${more}})\n\n`
  for (let at = 0; at <= 4; at++) {
    for (let edited = 0; edited < 4; edited++) {
      const text = (isAdded: boolean, isEdited: boolean) =>
        [0, 1, 2, 3]
          .map((name) => block(name, isEdited && name === edited ? "  mine()\n" : ""))
          .toSpliced(at, 0, isAdded ? block(9) : "")
          .join("")
      for (const isAdded of [false, true])
        expect(mergedText(text(false, false), text(true, false), text(isAdded, true), "stay").text).toBe(
          text(true, true),
        )
    }
  }
})

const SEEDS = Array.from({ length: 30 }, (_, seed) => seed)

it.effect.each(SEEDS)("keep and then undo is the identity, for seed %i", (seed) =>
  Effect.gen(function* () {
    const { machine, wakeup, pi } = yield* Random.withSeed(proposed(), seed)
    const before = yield* everything(machine)
    yield* wakeup("keep 0")
    const kept = yield* everything(machine)
    yield* wakeup("undo 0")
    expect(yield* everything(machine)).toEqual(before)
    yield* wakeup("keep 0")
    expect([yield* everything(machine), pi.screen.errors]).toEqual([kept, []])
    expect(kept).not.toEqual(before)
  }),
)
