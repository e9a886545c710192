// Tells an outage or a usage limit from any other error of a provider, and reads when a limit resets.
import { DAY_MS, MINUTE_MS, parseDuration, SECOND_MS } from "../Time.ts"
import type { ModelResponse, TurnEvent, Unavailable } from "./Outcome.ts"

/** What a provider said beside Pi's error message. An error inside a stream or a WebSocket has no status of its own. */
export interface ProviderReply {
  readonly status?: number | undefined
  /** With names in lower case. */
  readonly headers?: Readonly<Record<string, string>> | undefined
  /** An error event of the stream, as JSON. */
  readonly streamError?: string | undefined
}

interface FailedMessage {
  readonly stopReason: string
  readonly errorMessage?: string
}

/** What `pi-ai` knows about providers' errors. */
export interface KnownErrors {
  isRetryableAssistantError(message: FailedMessage): boolean
  isContextOverflow(message: FailedMessage): boolean
}

/** The longest allowance that any provider has is a month's. */
const MAX_RESET_MS = 32 * DAY_MS

interface Clues {
  readonly header: (name: string) => string | undefined
  /** The first group of a match in the error's text. */
  readonly find: (pattern: RegExp) => string | undefined
  readonly nowMs: number
}

/** The text has the limit that was reached, to the nearest minute. The headers have both limits, to the second. */
const codexReset = ({ header, find, nowMs }: Clues): number => {
  const aboutMs = nowMs + Number(find(/Try again in ~(\d+) min/)) * MINUTE_MS
  const exact = ["primary", "secondary"].map((limit) => Number(header(`x-codex-${limit}-reset-at`)) * SECOND_MS)
  return exact.find((atMs) => Math.abs(atMs - aboutMs) <= MINUTE_MS) ?? aboutMs + MINUTE_MS / 2
}

/** Where providers name the reset, most exact first. Each gives `NaN` if the reply is not of its form. */
const RESETS: ReadonlyArray<(clues: Clues) => number> = [
  // Codex, in a stream and over HTTP
  ({ find }) => Number(find(/resets_at\W+(\d+)/)) * SECOND_MS,
  codexReset,
  // OpenRouter
  ({ find }) => Number(find(/X-RateLimit-Reset\W+(\d+)/i)),
  // Anthropic, Copilot, OpenAI and most others
  ({ header, nowMs }) => nowMs + Number(header("retry-after")) * SECOND_MS,
  ({ header }) => Date.parse(header("retry-after")?.match(/.+ GMT$/)?.[0] ?? ""),
  ({ header }) => Number(header("anthropic-ratelimit-unified-reset")) * SECOND_MS,
  // Gemini, by key and on a plan
  ({ find, nowMs }) => nowMs + Number(find(/retryDelay\W+([\d.]+)s/)) * SECOND_MS,
  ({ find, nowMs }) => nowMs + (parseDuration(find(/resets in (\d+[dhm](?: \d+[hm])?)\b/i) ?? "") ?? NaN),
]

/** These are about the key, the account or the model, so another conversation would fare no better. */
const NOT_ABOUT_THE_INPUT = [401, 402, 403, 404]

const statusOf = (errorMessage: string, { status }: ProviderReply): number =>
  status ?? Number(/^\d{3}\b/.exec(errorMessage)?.[0])

/** `undefined` for an error that waiting would not mend. A reset that is past or absurd counts as none. */
const unavailability = (
  errorMessage: string,
  reply: ProviderReply,
  known: KnownErrors,
  nowMs: number,
): Unavailable | undefined => {
  const { headers = {}, streamError = "" } = reply
  const text = `${errorMessage} ${streamError}`
  const status = statusOf(errorMessage, reply)
  const saying = (words: string): FailedMessage => ({ stopReason: "error", errorMessage: words })
  // OpenAI answers 429 to a request that is larger than a whole minute's allowance.
  if (known.isContextOverflow(saying(errorMessage)) || /request too large/i.test(text)) return undefined
  if (status >= 500 || status === 408) return { isLimit: false }
  if (status >= 400 && status !== 429) return undefined

  // Pi retries every 429 but those that it knows for a spent allowance, which is how to ask it about them.
  const isLimit =
    status === 429 || /usage.limit/i.test(text) || !known.isRetryableAssistantError(saying(`429 ${errorMessage}`))
  if (!isLimit) return known.isRetryableAssistantError(saying(errorMessage)) ? { isLimit } : undefined
  const clues: Clues = { header: (name) => headers[name], find: (pattern) => pattern.exec(text)?.[1], nowMs }
  const resetMs = RESETS.map((read) => read(clues)).find((atMs) => atMs > nowMs && atMs < nowMs + MAX_RESET_MS)
  return { isLimit, resetMs, saidMs: nowMs }
}

/** Pi's assistant message as an event of its turn. */
export const responseEvent = (
  message: ModelResponse,
  reply: ProviderReply,
  known: KnownErrors,
  nowMs: number,
): TurnEvent & ModelResponse => {
  if (message.stopReason !== "error") return { ...message, _tag: "Response" }
  const { errorMessage = "" } = message
  const unavailable = unavailability(errorMessage, reply, known, nowMs)
  const isRefused = !unavailable && !NOT_ABOUT_THE_INPUT.includes(statusOf(errorMessage, reply))
  return { ...message, _tag: "Response", unavailable, isRefused }
}
