// Changes that real git makes hard to store, or to put on a branch.
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { Repo } from "./repo-rig.ts"

test("a change of mode alone goes on a branch, though the user has uncommitted work in that file", async ({
  sandbox,
}) => {
  const repo = await Repo.create(sandbox, { "run.sh": "one\n" })
  await repo.sh("echo mine >> run.sh")
  await repo.job(["chmod +x run.sh"])
  expect(await repo.wakeup("keep 0 --branch mode")).toContain("Kept #0 as the branch mode")
  expect(await repo.sh("git ls-tree --format='%(objectmode)' mode run.sh; git show mode:run.sh")).toBe("100755\none\n")
})

test("files that git refuses are set aside, whatever their names, and hold up no other job", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { ".gitattributes": "*.secret filter=crypt\n" })
  await repo.sh("git config filter.crypt.clean false; git config filter.crypt.required true")
  const card = await repo.job(["echo job > workspace-path.secret"])
  const folder = /Its files are in (\S+)/.exec(card)?.[1]
  expect(folder, card).toBeDefined()
  expect(sandbox.read(`${folder}/workspace-path.secret`)).toBe("job\n")
  expect(await repo.job(["echo job > a.txt"])).toContain("Changed a.txt")
})
