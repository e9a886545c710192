// Puts one file's new version in place, or takes it out again.
//
// A step exchanges its slot with its file. That needs no space, keeps what it replaces, and undoes itself.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import { type FileChange, type Identity, isSameVersion, type StoredChange } from "../../domain/changes/ChangeSet.ts"
import { mergedText } from "../../domain/changes/MergeText.ts"
import { modeOfNew, withExecutable } from "../../domain/changes/Modes.ts"
import { InTheWay } from "../../services/ChangeSets.ts"
import { Files } from "../../services/Files.ts"
import { keepOwner, modifiedMs, orMissing, RETRY_TWICE, SAVE_MS } from "../Files.ts"
import { bestEffort } from "../internal/bestEffort.ts"
import { AS_IS, makeVersions } from "./versions.ts"

/** Where one step takes place. */
export interface Site extends StoredChange {
  readonly path: string
  readonly slot: string
  /** Used only where the system cannot swap two files. */
  readonly aside: string
  /** A second copy of the new text, by which the step can be taken out of a later save. */
  readonly spare: string
}

export const makeSlots = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { dirname } = yield* Path.Path
  const files = yield* Files
  const { bytesOf, create, infoAt, versionAt } = yield* makeVersions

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

  /** An editor that has just emptied a file goes on writing into it, even once it has been moved to a slot. */
  const awaitSave = Effect.fnUntraced(function* (info: FileSystem.File.Info | undefined) {
    if (info?.type !== "File" || info.size > 0) return
    const ageMs = Math.abs((yield* Clock.currentTimeMillis) - modifiedMs(info))
    if (ageMs < SAVE_MS) yield* Effect.sleep(SAVE_MS - ageMs)
  })

  /** Editors take no lock, so only what has come out into the slot shows whether a save landed in the last instant. */
  const landOne = Effect.fnUntraced(function* (root: string, site: Site) {
    const savedJustNow = new InTheWay({ file: site.file, reason: "was saved just now" })
    const info = yield* infoAt(site.path)
    if (info?.type === "Directory") return yield* new InTheWay({ file: site.file, reason: "is a folder now" })
    yield* awaitSave(info)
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
    yield* awaitSave(yield* infoAt(path))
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

  /** Gives `false` if the user must look at the file. */
  const takeBack = Effect.fnUntraced(function* (root: string, site: Site) {
    return (yield* exchangeBack(root, site)) || (yield* mergeBack(site))
  })

  return { fillSlot, landOne, takeBack, clearAside, holds, prune }
})
