// What keeping the cache warm relies on in Pi: when it asks, that it obeys, and where it notes the cost.
import { CACHE_WARMING_MAX_IDLE_AGE_MS, getCacheWarmingDelayMs } from "@earendil-works/pi-ai"
import { expect } from "vitest"
import { IDLE_LIMIT_MS, refreshIntervalMs } from "../../src/domain/runs/Warming.ts"
import { shellWord } from "../../src/domain/Text.ts"
import { posixTest, test } from "../support/fixture.ts"
import { call, type ModelRequest, type Reply } from "../support/model.ts"
import type { Sandbox, SandboxOptions } from "../support/pi.ts"
import { endings, extend, records } from "./support.ts"

const isRefresh = ({ body }: ModelRequest) => /"max_(completion_)?tokens":1\b/.test(body)
const refreshes = (sandbox: Sandbox) => sandbox.model.requests.filter(isRefresh)

/**
 * Pi refreshes every half second, and reckons a miss at $0.20: enough for it to warm in a turn, and not between two.
 * Each request really costs that much.
 */
const cached = (reply: (request: ModelRequest) => Reply, inputTokens = 200_000): SandboxOptions => ({
  traits: { promptCache: { short: 10.5 }, cost: { input: 1, output: 0, cacheRead: 0.0001, cacheWrite: 0 } },
  script: (request) => ({ ...(isRefresh(request) ? { text: "." } : reply(request)), inputTokens }),
})

const NOTE_DECISIONS = `pi.on("cache_warming_decision", ({ action }, ctx) => ctx.ui.notify("Pi would " + action))`

test("Pi's schedule is the one that we reckon with", () => {
  const lifetimes = [20_000, 300_000, 3_600_000]
  expect([IDLE_LIMIT_MS, ...lifetimes.map(refreshIntervalMs)]).toEqual([
    CACHE_WARMING_MAX_IDLE_AGE_MS,
    ...lifetimes.map(getCacheWarmingDelayMs),
  ])
})

test("Pi makes a refresh that it would not have, and its real cost is counted", async ({ createSandbox }) => {
  const sandbox = await createSandbox(cached(() => ({ text: "OK" })))
  extend(sandbox, NOTE_DECISIONS)
  const pi = await sandbox.start()
  await pi.prompt("/wakeup in 2m | Look")
  await pi.prompt("Typed")
  await pi.waitFor(() => pi.notices.filter((notice) => notice === "Pi would stop").length === 2)
  await pi.waitFor(() => records(sandbox, "warmed").length > 0)
  expect([refreshes(sandbox).length, records(sandbox, "warmed")]).toMatchObject([1, [{ usd: expect.closeTo(0.2) }]])
})

test("Pi's own warming follows the user's turn, and not the last wake-up's", async ({ createSandbox }) => {
  const sandbox = await createSandbox(cached(() => ({ text: "OK" }), 500_000))
  extend(sandbox, NOTE_DECISIONS)
  const pi = await sandbox.start()
  await pi.prompt("/wakeup now | Look")
  await pi.waitFor(() => pi.notices.includes("Pi would warm") && endings(sandbox).length > 0)
  await pi.prompt("Typed")
  await pi.waitFor(() => refreshes(sandbox).length >= 2)
  expect([refreshes(sandbox)[0]!.last.text, records(sandbox, "warmed")]).toEqual(["Typed", []])
})

test("another extension's stop stands, where Pi would warm by itself", async ({ createSandbox }) => {
  const sandbox = await createSandbox(cached(() => ({ text: "OK" }), 500_000))
  extend(sandbox, `${NOTE_DECISIONS}\npi.on("cache_warming_decision", () => ({ action: "stop" }))`)
  const pi = await sandbox.start()
  await pi.prompt("/wakeup in 2m | Look")
  await pi.prompt("/wakeup now | First")
  await pi.waitFor(() => pi.notices.includes("Pi would warm") && endings(sandbox).length > 0)
  await pi.prompt("/wakeup now | Second")
  await pi.waitFor(() => endings(sandbox).length > 1)
  expect(refreshes(sandbox)).toEqual([])
})

