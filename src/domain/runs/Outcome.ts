// The one fold from Pi's messages to a run's cost and outcome, for the chat and a worker alike.
import type { Ending } from "./HistoryRecord.ts"

export type Outcome =
  | { readonly _tag: "Answered"; readonly answer: string }
  | { readonly _tag: "Failed"; readonly reason: string }
  /** It reached `maxRunMinutes` or `maxRunRequests`. */
  | { readonly _tag: "Stopped"; readonly reason: string }
  /** A brake cut it off. */
  | { readonly _tag: "Held"; readonly reason: string }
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
}

export type TurnEvent =
  /** Pi is about to call the model, and waits to hear whether it may. */
  | { readonly _tag: "Request" }
  | ({ readonly _tag: "Response" } & ModelResponse)
  /** From a tool, an extension or a compaction. */
  | { readonly _tag: "Usage"; readonly usage: TokenUsage }
  /** A message of the user's has entered the turn. */
  | { readonly _tag: "Joined" }
  /** Pi has nothing more to do. */
  | { readonly _tag: "Settled" }
  /** It has ended in some other way. */
  | { readonly _tag: "CutOff"; readonly outcome: Outcome }

export interface Progress {
  readonly usd: number
  readonly requests: number
  readonly isJoined: boolean
  /** What the outcome is if the turn settles now. */
  readonly latest: Outcome
  /** The last response that called no tool. Whatever happens after it, the run has been answered. */
  readonly answered?: Outcome
  /** Set once the turn has ended, or we have begun to end it. */
  readonly end?: Outcome
}

export const NO_PROGRESS: Progress = {
  usd: 0,
  requests: 0,
  isJoined: false,
  latest: { _tag: "Failed", reason: "Pi ended the turn without an answer" },
}

/** A turn that the user has joined is theirs, so it costs the run nothing more. */
const withCost = (progress: Progress, { cost }: TokenUsage): Progress => {
  const usd = cost?.total ?? 0
  return !progress.isJoined && Number.isFinite(usd) && usd > 0 ? { ...progress, usd: progress.usd + usd } : progress
}

const withResponse = (progress: Progress, { content, stopReason, errorMessage }: ModelResponse): Progress => {
  if (stopReason === "error" || stopReason === "aborted") {
    return { ...progress, latest: { _tag: "Failed", reason: errorMessage ?? `the request ended as ${stopReason}` } }
  }
  const latest: Outcome = { _tag: "Answered", answer: content.map(({ text = "" }) => text).join("") }
  const isFinal = progress.isJoined || !content.some(({ type }) => type === "toolCall")
  return { ...progress, latest, answered: isFinal ? latest : progress.answered }
}

export const afterEvent = (progress: Progress, event: TurnEvent): Progress => {
  switch (event._tag) {
    case "Request":
      return { ...progress, requests: progress.requests + 1 }
    case "Response":
      return withResponse(withCost(progress, event.usage), event)
    case "Usage":
      return withCost(progress, event.usage)
    case "Joined":
      return { ...progress, isJoined: true }
    case "Settled":
      return { ...progress, end: progress.end ?? progress.latest }
    case "CutOff":
      return { ...progress, end: progress.end ?? event.outcome }
  }
}

export const ENDINGS: Readonly<Record<Outcome["_tag"], Ending>> = {
  Answered: "done",
  Failed: "failed",
  Stopped: "stopped",
  Held: "held",
  Aborted: "interrupted",
  Unsent: "unsent",
}

export const detailOf = (outcome: Outcome): string | undefined =>
  "answer" in outcome ? outcome.answer : "reason" in outcome ? outcome.reason : undefined
