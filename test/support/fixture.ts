// Vitest's `test`, with sandboxes that are disposed after it.
import { test as base } from "vitest"
import { Sandbox, type SandboxOptions } from "./pi.ts"

/** A Pi that lives for a second gains nothing from optimised code or from early collections of garbage. */
const SHORT_LIVED = ["--max-opt=1", "--min-semi-space-size=32", "--single-threaded-gc"]

interface Fixtures {
  readonly createSandbox: (options?: SandboxOptions) => Promise<Sandbox>
  /** One with the default options. */
  readonly sandbox: Sandbox
}

export const test = base.extend<Fixtures>({
  createSandbox: async ({ onTestFinished }, use) => {
    await use(async (options) => {
      const sandbox = await Sandbox.create({ nodeFlags: SHORT_LIVED, ...options })
      onTestFinished(() => sandbox.dispose())
      return sandbox
    })
  },
  sandbox: async ({ createSandbox }, use) => use(await createSandbox()),
})

/** For tests that need signals or tmux. */
export const posixTest = test.skipIf(process.platform === "win32")
