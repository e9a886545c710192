// The queue and its jobs, in the harness.
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { vi } from "vitest"
import { markerIn } from "./prompt.ts"
import { APP, markerWorld } from "./rig.ts"

it.effect("a job starts when the last save has been quiet, and the footer follows it", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    world.scripts.model = (turn) => turn.spend(0.25).pipe(Effect.andThen(world.oblige(turn)), Effect.delay("1 minute"))
    const pi = yield* world.startPi()
    expect(pi.status()).toBe("llmiterate [watching]")
    for (const text of ["LLM a", "LLM ab", "LLM abc\n\nLLM next"]) {
      yield* world.save("a.ts", text)
      yield* world.advance("2999 millis")
    }
    expect([pi.status(), world.jobs()]).toEqual(["llmiterate [waiting]", []])
    yield* world.advance("1 milli")
    expect([pi.status(), world.jobs()]).toEqual(["llmiterate [running a.ts:1 · 1 queued]", ["abc"]])
    yield* world.advance("365 days")
    expect([pi.status(), world.jobs()]).toEqual(["llmiterate [watching]", ["abc", "next"]])
    expect(pi.screen.cards[0]).toEqual({
      title: "a.ts:1 · abc",
      tone: "success",
      text: "Done.",
      diff: "-1 LLM abc\n+1 did(abc)\n 2 \n 3 LLM next",
      facts: ["$0.25 · 1m", "/llmiterate undo a.ts:1"],
    })
  }),
)

it.effect("a file that never rests delays no marker", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "held.ts": "LLM old" })
    yield* world.startPi()
    yield* world.save("a.ts", "LLM go")
    for (let second = 0; second < 3; second++) {
      yield* world.save("log.ts", `${second}`)
      yield* world.save("held.ts", `LLM old\n${second}`)
      yield* world.advance("1 second")
    }
    expect(world.jobs()).toEqual(["go"])
  }),
)

it.effect("markers with the same text each run once, and one added above a held twin is the one that runs", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "b.ts": "old()\nLLM doc\n" })
    yield* world.startPi()
    yield* world.type("a.ts", "LLM doc\nf()\nLLM doc\nf()\nLLM doc\nf()\n")
    expect(yield* world.text("a.ts")).toBe("did(doc)\nf()\n".repeat(3))
    yield* world.type("b.ts", "LLM doc\nfresh()\nold()\nLLM doc\n")
    expect(yield* world.text("b.ts")).toBe("did(doc)\nfresh()\nold()\nLLM doc\n")
    expect(world.jobs()).toHaveLength(4)
  }),
)

it.effect("a marker that stays does not run again when lines are added above it, but does after reset", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    world.scripts.model = () => Effect.succeed("That is prose.")
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "LLM stays")
    yield* world.type("a.ts", "above()\nLLM stays")
    expect(pi.screen.cards).toMatchObject([{ tone: "warning", text: "That is prose.\nThe marker is still there." }])
    yield* pi.command("/llmiterate reset")
    yield* world.quiet
    expect(world.jobs()).toEqual(["stays"])
    yield* world.type("a.ts", "above()\nLLM stays")
    expect(world.jobs()).toEqual(["stays", "stays"])
  }),
)

it.effect("a queued marker that has gone is skipped, and a hung job is ended after an hour", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    world.scripts.model = () => Effect.never
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "LLM hang\n\nLLM drop")
    yield* world.muteEvents(true)
    yield* world.save("a.ts", "LLM hang\n")
    yield* world.advance("1 hour")
    expect(world.jobs()).toEqual(["hang"])
    expect(pi.status()).toBe("llmiterate [1 failed]")
    expect(pi.panel()).toMatch(/failed a\.ts:1 hang · .*maxRunMinutes is 60.*\nskipped a\.ts:3 drop/)
  }),
)

it.effect("an editor that empties the file as it saves does not cancel the job", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    world.scripts.model = (turn) => Effect.delay(world.oblige(turn), "1 minute")
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "LLM go\n")
    yield* world.save("a.ts", "")
    yield* world.advance("100 millis")
    yield* world.save("a.ts", "LLM go\nmine()\n")
    yield* world.advance("1 minute")
    expect(pi.screen.cards).toMatchObject([{ tone: "success" }])
    expect(yield* world.text("a.ts")).toBe("did(go)\nmine()\n")
  }),
)

it.effect("typing on in a stale buffer cancels the job, and takes back its other edits", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "b.ts": "b()\n" })
    world.scripts.model = (turn) =>
      markerIn(turn.text).text === "add more"
        ? world.oblige(turn)
        : world
            .edit(turn, "b.ts", () => "half()\n")
            .pipe(Effect.andThen(world.oblige(turn)), Effect.andThen(Effect.never))
    const pi = yield* world.startPi()
    yield* world.type("a.ts", "f()\nLLM add\n")
    yield* world.type("a.ts", "f()\nLLM add more\n")
    expect([yield* world.text("a.ts"), yield* world.text("b.ts")]).toEqual(["f()\ndid(add more)\n", "b()\n"])
    expect(pi.screen.cards.map(({ title }) => title)).toEqual(["a.ts:2 cancelled · add", "a.ts:2 · add more"])
  }),
)

