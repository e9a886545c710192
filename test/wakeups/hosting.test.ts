// A job runs as it was set, whichever Pi hosts it.
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import type { Setup } from "../../src/domain/setup/Setup.ts"
import { type Harness, HOME, makeHarness, PLAN, SETTINGS } from "../../src/testing/index.ts"
import { answerAfter, notices, schedule, times } from "./support.ts"

const APP = `${HOME}/app`
const SHOP = { branch: "main", history: ["5b0b00000002", "5b0b00000001"] }
const BLOG = { branch: "main", history: ["b10600000001"] }

/** Gives the setup of each command, as they run. */
const recordSetups = (machine: Harness, exitCode = 0) => {
  const setups: Array<Setup> = []
  machine.scripts.shell = (_, __, { setup }) => Effect.sync(() => (setups.push(setup), { exitCode, output: "" }))
  return setups
}

const inSubfolder = Effect.fnUntraced(function* () {
  const machine = yield* makeHarness()
  yield* machine.write("~/app/AGENTS.md", "")
  yield* machine.write("~/app/web/package.json", "")
  return { machine, pi: yield* machine.start({ cwd: "~/app/web" }) }
})

const runDue = Effect.fnUntraced(function* (machine: Harness) {
  const timer = yield* machine.start({ mode: "run-due", cwd: HOME })
  yield* machine.advance("15 seconds")
  return timer
})

describe("the folder", () => {
  it.effect("of a command and a worker is where the entry was set, also for another Pi", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* inSubfolder()
      const setups = recordSetups(machine)
      expect(yield* pi.command("/wakeup --background --after build in 1m | Fix")).toContain("in ~/app/web")
      expect(yield* machine.read(PLAN)).toContain("- folder: web\n")
      yield* pi.quit
      yield* machine.start()
      yield* machine.advance("2 minutes")
      expect([setups[0]?.folder, machine.deliveries[0]?.cwd]).toEqual([`${APP}/web`, `${APP}/web`])
    }),
  )

  it.effect("is waited for while it is gone, which is told once", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* inSubfolder()
      yield* pi.command("/wakeup --after build in 1m | Fix")
      yield* pi.quit
      yield* machine.files((fs) => fs.remove(`${APP}/web`, { recursive: true }))
      const setups = recordSetups(machine)
      const other = yield* machine.start()
      yield* machine.advance("1 hour")
      expect([setups, other.screen.events.map(({ type }) => type)]).toEqual([[], ["waiting"]])
      expect(notices(other).match(/waits until its folder ~\/app\/web is back/g)).toHaveLength(1)
      yield* machine.write("~/app/web/package.json", "")
      yield* machine.advance("1 minute")
      expect(machine.deliveries[0]?.text).toContain("That ran in the folder web.")
    }),
  )

  it.effect("makes two routines of the same words in two packages", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* inSubfolder()
      const line = "/wakeup --background every 1h | Test"
      yield* pi.command(line)
      expect(yield* (yield* machine.start()).command(line)).toContain("Scheduled #1")
      expect(yield* (yield* machine.start({ cwd: "~/app/web", model: "other/main" })).command(line)).toContain(
        "Already scheduled as #0",
      )
    }),
  )

  it.effect.each(["../other", "/etc", "~/x", "a/../../b"])("cannot be %s", (folder) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      yield* machine.write(PLAN, `- [ ] now | Go\n  - project: ~/app\n  - folder: ${folder}\n`)
      yield* machine.advance("1 minute")
      expect([machine.deliveries, notices(pi)]).toEqual([[], expect.stringContaining(`Bad "folder"`)])
    }),
  )

  it.effect("is no field in a note that only starts with that word", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      yield* machine.start()
      yield* machine.write(PLAN, "- [ ] now | Go\n  Folder: the blue one\n  Repository: ask Ann\n")
      yield* machine.advance("1 minute")
      expect(machine.deliveries).toHaveLength(1)
    }),
  )
})

