// The one merge, by example and by property: undo is keep's inverse, and a fault leaves all of a change or none.
import { describe, expect, it } from "@effect/vitest"
import { Effect, Random, Schema } from "effect"
import * as Arbitrary from "effect/Arbitrary"
import { mergedText } from "../../src/domain/changes/MergeText.ts"
import { gistLines, onlyRestores } from "../../src/domain/proposals/Sparing.ts"
import type { DiskScript, Harness } from "../../src/testing/index.ts"
import { APP, repoWorld } from "./rig.ts"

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

/** Every file of the project, with its mode or its target, and every folder. */
const everything = (machine: Harness) =>
  machine.files(
    Effect.fnUntraced(function* (fs) {
      const found: Record<string, string> = {}
      for (const name of (yield* fs.readDirectory(APP, { recursive: true })).sort()) {
        const { type, mode } = yield* fs.lstat(`${APP}/${name}`)
        found[name] = type === "File" ? `${mode} ${yield* fs.readFileString(`${APP}/${name}`)}` : type
      }
      return found
    }),
  )

/** A job has edited, deleted and added files, and turned one into a folder, and the user has edited other lines since. */
const proposed = Effect.fnUntraced(function* () {
  const fates = yield* Effect.forEach([0, 1, 2, 3], () =>
    Random.choice(["edited", "both", "deleted", "added", "folder", "user"] as const),
  )
  const lines = (...changed: Array<string>) => [0, 1, 2].map((n) => `${changed[n] ?? `old ${n}`}\n`).join("")
  const world = yield* repoWorld(
    Object.fromEntries(fates.flatMap((fate, n) => (fate === "added" ? [] : [[`d${n}/f`, lines()]]))),
  )
  world.machine.scripts.model = Effect.fnUntraced(function* ({ touch }) {
    yield* touch("bash", "always", "new\n")
    for (const [n, fate] of fates.entries()) {
      if (fate !== "user")
        yield* touch("bash", `d${n}/f`, fate === "deleted" || fate === "folder" ? undefined : lines("job"))
      if (fate === "folder") yield* touch("bash", `d${n}/f/inner`, "inner\n")
    }
    return "Done."
  }, Effect.orDie)
  yield* world.job("Work")
  for (const [n, fate] of fates.entries()) {
    if (fate === "both" || fate === "user") yield* world.save(`d${n}/f`, lines("old 0", "mine"))
    if (fate === "both") yield* world.machine.files((fs) => fs.chmod(`${APP}/d${n}/f`, 0o640))
  }
  return world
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

const FAULTS = { "a kill": "kill", "a disk that is full": "ENOSPC", "one error": "EIO" } as const

for (const verb of ["keep", "undo"]) {
  it.effect.each(Object.keys(FAULTS) as Array<keyof typeof FAULTS>)(
    `%s at any step of ${verb} leaves all of it or none`,
    (fault) =>
      Effect.gen(function* () {
        const outcomes = new Set<string>()
        const attempt = Effect.fnUntraced(function* (seed: number, disk?: DiskScript) {
          const { machine, wakeup, pi } = yield* Random.withSeed(proposed(), seed)
          if (verb === "undo") yield* wakeup("keep 0")
          const before = yield* everything(machine)
          machine.scripts.disk = disk
          yield* machine.fork(wakeup(`${verb} 0`))
          machine.scripts.disk = undefined
          yield* pi.quit
          const next = yield* machine.start()
          const { proposal } = JSON.parse(yield* next.command("/wakeup history --json")).runs[0]
          return { before, after: yield* everything(machine), isDone: proposal === (verb === "keep" ? "kept" : "open") }
        }, Effect.scoped)

        for (const seed of SEEDS.slice(0, 2)) {
          let steps = 0
          const whole = yield* attempt(seed, ({ writes }) => Effect.sync(() => void (steps += Number(writes))))
          for (let step = 0; step < steps; step++) {
            let count = 0
            const isHit = () => (fault === "a disk that is full" ? count++ >= step : count++ === step)
            const { before, after, isDone } = yield* attempt(seed, ({ writes }) =>
              Effect.succeed(writes && isHit() ? FAULTS[fault] : undefined),
            )
            expect(after, `seed ${seed}, step ${step}`).toEqual(isDone ? whole.after : before)
            outcomes.add(String(isDone))
          }
        }
        expect(outcomes.size).toBe(2)
      }),
  )
}
