// Input far past the stated limits, in a Pi whose heap could not hold it.
import { statSync, truncateSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { obeying, useTool } from "./support.ts"

const GIGABYTE = 2 ** 30

test("a gigabyte of plan, history or source is refused or cut, and Pi goes on", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: obeying(), settings: { llmiterate: { include: ["*.ts"] } } })
  const history = join(sandbox.agentDir, "wakeup-history.jsonl")
  for (const path of [sandbox.planPath, history, join(sandbox.project(), "big.ts")]) {
    truncateSync(sandbox.write(path, ""), GIGABYTE)
  }
  const pi = await sandbox.start({ env: { NODE_OPTIONS: "--max-old-space-size=128" } })
  const schedule = (action: string) => useTool(pi, "wakeup", { action: "schedule", input: `in 1h | ${action}` })

  expect(await schedule("Look")).toContain("over the limit of 10 MB")
  expect(statSync(sandbox.planPath).size).toBe(GIGABYTE)
  expect((await pi.prompt("/llmiterate why big.ts")).join()).toContain("maxFileBytes is 1000000")

  sandbox.write(sandbox.planPath, "")
  expect(await schedule("x".repeat(100_000))).toContain("the limit is 16 KB")
  expect(await schedule("Look")).toContain("Scheduled #0")
  expect(statSync(history).size).toBeLessThan(2 * 2 ** 20)
})
