// What a worker or git prints as it fails is for the user's screen, and no event holds it.
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import type { Sandbox } from "../support/pi.ts"
import { Repo } from "./repo-rig.ts"
import { extend, plan } from "./support.ts"

const SECRET = "postgres://app:secret@db"

/** Runs the last try of a one-off, which fails and pauses it. */
const expectOnlyOnScreen = async (sandbox: Sandbox, repo: Repo, fault: string) => {
  sandbox.configure({ wakeup: { notifyCommand: "cat >> ~/events" } })
  await repo.wakeup("--background now | Work")
  sandbox.write(sandbox.planPath, plan(sandbox).replace(/ +- id: .*\n/, "$&   - retry: 2, next 2020-01-01T00:00:00Z\n"))
  expect(await repo.runDue()).toContain(SECRET)
  const lines = sandbox.read(join(sandbox.home, "events")).trim().split("\n")
  const events: Array<{ type: string; text: string }> = lines.map((line) => JSON.parse(line))
  expect(events.map(({ type }) => type).toSorted()).toEqual(["ended", "paused"])
  for (const { text } of events) {
    expect(text).toContain(fault)
    expect(text).not.toContain("secret")
  }
}

test("a worker's standard error is in no event", async ({ sandbox }) => {
  extend(sandbox, `if (process.argv.includes("rpc")) { console.error("no route\\nto ${SECRET}"); process.exit(1) }`)
  await expectOnlyOnScreen(sandbox, await Repo.create(sandbox), "it exited with code 1")
})

test("nor is that of git, whose filters may print anything", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { ".gitattributes": "*.env filter=vault", "app.env": "A=1" })
  await repo.sh(`git config filter.vault.smudge 'echo ${SECRET} >&2; false'`)
  await repo.sh("git config filter.vault.clean cat && git config filter.vault.required true")
  await expectOnlyOnScreen(sandbox, repo, "No copy of")
})
