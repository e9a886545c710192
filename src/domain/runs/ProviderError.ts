// Tells an outage or a usage limit, which pass with time, from any other error of a provider.
import type { ModelResponse, TurnEvent, Unavailable } from "./Outcome.ts"
import { type Clues, periodEnd, retryTime } from "./ResetTime.ts"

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

/**
 * A `limit` and an `outage` wait. The others fail: `denied` is about the key, the account or the model, so another
 * conversation would fare no better, and `refused` is about what was sent.
 */
type Verdict = "limit" | "outage" | "denied" | "refused"

interface Facts {
  /** Pi's message, and the stream's error. Codes are looked for in it too, since each adapter wraps a body its own way. */
  readonly text: string
  /** `NaN` if there is none. */
  readonly status: number
  readonly hasRetryTime: boolean
  /** What Pi takes it for. */
  readonly isOverflow: boolean
  readonly isSpent: boolean
  readonly isTransient: boolean
}

const anyOf = (...patterns: ReadonlyArray<RegExp>): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join("|"), "i")

/** Qwen sends `insufficient_quota` for a minute's limit too, and only its link to `#token-limit` tells them apart. */
const LIMIT_CODES = /RESOURCE_EXHAUSTED|(?:usage|spend)_limit_(?:reached|exceeded)|#token-limit/
/** The numbers are Z.ai's, whose words may be Chinese. */
const CREDIT_CODES = /insufficient_quota|usage_not_included|Arrearage|"code":"(?:1113|1309|1311)"/
const LIMIT_WORDS = /(?:usage|spend|spending).limit|quota.exceeded|\b(?:daily|weekly|monthly) (?:limit|included)/i
const CREDIT_WORDS = anyOf(
  /insufficient (?:balance|funds)|credit.*too low|no credits|out of extra usage/,
  /(?:usage|credits) (?:is|are) required|not available on .* plan/,
  // Of OpenAI's `insufficient_quota` in a stream, Pi keeps only this sentence. After a status it may be Google's limit.
  /^You exceeded your current quota/,
)

/** The first row that fits decides. Of each kind of sign the one that waits is first, so a reply that could be either waits. */
const RULES: ReadonlyArray<readonly [Verdict, (facts: Facts) => boolean]> = [
  // A request that is larger than a whole minute's allowance never fits, whatever time the reply names.
  ["refused", ({ text }) => /request too large/i.test(text)],
  // A time to retry
  ["outage", ({ hasRetryTime, status }) => hasRetryTime && status >= 500],
  ["limit", ({ hasRetryTime }) => hasRetryTime],
  // The code. Google has one for a limit and for a lack of credit, and sends the second with 402.
  ["limit", ({ text, status }) => LIMIT_CODES.test(text) && status !== 402],
  ["denied", ({ text }) => CREDIT_CODES.test(text)],
  // The words. Pi takes any "too many tokens" for an overflow, but with 429 it may be a minute's or a day's.
  ["limit", ({ text }) => LIMIT_WORDS.test(text)],
  ["denied", ({ text }) => CREDIT_WORDS.test(text)],
  ["refused", ({ isOverflow, status }) => isOverflow && status !== 429],
  // The status
  ["limit", ({ status }) => status === 429],
  ["outage", ({ status }) => status >= 500 || status === 408],
  ["denied", ({ status }) => status >= 401 && status <= 404],
  ["refused", ({ status }) => status >= 400],
  // With no status, what Pi makes of it
  ["limit", ({ isSpent }) => isSpent],
  ["outage", ({ isTransient }) => isTransient],
]

const saying = (errorMessage: string): FailedMessage => ({ stopReason: "error", errorMessage })

const readError = (
  errorMessage: string,
  { status, headers = {}, streamError = "" }: ProviderReply,
  known: KnownErrors,
  nowMs: number,
): { readonly unavailable?: Unavailable; readonly isRefused: boolean } => {
  const text = `${errorMessage} ${streamError}`
  const clues: Clues = { header: (name) => headers[name], find: (pattern) => pattern.exec(text)?.[1], nowMs }
  const retryMs = retryTime(clues)
  const facts: Facts = {
    text,
    status: status ?? Number(/^\d{3}\b/.exec(errorMessage)?.[0]),
    hasRetryTime: retryMs !== undefined,
    isOverflow: known.isContextOverflow(saying(errorMessage)),
    // Pi retries every 429 but those that it knows for a spent allowance, which is how to ask it about them.
    isSpent: !known.isRetryableAssistantError(saying(`429 ${errorMessage}`)),
    isTransient: known.isRetryableAssistantError(saying(errorMessage)),
  }
  const verdict = RULES.find(([, fits]) => fits(facts))?.[0] ?? "refused"
  if (verdict === "denied" || verdict === "refused") return { isRefused: verdict === "refused" }
  if (verdict === "outage") return { unavailable: { isLimit: false }, isRefused: false }
  return { unavailable: { isLimit: true, resetMs: retryMs ?? periodEnd(clues), saidMs: nowMs }, isRefused: false }
}

/** Pi's assistant message as an event of its turn. */
export const responseEvent = (
  message: ModelResponse,
  reply: ProviderReply,
  known: KnownErrors,
  nowMs: number,
): TurnEvent & ModelResponse => {
  if (message.stopReason !== "error") return { ...message, _tag: "Response" }
  return { ...message, _tag: "Response", ...readError(message.errorMessage ?? "", reply, known, nowMs) }
}
