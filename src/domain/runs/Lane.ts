// Where a run takes place, and what is sent there.
import type { Setup } from "../setup/Setup.ts"
import type { Card } from "../View.ts"

export const THINKING_SUFFIX = /:(off|minimal|low|medium|high|xhigh|max)$/

export interface WorkerLane {
  readonly _tag: "Worker"
  readonly project: string
  /** `provider/id`, perhaps with a thinking level. There is none if Pi has no model at all. */
  readonly model: string | undefined
  /** Without one, it starts in the project, with this Pi's environment. */
  readonly setup?: Setup
  /** A marker's worker has only these. A background wake-up's has those of its host. */
  readonly marker?: { readonly tools: ReadonlyArray<string>; readonly extensions: ReadonlyArray<string> }
}

export type Lane = { readonly _tag: "Chat"; readonly session: string } | WorkerLane

export interface Prompt {
  /** What the model reads. */
  readonly text: string
  /** What the user sees, if it is sent to the chat. */
  readonly card?: Card
  /** Whether `NO_REPLY` can make the run quiet, so that it leaves the chat's context. */
  readonly mayBeQuiet?: boolean
  /** Whether its commands have changed anything so far, after which it cannot be. */
  readonly hasChanged?: (() => boolean) | undefined
}

/** An id may hold a colon too, so only Pi's thinking levels count as a suffix. */
export const withoutThinking = (model: string): string => model.replace(THINKING_SUFFIX, "")

export const isModel = (wanted: string, model: string): boolean => wanted === model || withoutThinking(wanted) === model

export const RETRY_AFTER_OUTAGE = "This is a retry: the model was unavailable before, so nothing has been done yet."

export const retrySentence = (how: "failed" | "was cut off"): string =>
  `This is a retry: an earlier try ${how}, and may have done part of it.`
