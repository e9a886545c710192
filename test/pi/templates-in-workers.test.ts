// A template or a skill that the user's Pi has is found by a worker too, also one that git does not have.
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { Repo } from "./repo-rig.ts"
import { endings, plan } from "./support.ts"

const SKILL = "---\nname: audit\ndescription: Audits\n---\n\nAudit closely\n"

test.for([
  ["template that git ignores", ".pi/", "now", "/review src", "Review src closely"],
  ["skill that git ignores", ".pi/", "now", "/skill:audit", "Audit closely"],
  ["repeat's template that is not committed", "none", "every 1h from now", "/review src", "Review src closely"],
])("a %s is expanded", async ([, ignored, when, action, text], { sandbox }) => {
  sandbox.configure({ defaultProjectTrust: "always" })
  const repo = await Repo.create(sandbox, { ".gitignore": ignored! })
  repo.write(".pi/prompts/review.md", "Review $1 closely")
  repo.write(".pi/skills/audit/SKILL.md", SKILL)
  expect(await repo.wakeup(`--background ${when} | ${action}`)).toContain("is expanded when it fires")
  expect(await repo.runDue()).not.toContain("has gone")
  expect(repo.prompt()).toContain(text)
})

test("a template that Pi was given by a flag is expanded", async ({ sandbox }) => {
  const path = sandbox.write("elsewhere/review.md", "Review $1 closely")
  const repo = await Repo.create(sandbox)
  const pi = await sandbox.start({ cwd: repo.cwd, args: ["--prompt-template", path] })
  await pi.prompt("/wakeup --background now | /review src")
  await pi.waitFor(() => endings(sandbox).includes("done") || plan(sandbox).includes("paused"))
  expect(plan(sandbox)).not.toContain("has gone")
  expect(repo.prompt()).toContain("Review src closely")
})
