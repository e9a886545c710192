// Which of a provider's errors pass with time, and when a limit resets. test/pi/providers.test.ts has the real adapters.
import * as known from "@earendil-works/pi-ai"
import { expect, it } from "vitest"
import { type ProviderReply, responseEvent } from "../../src/domain/runs/ProviderError.ts"

const NOW_S = 1_800_000_000

/** `no`, `outage`, `limit`, or the seconds until the reset. */
const judge = (errorMessage: string, reply: ProviderReply = {}) => {
  const { unavailable } = responseEvent(
    { stopReason: "error", content: [], usage: {}, errorMessage },
    reply,
    known,
    NOW_S * 1000,
  )
  if (!unavailable) return "no"
  return unavailable.resetMs ? unavailable.resetMs / 1000 - NOW_S : unavailable.isLimit ? "limit" : "outage"
}

const codex = (primary: number, secondary: number) => ({
  status: 429,
  headers: { "x-codex-primary-reset-at": `${NOW_S + primary}`, "x-codex-secondary-reset-at": `${NOW_S + secondary}` },
})

it.each<[string, ProviderReply, string | number]>([
  ["Connection error.", {}, "outage"],
  ["OAuth refresh failed for anthropic: fetch failed", {}, "outage"],
  ["Something odd", { status: 502 }, "outage"],
  ["Down for a day", { status: 503, headers: { "retry-after": "86400" } }, "outage"],
  ["Something odd", {}, "no"],
  ["Unknown parameter: timeout", { status: 400 }, "no"],
  ["400 Your credit is too low. Go to Billing", {}, "no"],
  ["401 Bad key", {}, "no"],
  ["500 prompt is too long: 300000 tokens", {}, "no"],
  ["429 Request too large for big: Limit 30000, Requested 45000", {}, "no"],
  ["insufficient_quota", {}, "limit"],
  ["Slow down", { status: 429, headers: { "retry-after": "soon" } }, "limit"],
  ["Slow down", { status: 429, headers: { "retry-after": "-5" } }, "limit"],
  ["Slow down", { status: 429, headers: { "retry-after": "1e12" } }, "limit"],
  ["Slow down", { status: 429, headers: { "retry-after": "1.5" } }, 1.5],
  [
    "Slow down",
    { status: 429, headers: { "retry-after": "20", "anthropic-ratelimit-unified-reset": `${NOW_S + 9000}` } },
    20,
  ],
  ["You have hit your ChatGPT usage limit. Try again in ~5000 min.", codex(600, 300_010), 300_010],
  ["You have hit your ChatGPT usage limit. Try again in ~180 min.", {}, 10_830],
  ["You have hit your ChatGPT usage limit.", codex(600, 300_010), "limit"],
  ["429 Monthly Google AI Ultra allowance reached (resets in 12d 4h).", {}, 1_051_200],
])("%s with %j is %s", (message, reply, expected) => {
  expect(judge(message, reply)).toBe(expected)
})
