// Ways in which somebody else's marker, or a secret, could get past as the user's own. With real Pi and real git.
import { chmodSync, existsSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { expect } from "vitest"
import { posixTest, test } from "../support/fixture.ts"
import { call } from "../support/model.ts"
import { cardNumber, markerProject, obliging, panelOf, watching } from "./markers-rig.ts"
import { extend, obeying, useTool } from "./support.ts"
import type { Pi } from "../support/rpc.ts"

const heldFor = (pi: Pi, file: string, reason: string) =>
  pi.waitFor(async () => (await pi.prompt(`/llmiterate why ${file}`)).join().includes(`held: ${reason}`))

test("a marker from git stays held when it is trimmed, extended, respaced, copied or unstashed", async ({
  createSandbox,
}) => {
  const sandbox = await createSandbox({ script: obliging })
  const theirs = "LLM foreign  one\nLLM foreign two\n"
  const project = await markerProject(sandbox, { "trim.ts": theirs, "extend.ts": theirs, "space.ts": theirs })
  project.save("a.ts", "LLM stashed\n")
  await project.git("stash")
  const pi = await project.start()
  await heldFor(pi, "trim.ts", "it was committed before")

  project.save("trim.ts", "LLM foreign two\n")
  project.save("extend.ts", `${theirs}LLM mine\n`)
  project.save("space.ts", theirs.replace("  ", " "))
  await project.git("stash", "pop")
  for (const file of ["extend.ts", "a.ts"]) await heldFor(pi, file, "git brought it")
  for (const file of ["trim.ts", "space.ts"]) await heldFor(pi, file, "it was committed before")
  project.save("copy.ts", `// A copy\n${theirs}`)
  await heldFor(pi, "copy.ts", "")
  expect(project.jobs()).toEqual([])
})

test("an agent's marker is held however its path is spelt, and when it only takes a fence away", async ({
  createSandbox,
}) => {
  const sandbox = await createSandbox({ script: obeying() })
  const project = await markerProject(sandbox, {}, { include: ["**"] })
  const fenced = "```\nLLM an example\n```\n"
  project.save("notes.md", fenced)
  const pi = await project.start()
  await useTool(pi, "write", { path: pathToFileURL(`${project.root}/url.ts`).href, content: "LLM by a URL\n" })
  await useTool(pi, "edit", { path: "notes.md", edits: [{ oldText: fenced, newText: "LLM an example\n" }] })
  for (const file of ["url.ts", "notes.md"]) await heldFor(pi, file, "an agent wrote it")
})

test("a worker reads installed dependencies, and no secret that only looks like one", async ({ sandbox }) => {
  const project = await markerProject(sandbox, {
    ".gitignore": "secrets/\nnode_modules/\n.venv/\n.env\nDan’s notes/\n",
  })
  const open = ["node_modules/lib/index.js", ".venv/lib/site-packages/lib.py"]
  const closed = ["secrets/vendor/stripe.key", "vendor/.env", "node_modules/lib/.env.local", "inner/creds.json"]
  closed.push(".env.local", "Dan’s notes/keys.txt")
  for (const path of [...open, ...closed]) project.save(path, `CONTENT of ${path}`)
  await project.git("init", "inner")
  project.save("inner/.git/info/exclude", "creds.json\n")
  const spellings = ["Dan's notes/keys.txt", "@.env.local", pathToFileURL(join(project.root, ".env.local")).href]
  const calls = [...open, ...closed, ...spellings].map((path) => ({ name: "read", args: { path } }))
  sandbox.model.script = ({ last }) =>
    last.role === "tool" ? "Done." : { calls: [...calls, { name: "grep", args: { pattern: "CONTENT", glob: "**/*" } }] }
  const pi = await project.start()
  project.save("a.ts", "LLM? look around\n")
  expect((await cardNumber(pi, 1)).facts.join()).toMatch(/Refused: .* \.env\.local/)
  expect(new Set(sandbox.model.requests.at(-1)!.body.match(/(?<=CONTENT of )[\w./-]+/g))).toEqual(new Set(open))
})

posixTest("what git brings is held whatever its line ends or filters, and git fetches nothing", async ({ sandbox }) => {
  const attributes = "*.coded.ts filter=rot13\n"
  const project = await markerProject(sandbox, { ".gitattributes": attributes, "unread.ts": "f() // LLM! copied\n" })
  for (const side of ["clean", "smudge"]) await project.git("config", `filter.rot13.${side}`, "tr A-Za-z N-ZA-Mn-za-m")
  await project.git("config", "core.autocrlf", "true")
  const commit = async (files: Record<string, string>): Promise<void> => {
    for (const [file, text] of Object.entries(files)) project.save(file, text)
    await project.git("add", "--all")
    await project.git("commit", "--message=More")
  }
  await commit({ "sub/a.ts": "\ufeffLLM from CRLF\n", "sub/a.coded.ts": "// LLM! from a filter\n" })
  await commit({ "sub/a.ts": "f()\n", "sub/a.coded.ts": "f()\n", "sub/old.coded.ts": "// LLM! committed\n" })
  // As in a partial clone, with a remote that only leaves a trace.
  const trace = join(sandbox.root, "fetched")
  const remote = { url: project.root, promisor: "true", uploadpack: `touch ${trace}; false` }
  for (const [key, value] of Object.entries(remote)) await project.git("config", `remote.origin.${key}`, value)

  const pi = await project.start()
  await project.git("restore", "--source=HEAD~", "sub/a.ts", "sub/a.coded.ts")
  project.save("sub/old.coded.ts", "mine()\n// LLM! committed\n")
  project.save("bundle.ts", `// LLM! copied\n${"f()\n".repeat(30)}`)
  for (const file of ["sub/a.ts", "sub/a.coded.ts", "bundle.ts"])
    await pi.waitFor(() => panelOf(pi).includes(`held ${file}:1`))
  project.save("a.ts", "LLM? typed\n")
  await cardNumber(pi, 1)
  expect([project.read("sub/a.ts"), project.jobs(), existsSync(trace)]).toEqual([
    "\ufeffLLM from CRLF\r\n",
    ["typed"],
    false,
  ])
  expect(pi.statuses.get("llmiterate")).toContain("3 held")
})

posixTest(
  "a git that always fails leaves .gitignore in force, and one in the project never runs",
  async ({ sandbox }) => {
    const project = await markerProject(sandbox, { ".gitignore": "out/\n" })
    const program = (path: string, body: string): void => chmodSync(sandbox.write(path, `#!/bin/sh\n${body}\n`), 0o755)
    program("stub/git", "exit 1")
    program(join(project.root, "git"), `touch ${project.root}/ran`)
    project.save("out/b.ts", "hush\n")
    sandbox.model.script = ({ last }) => (last.role === "tool" ? last.text : call("read", { path: "out/b.ts" }))
    const pi = await watching(await sandbox.start({ env: { PATH: `.:${sandbox.root}/stub:${sandbox.env.PATH}` } }))
    project.save("a.ts", "LLM? look\n")
    await heldFor(pi, "a.ts", "its origin is unknown")
    await pi.prompt("/llmiterate run a.ts:1")
    expect((await cardNumber(pi, 1)).text).toContain("git ignores it")
    expect([panelOf(pi), existsSync(join(project.root, "ran"))]).toEqual([
      expect.stringContaining("watching 1 folder"),
      false,
    ])
  },
)

posixTest(
  "a marker is held if a bash call that names it or its file is running, and otherwise runs",
  async ({ sandbox }) => {
    sandbox.model.script = obeying()
    const project = await markerProject(sandbox)
    project.save("note.txt", "// LLM! copied\n")
    const pi = await project.start()
    await useTool(pi, "bash", { command: "cat > b.ts <<EOF\nLLM add tests\nEOF" })
    await useTool(pi, "bash", { command: "f=c; echo '// LLM! by its text' > $f.ts" })
    await sandbox.print(JSON.stringify(["bash", { command: "cp ../app/note.txt ../app/d.ts" }]), {
      cwd: sandbox.project("other"),
    })
    for (const file of ["b.ts", "c.ts", "d.ts"]) await heldFor(pi, file, "an agent wrote it")

    const slow = useTool(pi, "bash", { command: "touch begun; until [ -e over ]; do sleep 0.05; done" })
    await pi.waitFor(() => existsSync(join(project.root, "begun")))
    project.save("b.ts", "LLM? mine\n")
    expect((await cardNumber(pi, 1)).title).toBe("b.ts:1 · mine")
    project.save("over", "")
    await slow
  },
)

test("the model needs a yes to change marker settings, and another extension's edit tool is guarded too", async ({
  sandbox,
}) => {
  sandbox.model.script = obeying()
  extend(
    sandbox,
    `pi.registerTool({ name: "edit", label: "edit", description: "Edits", parameters: { type: "object", properties: {} },
      execute: async (_, { path, oldText, newText }) => {
        const fs = await import("node:fs")
        fs.writeFileSync(path, fs.readFileSync(path, "utf8").replace(oldText, newText))
        return { content: [{ type: "text", text: "Edited." }] }
      } })`,
  )
  const project = await markerProject(sandbox)
  const pi = await project.start()
  await pi.prompt("/wakeup in 1h | Look")
  const edit = (path: string, oldText: string, newText: string) => useTool(pi, "edit", { path, oldText, newText })
  expect(await edit(sandbox.planPath, "Look\n", "Look\n   - if: touch ran\n")).toMatch(/^ERROR.*Use the wakeup tool/)
  expect(await useTool(pi, "edit", { file_path: sandbox.planPath, patch: "+if" })).toMatch(/^ERROR.*cannot tell/)
  expect(await edit(sandbox.planPath, "Look\n", "Listen\n")).toBe("Edited.")
  await edit(join(project.root, "a.ts"), "start()", "start() // LLM! theirs")
  await heldFor(pi, "a.ts", "an agent wrote it")

  const own = (json: object) => useTool(pi, "write", { path: ".pi/settings.json", content: JSON.stringify(json) })
  const refusal = /^ERROR.*"llmiterate".*has not allowed/
  expect(await edit(join(sandbox.agentDir, "settings.json"), `"debounceMs"`, `"verify": "x", "debounceMs"`)).toMatch(
    refusal,
  )
  expect(await own({ llmiterate: { verify: "y" } })).toMatch(refusal)
  expect(await own({ theme: "light" })).not.toContain("ERROR")
  pi.answer = () => true
  expect(await own({ llmiterate: { verify: "z" } })).not.toContain("ERROR")
  expect(pi.dialogs).toMatchObject(
    ["x", "y", "z"].map((to) => ({ message: `From: the defaults\nTo: {"verify":"${to}"}` })),
  )
})

test("at start, only uncommitted markers are announced, also below the repository's root and in one inside it", async ({
  sandbox,
}) => {
  const committed = "// LLM! committed\n"
  const project = await markerProject(sandbox, {
    "web/AGENTS.md": "",
    "web/clean.ts": committed,
    "web/dirty.ts": committed,
  })
  for (const inner of ["web/module", "web/clone"]) {
    project.save(`${inner}/a.ts`, committed)
    for (const args of ["init", "add --all", "commit --message=Start"])
      await project.git("-C", inner, ...args.split(" "))
  }
  await project.git("add", "web/module")
  await project.git("commit", "--message=Module")
  const files = ["clone/a.ts", "dirty.ts", "module/a.ts", "new/a.ts"]
  for (const file of files) project.save(`web/${file}`, `${file === "new/a.ts" ? "" : committed}f()\n// LLM! mine\n`)
  const pi = await watching(await sandbox.start({ cwd: join(project.root, "web") }))
  await pi.waitFor(() => pi.notices.length > 0)
  expect(panelOf(pi).match(/(?<=^held )[^:]+(?=:\d mine · it was there before)/gm)).toEqual(files)
  expect(pi.statuses.get("llmiterate")).toContain("[4 held]")
  await heldFor(pi, "clean.ts", "it was committed before")
})
