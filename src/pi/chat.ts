// The chat as a place for runs: when it is free, and a wake-up's turn there as a series of events.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent"
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Option from "effect/Option"
import * as Queue from "effect/Queue"
import type { Prompt } from "../domain/runs/Lane.ts"
import type { TurnEvent } from "../domain/runs/Outcome.ts"
import type { Turn } from "../services/PiHost.ts"
import { CurrentSession, type OpenSession } from "./CurrentSession.ts"
import { gateRequests, unlessAborted, WAKEUP_MESSAGE } from "./protocol.ts"

/** Pi is idle for a moment between aborting a turn and closing its session, as on `/new` and on quit. */
const CALM_MS = 500
/** It is idle too while extensions handle what the user typed, and drops that message if a turn starts meanwhile. */
const INPUT_MS = 10_000
/** Pi can become idle with no event, after compaction for one. */
const IDLE_POLL_MS = 250
/** Pi swallows an error in starting a turn, and going idle in silence is the only sign of one. */
const SILENCE_MS = 2000
/** A message that is sent while other extensions still handle the last turn's end waits for them. */
const DEFERRED_SILENCE_MS = 60_000
/** An extension can answer the end of a turn by starting another at once, and that is still the run's doing. */
const SETTLE_MS = 10
/** After we stop a turn, those that extensions start are refused too, until the user types or this long passes without one. */
const REFUSAL_MS = 60_000

/** How Pi's totals label a worker's spending. */
export const WORKER_USAGE = { kind: "worker", note: "pi-rouse" } as const

export const makeChat = Effect.gen(function* () {
  const { current, onOpen } = yield* CurrentSession
  const clock = yield* Clock.Clock
  const settled = yield* Latch.make()
  const uptimeMs = (): number => Number(clock.monotonicTimeNanosUnsafe() / 1_000_000n)
  let busyUntilMs = 0
  let refusingUntilMs = 0
  let isLastTurnOurs = false
  /** Set while a run has the chat. */
  let askRunner: ((signal: AbortSignal | undefined) => Promise<boolean>) | undefined

  const busyFor = (ms: number): void => void (busyUntilMs = uptimeMs() + ms)
  const refuse = (): void => void (refusingUntilMs = uptimeMs() + REFUSAL_MS)
  const isRefusing = (): boolean => uptimeMs() < refusingUntilMs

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
    let phase: "deferred" | "sent" | "received" | "settled" = "sent"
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
        if (message.role === "assistant") offer({ _tag: "Response", ...message })
        if (message.role === "toolResult" && message.usage) offer({ _tag: "Usage", usage: message.usage })
      }),
      pi.on("input", ({ source }) => {
        if (source === "extension") return resume()
        hasTyped = true
        if (phase === "settled") end({ _tag: "Settled" })
      }),
      pi.on("agent_start", resume),
      pi.on("session_compact", offerEntries),
      pi.on("agent_settled", ({ aborted }) => {
        if (phase === "deferred") return
        // An abort during Pi's wait to retry leaves an error as the last message, so `aborted` decides.
        if (aborted) return end({ _tag: "CutOff", outcome: { _tag: "Aborted" } })
        phase = "settled"
        offer()
      }),
    ]
    askRunner = (signal) => {
      end({ _tag: "Request" })
      return unlessAborted(new Promise((resolve) => (answer = resolve)), signal, false)
    }
    yield* Effect.addFinalizer(() =>
      Effect.sync(() => {
        handlers.forEach((unsubscribe) => unsubscribe())
        askRunner = undefined
        answer?.(!isRefusing())
      }),
    )
    const onClose = (): TurnEvent =>
      phase === "settled"
        ? { _tag: "Settled" }
        : { _tag: "CutOff", outcome: { _tag: phase === "received" ? "Aborted" : "Unsent" } }
    yield* Effect.forkScoped(Effect.map(Deferred.await(open.closed), () => offer(onClose())))

    const next = Effect.gen(function* () {
      while (true) {
        const waitMs = phase === "settled" ? SETTLE_MS : phase === "deferred" ? DEFERRED_SILENCE_MS : SILENCE_MS
        const event = yield* Effect.timeoutOption(Queue.take(events), waitMs)
        if (Option.isSome(event) && event.value) return event.value
        if (Option.isNone(event) && live()?.isIdle()) end({ _tag: "Settled" })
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

  return { isIdle: Effect.sync(isIdle), awaitIdle, send }
})
