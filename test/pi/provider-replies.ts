// What providers say at a limit and without credit. The words and statuses are from their manuals, from public reports
// and from pi-ai. Some are cut short, ids and times are changed, and words reported alone are put in their API's form.
import { events, type HttpReply } from "./provider-rig.ts"

/** `denied` and `refused` fail, and only the second is about what was sent. A `reset` is a limit that ends at `resetS`. */
export type Reading = "reset" | "limit" | "outage" | "denied" | "refused"

export interface KnownReply extends HttpReply {
  readonly name: string
  readonly api: string
  readonly is: Reading
}

const ANTHROPIC = "anthropic-messages"
const BEDROCK = "bedrock-converse-stream"
const CHAT = "openai-completions"
const CODEX = "openai-codex-responses"
const GEMINI = "google-generative-ai"
const RESPONSES = "openai-responses"
const ULTRA = "google-interactions"

const QUOTA = "You exceeded your current quota, please check your plan and billing details."
const NO_QUOTA = { type: "insufficient_quota", code: "insufficient_quota" }
const RATE = { type: "rate_limit_error" }
const INVALID = { type: "invalid_request_error" }
const EXHAUSTED = { code: 429, status: "RESOURCE_EXHAUSTED" }

const error = (message: string, fields: object = {}) => ({ error: { message, ...fields } })

const reply = (
  name: string,
  api: string,
  is: Reading,
  status: number,
  body: HttpReply["body"],
  headers: HttpReply["headers"] = {},
): KnownReply => ({ name, api, is, status, body, headers })

