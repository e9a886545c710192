// The Pis that pi-rouse runs in and starts: an early one that it accepts, older ones, and a worker that is storing a token.
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest } from "../support/fixture.ts"
import { installPackages } from "../support/install.ts"
import type { Sandbox } from "../support/pi.ts"
import { runsEverything } from "./everything.ts"
import { endings, extend } from "./support.ts"

const piAt = async (tools: Sandbox, version: string) => [
  process.execPath,
  join(await installPackages(tools, `@earendil-works/pi-coding-agent@${version}`), ".bin", "pi"),
]

posixTest("on Pi 1.9, everything runs", { timeout: 300_000 }, async ({ createSandbox, sandbox }) => {
  await runsEverything(await createSandbox({ pi: await piAt(sandbox, "1.9.1") }))
})

posixTest.for(["1.6.0", "1.0.3"])(
  "Pi %s is told once, and nothing runs",
  { timeout: 300_000 },
  async (version, { createSandbox, sandbox: tools }) => {
    const sandbox = await createSandbox({ pi: await piAt(tools, version) })
    sandbox.write(sandbox.planPath, "0. [ ] 2020-01-01T00:00:00Z | Work\n   - background: yes\n")
    const advice = `pi-rouse needs Pi 1.8.0 or later, and this is ${version}.`
    const pi = await sandbox.start()
    await pi.newSession()
    await pi.prompt("Hello")
    expect([pi.notices, pi.eventsOf("extension_error")]).toEqual([[expect.stringContaining(advice)], []])
    const timer = await sandbox.run(sandbox.piCommand({ args: ["-p", "--wakeup-run-due"] }))
    expect([timer.code, timer.stderr, sandbox.model.requests.length]).toEqual([1, expect.stringContaining(advice), 1])
  },
)

posixTest("a worker that is cancelled while it refreshes a token stores it", async ({ sandbox }) => {
  const authPath = join(sandbox.agentDir, "auth.json")
  sandbox.write(authPath, JSON.stringify({ plan: { type: "oauth", access: "old", refresh: "first", expires: 0 } }))
  const refreshing = join(sandbox.root, "refreshing")
  extend(
    sandbox,
    `pi.registerProvider("plan", {
      baseUrl: "${sandbox.model.baseUrl}", api: "openai-completions",
      models: [{ id: "main", name: "main", reasoning: false, input: ["text"], contextWindow: 100000, maxTokens: 1000,
        cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } }],
      oauth: { name: "Plan", login: async () => ({}), getApiKey: ({ access }) => access,
        refreshToken: async () => {
          process.getBuiltinModule("node:fs").writeFileSync(${JSON.stringify(refreshing)}, "yes")
          await new Promise((resolve) => setTimeout(resolve, 4000))
          return { access: "new", refresh: "second", expires: Date.now() + 1e8 }
        } } })`,
  )
  const pi = await sandbox.start()
  await pi.prompt("/wakeup --background --model plan/main now | Work")
  await pi.waitFor(() => sandbox.read(refreshing))
  await pi.prompt("/wakeup cancel 0")
  await pi.waitFor(() => endings(sandbox).length === 2)
  expect(JSON.parse(sandbox.read(authPath)).plan.refresh).toBe("second")
})
