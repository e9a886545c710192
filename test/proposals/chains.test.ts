// Entries that follow another's job.
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { PLAN } from "../../src/testing/index.ts"
import { repoWorld } from "./rig.ts"

const indexes = ({ deliveries }: { deliveries: ReadonlyArray<{ index: number | undefined }> }) =>
  deliveries.map(({ index }) => index)

it.effect("a follower starts from the proposal, keep takes both, and discard only its own", () =>
  Effect.gen(function* () {
    const { wakeup, job, machine, read, runs } = yield* repoWorld()
    yield* wakeup("--background in 1h | a.txt: > one")
    yield* job("a.txt: one > two", '--after "#0"')
    yield* job("b.txt: > three", "--after #1")
    yield* machine.advance("2 hours")
    expect((yield* runs()).map(({ files }: { files: Array<string> }) => files)).toEqual([
      ["b.txt"],
      ["a.txt"],
      ["a.txt"],
    ])
    yield* wakeup("discard 2")
    expect(yield* wakeup("keep 1")).toContain("Kept #1, along with #0: a.txt.")
    expect([yield* read("a.txt"), yield* read("b.txt"), yield* runs()]).toEqual(["two\n", "", []])
    expect(yield* wakeup("undo 0")).toContain("Undid #0, along with #1")
  }),
)

it.effect("the user is told what a step builds on, also once that is discarded", () =>
  Effect.gen(function* () {
    const { wakeup, job } = yield* repoWorld()
    yield* job("a.txt: > one")
    yield* job("b.txt: > two", "--after #0")
    expect(yield* wakeup("inbox")).toContain("It builds on #0, which keep takes too")
    expect(yield* wakeup("discard 0")).toContain("Still open, and built on it: #1.")
    expect(yield* wakeup("keep 1")).toMatch(/Kept #1: b.txt.*\nIt builds on #0, which you discarded/)
  }),
)

it.effect("it waits through a failed try, a quit and two days, and runs no command", () =>
  Effect.gen(function* () {
    const { job, machine, pi } = yield* repoWorld({}, { shell: () => Effect.die("no command may run") })
    yield* job("fail")
    yield* job("Follow", "--after #0")
    yield* pi.quit
    yield* machine.suspend("2 days")
    expect(indexes(machine)).toEqual([0])
    machine.scripts.model = () => Effect.succeed("Done.")
    yield* machine.start({ mode: "run-due" })
    expect(indexes(machine)).toEqual([0, 0, 1])
  }),
)

it.effect.each([
  ["fails for good", "fail", "", "which is paused"],
  ["needs the user", "NEEDS_YOU", "", "which needs you"],
  ["is cancelled", "Never", "cancel 0", "which ended as cancelled"],
])("if its job %s, it waits and the user is told once", ([, action, command, why]) =>
  Effect.gen(function* () {
    const { wakeup, job, machine, pi } = yield* repoWorld()
    yield* wakeup(`--background in 1m | ${action}`)
    yield* job("Follow", "--after #0")
    if (command) yield* wakeup(command)
    yield* machine.advance("1 hour")
    expect(indexes(machine)).not.toContain(1)
    expect(pi.screen.notices.filter((text) => text.includes("#1 waits"))).toEqual([
      expect.stringContaining(`waits for #0, ${why}.`),
    ])
    expect(pi.screen.events.filter(({ type }) => type === "waiting")).toMatchObject([{ index: 1 }])
    yield* wakeup("run 1")
    expect(indexes(machine).at(-1)).toBe(1)
  }),
)

it.effect("a reply that ends well lets it go on", () =>
  Effect.gen(function* () {
    const { wakeup, job, machine } = yield* repoWorld()
    yield* job("NEEDS_YOU")
    yield* job("Follow", "--after #0")
    yield* wakeup("reply 0 Yes")
    expect(indexes(machine)).toEqual([0, 2, 1])
  }),
)

it.effect("it takes a repeat's next job, and a closed entry's last", () =>
  Effect.gen(function* () {
    const { wakeup, job, machine } = yield* repoWorld()
    yield* wakeup("--background --times 2 every 1h | Routine")
    yield* machine.advance("90 minutes")
    yield* job("Next", "--after #0")
    expect(indexes(machine)).toEqual([0])
    yield* machine.advance("2 hours")
    yield* job("Last", "--after #0")
    expect(indexes(machine)).toEqual([0, 0, 1, 2])
  }),
)

it.effect.each(["", "--here"])("a follower in the checkout (%s) waits until the proposal is kept", (flag) =>
  Effect.gen(function* () {
    const { wakeup, job, machine } = yield* repoWorld()
    yield* job("a.txt: > one")
    yield* wakeup(`${flag} --after #0 now | Deploy`)
    expect(yield* wakeup("check")).toContain("waits until you keep the proposal of #0")
    yield* wakeup("keep 0")
    expect(indexes(machine)).toEqual([0, 1])
  }),
)

it.effect("at until it is skipped", () =>
  Effect.gen(function* () {
    const { wakeup, job, machine, runs } = yield* repoWorld()
    yield* wakeup("--background in 2h | Late")
    yield* job("Follow", "--after #0 --until 1h")
    yield* machine.advance("61 minutes")
    expect(yield* runs("history")).toMatchObject([{ index: 1, ending: "skipped" }])
  }),
)

it.effect.each([
  ["--after #9 now | x", "there is no entry #9"],
  ["#0 --after #0", "#0 after #0 is a circle"],
  ["#0 --after #1", "#0 after #1 after #0 is a circle"],
  ["--after 0 now | x", '"0" would run nothing'],
  ['--after "# zero" now | x', "would run nothing"],
  ["--if #0 now | x", "would run nothing"],
])("/wakeup %s is refused", ([line, why]) =>
  Effect.gen(function* () {
    const { wakeup, machine, pi } = yield* repoWorld()
    yield* wakeup("in 1h | First")
    yield* wakeup("--after #0 now | Second")
    const plan = yield* machine.read(PLAN)
    yield* wakeup(line!)
    expect([pi.screen.errors, yield* machine.read(PLAN)]).toEqual([[expect.stringContaining(why!)], plan])
  }),
)

it.effect.each([
  ["Parser and lexer have no tests.", true],
  ["NO_REPLY", false],
] as const)("a follower is given its leader's report: %s", ([report, isGiven]) =>
  Effect.gen(function* () {
    const { job, machine } = yield* repoWorld()
    yield* job(report)
    yield* job("Write tests for those", "--after #0")
    const { text } = machine.deliveries[1]!
    expect([text.includes("It follows #0"), text.includes("Parser and lexer")]).toEqual([isGiven, isGiven])
  }),
)

it.effect.each([
  { line: "--background --after #0 now | Test it", needs: "The parser is new." },
  { line: "reply 0 Test it", needs: "whose task and answer follow" },
])("a try after an outage is told all that the first was, which the model never saw: $line", ({ line, needs }) =>
  Effect.gen(function* () {
    const { job, wakeup, machine } = yield* repoWorld()
    yield* job("a.txt: > parser; The parser is new.")
    const { lane } = machine.deliveries[0]!
    yield* machine.files((fs) => fs.remove(lane!.conversation))
    machine.scripts.model = () =>
      machine.deliveries.length > 2 ? Effect.succeed("Done.") : Effect.fail("503 Overloaded")
    yield* wakeup(line)
    yield* machine.advance("1 hour")
    expect(machine.deliveries.slice(1).map(({ text }) => text.includes(needs))).toEqual([true, true])
  }),
)
