// Ways in which somebody else's marker, or a secret, could get past as the user's own. With real Pi and real git.
import { pathToFileURL } from "node:url"
import { expect } from "vitest"
import { test } from "../support/fixture.ts"
import { cardNumber, markerProject, obliging } from "./markers-rig.ts"
import { obeying, useTool } from "./support.ts"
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
  await heldFor(pi, "trim.ts", "it was there before")

  project.save("trim.ts", "LLM foreign two\n")
  project.save("extend.ts", `${theirs}LLM mine\n`)
  project.save("space.ts", theirs.replace("  ", " "))
  await project.git("stash", "pop")
  for (const file of ["trim.ts", "extend.ts", "space.ts", "a.ts"]) await heldFor(pi, file, "git brought it")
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
  const project = await markerProject(sandbox, { ".gitignore": "secrets/\nnode_modules/\n.venv/\n.env\n" })
  const open = ["node_modules/lib/index.js", ".venv/lib/site-packages/lib.py"]
  const closed = ["secrets/vendor/stripe.key", "vendor/.env", "node_modules/lib/.env.local", "inner/creds.json"]
  for (const path of [...open, ...closed]) project.save(path, `CONTENT of ${path}`)
  await project.git("init", "inner")
  project.save("inner/.git/info/exclude", "creds.json\n")
  const calls = [...open, ...closed].map((path) => ({ name: "read", args: { path } }))
  sandbox.model.script = ({ last }) =>
    last.role === "tool" ? "Done." : { calls: [...calls, { name: "grep", args: { pattern: "CONTENT", glob: "**/*" } }] }
  const pi = await project.start()
  project.save("a.ts", "LLM? look around\n")
  await cardNumber(pi, 1)
  expect(new Set(sandbox.model.requests.at(-1)!.body.match(/(?<=CONTENT of )[\w./-]+/g))).toEqual(new Set(open))
})
