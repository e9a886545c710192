// Takes a wake-up that failed with no response out of the model's context. Left in, it would be obeyed with the user's
// next message, even if it has been cancelled since, and every retry would add a copy.
import type { CustomMessageEntry, ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent"
import { isError } from "../domain/runs/Outcome.ts"
import { isWakeup, withRemovals } from "./contextEdits.ts"
import { newestFirst } from "./entries.ts"
import { WAKEUP_MESSAGE } from "./protocol.ts"

/** The conversation from its end back to the model's last response, which may be one that the user aborted halfway. */
function* sinceLastResponse({ sessionManager }: ExtensionContext): Generator<SessionEntry> {
  for (const entry of newestFirst(sessionManager)) {
    const message = entry.type === "message" && entry.message.role === "assistant" ? entry.message : undefined
    if (message && message.stopReason !== "error" && (!isError(message) || message.content.length > 0)) return
    yield entry
  }
}

const isFailedRequest = (entry: SessionEntry): boolean =>
  entry.type === "message" && entry.message.role === "assistant" && entry.message.stopReason === "error"

export const endsInError = (ctx: ExtensionContext): boolean => [...sinceLastResponse(ctx)].some(isFailedRequest)

/** The wake-ups in the context that only errors have followed. */
const unanswered = (ctx: ExtensionContext): Array<CustomMessageEntry> => {
  const found: Array<CustomMessageEntry> = []
  const edited = new Set<string>()
  let hasFailed = false
  for (const entry of sinceLastResponse(ctx)) {
    hasFailed ||= isFailedRequest(entry)
    if (entry.type === "context_edit") edited.add(entry.targetId)
    if (isWakeup(entry) && hasFailed && !edited.has(entry.id)) found.push(entry)
  }
  return found
}

/**
 * Gives a test of whether the latest wake-up has been taken out. Pi rebuilds the whole context for each hook that takes
 * edits, and then stops warming the cache, so those are there only while they are needed.
 */
export const dropUnanswered = (pi: ExtensionAPI): (() => boolean) => {
  let isDropped = false
  let unhookSettling: (() => void) | undefined

  pi.on("message_end", ({ message }) => {
    if (message.role === "custom" && message.customType === WAKEUP_MESSAGE) isDropped = false
    if (message.role !== "assistant" || message.stopReason !== "error") return
    unhookSettling ??= pi.on("agent_before_settle", (event, ctx) => {
      // A message that waits in Pi's queue gives the wake-up one more chance.
      const wakeups = event.context.pendingMessages.length === 0 ? unanswered(ctx) : []
      isDropped ||= wakeups.length > 0
      return { entries: withRemovals(event, wakeups) }
    })
  })
  pi.on("agent_settled", () => {
    unhookSettling?.()
    unhookSettling = undefined
  })

  // A turn that is aborted, or dies with its Pi, takes no edit. So the next hides what it left, until it can take one.
  pi.on("before_agent_start", (_, ctx) => {
    const left = unanswered(ctx)
    if (left.length === 0) return
    const isLeft = (content: unknown): boolean => left.some((wakeup) => wakeup.content === content)
    const hooks = [
      pi.on("context", ({ messages }) => ({
        messages: messages.filter((one) => one.role !== "custom" || one === messages.at(-1) || !isLeft(one.content)),
      })),
      pi.on("turn_end", (event) => {
        unhook()
        return { entries: withRemovals(event, left) }
      }),
      pi.on("agent_settled", () => unhook()),
    ]
    const unhook = (): void => hooks.forEach((unsubscribe) => unsubscribe())
  })
  return () => isDropped
}
