// Takes a wake-up that failed with no response out of the model's context. Left in, it would be obeyed with the user's
// next message, even if it has been cancelled since, and every retry would add a copy.
import type {
  BoundaryResult,
  BoundaryState,
  CustomMessageEntry,
  ExtensionAPI,
  ExtensionContext,
  SessionEntry,
} from "@earendil-works/pi-coding-agent"
import { isError } from "../domain/runs/Outcome.ts"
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
    const isWakeup = entry.type === "custom_message" && entry.customType === WAKEUP_MESSAGE
    if (isWakeup && hasFailed && !edited.has(entry.id)) found.push(entry)
  }
  return found
}

const withRemovals = ({ entries }: BoundaryState, wakeups: ReadonlyArray<CustomMessageEntry>): BoundaryResult => ({
  entries: [
    ...entries,
    ...wakeups.map(({ id }) => ({ type: "context_edit" as const, targetId: id, replacement: null })),
  ],
})

/**
 * Gives a test of whether the latest wake-up has been taken out. Pi rebuilds the whole context for each hook that takes
 * edits, so those are added only when they are needed.
 */
export const dropUnanswered = (pi: ExtensionAPI): (() => boolean) => {
  let isDropped = false
  let isHooked = false

  pi.on("message_end", ({ message }) => {
    if (message.role === "custom" && message.customType === WAKEUP_MESSAGE) isDropped = false
    if (isHooked || message.role !== "assistant" || message.stopReason !== "error") return
    isHooked = true
    pi.on("agent_before_settle", (event, ctx) => {
      // A message that waits in Pi's queue gives the wake-up one more chance.
      const wakeups = event.context.pendingMessages.length === 0 ? unanswered(ctx) : []
      isDropped ||= wakeups.length > 0
      return withRemovals(event, wakeups)
    })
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
        return withRemovals(event, left)
      }),
      pi.on("agent_settled", () => unhook()),
    ]
    const unhook = (): void => hooks.forEach((unsubscribe) => unsubscribe())
  })
  return () => isDropped
}
