// Sends a prompt into the chat, and reads from Pi's events how its turn ended.
import type { MessageEndEvent } from "@earendil-works/pi-coding-agent"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Queue from "effect/Queue"
import type { Outcome } from "../domain/Outcome.ts"
import { WAKEUP_MESSAGE } from "../domain/View.ts"
import type { Prompt } from "../services/PiHost.ts"
import { type Attached, Attachment } from "./Attachment.ts"

/** Pi swallows an error in starting a turn, and going idle in silence is the only sign of one. */
const SILENCE = "2 seconds"
/** A message sent while other extensions still handle the last turn's end waits for them. */
const DEFERRED_SILENCE = "1 minute"

type TurnEvent =
  | { readonly _tag: "Message"; readonly message: MessageEndEvent["message"] }
  | { readonly _tag: "Compacted"; readonly usd: number }
  | { readonly _tag: "Settled"; readonly aborted: boolean }
  | { readonly _tag: "Typed" }
  | { readonly _tag: "Closed" }

const listen = Effect.fnUntraced(function* ({ pi, closed }: Attached) {
  const queue = yield* Queue.unbounded<TurnEvent>()
  const offer = (event: TurnEvent): void => void Queue.offerUnsafe(queue, event)
  yield* Effect.acquireRelease(
    Effect.sync(() => [
      pi.on("message_end", ({ message }) => offer({ _tag: "Message", message })),
      pi.on("session_compact", ({ compactionEntry }) =>
        offer({ _tag: "Compacted", usd: compactionEntry.usage?.cost.total ?? 0 }),
      ),
      pi.on("input", ({ source }) => (source === "extension" ? undefined : offer({ _tag: "Typed" }))),
      pi.on("agent_settled", ({ aborted }) => offer({ _tag: "Settled", aborted })),
    ]),
    (handlers) => Effect.sync(() => handlers.forEach((unsubscribe) => unsubscribe())),
  )
  yield* Effect.forkScoped(Effect.andThen(Deferred.await(closed), Queue.offer(queue, { _tag: "Closed" })))
  return queue
})

const followTurn = Effect.fnUntraced(function* (
  events: Queue.Dequeue<TurnEvent>,
  isIdle: () => boolean,
  onCost: Prompt["onCost"],
): Effect.fn.Return<Outcome | undefined> {
  const isDeferred = isIdle()
  let isReceived = false
  let hasTyped = false
  let isJoined = false
  let costUsd = 0
  let soFar: Outcome = { _tag: "Failed", error: "Pi ended the turn without an answer", costUsd }
  while (true) {
    const next: Option.Option<TurnEvent> = yield* Effect.timeoutOption(
      Queue.take(events),
      isDeferred && !isReceived ? DEFERRED_SILENCE : SILENCE,
    )
    if (Option.isNone(next)) {
      if (isIdle()) return { ...soFar, costUsd }
      continue
    }
    const event: TurnEvent = next.value
    if (event._tag === "Closed") return isReceived ? { _tag: "Aborted", costUsd } : undefined
    if (event._tag === "Typed") hasTyped = true
    if (event._tag === "Compacted") costUsd += event.usd
    // An abort during Pi's wait to retry leaves an error last, so `aborted` comes first.
    if (event._tag === "Settled" && (isReceived || !isDeferred))
      return { ...(event.aborted ? { _tag: "Aborted" } : soFar), costUsd }
    if (event._tag !== "Message") continue

    const message: MessageEndEvent["message"] = event.message
    isReceived ||= message.role === "custom" && message.customType === WAKEUP_MESSAGE
    if (!isReceived) continue
    // Extensions send messages as the user too, and the turn is still ours after those.
    if (message.role === "user") isJoined = hasTyped
    if (message.role === "toolResult") costUsd += message.usage?.cost.total ?? 0
    if (message.role === "assistant") {
      costUsd += message.usage.cost.total
      if (message.stopReason === "error" || message.stopReason === "aborted") {
        soFar = { _tag: "Failed", error: message.errorMessage ?? `the request ended as ${message.stopReason}`, costUsd }
      } else {
        const answer = message.content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("")
        soFar = { _tag: "Answered", answer, costUsd }
        if (isJoined || !message.content.some((part) => part.type === "toolCall")) return soFar
      }
    }
    yield* onCost(costUsd)
  }
})

export const deliver = Effect.fn("PiHost.deliver")(function* (
  sessionId: string,
  { text, card, onCost }: Prompt,
  isFree: () => boolean,
) {
  const { current } = yield* Attachment
  const attached = current()
  if (attached?.session.id !== sessionId) return undefined
  const { pi, ctx } = attached
  const events = yield* listen(attached)
  const isIdle = (): boolean => current() === attached && ctx.isIdle()

  // Pi drops a queued message without a word, so it is sent in the very tick in which Pi is idle, or not at all.
  if (current() !== attached || !isFree()) return undefined
  if (!ctx.model) return { _tag: "Failed", error: "no model is selected", costUsd: 0 } satisfies Outcome
  pi.sendMessage({ customType: WAKEUP_MESSAGE, content: text, display: true, details: card }, { triggerTurn: true })

  return yield* Effect.onInterrupt(followTurn(events, isIdle, onCost), () =>
    Effect.sync(() => (current() === attached ? ctx.abort() : undefined)),
  )
}, Effect.scoped)
