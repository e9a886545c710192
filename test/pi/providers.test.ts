// Real Pi hands on the reset of a usage limit from a stream and from a header. adapters.test.ts has each provider's way.
import { expect } from "vitest"
import { test } from "../support/fixture.ts"
import { events, type HttpReply, serveProvider } from "./provider-rig.ts"
import { endings, records } from "./support.ts"

const WAIT_S = 3 * 3600

interface Form {
  readonly name: string
  readonly api: string
  readonly refuse: (resetS: number) => HttpReply
}

const SLOW_DOWN = { error: { type: "rate_limit_error", message: "Slow down" } }
const codexError = (resetS: number) => ({
  error: {
    type: "usage_limit_reached",
    message: "The usage limit has been reached",
    plan_type: "plus",
    resets_at: resetS,
  },
})

const FORMS: ReadonlyArray<Form> = [
  {
    name: "Codex in the stream",
    api: "openai-codex-responses",
    refuse: (resetS) => ({
      status: 200,
      body: events({ type: "error", ...codexError(resetS) }),
    }),
  },
  {
    name: "Anthropic by key",
    api: "anthropic-messages",
    refuse: () => ({ headers: { "retry-after": WAIT_S }, body: SLOW_DOWN }),
  },
]

const cases = FORMS.flatMap((form) => ["the chat", "a worker"].map((lane) => ({ ...form, lane })))

test.for(cases)("$name, in $lane", async ({ api, refuse, lane }, { sandbox }) => {
  const resets: Array<number> = []
  await serveProvider(sandbox, api, () => {
    resets.push(Math.floor(Date.now() / 1000) + WAIT_S)
    return refuse(resets.at(-1)!)
  })

  const pi = await sandbox.start()
  await pi.prompt(`/wakeup ${lane === "a worker" ? "--background " : ""}now | Work`)
  await pi.waitFor(() => endings(sandbox).length > 0)
  const [failure] = records(sandbox, "unavailable")
  expect(Math.abs(failure?.resetMs - resets[0]! * 1000), JSON.stringify(records(sandbox, "ended"))).toBeLessThan(5000)
  await pi.waitFor(() => /waits: usage limit \[0(3:00|2:59):/.test(pi.statuses.get("wakeup") ?? ""))
  expect([endings(sandbox), resets.length]).toEqual([["delayed"], 1])
})
