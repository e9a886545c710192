// A Pi that a run starts is charged to that run, stops with it, and has no more rights than its model.
import { join } from "node:path"
import { expect } from "vitest"
import { shellWord } from "../../src/domain/Text.ts"
import { posixTest } from "../support/fixture.ts"
import { call, type Script } from "../support/model.ts"
import { PI_DIR, type Sandbox } from "../support/pi.ts"
import { Repo, working } from "./repo-rig.ts"
import { endings, extend, records } from "./support.ts"

const piIn = (sandbox: Sandbox) => sandbox.piCommand({}).map(shellWord).join(" ")

/** A child that is told to dig calls a tool for ever, at $1 a response. */
const withDigger =
  (parent: Script): Script =>
  (request) =>
    request.messages[0]!.text.includes("Dig for ever") ? { ...call("ls", {}), costUsd: 1 } : parent(request)

const digs = (sandbox: Sandbox) =>
  sandbox.model.requests.filter(({ messages }) => messages[0]!.text.includes("Dig for ever"))

posixTest.for(["", "--background"])("Pi's example subagent stops at maxDailyUsd %s", async (flag, { sandbox }) => {
  sandbox.write(join(sandbox.agentDir, "agents", "digger.md"), "---\nname: digger\ndescription: Digs\n---\nYou dig.\n")
  sandbox.model.script = withDigger(working({ Work: [call("subagent", { agent: "digger", task: "Dig for ever" })] }))
  const pi = await sandbox.start({ extensions: [join(PI_DIR, "examples/extensions/subagent/index.ts")] })
  await pi.prompt(`/wakeup ${flag} now | Work`)
  await pi.waitFor(() => endings(sandbox).length > 0)
  expect([digs(sandbox).length, records(sandbox, "ended")[0]]).toMatchObject([
    10,
    { ending: "held", usd: expect.closeTo(10, 1) },
  ])
  await pi.waitFor(async () => !(await pi.state()).isStreaming)
  expect(digs(sandbox)).toHaveLength(10)
})

posixTest("a child that is left running stops with the run, under its budget", async ({ sandbox }) => {
  const start = `(nohup ${piIn(sandbox)} -p "Dig for ever" </dev/null >child.log 2>&1; echo over >>child.log) >/dev/null 2>&1 &`
  const isDigging = Promise.withResolvers<string>()
  const parent = working({ Work: [`set -m; ${start}`, () => isDigging.promise] })
  sandbox.model.script = (request) => {
    if (!request.messages[0]!.text.includes("Dig for ever")) return parent(request)
    if (digs(sandbox).length < 3) return withDigger(parent)(request)
    isDigging.resolve("true")
    return new Promise(() => {})
  }
  const pi = await sandbox.start()
  await pi.prompt("/wakeup --budget 5 now | Work")
  await pi.waitFor(() => sandbox.read("home/app/child.log").includes("over"))
  expect([digs(sandbox).length, records(sandbox, "ended")[0]]).toMatchObject([
    3,
    { ending: "done", usd: expect.closeTo(2, 1) },
  ])
})

posixTest("a child that is refused exits, though its worker waits for it", async ({ sandbox }) => {
  const dig = `${piIn(sandbox)} -p "Dig for ever" </dev/null; echo over > child.log`
  extend(
    sandbox,
    `pi.registerTool({ name: "delegate", label: "", description: "", parameters: { type: "object", properties: {} },
      execute: () => pi.exec("sh", ["-c", ${JSON.stringify(dig)}]).then(() => ({ content: [], details: {} })) })`,
  )
  sandbox.model.script = withDigger(working({ Work: [call("delegate", {})] }))
  const pi = await sandbox.start()
  await pi.prompt("/wakeup --background --budget 2 now | Work")
  await pi.waitFor(() => endings(sandbox).length > 0, 60_000)
  expect([digs(sandbox).length, sandbox.read("home/app/child.log")]).toEqual([2, "over\n"])
})

posixTest("a tool that reports its child's cost does not charge it twice", async ({ sandbox }) => {
  extend(
    sandbox,
    `pi.registerTool({ name: "delegate", label: "", description: "", parameters: { type: "object", properties: {} },
      execute: async () => {
        await pi.exec("sh", ["-c", ${JSON.stringify(`${piIn(sandbox)} -p Once </dev/null`)}])
        const cost = { input: 0, output: 2, cacheRead: 0, cacheWrite: 0, total: 2 }
        return { content: [], details: {}, usage: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0, cost } }
      } })`,
  )
  const parent = working({ Work: [call("delegate", {})] })
  sandbox.model.script = (request) => (request.last.text === "Once" ? { text: "OK", costUsd: 2 } : parent(request))
  const pi = await sandbox.start()
  await pi.prompt("/wakeup now | Work")
  await pi.waitFor(() => endings(sandbox).length > 0)
  expect([sandbox.model.requests.length, records(sandbox, "ended")[0].usd]).toEqual([3, expect.closeTo(2, 1)])
})

posixTest(
  "a run's Pi cannot lift a brake, keep a proposal or give itself more, and the user's can",
  async ({ sandbox }) => {
    const repo = await Repo.create(sandbox)
    await repo.job(["echo new > new.txt"])
    const lines = [
      "resume",
      "keep 0",
      "timer on --yes",
      "--background --budget 100 now | More",
      "in 1h | Later",
      "check",
    ]
    const steps = lines.map((line) => `${piIn(sandbox)} -p "/wakeup ${line}" 2>&1 </dev/null; true`)
    await repo.job([...steps, "echo $PI_ROUSE_RUN"], "--here")
    const [lift, keep, timer, more, later, check, address] = repo.results()
    expect([lift, keep, timer]).toEqual(Array(3).fill("Only the user can do that, and this Pi was started by a run."))
    expect([more, later, check]).toEqual(
      ["needs the user's consent", "Scheduled #2", "| Later"].map((text) => expect.stringContaining(text)),
    )
    expect(records(sandbox, "revised").find(({ index }) => index === 2).isBooked).toBe(true)
    // A terminal that the run has left open still has its address.
    expect((await sandbox.print("/wakeup keep 0", { env: { PI_ROUSE_RUN: address } })).stdout).toContain("Kept #0")
  },
)

posixTest("after a run in the chat, the user's own Pis and a reload are free", async ({ sandbox }) => {
  const echo = call("bash", { command: "echo [$PI_ROUSE_RUN]" })
  sandbox.model.script = ({ last }) => (last.role === "tool" ? "Done." : echo)
  const pi = await sandbox.start()
  await pi.prompt("/wakeup now | Work")
  await pi.waitFor(() => endings(sandbox).length > 0)
  await pi.newSession()
  await pi.prompt("Mine")
  const results = sandbox.model.requests.filter(({ last }) => last.role === "tool").map(({ last }) => last.text.trim())
  expect(results).toEqual([expect.stringContaining(`pi-rouse-${pi.pid}-`), "[]"])
})
