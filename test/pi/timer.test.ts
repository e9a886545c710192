// `/wakeup timer` in real Pi, with a `crontab` that keeps its table in a file.
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { standInCrontab } from "../support/crontab.ts"
import { posixTest } from "../support/fixture.ts"
import { CHECKOUT, PI_DIR, type Sandbox } from "../support/pi.ts"
import { Pi } from "../support/rpc.ts"
import { endings } from "./support.ts"

const test = posixTest.skipIf(process.platform === "darwin")

const withCrontab = (sandbox: Sandbox, list?: string) => {
  const env = standInCrontab(sandbox, list)
  return async (line: string, options = {}) => {
    const { stdout, stderr } = await sandbox.print(`/wakeup ${line}`, { env, ...options })
    return stdout + stderr
  }
}

/** Runs our line as cron does. */
const tick = (sandbox: Sandbox) => {
  const line = sandbox
    .read("home/table")
    .split("\n")
    .find((one) => one.endsWith("# pi-rouse"))!
  const command = line.replace(/^(\* ){5}/, "").replaceAll("\\%", "%")
  return sandbox.run(["env", "-i", `HOME=${sandbox.home}`, "PATH=/usr/bin:/bin", "/bin/sh", "-c", command])
}

test("it runs routines with a version manager's Pi, also once that has moved, and touches no other line", async ({
  createSandbox,
  sandbox: tools,
}) => {
  const versions = join(tools.root, "it's 100% nvm")
  mkdirSync(join(versions, "v24"), { recursive: true })
  copyFileSync(process.execPath, join(versions, "v24", "node"))
  symlinkSync(join(PI_DIR, "dist/bundle/cli.js"), join(versions, "v24", "pi"))
  const sandbox = await createSandbox({ node: join(versions, "v24", "node") })
  for (const name of [".profile", ".zprofile"]) sandbox.write(`home/${name}`, `PATH="${versions}/default:$PATH"\n`)
  const wakeup = withCrontab(sandbox)
  const theirs = Buffer.from("MAILTO=me\n# caf\xe9\n\n0 3 * * * backup 50\\%", "latin1")
  writeFileSync(join(sandbox.home, "table"), theirs)

  expect(await wakeup("timer on")).toMatch(/\* \* \* \* \* \/bin\/sh .*timer\.sh[^]*v24\/node .*cli\.js[^]*--yes/)
  expect(readFileSync(join(sandbox.home, "table"))).toEqual(theirs)
  for (const _ of [1, 2]) expect(await wakeup("timer on --yes")).toContain("The timer is on")
  expect(sandbox.read("home/table").match(/pi-rouse/g)).toHaveLength(1)
  await wakeup("--background now | First")
  expect([await tick(sandbox), endings(sandbox)]).toEqual([{ code: 0, stdout: "", stderr: "" }, ["done"]])

  await wakeup("--background now | Second")
  const log = sandbox.write(join(sandbox.agentDir, "wakeup/timer.log"), "old\n".repeat(300_000))
  renameSync(join(versions, "v24"), join(versions, "default"))
  await tick(sandbox)
  expect([endings(sandbox), sandbox.read(log)]).toEqual([["done", "done"], expect.stringContaining("Second")])
  expect(statSync(log).size).toBeLessThan(1000)

  // Where no `pi` is on the path either, the next Pi that the user opens mends it.
  renameSync(join(versions, "default"), join(versions, "v25"))
  await tick(sandbox)
  expect(sandbox.read(log)).toMatch(/pi: not found/)
  sandbox.write(join(sandbox.agentDir, "wakeup/timer-ran"), "1")
  const moved = [join(versions, "v25", "node"), join(versions, "v25", "pi"), "--mode", "rpc"]
  const pi = new Pi(sandbox.spawn(moved, { env: { PATH: `${join(sandbox.root, "bin")}:${sandbox.env.PATH}` } }))
  await pi.waitFor(() => pi.notices.some((text) => /now starts Pi with .*v25/.test(text)))
  await pi.quit()
  expect(sandbox.read(join(sandbox.agentDir, "wakeup/timer.sh"))).toContain("v25/node")
  renameSync(join(versions, "v25"), join(versions, "v24"))

  expect(await wakeup("timer off")).toContain("removed")
  expect(readFileSync(join(sandbox.home, "table"))).toEqual(Buffer.concat([theirs, Buffer.from("\n")]))
  expect(existsSync(join(sandbox.agentDir, "wakeup/timer.sh"))).toBe(false)
})

test("nothing is installed where the crontab cannot be read, or the trial fails", async ({ sandbox }) => {
  expect(
    await withCrontab(sandbox, `echo "You are not allowed to use this program" >&2; exit 1`)("timer on --yes"),
  ).toContain("not allowed")
  sandbox.configure({ packages: [] })
  const reply = await withCrontab(sandbox)("timer on --yes", { extensions: [join(CHECKOUT, "src/extension.ts")] })
  expect(reply).toMatch(/not installed.*for all projects/)
  expect([sandbox.read("home/table"), sandbox.read(join(sandbox.agentDir, "wakeup/timer.sh"))]).toEqual(["", ""])
})

test("with no crontab, it says what to give the system's scheduler", async ({ sandbox }) => {
  const { code, stdout } = await sandbox.print("/wakeup timer on", { env: { PATH: sandbox.root } })
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/neither crontab nor launchd.*\n.*cli\.js" -p .*--wakeup-run-due/),
  ])
})

test("a minute with no job starts no MCP server, and a job's worker has it", async ({ sandbox }) => {
  const starts = join(sandbox.root, "starts")
  const server = { command: "sh", args: ["-c", `echo started >> ${starts}`] }
  sandbox.write(join(sandbox.agentDir, "mcp.json"), JSON.stringify({ mcpServers: { slow: server } }))
  const runDue = () => sandbox.run(sandbox.piCommand({ args: ["-p", "--wakeup-run-due"] }))
  await sandbox.print(`/wakeup --background --if "sleep 1; test -f ready" now | Work`, { args: ["--no-mcp"] })
  for (const _ of [1, 2]) expect((await runDue()).code).toBe(0)
  expect(sandbox.read(starts)).toBe("")
  sandbox.write("home/app/ready", "")
  await runDue()
  expect([endings(sandbox), sandbox.read(starts)]).toEqual([["done"], expect.stringContaining("started")])
})
