// Works out what a change set makes of a folder's files.
import * as Effect from "effect/Effect"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import {
  type ChangeSet,
  type FileChange,
  isBytesOf,
  isRealChange,
  isSameVersion,
  joined,
  type Version,
  versionOf,
} from "../../domain/changes/ChangeSet.ts"
import { type AtOverlap, changedLines, mergedText } from "../../domain/changes/MergeText.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { AS_IS, makeVersions, SIDE_BY_SIDE } from "./versions.ts"

type Service = ChangeSets["Service"]

interface MergedFile {
  readonly file: string
  readonly step?: FileChange
  readonly overlap: string | undefined
}

const MAX_PLACES = 5

/** Refuses a name with a part that is `..`, `.git` or empty. No job makes one, but a stored name may be damaged. */
const isInProject = (file: string): boolean => !/(^|[\\/])(\.\.|\.git|)([\\/]|$)/i.test(file)

/** Such as `a.ts:3-4, 9`. */
const placesIn = (file: string, lines: ReadonlyArray<string>): string =>
  `${file}:${lines.slice(0, MAX_PLACES).join(", ")}`

/** What a file becomes at an overlap that cannot be settled line by line. */
const wholeVersion = (
  present: Version | undefined,
  after: Version | undefined,
  how: AtOverlap,
): Version | undefined => {
  if (how === "change") return after
  return how === "marks" ? (present ?? after) : present
}

export const makeMerging = Effect.gen(function* () {
  const { join } = yield* Path.Path
  const versions = yield* makeVersions

  const mergeInto: Service["mergeInto"] = Effect.fnUntraced(function* (present, { file, before, after }, how) {
    // Where the change leaves the mode alone, the present one stays.
    const kind = before?.kind === after?.kind ? present?.kind : after?.kind
    const withKind = (version: Version | undefined): Version | undefined =>
      version && { ...version, kind: kind ?? version.kind }
    const whole = (overlap: string) => ({ version: wholeVersion(present, after, how), overlap })
    if (isSameVersion(present, after)) return { version: present }
    if (isSameVersion(present, before)) return { version: after }
    if (!present) return whole(`${file}, which has gone`)
    if ([before, after, present].some((version) => version?.kind === "link")) return whole(`${file}, which has changed`)
    if (present.hash === before?.hash) return { version: withKind(after) }
    if (after && [present.hash, before?.hash].includes(after.hash)) return { version: withKind(present) }

    const [from, to, now] = yield* Effect.forEach([before, after, present], versions.bytesOf)
    if (!from || !to || !now) return whole(`${file}, which has changed`)
    const isDamaged = (before && !isBytesOf(before, from)) || (after && !isBytesOf(after, to))
    if (isDamaged) return whole(`${file}, whose stored change is damaged`)
    if (!after) {
      // A file that has been edited since is not deleted.
      const edited = changedLines(from.toString(AS_IS), now.toString(AS_IS))
      return edited.length > 0 ? whole(placesIn(file, edited)) : { version: undefined }
    }
    const { text, overlaps } = mergedText(from.toString(AS_IS), to.toString(AS_IS), now.toString(AS_IS), how)
    const version = { ...versionOf(Buffer.from(text, AS_IS), kind), mode: present.mode }
    return overlaps.length > 0 ? { version, overlap: placesIn(file, overlaps) } : { version }
  })

  /** Takes one file through all of its changes, and gives the first overlap. */
  const mergeAllInto = Effect.fnUntraced(function* (present: Version | undefined, changes: ChangeSet, how: AtOverlap) {
    let version = present
    let overlap: string | undefined
    for (const change of changes) {
      const merged = yield* mergeInto(version, change, how)
      version = merged.version
      overlap ??= merged.overlap
    }
    return { version, overlap }
  })

  const byFile = (changes: ChangeSet): Map<string, ChangeSet> => Map.groupBy(joined(changes), ({ file }) => file)

  const merge: Service["merge"] = Effect.fnUntraced(function* (root, changes, how = "stay") {
    const all = byFile(changes)
    const mergeFile = Effect.fnUntraced(function* ([file, own]: [string, ChangeSet]): Effect.fn.Return<
      MergedFile,
      PlatformError
    > {
      if (!isInProject(file)) return { file, overlap: `${file}, which is not in the project` }
      const link = yield* versions.linkAbove(root, file)
      // The changes may themselves put a folder in the place of that link.
      if (link !== undefined && all.get(link)?.at(-1)?.before?.kind !== "link")
        return { file, overlap: `${file}, which the link ${link} leads elsewhere` }
      const before = link === undefined ? yield* versions.versionAt(join(root, file)) : undefined
      const { version: after, overlap } = yield* mergeAllInto(before, own, how)
      return { file, overlap, step: { file, before, after, outside: own[0]?.outside } }
    })
    const merged = yield* Effect.forEach(all, mergeFile, SIDE_BY_SIDE)
    return {
      steps: merged.flatMap(({ step }) => step ?? []).filter(isRealChange),
      overlaps: merged.flatMap(({ overlap }) => overlap ?? []),
      overlapping: merged.filter(({ overlap }) => overlap !== undefined).map(({ file }) => file),
    }
  })

  const combine: Service["combine"] = Effect.fnUntraced(function* (changes) {
    const combined: Array<FileChange> = []
    for (const [first, ...later] of byFile(changes).values()) {
      if (!first) continue
      const { version } = yield* mergeAllInto(first.after, later, "change")
      combined.push({ ...first, after: version })
    }
    return combined.filter(isRealChange)
  })

  return { merge, mergeInto, combine }
})