it.effect("a job cannot write over a change to its marker that no event told of", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    world.scripts.model = (turn) => Effect.delay(world.oblige(turn), "1 minute")
    yield* world.startPi()
    yield* world.type("a.ts", "LLM add\n")
    yield* world.muteEvents(true)
    yield* world.save("a.ts", "LLM add more\n")
    yield* world.advance("1 minute")
    expect(yield* world.text("a.ts")).toBe("LLM add more\n")
  }),
)

it.effect("a whole file is written only if the model has seen all that is in it", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "unread.ts": "a", "saved.ts": "b", "read.ts": "c" })
    const results: Array<string> = []
    world.scripts.model = Effect.fnUntraced(function* ({ guard }) {
      for (const file of ["saved.ts", "read.ts"]) yield* guard!.read(`${APP}/${file}`)
      yield* world.fs.writeFileString(`${APP}/saved.ts`, "mine")
      yield* guard!.read(`${APP}/saved.ts`)
      for (const file of ["unread.ts", "saved.ts", "read.ts"]) {
        yield* guard!
          .write(`${APP}/${file}`, "new")
          .pipe(Effect.catch(({ message }) => Effect.succeed(results.push(message))))
      }
      return "Done."
    })
    yield* world.startPi()
    yield* world.type("a.ts", "LLM go")
    yield* world.quiet
    expect(results).toEqual([expect.stringContaining("read it first"), expect.stringContaining("saved it meanwhile")])
    expect(yield* Effect.forEach(["unread.ts", "saved.ts", "read.ts"], world.text)).toEqual(["a", "mine", "new"])
  }),
)

it.effect("undo refuses, naming the line, if the user changed it after the job or between its edits", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({}, { "b.ts": "b" })
    const pi = yield* world.startPi()
    expect(yield* pi.command("/llmiterate undo")).toBe("There is nothing to undo.")
    world.scripts.model = (turn) =>
      Effect.andThen(
        world.edit(turn, "b.ts", () => "b2"),
        world.oblige(turn),
      )
    yield* world.type("a.ts", "LLM one")
    yield* world.save("b.ts", "mine")
    expect(yield* pi.command("/llmiterate undo")).toMatch(/\nNothing was undone: .* in b\.ts:1\. /)
    expect(yield* world.text("a.ts")).toBe("did(one)")

    world.scripts.model = Effect.fnUntraced(function* (turn) {
      yield* world.edit(turn, "b.ts", (text) => `${text} first`)
      yield* world.fs.writeFileString(`${APP}/b.ts`, "mine first, mine again")
      yield* world.edit(turn, "b.ts", (text) => `${text} second`)
      return "Done."
    })
    yield* world.type("a.ts", "LLM two")
    expect(yield* pi.command("/llmiterate undo")).toMatch(/\nNothing was undone: .* in b\.ts:1\. /)
    expect(yield* world.text("b.ts")).toBe("mine first, mine again second")
  }),
)

it.effect("cancel ends the job, undo takes back its part, and run offers it again", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    world.scripts.model = (turn) => Effect.andThen(world.oblige(turn), Effect.never)
    const pi = yield* world.startPi()
    expect(yield* pi.command("/llmiterate cancel")).toBe("No job is running.")
    yield* world.type("my file.ts", "LLM go")
    expect(yield* pi.command("/llmiterate undo")).toContain("A job is running")
    yield* pi.command("/llmiterate cancel")
    expect(yield* pi.command("/llmiterate undo")).toBe("Undid the job at my file.ts:1, in my file.ts. It was: go")
    yield* world.quiet
    expect([world.jobs(), yield* world.text("my file.ts")]).toEqual([["go"], "LLM go"])
    expect(yield* pi.command("/llmiterate run a.ts:1")).toContain("Try my file.ts:1")
    pi.screen.answers.push("my file.ts:1")
    expect(yield* pi.command("/llmiterate run")).toContain("held my file.ts:1 go · its job was undone")
    expect(world.jobs()).toEqual(["go", "go"])
  }),
)

it.effect("a marker does not wait for a background run in its project", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    world.scripts.model = (turn) =>
      turn.guard ? world.oblige(turn) : Effect.delay(Effect.succeed("Done."), "1 minute")
    const pi = yield* world.startPi()
    yield* pi.command("/wakeup --background in 1s | tidy up")
    yield* world.advance("1 second")
    yield* world.type("a.ts", "LLM go")
    expect(world.deliveries.map(({ kind }) => kind)).toEqual(["background", "marker"])
  }),
)

