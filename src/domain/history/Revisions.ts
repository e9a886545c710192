// What each entry has said, revision by revision. An old buffer is merged against this.
import * as HashMap from "effect/HashMap"
import * as Schema from "effect/Schema"
import { type EntryText, isAlike, Standing, Terms } from "../plan/EntryText.ts"
import { hashOf } from "../Text.ts"
import { HOUR_MS, MINUTE_MS } from "../Time.ts"
import { Flag, inBatches, lookUp, Ms, optional, record, type Slice } from "./Slice.ts"

/** This many of the latest revisions are kept, and before those as many that changed the terms. */
const KEPT = 20
export const MIN_GAP_MS = HOUR_MS + MINUTE_MS

/** For an entry that began as a line with no id: a hash of its action then, and the header that followed. */
const Typed = Schema.Struct({ mark: Schema.Int, header: Schema.Int })

/** Without `terms`, it has those of the revision that comes before it in the file. */
const StoredRevision = Schema.Struct({ revision: Schema.Int, standing: Standing, terms: optional(Terms) })

/** An entry says this now. A hand edit keeps the latest revision's number, and any write of ours takes the next. */
export const Revised = record("revised", {
  index: Schema.Int,
  ...StoredRevision.fields,
  /** The line that it replaces, as the user had left it, if history did not have that. A line with no id is revision 0. */
  from: optional(StoredRevision),
  typed: optional(Typed),
  /** The tool or a command has added it. */
  isNew: Flag,
  /** Who has given it a new time. */
  retimedBy: optional(Schema.Literals(["request", "hand"])),
  /** A wake-up's own turn asked for this. */
  isBooked: Flag,
})
export type Revised = typeof Revised.Type

/** The user took an open entry's line out. It raises no revision, so the editor's undo brings the entry back. */
export const Deleted = record("deleted", { index: Schema.Int })

/** What an earlier release knew of an entry that has no id yet. `Upgrade.ts` makes these, and they are never stored. */
export interface Inherited extends Pick<Revised, "atMs" | "index" | "isNew" | "retimedBy" | "typed"> {
  readonly type: "inherited"
  /** None if the record does not say. */
  readonly isOpen?: boolean
  readonly mark?: number
  readonly text?: EntryText | undefined
  /** The latest slot of one that was cancelled. */
  readonly cancelledMs?: number | undefined
}

export interface Revision extends EntryText {
  readonly revision: number
}

/** The entry had the time `slotMs` from `sinceMs`, and was next written long after that time, at `untilMs`. */
const Gap = Schema.Struct({ sinceMs: Ms, slotMs: Ms, untilMs: Ms })
export type Gap = typeof Gap.Type

const facts = {
  index: Schema.Int,
  /** A hash of its action. */
  mark: Schema.Int,
  isOpen: Schema.Boolean,
  /** The tool or a command added it, so a buffer from before then cannot have it. */
  isRequested: Flag,
  typed: optional(Typed),
  changedMs: Ms,
  /** A repeat's latest. Pi may have been closed then, or the clock may have jumped ahead. */
  gap: optional(Gap),
}

export interface KnownEntry extends Schema.Struct.Type<typeof facts> {
  /** Oldest first. Neighbours with the same terms share them. */
  readonly revisions: ReadonlyArray<Revision>
}

export interface Revisions {
  readonly entries: HashMap.HashMap<number, KnownEntry>
  readonly openCount: number
  readonly nextIndex: number
}

export const knownEntry = ({ entries }: Revisions, index: number): KnownEntry | undefined => lookUp(entries, index)
export const knownEntries = ({ entries }: Revisions): Array<KnownEntry> => HashMap.toValues(entries)
export const openCount = (state: Revisions): number => state.openCount
export const firstUnused = ({ nextIndex }: Revisions): number => nextIndex

export const latestOf = ({ revisions }: KnownEntry): Revision | undefined => revisions.at(-1)

/** Whether the plan has given it an id. One that an earlier release made has none at first. */
export const hasId = (known: KnownEntry): boolean => (latestOf(known)?.revision ?? 0) > 0

/** The revision with this number or, if that has been dropped, the one before it, which has the same terms. */
export const revisionAt = ({ revisions }: KnownEntry, number: number): Revision | undefined =>
  revisions.findLast(({ revision }) => revision <= number)

export const actionMarked = (state: Revisions, index: number, mark: number): string | undefined =>
  knownEntry(state, index)?.revisions.findLast(({ terms }) => hashOf(terms["action"] ?? "") === mark)?.terms["action"]

const withEntry = (state: Revisions, known: KnownEntry): Revisions => ({
  entries: HashMap.set(state.entries, known.index, known),
  openCount: state.openCount + Number(known.isOpen) - Number(knownEntry(state, known.index)?.isOpen ?? false),
  nextIndex: Math.max(state.nextIndex, known.index + 1, known.typed?.header ?? 0),
})

