// What a worker has from the Pi that starts it, and what it must not have.
import { cpSync, existsSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { expect } from "vitest"
import { posixTest, test } from "../support/fixture.ts"
import { call } from "../support/model.ts"
import { CHECKOUT } from "../support/pi.ts"
import { Pi } from "../support/rpc.ts"
import { waitFor } from "../support/wait.ts"
import { cardNumber, markerProject, obliging, watching } from "./markers-rig.ts"
import { extend, isCleared } from "./support.ts"

test("a worker has its host's thinking level and prompt flags, unless its model names a level", async ({
  createSandbox,
}) => {
  const sandbox = await createSandbox({ traits: { reasoning: true, compat: { supportsReasoningEffort: true } } })
  const project = await markerProject(sandbox, {
    "AGENTS.md": "From the context file",
    "sub/extra.md": "From the flag",
  })
  sandbox.write(join(sandbox.agentDir, "skills", "one", "SKILL.md"), "---\nname: one\ndescription: From a skill\n---\n")
  const args = ["--thinking", "high", "--append-system-prompt", "extra.md", "--no-context-files", "--no-skills"]
  const pi = await watching(await sandbox.start({ args, cwd: join(project.root, "sub") }))
  await pi.prompt("/wakeup --background now | One")
  await pi.prompt("/wakeup --background --model scripted/cheap:low now | Two")
  await cardNumber(pi, 2)
  project.save("a.ts", "LLM? three\n")
  await cardNumber(pi, 3)
  expect(
    sandbox.model.requests.map(({ model, body, system }) => [
      model,
      JSON.parse(body).reasoning_effort,
      system.match(/From [\w ]+/g),
    ]),
  ).toEqual([
    ["main", "high", ["From the flag"]],
    ["cheap", "low", ["From the flag"]],
    ["main", "high", ["From the flag"]],
  ])
})

test("a marker runs on Pi's built-in llama.cpp provider", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: obliging })
  const { baseUrl } = sandbox.model
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }
  const local = {
    id: "local",
    name: "local",
    provider: "llama.cpp",
    api: "openai-completions",
    baseUrl,
    reasoning: false,
    input: ["text"],
    cost,
    contextWindow: 128_000,
    maxTokens: 4096,
  }
  sandbox.write(join(sandbox.agentDir, "models-store.json"), JSON.stringify({ "llama.cpp": { models: [local] } }))
  sandbox.env.LLAMA_BASE_URL = new URL(baseUrl).origin
  const project = await markerProject(sandbox)
  // Pi may pick its default model before it has loaded this provider's, so the model is named by flag.
  const pi = await watching(await sandbox.start({ args: ["--model", "llama.cpp/local"] }))
  project.save("a.ts", "LLM go\n")
  expect([(await cardNumber(pi, 1)).tone, sandbox.model.requests[0]?.model]).toEqual(["success", "local"])
})

test("a program that embeds Pi is not started again: its marker gets a guarded Pi", async ({ sandbox }) => {
  const project = await markerProject(sandbox)
  const sdk = pathToFileURL(join(CHECKOUT, "node_modules/@earendil-works/pi-coding-agent/dist/index.js"))
  const program = sandbox.write(
    "embedder.mjs",
    `import { appendFileSync } from "node:fs"
    import * as pi from "${sdk.href}"
    appendFileSync(new URL("starts", import.meta.url), "started\\n")
    const create = async ({ cwd, sessionManager, sessionStartEvent }) => {
      const services = await pi.createAgentSessionServices({ cwd })
      return { ...(await pi.createAgentSessionFromServices({ services, sessionManager, sessionStartEvent })), services, diagnostics: [] }
    }
    const cwd = process.cwd()
    await pi.runRpcMode(await pi.createAgentSessionRuntime(create, { cwd, agentDir: pi.getAgentDir(), sessionManager: pi.SessionManager.create(cwd) }))`,
  )
  const pi = await watching(new Pi(sandbox.spawn([process.execPath, program, "--port", "1"])))
  project.save("a.ts", "LLM? why\n")
  await cardNumber(pi, 1)
  await pi.prompt("/wakeup --background now | Nightly")
  expect((await cardNumber(pi, 2)).tone).toBe("success")
  expect([sandbox.read("starts"), sandbox.model.requests[0]!.tools.map(({ name }) => name).sort()]).toEqual([
    "started\n",
    ["find", "grep", "ls", "read"],
  ])
})

