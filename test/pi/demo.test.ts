// `npm start`, without a terminal.
import { execFile } from "node:child_process"
import { promisify } from "node:util"
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"

test("the demo schedules, wakes up and carries out a marker", async () => {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ["scripts/demo.ts"])
  expect(stdout).toMatch(/Scheduled #0[^]*⏰ Wakeup! #0[^]*you save[^]*throw new Error/)
  expect(stderr).toBe("")
})
