// The chat as a place for runs: when it is free, and a wake-up's turn there as a series of events.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent"
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Option from "effect/Option"
import * as PubSub from "effect/PubSub"
import * as Queue from "effect/Queue"
import * as Stream from "effect/Stream"
import type { Prompt } from "../domain/runs/Lane.ts"
import { ABORTED, isError, type TurnEvent } from "../domain/runs/Outcome.ts"
import { responseEvent } from "../domain/runs/ProviderError.ts"
import type { OwnResponse, Turn } from "../services/PiHost.ts"
import { CurrentSession, type OpenSession, PiModules } from "./CurrentSession.ts"
import { gateRequests, trackReplies, unlessAborted, WAKEUP_MESSAGE } from "./protocol.ts"
import { dropUnanswered } from "./unanswered.ts"

/** Pi is idle for a moment between aborting a turn and closing its session, as on `/new` and on quit. */
const CALM_MS = 500
/** It is idle too while extensions handle what the user typed, and drops that message if a turn starts meanwhile. */
const INPUT_MS = 10_000
/** Pi can become idle with no event, after compaction for one. */
const IDLE_POLL_MS = 250
/** After we stop a turn, those that extensions start are refused too, until the user types or this long passes without one. */
const REFUSAL_MS = 60_000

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

/** How Pi's totals label a worker's spending. */
export const WORKER_USAGE = { kind: "worker", note: "pi-rouse" } as const

const ABORT: TurnEvent = { _tag: "CutOff", outcome: ABORTED }

export const modelName = (model: { readonly provider: string; readonly id: string }): string =>
  `${model.provider}/${model.id}`

