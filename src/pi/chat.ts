// The chat as a place for runs: when it is free, and whose turn is under way.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as PubSub from "effect/PubSub"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { Prompt } from "../domain/runs/Lane.ts"
import { isError, type TurnEvent } from "../domain/runs/Outcome.ts"
import { responseEvent } from "../domain/runs/ProviderError.ts"
import type { OwnResponse } from "../services/PiHost.ts"
import { makeChatCache } from "./chatCache.ts"
import { CALM_MS, type ChatTurn, listenForTurn } from "./chatTurn.ts"
import { CurrentSession, type OpenSession, PiModules } from "./CurrentSession.ts"
import { gateRequests, RUN_VARIABLE, trackReplies, WAKEUP_MESSAGE } from "./protocol.ts"
import { makeRefusal } from "./refusal.ts"
import { dropUnanswered } from "./unanswered.ts"

/** Pi is idle while extensions handle what the user typed, and drops that message if a turn starts meanwhile. */
const INPUT_MS = 10_000
/** A message that is half typed goes first, unless the user has left it for this long. */
const TYPING_MS = 10_000
/** Pi can become idle with no event, after compaction for one. */
const IDLE_POLL_MS = 250
export const modelName = (model: { readonly provider: string; readonly id: string }): string =>
  `${model.provider}/${model.id}`

/** Whatever Pi starts until the scope closes inherits the run's address. */
const handDown = (address: string | undefined): Effect.Effect<unknown, never, Scope.Scope> => {
  const set = (value: string | undefined): void => {
    if (value === undefined) delete process.env[RUN_VARIABLE]
    else process.env[RUN_VARIABLE] = value
  }
  const before = process.env[RUN_VARIABLE]
  set(address)
  return Effect.addFinalizer(() => Effect.sync(() => set(before)))
}

export const makeChat = Effect.gen(function* () {
  const { current, onOpen, sinceKeyMs } = yield* CurrentSession
  const { ai, tui } = yield* PiModules
  const clock = yield* Clock.Clock
  const ownResponses = yield* PubSub.unbounded<OwnResponse>()
  const settled = yield* Latch.make()
  const uptimeMs = (): number => Number(clock.monotonicTimeNanosUnsafe() / 1_000_000n)
  let busyUntilMs = 0
  /** Set while a run has the chat. */
  let run: ChatTurn | undefined
  const cache = yield* makeChatCache(() => (run?.isJoined() ? undefined : run))
  const refusal = makeRefusal(
    () => current()?.ctx,
    (key) => tui.matchesKey(key, "enter"),
    uptimeMs,
  )
  const busyFor = (ms: number): void => {
    busyUntilMs = uptimeMs() + ms
  }

  /** Hands each response to the run that has the chat or, with none, to `ownResponses`. */
  const routeResponses = ({ pi, session }: OpenSession): void => {
    const lastReply = trackReplies(pi)
    const isDropped = dropUnanswered(pi)
    let failed: OwnResponse | undefined
    pi.on("message_end", ({ message }, { model }) => {
      if (message.role !== "assistant") return
      const response = responseEvent(message, lastReply(), ai, clock.currentTimeMillisUnsafe())
      // Another extension may go on without the wake-up's prompt. That costs the run, and does not answer it.
      if (run) return run.onResponse(isDropped() ? { _tag: "Usage", usage: message.usage } : response)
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
    busyUntilMs = 0
    refusal.end()
    pi.on("input", ({ source }) => {
      busyFor(INPUT_MS)
      if (source !== "extension") refusal.end()
    })
    pi.on("session_before_switch", () => busyFor(CALM_MS))
    pi.on("session_before_fork", () => busyFor(CALM_MS))
    pi.on("agent_settled", ({ aborted }) => {
      busyFor(aborted ? CALM_MS : 0)
      settled.openUnsafe()
    })
    gateRequests(pi, async (signal) => {
      if (refusal.refuses()) return false
      cache.onRequest()
      return run?.mayRequest(signal) ?? true
    })
  })

  const isTyping = (): boolean => sinceKeyMs() < TYPING_MS && Boolean(current()?.ctx.ui.getEditorText())
  const isIdle = (): boolean => current()?.ctx.isIdle() === true && uptimeMs() >= busyUntilMs && !isTyping()
  const awaitIdle = Effect.gen(function* () {
    while (!isIdle()) yield* Effect.andThen(settled.close, Effect.timeoutOption(settled.await, IDLE_POLL_MS))
  })

  const send = Effect.fn("PiHost.send")(function* (sessionId: string, prompt: Prompt, runAddress?: string) {
    const open = current()
    if (open?.session.id !== sessionId || !isIdle()) return undefined
    const listening = yield* listenForTurn(
      open,
      () => (current() === open ? open.ctx : undefined),
      refusal,
      prompt,
      sinceKeyMs,
    )
    const { turn, sent } = listening
    yield* Effect.addFinalizer(() => Effect.sync(() => (run = undefined)))
    // Pi drops a queued message without a word, so it is sent in the very tick in which Pi is idle, or not at all.
    if (current() !== open || !isIdle()) return undefined
    const noModel: TurnEvent = { _tag: "CutOff", outcome: { _tag: "Failed", reason: "no model is selected" } }
    if (!open.ctx.model) return { ...turn, next: Effect.succeed(noModel) }
    yield* handDown(runAddress)
    run = listening
    refusal.end()
    open.pi.sendMessage(
      { customType: WAKEUP_MESSAGE, content: prompt.text, display: true, details: prompt.card },
      { triggerTurn: true },
    )
    sent()
    return turn
  })

  return {
    isIdle: Effect.sync(isIdle),
    awaitIdle,
    send,
    ownResponses: Stream.fromPubSub(ownResponses),
    nextCacheEvent: cache.next,
  }
})
