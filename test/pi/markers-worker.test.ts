// What a marker's worker is given in real Pi, and how it ends its job.
import { statSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { call, type Reply } from "../support/model.ts"
import { cardNumber, markerProject, watching } from "./markers-rig.ts"

const edit = (path: string, oldText: string, newText: string, done?: string) =>
  call("edit", { path, edits: [{ oldText, newText }], done })
const together = (...calls: Array<Reply>): Reply => ({ calls: calls.flatMap((one) => one.calls ?? []) })
const inTurn =
  (...replies: Array<Reply>) =>
  () =>
    replies.shift() ?? "Asked once too often."

test("an edit with done ends the job in one request, and one without does not", async ({ sandbox }) => {
  const project = await markerProject(sandbox)
  sandbox.model.script = inTurn(
    edit("a.ts", "// LLM! go", "go()", "Added the call."),
    edit("a.ts", "// LLM! on", "on()"),
    "Went on.",
  )
  const pi = await project.start()
  project.save("a.ts", "// LLM! go\nstart()\n")
  expect(await cardNumber(pi, 1)).toMatchObject({ tone: "success", text: "Added the call." })
  expect([sandbox.model.requests.length, project.read("a.ts")]).toEqual([1, "go()\nstart()\n"])
  expect(sandbox.model.requests[0]!.system).not.toContain("Pi documentation")
  await pi.prompt("/llmiterate reply and on")
  expect(sandbox.model.requests[0]!.messages[0]!.text).toContain("The whole file:")
  expect(await cardNumber(pi, 2)).toMatchObject({ text: "Went on." })
})

test("a worker hears of any edit that failed, also beside its last one", async ({ sandbox }) => {
  const project = await markerProject(sandbox, { "b.ts": "b()\n" })
  sandbox.model.script = inTurn(
    together(edit("b.ts", "missing()", "x"), edit("a.ts", "// LLM! go", "go()", "All done.")),
    edit("b.ts", "wrong()", "x", "All done now."),
    "b.ts has no such call.",
  )
  const pi = await project.start()
  project.save("a.ts", "// LLM! go\nstart()\n")
  expect(await cardNumber(pi, 1)).toMatchObject({ text: "b.ts has no such call." })
  expect(sandbox.model.requests[1]!.body).toContain("Could not find the exact text")
})

test("a rename across three files is one request, one undo and one redo, and keeps the mode", async ({ sandbox }) => {
  const project = await markerProject(sandbox, {
    "old.ts": "old()\nx()\ny()\n",
    "b.ts": `import "./old"\n`,
    "dead.ts": "x\n",
  })
  await sandbox.exec(["chmod", "+x", "old.ts"], { cwd: project.root })
  await project.git("commit", "-am", "Mode")
  sandbox.model.script = inTurn(
    together(
      edit("old.ts", "old", "fresh"),
      call("rename", { path: "old.ts", to: "lib/fresh.ts" }),
      call("delete", { path: "dead.ts" }),
      edit("a.ts", "// LLM! rename it.\n", ""),
      edit("b.ts", "old", "lib/fresh", "Renamed it."),
    ),
  )
  const pi = await project.start()
  project.save("a.ts", "// LLM! rename it.\nstart()\n")
  expect(await cardNumber(pi, 1)).toMatchObject({
    tone: "success",
    text: "Renamed it.",
    diff: expect.stringMatching(/^Changed old.ts → lib\/fresh.ts, dead.ts \(deleted\), a.ts, b.ts\n/),
  })
  const done = await project.git("status", "--short")
  expect([done, sandbox.model.requests.length]).toEqual([" M b.ts\n D dead.ts\n D old.ts\n?? lib/\n", 1])
  expect(statSync(join(project.root, "lib/fresh.ts")).mode & 0o100).toBe(0o100)
  await pi.prompt("/llmiterate undo")
  expect(await project.git("status", "--short")).toBe(" M a.ts\n")
  await pi.prompt("/llmiterate redo")
  expect(await project.git("status", "--short")).toBe(done)
})

test.for([".", "packages/cli"])(
  "with Pi in %s, a worker has its package's instructions and Pi's skills, and reads the repository",
  async (folder, { sandbox }) => {
    const project = await markerProject(sandbox, {
      "packages/cli/AGENTS.md": "The CLI uses tabs.",
      "packages/cli/c.ts": "c()\n",
      "packages/core/core.ts": "the core\n",
      "packages/core/.env": "KEY=1\n",
    })
    const skill = join(sandbox.agentDir, "skills", "house")
    sandbox.write(join(skill, "SKILL.md"), "---\nname: house\ndescription: The house style\n---\nSee more.md")
    sandbox.write(join(skill, "more.md"), "More of the skill")
    const inCore = (file: string) => join(project.root, "packages/core", file)
    const paths = [inCore("core.ts"), join(skill, "more.md"), inCore(".env"), join(sandbox.agentDir, "models.json")]
    sandbox.model.script = inTurn(
      together(...paths.map((path) => call("read", { path })), edit(inCore("core.ts"), "the", "a")),
      "Read them.",
    )
    const pi = await watching(await sandbox.start({ cwd: join(project.root, folder) }))
    project.save("packages/cli/c.ts", "// LLM! go\nc()\n")
    await cardNumber(pi, 1)
    const { body, messages } = sandbox.model.requests.at(-1)!
    expect([body.match(/The CLI uses tabs/g)?.length, body.includes("The house style")]).toEqual([1, true])
    expect(messages.filter(({ role }) => role === "tool").map(({ text }) => text)).toEqual([
      expect.stringContaining("the core"),
      expect.stringContaining("More of the skill"),
      expect.stringContaining("may hold a secret"),
      expect.stringContaining("outside the project"),
      expect.stringContaining(folder === "." ? "Successfully" : "outside the project"),
    ])
  },
)
