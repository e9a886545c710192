// A wake-up's turn in the chat, as a series of events.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Queue from "effect/Queue"
import type { Prompt } from "../domain/runs/Lane.ts"
import { isQuietRun } from "../domain/runs/LastWords.ts"
import { ABORTED, afterEvent, NO_PROGRESS, type TokenUsage, type TurnEvent } from "../domain/runs/Outcome.ts"
import type { Turn } from "../services/PiHost.ts"
import type { OpenSession } from "./CurrentSession.ts"
import { followEntries } from "./entries.ts"
import { readsOnly, unlessAborted, WAKEUP_MESSAGE } from "./protocol.ts"
import { withoutRun } from "./quiet.ts"
import { isRefresh } from "./refreshCost.ts"
import type { Refusal } from "./refusal.ts"
import { trackTools } from "./toolEvents.ts"

/** Pi is idle for a moment between aborting a turn and closing its session, as on `/new` and on quit. */
export const CALM_MS = 500

/** Where a wake-up's turn stands, and how long it may be silent there before it counts as over. */
const SILENCE_MS = {
  /** A message that is sent while other extensions still handle the last turn's end waits for them. */
  deferred: 60_000,
  /** Pi swallows an error in starting a turn, and going idle in silence is the only sign of one. */
  sent: 2000,
  received: 2000,
  /** An extension can answer the end of a turn by starting another at once, and that is still the run's doing. */
  settled: 10,
  /** While the model was unavailable. Unless the session closes next, the user meant it. */
  aborted: CALM_MS,
}
type Phase = keyof typeof SILENCE_MS

const BY_KEY_MS = 1000

/** How Pi's totals label a worker's spending. */
export const WORKER_USAGE = { kind: "worker", note: "pi-rouse" } as const

const ABORT: TurnEvent = { _tag: "CutOff", outcome: ABORTED }

export type ChatTurn = Effect.Success<ReturnType<typeof listenForTurn>>

