// The one fold from Pi's messages to a run's cost and outcome, for the chat and a worker alike.
import type { Ending, TryEnd } from "./RunRecords.ts"

/** An error that passes with time: an outage, or a usage limit. */
export interface Unavailable {
  readonly isLimit: boolean
  readonly resetMs?: number | undefined
  /** The time from which the reset was worked out. */
  readonly saidMs?: number
}

export type Outcome =
  | { readonly _tag: "Answered"; readonly answer: string }
  /** It `isRefused` if the provider would not take what was sent. */
  | { readonly _tag: "Failed"; readonly reason: string; readonly isRefused?: boolean | undefined }
  /** The model was unavailable. */
  | { readonly _tag: "Delayed"; readonly reason: string; readonly isLimit: boolean }
  /** It reached `maxRunMinutes`, `maxRunRequests` or its job's `budget`. */
  | { readonly _tag: "Stopped"; readonly reason: string }
  /** A brake cut it off. */
  | { readonly _tag: "Braked"; readonly reason: string }
  /** By the user, or with its session or its Pi. */
  | { readonly _tag: "Aborted" }
  | { readonly _tag: "Unsent" }

/** Pi's `Usage`. Tools and extensions fill it in themselves, and may leave parts out. */
export interface TokenUsage {
  readonly totalTokens?: number | undefined
  readonly cost?: { readonly total?: number | undefined } | undefined
}

/** As much of Pi's assistant message as matters here. */
export interface ModelResponse {
  readonly content: ReadonlyArray<{ readonly type: string; readonly text?: string | undefined }>
  readonly stopReason: string
  readonly errorMessage?: string | undefined
  readonly usage: TokenUsage
  /** Set if its error is one that passes. */
  readonly unavailable?: Unavailable | undefined
  /** Its error is about what was sent, and not about the key or the model. */
  readonly isRefused?: boolean | undefined
}

export interface ToolUse {
  readonly name: string
  /** The file or folder that it names, as the model spelt it. */
  readonly path?: string | undefined
  readonly command?: string | undefined
  /** Whether it may change something. A shell command may too, but a check needs one, so there the model is believed. */
  readonly acts: boolean
  readonly isDone: boolean
  /** What an `edit` changed, once it is done. */
  readonly diff?: string | undefined
}

/** A call of a tool that is about to be made. */
export interface PlannedCall {
  readonly id: string
  readonly kind: "read" | "search" | "edit" | "write" | "command"
  /** As the model spelt them. */
  readonly path?: string | undefined
  readonly command?: string | undefined
}

const READING_TOOLS = ["bash", "powershell", "read", "grep", "find", "ls"]

export const toolActs = (name: string, action?: unknown): boolean =>
  name === "wakeup" ? action !== "check" && action !== "done" : !READING_TOOLS.includes(name)

/** From a tool, an extension, a compaction or a refresh of the cache, or a response in a Pi that the run has started. */
interface OtherUsage {
  readonly usage: TokenUsage
  readonly isChilds?: boolean | undefined
  readonly isRefresh?: boolean | undefined
}

export type TurnEvent =
  /** Pi is about to call the model, and waits to hear whether it may. */
  | { readonly _tag: "Request" }
  /** Pi is about to refresh the prompt cache, and waits in the same way. */
  | { readonly _tag: "Refresh" }
  | ({ readonly _tag: "Response" } & ModelResponse)
  /** A call of a tool has begun. Once it has ended well, it comes again with `isDone`. */
  | ({ readonly _tag: "Tool" } & ToolUse)
  | ({ readonly _tag: "Usage" } & OtherUsage)
  /** A dialog has opened with this question or, with none, has closed. */
  | { readonly _tag: "Dialog"; readonly question: string | undefined }
  /** A message of the user's has entered the turn. */
  | { readonly _tag: "Joined" }
  /** Pi has nothing more to do. */
  | { readonly _tag: "Settled" }
  /** Its session or its Pi is closing, or its work has been cancelled. */
  | { readonly _tag: "Closed" }
  /** It has ended in some other way. */
  | { readonly _tag: "CutOff"; readonly outcome: Outcome }

export interface Progress {
  readonly usd: number
  /** What Pis that the run started have cost since its last response. The tool that started them may report that again. */
  readonly childrenUsd: number
  readonly requests: number
  readonly isJoined: boolean
  /** Whether it has called a tool that may change something. */
  readonly hasActed: boolean
  /** Whether a call of a tool has ended well. */
  readonly advanced: boolean
  /** Whether the model has begun to respond to any request, if only in part. */
  readonly responded: boolean
  /** Whether a response has had a price. */
  readonly isPriced: boolean
  /** The last text that the model wrote. */
  readonly lastText: string
  /** What the outcome is if the turn settles now. */
  readonly latest: Outcome
  /** The last response that called no tool. Whatever happens after it, the run has been answered. */
  readonly answered?: Outcome
  /** Set once the turn has ended, or we have begun to end it. */
  readonly end?: Outcome
}

export const ABORTED: Outcome = { _tag: "Aborted" }

export const NO_PROGRESS: Progress = {
  usd: 0,
  childrenUsd: 0,
  requests: 0,
  isJoined: false,
  hasActed: false,
  advanced: false,
  responded: false,
  isPriced: false,
  lastText: "",
  latest: { _tag: "Failed", reason: "Pi ended the turn without an answer" },
}