/** `resetS` is on a whole minute. */
export const knownReplies = (nowS: number, resetS: number): ReadonlyArray<KnownReply> => {
  const iso = new Date(resetS * 1000).toISOString().replace(".000", "")
  const [day, time] = [iso.slice(0, 10), iso.slice(11, 19)]
  const retryAfter = { "retry-after": resetS - nowS }
  const periodEnd = { "anthropic-ratelimit-unified-reset": resetS }
  const regain = `You have reached your specified API usage limits. You will regain access on ${day} at ${time.slice(0, 5)} UTC.`
  const copilot = error("You have no quota", { code: "quota_exceeded" })
  const tooFast = error("This request would exceed your account's rate limit. Please try again later.", RATE)

  // prettier-ignore
  return [
    reply("Anthropic, a plan's limit", ANTHROPIC, "reset", 429, tooFast, periodEnd),
    reply("Anthropic, a spending limit", ANTHROPIC, "reset", 400, error(regain, INVALID)),
    reply("Anthropic, long context", ANTHROPIC, "denied", 429, error("Extra usage is required for long context requests.", RATE), periodEnd),
    reply("Anthropic, a model outside the plan", ANTHROPIC, "denied", 429, error("Usage credits are required for this model.", { ...RATE, details: { error_code: "credits_required" } }), periodEnd),
    reply("Anthropic, no extra usage", ANTHROPIC, "denied", 400, error("You're out of extra usage. Add more at claude.ai/settings/usage and keep going.", INVALID)),
    reply("Anthropic, no credit", ANTHROPIC, "denied", 400, error("Your credit balance is too low to access the Anthropic API. Please go to Plans & Billing to upgrade or purchase credits.", INVALID)),
    reply("Azure, a rate", "azure-openai-responses", "limit", 429, error("Requests to the Responses_Create Operation have exceeded token rate limit of your current AIServices S0 pricing tier. Please retry after 6 seconds.", { code: "429" })),
    reply("Baseten, no credit", CHAT, "denied", 402, { error: "please check your current payment status." }),
    reply("Bedrock, a day's tokens", BEDROCK, "limit", 429, { message: "Too many tokens per day, please wait before trying again." }, { "x-amzn-errortype": "ThrottlingException" }),
    reply("Bedrock, no access", BEDROCK, "denied", 403, { message: "You don't have access to the model with the specified model ID." }, { "x-amzn-errortype": "AccessDeniedException" }),
    reply("Cerebras, a minute's tokens", CHAT, "limit", 429, { message: "Tokens per minute limit exceeded - too many tokens processed.", type: "too_many_tokens_error", param: "quota", code: "token_quota_exceeded" }),
    reply("Cerebras, no credit", CHAT, "denied", 402, { message: "Payment required to access this resource. Visit your billing tab.", type: "payment_required_error", param: "quota", code: "payment_required" }),
    reply("Cloudflare, a day's allocation", CHAT, "limit", 429, { errors: [{ code: 4006, message: "you have used up your daily free allocation of 10,000 neurons, please upgrade to Cloudflare's Workers Paid plan." }] }),
    reply("Codex, a plan's limit", CODEX, "reset", 429, error("The usage limit has been reached", { type: "usage_limit_reached", resets_at: resetS }), { "x-codex-primary-reset-at": resetS }),
    reply("Codex, not in the plan, in the stream", CODEX, "denied", 200, events({ type: "error", error: { type: "usage_not_included" } })),
    // Pi's adapter puts "You have hit your ChatGPT usage limit" in the place of every 429's body.
    reply("Codex, not in the plan, over HTTP", CODEX, "limit", 429, { error: { type: "usage_not_included" } }),
    reply("Copilot, a month's quota", CHAT, "reset", 402, copilot, retryAfter),
    reply("Copilot, with no time", RESPONSES, "limit", 402, copilot),
    reply("DeepSeek, no credit", CHAT, "denied", 402, error("Insufficient Balance", { type: "unknown_error", code: "invalid_request_error" })),
    reply("Fireworks, a limit or a debt", ANTHROPIC, "limit", 412, error("Account a is suspended, possibly due to reaching the monthly spending limit or failure to pay past invoices.")),
    reply("Gemini, a day's limit", GEMINI, "limit", 429, error(QUOTA, EXHAUSTED)),
    reply("Gemini, with a delay", GEMINI, "reset", 429, error(QUOTA, { ...EXHAUSTED, details: [{ retryDelay: `${resetS - nowS}s` }] })),
    reply("Gemini, no credit", GEMINI, "denied", 402, error("Your prepayment credits are depleted.", { ...EXHAUSTED, code: 402 })),
    reply("Google AI Ultra, a month's allowance", ULTRA, "reset", 429, error("You've reached your monthly Google AI Ultra allowance in third-party apps."), retryAfter),
    reply("Google AI Ultra, not in the plan", ULTRA, "denied", 429, error("Please upgrade your tier")),
    reply("Groq, a day's tokens", CHAT, "limit", 429, error("Rate limit reached for model `big` on tokens per day (TPD): Limit 100000, Used 98597, Requested 1579. Please try again in 2m32.064s. Need more tokens? Upgrade to Dev Tier today at https://console.groq.com/settings/billing", { type: "tokens", code: "rate_limit_exceeded" })),
    reply("Hugging Face, a month's credits", CHAT, "limit", 402, { error: "You have depleted your monthly included credits. Purchase pre-paid credits to continue using Inference Providers." }),
    reply("Kimi, a week's limit", CHAT, "limit", 403, error("You've reached your weekly (7-day) usage limit. Your quota will reset when the current 7-day window ends. To continue now, purchase extra usage or upgrade your plan", { type: "access_terminated_error" })),
    reply("Kimi, another client", CHAT, "denied", 403, error("Kimi For Coding is currently only available for Coding Agents such as Kimi CLI, Claude Code, Roo Code, Kilo Code, etc.", { type: "access_terminated_error" })),
    reply("Meta, a plan's limit", RESPONSES, "reset", 429, error(`Subscription quota exhausted. Your usage window resets at ${iso}.`, RATE)),
    reply("MiniMax, a plan's limit", ANTHROPIC, "reset", 429, error(`usage limit exceeded, 5-hour usage limit reached for Token Plan Starter (0/0 used), resets at ${iso} (2056)`, RATE)),
    reply("MiniMax, no credit", ANTHROPIC, "denied", 500, error("insufficient balance (1008)", { type: "api_error" })),
    reply("Mistral, no capacity", "mistral-conversations", "limit", 429, { object: "error", message: "Service tier capacity exceeded for this model.", ...INVALID }),
    reply("Moonshot, no credit", CHAT, "denied", 429, error("Your account a is suspended due to insufficient balance, please recharge your account or check your plan and billing details", { type: "exceeded_current_quota_error" })),
    reply("NVIDIA, a rate", CHAT, "limit", 429, { status: 429, title: "Too Many Requests" }),
    reply("OpenAI, no credit", RESPONSES, "denied", 429, error(QUOTA, NO_QUOTA)),
    reply("OpenAI, no credit, in the stream", RESPONSES, "denied", 200, events({ type: "error", ...error(QUOTA, NO_QUOTA) })),
    reply("OpenAI, no prepaid credit, in the stream", RESPONSES, "denied", 200, events({ type: "error", ...error("You have no credits remaining. Add credits to continue using the API.", { ...NO_QUOTA, code: "credit_balance_exhausted" }) })),
    reply("OpenAI, a spending limit", RESPONSES, "limit", 429, { error: { ...NO_QUOTA, code: "project_spend_limit_exceeded" } }),
    reply("OpenCode Go, a plan's limit", CHAT, "limit", 429, error("5-hour usage limit reached. Resets in 4hr 59min. To continue using this model now, enable usage from your available balance", { type: "GoUsageLimitError" })),
    reply("OpenCode, no credit", ANTHROPIC, "denied", 401, error("Insufficient balance.", { type: "CreditsError" })),
    reply("OpenRouter, a key's daily limit", CHAT, "limit", 403, error("Key limit exceeded (daily limit).", { code: 403 })),
    reply("OpenRouter, a key's total limit", CHAT, "denied", 403, error("Key limit exceeded (total limit).", { code: 403 })),
    reply("OpenRouter, no credit", CHAT, "denied", 402, error("This request requires more credits, or fewer max_tokens. You requested up to 32000 tokens, but can only afford 3338.", { code: 402 })),
    reply("Qwen, a minute's tokens", CHAT, "limit", 429, error("Allocated quota exceeded, please increase your quota limit. For details, see: https://www.alibabacloud.com/help/en/model-studio/error-code#token-limit", NO_QUOTA)),
    reply("Qwen, a week's quota", CHAT, "reset", 429, error(`Your token-plan 1-week quota has been exhausted. The quota will reset at ${day.slice(5)} ${time} UTC.`)),
    reply("Qwen, a debt", CHAT, "denied", 400, error("Access denied, please make sure your account is in good standing.", { type: "Arrearage", code: "Arrearage" })),
    reply("Vercel, no credit", ANTHROPIC, "denied", 402, error("Insufficient funds. Please add credits to your account to continue using AI services.", { type: "insufficient_funds" })),
    reply("Vertex, no capacity", "google-vertex", "limit", 429, error("Resource exhausted. Please try again later.", EXHAUSTED)),
    reply("xAI, a limit or no credit", RESPONSES, "limit", 403, { error: "Your team a has either used all available credits or reached its monthly spending limit." }),
    reply("xAI, no credit", RESPONSES, "denied", 403, { error: "You have run out of credits or need a Grok subscription." }),
    reply("Xiaomi, a rate", CHAT, "limit", 429, error("Too many requests", { code: "429", type: "limitation" })),
    reply("Xiaomi, no credit", CHAT, "denied", 402, error("Insufficient account balance")),
    reply("Z.ai, a plan's limit", CHAT, "limit", 429, error(`Usage limit reached for 5 hour. Your limit will reset at ${day} ${time}`, { code: "1308" })),
    reply("Z.ai, no credit", CHAT, "denied", 429, error("Insufficient balance or no resource package. Please recharge.", { code: "1113" })),
    reply("Z.ai in China, no credit", CHAT, "denied", 429, error("您的账户已欠费,请充值后重试", { code: "1113" })),
    reply("Z.ai, an expired plan", CHAT, "denied", 429, error("Your GLM Coding Plan package has expired and is temporarily unavailable.", { code: "1309" })),
    reply("Z.ai, not in the plan", CHAT, "denied", 429, error("Your current subscription plan does not yet include access to GLM-5", { code: "1311" })),
  ]
}
