// `after` and `watch` with real processes.
import { globSync, statSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import type { Sandbox } from "../support/pi.ts"
import { extend, isCleared, obeying, useTool, wakeups } from "./support.ts"

const inProject = (sandbox: Sandbox, name: string) => sandbox.read(join(sandbox.project(), name))
const isRunning = async (sandbox: Sandbox, pid: string) =>
  !/^(Z.*)?\s*$/.test((await sandbox.run(["ps", "-o", "stat=", "-p", pid.trim()])).stdout)

test("a build takes one call and one request, and runs once across /new and /reload", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: obeying() })
  extend(
    sandbox,
    `pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() })
    // A guard that mends the time-out must not make the command run as a trial.
    pi.on("tool_call", ({ toolName, input }, ctx) => { if (toolName === "bash") { input.timeout = 60; ctx.ui.notify("saw " + input.command) } })`,
  )
  const pi = await sandbox.start()
  const after = "echo run >> runs; until [ -e go ]; do sleep 0.05; done; echo out; echo 'a.ts: error' >&2; exit 3"
  await useTool(pi, "wakeup", { action: "schedule", input: "now | Fix what failed", after })
  await pi.waitFor(() => inProject(sandbox, "runs"))
  await pi.newSession()
  await pi.prompt("/again")
  sandbox.project("app", { go: "" })
  await pi.waitFor(() => isCleared(sandbox))

  expect([inProject(sandbox, "runs"), pi.notices[0], sandbox.model.requests.length]).toEqual([
    "run\n",
    `saw ${after}`,
    3,
  ])
  const { text } = wakeups(sandbox)[0]!.last
  expect(text).toMatch(/exited with code 3[^]*```\nout\na.ts: error\n```/)
  const log = /is in (\S+)/.exec(text)![1]!
  expect([sandbox.read(log), statSync(log).mode & 0o777]).toEqual(["out\na.ts: error\n", 0o600])
})

test("a command is gone after cancel, quit and kill -9, even if it ignores SIGTERM and leaves its group", async ({
  sandbox,
}) => {
  let pi = await sandbox.start()
  for (const [index, how] of ["cancel", "quit", "kill"].entries()) {
    await pi.prompt(
      `/wakeup --after "trap '' TERM; echo so far; timeout 600 sleep 600 & echo $! >> ${how}; wait" now | Job ${how}`,
    )
    const pid = await pi.waitFor(() => inProject(sandbox, how))
    const logs = () => globSync(join(sandbox.agentDir, "wakeup", "logs", `${index}-*`))
    await pi.waitFor(() => logs().some((log) => sandbox.read(log) === "so far\n"))
    if (how === "cancel") await pi.prompt(`/wakeup cancel ${index}`)
    else if (how === "quit") await pi.quit()
    else pi.kill()
    await expect.poll(() => isRunning(sandbox, pid)).toBe(false)
    if (how !== "cancel") pi = await sandbox.start()
    await pi.waitFor(() => isCleared(sandbox))
    expect(inProject(sandbox, how)).toBe(pid)
  }
  expect(wakeups(sandbox).map(({ last }) => last.text)).toEqual([
    expect.stringMatching(/Job quit[^]*cut off[^]*\nso far\n/),
    expect.stringMatching(/Job kill[^]*cut off[^]*\nso far\n/),
  ])
})

test("a command that reads its input, leaves a child, prints garbage or looks for itself holds nothing up", async ({
  sandbox,
}) => {
  const pi = await sandbox.start()
  const commands = [
    "--after 'cat; read x; echo read'",
    "--after 'sleep 600 & echo $! > child; echo left'",
    `--after 'head -c 20000000 /dev/urandom; printf "\\033]0;x\\007"'`,
    `--if '! pgrep -f "no-such-build.sh"'`,
    "--after 'kill -9 0'",
  ]
  for (const [index, command] of commands.entries()) {
    await pi.prompt(`/wakeup ${command} now | Job ${index}`)
    await pi.waitFor(() => wakeups(sandbox)[index])
  }
  const texts = wakeups(sandbox).map(({ last }) => last.text)
  expect(texts).toEqual(
    [/\nread\n/, /\nleft\n/, /^[\P{Cc}\n]{1,5000}$/u, /condition holds/, /code 137/].map((one) =>
      expect.stringMatching(one),
    ),
  )
  expect(statSync(/is in (\S+)/.exec(texts[2]!)![1]!).size).toBeLessThan(10.1 * 2 ** 20)
  expect(await isRunning(sandbox, inProject(sandbox, "child"))).toBe(false)
})

test("a watch sees a change anywhere in a huge output, and none in its standard error", async ({ sandbox }) => {
  const huge = (middle: string) => sandbox.project("app", { data: `${"x".repeat(1e6)}${middle}${"x".repeat(1e6)}` })
  huge("a")
  const pi = await sandbox.start()
  await pi.prompt(`/wakeup --watch 'echo "Fetching in $$" >&2; cat data' now | Look`)
  huge("b")
  const { text } = (await pi.waitFor(() => wakeups(sandbox)[0])).last
  expect(text).toMatch(/^[^]{1,600}the middle of 2000001 bytes/)
  expect(text).not.toMatch(/Fetching in \d/)
})
