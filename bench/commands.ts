// Measures the commands that no other part does, in real Pi. Each answer is checked, so that no refusal passes for speed.
import { cardNumber, markerProject, obliging } from "../test/pi/markers-rig.ts"
import { working } from "../test/pi/repo-rig.ts"
import { call } from "../test/support/model.ts"
import { CHECKOUT, Sandbox } from "../test/support/pi.ts"
import type { Pi } from "../test/support/rpc.ts"
import { cardCount, openPi, repoOf, runJob, timed } from "./copies.ts"
import { median, probe } from "./probe.ts"
import { fillHistory } from "./stored.ts"
import { callTool, inSandbox, ROUSE } from "./wakeups.ts"

const ROUNDS = 3
const STALL = "Longest stall in all of that"

/** The median of each row, in milliseconds. */
type Figures = ReadonlyMap<string, number>

function mustMatch(name: string, said: string, expected: RegExp): void {
  if (!expected.test(said)) throw new Error(`${name} said: ${said.slice(0, 500)}`)
}

/** Times things in one Pi, each under the name of its row. */
class Stopwatch {
  readonly #times = new Map<string, Array<number>>()
  readonly #sandbox: Sandbox
  readonly #pi: Pi

  constructor(sandbox: Sandbox, pi: Pi) {
    this.#sandbox = sandbox
    this.#pi = pi
  }

  add(name: string, tookMs: number): void {
    this.#times.set(name, [...(this.#times.get(name) ?? []), tookMs])
  }

