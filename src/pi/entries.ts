// Reads a session from its end, so that the cost does not grow with its length.
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent"

export type Entries = ExtensionContext["sessionManager"]

export function* newestFirst(session: Entries): Generator<SessionEntry> {
  for (let entry = session.getLeafEntry(); entry; entry = session.getEntry(entry.parentId ?? "")) yield entry
}

/** Gives a function that gives, oldest first, what has been added since it was made or last called. */
export const followEntries = (session: Entries): (() => Array<SessionEntry>) => {
  let lastId = session.getLeafId()
  return () => {
    const since = lastId
    const added: Array<SessionEntry> = []
    lastId = session.getLeafId()
    for (const entry of newestFirst(session)) {
      if (entry.id === since) return added.reverse()
      added.push(entry)
    }
    // After a move to another branch, what lies behind is old.
    return since === null ? added.reverse() : []
  }
}
