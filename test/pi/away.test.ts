// Being away and coming back, in real Pi: the command line, runs with Pi closed, notifications, and a run's actions.
import { chmodSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { call } from "../support/model.ts"
import type { Sandbox } from "../support/pi.ts"
import { startTui } from "../support/tmux.ts"
import { waitFor } from "../support/wait.ts"
import { extend, isCleared, plan, records, wakeups } from "./support.ts"

const HOSTILE = "$(touch pwned) `touch pwned` '\"; touch pwned \u001b]0;title\u0007\u001b\\ \u009b2J"
const runDue = (sandbox: Sandbox) => sandbox.run(sandbox.piCommand({ args: ["-p", "--wakeup-run-due"] }))
const events = (sandbox: Sandbox) =>
  sandbox
    .read(join(sandbox.home, "events"))
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line))

test("pi -p prints answers, fails on a refusal, and two that run what is due run each entry once", async ({
  createSandbox,
}) => {
  const sandbox = await createSandbox({
    script: () => HOSTILE,
    settings: { wakeup: { notifyCommand: "cat >> events" } },
  })
  const entries = [0, 1].map(
    (n) =>
      `${n}. [ ] 2020-01-01T00:00:00Z | Job ${n}\n   - background: yes\n   - project: ${sandbox.project(`p${n}`)}\n`,
  )
  sandbox.write(sandbox.planPath, entries.join(""))
  expect(await sandbox.print("/wakeup now | Chat")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Scheduled #2/),
    stderr: "",
  })
  expect(await sandbox.print("/wakeup cancel 9")).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("no entry #9"),
  })

  const both = await Promise.all([runDue(sandbox), runDue(sandbox)])
  expect(both).toMatchObject([
    { code: 0, stderr: "" },
    { code: 0, stderr: "" },
  ])
  expect(await runDue(sandbox)).toEqual({ code: 0, stdout: "", stderr: "" })
  expect(wakeups(sandbox)).toHaveLength(2)
  expect(
    events(sandbox)
      .map(({ type, index }) => `${type} ${index}`)
      .sort(),
  ).toEqual(["due 2", "ended 0", "ended 1"])
  expect(events(sandbox).find(({ index }) => index === 0).text).toBe(
    "$(touch pwned) `touch pwned` '\"; touch pwned ␛]0;title␇␛\\ \ufffd2J",
  )
  expect(await sandbox.exec(["find", sandbox.root, "-name", "pwned"])).toBe("")
  expect(JSON.parse((await sandbox.print("/wakeup inbox --json")).stdout).runs).toMatchObject([
    { text: HOSTILE },
    { text: HOSTILE },
  ])

  // The last run noted that nothing is due, and an edit of the plan must end that rest.
  sandbox.write(sandbox.planPath, `${plan(sandbox)}7. [ ] 2020-01-01T00:00:00Z | Late\n   - background: yes\n`)
  expect((await runDue(sandbox)).stdout).toContain("#7 done · ")
})

test("the terminal gets a notification as text, through tmux, unless a key was just pressed", async ({
  createSandbox,
}) => {
  const sandbox = await createSandbox({ script: () => HOSTILE })
  extend(
    sandbox,
    `pi.on("session_start", (_, ctx) => void pi.events.on("rouse:event", ({ title }) => ctx.ui.setStatus("a", "heard " + title)))`,
  )
  const tui = await startTui(sandbox)
  const written = await tui.record()
  await sandbox.print("/wakeup --background now | First")
  await tui.waitForText("heard #0 done: First")
  const [sequence] = await waitFor(() =>
    /␛Ptmux;.*?␛\\␛\\␇/.exec(written().replaceAll("\u001b", "␛").replaceAll("\u0007", "␇")),
  )
  expect(sequence).toMatch(/^␛Ptmux;␛␛\]777;notify;Pi: #0 done: First;[^\p{Cc};]+$/u)
  expect(written()).not.toContain("\u001b]0;title")
  expect(written().split("Ptmux;")[1]!.split("\u0007")[0]!.split("\u001b")).toHaveLength(6)
  await tui.submit("/wakeup --background now | Second")
  await tui.waitForText("heard #1 done: Second")
  expect(written().match(/777;notify/g)).toHaveLength(1)
})

test("a wake-up waits while a message is being typed", async ({ sandbox }) => {
  const tui = await startTui(sandbox)
  await tui.waitForText(/^wakeup/m)
  await tui.type("Half a thought")
  await tui.waitForText("Half a thought")
  await sandbox.print("/wakeup now | Look")
  await tui.waitForText("wakeup [00:00:00]")
  await sandbox.print("/wakeup check")
  expect(sandbox.model.requests).toEqual([])
  await tui.press("Enter")
  await waitFor(() => isCleared(sandbox))
  expect(sandbox.model.requests.map(({ last }) => last.text.slice(0, 9))).toEqual(["Half a th", "⏰ Wakeup!"])
})

test("the morning: the card, a run with its diff, discussing it, its conversation, and the editor", async ({
  sandbox,
}) => {
  sandbox.project("app", { "a.txt": "old\n" })
  const edit = call("edit", { path: "a.txt", edits: [{ oldText: "old", newText: "new" }] })
  sandbox.model.script = ({ last }) =>
    last.text.startsWith("⏰") ? edit : last.role === "tool" ? "Which key?\nNEEDS_YOU" : "OK"
  await sandbox.print("/wakeup --background now | Deploy")
  await runDue(sandbox)
  const editor = sandbox.write("my editor", `#!/bin/sh\nread line; echo "- [ ] in 1h | $line" >> "$1"\n`)
  chmodSync(editor, 0o755)
  const tui = await startTui(sandbox, { width: 60, env: { EDITOR: `"${editor}"` } })
  await tui.waitForText(
    /While you were away *\n \? #0 needs you · .* · ~\/app.*\n +Which key\? *\n[^]*Changed a.txt[^]*1 needs you/,
  )

  await tui.submit("/wakeup inbox")
  await tui.waitForText("/ to filter")
  await tui.press("Enter")
  await tui.waitForText(/-1 old *\n ?\+1 new[^]*→ Discuss it here/)
  await tui.press("Enter")
  expect(await tui.waitForText("with your next message")).not.toContain("1 needs you")
  await tui.submit("Use the blue one")
  await waitFor(() => sandbox.model.requests.length === 3)
  expect(sandbox.model.requests[2]!.body).toContain("Which key?")

  await tui.submit("/wakeup edit")
  await expect.poll(() => sandbox.run(["pgrep", "-f", editor]).then(({ code }) => code)).toBe(0)
  await tui.type("Typed\n")
  await waitFor(() => plan(sandbox).includes("| Typed"))
  await tui.waitForText("Use the blue one")

  await tui.submit("/wakeup history")
  await tui.waitForText("type to filter")
  await tui.press("Enter")
  await tui.waitForText("Open its conversation")
  await tui.press("Down", "Enter")
  expect(await tui.waitForText("⏰ Wakeup! #0")).not.toContain("blue one")
  expect(new Set(records(sandbox, "read").flatMap(({ runs }) => runs)).size).toBe(1)
})
