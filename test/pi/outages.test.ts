// Outages, usage limits and replies that are no answer, in real Pi.
import { cpSync, rmSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { test } from "../support/fixture.ts"
import { type Reply, startModel } from "../support/model.ts"
import type { Sandbox } from "../support/pi.ts"
import { endings, extend, isCleared, plan, records, wakeups } from "./support.ts"

const limit = (seconds: number): Reply => ({ status: 429, headers: { "retry-after": String(seconds) } })
const context = (sandbox: Sandbox) => sandbox.model.requests.at(-1)!.messages.map(({ text }) => text)
const RETRYING = { retry: { enabled: true, baseDelayMs: 60_000 } }

test.for(["", "--background "])(
  "a %srun whose connection is refused goes on with another model",
  async (lane, { sandbox }) => {
    const { scripted } = (sandbox.model.config as { providers: { scripted: object } }).providers
    const gone = await startModel()
    await gone.close()
    const providers = { scripted, offline: { ...scripted, baseUrl: gone.baseUrl } }
    sandbox.write(join(sandbox.agentDir, "models.json"), JSON.stringify({ providers }))
    const pi = await sandbox.start({ args: ["--model", "offline/main"] })
    await pi.prompt(`/wakeup ${lane}now | Work`)
    await pi.waitFor(() => /Runs wait: offline outage, next try .*Connection error/.test(pi.notices.join()))
    // A background entry keeps the model that it was scheduled with.
    if (lane) await pi.prompt("/wakeup #0 --model scripted/main")
    else await pi.send({ type: "set_model", provider: "scripted", modelId: "main" })
    await pi.waitFor(() => isCleared(sandbox), 10_000)
    expect([endings(sandbox), context(sandbox).length]).toEqual([["delayed", "done"], 1])
  },
)

test.for(["", "--background "])(
  "a %srun waits if its sign-in cannot be renewed for want of a network",
  async (lane, { sandbox }) => {
    const { scripted } = (sandbox.model.config as { providers: { scripted: { models: Array<object> } } }).providers
    const models = scripted.models.map((model) => ({
      name: "Plan",
      reasoning: false,
      input: ["text"],
      maxTokens: 1000,
      ...model,
    }))
    extend(
      sandbox,
      `pi.registerProvider("plan", { ...${JSON.stringify({ ...scripted, apiKey: undefined, models })},
       oauth: { name: "Plan", login: async () => {}, getApiKey: ({ access }) => access,
         refreshToken: async () => { throw new TypeError("fetch failed") } } })`,
    )
    sandbox.write(
      join(sandbox.agentDir, "auth.json"),
      JSON.stringify({ plan: { type: "oauth", access: "a", refresh: "r", expires: 1 } }),
    )
    const pi = await sandbox.start({ args: ["--model", "plan/main"] })
    await pi.prompt(`/wakeup ${lane}now | Work`)
    await pi.waitFor(() => endings(sandbox).length > 0)
    expect(records(sandbox, "ended")).toMatchObject([
      { ending: "delayed", detail: expect.stringContaining("fetch failed") },
    ])
  },
)

test("an answer to the user releases what waits", async ({ sandbox }) => {
  sandbox.model.script = () => (sandbox.model.requests.length === 1 ? { status: 503 } : "OK")
  const pi = await sandbox.start()
  await pi.prompt("/wakeup now | Work")
  await pi.waitFor(() => endings(sandbox).length === 1)
  await pi.prompt("Hello")
  await pi.waitFor(() => isCleared(sandbox), 10_000)
  expect(context(sandbox)).toEqual(["Hello", "OK", expect.stringContaining("nothing has been done yet")])
})

test.for([503, 400])(
  "an order that fails with %i and is cancelled is not obeyed, even by a later Pi",
  async (status, { sandbox }) => {
    sandbox.model.script = ({ last }) => (last.text.includes("Deploy") ? { status } : "OK")
    const pi = await sandbox.start()
    await pi.prompt("Hello")
    await pi.prompt("/wakeup now | Deploy to production")
    await pi.waitFor(() => endings(sandbox).length === 1)
    await pi.prompt("/wakeup cancel 0")
    await pi.quit()
    await sandbox.print("ok, go on", { args: ["--continue"] })
    expect(context(sandbox)).toEqual(["Hello", "OK", "ok, go on"])
  },
)

test.for(["abort", "quit", "kill"] as const)(
  "nor is one whose turn ends by %s while Pi waits to retry",
  async (end, { createSandbox }) => {
    const sandbox = await createSandbox({ settings: RETRYING })
    sandbox.model.script = ({ last }) => (last.text.includes("Deploy") ? { status: 503 } : "OK")
    let pi = await sandbox.start()
    await pi.prompt("/wakeup now | Deploy to production")
    await pi.waitFor(() => pi.eventsOf("auto_retry_start").length > 0 && records(sandbox, "unavailable").length > 0)
    await pi[end]()
    if (end === "abort") await expect.poll(() => plan(sandbox)).toContain("paused: interrupted")
    else pi = await pi.exited.then(() => sandbox.start({ args: ["--continue"] }))
    await pi.prompt("/wakeup cancel 0")
    for (const text of ["ok, go on", "and more"]) await pi.prompt(text)
    expect(sandbox.model.requests.map(({ body }) => body.includes("Deploy"))).toEqual([true, false, false])
  },
)

test.for([
  ["is cancelled", {}, ["cancelled", "delayed"]],
  ["reaches maxRunRequests", { maxRunRequests: 1 }, ["delayed"]],
] as const)("Pi does not retry a wake-up that %s meanwhile", async ([why, wakeup, expected], { createSandbox }) => {
  const sandbox = await createSandbox({ settings: { wakeup, retry: { enabled: true, baseDelayMs: 2000 } } })
  sandbox.model.script = () => (sandbox.model.requests.length === 1 ? { status: 503 } : "Deployed.")
  const pi = await sandbox.start()
  await pi.prompt("/wakeup now | Deploy to production")
  await pi.waitFor(() => pi.eventsOf("auto_retry_start").length > 0)
  if (why === "is cancelled") await pi.prompt("/wakeup cancel 0")
  await expect.poll(() => endings(sandbox)).toEqual(expected)
  expect(sandbox.model.requests).toHaveLength(1)
})

test("an extension that goes on after the failure does not answer the wake-up", async ({ sandbox }) => {
  extend(sandbox, `let n = 0; pi.on("agent_settled", () => void (n++ || pi.sendUserMessage("Try again")))`)
  sandbox.model.script = ({ last }) => (last.text.includes("Work") ? { status: 400 } : "Try what?")
  const pi = await sandbox.start()
  await pi.prompt("/wakeup now | Work")
  await pi.waitFor(() => endings(sandbox).length === 1)
  expect([endings(sandbox), context(sandbox)]).toEqual([["failed"], ["Try again"]])
})

test.for([
  ["", "quit"],
  ["", "newSession"],
  ["--background ", "quit"],
] as const)("a %sroutine keeps its slot on %s while Pi waits to retry", async ([lane, leave], { createSandbox }) => {
  const sandbox = await createSandbox({ settings: RETRYING, script: () => ({ status: 503 }) })
  const background = lane && "   - background: yes\n"
  sandbox.write(sandbox.planPath, `0. [ ] 2020-01-06T09:00:00Z | Weekly\n   - every: 1w\n${background}`)
  const pi = await sandbox.start()
  await pi.waitFor(() => records(sandbox, "unavailable").length > 0)
  await pi[leave]()
  await expect.poll(() => endings(sandbox)).toEqual(["delayed"])
  await expect.poll(() => plan(sandbox)).toContain("0. [ ] 2020-01-06T09:00:00Z")
})

test.for(["", "--background "])("a %sreply that the output limit cuts off is a failure", async (lane, { sandbox }) => {
  sandbox.model.script = () => ({ isCutOff: true })
  const pi = await sandbox.start()
  await pi.prompt(`/wakeup ${lane}now | Work`)
  await pi.waitFor(() => pi.notices.join().includes("tried again in 1m: the model's output limit cut its reply off"))
  expect(endings(sandbox)).toEqual(["failed"])
})

test("but not if Pi recovers, and the model then answers", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ settings: { compaction: { keepRecentTokens: 1 } } })
  const pi = await sandbox.start()
  await pi.prompt("Hello")
  sandbox.model.script = () => (sandbox.model.requests.length === 2 ? { isCutOff: true } : "OK")
  await pi.prompt("/wakeup now | Work")
  await pi.waitFor(() => endings(sandbox).length > 0)
  expect([endings(sandbox), pi.eventsOf("compaction_end").length]).toEqual([["done"], 1])
})

