// A marker's real worker: its guard, its lifetime, and what bad input does to it.
import { chmodSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest, test } from "../support/fixture.ts"
import { call, type ToolCall } from "../support/model.ts"
import type { Sandbox } from "../support/pi.ts"
import { waitFor } from "../support/wait.ts"
import { cardNumber, isAlive, markerProject, never, obliging, panelOf, watching, workersOf } from "./markers-rig.ts"

/** Runs one job that makes these calls in turn, and gives the result of each. */
const attempt = async (
  sandbox: Sandbox,
  project: Awaited<ReturnType<typeof markerProject>>,
  calls: Array<ToolCall>,
) => {
  const left = [...calls]
  sandbox.model.script = () => (left.length > 0 ? { calls: left.splice(0, 1) } : "Done.")
  const pi = await watching(await sandbox.start())
  project.save("a.ts", "LLM try\n")
  await cardNumber(pi, 1)
  return sandbox.model.requests.slice(1).map(({ last }) => last.text)
}

const FILES = {
  ".gitignore": ".env\nnode_modules/\n",
  ".env": "KEY=hush\n",
  ".pi/notes.md": "KEY=hush\n",
  "public.md": "KEY=open\n",
  "node_modules/dep/index.js": "dependency()\n",
}

posixTest.for(["a repository", "a plain folder"])("the guard keeps secrets in %s", async (kind, { sandbox }) => {
  const project = await markerProject(sandbox, FILES)
  if (kind === "a plain folder") await sandbox.exec(["rm", "-rf", ".git"])
  project.save(".git/extra", "KEY=hush\n")
  sandbox.write(join(sandbox.home, "outside", "secret.txt"), "KEY=hush\n")
  symlinkSync(join(sandbox.home, "outside"), join(project.root, "link"))
  symlinkSync(".env", join(project.root, "alias.txt"))
  const paths = ["../outside/secret.txt", "link/secret.txt", ".git/extra", ".pi/notes.md", ".env", "alias.txt"]
  const refused = [
    ...paths.flatMap((path) => [
      { name: "read", args: { path } },
      { name: "grep", args: { pattern: "KEY", path } },
      { name: "write", args: { path, content: "" } },
      { name: "edit", args: { path, edits: [{ oldText: "KEY", newText: "" }] } },
    ]),
    { name: "ls", args: { path: "link" } },
    { name: "find", args: { pattern: "*", path: ".." } },
    ...["link/new/file.txt", ".gitignore", "node_modules/dep/index.js"].map((path) => ({
      name: "write",
      args: { path, content: "" },
    })),
  ]
  const results = await attempt(sandbox, project, [
    ...refused,
    { name: "read", args: { path: "~/outside/secret.txt" } },
    { name: "grep", args: { pattern: "KEY", context: 1 } },
    { name: "grep", args: { pattern: "KEY", glob: ".env" } },
    { name: "ls", args: {} },
    { name: "read", args: { path: "node_modules/dep/index.js" } },
  ])

  expect(results.splice(0, refused.length)).toEqual(refused.map(() => expect.stringContaining("Refused")))
  expect(results).toEqual([
    expect.stringContaining("ENOENT"),
    "public.md:1: KEY=open",
    "Nothing found",
    expect.not.stringContaining(".env"),
    expect.stringContaining("dependency()"),
  ])
  expect(sandbox.model.requests.at(-1)!.body).not.toContain("hush")
  expect([project.read(".env"), project.read("link/secret.txt")]).toEqual(["KEY=hush\n", "KEY=hush\n"])
  expect(existsSync(join(project.root, "link/new"))).toBe(false)
})

posixTest("kill -9 of Pi leaves no worker, and the next Pi shows the job as cut off", async ({ createSandbox }) => {
  const sandbox = await createSandbox({
    script: (request) => (request.last.role === "tool" ? never : obliging(request)),
  })
  const project = await markerProject(sandbox)
  const pi = await project.start()
  project.save("a.ts", "LLM slow\n")
  await pi.waitFor(() => sandbox.model.requests.length === 2)
  const workers = await workersOf(sandbox, pi)
  expect(workers).toHaveLength(1)
  pi.kill()
  await waitFor(async () => !(await isAlive(sandbox, workers[0]!)))

  const next = await project.start()
  expect(panelOf(next)).toMatch(/failed a\.ts:1 slow · cut off/)
  expect(next.notices).toContainEqual(expect.stringContaining("was cut off"))
  expect((await cardNumber(next, 1)).title).toBe("a.ts:1 died · slow")
  await next.prompt("/llmiterate undo")
  expect(project.read("a.ts")).toBe("LLM slow\n")
})

