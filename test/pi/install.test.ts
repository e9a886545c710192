// Installs the package outside the checkout, as users do.
import { globSync, rmSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest } from "../support/fixture.ts"
import {
  installFromGit,
  installFromTarball,
  installPackages,
  installWithPnpm,
  unbuiltCopy,
} from "../support/install.ts"
import { call } from "../support/model.ts"
import type { Sandbox } from "../support/pi.ts"
import { cardNumber, markerProject, obliging, watching } from "./markers-rig.ts"
import { isCleared, obeying, received, useTool } from "./support.ts"

for (const [source, install] of Object.entries({ "the tarball": installFromTarball, "a git URL": installFromGit })) {
  posixTest(
    `installed from ${source}, it schedules, fires and runs a marker`,
    { timeout: 300_000 },
    async ({ createSandbox }) => {
      const sandbox = await createSandbox({ loadPackage: false, script: obeying() })
      await install(sandbox)
      const project = await markerProject(sandbox)
      const pi = await sandbox.start()
      await useTool(pi, "wakeup", { action: "schedule", input: "in 1s | Check the build" })
      await pi.waitFor(() => isCleared(sandbox))
      expect(received(pi)).toEqual([expect.stringMatching(/^⏰ Wakeup! #0\nCheck the build/)])
      expect(globSync("npm/node_modules/{effect,esbuild,croner,@effect}", { cwd: sandbox.agentDir })).toEqual([])

      sandbox.model.script = obliging
      await watching(pi)
      project.save("a.ts", "LLM installed\n")
      expect((await cardNumber(pi, 1)).diff).toContain("did(installed)")
    },
  )
}

const skippingPrepare = {
  pnpm: installWithPnpm,
  "ignore-scripts": (sandbox: Sandbox) => installFromGit(sandbox, { npm_config_ignore_scripts: "true" }),
}
for (const [way, install] of Object.entries(skippingPrepare)) {
  posixTest(
    `installed with ${way}, Pis that start at once build it`,
    { timeout: 300_000 },
    async ({ createSandbox }) => {
      const sandbox = await createSandbox({ loadPackage: false, script: obeying() })
      await install(sandbox)
      expect(globSync("git/*/test/pi-rouse/dist", { cwd: sandbox.agentDir })).toEqual([])
      const pis = await Promise.all([sandbox.start(), sandbox.start(), sandbox.start()])
      await Promise.all(
        pis.map((pi) => useTool(pi, "wakeup", { action: "schedule", input: "in 1s | Check the build" })),
      )
      for (const pi of pis) await pi.waitFor(() => received(pi).length === 1)
      for (const pi of pis) expect([pi.stderr, pi.notices]).toEqual(["", []])
      expect(globSync("git/*/test/pi-rouse/dist", { cwd: sandbox.agentDir })).toHaveLength(1)
    },
  )
}

// A file in the way stands for a read-only folder, which would not stop root.
const obstacles = {
  EEXIST: (copy: string, sandbox: Sandbox) => sandbox.write(join(copy, "dist"), ""),
  esbuild: (copy: string) => rmSync(join(copy, "node_modules")),
}
for (const [reason, obstruct] of Object.entries(obstacles)) {
  posixTest(`a build that fails over ${reason} says why and what to do, once`, async ({ createSandbox }) => {
    const sandbox = await createSandbox({ script: obeying() })
    const copy = await unbuiltCopy(sandbox)
    obstruct(copy, sandbox)
    sandbox.configure({ packages: [copy] })
    const pi = await sandbox.start()
    await pi.waitFor(() => pi.notices.length > 0)
    expect(await useTool(pi, "write", { path: "a.txt", content: "Hello" })).not.toContain("ERROR")
    expect(pi.notices).toEqual([expect.stringMatching(`could not build itself: .*${reason}.*\nRun .* in ${copy}`)])
    expect(pi.stderr).toBe("")
  })
}

posixTest(
  "the installed package runs wake-ups and markers on the oldest Node that Pi does",
  { timeout: 300_000 },
  async ({ createSandbox }) => {
    const node = join(await installPackages(await createSandbox(), "node@22.19.0"), "node", "bin", "node")
    const edit = call("edit", { path: "a.txt", edits: [{ oldText: "LLM greet", newText: "Hello" }] })
    const sandbox = await createSandbox({
      node,
      loadPackage: false,
      settings: { llmiterate: { include: ["*.txt"], debounceMs: 50 } },
      script: obeying(({ last }) => (last.text.includes("marker at a.txt") ? edit : "OK")),
    })
    await installFromTarball(sandbox)
    const pi = await sandbox.start()
    expect(await useTool(pi, "bash", { command: "node --version" })).toContain("v22.19.0")
    await useTool(pi, "wakeup", { action: "schedule", input: "every 1s | Look", times: 1, if: "true" })
    for (const view of ["", " preview", " history"]) expect(await pi.prompt(`/wakeup${view}`)).not.toEqual([])
    const file = sandbox.write(join(sandbox.project(), "a.txt"), "LLM greet\n")
    await pi.waitFor(() => isCleared(sandbox) && sandbox.read(file) === "Hello\n")
    expect([received(pi).length, pi.stderr, pi.eventsOf("extension_error")]).toEqual([1, "", []])
  },
)
