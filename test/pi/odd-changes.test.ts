// Changes that real git makes hard to store, or to put on a branch.
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { call } from "../support/model.ts"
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

test("a private file stays private through keep and undo", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox)
  await repo.sh("umask 077; echo one > moved; echo two > gone")
  await repo.job(["mv moved renamed; rm gone; echo plain > plain; umask 077; echo three > key"])
  await repo.wakeup("keep 0")
  expect(await repo.sh("stat -c %a renamed key plain")).toBe("600\n600\n644\n")
  await repo.wakeup("undo 0")
  expect(await repo.sh("stat -c %a moved gone")).toBe("600\n600\n")
})

test("a private file that a command deleted in the checkout comes back private", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { config: "key=\n" })
  await repo.sh("umask 077; echo secret > notes; echo key=secret > config; chmod 640 config")
  await repo.job(["rm notes config"], "--here")
  const pi = await sandbox.start({ cwd: repo.cwd })
  pi.answer = (dialog) => (dialog.method === "select" ? dialog.options.find((one) => one !== "No") : true)
  await pi.prompt("/wakeup undo 0")
  expect(await repo.sh("stat -c %a notes config")).toBe("600\n640\n")
})

test("a job that fails as it starts leaves no ignored file of a proposal to the next", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { ".gitignore": "*.env\n" })
  await repo.job([call("write", { path: "job.env", content: "key=job\n" })])
  await repo.sh("mkdir empty")
  await sandbox.print("/wakeup --background --after #0 now | Task", { cwd: `${repo.cwd}/empty` })
  expect(await repo.runDue()).toContain("that folder is not on main")
  await repo.wakeup("cancel 1")
  await repo.job(["ls"])
  expect(repo.results()).toEqual(["AGENTS.md"])
})
