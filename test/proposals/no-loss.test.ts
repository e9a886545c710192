// The moments at which a keep, or the clearing of a copy, could lose or garble somebody's work.
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { versionOf } from "../../src/domain/changes/ChangeSet.ts"
import { mergedText } from "../../src/domain/changes/MergeText.ts"
import { AGENT_DIR, HISTORY } from "../../src/testing/index.ts"
import { APP, repoWorld } from "./rig.ts"

describe("lines that both sides add at the end overlap", () => {
  it.each([
    ["in a new file, where the user's have no line end", "", "job\n", "mine"],
    ["in a new file, where the job's have none", "", "job", "mine\n"],
    ["in a new file, where the user's begin with an empty line", "", "job\n", "\nmine\n"],
    ["in an old file, where the user's have no line end", "a\n", "a\njob\n", "a\nmine"],
  ])("%s", (_, before, after, present) => {
    const { text, overlaps } = mergedText(before, after, present, "stay")
    expect([text, overlaps.length]).toEqual([present, 1])
  })
})

it.effect("a file that the job and the user have both made is not glued together", () =>
  Effect.gen(function* () {
    const { job, wakeup, read, save } = yield* repoWorld()
    yield* job("new.json: > [1]")
    yield* save("new.json", "[2]")
    expect(yield* wakeup("keep 0")).toContain("it overlaps your work in new.json:1")
    expect(yield* read("new.json")).toBe("[2]")
  }),
)

it.effect("a file that is saved into a folder just as keep has emptied it stays", () =>
  Effect.gen(function* () {
    const { machine, job, wakeup, read, save } = yield* repoWorld({ "old/a.txt": "a\n" })
    machine.scripts.model = ({ touch }) => Effect.as(Effect.orDie(touch("bash", "old/a.txt", undefined)), "Done.")
    yield* job("Work")
    machine.scripts.disk = ({ method, path }) =>
      method === "remove" && path === `${APP}/old`
        ? Effect.as(save("old/mine.txt", "mine\n"), undefined)
        : Effect.undefined
    expect(yield* wakeup("keep 0")).toContain("Kept #0: old/a.txt")
    expect(yield* read("old/mine.txt")).toBe("mine\n")
  }),
)

it.effect("what a killed job left in its copy outlasts a start of Pi while the repository's drive is away", () =>
  Effect.gen(function* () {
    const { machine, job, pi, read } = yield* repoWorld({ "a.txt": "a\n" })
    const edit = machine.scripts.model
    machine.scripts.model = (turn) => Effect.andThen(edit(turn), Effect.never)
    yield* job("a.txt: a > A")
    yield* pi.kill
    machine.scripts.model = () => Effect.succeed("Done.")
    yield* machine.files((fs) => fs.rename(APP, `${APP}-away`))
    yield* (yield* machine.start({ cwd: `${APP}-away` })).quit
    yield* machine.files((fs) => fs.rename(`${APP}-away`, APP))
    const next = yield* machine.start()
    yield* machine.advance("1 minute")
    expect(yield* next.command("/wakeup keep 0")).toContain("Kept #0: a.txt")
    expect(yield* read("a.txt")).toBe("A\n")
  }),
)

it.effect("stored bytes that are damaged are not merged into a file that the user has edited", () =>
  Effect.gen(function* () {
    const { machine, job, wakeup, read, save } = yield* repoWorld({ "a.txt": "a\nb\nc\nd\n" })
    yield* job("a.txt: d > D")
    const [folder] = yield* machine.files((fs) => fs.readDirectory(`${AGENT_DIR}/wakeup/jobs`))
    const { hash } = versionOf(Buffer.from("a\nb\nc\nD\n"))
    yield* machine.write(`${AGENT_DIR}/wakeup/jobs/${folder}/files/${hash}`, "a\nb\n")
    yield* save("a.txt", "mine\nb\nc\nd\n")
    expect(yield* wakeup("keep 0")).toContain("damaged")
    expect(yield* read("a.txt")).toBe("mine\nb\nc\nd\n")
  }),
)