it.effect("with no room to record an undo, the source is left alone and the cause is shown", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    world.scripts.disk = ({ path, writes }) => Effect.succeed(writes && path.includes("/undo/") ? "ENOSPC" : undefined)
    yield* world.type("a.ts", "LLM go")
    expect(yield* world.text("a.ts")).toBe("LLM go")
    expect(pi.panel()).toMatch(/failed a\.ts:1 go · .*ENOSPC/)
  }),
)

it.effect("the panel shows what a job is doing", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    world.scripts.model = (turn) => Effect.andThen(turn.use("read", `${APP}/b.ts`), Effect.never)
    const drawn = vi.spyOn(pi.screen.panels, "set")
    yield* world.type("a.ts", "LLM go")
    expect(drawn.mock.calls.join()).toMatch(/running a\.ts:1 go · reading b\.ts[^]*running a\.ts:1 go · thinking/)
  }),
)

it.effect("a marker that appears while a worker uses its shell is held", () =>
  Effect.gen(function* () {
    const world = yield* markerWorld({ tools: ["bash"] })
    const pi = yield* world.startPi()
    world.scripts.model = (turn) =>
      world.fs
        .writeFileString(`${APP}/b.ts`, "LLM again")
        .pipe(Effect.andThen(turn.use("bash")), Effect.as("Done."), Effect.orDie)
    yield* world.type("a.ts", "LLM go")
    yield* world.quiet
    expect([world.jobs(), pi.panel()]).toEqual([["go"], expect.stringContaining("again · an agent wrote it")])
  }),
)

it.effect("a worker can neither read nor write a secret, and the card lists those that it tried", () =>
  Effect.gen(function* () {
    const key = ["-----BEGIN", "OPENSSH PRIVATE", "KEY-----"].join(" ")
    const closed = [".env", "web/.ENV.local", ".npmrc", ".netrc", "id_ed25519", "tls/site.pem", "deploy", "cloud.json"]
    const open = [".env.example", "id_ed25519.pub", "env.ts", "py/.env/lib.py", "keys.md"]
    const texts = { deploy: `${key}\n`, "cloud.json": `{"private_key": "${key}"}`, "keys.md": `It starts ${key}` }
    const world = yield* markerWorld(
      {},
      { ...Object.fromEntries([...closed, ...open].map((file) => [file, "x"])), ...texts },
    )
    const pi = yield* world.startPi()
    const paths = [...closed, ...open].map((file) => `${APP}/${file}`)
    const results: Array<ReadonlyArray<string>> = []
    world.scripts.model = Effect.fnUntraced(function* ({ guard }) {
      results.push(yield* Effect.filter(paths, (path) => Effect.isFailure(guard!.read(path))))
      results.push(yield* Effect.filter(paths, (path) => Effect.isFailure(guard!.write(path, "y"))))
      results.push(yield* guard!.hidden(paths))
      return "Done."
    })
    yield* world.type("a.ts", "LLM go")
    expect(results).toEqual(Array(3).fill(paths.slice(0, closed.length)))
    expect(pi.screen.cards[0]?.facts).toContain(`Refused: ${closed.join(", ")}`)
  }),
)

const PEM = `${["-----BEGIN", "PRIVATE", "KEY-----"].join(" ")}\n${"Ab0+".repeat(16)}\n`

it.effect.each([
  ["after a certificate", `-----BEGIN CERTIFICATE-----\nAb0+\n-----END CERTIFICATE-----\n${PEM}`],
  ["indented in YAML", `tls: |\n${PEM.replace(/^/gm, "  ")}`],
  ["in a string", `const tls = ${JSON.stringify(PEM)}`],
  ["in a file over maxFileBytes", PEM + "x".repeat(1000)],
  ["in a binary file", `${PEM}\0`],
  ["in a file that cannot be checked", PEM, "EIO"],
] as const)("a worker cannot read a private key %s", ([, text, fault]) =>
  Effect.gen(function* () {
    const world = yield* markerWorld({ maxFileBytes: 1000 }, { deploy: text })
    const pi = yield* world.startPi()
    world.scripts.disk = ({ method, path }) =>
      Effect.succeed(path.endsWith("/deploy") && /^(open|readFile)$/.test(method) ? fault : undefined)
    world.scripts.model = ({ guard }) => Effect.as(Effect.exit(guard!.read(`${APP}/deploy`)), "Done.")
    yield* world.type("a.ts", "LLM go")
    expect(pi.screen.cards[0]?.facts).toContain("Refused: deploy")
  }),
)

it.effect.each(["!", "?"])("a private key beside a marker with %s is not sent in the prompt", (sign) =>
  Effect.gen(function* () {
    const world = yield* markerWorld()
    const pi = yield* world.startPi()
    yield* world.type("a.ts", `const tls = \`${PEM}\`\n// LLM${sign} go\n`)
    expect([world.jobs(), pi.panel()]).toEqual([[], expect.stringContaining("it holds a private key")])
  }),
)
