// Reads from a provider's error reply when its limit resets.
import { DAY_MS, MINUTE_MS, parseDuration, SECOND_MS } from "../Time.ts"

/** The longest allowance that any provider has is a month's. */
const MAX_RESET_MS = 32 * DAY_MS

export interface Clues {
  /** By its name in lower case. */
  readonly header: (name: string) => string | undefined
  /** The first group of a match in the error's text. */
  readonly find: (pattern: RegExp) => string | undefined
  readonly nowMs: number
}

/** A reset that is past or absurd counts as none. */
const isCredible = (atMs: number, nowMs: number): boolean => atMs > nowMs && atMs < nowMs + MAX_RESET_MS

/** The text has the limit that was reached, to the nearest minute. The headers have both limits, to the second. */
const codexReset = ({ header, find, nowMs }: Clues): number => {
  const aboutMs = nowMs + Number(find(/Try again in ~(\d+) min/)) * MINUTE_MS
  const exact = ["primary", "secondary"].map((limit) => Number(header(`x-codex-${limit}-reset-at`)) * SECOND_MS)
  return exact.find((atMs) => Math.abs(atMs - aboutMs) <= MINUTE_MS) ?? aboutMs + MINUTE_MS / 2
}

/** Only a time in UTC is read, since Z.ai's, which names no zone, is not the user's. With no year, it is the next such. */
const datedReset = ({ find, nowMs }: Clues): number => {
  const written = find(/(?:regain access on|resets? at) ((?:\d{4}-)?\d\d-\d\d(?: at | |T)[\d:.]+)(?:Z| UTC)/)
  if (written === undefined) return NaN
  const iso = `${written.replace(/ at | /, "T")}Z`
  if (/^\d{4}/.test(iso)) return Date.parse(iso)
  const thisYear = new Date(nowMs).getUTCFullYear()
  const candidates = [thisYear, thisYear + 1].map((year) => Date.parse(`${year}-${iso}`))
  return candidates.find((atMs) => atMs > nowMs) ?? NaN
}

/** Where providers name a time to retry, most exact first. Each gives `NaN` if the reply is not of its form. */
const RETRY_TIMES: ReadonlyArray<(clues: Clues) => number> = [
  // Codex, in a stream and over HTTP
  ({ find }) => Number(find(/resets_at\W+(\d+)/)) * SECOND_MS,
  codexReset,
  // OpenRouter
  ({ find }) => Number(find(/X-RateLimit-Reset\W+(\d+)/i)),
  // Anthropic, Copilot, OpenAI and most others
  ({ header, nowMs }) => nowMs + Number(header("retry-after")) * SECOND_MS,
  ({ header }) => Date.parse(header("retry-after")?.match(/.+ GMT$/)?.[0] ?? ""),
  // Anthropic's spending limit, Meta, MiniMax and Qwen
  datedReset,
  // Gemini, by key and on a plan
  ({ find, nowMs }) => nowMs + Number(find(/retryDelay\W+([\d.]+)s/)) * SECOND_MS,
  ({ find, nowMs }) => nowMs + (parseDuration(find(/resets in (\d+[dhm](?: \d+[hm])?)\b/i) ?? "") ?? NaN),
]

/** When the reply says that the same request may be made again. */
export const retryTime = (clues: Clues): number | undefined =>
  RETRY_TIMES.map((read) => read(clues)).find((atMs) => isCredible(atMs, clues.nowMs))

/**
 * When the period of an Anthropic plan ends. That is the reset of a limit, but no sign of one: it also comes with a
 * lack of credit, and is then up to a month away.
 */
export const periodEnd = ({ header, nowMs }: Clues): number | undefined => {
  const atMs = Number(header("anthropic-ratelimit-unified-reset")) * SECOND_MS
  return isCredible(atMs, nowMs) ? atMs : undefined
}