describe("the repository", () => {
  const setInShop = Effect.fnUntraced(function* (shop: object = SHOP) {
    const machine = yield* makeHarness()
    machine.git.repositories.set(APP, { ...SHOP, ...shop })
    const pi = yield* machine.start()
    for (const flags of ["", "--here", "--after build"]) yield* pi.command(`/wakeup ${flags} in 1m | Work ${flags}`)
    yield* pi.quit
    return machine
  })

  it.effect("is waited for while another is at its path, and does not hold up that one's entries", () =>
    Effect.gen(function* () {
      const machine = yield* setInShop()
      const setups = recordSetups(machine)
      machine.git.repositories.set(APP, BLOG)
      const blog = yield* machine.start()
      yield* blog.command("/wakeup --here in 2m | Blog")
      yield* machine.advance("1 hour")
      expect([setups, machine.deliveries.map(({ index }) => index)]).toEqual([[], [3]])
      expect(notices(blog).match(/waits for its repository: ~\/app now holds another/g)).toHaveLength(1)
      expect(yield* blog.command("/wakeup run 1")).toContain("waits for its repository")
      machine.git.repositories.set(APP, SHOP)
      yield* machine.write("~/app/shop.ts", "")
      yield* machine.advance("1 minute")
      expect([setups.length, machine.deliveries.length]).toEqual([1, 4])
    }),
  )

  it.effect("that is there is accepted by the user's resume, and not by the model's", () =>
    Effect.gen(function* () {
      const machine = yield* setInShop()
      machine.git.repositories.set(APP, BLOG)
      const blog = yield* machine.start()
      yield* machine.advance("2 minutes")
      expect(yield* blog.tool({ action: "resume", index: 0 })).toContain("Only the user")
      expect(machine.deliveries).toEqual([])
      yield* blog.command("/wakeup resume 0")
      yield* machine.advance("5 seconds")
      expect(machine.deliveries.map(({ index }) => index)).toEqual([0])
    }),
  )

  it.effect.each([
    ["its history", {}, { history: ["5b0b00000003", ...SHOP.history] }],
    ["its origin", { origin: "git@host:shop" }, { origin: "git@host:shop", history: ["0dd000000001"] }],
  ] as const)("is known by %s", ([, then, now]) =>
    Effect.gen(function* () {
      const machine = yield* setInShop(then)
      machine.git.repositories.set(APP, { branch: "main", ...now })
      yield* machine.start()
      yield* machine.advance("2 minutes")
      expect(machine.deliveries).toHaveLength(3)
    }),
  )

  it.effect("gets no other repository's proposal without a yes", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({
        model: (turn) => Effect.as(Effect.orDie(turn.touch("write", "cart.ts", "cart")), "Done."),
      })
      machine.git.repositories.set(APP, SHOP)
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background now | Add a cart")
      yield* machine.advance("5 seconds")
      machine.git.repositories.set(APP, BLOG)
      expect(yield* pi.command("/wakeup keep 0")).toContain("made for another repository")
      expect(yield* machine.read("~/app/cart.ts")).toBe("")
    }),
  )

  it.effect("on another branch makes the prompt name both", () =>
    Effect.gen(function* () {
      const machine = yield* setInShop({ branch: "feature" })
      machine.git.repositories.set(APP, SHOP)
      yield* machine.start()
      yield* machine.advance("2 minutes")
      const note = "It was set on the branch feature, and the user's checkout is now on main."
      expect(machine.deliveries.map(({ text }) => text.includes(note))).toEqual([true, true, true])
    }),
  )
})

describe("the model", () => {
  it.effect("is the one in use when it was set, and the project's own once that is taken off", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const hobby = yield* machine.start({ cwd: "~/hobby", model: "scripted/cheap" })
      yield* machine.write("~/hobby/.pi/settings.json", `{"defaultProvider": "local", "defaultModel": "small"}`)
      yield* hobby.command("/wakeup --background in 1m | Pinned")
      yield* hobby.command("/wakeup --background in 2m | Loose")
      yield* hobby.command("/wakeup #1 --model none")
      yield* hobby.quit
      yield* machine.start({ cwd: "~/work", model: "other/main" })
      yield* machine.advance("3 minutes")
      expect(machine.deliveries.map(({ model }) => model)).toEqual(["scripted/cheap", "local/small"])
    }),
  )

  it.effect("that Pi has chosen is waited for in an outage, and the notice says how to change it", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({
        model: ({ model }) =>
          model === "other/main"
            ? Effect.succeed("Done.")
            : Effect.fail({ message: "429 Slow down", headers: { "retry-after": "7200" } }),
      })
      const pi = yield* machine.start({ model: "other/main" })
      yield* machine.write(PLAN, "- [ ] now | Typed\n  - background: yes\n")
      yield* machine.advance("1 hour")
      expect(machine.deliveries.map(({ model }) => model)).toEqual(["scripted/main"])
      expect(notices(pi)).toContain("/wakeup #0 --model <provider/id>")
      yield* pi.command("/wakeup #0 --model other/main")
      yield* machine.advance("5 seconds")
      expect(machine.deliveries.at(-1)?.model).toBe("other/main")
    }),
  )
})

