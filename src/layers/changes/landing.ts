// Puts new versions in the place of a folder's files, all or none.
//
// Each new version is first written to a slot in a staging folder, so a full disk fails before anything has changed. A
// step then exchanges its slot with its file. That needs no space, keeps what it replaces, and undoes itself.
import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Schema from "effect/Schema"
import {
  asStored,
  type ChangeSet,
  type FileChange,
  filesOf,
  Identity,
  isSameVersion,
  StoredChange,
} from "../../domain/changes/ChangeSet.ts"
import { mergedText } from "../../domain/changes/MergeText.ts"
import { modeOfNew, withExecutable, withModesOfOldNames } from "../../domain/changes/Modes.ts"
import { type HistoryRecord, isRecord } from "../../domain/history/HistoryRecord.ts"
import { explain, firstFew } from "../../domain/Text.ts"
import { ChangeSets, InTheWay } from "../../services/ChangeSets.ts"
import { Environment } from "../../services/Environment.ts"
import { Files } from "../../services/Files.ts"
import { History } from "../../services/History.ts"
import { Lock, LockError } from "../../services/Lock.ts"
import { Problems } from "../../services/Problems.ts"
import { keepOwner, orMissing, readDecoded, RETRY_TWICE } from "../Files.ts"
import { bestEffort } from "../internal/bestEffort.ts"
import { timeLimit } from "../internal/timeLimit.ts"
import { AS_IS, makeVersions, SIDE_BY_SIDE } from "./versions.ts"

/** It is in the folder itself, since a rename cannot cross file systems. */
const STAGING = ".rouse-tmp"
const LOCK_WAIT = "10 seconds"

/** Written once every slot is full, and removed once all or none have landed. */
const Manifest = Schema.fromJsonString(
  Schema.Struct({ steps: Schema.Array(StoredChange), records: Schema.Array(Schema.Unknown) }),
)

/** Where one step takes place. */
interface Site extends StoredChange {
  readonly path: string
  readonly slot: string
  /** Used only where the system cannot swap two files. */
  readonly aside: string
  /** A second copy of the new text, by which the step can be taken out of a later save. */
  readonly spare: string
}

