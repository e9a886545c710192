// Real Pi on Bun, which comes from its makers' package.
import { cpSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest } from "../support/fixture.ts"
import { installPackages, unbuiltCopy } from "../support/install.ts"
import { PI_DIR, type Sandbox } from "../support/pi.ts"
import { runsEverything } from "./everything.ts"
import { markerProject } from "./markers-rig.ts"
import { obeying, useTool } from "./support.ts"

const STANDALONE = join(PI_DIR, "dist/bun/cli.js")

const installBun = async (sandbox: Sandbox, version: string) =>
  join(await installPackages(sandbox, `bun@${version}`), ".bin", "bun")

/** Builds a standalone Pi, as Pi's own `build:binary` does. */
const compile = async (sandbox: Sandbox, bun: string) => {
  const pi = join(sandbox.root, "pi")
  await sandbox.exec([bun, "build", "--compile", "--compile-autoload-package-json", STANDALONE, "--outfile", pi])
  cpSync(join(PI_DIR, "package.json"), join(sandbox.root, "package.json"))
  cpSync(join(PI_DIR, "dist/modes/interactive/theme"), join(sandbox.root, "theme"), { recursive: true })
  return pi
}

const buildsAndRuns = async (sandbox: Sandbox) => {
  sandbox.configure({ packages: [await unbuiltCopy(sandbox)] })
  await runsEverything(sandbox)
}

posixTest("on Bun 1.5, it builds itself and everything runs", { timeout: 300_000 }, async ({ createSandbox }) => {
  const tools = await createSandbox()
  const bun = await installBun(tools, "1.5.0")
  await buildsAndRuns(await createSandbox({ pi: [bun, join(PI_DIR, "dist/bundle/cli.js")] }))
  await buildsAndRuns(await createSandbox({ pi: [await compile(tools, bun)] }))
})

posixTest("on Bun 1.3, Pi lives and says what to do", { timeout: 300_000 }, async ({ createSandbox }) => {
  const advice = /Bun 1\.3\.14.*"bun upgrade"/
  const bun = await installBun(await createSandbox(), "1.3.14")
  // Pi's npm command does not start on this Bun, with or without pi-rouse.
  const sandbox = await createSandbox({ pi: [bun, STANDALONE], script: obeying() })
  const project = await markerProject(sandbox)
  const pi = await sandbox.start()
  await pi.waitFor(() => pi.notices.length > 0)
  expect(await useTool(pi, "wakeup", { action: "schedule", input: "now | Look" })).toMatch(advice)
  await useTool(pi, "write", { path: "b.txt", content: "Hello" })
  expect(project.read("b.txt")).toBe("Hello")
  expect(pi.notices).toEqual([expect.stringMatching(advice)])
  expect((await pi.prompt("/wakeup now | Look")).join()).toMatch(advice)
  expect([pi.stderr, pi.eventsOf("extension_error"), await pi.quit()]).toEqual(["", [], 0])
})