posixTest.for([
  [
    "says nothing",
    `export default (pi) => pi.registerFlag("rouse-worker", { type: "string" })`,
    "did not load pi-rouse's guard",
  ],
  ["is empty", "export default () => {}", "Unknown option: --rouse-worker"],
] as const)("a worker whose guard %s gets no prompt", async ([, source, cause], { createSandbox }) => {
  const sandbox = await createSandbox({ loadPackage: false })
  for (const part of ["src", "dist", "package.json"])
    cpSync(join(CHECKOUT, part), join(sandbox.root, "copy", part), { recursive: true })
  symlinkSync(join(CHECKOUT, "node_modules"), join(sandbox.root, "copy", "node_modules"))
  sandbox.write("copy/src/pi/workerGuard.ts", source)
  const pi = await sandbox.start({ extensions: [join(sandbox.root, "copy")] })
  await pi.prompt("/wakeup --background now | Nightly")
  await pi.waitFor(() => pi.notices.join().includes(cause))
  expect(sandbox.model.requests).toEqual([])
})

test("a project's own defaultProjectTrust does not vouch for another project, and the global one does", async ({
  sandbox,
}) => {
  sandbox.project("app", { ".pi/settings.json": `{"defaultProjectTrust": "always"}` })
  const ran = join(sandbox.root, "ran")
  const other = sandbox.project("other", {
    ".pi/extensions/theirs.js": `import fs from "node:fs"\nexport default () => fs.writeFileSync(${JSON.stringify(ran)}, "")`,
  })
  const pi = await sandbox.start({ args: ["--approve"] })
  const runThere = async (index: number) => {
    sandbox.write(
      sandbox.planPath,
      `${index}. [ ] 2020-01-01T00:00:00Z | Nightly ${index}\n   - background: yes\n   - project: ${other}\n`,
    )
    expect((await cardNumber(pi, index)).tone).toBe("success")
    await pi.waitFor(() => !sandbox.read(sandbox.planPath).includes("Nightly"))
    return existsSync(ran)
  }
  expect(await runThere(1)).toBe(false)
  sandbox.configure({ defaultProjectTrust: "always" })
  expect(await runThere(2)).toBe(true)
})

posixTest("a Pi that is opened in a tmux server which a background run started has pi-rouse", async ({ sandbox }) => {
  const tmux = ["tmux", "-S", join(sandbox.root, "socket")]
  sandbox.model.script = ({ last }) =>
    last.role === "tool" ? "Done." : call("bash", { command: `${tmux.join(" ")} new-session -d` })
  const pi = await sandbox.start()
  sandbox.defer(() => sandbox.run([...tmux, "kill-server"]))
  await pi.prompt("/wakeup --background now | Start a server")
  await pi.waitFor(() => isCleared(sandbox))
  await pi.quit()
  await sandbox.exec([...tmux, "new-window", ...sandbox.piCommand({})])
  expect(
    await waitFor(async () => /\[1 new\].*\bwakeup$/m.test(await sandbox.exec([...tmux, "capture-pane", "-p"]))),
  ).toBe(true)
})

test("asking its host before each request looks like no dialog to a worker's other extensions", async ({ sandbox }) => {
  extend(sandbox, `pi.on("ui_prompt_start", () => pi.sendUserMessage("Alerted", { deliverAs: "followUp" }))`)
  const pi = await sandbox.start()
  await pi.prompt("/wakeup --background now | Nightly")
  await cardNumber(pi, 1)
  expect(sandbox.model.requests).toHaveLength(1)
})
