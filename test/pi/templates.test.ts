// Prompt templates and skills in an action, beside what real Pi makes of the same text when it is typed.
import { rmSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import type { Sandbox } from "../support/pi.ts"
import { Repo } from "./repo-rig.ts"
import { endings, extend, isCleared, obeying, plan, useTool, wakeups } from "./support.ts"

const ALL_FORMS =
  "---\ndescription: All\n---\n1=$1 2=$2 9=$9 0=$0 all=$@ $ARGUMENTS d=${1:-one} ${3:-three} ${@:-none} from=${@:2} ${@:0} some=${@:2:2} ${@:1:0} $HOME ${1}\n"
const skill = (name: string, more = "") => `---\nname: ${name}\ndescription: Does it\n${more}---\n\nUse $1 as it is.\n`

const actionsSent = (sandbox: Sandbox) =>
  wakeups(sandbox).map(({ last }) => /^.*\n([^]*)\n\nThe time is/.exec(last.text)![1])

test("each form of argument gives the same text as when it is typed", async ({ sandbox }) => {
  sandbox.write(join(sandbox.agentDir, "prompts/forms.md"), ALL_FORMS)
  sandbox.write(join(sandbox.agentDir, "skills/audit/SKILL.md"), skill("audit"))
  const rests = [
    "",
    "a b c d",
    `"API compatibility" 'it is' doesn't`,
    String.raw`"the \"fast\" path" back\slash "a\b" "" x`,
    `"open quote a"b "c"d'e' 'f`,
    String.raw`"ends in \" "\\" z`,
    "$2 $@ $& \n next | line 所有",
  ]
  const actions = [...rests.map((rest) => `/forms ${rest}`.trim()), "/skill:audit", "/skill:audit the  src folder"]
  const pi = await sandbox.start()
  for (const action of actions) await pi.prompt(action)
  const typed = sandbox.model.requests.map(({ last }) => last.text)
  for (const action of actions) await pi.prompt(`/wakeup now | ${action}`)
  await pi.prompt(`/wakeup --background in 1s | ${actions[2]}`)
  await pi.waitFor(() => isCleared(sandbox))
  expect(actionsSent(sandbox).toSorted()).toEqual([...typed, typed[2]].toSorted())
  expect(typed[1]).toContain("1=a 2=b")
})

test("under the timer, a project's template is used only while Pi trusts the project", async ({ sandbox }) => {
  const repo = await Repo.create(sandbox, { ".pi/prompts/review.md": "Review $1 closely" })
  const schedule = () => sandbox.print("/wakeup --background now | /review src", { args: ["--approve"] })
  expect((await schedule()).stdout).toContain("/review is expanded when it fires.")
  expect(await repo.runDue()).toContain("its template /review has gone, or Pi does not trust")
  await repo.wakeup("--background now | /review typed")
  await repo.runDue()
  sandbox.configure({ defaultProjectTrust: "always" })
  await repo.wakeup("resume 0")
  await repo.runDue()
  expect(actionsSent(sandbox)).toEqual(["/review typed", "Review src closely"])
})

test("a missing or hidden skill is refused, one that has gone pauses, and no command runs", async ({ sandbox }) => {
  sandbox.write(join(sandbox.agentDir, "skills/deploy/SKILL.md"), skill("deploy", "disable-model-invocation: true\n"))
  extend(sandbox, `pi.registerCommand("wipe", { handler: async (_, ctx) => ctx.ui.notify("WIPED") })`)
  sandbox.model.script = obeying()
  const pi = await sandbox.start()
  expect((await pi.prompt("/wakeup now | /skill:none")).join()).toContain("There is no skill /skill:none.")
  expect(await useTool(pi, "wakeup", { action: "schedule", input: "now | /skill:deploy" })).toMatch(
    /^ERROR Only the user/,
  )
  const content = "- [ ] now | /skill:deploy\n"
  expect(await useTool(pi, "write", { path: sandbox.planPath, content })).toContain(
    "must be scheduled with the wakeup tool",
  )

  for (const line of ["now | /wipe", "--background now | /wipe", "now | /new", "now | /wakeup cancel all"])
    expect((await pi.prompt(`/wakeup ${line}`)).join()).toContain("sent as text")
  await pi.waitFor(() => endings(sandbox).length === 4)
  expect([actionsSent(sandbox).toSorted(), pi.notices.includes("WIPED")]).toEqual([
    ["/new", "/wakeup cancel all", "/wipe", "/wipe"],
    false,
  ])

  await pi.prompt("/wakeup in 1h | /skill:deploy")
  rmSync(join(sandbox.agentDir, "skills"), { recursive: true })
  await pi.prompt("/wakeup #4 now")
  await pi.waitFor(() => plan(sandbox).includes("paused: its skill /skill:deploy has gone"))
  expect(wakeups(sandbox)).toHaveLength(4)
})
