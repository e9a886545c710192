// Takes a wake-up that failed with no response out of the model's context. Left in, it would be obeyed with the user's
// next message, even if it has been cancelled since, and every retry would add a copy.
import type { AgentBeforeSettleEvent, BoundaryResult, ExtensionAPI } from "@earendil-works/pi-coding-agent"
import { WAKEUP_MESSAGE } from "./protocol.ts"

/** Gives a test of whether the latest wake-up has been taken out. */
export const dropUnanswered = (pi: ExtensionAPI): (() => boolean) => {
  /** The latest wake-up, until the model responds to it or its turn is over. */
  let latest: { readonly text: unknown; hasFailed: boolean } | undefined
  /** Pi takes no edit at the end of a turn that is aborted, so these are filtered out until another turn ends. */
  const aborted = new Set<unknown>()
  let isDropped = false
  let unsubscribe: (() => void) | undefined

  const drop = ({ entries, context }: AgentBeforeSettleEvent): BoundaryResult => {
    // A message that waits in Pi's queue gives the wake-up one more chance.
    const failed = latest?.hasFailed && context.pendingMessages.length === 0 ? latest : undefined
    const edits = context.contextEntries
      .map(({ sourceEntry }) => sourceEntry)
      .filter(
        (entry) => entry.type === "custom_message" && (entry.content === failed?.text || aborted.has(entry.content)),
      )
      .map(({ id }) => ({ type: "context_edit" as const, targetId: id, replacement: null }))
    aborted.clear()
    if (failed) [latest, isDropped] = [undefined, true]
    return { entries: [...entries, ...edits] }
  }

  pi.on("message_end", ({ message }) => {
    if (message.role === "custom" && message.customType === WAKEUP_MESSAGE) {
      ;[latest, isDropped] = [{ text: message.content, hasFailed: false }, false]
      aborted.delete(message.content)
    }
    if (message.role !== "assistant" || message.stopReason === "aborted" || !latest) return
    if (message.stopReason !== "error") return void (latest = undefined)
    latest.hasFailed = true
    // Only when needed, since Pi rebuilds the whole context for this event.
    unsubscribe ??= pi.on("agent_before_settle", drop)
  })
  pi.on("agent_settled", () => {
    if (latest?.hasFailed) aborted.add(latest.text)
    latest = undefined
    if (aborted.size > 0) return
    unsubscribe?.()
    unsubscribe = undefined
  })
  pi.on("context", ({ messages }) =>
    aborted.size > 0
      ? { messages: messages.filter((message) => message.role !== "custom" || !aborted.has(message.content)) }
      : undefined,
  )
  return () => isDropped
}
