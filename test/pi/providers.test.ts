// Each provider's way of naming a usage limit's reset, through Pi's own adapter for it, against a mock on loopback.
import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { join } from "node:path"
import { expect } from "vitest"
import { test } from "../support/fixture.ts"
import { endings, records } from "./support.ts"

const WAIT_S = 3 * 3600

interface Refusal {
  readonly status?: number
  readonly headers?: Record<string, string | number>
  readonly body: object | string
}

interface Form {
  readonly name: string
  readonly api: string
  readonly refuse: (resetS: number) => Refusal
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
    name: "Codex over HTTP",
    api: "openai-codex-responses",
    refuse: (resetS) => ({ headers: { "x-codex-primary-reset-at": resetS }, body: codexError(resetS) }),
  },
  {
    name: "Codex in the stream",
    api: "openai-codex-responses",
    refuse: (resetS) => ({
      status: 200,
      body: `data: ${JSON.stringify({ type: "error", ...codexError(resetS) })}\n\n`,
    }),
  },
  {
    name: "Anthropic by key",
    api: "anthropic-messages",
    refuse: () => ({ headers: { "retry-after": WAIT_S }, body: SLOW_DOWN }),
  },
  {
    name: "Anthropic on a plan",
    api: "anthropic-messages",
    refuse: (resetS) => ({ headers: { "anthropic-ratelimit-unified-reset": resetS }, body: SLOW_DOWN }),
  },
  {
    name: "Gemini by key",
    api: "google-generative-ai",
    refuse: () => ({
      body: {
        error: { code: 429, message: "Spent", status: "RESOURCE_EXHAUSTED", details: [{ retryDelay: `${WAIT_S}s` }] },
      },
    }),
  },
  {
    name: "Google AI Ultra",
    api: "google-interactions",
    refuse: () => ({ headers: { "retry-after": WAIT_S }, body: { error: { message: "You reached today's limit." } } }),
  },
  {
    name: "Copilot, in seconds",
    api: "openai-completions",
    refuse: () => ({ headers: { "Retry-After": WAIT_S }, body: SLOW_DOWN }),
  },
  {
    name: "OpenAI, with a date",
    api: "openai-responses",
    refuse: (resetS) => ({ headers: { "retry-after": new Date(resetS * 1000).toUTCString() }, body: SLOW_DOWN }),
  },
  {
    name: "OpenRouter",
    api: "openai-completions",
    refuse: (resetS) => ({
      body: {
        error: {
          code: 429,
          message: "free-models-per-day",
          metadata: { headers: { "X-RateLimit-Reset": `${resetS * 1000}` } },
        },
      },
    }),
  },
]

/** The Codex adapter reads an account out of its key. */
const KEY = `a.${btoa(JSON.stringify({ "https://api.openai.com/auth": { chatgpt_account_id: "test" } }))}.b`

const cases = FORMS.flatMap((form) => ["the chat", "a worker"].map((lane) => ({ ...form, lane })))

test.for(cases)("$name, in $lane", async ({ api, refuse, lane }, { sandbox }) => {
  const resets: Array<number> = []
  const server = createServer((request, response) => {
    resets.push(Math.floor(Date.now() / 1000) + WAIT_S)
    const { status = 429, headers, body } = refuse(resets.at(-1)!)
    const isStream = typeof body === "string"
    response.writeHead(status, { "content-type": isStream ? "text/event-stream" : "application/json", ...headers })
    request.resume().on("end", () => response.end(isStream ? body : JSON.stringify(body)))
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  sandbox.defer(async () => server.close().closeAllConnections())
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  const limited = { api, baseUrl, apiKey: KEY, authHeader: true, models: [{ id: "big" }] }
  sandbox.write(join(sandbox.agentDir, "models.json"), JSON.stringify({ providers: { limited } }))
  sandbox.configure({ defaultProvider: "limited", defaultModel: "big", transport: "sse" })

  const pi = await sandbox.start()
  await pi.prompt(`/wakeup ${lane === "a worker" ? "--background " : ""}now | Work`)
  await pi.waitFor(() => endings(sandbox).length > 0)
  const [failure] = records(sandbox, "unavailable")
  expect(Math.abs(failure?.resetMs - resets[0]! * 1000), JSON.stringify(records(sandbox, "ended"))).toBeLessThan(5000)
  await pi.waitFor(() => /waits: usage limit \[0(3:00|2:59):/.test(pi.statuses.get("wakeup") ?? ""))
  expect([endings(sandbox), resets.length]).toEqual([["delayed"], 1])
})