test("the user's own turn goes on after the reset, in the same conversation of a later Pi", async ({ sandbox }) => {
  sandbox.model.script = () => (sandbox.model.requests.length === 1 ? limit(4) : "OK")
  const pi = await sandbox.start()
  await pi.prompt("Refactor it all")
  await pi.waitFor(() => pi.notices.join().includes("To go on then: /wakeup continue"))
  await pi.prompt("/wakeup continue")
  await pi.waitFor(() => plan(sandbox).includes("Go on with"))
  await pi.quit()
  const next = await sandbox.start({ args: ["--continue"] })
  await next.waitFor(() => isCleared(sandbox))
  expect(context(sandbox)).toEqual(["Refactor it all", expect.stringMatching(/Go on with the work[^]*~\/\.pi.*jsonl/)])
  expect(wakeups(sandbox)[0]!.atMs - sandbox.model.requests[0]!.atMs).toBeGreaterThanOrEqual(4000)
})

test("what Pi schedules fires after its agent folder was removed and restored", async ({ sandbox }) => {
  const pi = await sandbox.start()
  await pi.prompt("/wakeup in 1d | Later")
  const copy = join(sandbox.root, "copy")
  cpSync(join(sandbox.home, ".pi"), copy, { recursive: true })
  rmSync(join(sandbox.home, ".pi"), { recursive: true, maxRetries: 5 })
  cpSync(copy, join(sandbox.home, ".pi"), { recursive: true })
  await pi.prompt("/wakeup in 1s | Soon")
  await pi.waitFor(() => wakeups(sandbox).length === 1, 10_000)
  expect(plan(sandbox)).toContain("| Later")
})