export const makeLanding = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { dirname, join } = yield* Path.Path
  const { agentDir } = yield* Environment
  const files = yield* Files
  const history = yield* History
  const lock = yield* Lock
  const problems = yield* Problems
  const { bytesOf, create, infoAt, versionAt } = yield* makeVersions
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

  /** The new file takes the old one's mode and owner, but for whether it is executable. */
  const fillSlot = Effect.fnUntraced(function* ({ file, before, after, path, slot, spare }: Site & FileChange) {
    const old = before && before.kind !== "link" ? yield* fs.stat(path) : undefined
    if (old && !(old.mode & 0o200)) return yield* new InTheWay({ file, reason: "is read-only" })
    if (!after) return
    if (!old || after.kind === "link") return yield* create(after, slot, { mode: modeOfNew(after) })
    const text = yield* bytesOf(after)
    yield* create(text ? { ...after, content: { _tag: "Bytes", bytes: text } } : after, slot, { mode: 0o600 })
    if (text) yield* fs.writeFile(spare, text)
    const mode = before?.kind === after.kind ? old.mode : withExecutable(old.mode, after.kind === "executable")
    yield* keepOwner(fs, slot, old)
    yield* fs.chmod(slot, mode & 0o7777)
  })

  /** Removes the folders above `path` that are empty, as git does. */
  const removeEmpty = Effect.fnUntraced(function* (root: string, path: string) {
    for (let folder = dirname(path); folder !== root; folder = dirname(folder)) {
      const names = yield* orMissing(fs.readDirectory(folder))
      if (names?.length) return
      // Not recursive, so it fails if a file has just been saved there.
      if (names) yield* fs.remove(folder)
    }
  })
  // An empty folder that stays behind does no harm.
  const prune = (root: string, path: string): Effect.Effect<void> =>
    bestEffort(Effect.retry(removeEmpty(root, path), RETRY_TWICE))

  /** The file and its slot change places. Either may be missing. */
  const exchange = Effect.fnUntraced(function* (root: string, { path, slot, aside }: Site) {
    const inPlace = yield* infoAt(path)
    const inSlot = yield* infoAt(slot)
    if (inPlace && inSlot) {
      if (yield* files.swap(slot, path)) return
      yield* fs.rename(path, aside)
      yield* fs.rename(slot, path)
      yield* fs.rename(aside, slot)
    } else if (inPlace) {
      yield* fs.rename(path, slot)
      yield* prune(root, path)
    } else if (inSlot) {
      yield* fs.makeDirectory(dirname(path), { recursive: true })
      yield* fs.rename(slot, path)
    }
  })

  const holds = (path: string, version: Identity | undefined): Effect.Effect<boolean, PlatformError> =>
    Effect.map(Effect.retry(versionAt(path), RETRY_TWICE), (found) => isSameVersion(found, version))

  const isFolder = (path: string): Effect.Effect<boolean, PlatformError> =>
    Effect.map(infoAt(path), (info) => info?.type === "Directory")

  /** Editors take no lock, so only what has come out into the slot shows whether a save landed in the last instant. */
  const landOne = Effect.fnUntraced(function* (root: string, site: Site) {
    const savedJustNow = new InTheWay({ file: site.file, reason: "was saved just now" })
    if (yield* isFolder(site.path)) return yield* new InTheWay({ file: site.file, reason: "is a folder now" })
    if (!(yield* holds(site.path, site.before))) return yield* savedJustNow
    yield* exchange(root, site)
    if (!(yield* holds(site.slot, site.before))) return yield* savedJustNow
  })

  /** Ends an exchange by renames that was cut off halfway. */
  const clearAside = Effect.fnUntraced(function* ({ path, slot, aside }: Site) {
    if (!(yield* infoAt(aside))) return
    const hasLanded = (yield* infoAt(path)) !== undefined
    yield* fs.rename(aside, hasLanded ? slot : path)
  })

  /** Gives `false` for a file that has been saved since it landed. */
  const exchangeBack = Effect.fnUntraced(function* (root: string, site: Site) {
    yield* clearAside(site)
    const hasNotLanded = yield* holds(site.slot, site.after)
    if (hasNotLanded) {
      yield* prune(root, site.path)
      return true
    }
    if (!(yield* holds(site.path, site.after)) || (yield* isFolder(site.path))) return false
    yield* exchange(root, site)
    if (yield* holds(site.slot, site.after)) return true
    // What came out is a save of the last instant, so it goes back.
    yield* exchange(root, site)
    return false
  })

  /**
   * Takes a step out of a file that has been saved since it landed. Gives `false` if the user must look at the file.
   * An overlap gets conflict marks, since the slot may be all that still has the lines which the step replaced.
   */
  const mergeBack = Effect.fnUntraced(function* ({ after, path, slot, spare }: Site) {
    const versions = yield* Effect.forEach([spare, slot, path], versionAt)
    const [inSpare, inSlot, inPlace] = versions
    // The spare is not flushed, so a power cut can leave less of it.
    const isWhole = inSpare?.hash === after?.hash
    if (!isWhole || !inSlot || !inPlace || versions.some((version) => version?.kind === "link")) return false
    const [landed, displaced, present] = yield* Effect.forEach(versions, bytesOf)
    if (!landed || !displaced || !present) return false
    const merged = mergedText(landed.toString(AS_IS), displaced.toString(AS_IS), present.toString(AS_IS), "marks")
    const isBack = yield* files.replaceIfUnchanged(path, present, Buffer.from(merged.text, AS_IS))
    // A slot that holds the new version is how `recover` knows that a step has not landed.
    if (isBack) yield* after ? fs.rename(spare, slot) : fs.remove(slot)
    return isBack && merged.overlaps.length === 0
  })

  const takeAllBack = Effect.fnUntraced(function* (root: string, sites: ReadonlyArray<Site>) {
    const staying: Array<Site> = []
    for (const site of sites.toReversed()) {
      const isBack = (yield* exchangeBack(root, site)) || (yield* mergeBack(site))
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
