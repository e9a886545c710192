// The one budget and the limits of a run, in real Pi with real workers.
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest, test } from "../support/fixture.ts"
import { call } from "../support/model.ts"
import type { Pi } from "../support/rpc.ts"
import { startTui } from "../support/tmux.ts"
import { cardNumber, markerProject, replace } from "./markers-rig.ts"
import { endings, extend, isCleared, never, plan, wakeups } from "./support.ts"

const work = (costUsd: number) => ({ ...call("read", { path: "AGENTS.md" }), costUsd })

const spent = async (pi: Pi) => /\$([\d.]+) of/.exec((await pi.prompt("/wakeup")).join())![1]

const usage = (usd: number) =>
  JSON.stringify({
    input: 1,
    output: 1,
    cacheRead: 0,
    cacheWrite: 0,
    totalTokens: 2,
    cost: { input: 0, output: usd, cacheRead: 0, cacheWrite: 0, total: usd },
  })

const LANES = ["", "--background "]

test("a wake-up in the chat, one in the background and a marker stop at one limit, and go on after resume", async ({
  sandbox,
}) => {
  const { promise: allBegun, resolve } = Promise.withResolvers<void>()
  const { requests } = sandbox.model
  sandbox.model.script = async (request) => {
    if (requests.length === 3) resolve()
    await allBegun
    return request.messages.length === 1 && request.last.text.includes("as a marker")
      ? { ...replace(request), costUsd: 1 }
      : work(1)
  }
  const project = await markerProject(sandbox)
  const pi = await project.start()
  project.save("a.ts", "LLM go\n")
  for (const lane of LANES) await pi.prompt(`/wakeup ${lane}now | Work`)
  await expect.poll(() => endings(sandbox)).toEqual(["held", "held", "held"])
  await pi.waitFor(() => pi.statuses.get("llmiterate")?.includes("1 queued · held: maxDailyUsd"))
  expect(requests.length).toBeGreaterThanOrEqual(10)
  expect(requests.length).toBeLessThanOrEqual(12)
  expect([await spent(pi), project.read("a.ts")]).toEqual([`${requests.length}.00`, "LLM go\n"])

  const before = requests.length
  sandbox.model.script = () => "Done."
  await pi.prompt("/wakeup resume")
  await expect.poll(() => endings(sandbox).slice(3)).toEqual(["done", "done", "done"])
  expect(requests.slice(before).map(({ last }) => last.text.includes("This is a retry"))).toEqual([true, true, true])
})

test.for(LANES)("a %srun whose tool reports $6 in each call is held after two", async (lane, { sandbox }) => {
  extend(
    sandbox,
    `pi.registerTool({ name: "dear", label: "dear", description: "Costs", parameters: { type: "object" }, execute: async () => ({ content: [], usage: ${usage(6)} }) })`,
  )
  sandbox.model.script = () => ({ ...call("dear", {}), costUsd: 0 })
  const pi = await sandbox.start()
  await pi.prompt(`/wakeup ${lane}now | Work`)
  await expect.poll(() => endings(sandbox)).toEqual(["held"])
  expect([sandbox.model.requests.length, await spent(pi)]).toEqual([2, "12.00"])
})

test.for(LANES)(
  "a %srun pays for what an extension reports, the turn that it adds, and a compaction",
  async (lane, { createSandbox }) => {
    const sandbox = await createSandbox({ settings: { compaction: { keepRecentTokens: 1 } } })
    extend(
      sandbox,
      `const off = pi.on("agent_end", () => {
      off()
      pi.appendUsage({ kind: "judge", provider: "x", model: "y", usage: ${usage(0.5)} })
      pi.sendUserMessage("One more thing", { deliverAs: "followUp" })
    })`,
    )
    sandbox.model.script = ({ last }) => ({
      text: "Done.",
      costUsd: 1,
      inputTokens: last.text === "One more thing" ? 999_000 : 1,
    })
    const pi = await sandbox.start()
    await pi.prompt(`/wakeup ${lane}now | Work`)
    await pi.waitFor(() => isCleared(sandbox))
    expect(sandbox.model.requests.length).toBeGreaterThan(2)
    expect(await spent(pi)).toBe(`${sandbox.model.requests.length}.50`)
  },
)

