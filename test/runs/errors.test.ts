// Which of a provider's errors pass with time, and when a limit resets. test/pi/adapters.test.ts has real replies.
import * as known from "@earendil-works/pi-ai"
import { expect, it } from "vitest"
import { type ProviderReply, responseEvent } from "../../src/domain/runs/ProviderError.ts"

const NOW_S = 1_800_000_000

/** `refused`, `denied`, `outage`, `limit`, or the seconds until the reset. */
const judge = (errorMessage: string, reply: ProviderReply = {}) => {
  const { unavailable, isRefused } = responseEvent(
    { stopReason: "error", content: [], usage: {}, errorMessage },
    reply,
    known,
    NOW_S * 1000,
  )
  if (!unavailable) return isRefused ? "refused" : "denied"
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
  ["Something odd", {}, "refused"],
  ["Unknown parameter: timeout", { status: 400 }, "refused"],
  ["400 Your credit is too low. Go to Billing", {}, "denied"],
  ["401 Bad key", {}, "denied"],
  ["500 prompt is too long: 300000 tokens", {}, "refused"],
  ["429 Request too large for big: Limit 30000, Requested 45000", {}, "refused"],
  ["insufficient_quota", {}, "denied"],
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
  // A time counts before a code, a code before words, and words before the status.
  ["429 insufficient_quota", { headers: { "retry-after": "60" } }, 60],
  ["503 Insufficient balance", { headers: { "retry-after": "60" } }, "outage"],
  ["429 insufficient_quota: usage limit", {}, "denied"],
  ["403 RESOURCE_EXHAUSTED: insufficient balance", {}, "limit"],
  ["403 Usage limit", {}, "limit"],
  ["429 Insufficient balance", {}, "denied"],
  ["413 Request too large for big: Limit 6000, Requested 9000", { headers: { "retry-after": "30" } }, "refused"],
  // What could be either waits.
  ["402 Insufficient balance, or a usage limit", {}, "limit"],
  ["429 Too many tokens", {}, "limit"],
  ["429 You exceeded your current quota", {}, "limit"],
  ["400 Too many tokens", {}, "refused"],
  ["Out of budget", {}, "limit"],
  // It is now 2027-01-15 at 08:00 UTC.
  ["400 You will regain access on 2027-01-16 at 00:00 UTC.", {}, 57_600],
  ["400 Usage limits. You will regain access on 2027-01-01 at 00:00 UTC.", {}, "limit"],
  ["429 It resets at 2027-01-15T08:00:01.500Z.", {}, 1.5],
  ["429 It will reset at 01-15 09:00:00 UTC.", {}, 3600],
  ["429 It will reset at 01-15 07:00:00 UTC.", {}, "limit"],
  ["429 It will reset at 13-45 07:00:00 UTC.", {}, "limit"],
  ["429 It will reset at 2027-01-15 19:00:00", {}, "limit"],
])("%s with %j is %s", (message, reply, expected) => {
  expect(judge(message, reply)).toBe(expected)
})

it("a reset that names no year may be in the next", () => {
  const errorMessage = "429 It will reset at 01-02 09:00:00 UTC."
  const message = { stopReason: "error", content: [], usage: {}, errorMessage }
  const { unavailable } = responseEvent(message, {}, known, Date.parse("2026-12-30T00:00Z"))
  expect(unavailable?.resetMs).toBe(Date.parse("2027-01-02T09:00Z"))
})