  /** From the command to its answer, which it gives. */
  async command(name: string, line: string, expected: RegExp): Promise<string> {
    let notices: Array<string> = []
    this.add(name, await timed(async () => (notices = await this.#pi.prompt(line))))
    // Other news may come meanwhile.
    const said = notices.find((notice) => expected.test(notice)) ?? notices.join()
    mustMatch(name, said, expected)
    return said
  }

  /** From the act to the model's next request. */
  async untilRequest(name: string, act: () => unknown): Promise<void> {
    const { requests } = this.#sandbox.model
    const [earlier, beganMs] = [requests.length, Date.now()]
    await act()
    const request = await this.#pi.waitFor(() => requests[earlier])
    this.add(name, request.atMs - beganMs)
  }

  /** From the tool's start to its end. */
  async tool(args: { action: string; index: number; input?: string }, expected: RegExp): Promise<void> {
    const name = `The tool's ${args.action}`
    await callTool(this.#sandbox, this.#pi, call("wakeup", args))
    mustMatch(name, this.#sandbox.model.requests.at(-1)!.last.text, expected)
    this.add(name, (await probe(this.#pi)).toolMs.at(-1)!)
  }

  /** From spawn to exit. */
  async print(name: string, args: ReadonlyArray<string>, expected: RegExp): Promise<void> {
    const command = this.#sandbox.piCommand({ args: ["-p", ...args] })
    let said = ""
    this.add(name, await timed(async () => (said = await this.#sandbox.exec(command))))
    mustMatch(name, said, expected)
  }

  figures(): Figures {
    return new Map([...this.#times].map(([name, times]) => [name, median(times)]))
  }
}

const indexIn = (reply: string): number => Number(/#(\d+)/.exec(reply)![1])

/** In the stored form, since a time in words first waits for the typing to end. */
const withDueNow = (plan: string, index: number): string =>
  plan.replace(new RegExp(`(?<=^${index}\\. \\[ \\] )\\S+`, "m"), `${new Date().toISOString().slice(0, 19)}Z`)

/** History holds a busy month. */
const withEntries = (count: number): Promise<Figures> =>
  inSandbox(async (sandbox) => {
    await fillHistory(sandbox)
    await ROUSE.fill(sandbox, count)
    const pi = await openPi(sandbox)
    const watch = new Stopwatch(sandbox, pi)
    /** Times a wake-up in the chat, and lets its turn end. */
    const wake = async (name: string, act: () => unknown): Promise<void> => {
      const turns = pi.eventsOf("agent_settled").length
      await watch.untilRequest(name, act)
      await pi.waitFor(() => pi.eventsOf("agent_settled").length > turns)
    }
    // Each run reaches this, so that there is a brake to lift.
    sandbox.configure({ wakeup: { maxDailyUsd: 0.001 } })
    // Pi's own first request is slow, and is not what is measured here.
    await pi.prompt("Hello")
    await pi.prompt("/probe-reset")
    for (let round = 0; round < ROUNDS; round++) {
      const edited = withDueNow(sandbox.read(sandbox.planPath), 200 + round)
      await wake("A save of the plan, to the model's request", () => sandbox.write(sandbox.planPath, edited))

      const schedule = `/wakeup --budget 5 every 1d | Round ${round}`
      const index = indexIn(await watch.command("Schedule, with a budget", schedule, /^Scheduled/))
      await watch.command("Move", `/wakeup #${index} +1h`, /^Changed/)
      await watch.command("snooze", `/wakeup snooze ${index} 1h`, /^Changed/)
      await watch.command("skip", `/wakeup skip ${index}`, /^Skipped/)
      await watch.command("pause", `/wakeup pause ${index}`, /^Paused/)
      await watch.command("resume", `/wakeup resume ${index}`, /^Resumed/)
      await wake("run, to the model's request", () => pi.prompt(`/wakeup run ${index}`))
      await watch.command("check of one entry", `/wakeup check ${index}`, /Round/)
      await watch.command("history of one entry", `/wakeup history ${index}`, /Round/)
      await watch.command("cancel", `/wakeup cancel ${index}`, /^Cancelled/)
      await watch.command("The agenda, with what has been spent", "/wakeup", /\$/)
      await watch.command("resume, to lift a brake", "/wakeup resume", /^Lifted/)

      const other = { index: 100 + round }
      await watch.tool({ action: "change", input: "in 30d", ...other }, /^Changed/)
      await watch.tool({ action: "pause", ...other }, /^Paused/)
      await watch.tool({ action: "resume", ...other }, /^Resumed/)
      await watch.tool({ action: "check", ...other }, /Check the build/)
      await watch.tool({ action: "cancel", ...other }, /^Cancelled/)
    }
    await watch.command("pause all, once", "/wakeup pause all", /^Paused/)
    await watch.command("resume all, once", "/wakeup resume all", /^Resumed/)
    await watch.command("inbox clear, once", "/wakeup inbox clear", /seen/)
    watch.add(STALL, (await probe(pi)).stallMs)
    await pi.quit()

    for (let round = 0; round < ROUNDS; round++) {
      await watch.print("pi -p, without pi-rouse", [], /^$/)
      await watch.print("pi -p, schedule", ["-e", CHECKOUT, `/wakeup in 1h | Printed ${round}`], /^Scheduled/)
      await watch.print("pi -p, history --json", ["-e", CHECKOUT, "/wakeup history --json"], /"runs"/)
    }
    return watch.figures()
  })

/** The proposal changes this many files, of the project's 1,000. */
const withProposal = (files: number): Promise<Figures> =>
  inSandbox(async (sandbox) => {
    await repoOf(sandbox, 1000)
    const pi = await openPi(sandbox)
    const watch = new Stopwatch(sandbox, pi)
    const change = `git ls-files src | head -${files} | xargs sed -i s/value/other/`
    const { index } = await runJob(pi, sandbox, "--background", change)
    const cards = cardCount(pi)
    sandbox.model.script = () => "Nothing more is needed."
    await watch.untilRequest("reply, to the model's request", () => pi.prompt(`/wakeup reply ${index} Look again`))
    await pi.waitFor(() => cardCount(pi) > cards)
    await watch.print("pi -p, diff as a patch", ["-e", CHECKOUT, `/wakeup diff ${index}`], /^diff --git/)
    await watch.command("discard", `/wakeup discard ${index}`, /^Discarded/)
    await watch.command("keep --branch", `/wakeup keep ${index} --branch`, /^Kept .* as the branch/)

    const here = await runJob(pi, sandbox, "--here", change)
    pi.answer = () => true
    await watch.command("undo of a job with --here", `/wakeup undo ${here.index}`, /^Undid/)
    watch.add(STALL, (await probe(pi)).stallMs)
    return watch.figures()
  })

/** Each job follows the one before, and adds a file to a project of 100. */
const withChain = (jobs: number): Promise<Figures> =>
  inSandbox(async (sandbox) => {
    await repoOf(sandbox, 100)
    const pi = await openPi(sandbox)
    const watch = new Stopwatch(sandbox, pi)
    const steps = Array.from({ length: jobs }, (_, n) => [`Step ${n}`, [`echo ${n} > step${n}.txt`]])
    sandbox.model.script = working(Object.fromEntries(steps))
    await pi.prompt("/wakeup --background in 1h | Step 0")
    for (let n = 1; n < jobs; n++) await pi.prompt(`/wakeup --background --after "#${n - 1}" now | Step ${n}`)
    await pi.prompt("/wakeup run 0")
    for (let n = 0; n < jobs; n++) await pi.waitFor(() => cardCount(pi) > n)

    // Each job makes two requests.
    const [before, after] = sandbox.model.requests.slice(-3)
    watch.add("From a job's last request to the next one's first, at the end", after!.atMs - before!.atMs)
    await watch.command("diff of the last", `/wakeup diff ${jobs - 1}`, /step\d+\.txt/)
    await watch.command("keep of the last, which keeps all", `/wakeup keep ${jobs - 1}`, /^Kept[^]*step0\.txt/)
    watch.add(STALL, (await probe(pi)).stallMs)
    return watch.figures()
  })

/** The marker is at the end of a file of this many lines. */
async function withMarker(lines: number): Promise<Figures> {
  const sandbox = await Sandbox.create({ script: obliging })
  try {
    const code = Array.from({ length: lines }, (_, n) => `export const value${n} = ${n}\n`).join("")
    const project = await markerProject(sandbox, { "a.ts": code })
    const pi = await project.start()
    const watch = new Stopwatch(sandbox, pi)
    project.save("a.ts", `${code}LLM job now\n`)
    await cardNumber(pi, 1)
    for (let round = 0; round < ROUNDS; round++) {
      await pi.prompt("/llmiterate undo")
      await watch.command("why", "/llmiterate why a.ts", /job now/)
      await watch.command("redo", "/llmiterate redo", /^Put back/)
      mustMatch("The file", project.read("a.ts").slice(code.length), /did\(job now\)/)
      await watch.command("reload", "/llmiterate reload", /^Settings reread/)
    }
    sandbox.model.script = () => "Nothing more is needed."
    for (let round = 0; round < ROUNDS; round++) {
      const cards = cardCount(pi)
      await watch.untilRequest("reply, to the model's request", () =>
        pi.prompt(`/llmiterate reply Look again, ${round}`),
      )
      await pi.waitFor(() => cardCount(pi) > cards)
    }
    return watch.figures()
  } finally {
    await sandbox.dispose()
  }
}

/** Each is measured at its usual size, and at ten times that. */
export const TABLES = [
  { title: "Changing entries", unit: "entries", usual: 500, measure: withEntries },
  { title: "Deciding about a proposal, once", unit: "files", usual: 100, measure: withProposal },
  { title: "A chain, once", unit: "jobs", usual: 2, measure: withChain },
  { title: "/llmiterate", unit: "lines", usual: 1000, measure: withMarker },
]
