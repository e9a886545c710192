// One real Pi: how a wake-up's turn begins and ends.
import { chmodSync, cpSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest, test } from "../support/fixture.ts"
import { call } from "../support/model.ts"
import { CHECKOUT } from "../support/pi.ts"
import { planOf } from "../wakeups/support.ts"
import { endings, extend, isCleared, isOwner, never, obeying, plan, received, useTool, wakeups } from "./support.ts"

test("the model schedules, and one wake-up costs one request with the same small tool", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: obeying() })
  const pi = await sandbox.start()
  expect(await useTool(pi, "wakeup", { action: "schedule", input: "in 1s | /quit is only text" })).toContain(
    "Scheduled #0",
  )
  const dueMs = Date.parse(/\d{4}-\S+Z/.exec(plan(sandbox))![0])
  await pi.waitFor(() => isCleared(sandbox))

  const { requests } = sandbox.model
  expect(requests.map(({ last }) => last.role)).toEqual(["user", "tool", "user"])
  expect(requests[2]!.last.text).toMatch(/^⏰ Wakeup! #0\n\/quit is only text\n/)
  expect(requests[2]!.atMs).toBeGreaterThanOrEqual(dueMs)
  expect(new Set(requests.map(({ system, tools }) => system + JSON.stringify(tools))).size).toBe(1)
  expect(JSON.stringify(requests[0]!.tools.find(({ name }) => name === "wakeup")).length).toBeLessThan(1200)
  expect(await useTool(pi, "wakeup", { action: "schedule", input: "at 5 | x" })).toMatch(/^ERROR "5" is ambiguous/)
  expect([pi.stderr, pi.eventsOf("extension_error")]).toEqual(["", []])
})

test("a print run schedules and exits, and the next Pi in the project delivers", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: obeying() })
  const printed = await sandbox.print(JSON.stringify(["wakeup", { action: "schedule", input: "now | Later" }]))
  expect(printed).toEqual({ code: 0, stdout: "OK\n", stderr: "" })
  expect(sandbox.model.requests.at(-1)!.last.text).toContain("This run cannot deliver it")
  const pi = await sandbox.start()
  await pi.waitFor(() => isCleared(sandbox))
  expect(received(pi)).toEqual([expect.stringContaining("It was set in another conversation.")])
})

for (const how of ["abort", "newSession"] as const) {
  test(`a wake-up that falls due during a busy turn survives ${how}`, async ({ createSandbox }) => {
    const sandbox = await createSandbox({ script: ({ last }) => (last.text === "Work" ? never() : "OK") })
    const pi = await sandbox.start()
    await pi.send({ type: "prompt", message: "Work" })
    await pi.waitFor(() => sandbox.model.requests.length === 1)
    await pi.prompt("/wakeup now | Look")
    await pi.waitFor(async () => (await pi.prompt("/wakeup check")).join().includes("waits until this Pi is idle"))
    await pi[how]()
    await pi.waitFor(() => isCleared(sandbox))
    expect([wakeups(sandbox).length, endings(sandbox)]).toEqual([1, ["done"]])
  })
}

for (const how of ["abort", "newSession", "quit"] as const) {
  test(`${how} during a wake-up's turn pauses it`, async ({ createSandbox }) => {
    const sandbox = await createSandbox({ script: never })
    const pi = await sandbox.start()
    await pi.prompt("/wakeup now | Look")
    await pi.waitFor(() => wakeups(sandbox).length === 1)
    await pi[how]()
    await expect.poll(() => plan(sandbox)).toContain("- paused: interrupted")
    expect(pi.stderr).toBe("")
  })
}

test("reloads keep ownership and a stop, and leave no second timer and no stale context", async ({ sandbox }) => {
  extend(sandbox, `pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() })`)
  const pi = await sandbox.start()
  await pi.waitFor(() => isOwner(pi))
  const other = await sandbox.start({ cwd: sandbox.project("other") })
  await other.prompt("/wakeup check")
  await pi.prompt("/wakeup --times 2 every 2s | Look")
  for (const _ of [1, 2, 3]) await pi.prompt("/again")
  await pi.waitFor(() => isCleared(sandbox))
  expect([wakeups(sandbox).length, other.statuses.get("wakeup")]).toEqual([2, undefined])

  await pi.prompt("/wakeup-stop")
  await pi.prompt("/again")
  await pi.newSession()
  expect((await pi.prompt("/wakeup check")).join()).toContain(
    `Pid ${other.pid} in ~/other owns delivery. This Pi is stopped`,
  )
  expect([pi.stderr, pi.eventsOf("extension_error"), await pi.quit()]).toEqual(["", [], 0])
})

