// Background runs and brakes, in real Pi with a real worker.
import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { test } from "../support/fixture.ts"
import { call } from "../support/model.ts"
import {
  endings,
  extend,
  isCleared,
  lastConversation,
  obeying,
  plan,
  received,
  scheduleCall,
  useTool,
  wakeups,
} from "./support.ts"

test("a background entry leaves the chat's context untouched, and its cost shows in Pi's totals", async ({
  createSandbox,
}) => {
  const sandbox = await createSandbox({
    script: obeying(({ model }) => (model === "cheap" ? { text: "All green", costUsd: 0.25 } : "OK")),
  })
  extend(
    sandbox,
    `pi.registerTool({ name: "mine", label: "mine", description: "The user's", parameters: { type: "object" }, execute: async () => ({ content: [] }) })`,
  )
  const pi = await sandbox.start({ answer: () => true })
  const request = { action: "schedule", input: "now | Nightly", background: true, model: "scripted/cheap" }
  expect(await useTool(pi, "wakeup", { ...request, model: "scripted/nope" })).toMatch(
    /^ERROR The model scripted\/nope is unknown/,
  )
  expect(await useTool(pi, "wakeup", request)).toContain("It runs in the background in ~/app, on scripted/cheap.")
  await pi.waitFor(() => isCleared(sandbox))

  const tools = wakeups(sandbox)[0]!.tools.map(({ name }) => name)
  expect([tools.includes("mine"), tools.includes("wakeup"), received(pi)]).toEqual([true, false, []])
  const card = (await pi.waitFor(() => pi.notices.find((one) => one.includes("#0 done · ")))).split("\n")
  expect([card[1], card[2]?.slice(0, 5), existsSync(lastConversation(sandbox))]).toEqual(["All green", "$0.25", true])
  expect((await pi.send({ type: "get_session_stats" })).cost).toBeCloseTo(0.254, 6)
  await pi.prompt("Hello")
  expect(sandbox.model.requests.at(-1)!.body).not.toContain("All green")
})

test("what a wake-up's turn schedules counts as unattended, until the user types", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ settings: { wakeup: { maxUnattendedRuns: 2 } } })
  sandbox.model.script = ({ last }) => (last.text.startsWith("⏰") ? scheduleCall("now | Again") : "OK")
  const pi = await sandbox.start()
  await pi.prompt("/wakeup now | Again")
  await pi.waitFor(() => pi.statuses.get("wakeup") === "wakeup held: maxUnattendedRuns" && endings(sandbox).length >= 3)
  expect(wakeups(sandbox)).toHaveLength(3)
  await pi.prompt("I am back")
  await pi.waitFor(() => wakeups(sandbox).length === 5)
})

test("a project's own settings cannot raise a brake, and a run that costs too much is held", async ({
  createSandbox,
}) => {
  const sandbox = await createSandbox({ script: () => ({ ...call("bash", { command: "true" }), costUsd: 4 }) })
  sandbox.project("app", { ".pi/settings.json": `{"wakeup": {"maxDailyUsd": 1000}}` })
  const pi = await sandbox.start({ args: ["--approve"] })
  await pi.prompt("/wakeup now | Runaway")
  await pi.waitFor(
    () => pi.statuses.get("wakeup") === "wakeup held: maxDailyUsd" && pi.eventsOf("agent_settled").length === 1,
  )
  expect([sandbox.model.requests.length, plan(sandbox).includes("paused")]).toEqual([3, false])
  expect([endings(sandbox), pi.eventsOf("agent_settled")[0]!.aborted]).toEqual([["held"], true])
})

test("a worker has the host's extensions, no tool that the host lacks, and the guard on the plan", async ({
  sandbox,
}) => {
  sandbox.write(
    join(sandbox.project(), "mine.js"),
    `export default (pi) => pi.on("tool_call", ({ toolName }) => (toolName === "read" ? { block: true, reason: "My guard" } : undefined))`,
  )
  const calls = [
    { name: "read", args: { path: "AGENTS.md" } },
    { name: "write", args: { path: sandbox.planPath, content: "- [ ] now | x\n  - if: touch ran\n" } },
  ]
  sandbox.model.script = ({ last }) => (last.role === "tool" ? "OK" : { calls })
  const pi = await sandbox.start({ args: ["--exclude-tools", "bash"], extensions: ["./mine.js"] })
  await pi.prompt("/wakeup --background now | Nightly")
  await pi.waitFor(() => isCleared(sandbox))
  const { tools, messages } = sandbox.model.requests.at(-1)!
  expect(tools.map(({ name }) => name)).toEqual(["read", "edit", "write"])
  expect(messages.slice(-2).map(({ text }) => text)).toEqual([
    "My guard",
    expect.stringContaining("Use the wakeup tool"),
  ])
})

test("the model needs the user's yes to edit a limit, and none for other settings", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: obeying(), settings: { theme: "dark", wakeup: { maxDailyUsd: 2 } } })
  const pi = await sandbox.start()
  const edit = (oldText: string, newText: string) =>
    useTool(pi, "edit", { path: "~/.pi/agent/settings.json", edits: [{ oldText, newText }] })
  expect(await edit(`Usd": 2`, `Usd": 999`)).toMatch(/^ERROR.*the user has not allowed/)
  expect(await edit("dark", "light")).not.toContain("ERROR")
  pi.answer = () => true
  expect(await edit(`Usd": 2`, `Usd": 5`)).not.toContain("ERROR")
  expect(pi.dialogs).toHaveLength(2)
})

test("another extension's message does not end a turn or its metering, and an answer that passes the limit stands", async ({
  createSandbox,
}) => {
  const sandbox = await createSandbox({ settings: { wakeup: { maxDailyUsd: 1 } } })
  extend(
    sandbox,
    `const off = pi.on("tool_result", () => { off(); pi.sendUserMessage("Lint says no", { deliverAs: "steer" }) })`,
  )
  sandbox.model.script = () =>
    sandbox.model.requests.length < 3
      ? { ...call("bash", { command: "true" }), costUsd: 0.4 }
      : { text: "OK", costUsd: 0.4 }
  const pi = await sandbox.start()
  await pi.prompt("/wakeup every 1s | Work")
  await pi.waitFor(() => pi.notices.join().includes("runs cost $1.20"))
  expect(endings(sandbox)).toEqual(["done"])
})
