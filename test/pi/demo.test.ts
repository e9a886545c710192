// `npm start`, without a terminal.
import { execFile } from "node:child_process"
import { promisify } from "node:util"
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"

test("the demo plays a night, a build and a marker", async () => {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ["scripts/demo.ts"])
  expect(stdout).toMatch(
    /run-due[^]*While you were away[^]*needs you[^]*exited with code 1[^]*you save[^]*throw new Error/,
  )
  expect(stderr).toBe("")
})
