// Markers beside a git that fails, or that stores what the user types. With real Pi and real git.
import { chmodSync, rmSync, statSync } from "node:fs"
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { cardNumber, markerProject, obliging, panelOf, watching } from "./markers-rig.ts"

test("markers are held while git does not work, and judged as usual once it does", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: obliging })
  const project = await markerProject(sandbox)
  for (const branch of ["early", "late"]) {
    await project.git("switch", "--create", branch)
    project.save(`${branch}.ts`, `LLM merged ${branch}\n`)
    await project.git("add", "--all")
    await project.git("commit", "--message=Theirs")
  }
  await project.git("switch", "main")
  const stub = sandbox.write("stub/git", "#!/bin/sh\necho You have not agreed to the Xcode license. >&2\nexit 69\n")
  chmodSync(stub, 0o755)
  const pi = await watching(await sandbox.start({ env: { PATH: `${sandbox.root}/stub:${sandbox.env.PATH}` } }))

  await project.git("merge", "early")
  await pi.waitFor(() => /merged early · its origin is unknown: .*git --version/.test(panelOf(pi)))
  rmSync(stub)
  await project.git("merge", "late")
  await pi.waitFor(() => panelOf(pi).includes("merged late · git brought it"))
  project.save("a.ts", "LLM typed\n")
  await cardNumber(pi, 1)
  expect(project.jobs()).toEqual(["typed"])
})

test("outside a repository, markers run without git, and a stub is not run again", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: obliging })
  const project = await markerProject(sandbox)
  rmSync(`${project.root}/.git`, { recursive: true })
  chmodSync(sandbox.write("stub/git", `#!/bin/sh\necho ran >> ${sandbox.root}/runs\nexit 1\n`), 0o755)
  const pi = await watching(await sandbox.start({ env: { PATH: `${sandbox.root}/stub:${sandbox.env.PATH}` } }))
  project.save("a.ts", "LLM typed\n")
  await cardNumber(pi, 1)
  expect([project.jobs(), sandbox.read(`${sandbox.root}/runs`)]).toEqual([["typed"], "ran\n"])
})

test("a typed marker runs though git stash create stores it in the quiet time", async ({ createSandbox }) => {
  const project = await markerProject(await createSandbox({ script: obliging }), {}, { debounceMs: 3000 })
  const pi = await project.start()
  const path = project.save("a.ts", "LLM typed\n")
  // A file's times move in ticks of some milliseconds.
  await pi.waitFor(() => Date.now() > statSync(path).mtimeMs + 20)
  expect(await project.git("stash", "create")).toMatch(/^[0-9a-f]{40}/)
  await cardNumber(pi, 1)
  expect(project.jobs()).toEqual(["typed"])
})
