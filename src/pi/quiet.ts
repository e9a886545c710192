// Takes a quiet run out of the model's context. It stays in the session, and the requests before it still match a cache.
import type { BoundaryResult, BoundaryState, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent"
import * as Predicate from "effect/Predicate"
import { isWakeup, withRemovals } from "./contextEdits.ts"
import { newestFirst } from "./entries.ts"
import { QUIET_ENTRY } from "./protocol.ts"

const roleOf = (entry: SessionEntry): string | undefined => (entry.type === "message" ? entry.message.role : undefined)

/** The entries from the latest wake-up on, the wake-up last. */
const latestRun = ({ sessionManager }: ExtensionContext): Array<SessionEntry> => {
  const entries: Array<SessionEntry> = []
  for (const entry of newestFirst(sessionManager)) {
    entries.push(entry)
    if (isWakeup(entry)) return entries
  }
  return []
}

export const withoutRun = (
  state: BoundaryState,
  ctx: ExtensionContext,
  quietCards: Set<string>,
): BoundaryResult | undefined => {
  const entries = latestRun(ctx)
  const wakeup = entries.at(-1)
  // What another extension has said in this turn, or is about to, needs the rest of the turn to make sense.
  const goesOn = state.continue || state.context.pendingMessages.length > 0
  if (wakeup?.type !== "custom_message" || goesOn || entries.some((entry) => roleOf(entry) === "user")) return undefined
  const own = entries.filter((entry) => entry === wakeup || ["assistant", "toolResult"].includes(roleOf(entry) ?? ""))
  const run = Predicate.hasProperty(wakeup.details, "run") ? String(wakeup.details.run) : ""
  quietCards.add(run)
  return { entries: [...withRemovals(state, own), { type: "custom", customType: QUIET_ENTRY, data: run }] }
}
