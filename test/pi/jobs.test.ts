// A background job in real Pi, across all that can cut it off.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { posixTest, test } from "../support/fixture.ts"
import { call, type ModelRequest, type Reply } from "../support/model.ts"
import type { Sandbox } from "../support/pi.ts"
import { startTui } from "../support/tmux.ts"
import { waitFor } from "../support/wait.ts"
import { cardNumber, cardsOf } from "./markers-rig.ts"
import { endings, isCleared, lastConversation, never, plan } from "./support.ts"

const limit = (seconds: number): Reply => ({ status: 429, headers: { "retry-after": String(seconds) } })
const filesDone = ({ messages }: ModelRequest) => messages.filter(({ role }) => role === "tool").length
const prompts = ({ messages }: ModelRequest) => messages.filter(({ role }) => role === "user").map(({ text }) => text)

/** Writes one file in each turn. It knows how far it has got only from its conversation. */
const auditing = (count: number, costUsd: number) => (request: ModelRequest) =>
  filesDone(request) < count
    ? { ...call("write", { path: `audit/${filesDone(request)}.md`, content: "Fine\n" }), costUsd }
    : { text: `All ${count} are fine.`, costUsd }

const events = (sandbox: Sandbox) =>
  sandbox
    .read(join(sandbox.home, "events"))
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line))

posixTest(
  "a job that a brake, a usage limit, a quit and a kill cut off goes on in one conversation, and is one card",
  async ({ sandbox }) => {
    sandbox.configure({
      wakeup: { maxDailyUsd: 3, notifyCommand: `{ cat; echo; } >> ${join(sandbox.home, "events")}` },
    })
    const mishaps = new Map<number, () => Reply | Promise<never>>([
      [4, () => limit(2)],
      [5, never],
      [6, never],
    ])
    sandbox.model.script = (request) => {
      const mishap = mishaps.get(filesDone(request))
      mishaps.delete(filesDone(request))
      return mishap?.() ?? auditing(8, filesDone(request) < 3 ? 1 : 0.1)(request)
    }

    const tui = await startTui(sandbox)
    await tui.submit("/wakeup --background now | Audit every file")
    await tui.waitForText("held: maxDailyUsd")
    await tui.submit("/wakeup resume")
    await waitFor(() => !mishaps.has(5))
    await tui.press("C-d")
    await tui.waitForText("The next Pi goes on with it")
    expect(plan(sandbox)).not.toContain("paused")

    const killed = await sandbox.start()
    await killed.waitFor(() => !mishaps.has(6))
    expect(await cardsOf(killed)).toEqual([])
    killed.kill()
    await killed.exited

    const last = await sandbox.start()
    const card = await cardNumber(last, 1)
    await last.waitFor(() => isCleared(sandbox) && events(sandbox).some(({ type }) => type === "ended"))
    expect(endings(sandbox)).toEqual(["held", "delayed", "interrupted", "died", "done"])
    expect(prompts(sandbox.model.requests.at(-1)!).map((text) => /cut off by ([\w ]+)/.exec(text)?.[1])).toEqual([
      undefined,
      "a brake on spending",
      "a usage limit",
      "a quit of its Pi",
      "a kill of its Pi",
    ])
    // Eight files, the answer, and the three requests that got no response.
    expect(sandbox.model.requests).toHaveLength(12)
    expect([card.text, await cardsOf(last)]).toEqual(["All 8 are fine.", [card]])
    expect(card.facts.join()).toMatch(/audit\/0\.md.*\$3\.60/)
    const { runs } = JSON.parse((await last.prompt("/wakeup inbox --json")).join())
    expect(runs).toMatchObject([{ index: 0, ending: "done", usd: expect.closeTo(3.6), files: { length: 8 } }])
    expect(events(sandbox).filter(({ type }) => type === "ended")).toHaveLength(1)
  },
)

test("the prompts of tries that an outage left unanswered do not pile up in the conversation", async ({ sandbox }) => {
  const { requests } = sandbox.model
  sandbox.model.script = (request) => ([2, 3, 4].includes(requests.length) ? limit(600) : auditing(2, 0)(request))
  const pi = await sandbox.start()
  await pi.prompt("/wakeup --background now | Audit")
  for (const tries of [1, 2, 3]) {
    await pi.waitFor(() => endings(sandbox).length === tries && !plan(sandbox).includes("[~]"))
    await pi.prompt("/wakeup run 0")
  }
  await pi.waitFor(() => isCleared(sandbox))
  const roles = requests.at(-1)!.messages.map(({ role }) => role)
  expect(roles.join(" ")).toBe("user assistant tool user assistant tool")
})

test("a try whose only tool call failed has got further, and an outage after it uses nothing up", async ({
  sandbox,
}) => {
  sandbox.model.script = ({ last }) => (last.role === "tool" ? limit(600) : call("bash", { command: "exit 1" }))
  const pi = await sandbox.start()
  await pi.prompt("/wakeup --background now | Commit")
  expect(await pi.waitFor(() => /retry: \d/.exec(plan(sandbox))?.[0])).toBe("retry: 0")
})

test("a reply that breaks off halfway counts as a try", async ({ createSandbox }) => {
  const sandbox = await createSandbox({ script: () => ({ text: "Long. ".repeat(3500), isDropped: true }) })
  const pi = await sandbox.start()
  await pi.prompt("/wakeup --background now | Report")
  await pi.waitFor(() => endings(sandbox).length === 1)
  await pi.waitFor(() => /retry: 1,/.test(plan(sandbox)))
  expect(endings(sandbox)).toEqual(["delayed"])
})

test.for([
  ["is damaged", (file: string) => writeFileSync(file, "\0\0\0")],
  ["ends in half a line", (file: string, text: string) => writeFileSync(file, text.slice(0, -40))],
] as const)("a job whose conversation %s still ends well", async ([, damage], { sandbox }) => {
  sandbox.model.script = (request) => (filesDone(request) === 2 ? never() : auditing(3, 0)(request))
  const first = await sandbox.start()
  await first.prompt("/wakeup --background now | Audit")
  await first.waitFor(() => sandbox.model.requests.length === 3)
  await first.quit()
  damage(lastConversation(sandbox), sandbox.read(lastConversation(sandbox)))

  sandbox.model.script = auditing(3, 0)
  const pi = await sandbox.start()
  expect(await cardNumber(pi, 1)).toMatchObject({ tone: "success", text: "All 3 are fine." })
  expect(prompts(sandbox.model.requests.at(-1)!).at(-1)).toContain("This is a retry")
})
