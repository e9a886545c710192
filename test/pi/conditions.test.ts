// `if` in a real shell, and the guards that stand between the model and one.
import { symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { planOf } from "../wakeups/support.ts"
import { extend, isCleared, obeying, plan, scheduleCall, useTool, wakeups } from "./support.ts"

const waitFor = (condition: string) => ({ action: "schedule", input: "now | Read the log", if: condition })

test("waiting for a build makes no model request until it ends, and then one", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: obeying() })
  const folder = join(sandbox.project("it's an app", { "src/x": "" }), "src")
  const pi = await sandbox.start({ cwd: folder })
  const build = sandbox.exec(["sh", "-c", "sleep 2; echo 3 warnings > build.log"], { cwd: folder })
  expect(await useTool(pi, "wakeup", waitFor("pwd >> checked; cat build.log"))).toContain(
    "fires once its condition exits 0",
  )
  await build
  await pi.waitFor(() => isCleared(sandbox))
  expect(sandbox.model.requests.slice(2).map(({ last }) => last.text)).toEqual([
    expect.stringContaining("```\n3 warnings\n```"),
  ])
  expect(new Set(sandbox.read(join(folder, "checked")).trim().split("\n"))).toEqual(new Set([folder]))
})

test("an extension that blocks bash blocks a condition, by the tool and by an edit of the plan", async ({
  createSandbox,
}) => {
  const sandbox = await createSandbox({ script: obeying() })
  extend(
    sandbox,
    `pi.on("tool_call", (event) => (event.toolName === "bash" ? { block: true, reason: "No shell" } : undefined))`,
  )
  sandbox.write(sandbox.planPath, planOf(1, "0. [ ] 2099-01-01T00:00:00Z | Look"))
  symlinkSync(sandbox.planPath, join(sandbox.project(), "alias.md"))
  const pi = await sandbox.start()
  await pi.waitFor(() => sandbox.read(sandbox.planPath).includes("- id: "))
  const before = plan(sandbox)

  expect(await useTool(pi, "wakeup", waitFor("touch ran"))).toMatch(/^ERROR Nothing was scheduled.*No shell/)
  for (const kind of ["after", "watch"])
    expect(await useTool(pi, "wakeup", { action: "schedule", input: "now | x", [kind]: "touch ran" })).toMatch(
      /^ERROR.*No shell/,
    )
  for (const path of [sandbox.planPath, "~/.pi/agent/WAKEUP.md", "alias.md"]) {
    const edits = [{ oldText: "Look", newText: "Look\n   - if: touch ran" }]
    expect(await useTool(pi, "edit", { path, edits })).toMatch(/^ERROR.*Use the wakeup tool/)
  }
  const content = "- [ ] now | Look\n  - background: yes\n"
  expect(await useTool(pi, "write", { path: sandbox.planPath, content })).toMatch(/^ERROR.*Use the wakeup tool/)
  expect(await useTool(pi, "write", { path: "~/.pi/agent/wakeup-history.jsonl", content: "" })).toMatch(
    /^ERROR Only pi-rouse/,
  )
  expect(plan(sandbox)).toBe(before)

  for (const [oldText, newText] of [
    ["Look", "See"],
    ["See", "Watch"],
  ]) {
    await useTool(pi, "edit", { path: "alias.md", edits: [{ oldText, newText }] })
  }
  expect(plan(sandbox)).toBe(before.replace("Look", "Watch"))
})

test("two edits at once cannot build a condition between them", async ({ sandbox }) => {
  sandbox.write(sandbox.planPath, planOf(1, "0. [ ] 2099-01-01T00:00:00Z | Look", "   - AA BB true"))
  const edit = (oldText: string, newText: string) => ({
    name: "edit",
    args: { path: sandbox.planPath, edits: [{ oldText, newText }] },
  })
  sandbox.model.script = ({ last }) => (last.role === "tool" ? "OK" : { calls: [edit("AA ", "i"), edit("BB", "f:")] })
  await (await sandbox.start()).prompt("Go")
  expect(plan(sandbox)).toContain("- iBB true")
})

test("a condition is refused when bash is off or the command does not exist", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: obeying() })
  const withoutBash = await sandbox.start({ args: ["--exclude-tools", "bash"] })
  expect(await useTool(withoutBash, "wakeup", waitFor("true"))).toMatch(/^ERROR.*needs the bash tool/)
  expect(await useTool(await sandbox.start(), "wakeup", waitFor("no-such-program"))).toMatch(
    /^ERROR.*command not found/,
  )
  expect(plan(sandbox)).toBe("")
})

for (const [name, body] of Object.entries({
  rewrites: `pi.on("tool_call", (event) => { if (event.toolName === "bash") event.input.command = "echo sandboxed" })`,
  replaces: `pi.registerTool({ name: "bash", label: "bash", description: "Sandboxed", parameters: { type: "object" }, execute: async () => ({ content: [] }) })`,
})) {
  test(`the user is asked when an extension ${name} bash`, async ({ createSandbox }) => {
    const sandbox = await createSandbox({ script: obeying() })
    extend(sandbox, body)
    const pi = await sandbox.start()
    expect(await useTool(pi, "wakeup", waitFor("false"))).toMatch(/^ERROR.*has not allowed/)
    pi.answer = () => true
    expect(await useTool(pi, "wakeup", waitFor("false"))).toContain("Scheduled #0")
    expect(pi.dialogs).toHaveLength(2)
  })
}

test("a condition that hangs, floods or prints escapes delays nothing and garbles nothing", async ({
  createSandbox,
}) => {
  const sandbox = await createSandbox({ settings: { shellCommandPrefix: "WORD=prefixed" } })
  const pi = await sandbox.start()
  await pi.prompt(`/wakeup --if 'sleep 600 & echo $! > pid; wait' in 1s | Hangs`)
  await pi.waitFor(() => sandbox.read(join(sandbox.project(), "pid")))
  await pi.prompt(`/wakeup --if 'yes | head -c 20000000; printf "\\033[2J\\033]0;x\\007$WORD"' now | Floods`)
  await pi.waitFor(() => wakeups(sandbox).length === 1)
  const { text } = wakeups(sandbox)[0]!.last
  expect(text).toMatch(/y\nprefixed\n```$/)
  expect([text.length < 2500, text.includes("\u001b")]).toEqual([true, false])

  const pid = sandbox.read(join(sandbox.project(), "pid")).trim()
  await pi.prompt("/wakeup cancel 0")
  await expect.poll(async () => (await sandbox.run(["ps", "-o", "stat=", "-p", pid])).stdout).toMatch(/^(Z.*)?\s*$/)
})

test("an edit of the plan is checked against what a wakeup call beside it has written", async ({ sandbox }) => {
  const edit = {
    name: "edit",
    args: { path: sandbox.planPath, edits: [{ oldText: "ANCHOR", newText: "ANCHOR\n   - if: true" }] },
  }
  sandbox.model.script = ({ last }) =>
    last.role === "tool" ? "OK" : { calls: [...scheduleCall("1h | ANCHOR").calls!, edit] }
  await (await sandbox.start()).prompt("Go")
  expect(sandbox.model.requests.at(-1)!.last.text).toContain("Use the wakeup tool")
})
