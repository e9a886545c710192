// The jobs that the user has not seen.
import * as HashSet from "effect/HashSet"
import * as Schema from "effect/Schema"
import { Flag, inBatches, optional, record, type Slice } from "./Slice.ts"

/** The user has seen these jobs or, with no list, all so far. */
export const Read = record("read", { runs: optional(Schema.Array(Schema.String)) })

export interface Inbox {
  readonly needsYou: HashSet.HashSet<string>
  readonly others: HashSet.HashSet<string>
}

export const isUnseen = ({ needsYou, others }: Inbox, id: string): boolean =>
  HashSet.has(needsYou, id) || HashSet.has(others, id)

export const unseenIds = ({ needsYou, others }: Inbox): Array<string> => [...needsYou, ...others]

export const inboxCounts = ({ needsYou, others }: Inbox): { readonly needsYou: number; readonly others: number } => ({
  needsYou: HashSet.size(needsYou),
  others: HashSet.size(others),
})

export const withoutUnseen = (inbox: Inbox, ids: ReadonlyArray<string>): Inbox =>
  ids.reduce(
    ({ needsYou, others }, id) => ({ needsYou: HashSet.remove(needsYou, id), others: HashSet.remove(others, id) }),
    inbox,
  )

export const withUnseen = (inbox: Inbox, id: string, needsYou = false): Inbox => {
  const list = needsYou ? "needsYou" : "others"
  return { ...withoutUnseen(inbox, [id]), [list]: HashSet.add(inbox[list], id) }
}

export const InboxPiece = Schema.Struct({ ids: Schema.Array(Schema.String), needsYou: Flag })

export const inboxSlice: Slice<Inbox, typeof InboxPiece.Type> = {
  empty: { needsYou: HashSet.empty(), others: HashSet.empty() },
  pieces: ({ needsYou, others }) => [
    ...inBatches(needsYou).map((ids) => ({ ids, needsYou: true })),
    ...inBatches(others).map((ids) => ({ ids })),
  ],
  restore: (inbox, { ids, needsYou }) => ids.reduce((next, id) => withUnseen(next, id, needsYou), inbox),
}