test("an extension that starts a turn whenever one ends is metered, and refused until the user types", async ({
  sandbox,
}) => {
  extend(
    sandbox,
    `let left = 15
    pi.on("agent_settled", () => void (left-- > 0 && pi.sendUserMessage("Again")))`,
  )
  sandbox.model.script = () => ({ text: "Done.", costUsd: 4 })
  const pi = await sandbox.start()
  await pi.prompt("/wakeup now | Work")
  await pi.waitFor(() => pi.eventsOf("agent_settled").length === 16)
  await pi.waitFor(() => /#0 had answered, but what followed was cut off: .*maxDailyUsd/.test(pi.notices.join()))
  expect([sandbox.model.requests.length, endings(sandbox)]).toEqual([3, ["done"]])
  expect(pi.notices.filter((notice) => notice.includes("no extension may start a turn"))).toHaveLength(1)
  await pi.prompt("I am back")
  expect([sandbox.model.requests.length, await spent(pi)]).toEqual([4, "12.00"])
})

posixTest("after a stop, the user's command still starts another extension's turn", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ settings: { wakeup: { maxRunRequests: 1 } } })
  extend(sandbox, `pi.registerCommand("review", { handler: async () => pi.sendUserMessage("Review it") })`)
  sandbox.model.script = ({ last }) => (last.text === "Review it" ? "Reviewed." : work(0))
  const tui = await startTui(sandbox)
  await tui.submit("/wakeup now | Work")
  await tui.waitForText("maxRunRequests")
  await tui.submit("/review")
  expect(await tui.waitForText("Reviewed.")).not.toContain("no extension may")
})

test("a turn that the user joins is neither counted nor stopped", async ({ createSandbox }) => {
  const joined = Promise.withResolvers<void>()
  const sandbox = await createSandbox({ settings: { wakeup: { maxDailyUsd: 1, maxRunRequests: 1 } } })
  const { requests } = sandbox.model
  sandbox.model.script = () => joined.promise.then(() => (requests.length < 5 ? work(2) : "Done."))
  const pi = await sandbox.start()
  await pi.prompt("/wakeup now | Look")
  await pi.waitFor(() => requests.length === 1)
  await pi.send({ type: "steer", message: "Do something else" })
  joined.resolve()
  await pi.waitFor(() => pi.eventsOf("agent_settled").length === 1 && isCleared(sandbox))
  expect([requests.length, await spent(pi)]).toEqual([5, "2.00"])
})

test("a worker's cost joins Pi's totals during a turn in the chat, and is counted once", async ({ sandbox }) => {
  sandbox.model.script = async ({ last }) => {
    if (last.text.includes("Chat")) await expect.poll(() => endings(sandbox)).toEqual(["done"])
    return { text: "Done.", costUsd: 2 }
  }
  const pi = await sandbox.start()
  await pi.prompt("/wakeup now | Chat")
  await pi.prompt("/wakeup --background now | Worker")
  await pi.waitFor(() => isCleared(sandbox))
  expect([await spent(pi), (await pi.send({ type: "get_session_stats" })).cost]).toEqual(["4.00", 4])
})

test.for(LANES)("a %srun that hangs is stopped at maxRunMinutes", async (lane, { createSandbox }) => {
  const sandbox = await createSandbox({ settings: { wakeup: { maxRunMinutes: "0.04" } } })
  sandbox.model.script = ({ last }) => (last.text.includes("Next") ? "Done." : never())
  const pi = await sandbox.start()
  for (const action of ["Loop", "Next"]) await pi.prompt(`/wakeup ${lane}now | ${action}`)
  await expect.poll(() => endings(sandbox)).toEqual(["stopped", "done"])
  expect(plan(sandbox)).toMatch(/paused: .*maxRunMinutes is 0.04/)
})

test("a routine that a wake-up writes into the plan counts against maxUnattendedRuns", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ settings: { wakeup: { maxUnattendedRuns: 1 } } })
  const edits = [{ oldText: "\n0. [~]", newText: "\n9. [ ] 2020-01-01T00:00:00Z | Mine\n   - every: 1d\n0. [~]" }]
  sandbox.model.script = ({ last }) =>
    last.role === "tool" ? "Done." : call("edit", { path: sandbox.planPath, edits })
  const pi = await sandbox.start()
  await pi.prompt("/wakeup now | First")
  await pi.waitFor(
    () => pi.statuses.get("wakeup") === "wakeup held: maxUnattendedRuns" && endings(sandbox).length === 2,
  )
  expect(wakeups(sandbox)).toHaveLength(2)
})

test("PI_ROUSE_LOG has the steps of a run as spans, and none of its words", async ({ sandbox }) => {
  const log = join(sandbox.root, "rouse.log")
  const pi = await sandbox.start({ env: { PI_ROUSE_LOG: log } })
  await pi.prompt("/wakeup --background now | Hush")
  await cardNumber(pi, 1)
  await pi.quit()
  expect(sandbox.read(log)).toMatch(
    /Runner\.run > Runner\.begin > Wakeups\.change[^]*Worker\.start[^]*Runner\.end .*ending=done/,
  )
  expect(sandbox.read(log)).not.toContain("Hush")

  const second = await sandbox.start({ env: { PI_ROUSE_LOG: join(sandbox.root, "no", "such") } })
  await second.waitFor(() => second.notices.join().includes("Cannot write PI_ROUSE_LOG: ENOENT"))
})