/** Listens to a session for the turn that is about to be sent there. `live` gives its context while it is open. */
export const listenForTurn = Effect.fnUntraced(function* (
  open: OpenSession,
  live: () => ExtensionContext | undefined,
  refusal: Refusal,
  prompt: Prompt,
  sinceKeyMs: () => number,
) {
  const { pi } = open
  /** `undefined` only makes `next` look again at how long it should wait. */
  const events = yield* Queue.unbounded<TurnEvent | undefined>()
  /** The runner's fold over the same events. Pi asks what to keep of the turn before the runner has seen its end. */
  let progress = NO_PROGRESS
  const offer = (event?: TurnEvent): void => {
    if (event) progress = afterEvent(progress, event)
    Queue.offerUnsafe(events, event)
  }
  let phase: Phase = "sent"
  let isUnavailable = false
  let hasTyped = false
  const session = live()?.sessionManager
  const addedEntries = session && followEntries(session)
  let answer: ((isAllowed: boolean) => void) | undefined
  let answerRefresh: typeof answer

  /** Compactions and extensions report their cost as entries of the session, some with no event. */
  const offerEntries = (): void => {
    for (const entry of addedEntries?.() ?? []) {
      const isChargedApart = isRefresh(entry) || (entry.type === "usage" && entry.note === WORKER_USAGE.note)
      if ("usage" in entry && entry.usage && !isChargedApart) offer({ _tag: "Usage", usage: entry.usage })
    }
  }
  const resume = (): void => {
    if (phase === "settled") phase = "received"
  }
  const report = (event: TurnEvent): void => {
    offerEntries()
    offer(event)
  }

  const toolEvents = trackTools((tool) => live() !== undefined && readsOnly(pi, tool))
  const handlers = [
    pi.on("message_end", ({ message }) => {
      if (message.role === "custom" && message.customType === WAKEUP_MESSAGE) phase = "received"
      if (phase !== "received") return
      offerEntries()
      // Extensions send messages as the user too, and the turn is still ours after those.
      if (message.role === "user" && hasTyped) offer({ _tag: "Joined" })
      if (message.role === "toolResult" && message.usage) offer({ _tag: "Usage", usage: message.usage })
    }),
    pi.on("input", ({ source }) => {
      if (phase === "aborted") return report(ABORT)
      if (source === "extension") return resume()
      hasTyped = true
      if (phase === "settled") report({ _tag: "Settled" })
    }),
    pi.on("tool_execution_start", (news) => offer(toolEvents(news))),
    pi.on("tool_execution_end", (news) => offer(toolEvents(news))),
    pi.on("ui_prompt_start", ({ kind, title }) => {
      // A list that the user has just opened holds no turn up.
      if (kind !== "custom" || sinceKeyMs() > BY_KEY_MS) offer({ _tag: "Dialog", question: title ?? "" })
    }),
    pi.on("ui_prompt_end", () => offer({ _tag: "Dialog", question: undefined })),
    pi.on("agent_start", resume),
    pi.on("session_compact", offerEntries),
    pi.on("agent_settled", ({ aborted }) => {
      if (phase === "deferred") return
      // An abort during Pi's wait to retry leaves an error as the last message, so `aborted` decides.
      if (aborted && !isUnavailable) return report(ABORT)
      phase = aborted ? "aborted" : "settled"
      offer()
    }),
  ]
  const onResponse = (event: TurnEvent): void => {
    if (phase !== "received") return
    if (event._tag === "Response" && event.stopReason !== "aborted") isUnavailable = event.unavailable !== undefined
    report(event)
    // Pi rebuilds the whole context for this hook, so it is added only when it is needed.
    if (!prompt.mayBeQuiet || !isQuietRun(progress)) return
    const unhook = pi.on("agent_before_settle", (state, ctx) => {
      unhook()
      return isQuietRun(progress) && !prompt.hasChanged?.() ? withoutRun(state, ctx, open.quietCards) : undefined
    })
    handlers.push(unhook)
  }
  const mayRequest = (signal: AbortSignal | undefined): Promise<boolean> => {
    report({ _tag: "Request" })
    return unlessAborted(new Promise((resolve) => (answer = resolve)), signal, false)
  }
  const mayRefresh = (): Promise<boolean> => {
    report({ _tag: "Refresh" })
    return new Promise((resolve) => (answerRefresh = resolve))
  }
  const onRefreshed = (usage: TokenUsage): void => offer({ _tag: "Usage", usage, isRefresh: true })
  yield* Effect.addFinalizer(() =>
    Effect.sync(() => {
      handlers.forEach((unsubscribe) => unsubscribe())
      answer?.(!refusal.isOn())
      answerRefresh?.(false)
    }),
  )
  const onClose = (): TurnEvent => {
    if (phase === "settled") return { _tag: "Settled" }
    if (phase === "received" || phase === "aborted") return { _tag: "Closed" }
    return { _tag: "CutOff", outcome: { _tag: "Unsent" } }
  }
  yield* Effect.forkScoped(Effect.map(Deferred.await(open.closed), () => offer(onClose())))

  const onSilence = (): void => {
    if (phase === "aborted") report(ABORT)
    else if (live()?.isIdle()) report({ _tag: "Settled" })
    else resume()
  }
  const next = Effect.gen(function* () {
    while (true) {
      const event = yield* Effect.timeoutOption(Queue.take(events), SILENCE_MS[phase])
      if (Option.isNone(event)) onSilence()
      else if (event.value) return event.value
    }
  })
  const turn: Turn = {
    next,
    allow: (isAllowed) =>
      Effect.sync(() => {
        if (!isAllowed) refusal.begin()
        answer?.(isAllowed)
      }),
    allowRefresh: (isAllowed) => Effect.sync(() => answerRefresh?.(isAllowed)),
    abort: Effect.sync(() => {
      refusal.begin()
      live()?.abort()
    }),
  }
  const sent = (): void => {
    phase = live()?.isIdle() ? "deferred" : "sent"
  }
  return { turn, onResponse, mayRequest, mayRefresh, onRefreshed, sent, isJoined: () => progress.isJoined }
})