posixTest("/new does not disturb a job, and no worker outlasts it", async ({ sandbox }) => {
  const { promise: released, resolve: release } = Promise.withResolvers<void>()
  sandbox.model.script = (request) => released.then(() => obliging(request))
  const project = await markerProject(sandbox)
  const pi = await project.start()
  project.save("a.ts", "LLM slow\n")
  await pi.waitFor(() => sandbox.model.requests.length === 1)
  await pi.newSession()
  await pi.prompt("/llmiterate reload")
  expect(pi.statuses.get("llmiterate")).toContain("running a.ts:1")
  release()
  expect((await cardNumber(pi, 1)).tone).toBe("success")
  expect(project.jobs()).toEqual(["slow"])
  await pi.waitFor(async () => (await workersOf(sandbox, pi)).length === 0)
})

test("a marker that a background run writes is held", async ({ sandbox }) => {
  sandbox.model.script = ({ last }) =>
    last.role === "tool" ? "Done." : call("write", { path: "b.ts", content: "LLM and on it goes\n" })
  const project = await markerProject(sandbox, {}, { debounceMs: 1000 })
  const pi = await project.start()
  await pi.prompt("/wakeup --here now | leave a note")
  await pi.waitFor(() => panelOf(pi).includes("held b.ts:1 and on it goes · an agent wrote it"))
  expect(sandbox.model.requests).toHaveLength(2)
})

posixTest("a 401, a crash and a hang are each shown, and run tries again", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: () => ({ status: 401, text: "Bad key" }) })
  const project = await markerProject(sandbox)
  const pi = await project.start()
  project.save("a.ts", "LLM try\n")
  expect(await cardNumber(pi, 1)).toMatchObject({ tone: "error", text: expect.stringContaining("Bad key") })
  await pi.waitFor(() => pi.statuses.get("llmiterate")?.includes("1 failed") && panelOf(pi).includes("Bad key"))

  sandbox.model.script = () => never
  const signalled = async (signal: NodeJS.Signals, count: number): Promise<number> => {
    await pi.prompt("/llmiterate run a.ts:1")
    await pi.waitFor(() => sandbox.model.requests.length === count)
    const [worker] = await workersOf(sandbox, pi)
    process.kill(worker!, signal)
    return worker!
  }
  await signalled("SIGKILL", 2)
  expect((await cardNumber(pi, 2)).text).toContain("killed by SIGKILL")
  const hung = await signalled("SIGSTOP", 3)
  await pi.prompt("/llmiterate cancel")
  expect((await cardNumber(pi, 3)).text).toBe("you cancelled it")
  await waitFor(async () => !(await isAlive(sandbox, hung)))

  sandbox.model.script = obliging
  await pi.prompt("/llmiterate run a.ts:1")
  expect((await cardNumber(pi, 4)).tone).toBe("success")
})

test.for(["nowhere/model", "scripted/che"])("a job never runs on another model than %s", async (model, { sandbox }) => {
  const project = await markerProject(sandbox, {}, { model })
  const pi = await project.start()
  project.save("a.ts", "LLM try\n")
  expect(await cardNumber(pi, 1)).toMatchObject({ tone: "error", text: expect.stringContaining(model) })
  expect(sandbox.model.requests).toEqual([])
})