describe("the environment and the shell", () => {
  const setInHobby = Effect.fnUntraced(function* () {
    const machine = yield* makeHarness({
      settings: { shellCommandPrefix: "global", wakeup: { notifyCommand: "tell" } },
    })
    machine.system.login = Effect.succeed({ FROM: "login" })
    const hobby = yield* machine.start({ cwd: "~/hobby" })
    yield* machine.write("~/hobby/.pi/settings.json", `{"shellCommandPrefix": "hobby"}`)
    yield* machine.write("~/work/.pi/settings.json", `{"shellCommandPrefix": "work"}`)
    yield* hobby.command("/wakeup --background --after build in 1m | Work")
    return { machine, hobby, setups: recordSetups(machine) }
  })
  const seen = (machine: Harness, setups: ReadonlyArray<Setup>) => [
    ...setups.map(({ shellCommandPrefix, variables }) => [shellCommandPrefix, variables?.["FROM"]]),
    ...machine.deliveries.map(({ lane }) => ["worker", lane?.setup?.variables?.["FROM"]]),
  ]

  it.effect("are its own Pi's in its own project", () =>
    Effect.gen(function* () {
      const { machine, setups } = yield* setInHobby()
      yield* machine.advance("2 minutes")
      expect(seen(machine, setups)).toEqual([
        ["hobby", undefined],
        ["global", undefined],
        ["worker", undefined],
      ])
    }),
  )

  it.effect("are the login shell's and the project's under another project's Pi", () =>
    Effect.gen(function* () {
      const { machine, hobby, setups } = yield* setInHobby()
      yield* hobby.quit
      yield* machine.start({ cwd: "~/work" })
      yield* machine.advance("2 minutes")
      expect(seen(machine, setups)).toEqual([
        ["hobby", "login"],
        ["global", undefined],
        ["worker", "login"],
      ])
    }),
  )

  it.effect("are the login shell's under the timer, and an untrusted project gives no shell settings", () =>
    Effect.gen(function* () {
      const { machine, hobby, setups } = yield* setInHobby()
      yield* hobby.quit
      yield* machine.advance("2 minutes")
      yield* machine.start({ mode: "run-due", cwd: HOME, isTrusted: false })
      yield* machine.advance("5 seconds")
      expect(seen(machine, setups)).toEqual([
        ["global", "login"],
        ["global", "login"],
        ["worker", "login"],
      ])
    }),
  )

  it.effect("are waited for while the login shell fails, which is told once and uses no try", () =>
    Effect.gen(function* () {
      const { machine, hobby, setups } = yield* setInHobby()
      yield* hobby.command("/wakeup --background in 1m | Plain")
      yield* hobby.quit
      yield* machine.write(SETTINGS, "{}")
      machine.system.login = Effect.delay(Effect.fail("took over 10 s to start"), "10 seconds")
      const work = yield* machine.start({ cwd: "~/work" })
      yield* machine.advance("1 hour")
      expect([setups, machine.deliveries]).toEqual([[], []])
      expect(notices(work).match(/waits for your login shell.*took over 10 s/g)).toHaveLength(1)
      expect(yield* work.command("/wakeup check 1")).toContain("waits for your login shell")
      machine.system.login = Effect.succeed({})
      yield* machine.advance("2 minutes")
      expect(machine.deliveries.map(({ text }) => text.includes("retry"))).toEqual([false, false])
    }),
  )

  it.effect("do not keep the timer when the login shell fails, and its event goes out once", () =>
    Effect.gen(function* () {
      const { machine, hobby, setups } = yield* setInHobby()
      yield* hobby.quit
      machine.system.login = Effect.fail("ended before it ran a command")
      yield* machine.advance("2 minutes")
      const timers = [yield* runDue(machine), yield* runDue(machine)]
      expect(timers.map((timer) => timer.isAlive())).toEqual([false, false])
      expect(seen(machine, setups)).toEqual([["global", undefined]])
    }),
  )
})