test("a provider error is a failure, and a tool error that the model gets over is not", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: () => ({ status: 400, text: "No such thing" }) })
  const pi = await sandbox.start()
  await pi.prompt("/wakeup now | Look")
  await expect.poll(() => plan(sandbox)).toMatch(/0\. \[ \] [^]*- retry: 1, next/)
  await pi.waitFor(() => /#0 failed, and is tried again in 1m: .*No such thing/.test(pi.notices.join()))

  sandbox.model.script = ({ last }) => (last.role === "tool" ? "Got over it" : call("bash", { command: "exit 1" }))
  await pi.prompt("/wakeup run 0")
  await pi.waitFor(() => isCleared(sandbox))
  expect(endings(sandbox)).toEqual(["failed", "done"])
})

test("an error that Pi retries by itself is no failure, and Esc in its wait is an interruption", async ({
  createSandbox,
}) => {
  const sandbox = await createSandbox({ settings: { retry: { enabled: true, baseDelayMs: 1500 } } })
  sandbox.model.script = () => (sandbox.model.requests.length === 2 ? "OK" : { status: 503 })
  const pi = await sandbox.start()
  await pi.prompt("/wakeup now | First")
  await pi.waitFor(() => isCleared(sandbox))
  await pi.prompt("/wakeup now | Second")
  await pi.waitFor(() => pi.eventsOf("auto_retry_start").length === 2)
  await pi.abort()
  await expect.poll(() => endings(sandbox)).toEqual(["done", "interrupted"])
})

test("the turn ends at the next answer once the user joins it", async ({ createSandbox }) => {
  const joined = Promise.withResolvers<void>()
  const sandbox = await createSandbox()
  const work = call("bash", { command: "true" })
  sandbox.model.script = ({ last }) => (last.role === "tool" ? never() : joined.promise.then(() => work))
  const pi = await sandbox.start()
  await pi.prompt("/wakeup now | Look")
  await pi.waitFor(() => wakeups(sandbox).length === 1)
  await pi.send({ type: "steer", message: "Do something else" })
  joined.resolve()
  await pi.waitFor(() => isCleared(sandbox))
  expect([endings(sandbox), (await pi.state()).isStreaming]).toEqual([["done"], true])
})

test("a wake-up waits for another extension that is slow to let the last turn go", async ({ sandbox }) => {
  extend(sandbox, `pi.on("agent_settled", () => new Promise((resolve) => setTimeout(resolve, 2500)))`)
  const pi = await sandbox.start()
  for (const job of ["First", "Second"]) await pi.prompt(`/wakeup now | ${job}`)
  await pi.waitFor(() => isCleared(sandbox))
  expect([wakeups(sandbox).length, endings(sandbox)]).toEqual([2, ["done", "done"]])
})

test("with no model, a wake-up fails and is kept", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ settings: { defaultProvider: undefined, defaultModel: undefined } })
  sandbox.write(join(sandbox.agentDir, "models.json"), `{"providers": {}}`)
  const pi = await sandbox.start()
  await pi.prompt("/wakeup now | Look")
  await expect.poll(() => plan(sandbox)).toContain("- retry: 1")
})

posixTest("damaged files and wrong settings are each named, and Pi goes on", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ settings: { wakeup: { autoClose: "no" } } })
  sandbox.write(join(sandbox.agentDir, "locks.json"), "{ oops")
  sandbox.write(sandbox.planPath, planOf(2, "0. [ ] soon | Broken", "1. [ ] 2020-01-01T00:00:00Z | Good"))
  const pi = await sandbox.start()
  await pi.waitFor(() => plan(sandbox).includes("1. [x]") && pi.notices.join().includes("locks.json"))
  expect(pi.notices.join()).toMatch(/wakeup\.autoClose must be true or false[^]*line 11: "soon" is not understood/)
  chmodSync(sandbox.planPath, 0o400)
  expect((await pi.prompt("/wakeup 1h | More")).join()).toContain("it is read-only")
  expect([sandbox.read(join(sandbox.agentDir, "locks.json")), plan(sandbox)]).toEqual([
    "{ oops",
    expect.stringContaining("soon | Broken"),
  ])
})

test("a copy that cannot build itself names the command, and lets edits through", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ loadPackage: false, script: obeying() })
  cpSync(join(CHECKOUT, "src"), join(sandbox.root, "copy", "src"), { recursive: true })
  const pi = await sandbox.start({ extensions: [join(sandbox.root, "copy", "src", "extension.ts")] })
  await pi.waitFor(() => pi.notices.join().includes(`Run "npm install && npm run build"`))
  expect(await useTool(pi, "write", { path: "note.txt", content: "x" })).not.toContain("ERROR")
})

test("a wake-up does not start while another extension handles what the user typed", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ loadPackage: false })
  const slow = sandbox.write(
    "slow.js",
    `export default (pi) => pi.on("input", () => new Promise((resolve) => setTimeout(resolve, 2500)))`,
  )
  const pi = await sandbox.start({ extensions: [CHECKOUT, slow] })
  await pi.prompt("/wakeup 1s | Look")
  await pi.send({ type: "prompt", message: "Typed" })
  await pi.waitFor(() => isCleared(sandbox))
  expect(sandbox.model.requests.map(({ last }) => last.text.slice(0, 9))).toEqual(["Typed", "⏰ Wakeup!"])
})