it.effect("a keep that fails is taken out of a file that was saved since, and the save stays", () =>
  Effect.gen(function* () {
    const { machine, job, wakeup, read, save } = yield* repoWorld({ "a.txt": "a\n-\n", "b.txt": "b\n" })
    yield* job("a.txt: a > A; b.txt: b > B")
    machine.scripts.disk = ({ method, path }) =>
      method === "swap" && path === `${APP}/b.txt` ? Effect.as(save("a.txt", "A\n-\nmine\n"), "EIO") : Effect.undefined
    expect(yield* wakeup("keep 0")).toContain("Cannot keep #0")
    expect([yield* read("a.txt"), yield* read("b.txt")]).toEqual(["a\n-\nmine\n", "b\n"])
  }),
)

it.effect.each([
  ["replaced", "job\n"],
  ["deleted", undefined],
])("a keep that fails gives back the user's line that it %s, though that file was saved since", ([, text]) =>
  Effect.gen(function* () {
    const { machine, job, wakeup, read, save, pi } = yield* repoWorld({ "a.txt": "a\n", "b.txt": "b\n" })
    yield* save("a.txt", "draft\n")
    machine.scripts.model = ({ touch }) =>
      Effect.as(Effect.orDie(Effect.all([touch("bash", "a.txt", text), touch("bash", "b.txt", "B\n")])), "Done.")
    yield* job("Work")
    machine.scripts.disk = ({ method, path }) =>
      method === "swap" && path === `${APP}/b.txt` ? Effect.as(save("a.txt", "later\n"), "EIO") : Effect.undefined
    expect(yield* wakeup("keep 0")).toContain("Cannot keep #0")
    expect(yield* read("a.txt")).toMatch(/^<{7} .*\nlater\n={7}\ndraft\n>{7} /)
    expect(pi.screen.notices.join()).toContain("so look at a.txt")
  }),
)

it.effect("an undo does not move a file away from under an editor that has emptied it to save", () =>
  Effect.gen(function* () {
    const { machine, job, wakeup, read, pi } = yield* repoWorld({ "a.txt": "a\n" })
    yield* job("a.txt: a > A")
    yield* wakeup("keep 0")
    const saving = yield* machine.fs.open(`${APP}/a.txt`, { flag: "w" })
    pi.screen.answers.push(true)
    yield* machine.fork(wakeup("undo 0"))
    yield* machine.advance("200 millis")
    yield* saving.writeAll(Buffer.from("A\nmine\n"))
    yield* machine.advance("1 second")
    expect([yield* read("a.txt"), pi.screen.notices.at(-1)]).toEqual([
      "A\nmine\n",
      expect.stringContaining("a.txt, which was saved just now"),
    ])
  }),
)

it.effect("a job keeps its changes when its copy is made afresh, and that try then fails to start", () =>
  Effect.gen(function* () {
    const { machine, job, wakeup, read } = yield* repoWorld()
    yield* job("a.txt: > one; fail")
    const faults = [/makeDirectory .*\/copies\/\w+\/app$/, /occupant.json.rouse-tmp$/]
    machine.scripts.disk = ({ method, path }) =>
      Effect.succeed(faults[0]?.test(`${method} ${path}`) && faults.shift() ? "EIO" : undefined)
    machine.scripts.model = () => Effect.succeed("Done.")
    yield* machine.advance("10 minutes")
    yield* wakeup("keep 0")
    expect([faults, yield* read("a.txt")]).toEqual([[], "one\n"])
  }),
)

it.effect("a keep that a kill cut off is taken back, even if a Pi starts first while the project's drive is away", () =>
  Effect.gen(function* () {
    const { machine, job, wakeup, read } = yield* repoWorld({ "a.txt": "a\n", "b.txt": "b\n" })
    yield* job("a.txt: a > A; b.txt: b > B")
    machine.scripts.disk = ({ method, path }) =>
      Effect.succeed(method === "swap" && path === `${APP}/b.txt` ? "kill" : undefined)
    yield* machine.fork(wakeup("keep 0"))
    yield* machine.advance("1 second")
    machine.scripts.disk = undefined
    expect(yield* read("a.txt")).toBe("A\n")
    yield* machine.files((fs) => fs.rename(APP, `${APP}-away`))
    yield* (yield* machine.start({ cwd: `${APP}-away` })).quit
    yield* machine.files((fs) => fs.rename(`${APP}-away`, APP))
    yield* machine.start()
    expect(yield* read("a.txt")).toBe("a\n")
  }),
)

