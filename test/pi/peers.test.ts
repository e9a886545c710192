// Several real Pis on one agent folder.
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest, test } from "../support/fixture.ts"
import type { Sandbox, StartOptions } from "../support/pi.ts"
import { planOf } from "../wakeups/support.ts"
import { endings, extend, isCleared, isOwner, never, plan, received, scheduleCall, wakeups } from "./support.ts"

const OVERDUE = planOf(1, "0. [ ] 2020-01-01T00:00:00Z | Typed by hand")

/** Returns once the others can see it. */
const startPeer = async (sandbox: Sandbox, options: StartOptions = {}) => {
  const pi = await sandbox.start(options)
  await pi.prompt("/wakeup check")
  return pi
}

test("three Pis add ten entries each at once, and all 30 are there", async ({ sandbox }) => {
  sandbox.model.script = ({ last }) =>
    last.role === "tool"
      ? "OK"
      : { calls: Array.from({ length: 10 }, (_, n) => scheduleCall(`1h | ${last.text} job ${n}`).calls![0]!) }
  const pis = await Promise.all(Array.from({ length: 3 }, () => sandbox.start()))
  await Promise.all(pis.map((pi) => pi.prompt(`Pi ${pi.pid}`)))
  const entries = [...plan(sandbox).matchAll(/^(\d+)\. \[ \] \S+ \| (.*)$/gm)]
  expect(entries.map(([, index]) => Number(index))).toEqual(Array.from({ length: 30 }, (_, n) => n))
  expect(new Set(entries.map(([, , action]) => action)).size).toBe(30)
})

test("after kill -9 of the owner, another takes over and retries the turn, saying so", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: ({ last }) => (last.text.includes("retry") ? "OK" : never()) })
  const [owner, next] = [await startPeer(sandbox), await startPeer(sandbox)]
  sandbox.write(sandbox.planPath, OVERDUE)
  await owner.waitFor(() => wakeups(sandbox).length === 1)
  owner.kill()
  await next.waitFor(() => isCleared(sandbox) && isOwner(next))
  expect(received(next)).toEqual([expect.stringContaining("an earlier try was cut off, and may have done part of it")])
  await next.quit()
  await startPeer(sandbox)
  expect(endings(sandbox)).toEqual(["died", "done"])
})

posixTest("/wakeup-start takes over from a suspended owner, which delivers nothing on waking", async ({ sandbox }) => {
  const [owner, next] = [await startPeer(sandbox), await startPeer(sandbox)]
  await owner.waitFor(() => isOwner(owner))
  owner.kill("SIGSTOP")
  next.answer = () => true
  expect(await next.prompt("/wakeup-start")).toEqual(["This Pi now owns delivery."])
  sandbox.write(sandbox.planPath, OVERDUE)
  await next.waitFor(() => isCleared(sandbox))
  owner.kill("SIGCONT")
  await owner.waitFor(() => !isOwner(owner))
  expect([received(owner).length, received(next).length]).toEqual([0, 1])
})

test("an RPC Pi that another Pi started delivers only its own entries", async ({ sandbox }) => {
  extend(sandbox, `pi.registerCommand("env", { handler: (_, ctx) => ctx.ui.notify(process.env.PI_ROUSE_PARENT) })`)
  const parent = await startPeer(sandbox)
  const [inherited] = await parent.prompt("/env")
  await parent.quit()
  sandbox.write(sandbox.planPath, OVERDUE)
  const child = await startPeer(sandbox, { env: { PI_ROUSE_PARENT: inherited } })
  await child.prompt("/wakeup now | Its own")
  await child.waitFor(() => plan(sandbox).includes("1. [x]"))
  expect([received(child).length, isOwner(child)]).toEqual([1, false])
})

test("a subagent in the same process schedules with no session of its own, and takes nothing over", async ({
  sandbox,
}) => {
  sandbox.write(
    join(sandbox.agentDir, "extensions", "subagent.ts"),
    `import { createAgentSession, SessionManager } from "@earendil-works/pi-coding-agent"
    export default (pi) => pi.registerCommand("delegate", {
      handler: async (task, ctx) => {
        const { session } = await createAgentSession({ cwd: ctx.cwd, sessionManager: SessionManager.inMemory() })
        await session.prompt(task)
        session.dispose()
      },
    })`,
  )
  sandbox.model.script = ({ last }) => (last.text === "Book it" ? scheduleCall("now | From the subagent") : "OK")
  const pi = await startPeer(sandbox)
  await pi.prompt("/delegate Book it")
  await pi.waitFor(() => isCleared(sandbox))
  expect([received(pi), isOwner(pi), await pi.quit()]).toEqual([
    [expect.stringContaining("From the subagent")],
    true,
    0,
  ])
})
