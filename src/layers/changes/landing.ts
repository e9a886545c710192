// Puts new versions in the place of a folder's files, all or none.
//
// Each new version is first written to a slot in a staging folder, so a full disk fails before anything has changed.
// `slots.ts` lands each one.
import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import * as Schema from "effect/Schema"
import { asStored, type ChangeSet, type FileChange, filesOf, StoredChange } from "../../domain/changes/ChangeSet.ts"
import { withModesOfOldNames } from "../../domain/changes/Modes.ts"
import { type HistoryRecord, isRecord } from "../../domain/history/HistoryRecord.ts"
import { explain, firstFew } from "../../domain/Text.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { Environment } from "../../services/Environment.ts"
import { Files } from "../../services/Files.ts"
import { History } from "../../services/History.ts"
import { Lock, LockError } from "../../services/Lock.ts"
import { Problems } from "../../services/Problems.ts"
import { orMissing, readDecoded } from "../Files.ts"
import { bestEffort } from "../internal/bestEffort.ts"
import { timeLimit } from "../internal/timeLimit.ts"
import { makeSlots, type Site } from "./slots.ts"
import { SIDE_BY_SIDE } from "./versions.ts"

/** It is in the folder itself, since a rename cannot cross file systems. */
const STAGING = ".rouse-tmp"
const LOCK_WAIT = "10 seconds"

/** Written once every slot is full, and removed once all or none have landed. */
const Manifest = Schema.fromJsonString(
  Schema.Struct({ steps: Schema.Array(StoredChange), records: Schema.Array(Schema.Unknown) }),
)

export const makeLanding = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { agentDir } = yield* Environment
  const files = yield* Files
  const history = yield* History
  const lock = yield* Lock
  const problems = yield* Problems
  const { fillSlot, landOne, takeBack, clearAside, holds, prune } = yield* makeSlots
  /** A file in here names each folder that is being changed, so that any Pi finds what a killed one left. */
  const pointers = join(agentDir, "wakeup", "landing")

  const pointerTo = (root: string): string =>
    join(pointers, createHash("sha256").update(root).digest("hex").slice(0, 16))
  const manifestIn = (root: string): string => join(root, STAGING, "manifest")
  const sitesIn = <Step extends StoredChange>(root: string, steps: ReadonlyArray<Step>): Array<Step & Site> =>
    steps.map((step, at) => {
      const slot = join(root, STAGING, String(at))
      return { ...step, path: join(root, step.file), slot, aside: `${slot}.aside`, spare: `${slot}.spare` }
    })

  const takeAllBack = Effect.fnUntraced(function* (root: string, sites: ReadonlyArray<Site>) {
    const staying: Array<Site> = []
    for (const site of sites.toReversed()) {
      const isBack = yield* takeBack(root, site)
      if (!isBack) staying.push(site)
    }
    const names = firstFew(filesOf(staying), 8).join(", ")
    if (names)
      yield* problems.show(
        `A change to ${root} was cut off and taken back. You had saved over part of it, so look at ${names}.`,
      )
  })

  const clear = Effect.fnUntraced(function* (root: string) {
    yield* fs.remove(manifestIn(root), { force: true })
    yield* fs.remove(join(root, STAGING), { recursive: true, force: true })
    yield* fs.remove(pointerTo(root), { force: true })
  })

  /** If every step had landed, only the records may be missing. Otherwise all of them are taken back. */
  const recover = Effect.fnUntraced(function* (root: string) {
    if (!(yield* fs.exists(pointerTo(root)))) return
    const manifest = yield* readDecoded(fs, Manifest, manifestIn(root))
    const sites = sitesIn(root, manifest?.steps ?? [])
    yield* Effect.forEach(sites, clearAside)
    const landed = yield* Effect.filter(sites, ({ slot, before }) => holds(slot, before))
    if (landed.length < sites.length) yield* takeAllBack(root, sites)
    else yield* history.commit(manifest?.records.filter(isRecord) ?? [])
    for (const { path } of sites.filter(({ after }) => !after)) yield* prune(root, path)
    yield* clear(root)
  }, Effect.uninterruptible)

  const stage = Effect.fnUntraced(function* (
    root: string,
    sites: ReadonlyArray<Site & FileChange>,
    records: ReadonlyArray<HistoryRecord>,
  ) {
    yield* files.writeAtomically(pointerTo(root), Buffer.from(root))
    yield* fs.remove(join(root, STAGING), { recursive: true, force: true })
    yield* fs.makeDirectory(join(root, STAGING), { mode: 0o700 })
    yield* fs.writeFileString(join(root, STAGING, ".gitignore"), "*\n")
    yield* Effect.forEach(sites, fillSlot, SIDE_BY_SIDE)
    yield* files.writeAtomically(manifestIn(root), Buffer.from(JSON.stringify({ steps: sites.map(asStored), records })))
  })

  const land = Effect.fn("ChangeSets.land")(function* (
    root: string,
    steps: ChangeSet,
    records: ReadonlyArray<HistoryRecord>,
  ) {
    if (steps.length === 0) return yield* history.commit(records)
    // Deletions come first, since a file may take the place of a folder.
    const deletions = steps.filter(({ after }) => !after)
    const others = steps.filter(({ after }) => after)
    const sites = sitesIn(root, withModesOfOldNames([...deletions, ...others]))
    // What cannot be cleared now does no harm, and is cleared by the next change or the next Pi.
    const tidy = bestEffort(clear(root))
    yield* Effect.tapError(stage(root, sites, records), () => tidy)
    // After a failure no further step begins, and those under way are finished before any is taken back.
    const landAll = (some: ReadonlyArray<Site>) => Effect.forEach(some, (site) => landOne(root, site), SIDE_BY_SIDE)
    yield* landAll(sites.slice(0, deletions.length)).pipe(
      Effect.andThen(landAll(sites.slice(deletions.length))),
      Effect.andThen(history.commit(records)),
      Effect.tapError(() => Effect.andThen(takeAllBack(root, sites), tidy)),
    )
    yield* tidy
  }, Effect.uninterruptible)

  const open: ChangeSets["Service"]["open"] = Effect.fnUntraced(function* (root) {
    const path = `${pointerTo(root)}.lock`
    const reason = `another Pi is still changing ${root}.`
    yield* lock.acquire(path).pipe(timeLimit(LOCK_WAIT, () => new LockError({ path, reason })))
    yield* recover(root)
    return { land: (steps, records = []) => land(root, steps, records) }
  })

  const mend = Effect.gen(function* () {
    const names = (yield* orMissing(fs.readDirectory(pointers))) ?? []
    // The names with a dot are locks and drafts.
    for (const name of names.filter((one) => !one.includes("."))) {
      if (yield* lock.isLocked(join(pointers, `${name}.lock`))) continue
      const root = yield* orMissing(fs.readFileString(join(pointers, name)))
      // A folder on a drive that is away keeps its pointer until it is back.
      if (root !== undefined && (yield* fs.exists(root))) yield* Effect.scoped(open(root))
    }
  }).pipe(Effect.catch((error) => problems.show(`Cannot mend a change that was cut off: ${explain(error)}`)))

  return { open, mend }
})
