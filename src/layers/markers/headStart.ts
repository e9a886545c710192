// Sends a marker that looks finished to the model before its quiet time is over. Only its job's writes wait for that.
import * as Effect from "effect/Effect"
import { type Finding, keyOf, type Ledger, withFindings } from "../../domain/markers/Ledger.ts"
import { isBare, looksFinished, type Unsettled } from "../../domain/markers/QuietTime.ts"
import { GUARDED_TOOLS } from "../../domain/markers/Settings.ts"
import { Examiner } from "./examine.ts"
import { LedgerFile } from "./ledgerFile.ts"
import { Project } from "./project.ts"
import { MarkerQueue } from "./queue.ts"

type Saved = ReadonlyMap<string, Unsettled>
type Found = Omit<Finding, "state">

interface Early extends Found {
  /** In the ledger. */
  readonly id: number
  readonly savedMs: number | undefined
  /** Lets its job write or, with `false`, drops it. */
  readonly settle: (isWanted: boolean) => Effect.Effect<void>
}

const newMarkers = (saved: Saved): Array<Found> =>
  [...saved].flatMap(([file, { fresh }]) => fresh.map(({ marker }) => ({ file, marker })))

/** Beside another new marker or note it may be part of a flood, or lack a note, so it must be the only one. */
const onlyNewMarker = (saved: Saved): Found | undefined => {
  const [first, second] = newMarkers(saved)
  return second ? undefined : first
}

export const makeHeadStart = Effect.gen(function* () {
  const examiner = yield* Examiner
  const ledgerFile = yield* LedgerFile
  const project = yield* Project
  const queue = yield* MarkerQueue
  let early: Early | undefined
  /** One guess is all that a marker gets, however often it is saved as it is typed. */
  let hasGuessed = false

  /** The ledger as it would be with no head start. */
  const without = (ledger: Ledger, id = early?.id): Ledger =>
    id === undefined ? ledger : { ...ledger, entries: ledger.entries.filter((entry) => entry.id !== id) }

  /** Its file stays unsettled, so the marker is then judged as if nothing had happened. */
  const drop = Effect.fnUntraced(function* ({ id, settle }: Early) {
    early = undefined
    yield* settle(false)
    yield* ledgerFile.update((ledger) => without(ledger, id))
  })

  const begin = Effect.fnUntraced(function* (finding: Finding, savedMs: number | undefined) {
    const { nextId: id } = yield* ledgerFile.current
    early = { ...finding, id, savedMs, settle: yield* queue.holdWrites(id) }
    yield* ledgerFile.update((ledger) => withFindings(ledger, [finding]))
  })

  const offer = Effect.fnUntraced(function* (saved: Saved) {
    if (newMarkers(saved).length === 0) hasGuessed = false
    const found = onlyNewMarker(saved)
    if (hasGuessed || !found || !looksFinished(found.marker)) return
    hasGuessed = true
    // Only the guard can make a write wait.
    const { tools } = yield* project.settings
    if (!found.marker.question && !tools.every((tool) => GUARDED_TOOLS.includes(tool))) return
    const takeOnlyIt = Effect.fnUntraced(function* ([finding, other]: ReadonlyArray<Finding>) {
      const isIt = finding !== undefined && !other && keyOf(finding.marker) === keyOf(found.marker)
      if (isIt && finding.state.status === "queued") yield* begin(finding, saved.get(found.file)?.lastSaveMs)
      return () => false
    })
    yield* examiner.examineSaved(new Map([...saved].filter(([file]) => file === found.file)), takeOnlyIt)
  })

  const dropIfOutdated = Effect.fnUntraced(function* (saved: Saved) {
    if (!early) return
    const found = onlyNewMarker(saved)
    const isSame = found?.file === early.file && keyOf(found.marker) === keyOf(early.marker)
    const isSavedAgain = saved.get(early.file)?.lastSaveMs !== early.savedMs
    if (!isSame || (isBare(early.marker) && isSavedAgain)) yield* drop(early)
  })

  /** Git writes a file before it records what it was doing, so it is asked again as the quiet time ends. */
  const dropIfFromGit = Effect.fnUntraced(function* (due: Saved) {
    const asked = early
    if (!asked || !due.has(asked.file)) return
    const isTyped = yield* Effect.match(examiner.askGit(asked.file), {
      onSuccess: (heldByGit) => !heldByGit(asked.marker),
      // The judgement that follows holds it, and shows this fault.
      onFailure: () => false,
    })
    if (!isTyped) yield* drop(asked)
  })

  /** For the files whose quiet time is over. */
  const confirm = Effect.fnUntraced(function* (settled: ReadonlySet<string>) {
    if (!early || !settled.has(early.file)) return
    const { settle } = early
    early = undefined
    hasGuessed = false
    yield* settle(true)
  })

  return { without, offer, dropIfOutdated, dropIfFromGit, confirm }
})