test("a worker loads the extensions named for it, declines their dialogs, and stops if one is broken", async ({
  sandbox,
}) => {
  const asking = `export default (pi) => pi.on("before_agent_start", async (_, ctx) =>
    ({ systemPrompt: "Confirmed: " + (await ctx.ui.confirm("Sure?", "Really?")) }))`
  const path = sandbox.write(join(sandbox.agentDir, "asking.js"), asking)
  const project = await markerProject(sandbox, {}, { extensions: ["asking.js"] })
  const pi = await project.start()
  project.save("a.ts", "LLM try\n")
  await cardNumber(pi, 1)
  expect(sandbox.model.requests[0]!.system).toContain("Confirmed: false")
  expect(pi.dialogs).toEqual([])

  // The guard is loaded the same way, so no job can run without it.
  writeFileSync(path, "throw new Error('broken')")
  project.save("a.ts", "LLM once more\n")
  expect(await cardNumber(pi, 2)).toMatchObject({ tone: "error", text: expect.stringContaining("broken") })
  expect(sandbox.model.requests).toHaveLength(1)
})

posixTest("files that cannot be worked on each have a reason, and are left as they are", async ({ sandbox }) => {
  sandbox.model.script = ({ last }) =>
    last.role === "tool" ? last.text : call("edit", { path: "latin.ts", edits: [{ oldText: "LLM", newText: "" }] })
  const project = await markerProject(sandbox, {}, { include: ["**/*.ts", "bad/{a"], maxFileBytes: 1000 })
  symlinkSync("loop.ts", join(project.root, "loop.ts"))
  symlinkSync(".", join(project.root, "self"))
  await sandbox.exec(["mkfifo", "pipe.ts"])
  const pi = await project.start()
  const latin = Buffer.from("// café\nLLM old encoding\n", "latin1")
  project.save("huge.ts", `LLM huge\n${"x".repeat(1000)}`)
  project.save("binary.ts", "LLM binary\n\0")
  writeFileSync(join(project.root, "wide.ts"), "\ufeffLLM wide\n", "utf16le")
  writeFileSync(join(project.root, "latin.ts"), latin)
  expect((await cardNumber(pi, 1)).text).toContain("not UTF-8")
  project.save("a.ts", "LLM reach over\n")
  expect((await cardNumber(pi, 2)).text).toContain("Refused latin.ts: it is not UTF-8")

  const reasons = {
    huge: "maxFileBytes",
    binary: "binary",
    wide: "UTF-16",
    latin: "UTF-8",
    loop: "ELOOP",
    pipe: "regular",
  }
  for (const [name, reason] of Object.entries(reasons)) {
    expect(await pi.prompt(`/llmiterate why ${name}.ts`)).toEqual([expect.stringContaining(reason)])
  }
  expect(panelOf(pi)).toContain(`The glob "bad/{a"`)
  expect(project.jobs()).toEqual(["reach over"])
  expect(readFileSync(join(project.root, "latin.ts"))).toEqual(latin)
})

test.skipIf(!process.getuid?.())("an unreadable folder is listed, and the rest goes on", async ({ sandbox }) => {
  const project = await markerProject(sandbox, { "shut/b.ts": "" })
  chmodSync(join(project.root, "shut"), 0)
  sandbox.defer(async () => chmodSync(join(project.root, "shut"), 0o700))
  const pi = await project.start()
  expect(panelOf(pi)).toMatch(/Cannot list shut.*permission denied/)
  project.save("a.ts", "LLM go on\n")
  expect((await cardNumber(pi, 1)).title).toBe("a.ts:1 · go on")
})

posixTest("a worker that is no longer needed is not killed while it starts", async ({ sandbox }) => {
  const [began, ended] = [join(sandbox.root, "began"), join(sandbox.root, "ended")]
  const slow = sandbox.write(
    "slow.js",
    `import { writeFileSync } from "node:fs"
    export default async () => {
      writeFileSync(${JSON.stringify(began)}, "")
      await new Promise((resolve) => setTimeout(resolve, 2000))
      writeFileSync(${JSON.stringify(ended)}, "")
    }`,
  )
  const project = await markerProject(sandbox, {}, { debounceMs: 30_000, extensions: [slow] })
  const pi = await project.start()
  project.save("a.ts", "LLM half typed\n")
  await pi.waitFor(() => existsSync(began))
  const [worker] = await workersOf(sandbox, pi)
  await pi.quit()
  expect([existsSync(ended), await isAlive(sandbox, worker!), sandbox.model.requests]).toEqual([true, false, []])
})