export const makeChat = Effect.gen(function* () {
  const { current, onOpen } = yield* CurrentSession
  const { ai } = yield* PiModules
  const clock = yield* Clock.Clock
  const ownResponses = yield* PubSub.unbounded<OwnResponse>()
  const settled = yield* Latch.make()
  const uptimeMs = (): number => Number(clock.monotonicTimeNanosUnsafe() / 1_000_000n)
  let busyUntilMs = 0
  let refusingUntilMs = 0
  let isLastTurnOurs = false
  /** Set while a run has the chat. */
  let askRunner: ((signal: AbortSignal | undefined) => Promise<boolean>) | undefined

  /** Set with it. */
  let tellRunner: ((event: TurnEvent) => void) | undefined

  const busyFor = (ms: number): void => void (busyUntilMs = uptimeMs() + ms)
  const refuse = (): void => void (refusingUntilMs = uptimeMs() + REFUSAL_MS)
  const isRefusing = (): boolean => uptimeMs() < refusingUntilMs

  /** Hands each response to the run that has the chat or, with none, to `ownResponses`. */
  const routeResponses = ({ pi, session }: OpenSession): void => {
    const lastReply = trackReplies(pi)
    const isDropped = dropUnanswered(pi)
    let failed: OwnResponse | undefined
    pi.on("message_end", ({ message }, { model }) => {
      if (message.role !== "assistant") return
      const response = responseEvent(message, lastReply(), ai, clock.currentTimeMillisUnsafe())
      // Another extension may go on without the wake-up's prompt. That costs the run, and does not answer it.
      if (tellRunner) return tellRunner(isDropped() ? { _tag: "Usage", usage: message.usage } : response)
      if (!model || message.stopReason === "aborted") return
      const own = { session, model: modelName(model), response, isAborted: false }
      failed = isError(response) ? own : undefined
      if (!failed) PubSub.publishUnsafe(ownResponses, own)
    })
    pi.on("agent_settled", ({ aborted }) => {
      if (failed) PubSub.publishUnsafe(ownResponses, { ...failed, isAborted: aborted })
      failed = undefined
    })
  }

  onOpen(routeResponses)
  onOpen(({ pi }) => {
    busyUntilMs = refusingUntilMs = 0
    pi.on("input", ({ source }) => {
      busyFor(INPUT_MS)
      if (source !== "extension") [refusingUntilMs, isLastTurnOurs] = [0, false]
    })
    pi.on("session_before_switch", () => busyFor(CALM_MS))
    pi.on("session_before_fork", () => busyFor(CALM_MS))
    pi.on("agent_settled", ({ aborted }) => {
      busyFor(aborted ? CALM_MS : 0)
      settled.openUnsafe()
    })
    // Keeping the cache warm after a wake-up would cost money that no run accounts for.
    pi.on("cache_warming_decision", () => (isLastTurnOurs ? { action: "stop" } : undefined))
    gateRequests(pi, async (signal) => {
      if (!isRefusing()) return askRunner?.(signal) ?? true
      refuse()
      return false
    })
  })

  const isIdle = (): boolean => current()?.ctx.isIdle() === true && uptimeMs() >= busyUntilMs
  const awaitIdle = Effect.gen(function* () {
    while (!isIdle()) yield* Effect.andThen(settled.close, Effect.timeoutOption(settled.await, IDLE_POLL_MS))
  })

  /** Listens to one session for the turn that is about to be sent there. */
  const listen = Effect.fnUntraced(function* (open: OpenSession) {
    const { pi } = open
    /** `undefined` only makes `next` look again at how long it should wait. */
    const events = yield* Queue.unbounded<TurnEvent | undefined>()
    const offer = (event?: TurnEvent): void => void Queue.offerUnsafe(events, event)
    const live = (): ExtensionContext | undefined => (current() === open ? open.ctx : undefined)
    let phase: Phase = "sent"
    let isUnavailable = false
    let hasTyped = false
    let entriesSeen = live()?.sessionManager.getEntries().length ?? 0
    let answer: ((isAllowed: boolean) => void) | undefined

    /** Compactions and extensions report their cost as entries of the session, some with no event. */
    const offerEntries = (): void => {
      const entries = live()?.sessionManager.getEntries().slice(entriesSeen) ?? []
      entriesSeen += entries.length
      for (const entry of entries) {
        const isWorkers = entry.type === "usage" && entry.note === WORKER_USAGE.note
        if ("usage" in entry && entry.usage && !isWorkers) offer({ _tag: "Usage", usage: entry.usage })
      }
    }
    const resume = (): void => void (phase = phase === "settled" ? "received" : phase)
    const end = (event: TurnEvent): void => (offerEntries(), offer(event))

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
        if (phase === "aborted") return end(ABORT)
        if (source === "extension") return resume()
        hasTyped = true
        if (phase === "settled") end({ _tag: "Settled" })
      }),
      pi.on("agent_start", resume),
      pi.on("session_compact", offerEntries),
      pi.on("agent_settled", ({ aborted }) => {
        if (phase === "deferred") return
        // An abort during Pi's wait to retry leaves an error as the last message, so `aborted` decides.
        if (aborted && !isUnavailable) return end(ABORT)
        phase = aborted ? "aborted" : "settled"
        offer()
      }),
    ]
    tellRunner = (event) => {
      if (phase !== "received") return
      if (event._tag === "Response" && event.stopReason !== "aborted") isUnavailable = event.unavailable !== undefined
      end(event)
    }
    askRunner = (signal) => {
      end({ _tag: "Request" })
      return unlessAborted(new Promise((resolve) => (answer = resolve)), signal, false)
    }
    yield* Effect.addFinalizer(() =>
      Effect.sync(() => {
        handlers.forEach((unsubscribe) => unsubscribe())
        askRunner = tellRunner = undefined
        answer?.(!isRefusing())
      }),
    )
    const onClose = (): TurnEvent =>
      phase === "settled"
        ? { _tag: "Settled" }
        : phase === "received" || phase === "aborted"
          ? { _tag: "Closed" }
          : { _tag: "CutOff", outcome: { _tag: "Unsent" } }
    yield* Effect.forkScoped(Effect.map(Deferred.await(open.closed), () => offer(onClose())))

    const next = Effect.gen(function* () {
      while (true) {
        const event = yield* Effect.timeoutOption(Queue.take(events), SILENCE_MS[phase])
        if (Option.isSome(event) && event.value) return event.value
        if (Option.isNone(event) && phase === "aborted") end(ABORT)
        else if (Option.isNone(event) && live()?.isIdle()) end({ _tag: "Settled" })
        else if (Option.isNone(event)) resume()
      }
    })
    const turn: Turn = {
      next,
      allow: (isAllowed) => Effect.sync(() => (isAllowed || refuse(), answer?.(isAllowed))),
      abort: Effect.sync(() => (refuse(), live()?.abort())),
    }
    return { turn, sent: (): void => void (phase = live()?.isIdle() ? "deferred" : "sent") }
  })

  const send = Effect.fn("PiHost.send")(function* (sessionId: string, { text, card }: Prompt) {
    const open = current()
    if (open?.session.id !== sessionId || !isIdle()) return undefined
    const { turn, sent } = yield* listen(open)
    // Pi drops a queued message without a word, so it is sent in the very tick in which Pi is idle, or not at all.
    if (current() !== open || !isIdle()) return undefined
    const noModel: TurnEvent = { _tag: "CutOff", outcome: { _tag: "Failed", reason: "no model is selected" } }
    if (!open.ctx.model) return { ...turn, next: Effect.succeed(noModel) }
    ;[refusingUntilMs, isLastTurnOurs] = [0, true]
    open.pi.sendMessage(
      { customType: WAKEUP_MESSAGE, content: text, display: true, details: card },
      { triggerTurn: true },
    )
    sent()
    return turn
  })

  return { isIdle: Effect.sync(isIdle), awaitIdle, send, ownResponses: Stream.fromPubSub(ownResponses) }
})
