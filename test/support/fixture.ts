// Vitest's `test`, with sandboxes that are disposed after it.
import { test as base } from "vitest"
import { Sandbox, type SandboxOptions } from "./pi.ts"

interface Fixtures {
  readonly createSandbox: (options?: SandboxOptions) => Promise<Sandbox>
  /** One with the default options. */
  readonly sandbox: Sandbox
}

export const test = base.extend<Fixtures>({
  createSandbox: async ({ onTestFinished }, use) => {
    await use(async (options) => {
      const sandbox = await Sandbox.create(options)
      onTestFinished(() => sandbox.dispose())
      return sandbox
    })
  },
  sandbox: async ({ createSandbox }, use) => use(await createSandbox()),
})

/** For tests that need signals or tmux. */
export const posixTest = test.skipIf(process.platform === "win32")
