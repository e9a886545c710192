// A Pi with 0.1.0 that was left open beside one with this version.
import { expect } from "vitest"
import { posixTest as test } from "../support/fixture.ts"
import { buildRelease } from "../support/install.ts"
import { CHECKOUT } from "../support/pi.ts"
import { cardNumber, markerProject, obliging, watching } from "./markers-rig.ts"
import { isCleared, isOwner, never, wakeups } from "./support.ts"

const RELEASE_0_1_0 = "b8e3730"

test.for(["old", "new"])("nothing is delivered twice when the %s Pi opened first", async (first, { createSandbox }) => {
  const sandbox = await createSandbox({ loadPackage: false })
  sandbox.model.script = (request) => (request.messages[0]!.text.includes("as a marker") ? obliging(request) : "OK")
  const packages = [await buildRelease(sandbox, RELEASE_0_1_0), CHECKOUT]
  if (first === "new") packages.reverse()
  const project = await markerProject(sandbox)
  const owner = await watching(await sandbox.start({ extensions: [packages[0]!] }))
  await owner.waitFor(() => isOwner(owner))
  const second = await sandbox.start({ extensions: [packages[1]!] })
  await second.waitFor(() => second.statuses.get("llmiterate")?.includes(`standby · pid ${owner.pid}`))

  const actions = ["a", "b", "c", "d", "e", "f", "g", "h"]
  await Promise.all(
    actions.map((action, n) =>
      (n % 2 ? owner : second).prompt(`/wakeup ${n % 4 < 2 ? "--background " : ""}1s | ${action}`),
    ),
  )
  const buffer = sandbox.read(sandbox.planPath)
  project.save("a.ts", "LLM one\n")
  await owner.waitFor(() => isCleared(sandbox) && project.read("a.ts").includes("did(one)"))
  sandbox.write(sandbox.planPath, buffer)
  await owner.waitFor(() => isCleared(sandbox))
  const sent = () =>
    wakeups(sandbox).map(({ last }) => last.text.split("\n")[1] + (last.text.includes("is a retry") ? " again" : ""))
  expect(sent().sort()).toEqual(actions)

  // The other version takes over a claim and the markers, and only once their Pi has died.
  const script = sandbox.model.script
  sandbox.model.script = never
  await owner.prompt("/wakeup now | slow")
  await owner.waitFor(() => sent().includes("slow"))
  expect((await second.prompt("/wakeup check")).join()).toContain(`running in pid ${owner.pid}`)
  sandbox.model.script = script
  owner.kill()
  await watching(second)
  await second.waitFor(() => isCleared(sandbox))
  project.save("a.ts", "LLM two\n")
  await cardNumber(second, 3)
  expect(sent().slice(actions.length)).toEqual(["slow", "slow again"])
  const markers = sandbox.model.requests.filter(({ last }) => last.text.includes("as a marker"))
  expect(markers).toHaveLength(2)
})