it.effect("a Pi whose Node has been removed keeps its background entries waiting, and says to restart", () =>
  Effect.gen(function* () {
    const machine = yield* makeHarness()
    const pi = yield* machine.start()
    yield* pi.command("/wakeup --background in 1m | Work")
    yield* pi.command("/wakeup in 1m | Chat")
    machine.system.isPiInstalled = false
    yield* machine.advance("1 hour")
    expect(machine.deliveries.map(({ kind }) => kind)).toEqual(["chat"])
    expect(notices(pi).match(/until you restart Pi/g)).toHaveLength(1)
  }),
)

describe("maxUnattendedRuns", () => {
  const braked = Effect.fnUntraced(function* () {
    const machine = yield* makeHarness({ settings: { wakeup: { maxUnattendedRuns: 2 } } })
    return { machine, pi: yield* machine.start() }
  })

  it.effect("holds no one-off that the user, or their turn, has booked or typed", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* braked()
      yield* pi.command("/wakeup in 1h | By command")
      yield* schedule(pi, "in 2h | By the tool")
      yield* pi.command("/wakeup every 1m | Loop")
      yield* machine.advance("10 minutes")
      yield* machine.write(PLAN, `${yield* machine.read(PLAN)}- [ ] in 3h | Typed\n`)
      yield* machine.advance("4 hours")
      expect(machine.deliveries.map(({ index }) => index)).toEqual([2, 2, 0, 1, 3])
    }),
  )

  it.effect("holds a chain of one-offs that runs write into the plan with a command", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* braked()
      machine.scripts.model = () =>
        Effect.flatMap(machine.read(PLAN), (plan) =>
          Effect.as(machine.write(PLAN, `${plan}- [ ] in 1m | Again ${machine.deliveries.length}\n`), "Done."),
        )
      yield* pi.command("/wakeup now | Begin")
      yield* machine.advance("1 hour")
      expect(machine.deliveries).toHaveLength(3)
    }),
  )
})

it.effect.each(["a brake", "a provider"])("a reminder that %s holds is sent once as an event", (cause) =>
  Effect.gen(function* () {
    const machine = yield* makeHarness({
      model: (turn) =>
        cause === "a brake"
          ? Effect.as(turn.spend(10), "Done.")
          : Effect.fail({ message: "429 Slow down", headers: { "retry-after": "7200" } }),
    })
    const pi = yield* machine.start()
    yield* pi.command("/wakeup --background now | Work")
    yield* pi.command("/wakeup in 20m | Take the bread out")
    yield* pi.command("/wakeup --if baked in 20m | Not yet")
    yield* machine.advance("1 hour")
    expect(pi.screen.events.filter(({ type }) => type === "due").map(({ text }) => text)).toEqual([
      "Take the bread out",
    ])
  }),
)

describe("a sleep in which timers count", () => {
  it.effect("uses up none of a run's time", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: () => Effect.andThen(Effect.sleep(2000), answerAfter(2)()) })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background now | Work")
      yield* machine.advance("1 second")
      yield* machine.suspendWithTimers("9 hours")
      yield* machine.advance("1 minute")
      expect(pi.screen.events.map(({ ending }) => ending)).toEqual(["done"])
    }),
  )

  it.effect.each([
    ["--after", "exited with code 0"],
    ["--if", "condition holds"],
  ])("uses up none of the time of %s", ([flag, note]) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      let runs = 0
      const working = Effect.forEach([1, 2, 3], () => Effect.sleep("2 seconds"))
      machine.scripts.shell = () => Effect.as((runs++, working), { exitCode: 0, output: "" })
      yield* pi.command(`/wakeup ${flag} build in 1m | Look`)
      yield* machine.advance("61 seconds")
      yield* machine.suspendWithTimers("2 days")
      yield* machine.advance("1 minute")
      expect([runs, machine.deliveries[0]?.text]).toEqual([1, expect.stringContaining(note!)])
    }),
  )
})