export const costOf = ({ cost }: TokenUsage): number => {
  const usd = cost?.total ?? 0
  return Number.isFinite(usd) && usd > 0 ? usd : 0
}

/** A turn that the user has joined is theirs, so it costs the run nothing more. */
const withCost = (progress: Progress, usage: TokenUsage): Progress =>
  progress.isJoined ? progress : { ...progress, usd: progress.usd + costOf(usage) }

const withUsage = (progress: Progress, { usage, isChilds, isRefresh }: OtherUsage): Progress => {
  const addedUsd = withCost(progress, usage).usd - progress.usd
  if (isChilds) return { ...progress, usd: progress.usd + addedUsd, childrenUsd: progress.childrenUsd + addedUsd }
  const knownUsd = isRefresh ? 0 : Math.min(addedUsd, progress.childrenUsd)
  return { ...progress, usd: progress.usd + addedUsd - knownUsd, childrenUsd: progress.childrenUsd - knownUsd }
}

export const isError = ({ stopReason }: Pick<ModelResponse, "stopReason">): boolean =>
  stopReason === "error" || stopReason === "aborted"

const textIn = (response: ModelResponse): string =>
  isError(response) ? "" : response.content.map(({ text = "" }) => text).join("")

/** How a turn ends if this response is its last. Some models give their report with a call, and then an empty message. */
const outcomeOf = (response: ModelResponse, answer: string, hasWorked: boolean): Outcome => {
  const { stopReason, errorMessage: reason = `the request ended as ${stopReason}`, unavailable, isRefused } = response
  if (unavailable) return { _tag: "Delayed", reason, isLimit: unavailable.isLimit }
  if (isError(response)) return { _tag: "Failed", reason, isRefused }
  if (stopReason === "length") return { _tag: "Failed", reason: "the model's output limit cut its reply off" }
  return answer || hasWorked
    ? { _tag: "Answered", answer }
    : { _tag: "Failed", reason: "the model said and did nothing" }
}

const withResponse = (progress: Progress, response: ModelResponse): Progress => {
  if (response.stopReason === "aborted" && progress.latest._tag === "Delayed") return progress
  const lastText = textIn(response).trim() ? textIn(response) : progress.lastText
  const callsTool = response.content.some(({ type }) => type === "toolCall")
  const latest = outcomeOf(response, lastText, callsTool || progress.advanced)
  const isFinal = latest._tag === "Answered" && (progress.isJoined || !callsTool)
  const responded = progress.responded || !isError(response) || response.content.length > 0
  const isPriced = progress.isPriced || costOf(response.usage) > 0
  return {
    ...progress,
    childrenUsd: 0,
    lastText,
    latest,
    responded,
    isPriced,
    answered: isFinal ? latest : progress.answered,
  }
}

export const afterEvent = (progress: Progress, event: TurnEvent): Progress => {
  switch (event._tag) {
    case "Request":
      return { ...progress, requests: progress.requests + 1 }
    case "Response":
      return withResponse(withCost(progress, event.usage), event)
    case "Usage":
      return withUsage(progress, event)
    case "Tool":
      // An outage can only meet the next request, and by then this call has finished, well or not.
      return { ...progress, advanced: true, hasActed: progress.hasActed || event.acts }
    case "Refresh":
    case "Dialog":
      return progress
    case "Joined":
      return { ...progress, isJoined: true }
    case "Settled":
      return { ...progress, end: progress.end ?? progress.latest }
    case "Closed":
      // Pi was only waiting to retry, and quitting then must not cost the run its slot.
      return { ...progress, end: progress.end ?? (progress.latest._tag === "Delayed" ? progress.latest : ABORTED) }
    case "CutOff":
      return { ...progress, end: progress.end ?? event.outcome }
  }
}

/** An answer stands, whatever ended the turn after it. */
export const finalOutcome = ({ answered, end }: Progress): Outcome => answered ?? end ?? ABORTED

/** The limit that ended what an extension added after the answer. */
export const limitAfterAnswer = ({ answered, end }: Progress): string | undefined =>
  answered && (end?._tag === "Braked" || end?._tag === "Stopped") ? end.reason : undefined

const ENDINGS: Readonly<Record<Outcome["_tag"], Ending>> = {
  Answered: "done",
  Failed: "failed",
  Delayed: "delayed",
  Stopped: "stopped",
  Braked: "held",
  Aborted: "interrupted",
  Unsent: "unsent",
}

/** What history needs to know of a try, to say what follows it. */
export const endOf = (outcome: Outcome, { responded, advanced, isJoined }: Progress): Omit<TryEnd, "atMs"> => ({
  ending: ENDINGS[outcome._tag],
  responded,
  advanced: advanced || undefined,
  isLimit: (outcome._tag === "Delayed" && outcome.isLimit) || undefined,
  isRefused: (outcome._tag === "Failed" && outcome.isRefused) || undefined,
  isJoined: isJoined || undefined,
})

export const detailOf = (outcome: Outcome): string | undefined => {
  if (outcome._tag === "Aborted" || outcome._tag === "Unsent") return undefined
  return outcome._tag === "Answered" ? outcome.answer : outcome.reason
}
