// Pins what pi-rouse relies on in Pi itself, with pi-rouse not loaded. When one fails, Pi has changed.
import { expect } from "vitest"
import { posixTest, test } from "../support/fixture.ts"
import { call } from "../support/model.ts"
import type { Sandbox, SandboxOptions } from "../support/pi.ts"
import { startTui } from "../support/tmux.ts"

const PROBE = `
export default (pi) => {
  const tell = (name, describe) => pi.on(name, (event, ctx) => void ctx.ui.notify(name + " " + describe(event)))
  tell("input", (event) => event.source)
  tell("message_end", ({ message }) => message.customType ?? message.role)
  tell("agent_settled", (event) => (event.aborted ? "aborted" : "ended"))
  pi.on("session_start", (_event, ctx) => ctx.ui.setStatus("starts", "start " + (globalThis.starts = (globalThis.starts ?? 0) + 1)))
  const command = (name, handler) => pi.registerCommand(name, { handler })
  command("wake", async (text) => pi.sendMessage({ customType: "probe", content: text, display: true }, { triggerTurn: true }))
  command("again", (_text, ctx) => ctx.reload())
  command("ask", async (_text, ctx) => ctx.ui.notify("answer " + (await ctx.ui.confirm("Sure?", "Really?"))))
}
`

const withProbe = async (create: (options: SandboxOptions) => Promise<Sandbox>, options: SandboxOptions = {}) => {
  const sandbox = await create({ ...options, loadPackage: false })
  sandbox.write(`${sandbox.agentDir}/extensions/probe.js`, PROBE)
  return sandbox
}

test("a custom message is confirmed by message_end, reaches the model and fires no input", async ({
  createSandbox,
}) => {
  const sandbox = await withProbe(createSandbox)
  const pi = await sandbox.start()
  await pi.prompt("/wake /not-a-command")
  await pi.waitFor(() => pi.notices.includes("agent_settled ended"))
  expect(pi.notices.filter((notice) => notice !== "message_end system")).toEqual([
    "message_end probe",
    "message_end assistant",
    "agent_settled ended",
  ])
  expect(sandbox.model.requests).toMatchObject([{ model: "main", last: { role: "user", text: "/not-a-command" } }])
  expect(sandbox.model.requests[0]!.system).toContain("# app")
  expect(await pi.prompt("typed")).toContain("input rpc")
})

test("the session id survives a reload but not a new session, and globalThis survives both", async ({
  createSandbox,
}) => {
  const pi = await (await withProbe(createSandbox)).start()
  const { sessionId } = await pi.state()
  await pi.prompt("/again")
  expect([(await pi.state()).sessionId, pi.statuses.get("starts")]).toEqual([sessionId, "start 2"])
  await pi.newSession()
  expect((await pi.state()).sessionId).not.toBe(sessionId)
  expect(pi.statuses.get("starts")).toBe("start 3")
})

test("agent_settled tells an abort from an end, and not a failure from a success", async ({ createSandbox }) => {
  const sandbox = await withProbe(createSandbox, { script: () => new Promise(() => {}) })
  const pi = await sandbox.start()
  await pi.prompt("/wake hold")
  await pi.waitFor(() => sandbox.model.requests.length === 1)
  await pi.abort()
  await pi.waitFor(() => pi.notices.includes("agent_settled aborted"))

  sandbox.model.script = () => ({ status: 500 })
  expect(await pi.prompt("fail")).toContain("agent_settled ended")
  expect(pi.eventsOf("message_end").at(-1)?.message).toMatchObject({ stopReason: "error" })
  expect(sandbox.model.requests).toHaveLength(2)
})

test("a Pi with no extensions has the model, runs its tools and counts its cost", async ({ createSandbox }) => {
  const sandbox = await withProbe(createSandbox, {
    script: ({ last }) =>
      last.role === "tool" ? { text: `Read: ${last.text}`, costUsd: 2.5 } : call("read", { path: "AGENTS.md" }),
  })
  const args = ["--no-extensions", "--model", "scripted/cheap"]
  const pi = await sandbox.start({ args })
  expect(await pi.prompt("go")).toEqual([])
  expect((await pi.send({ type: "get_session_stats" })).cost).toBeCloseTo(2.501, 6)
  expect(sandbox.model.requests.map((request) => request.model)).toEqual(["cheap", "cheap"])
  expect(await pi.quit()).toBe(0)
  expect(await sandbox.print("go", { args })).toMatchObject({ code: 0, stdout: expect.stringContaining("Read: # app") })
})

test("a dismissed confirmation is a no", async ({ createSandbox }) => {
  const pi = await (await withProbe(createSandbox)).start()
  expect(await pi.prompt("/ask")).toEqual(["answer false"])
  pi.answer = () => true
  expect(await pi.prompt("/ask")).toEqual(["answer true"])
})

posixTest.for(["fullscreen", "regular"] as const)(
  "Esc aborts a turn in the %s TUI",
  async (tuiMode, { createSandbox }) => {
    const sandbox = await withProbe(createSandbox, { script: () => new Promise(() => {}) })
    const tui = await startTui(sandbox, { tuiMode, width: 60, ready: "start 1" })
    await tui.submit("/wake rise and shine;")
    await expect.poll(() => sandbox.model.requests[0]?.last.text).toBe("rise and shine;")
    await tui.press("Escape")
    await tui.waitForText("agent_settled aborted")
    expect(await tui.screen({ colours: true })).toContain("\u001B[")
  },
)
