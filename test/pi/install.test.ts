// Installs the package outside the checkout, as users do.
import { expect } from "vitest"
import { posixTest } from "../support/fixture.ts"
import { installFromGit, installFromTarball } from "../support/install.ts"
import { isCleared, obeying, received, useTool } from "./support.ts"

for (const [source, install] of Object.entries({ "the tarball": installFromTarball, "a git URL": installFromGit })) {
  posixTest(`installed from ${source}, it schedules and fires`, { timeout: 300_000 }, async ({ createSandbox }) => {
    const sandbox = await createSandbox({ loadPackage: false, script: obeying() })
    await install(sandbox)
    const pi = await sandbox.start()
    await useTool(pi, "wakeup", { action: "schedule", input: "in 1s | Check the build" })
    await pi.waitFor(() => isCleared(sandbox))
    expect(received(pi)).toEqual([expect.stringMatching(/^⏰ Wakeup! #0\nCheck the build/)])
  })
}