describe("the machine is kept awake", () => {
  const working = Effect.fnUntraced(function* (wakeup: object = {}) {
    const machine = yield* makeHarness({ model: answerAfter(300), settings: { wakeup } })
    machine.scripts.shell = () => Effect.as(Effect.sleep("5 minutes"), { exitCode: 0, output: "" })
    const pi = yield* machine.start()
    const isAwakeAfter = (seconds: number) =>
      Effect.map(machine.advance(seconds * 1000), () => machine.system.keptAwakeBy.has(pi.pid))
    return { machine, pi, isAwakeAfter }
  })

  it.effect("through an after and the jobs that are queued, and no longer", () =>
    Effect.gen(function* () {
      const { pi, isAwakeAfter } = yield* working()
      yield* pi.command("/wakeup --background --after build in 1m | First")
      yield* pi.command("/wakeup --background in 7m | Second")
      const states = yield* Effect.forEach([30, 60, 271, 300, 290, 60], isAwakeAfter)
      expect(states).toEqual([false, true, true, true, true, false])
    }),
  )

  it.effect("only on mains power", () =>
    Effect.gen(function* () {
      const { machine, pi, isAwakeAfter } = yield* working()
      yield* pi.command("/wakeup --background now | Work")
      const states = yield* Effect.forEach([false, true, false], (isOnMains) => {
        machine.system.isOnMains = isOnMains
        return isAwakeAfter(40)
      })
      expect(states).toEqual([false, true, false])
    }),
  )

  it.effect("not with keepAwake off", () =>
    Effect.gen(function* () {
      const { pi, isAwakeAfter } = yield* working({ keepAwake: false })
      yield* pi.command("/wakeup --background now | Work")
      expect(yield* isAwakeAfter(60)).toBe(false)
    }),
  )

  it.effect("or the refusal is told once, and the jobs run all the same", () =>
    Effect.gen(function* () {
      const { machine, pi } = yield* working()
      machine.system.inhibitorFault = "Access denied"
      yield* pi.command("/wakeup --background every 1h | Work")
      yield* machine.advance("200 minutes")
      expect([machine.deliveries.length, notices(pi).match(/may fall asleep.*Access denied/g)?.length]).toEqual([3, 1])
    }),
  )
})

describe("a clock that was wrong for a moment", () => {
  it.effect.each([
    ["every day 9:00", "2028-03-01T10:00:00Z", ["2027-03-02T09:00:00Z", "2027-03-03T09:00:00Z"]],
    ["every 20h", "2028-03-01T10:00:00Z", ["2027-03-02T06:00:00Z", "2027-03-03T02:00:00Z"]],
    ["every other day 9:00", "2028-03-01T10:00:00Z", ["2027-03-02T09:00:00Z"]],
    ["every 23h", "2027-03-04T10:00:00Z", ["2027-03-02T09:00:00Z", "2027-03-03T08:00:00Z"]],
  ] as const)("does not put off %s by being ahead", ([rule, wrong, expected]) =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      yield* pi.command(`/wakeup ${rule} | Report`)
      yield* machine.setClock(wrong)
      yield* machine.advance("8 seconds")
      yield* machine.setClock("2027-03-01T10:00:08Z")
      yield* machine.advance("2 days")
      expect(times(machine).slice(1)).toEqual(expected)
      expect(notices(pi)).toContain("The clock was ahead for a while")
    }),
  )

  it.effect("removes no job for being old", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      yield* pi.command("/wakeup --background now | Work")
      yield* pi.command("/wakeup in 2d | Later")
      yield* machine.advance("5 seconds")
      yield* pi.command("/wakeup inbox clear")
      yield* machine.setClock("2028-03-01T10:00:00Z")
      yield* machine.advance("8 seconds")
      yield* machine.setClock("2027-03-01T10:00:13Z")
      yield* machine.advance("1 hour")
      expect(yield* pi.command("/wakeup history")).toContain("Work")
    }),
  )

  it.effect("gives no extra run by being behind", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      yield* pi.command("/wakeup every day 9:00 | Deploy")
      yield* machine.suspend("3 days")
      yield* machine.advance("1 minute")
      yield* machine.setClock("1970-01-01T00:00:00Z")
      yield* machine.advance("1 minute")
      yield* machine.setClock("2027-03-04T10:02:00Z")
      yield* machine.advance("1 day")
      expect(times(machine)).toEqual(["2027-03-04T10:00:02Z", "2027-03-05T09:00:00Z"])
    }),
  )

  it.effect("does not count what was spent then for a year", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness({ model: (turn) => Effect.as(turn.spend(4), "Done.") })
      const pi = yield* machine.start()
      yield* pi.command("/wakeup every day 9:00 | Report")
      yield* machine.setClock("2028-03-01T10:00:00Z")
      yield* machine.advance("8 seconds")
      yield* machine.setClock("2027-03-01T10:00:08Z")
      yield* machine.advance("3 days")
      yield* pi.command("/wakeup every day 11:00 | Another")
      yield* machine.advance("2 days")
      expect(pi.screen.events.filter(({ type }) => type === "held")).toEqual([])
      expect(machine.deliveries).toHaveLength(8)
    }),
  )
})