it.effect("keep first stores what the last try could not, and the proposal then stays kept", () =>
  Effect.gen(function* () {
    const { machine, job, wakeup, read, runs } = yield* repoWorld()
    yield* job("a.txt: > one; fail")
    machine.scripts.model = Effect.fnUntraced(function* (turn) {
      yield* Effect.orDie(turn.touch("bash", "b.txt", "two\n"))
      machine.scripts.disk = ({ path }) => Effect.succeed(path.includes("/git/") ? "EIO" : undefined)
      return "Done."
    })
    yield* machine.advance("70 seconds")
    machine.scripts.disk = undefined
    expect(yield* wakeup("keep 0")).toContain("Kept #0")
    yield* machine.advance("1 hour")
    expect([yield* read("b.txt"), yield* runs("history")]).toMatchObject(["two\n", [{ proposal: "kept" }]])
  }),
)

it.effect("a keep that was merged out of a saved file is not later taken for one that landed", () =>
  Effect.gen(function* () {
    const { machine, job, wakeup, read, save } = yield* repoWorld({ "a.txt": "a\n-\n" })
    yield* job("a.txt: a > A")
    let isFull = false
    machine.scripts.disk = ({ method, path }) => {
      if (isFull) return Effect.succeed(path.endsWith("/manifest") && method === "remove" ? "EIO" : undefined)
      if (path !== HISTORY || !/append|open|write/i.test(method)) return Effect.undefined
      return Effect.flatMap(Effect.orDie(machine.fs.readFileString(`${APP}/a.txt`)), (text) => {
        isFull = text.startsWith("A")
        return isFull ? Effect.as(save("a.txt", "A\n-\nmine\n"), "ENOSPC" as const) : Effect.undefined
      })
    }
    yield* wakeup("keep 0")
    expect(yield* read("a.txt")).toBe("a\n-\nmine\n")
    machine.scripts.disk = undefined
    yield* machine.start()
    expect(yield* wakeup("keep 0")).toContain("Kept #0")
    expect(yield* read("a.txt")).toBe("A\n-\nmine\n")
  }),
)

it.effect("a keep can still be undone when the job's copy is stored only afterwards", () =>
  Effect.gen(function* () {
    const { machine, job, wakeup, read } = yield* repoWorld({ "a.txt": "a\n" })
    yield* job("a.txt: a > A; fail")
    machine.scripts.model = () =>
      Effect.sync(() => {
        machine.scripts.disk = ({ path }) => Effect.succeed(path.includes("/git/") ? "EIO" : undefined)
        return "Done."
      })
    yield* machine.advance("70 seconds")
    expect(yield* wakeup("keep 0")).toContain("Kept #0")
    machine.scripts.disk = undefined
    yield* machine.advance("1 hour")
    yield* wakeup("undo 0")
    expect(yield* read("a.txt")).toBe("a\n")
  }),
)

it.effect("a job that is resumed while it is being kept leaves a proposal of its own", () =>
  Effect.gen(function* () {
    const { machine, job, wakeup, read, pi } = yield* repoWorld({ "a.txt": "a\n" })
    yield* job("a.txt: a > A; fail")
    yield* machine.advance("10 minutes")
    machine.scripts.model = ({ touch }) => Effect.as(Effect.orDie(touch("bash", "b.txt", "later\n")), "Done.")
    machine.scripts.disk = ({ method, path }) =>
      method === "swap" && path === `${APP}/a.txt` ? Effect.as(Effect.sleep("2 seconds"), undefined) : Effect.undefined
    yield* machine.fork(wakeup("keep 0"))
    yield* machine.fork(wakeup("resume 0"))
    yield* machine.advance("10 seconds")
    expect(pi.footer("inbox")).toContain("1 to review")
    yield* wakeup("keep 0")
    expect([yield* read("a.txt"), yield* read("b.txt")]).toEqual(["A\n", "later\n"])
  }),
)
