// Takes wake-ups out of the model's context. They stay in the session.
import type { BoundaryResult, BoundaryState, CustomMessageEntry, SessionEntry } from "@earendil-works/pi-coding-agent"
import { WAKEUP_MESSAGE } from "./protocol.ts"

export const isWakeup = (
  entry: SessionEntry,
): entry is CustomMessageEntry & { readonly customType: typeof WAKEUP_MESSAGE } =>
  entry.type === "custom_message" && entry.customType === WAKEUP_MESSAGE

/** What other extensions have asked for at this boundary, and then the removal of these entries. */
export const withRemovals = (
  { entries }: BoundaryState,
  removed: ReadonlyArray<SessionEntry>,
): NonNullable<BoundaryResult["entries"]> => [
  ...entries,
  ...removed.map(({ id }) => ({ type: "context_edit" as const, targetId: id, replacement: null })),
]