describe("the timer", () => {
  it.effect("is installed only on a yes, mentioned until then, and removed by off", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      expect(yield* pi.command("/wakeup --background every 1h | First")).toContain("/wakeup timer on")
      expect(yield* pi.command("/wakeup --background in 1h | Once")).not.toContain("timer")
      expect(yield* pi.command("/wakeup timer on")).toContain("Nothing was installed.")
      expect(yield* (yield* machine.start({ mode: "print" })).command("/wakeup timer on")).toContain("--yes")
      expect([machine.system.hasTimer, yield* pi.command("/wakeup timer")]).toEqual([
        false,
        expect.stringContaining("is off"),
      ])
      pi.screen.answers.push(true)
      expect(yield* pi.command("/wakeup timer on")).toContain("The timer is on")
      expect(machine.system.hasTimer).toBe(true)
      expect(yield* pi.command("/wakeup --background every 1h | Second")).not.toContain("timer")
      yield* pi.command("/wakeup timer off")
      expect([machine.system.hasTimer, yield* pi.command("/wakeup timer")]).toEqual([
        false,
        expect.stringContaining("is off"),
      ])
    }),
  )

  it.effect("is told of once when it has stopped, and not after a sleep", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const pi = yield* machine.start()
      yield* pi.command("/wakeup timer on --yes")
      for (let minute = 0; minute < 10; minute++) {
        if (minute === 5) yield* machine.suspendWithTimers("9 hours")
        yield* machine.advance("1 minute")
        yield* machine.write("~/.pi/agent/wakeup/timer-ran", `${machine.now()}`)
      }
      expect(pi.screen.events).toEqual([])
      yield* machine.write("~/.pi/agent/wakeup/timer.log", "timer.sh: pi: not found\n")
      yield* machine.advance("1 hour")
      expect(pi.screen.events.map(({ title }) => title)).toEqual(["The timer has stopped"])
      expect(pi.screen.events[0]?.text).not.toContain("pi: not found")
      expect(notices(pi).match(/has stopped.*\n.*pi: not found/g)).toHaveLength(1)
      expect(yield* pi.command("/wakeup timer")).toContain("last ran 1h ago")
    }),
  )

  it.effect("runs what a suspended Pi cannot, in any project, and tells of what is due in its chat", () =>
    Effect.gen(function* () {
      const machine = yield* makeHarness()
      const [owner, other] = [yield* machine.start(), yield* machine.start({ cwd: "~/other" })]
      const gone = yield* machine.start({ cwd: "~/closed" })
      for (const pi of [owner, gone]) yield* pi.command("/wakeup --background in 1m | Work")
      yield* owner.command("/wakeup in 1m | Chat")
      yield* gone.quit
      yield* owner.freeze
      yield* machine.advance("2 minutes")
      const timer = yield* runDue(machine)
      expect(machine.deliveries.map(({ pid }) => pid)).toEqual([timer.pid, timer.pid])
      expect([timer.isAlive(), other.isAlive()]).toEqual([false, true])
      expect(timer.screen.events.filter(({ type }) => type === "due").map(({ text }) => text)).toEqual(["Chat"])
      yield* owner.thaw
      yield* machine.advance("1 minute")
      expect(machine.deliveries.slice(2).map(({ kind }) => kind)).toEqual(["chat"])
    }),
  )
})