test("Pi goes on warming after a run, also in a chat in which a request once failed", async ({ createSandbox }) => {
  const sandbox = await createSandbox(cached(({ last }) => (last.text === "Fail" ? { status: 400 } : { text: "OK" })))
  const pi = await sandbox.start()
  await pi.prompt("Fail")
  await pi.prompt("/wakeup every 2m from now | Look")
  await pi.waitFor(() => refreshes(sandbox).length > 0)
  expect(refreshes(sandbox)[0]!.last.text).toContain("Look")
})

test.for([
  { why: "after a quiet run", text: "NO_REPLY", cacheWarming: "idle" },
  { why: 'with cacheWarming "streaming"', text: "OK", cacheWarming: "streaming" },
])("Pi makes no refresh between runs $why", async ({ text, cacheWarming }, { createSandbox }) => {
  const sandbox = await createSandbox({ ...cached(() => ({ text })), settings: { cacheWarming } })
  const pi = await sandbox.start()
  await pi.prompt("/wakeup every 2m from now | Look")
  await pi.waitFor(() => endings(sandbox).length > 0)
  await pi.send({ type: "bash", command: "sleep 1.5", excludeFromContext: true })
  expect(refreshes(sandbox)).toEqual([])
})

posixTest.for([
  { where: "the chat", flag: "", hasChild: false },
  { where: "a worker", flag: "--background", hasChild: false },
  { where: "a Pi that the run starts", flag: "", hasChild: true },
])("a refresh in $where is charged to the run, up to its budget", async ({ flag, hasChild }, { createSandbox }) => {
  const sandbox: Sandbox = await createSandbox(
    cached(({ last }) => {
      const child = `${sandbox.piCommand({}).map(shellWord).join(" ")} -p Sleep </dev/null`
      const isParent = hasChild && last.text !== "Sleep"
      return call("bash", { command: isParent ? child : "until [ -e go ]; do sleep 0.1; done; sleep 1.2" })
    }),
  )
  // The parent's own question is left open, so that only the child refreshes.
  if (hasChild)
    extend(sandbox, `pi.on("cache_warming_decision", (_, ctx) => (ctx.hasUI ? new Promise(() => {}) : undefined))`)
  const pi = await sandbox.start()
  const requests = hasChild ? 2 : 1
  await pi.prompt(`/wakeup ${flag} --budget ${hasChild ? 0.7 : 0.5} now | Work`)
  await pi.waitFor(() => refreshes(sandbox).length === 2)
  sandbox.write("home/app/go", "")
  await pi.waitFor(() => endings(sandbox).length > 0)
  expect([refreshes(sandbox).length, records(sandbox, "ended")[0]]).toMatchObject([
    2,
    { ending: "stopped", usd: expect.closeTo(0.2 * (requests + 2)) },
  ])
})

test("a refresh that is under way at a reload is counted", async ({ createSandbox }) => {
  const sandbox = await createSandbox(cached(() => ({ text: "OK" })))
  extend(sandbox, `pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() })`)
  const reloaded = Promise.withResolvers<void>()
  const { script } = sandbox.model
  sandbox.model.script = async (request) => {
    if (isRefresh(request)) await reloaded.promise
    return script(request)
  }
  const pi = await sandbox.start()
  await pi.prompt("/wakeup in 2m | Look")
  await pi.prompt("Typed")
  await pi.waitFor(() => refreshes(sandbox).length > 0)
  await pi.prompt("/again")
  reloaded.resolve()
  await pi.waitFor(() => records(sandbox, "warmed").length > 0)
  expect([refreshes(sandbox).length, records(sandbox, "warmed")]).toMatchObject([1, [{ usd: expect.closeTo(0.2) }]])
})
