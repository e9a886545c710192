// Providers' real errors, through pi-ai's adapters in this process, against a mock on loopback.
import * as ai from "@earendil-works/pi-ai/compat"
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent"
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from "vitest"
import { responseEvent } from "../../src/domain/runs/ProviderError.ts"
import { trackReplies } from "../../src/pi/protocol.ts"
import { knownReplies, type KnownReply, type Reading } from "./provider-replies.ts"
import { type HttpReply, KEY, startProvider } from "./provider-rig.ts"

// Codex's adapter works out its wait from the real clock.
const NOW_S = Math.floor(Date.now() / 60_000) * 60
const RESET_S = NOW_S + 3 * 3600

/** With these, Bedrock's client looks for no credentials, and speaks to the mock. */
const ENV = { AWS_BEDROCK_SKIP_AUTH: "1", AWS_BEDROCK_FORCE_HTTP1: "1", AWS_REGION: "us-east-1", NO_PROXY: "*" }

// Bedrock's client would sleep and retry by itself.
beforeAll(() => void vi.stubEnv("AWS_MAX_ATTEMPTS", "1"))
afterAll(() => void vi.unstubAllEnvs())

/** Gives Pi's failed message, and what the extension's hooks have heard beside it. */
const ask = async (api: string, answer: HttpReply) => {
  const { baseUrl, requests, close } = await startProvider(() => answer)
  onTestFinished(close)
  const hooks = new Map<string, (event: object) => void>()
  const lastReply = trackReplies({ on: hooks.set.bind(hooks) } as unknown as ExtensionAPI)
  const model: ai.Model<ai.Api> = {
    id: "big",
    name: "Big",
    api,
    provider: "mock",
    baseUrl,
    reasoning: false,
    input: ["text"],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    contextWindow: 100_000,
    maxTokens: 1000,
  }
  const message = await ai.completeSimple(
    model,
    { messages: [{ role: "user", content: "Work", timestamp: 0 }] },
    {
      apiKey: KEY,
      headers: { authorization: `Bearer ${KEY}` },
      env: ENV,
      transport: "sse",
      maxRetries: 0,
      onResponse: (response) => hooks.get("after_provider_response")!(response),
      onProviderStreamEvent: (data) => hooks.get("provider_stream_event")!({ data }),
    },
  )
  expect(requests, message.errorMessage).toHaveLength(1)
  return { message, reply: lastReply() }
}

const SLOW_DOWN = { error: { type: "rate_limit_error", message: "Slow down" } }
const FREE_MODELS = {
  code: 429,
  message: "free-models-per-day",
  metadata: { headers: { "X-RateLimit-Reset": `${RESET_S * 1000}` } },
}

/** The places for a reset that no known reply uses. */
const OTHER_RESETS: ReadonlyArray<KnownReply> = [
  {
    name: "seconds in a header",
    api: "openai-completions",
    is: "reset",
    headers: { "Retry-After": RESET_S - NOW_S },
    body: SLOW_DOWN,
  },
  {
    name: "a date in a header",
    api: "openai-responses",
    is: "reset",
    headers: { "retry-after": new Date(RESET_S * 1000).toUTCString() },
    body: SLOW_DOWN,
  },
  { name: "OpenRouter's headers in the body", api: "openai-completions", is: "reset", body: { error: FREE_MODELS } },
]

it.for([...knownReplies(NOW_S, RESET_S), ...OTHER_RESETS])("$name: $is", async (known) => {
  const { message, reply } = await ask(known.api, known)
  const nowMs = known.api === "openai-codex-responses" ? Date.now() : NOW_S * 1000
  const { unavailable, isRefused } = responseEvent(message, reply, ai, nowMs)
  const readings: Record<Reading, boolean> = {
    reset: unavailable?.resetMs === RESET_S * 1000,
    limit: unavailable?.isLimit === true && unavailable.resetMs === undefined,
    outage: unavailable?.isLimit === false,
    denied: !unavailable && !isRefused,
    refused: isRefused === true,
  }
  expect(
    Object.entries(readings).filter(([, fits]) => fits),
    message.errorMessage,
  ).toEqual([[known.is, true]])
})

it.for<[string, number, string | undefined]>([
  ["anthropic-messages", 402, "60"],
  ["azure-openai-responses", 402, "60"],
  ["bedrock-converse-stream", 402, "60"],
  ["google-generative-ai", 402, undefined],
  ["google-interactions", 402, "60"],
  ["google-vertex", 402, undefined],
  ["mistral-conversations", 402, "60"],
  ["openai-codex-responses", 402, "60"],
  ["openai-completions", 402, "60"],
  ["openai-responses", 402, "60"],
  ["pi-messages", 402, "60"],
])("of an error, %s hands on the status %s and the retry-after %s", async ([api, status, retryAfter]) => {
  const { reply } = await ask(api, { status: 402, headers: { "Retry-After": 60 }, body: { error: { message: "No" } } })
  expect([reply.status, reply.headers?.["retry-after"]]).toEqual([status, retryAfter])
})
