// Quiet runs and loops in real Pi, and the conversation as each provider's adapter sends it afterwards.
import { expect } from "vitest"
import { posixTest, test } from "../support/fixture.ts"
import { startTui } from "../support/tmux.ts"
import { REPLIES, serveProvider } from "./provider-rig.ts"
import { endings, extend, records } from "./support.ts"

test.for(Object.entries(REPLIES))(
  "quiet runs leave a whole conversation for %s",
  async ([api, reply], { createSandbox }) => {
    const sandbox = await createSandbox({ settings: { compaction: { keepRecentTokens: 1 } } })
    extend(
      sandbox,
      `pi.registerCommand("back", { handler: (_, ctx) => {
      const read = ctx.sessionManager.getEntries().findLast((entry) => entry.message?.role === "toolResult")
      return ctx.navigateTree(read.id, { summarize: false })
    } })`,
    )
    const script: Array<string> = []
    const requests = await serveProvider(sandbox, api, () => ({
      status: 200,
      body: script.shift() ?? reply.text("Hello"),
    }))
    let pi = await sandbox.start()
    const quietRun = async () => {
      const before = endings(sandbox).length
      script.push(reply.call("read", { path: "AGENTS.md" }), reply.text("NO_REPLY"))
      await pi.prompt("/wakeup run 0")
      await pi.waitFor(() => endings(sandbox).length > before)
    }
    /** The conversation that the next message sends. Anthropic's adapter marks its end for the cache. */
    const say = async (text: string) => {
      await pi.prompt(text)
      const { input, messages, contents } = JSON.parse(requests.at(-1)!)
      return JSON.stringify(input ?? messages ?? contents, (key, value) =>
        key === "cache_control"
          ? undefined
          : key === "content" && typeof value === "string"
            ? [{ type: "text", text: value }]
            : value,
      )
    }
    const traces = /Wakeup!|NO_REPLY|AGENTS.md"|function_call|tool_use|tool_result|functionCall|functionResponse/
    await pi.prompt("/wakeup every day 9:00 | Look")
    const before = await say("One")
    await quietRun()
    await quietRun()
    const after = await say("Two")
    expect([after.startsWith(before.slice(0, -1)), traces.test(after)]).toEqual([true, false])
    expect(records(sandbox, "ended")).toMatchObject([{ quiet: true }, { quiet: true }])

    await quietRun()
    await pi.quit()
    pi = await sandbox.start({ args: ["--continue"] })
    const resumed = await say("Three")
    expect([resumed.startsWith(after.slice(0, -1)), traces.test(resumed)]).toEqual([true, false])

    await quietRun()
    await pi.send({ type: "compact" })
    expect(requests.at(-1)).not.toContain("Wakeup!")
    expect(await say("Four")).not.toMatch(traces)

    // Going back into a quiet run brings all of it back up to there, so that its call has its result.
    await pi.prompt("/back")
    expect(
      (await say("Five")).match(
        /"(function_call|tool_use|functionCall|function_call_output|tool_result|functionResponse)"/g,
      ),
    ).toHaveLength(2)
  },
)

posixTest("the card of a quiet run collapses, also after a restart", async ({ sandbox }) => {
  sandbox.model.script = () => "NO_REPLY"
  const tui = await startTui(sandbox, { width: 40 })
  await tui.submit("/wakeup every 1h from now | Look at the logs")
  expect(await tui.waitForText("#0 · quiet · Look")).not.toContain("Run 1")
  await tui.close()
  await (await startTui(sandbox, { args: ["--continue"] })).waitForText("#0 · quiet · Look at the logs")
})
