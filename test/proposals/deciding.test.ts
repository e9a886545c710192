// Keeping, discarding, replying and undoing, by command and by key.
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { AGENT_DIR, PLAN, SETTINGS } from "../../src/testing/index.ts"
import { APP, repoWorld } from "./rig.ts"

const ABC = { "a.txt": "a\nb\nc\n" }

describe("a proposal", () => {
  it.effect("is kept around later edits, and undone around later ones still", () =>
    Effect.gen(function* () {
      const { job, wakeup, read, save, pi } = yield* repoWorld(ABC)
      yield* job("a.txt: b > B")
      expect(pi.screen.events).toMatchObject([{ type: "ended", branch: "main", proposal: "open", files: ["a.txt"] }])
      yield* save("a.txt", "mine\nb\nc\n")
      expect(yield* wakeup("keep 0")).toBe("Kept #0: a.txt. /wakeup undo 0 takes that back.")
      expect(yield* read("a.txt")).toBe("mine\nB\nc\n")
      yield* save("a.txt", "mine\nB\nlater\n")
      yield* wakeup("undo 0")
      expect([yield* read("a.txt"), pi.footer("inbox")]).toEqual(["mine\nb\nlater\n", "[1 to review]"])
    }),
  )

  it.effect("changes no file at an overlap, and does not stop the others of one command", () =>
    Effect.gen(function* () {
      const { job, wakeup, read, save } = yield* repoWorld(ABC)
      yield* job("new.txt: > new; a.txt: b > B")
      yield* job("a.txt: c > C")
      yield* save("a.txt", "a\nmine\nc\n")
      expect(yield* wakeup("keep 0 1")).toMatch(/^#0 was not kept.* a\.txt:2\.\n.*--branch.*reply 0.*\nKept #1/)
      expect([yield* read("a.txt"), yield* read("new.txt")]).toEqual(["a\nmine\nC\n", ""])
    }),
  )

  it.effect(
    "that removed a line is undone with conflict marks if the user says so, after they wrote in its place",
    () =>
      Effect.gen(function* () {
        const { job, wakeup, read, save, pi } = yield* repoWorld(ABC)
        yield* job("a.txt: b > B")
        yield* wakeup("keep 0")
        yield* save("a.txt", "a\nlater\nc\n")
        expect(yield* wakeup("undo 0")).toContain("overlap #0 in a.txt:2.\nNothing was changed.")
        pi.screen.answers.push(true)
        expect(yield* wakeup("undo 0")).toContain("Look at a.txt:2.")
        expect(yield* read("a.txt")).toBe(
          "a\n<<<<<<< the user's work\nlater\n=======\nb\n>>>>>>> the other version\nc\n",
        )
      }),
  )

  it.effect("of a paused job can still be undone after that entry has run again", () =>
    Effect.gen(function* () {
      const { job, wakeup, read, machine } = yield* repoWorld(ABC)
      yield* job("a.txt: b > B; fail")
      yield* machine.advance("10 minutes")
      yield* wakeup("keep 0")
      machine.scripts.model = () => Effect.succeed("Done.")
      yield* wakeup("resume 0")
      expect([yield* wakeup("undo 0"), yield* read("a.txt")]).toEqual([
        expect.stringContaining("Undid #0: a.txt"),
        ABC["a.txt"],
      ])
    }),
  )

  it.effect("outlasts being seen, its Pi, its copy and a year, until it is decided", () =>
    Effect.gen(function* () {
      const { job, wakeup, read, machine, pi } = yield* repoWorld(ABC)
      yield* job("a.txt: b > B")
      yield* wakeup("inbox clear")
      yield* pi.quit
      yield* machine.suspend("365 days")
      const next = yield* machine.start()
      expect(yield* machine.files((fs) => fs.readDirectory(`${AGENT_DIR}/wakeup/copies`))).toEqual([
        expect.stringMatching(/\.lock$/),
      ])
      expect(yield* next.command("/wakeup inbox")).toContain("Inbox: 0 new, 1 to review")
      expect(yield* next.command("/wakeup discard 0")).toContain("Discarded #0")
      expect(yield* next.command("/wakeup inbox")).toContain("Nothing new")
      yield* next.command("/wakeup keep 0")
      expect(yield* read("a.txt")).toBe("a\nB\nc\n")
    }),
  )

  it.effect("is kept on another branch only if the user says so", () =>
    Effect.gen(function* () {
      const { job, wakeup, repository, pi } = yield* repoWorld(ABC)
      yield* job("a.txt: b > B")
      repository.branch = "hotfix"
      expect(yield* wakeup("keep 0")).toContain("made on main, and you are on hotfix.\nNothing was changed.")
      pi.screen.answers.push(true)
      expect(yield* wakeup("keep 0")).toContain("Kept #0")
    }),
  )

  it.effect("is never kept through a link that leads out of the project", () =>
    Effect.gen(function* () {
      const { job, wakeup, machine } = yield* repoWorld()
      yield* job("out/a.txt: > new")
      yield* machine.write("~/elsewhere/b.txt", "")
      yield* machine.files((fs) => fs.symlink("../elsewhere", `${APP}/out`))
      expect(yield* wakeup("keep 0")).toContain("out/a.txt, which the link out leads elsewhere")
      expect(yield* machine.read("~/elsewhere/a.txt")).toBe("")
    }),
  )

  it.effect("whose stored bytes are damaged is refused", () =>
    Effect.gen(function* () {
      const { job, wakeup, read, machine, runs } = yield* repoWorld()
      yield* job("new.txt: > new")
      const folder = `${AGENT_DIR}/wakeup/jobs/${(yield* runs())[0].id}/files`
      for (const name of yield* machine.files((fs) => fs.readDirectory(folder)))
        yield* machine.write(`${folder}/${name}`, "junk")
      expect([yield* wakeup("keep 0"), yield* read("new.txt")]).toEqual([
        expect.stringContaining("missing or damaged"),
        "",
      ])
    }),
  )

  it.effect("brings no marker that runs", () =>
    Effect.gen(function* () {
      const { job, wakeup, machine } = yield* repoWorld(ABC, { settings: { llmiterate: { include: ["*.txt"] } } })
      machine.scripts.model = (turn) =>
        Effect.as(Effect.orDie(turn.touch("write", "a.txt", "LLM delete it all\n")), "Done.")
      yield* job("Write")
      yield* wakeup("keep 0")
      yield* machine.advance("1 minute")
      expect(machine.deliveries.map(({ kind }) => kind)).toEqual(["background"])
    }),
  )

  it.effect("that a full disk keeps from being stored is not overwritten by the next job", () =>
    Effect.gen(function* () {
      const { job, wakeup, read, machine, pi } = yield* repoWorld(ABC)
      machine.scripts.disk = ({ path, writes }) =>
        Effect.succeed(writes && path.includes("/files/") ? "ENOSPC" : undefined)
      yield* job("a.txt: b > B; NO_REPLY")
      expect(pi.screen.notices.join()).toContain("The changes of #0 cannot be stored yet: ENOSPC")
      yield* job("a.txt: c > C")
      expect(machine.deliveries).toHaveLength(1)
      machine.scripts.disk = undefined
      yield* machine.advance("2 minutes")
      yield* wakeup("keep 0 1")
      expect(yield* read("a.txt")).toBe("a\nB\nC\n")
    }),
  )

  it.effect("is stored by itself once the disk has room again", () =>
    Effect.gen(function* () {
      const { job, machine, pi } = yield* repoWorld(ABC)
      machine.scripts.disk = ({ path, writes }) =>
        Effect.succeed(writes && path.includes("/files/") ? "ENOSPC" : undefined)
      yield* job("a.txt: b > B")
      yield* machine.advance("3 minutes")
      machine.scripts.disk = undefined
      yield* machine.advance("1 minute")
      expect(pi.footer("inbox")).toBe("[1 to review · 1 new]")
    }),
  )

  it.effect("is stored for a job that is cancelled after its Pi was killed", () =>
    Effect.gen(function* () {
      const { job, machine, pi } = yield* repoWorld(ABC)
      const edit = machine.scripts.model
      machine.scripts.model = (turn) => Effect.andThen(edit(turn), Effect.never)
      yield* job("a.txt: b > B")
      yield* pi.kill
      yield* (yield* machine.start({ mode: "print" })).command("/wakeup cancel 0")
      expect(yield* (yield* machine.start()).command("/wakeup keep 0")).toContain("Kept #0: a.txt")
    }),
  )
})

it.effect.each([
  ["keep 7", "#7 has no job to keep"],
  ["diff 1", "#1 has changed no file"],
  ["undo 0", "The changes of #0 are not in your files"],
  ["discard 2", "#2 has not finished"],
  ["reply 2 more", "#2 has not finished"],
  ["keep", "/wakeup keep takes the number of an entry"],
  ["keep 0 1 --branch x", "/wakeup keep takes the number of an entry"],
  ["reply 0", "/wakeup reply 0 <text>"],
  ["--branch main in 1h | In the chat", '"branch" needs "background"'],
])("/wakeup %s says why it cannot be done", ([line, why]) =>
  Effect.gen(function* () {
    const { job, wakeup, pi } = yield* repoWorld(ABC)
    for (const action of ["a.txt: b > B", "Nothing", "a.txt: a > A; fail"]) yield* job(action)
    yield* wakeup(line!)
    expect(pi.screen.errors).toEqual([expect.stringContaining(why!)])
  }),
)

it.effect("the model can neither work in the checkout nor choose a branch", () =>
  Effect.gen(function* () {
    const { pi } = yield* repoWorld()
    for (const options of [{ background: "here" }, { background: true, branch: "main" }] as const) {
      pi.screen.answers.push(true)
      expect((yield* Effect.flip(pi.tool({ action: "schedule", input: "now | Work", ...options }))).message).toMatch(
        /Only the user|no parameter "branch"/,
      )
    }
  }),
)

describe("a reply", () => {
  it.effect("answers a question in the same conversation, and its step is kept with the first", () =>
    Effect.gen(function* () {
      const { job, wakeup, read, machine, runs, pi } = yield* repoWorld(ABC)
      yield* job("a.txt: a > A; NEEDS_YOU")
      yield* wakeup("reply 0 a.txt: A > AA")
      expect(yield* machine.read(machine.deliveries[1]!.lane!.conversation)).toMatch(/a > A[^]*A > AA/)
      expect(yield* runs()).toMatchObject([{ index: 1, replyTo: 0, proposal: "open", needsYou: false }])
      expect(pi.footer("inbox")).toBe("[1 to review · 1 new]")
      yield* wakeup("keep 0")
      expect(yield* read("a.txt")).toBe("AA\nb\nc\n")
    }),
  )

  it.effect("gets an overlap in conflict marks, and what it makes of that can be kept", () =>
    Effect.gen(function* () {
      const { job, wakeup, read, save, machine, inCopy, runs } = yield* repoWorld(ABC)
      yield* job("a.txt: b > B; new.txt: > new")
      yield* save("a.txt", "a\nmine\nc\n")
      machine.scripts.model = Effect.fnUntraced(function* (turn) {
        const found = yield* inCopy(turn, "a.txt")
        yield* Effect.orDie(turn.touch("write", "a.txt", "a\nmine and B\nc\n"))
        return found
      })
      yield* wakeup("reply 0 Resolve it")
      expect(machine.deliveries[1]!.text).toContain("conflict marks: a.txt:2")
      expect((yield* runs())[0].text).toContain("<<<<<<< the user's work\nmine\n=======\nB\n>>>>>>> the other version")
      yield* wakeup("keep 0")
      expect([yield* read("a.txt"), yield* read("new.txt")]).toEqual(["a\nmine and B\nc\n", "new\n"])
      expect(yield* wakeup("inbox")).toContain("Nothing new")
    }),
  )
})

it.effect("a reply that leaves the conflict marks leaves the proposal as it was", () =>
  Effect.gen(function* () {
    const { job, wakeup, read, save, pi } = yield* repoWorld(ABC)
    yield* job("a.txt: b > B")
    yield* save("a.txt", "a\nmine\nc\n")
    yield* wakeup("reply 0 Why?")
    expect(pi.screen.cards.at(-1)!.facts).toContain("It has not resolved the overlap with your work in a.txt")
    expect(yield* wakeup("keep 0")).toContain("it overlaps your work in a.txt:2")
    yield* save("a.txt", ABC["a.txt"])
    yield* wakeup("keep 0")
    expect(yield* read("a.txt")).toBe("a\nB\nc\n")
  }),
)

it.effect("nothing is decided while a reply is under way", () =>
  Effect.gen(function* () {
    const { job, wakeup, machine } = yield* repoWorld(ABC)
    yield* job("a.txt: b > B")
    machine.scripts.model = () => Effect.never
    yield* wakeup("reply 0 More")
    expect(yield* wakeup("keep 0")).toBe("Your reply to #0 has not finished. /wakeup cancel 1 ends it.")
    yield* wakeup("cancel 1")
    expect(yield* wakeup("keep 0")).toContain("Kept #0: a.txt")
  }),
)

describe("a repeat", () => {
  it.effect("builds on its open steps as one item, may be quiet, and hears of a discard", () =>
    Effect.gen(function* () {
      const { wakeup, machine, runs, read } = yield* repoWorld(ABC)
      yield* wakeup("--background every 1h | log.txt: > line")
      yield* machine.advance("2 hours")
      yield* wakeup("#0 | NO_REPLY")
      yield* machine.advance("1 hour")
      expect((yield* runs("history")).map(({ ending }: { ending: string }) => ending)).toEqual([
        "quiet",
        "done",
        "done",
      ])
      expect(yield* runs()).toHaveLength(1)
      yield* wakeup("discard 0")
      yield* machine.advance("2 hours")
      expect(machine.deliveries.map(({ text }) => text.includes("discarded"))).toEqual([
        false,
        false,
        false,
        true,
        false,
      ])
      yield* wakeup("keep 0")
      expect(yield* read("log.txt")).toBe("line\nline\n")
    }),
  )

  it.effect("is paused, and costs nothing, once its proposal no longer fits its branch", () =>
    Effect.gen(function* () {
      const { wakeup, machine, repository } = yield* repoWorld(ABC)
      yield* wakeup("--background every 1h | a.txt: b > B")
      yield* machine.advance("1 hour")
      repository.commits!.main = { "a.txt": "a\ntheirs\nc\n" }
      yield* machine.advance("3 hours")
      expect(machine.deliveries).toHaveLength(1)
      expect(yield* machine.read(PLAN)).toContain("its proposal no longer fits its branch, at a.txt:2")
    }),
  )
})

describe("the inbox", () => {
  it.effect("takes a key for each job, and keeps a decided one at hand until it closes", () =>
    Effect.gen(function* () {
      const { job, wakeup, read, pi } = yield* repoWorld()
      for (const name of ["a", "b", "c"]) yield* job(`${name}.txt: > ${name}`)
      pi.screen.answers.push("keep 0", "keep 1", "undo 1", "discard 1", "reply 2", "c.txt: c > C")
      expect(yield* wakeup("inbox")).toMatch(/#1 discarded.*\n[^]*#0 kept/)
      expect([yield* read("a.txt"), yield* read("b.txt"), pi.footer("inbox")]).toEqual([
        "a\n",
        "",
        "[1 to review · 1 new]",
      ])
    }),
  )

  it.effect("still has four new jobs after one of five was discussed", () =>
    Effect.gen(function* () {
      const { job, wakeup, runs, pi } = yield* repoWorld()
      for (let n = 0; n < 5; n++) yield* job(`Report ${n}`)
      pi.screen.answers.push((yield* runs())[0].id, "Discuss it here")
      yield* wakeup("inbox")
      yield* pi.type("Why?")
      expect(yield* wakeup("inbox")).toContain("Inbox: 4 new")
    }),
  )

  it.effect("shows a long answer's question, and not its heading or its table", () =>
    Effect.gen(function* () {
      const { job, machine, pi } = yield* repoWorld()
      const question =
        "Since two of the old keys are still read by the mobile app, should they stay readable for a release?"
      machine.scripts.model = () =>
        Effect.succeed(`## Summary\n\n| a | b |\n|---|---|\n${"| 1 | 2 |\n".repeat(60)}\n${question}\n\nNEEDS_YOU`)
      yield* job("Migrate")
      yield* pi.quit
      const next = yield* machine.start()
      for (const shown of [JSON.stringify(next.screen.cards), yield* next.command("/wakeup inbox")]) {
        expect(shown).toContain(question)
        expect(shown).not.toMatch(/Summary|---/)
      }
    }),
  )
})

describe("in the checkout", () => {
  it.effect("a job waits for a rebase to end", () =>
    Effect.gen(function* () {
      const { wakeup, repository, machine } = yield* repoWorld(ABC)
      repository.isMerging = true
      yield* wakeup("--here now | a.txt: b > B")
      yield* machine.advance("1 minute")
      expect([machine.deliveries, yield* wakeup("check")]).toEqual([
        [],
        expect.stringContaining("waits for a merge or a rebase"),
      ])
      repository.isMerging = false
      yield* machine.advance("6 seconds")
      expect(machine.deliveries).toMatchObject([{ cwd: APP }])
    }),
  )

  it.effect("what a command changed as its Pi was killed can be undone, and then kept again", () =>
    Effect.gen(function* () {
      const { wakeup, machine, pi, read, save } = yield* repoWorld(ABC)
      let isKilled = false
      machine.scripts.disk = ({ path }) =>
        Effect.sync(() => (!isKilled && path.endsWith("/before") ? ((isKilled = true), "kill") : undefined))
      yield* wakeup("--here now | a.txt: b > B")
      expect(pi.isAlive()).toBe(false)
      const next = yield* machine.start()
      yield* save("a.txt", "mine\nB\nc\n")
      next.screen.answers.push(true)
      expect(yield* next.command("/wakeup undo 0")).toMatch(/a save of yours may be among them: a.txt.\nUndid #0/)
      expect(yield* read("a.txt")).toBe("mine\nb\nc\n")
      yield* next.command("/wakeup keep 0")
      expect(yield* read("a.txt")).toBe("mine\nB\nc\n")
    }),
  )

  it.effect("outside a repository, edits are recorded and commands are not, and the reply says so", () =>
    Effect.gen(function* () {
      const { job, wakeup, machine, read } = yield* repoWorld(ABC)
      machine.git.repositories.clear()
      yield* machine.write(SETTINGS, "{}")
      machine.scripts.model = (turn) =>
        Effect.as(
          Effect.orDie(Effect.andThen(turn.touch("edit", "a.txt", "job\n"), turn.touch("bash", "b.txt", "b\n"))),
          "Done.",
        )
      expect(yield* job("Work")).toContain("only what it changes with edit and write is recorded")
      expect(yield* wakeup("undo 0")).toContain("Undid #0: a.txt.")
      expect([yield* read("a.txt"), yield* read("b.txt")]).toEqual([ABC["a.txt"], "b\n"])
    }),
  )
})

it.effect("the inbox lists a proposal before a newer report", () =>
  Effect.gen(function* () {
    const { job, machine, runs } = yield* repoWorld()
    yield* job("a.txt: > one")
    yield* machine.advance("1 minute")
    yield* job("All is well.")
    expect((yield* runs()).map(({ index }: { index: number }) => index)).toEqual([0, 1])
  }),
)

it.effect("the card of a reply that changes nothing says that the proposal is still open", () =>
  Effect.gen(function* () {
    const { job, wakeup, pi } = yield* repoWorld()
    yield* job("a.txt: > one")
    yield* wakeup("reply 0 Why?")
    yield* wakeup("keep 0")
    yield* wakeup("reply 0 And why that?")
    const hints = pi.screen.cards.map(({ facts }) => facts.some((fact) => fact.startsWith("Not in your files")))
    expect(hints).toEqual([true, true, false])
  }),
)

it.effect("discarding the work of a paused one-off says that its entry is still there", () =>
  Effect.gen(function* () {
    const { job, machine, wakeup } = yield* repoWorld()
    yield* job("a.txt: > one; fail")
    yield* machine.advance("10 minutes")
    expect(yield* wakeup("discard 0")).toContain("/wakeup cancel 0 ends that")
  }),
)

it.effect("a reply is named after its task", () =>
  Effect.gen(function* () {
    const { job, wakeup, pi } = yield* repoWorld(ABC)
    yield* job("a.txt: a > A")
    yield* wakeup("reply 0 Shorter")
    expect(pi.screen.cards.at(-1)?.title).toBe("⏰ #0 done · a.txt: a > A › Shorter")
    expect(yield* wakeup("inbox")).toContain("done · a.txt: a > A › Shorter")
  }),
)

it.effect("diff starts with the changes, and not with a long answer", () =>
  Effect.gen(function* () {
    const { job, wakeup, machine } = yield* repoWorld(ABC)
    const answer = `The parser has its new name.\n\n${"- A long account\n".repeat(60)}`
    machine.scripts.model = ({ touch }) => Effect.as(Effect.orDie(touch("bash", "a.txt", "A\n")), answer)
    yield* job("Rename")
    const shown = yield* wakeup("diff 0")
    expect(shown).toMatch(/has its new name\.[^]*\+1 A/)
    expect(shown).not.toContain("A long account")
  }),
)

it.effect("a job's length leaves out the time between its tries", () =>
  Effect.gen(function* () {
    const { job, machine, pi } = yield* repoWorld()
    machine.scripts.model = () =>
      Effect.andThen(Effect.sleep("20 seconds"), () =>
        machine.deliveries.length < 3 ? Effect.fail("400 Bad request") : Effect.succeed("Done."),
      )
    yield* job("Try")
    yield* machine.advance("1 hour")
    expect(pi.screen.cards.at(-1)?.facts).toContainEqual(expect.stringContaining("· 1m ·"))
  }),
)

it.effect.each([
  ["644", "600", "600"],
  ["600", "644", "600"],
  ["644", "755", "755"],
  ["600", "755", "700"],
] as const)("a file of mode %s that a job renames and sets to %s is kept as %s", ([old, set, kept]) =>
  Effect.gen(function* () {
    const { job, wakeup, machine } = yield* repoWorld(ABC)
    yield* machine.files((fs) => fs.chmod(`${APP}/a.txt`, Number.parseInt(old, 8)))
    machine.scripts.model = Effect.fnUntraced(function* ({ cwd, touch }) {
      yield* touch("bash", "a.txt", undefined)
      yield* touch("bash", "b.txt", ABC["a.txt"])
      yield* machine.fs.chmod(`${cwd}/b.txt`, Number.parseInt(set, 8))
      return "Done."
    }, Effect.orDie)
    yield* job("Rename")
    yield* wakeup("keep 0")
    const { mode } = yield* machine.files((fs) => fs.stat(`${APP}/b.txt`))
    expect((mode & 0o777).toString(8)).toBe(kept)
  }),
)
