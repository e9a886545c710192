// Measures the commands that no other part does, in real Pi.
import { join } from "node:path"
import { cardNumber, markerProject, obliging } from "../test/pi/markers-rig.ts"
import { working } from "../test/pi/repo-rig.ts"
import { standInCrontab } from "../test/support/crontab.ts"
import { CHECKOUT, Sandbox } from "../test/support/pi.ts"
import { cardCount, openPi, repoOf, runJob } from "./copies.ts"
import { probe } from "./probe.ts"
import { type Figures, mustMatch, STAMP, Stopwatch } from "./Stopwatch.ts"
import { fillHistory } from "./stored.ts"
import { inSandbox, ROUSE } from "./wakeups.ts"

const ROUNDS = 3
const STALL = "Longest stall in all of that"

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

/** What works while the user is away. The timer starts Pi by itself, so pi-rouse is loaded as a package. */
async function whileAway(count: number): Promise<Figures> {
  const sandbox = await Sandbox.create()
  try {
    await ROUSE.fill(sandbox, count)
    const notified = sandbox.write("notified", "")
    sandbox.configure({ wakeup: { notifyCommand: `${STAMP} > ${notified}` } })
    sandbox.write(join(sandbox.agentDir, "prompts", "review.md"), "Review $1 closely.\n".repeat(100))
    const pi = await sandbox.start({ env: standInCrontab(sandbox) })
    const watch = new Stopwatch(sandbox, pi)
    await pi.prompt("Hello")
    for (let round = 0; round < ROUNDS; round++) {
      const index = indexIn((await pi.prompt(`/wakeup in 1h | /review part${round}`)).join())
      await watch.untilRequest("run of a template, to the model's request", () => pi.prompt(`/wakeup run ${index}`))
      mustMatch("The template", sandbox.model.requests.at(-1)!.last.text, /Review part\d closely/)
      await watch.untilStamp("A job's last request to its notifyCommand", notified)
    }
    for (let round = 0; round < ROUNDS; round++) {
      sandbox.model.script = () => ({ status: 429, headers: { "retry-after": "3600" } })
      await pi.prompt("Go on")
      await watch.command("continue", "/wakeup continue", /goes on/)
    }
    // On macOS the timer is an agent of launchd, which has no stand-in.
    for (let round = 0; round < ROUNDS && process.platform === "linux"; round++) {
      await watch.command("timer on, with its trial", "/wakeup timer on --yes", /^The timer is on/)
      await watch.command("timer", "/wakeup timer", /^The timer is on/)
      await watch.command("timer off", "/wakeup timer off", /^The timer is removed/)
    }
    return watch.figures()
  } finally {
    await sandbox.dispose()
  }
}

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
    await watch.command("keep", `/wakeup keep ${index}`, /^Kept/)
    await watch.command("undo", `/wakeup undo ${index}`, /^Undid/)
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
    const verified = sandbox.write("verified", "")
    const project = await markerProject(sandbox, { "a.ts": code }, { verify: `${STAMP} > ${verified}` })
    const pi = await project.start()
    const watch = new Stopwatch(sandbox, pi)
    project.save("a.ts", `${code}LLM job now\n`)
    await cardNumber(pi, 1)
    await watch.untilStamp("A job's last request to its verify, once", verified)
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
  { title: "While the user is away", unit: "entries", usual: 500, measure: whileAway },
  { title: "Deciding about a proposal, once", unit: "files", usual: 100, measure: withProposal },
  { title: "A chain, once", unit: "jobs", usual: 2, measure: withChain },
  { title: "/llmiterate", unit: "lines", usual: 1000, measure: withMarker },
]