const withRevision = (revisions: ReadonlyArray<Revision>, added: Revision): Array<Revision> => {
  const earlier = revisions.filter(({ revision }) => revision < added.revision)
  const later = revisions.filter(({ revision }) => revision > added.revision)
  const terms =
    [earlier.at(-1), later[0]].find((near) => near && isAlike(near.terms, added.terms))?.terms ?? added.terms
  return [...earlier, { ...added, terms }, ...later]
}

/** The first stays too, since it is the line as it was typed or asked for. */
const thinned = (revisions: ReadonlyArray<Revision>): ReadonlyArray<Revision> => {
  const [first, ...older] = revisions.slice(0, -KEPT)
  const turns = older.filter(({ terms }, at) => !isAlike(terms, revisions[at]?.terms ?? {}))
  return first ? [first, ...turns.slice(-KEPT), ...revisions.slice(-KEPT)] : revisions
}

const gapBefore = ({ atMs, retimedBy }: Revised, known: KnownEntry | undefined): Gap | undefined => {
  const latest = known && latestOf(known)
  if (!latest || retimedBy || latest.terms["every"] === undefined) return undefined
  const slotMs = Date.parse(latest.standing.time)
  const isLong = atMs - Math.max(slotMs, known.changedMs) > MIN_GAP_MS
  return isLong ? { sinceMs: known.changedMs, slotMs, untilMs: atMs } : known.gap
}

const afterRevised = (state: Revisions, revised: Revised): Revisions => {
  const { index, revision, standing, from, atMs } = revised
  const known = knownEntry(state, index)
  const terms = revised.terms ?? (known && latestOf(known)?.terms)
  // Its terms were in a line that is lost. The plan has them, and they are recorded again from there.
  if (!terms) return state
  const before = known?.revisions ?? []
  const withBase = from ? withRevision(before, { ...from, terms: from.terms ?? terms }) : before
  return withEntry(state, {
    index,
    mark: revised.terms || !known ? hashOf(terms["action"] ?? "") : known.mark,
    isOpen: standing.status !== "done",
    isRequested: revised.isNew ?? known?.isRequested,
    typed: revised.typed ?? known?.typed,
    changedMs: atMs,
    gap: gapBefore(revised, known),
    revisions: thinned(withRevision(withBase, { revision, standing, terms })),
  })
}

const afterInherited = (state: Revisions, { index, atMs, text, ...news }: Inherited): Revisions => {
  const known = knownEntry(state, index)
  if (known && hasId(known)) return state
  return withEntry(state, {
    index,
    mark: news.mark ?? known?.mark ?? 0,
    isOpen: news.isOpen ?? known?.isOpen ?? true,
    isRequested: news.isNew ?? known?.isRequested,
    typed: news.typed ?? known?.typed,
    changedMs: atMs,
    revisions: text ? [{ revision: 0, ...text }] : (known?.revisions ?? []),
  })
}

export const foldRevisions = (state: Revisions, news: Revised | typeof Deleted.Type | Inherited): Revisions => {
  if (news.type === "revised") return afterRevised(state, news)
  if (news.type === "inherited") return afterInherited(state, news)
  const known = knownEntry(state, news.index)
  return known ? withEntry(state, { ...known, isOpen: false, changedMs: news.atMs }) : state
}

export const forgetEntries = (state: Revisions, closed: ReadonlyArray<number>): Revisions => ({
  ...state,
  entries: HashMap.removeMany(state.entries, closed),
})

export const RevisionsPiece = Schema.Struct({
  nextIndex: optional(Schema.Int),
  entries: optional(Schema.Array(Schema.Struct({ ...facts, revisions: Schema.Array(StoredRevision) }))),
})

const packed = (revisions: ReadonlyArray<Revision>): Array<typeof StoredRevision.Type> =>
  revisions.map((one, at) => (one.terms === revisions[at - 1]?.terms ? { ...one, terms: undefined } : one))

const unpacked = (stored: ReadonlyArray<typeof StoredRevision.Type>): Array<Revision> => {
  const revisions: Array<Revision> = []
  for (const one of stored) revisions.push({ ...one, terms: one.terms ?? revisions.at(-1)?.terms ?? {} })
  return revisions
}

export const revisionsSlice: Slice<Revisions, typeof RevisionsPiece.Type> = {
  empty: { entries: HashMap.empty(), openCount: 0, nextIndex: 0 },
  pieces: (state) => [
    { nextIndex: state.nextIndex },
    ...inBatches(knownEntries(state)).map((some) => ({
      entries: some.map((known) => ({ ...known, revisions: packed(known.revisions) })),
    })),
  ],
  restore: (state, { nextIndex = 0, entries = [] }) =>
    entries.reduce((next, known) => withEntry(next, { ...known, revisions: unpacked(known.revisions) }), {
      ...state,
      nextIndex: Math.max(state.nextIndex, nextIndex),
    }),
}
