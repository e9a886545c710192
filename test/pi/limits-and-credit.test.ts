// Replies whose status misleads, in real Pi: a usage limit waits, and a lack of credit fails and holds nothing.
// adapters.test.ts reads every known reply.
import { expect } from "vitest"
import { test } from "../support/fixture.ts"
import { knownReplies } from "./provider-replies.ts"
import { events, serveProvider } from "./provider-rig.ts"
import { endings, records } from "./support.ts"

const IN_CHAT = { lane: "the chat", flag: "" }
const IN_WORKER = { lane: "a worker", flag: "--background " }

/** The reply of that name, with a reset in about three hours if it has one. */
const replyNamed = (name: string) => {
  const nowS = Math.floor(Date.now() / 1000)
  const resetS = nowS - (nowS % 60) + 3 * 3600
  return { ...knownReplies(nowS, resetS).find((reply) => reply.name === name)!, resetMs: resetS * 1000 }
}

test.for([
  { name: "Copilot, a month's quota", ...IN_CHAT },
  { name: "Cerebras, a minute's tokens", ...IN_WORKER },
])("$name waits, in $lane", async ({ name, flag }, { sandbox }) => {
  const { api, is, resetMs } = replyNamed(name)
  const requests = await serveProvider(sandbox, api, () => replyNamed(name))
  const pi = await sandbox.start()
  await pi.prompt(`/wakeup ${flag}now | Work`)
  await pi.waitFor(() => endings(sandbox).length > 0)
  expect([endings(sandbox), requests.length]).toEqual([["delayed"], 1])
  const [failure] = records(sandbox, "unavailable")
  // To within 500 s.
  expect(failure?.resetMs).toEqual(is === "reset" ? expect.closeTo(resetMs, -6) : undefined)
  await pi.waitFor(() => pi.statuses.get("wakeup")?.includes("waits: usage limit"))
})

test.for([
  { name: "OpenAI, no credit", ...IN_CHAT },
  { name: "Anthropic, long context", ...IN_WORKER },
])("$name fails, is told and holds no other job, in $lane", async ({ name, flag }, { sandbox }) => {
  await serveProvider(sandbox, replyNamed(name).api, () => replyNamed(name))
  const pi = await sandbox.start()
  await pi.prompt(`/wakeup ${flag}now | First`)
  await pi.waitFor(() => endings(sandbox).length === 1)
  await pi.prompt(`/wakeup ${flag}now | Second`)
  await pi.waitFor(() => endings(sandbox).length === 2)
  expect(records(sandbox, "ended").map(({ ending, isRefused }) => [ending, isRefused])).toEqual([
    ["failed", undefined],
    ["failed", undefined],
  ])
  expect(records(sandbox, "unavailable")).toEqual([])
  await pi.waitFor(() => pi.notices.some((notice) => /#0 failed.*(insufficient_quota|Extra usage)/.test(notice)))
})

test.for([
  { summary: "is refused too", isSummarized: false },
  { summary: "is written", isSummarized: true },
])(
  "Pi compacts at Cerebras's limit, and the run waits if the summary $summary",
  async ({ isSummarized }, { sandbox }) => {
    const limit = replyNamed("Cerebras, a minute's tokens")
    const choice = { index: 0, delta: { content: "Fine. ".repeat(200) }, finish_reason: "stop" }
    const requests: Array<string> = await serveProvider(sandbox, limit.api, () => {
      const isSummary = requests.at(-1)!.includes("context summarization assistant")
      const answers = requests.length <= 2 || (isSummary && isSummarized)
      return answers ? { status: 200, body: events({ choices: [choice] }) } : limit
    })
    sandbox.configure({ compaction: { keepRecentTokens: 50 } })
    const pi = await sandbox.start()
    await pi.prompt("Hello")
    await pi.prompt("More")
    await pi.prompt("/wakeup now | Work")
    await pi.waitFor(() => endings(sandbox).length > 0)
    const [compaction] = pi.eventsOf("compaction_end")
    expect(compaction).toMatchObject({ reason: "overflow", willRetry: isSummarized })
    expect(endings(sandbox)).toEqual(["delayed"])
    await pi.waitFor(() => pi.statuses.get("wakeup")?.includes("waits: usage limit"))
  },
)
