// A Pi with an earlier release that was left open beside one with this version.
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { buildRelease } from "../support/install.ts"
import { CHECKOUT, type Sandbox } from "../support/pi.ts"
import { markerProject, obliging, watching } from "./markers-rig.ts"
import { isCleared, isOwner, plan, wakeups } from "./support.ts"

const RELEASES = { "0.1.0": "b8e3730", "0.2.0": "f173570" }

const sent = (sandbox: Sandbox) =>
  wakeups(sandbox).map(({ last }) => last.text.split("\n")[1] + (last.text.includes("is a retry") ? " again" : ""))

test.for([
  ["0.1.0", "old"],
  ["0.2.0", "old"],
  ["0.2.0", "new"],
] as const)(
  "beside %s nothing is delivered twice or lost, when the %s Pi opened first",
  async ([release, first], { createSandbox }) => {
    const sandbox = await createSandbox({ loadPackage: false })
    sandbox.model.script = (request) => (request.messages[0]!.text.includes("as a marker") ? obliging(request) : "OK")
    const packages = [await buildRelease(sandbox, RELEASES[release]), CHECKOUT]
    if (first === "new") packages.reverse()
    const project = await markerProject(sandbox)
    const owner = await watching(await sandbox.start({ extensions: [packages[0]!] }))
    await owner.waitFor(() => isOwner(owner))
    const second = await sandbox.start({ extensions: [packages[1]!] })
    await second.waitFor(() => second.statuses.get("llmiterate")?.includes(`standby · pid ${owner.pid}`))
    const [old, current] = first === "old" ? [owner, second] : [second, owner]
    await current.waitFor(() => new RegExp(`pid ${old.pid} runs an older.*Restart it`).test(current.notices.join()))

    const actions = ["a", "b", "c", "d", "e", "f", "g", "h"]
    await Promise.all(
      actions.map((action, n) =>
        (n % 2 ? owner : second).prompt(`/wakeup ${n % 4 < 2 ? "--background " : ""}1s | ${action}`),
      ),
    )
    const buffer = plan(sandbox)
    project.save("a.ts", "LLM one\n")
    await owner.waitFor(() => isCleared(sandbox) && project.read("a.ts").includes("did(one)"))
    sandbox.write(sandbox.planPath, buffer)
    await owner.waitFor(() => isCleared(sandbox))
    expect(sent(sandbox).sort()).toEqual(actions)

    // The other version takes the markers over, and only once their Pi has died.
    owner.kill()
    await watching(second)
    project.save("a.ts", "LLM two\n")
    await second.waitFor(() => project.read("a.ts").includes("did(two)"))
    expect(sandbox.model.requests.filter(({ last }) => last.text.includes("as a marker"))).toHaveLength(2)
  },
)

test.for([
  ["ends", ["slow"]],
  ["is killed", ["slow", "slow again"]],
] as const)(
  "a run that 0.2.0 has under way at the upgrade is left to it, until it %s",
  async ([fate, expected], { createSandbox }) => {
    const sandbox = await createSandbox({ loadPackage: false })
    const answer = Promise.withResolvers<string>()
    sandbox.model.script = () => answer.promise
    const old = await sandbox.start({ extensions: [await buildRelease(sandbox, RELEASES["0.2.0"])] })
    await old.prompt("/wakeup --background now | slow")
    await old.waitFor(() => sent(sandbox).length === 1)

    const current = await sandbox.start({ extensions: [CHECKOUT] })
    expect((await current.prompt("/wakeup check")).join()).toContain(`running in pid ${old.pid}`)
    if (fate === "is killed") old.kill()
    if (fate === "is killed") await old.exited
    answer.resolve("Two tests are slow.")
    await current.waitFor(() => isCleared(sandbox))
    expect(sent(sandbox)).toEqual(expected)
    const { runs } = JSON.parse((await current.prompt("/wakeup inbox --json")).at(-1)!)
    expect(runs).toContainEqual(expect.objectContaining({ ending: "done", text: "Two tests are slow." }))
  },
)
