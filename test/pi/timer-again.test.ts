// `/wakeup timer on` where the timer is on already.
import { chmodSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest } from "../support/fixture.ts"
import { extend } from "./support.ts"

const test = posixTest.skipIf(process.platform === "darwin")

test("a trial that fails leaves the timer that works as it was", async ({ sandbox }) => {
  chmodSync(sandbox.write("bin/crontab", `#!/bin/sh\n[ "$1" = -l ] || cat > ~/table\n`), 0o755)
  const PATH = `${join(sandbox.root, "bin")}:${sandbox.env.PATH}`
  const script = () => sandbox.read(join(sandbox.agentDir, "wakeup/timer.sh"))
  expect((await sandbox.print("/wakeup timer on --yes", { env: { PATH } })).stdout).toContain("The timer is on")
  const working = script()

  // The script takes over Pi's variables, and with this one the timer's Pi cannot start.
  extend(sandbox, `if (process.env.PI_BROKEN && process.argv.includes("--wakeup-run-due")) process.exit(1)`)
  const { stdout, stderr } = await sandbox.print("/wakeup timer on --yes", { env: { PATH, PI_BROKEN: "1" } })
  expect(stdout + stderr).toContain("was not installed")
  expect(script()).toBe(working)
})
