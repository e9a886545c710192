// Runs the examples of docs/testing.md in another project, which has only the packed tarball of this one.
import { readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect } from "vitest"
import lock from "../../package-lock.json" with { type: "json" }
import { test } from "../support/fixture.ts"
import { installPackages, pack } from "../support/install.ts"
import { CHECKOUT } from "../support/pi.ts"

const TOOLS = ["effect", "vite", "vitest", "@effect/vitest", "typescript", "@types/node"] as const

const MISUSE = `
import { makeHarness, type Pi } from "pi-rouse/testing"
// @ts-expect-error
export const wrongOption = makeHarness({ zone: 1 })
// @ts-expect-error
export const wrongAction = (pi: Pi) => pi.tool({ action: "snooze" })
`

test("the manual's examples compile and pass against the tarball", { timeout: 300_000 }, async ({ createSandbox }) => {
  const sandbox = await createSandbox({ loadPackage: false })
  const tools = TOOLS.map((name) => `${name}@${lock.packages[`node_modules/${name}`].version}`)
  const modules = await installPackages(
    sandbox,
    await pack(sandbox),

    ...tools,
  )
  const cwd = dirname(modules)

  const manual = readFileSync(join(CHECKOUT, "docs", "testing.md"), "utf8")
  const examples = Array.from(manual.matchAll(/^```ts\r?\n(.*?)^```/gms), ([, code]) => code)
  sandbox.write(join(cwd, "manual.test.mts"), examples.join("\n"))
  sandbox.write(join(cwd, "misuse.mts"), MISUSE)
  const compilerOptions = { module: "nodenext", strict: true, noEmit: true, skipLibCheck: true, types: ["node"] }
  sandbox.write(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions }))

  await sandbox.exec([process.execPath, join(modules, "typescript", "bin", "tsc")], { cwd })
  const vitest = [
    process.execPath,
    join(modules, "vitest", "vitest.mjs"),
    "run",
    "--reporter=json",
    "--outputFile=report.json",
  ]
  await sandbox.exec(vitest, { cwd })
  expect(JSON.parse(sandbox.read(join(cwd, "report.json")))).toMatchObject({
    success: true,
    numPassedTests: examples.length,
  })
})
