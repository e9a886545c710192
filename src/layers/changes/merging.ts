// Works out what a change set makes of a folder's files.
import * as Effect from "effect/Effect"
import type { PlatformError } from "effect/PlatformError"
import {
  type ChangeSet,
  type FileChange,
  isRealChange,
  isSameVersion,
  joined,
  type Version,
  versionOf,
} from "../../domain/changes/ChangeSet.ts"
import { type AtOverlap, changedLines, mergedText } from "../../domain/changes/MergeText.ts"
import { ChangeSets, type Merged } from "../../services/ChangeSets.ts"
import { makeVersions, SIDE_BY_SIDE } from "./versions.ts"

type Service = ChangeSets["Service"]

const MAX_PLACES = 5

/** Git's own files are never a job's, and a stored name may have been damaged. */
const isInProject = (file: string): boolean => !/(^|[\\/])(\.\.|\.git|)([\\/]|$)/i.test(file)

export const makeMerging = Effect.gen(function* () {
  const versions = yield* makeVersions

  const mergeInto: Service["mergeInto"] = Effect.fnUntraced(function* (present, { file, before, after }, how) {
    const kind = before?.kind === after?.kind ? present?.kind : after?.kind
    const withKind = (version: Version | undefined): Version | undefined =>
      version && { ...version, kind: kind ?? version.kind }
    const whole = (overlap: string) => ({
      version: how === "change" ? after : (present ?? (how === "marks" ? after : undefined)),
      overlap,
    })
    if (isSameVersion(present, after)) return { version: present }
    if (isSameVersion(present, before)) return { version: after }
    if (!present) return whole(`${file}, which has gone`)
    if ([before, after, present].some((version) => version?.kind === "link")) return whole(`${file}, which has changed`)
    if (present.hash === before?.hash) return { version: withKind(after) }
    if (after && [present.hash, before?.hash].includes(after.hash)) return { version: withKind(present) }

    // Read as Latin-1, any bytes come back as they were, whatever their encoding.
    const texts = yield* Effect.forEach([before, after, present], versions.bytesOf)
    const [from, to, now] = texts.map((bytes) => bytes?.toString("latin1"))
    if (from === undefined || to === undefined || now === undefined) return whole(`${file}, which has changed`)
    if (!after) {
      // A file is not deleted under anything that was added to it.
      const later = changedLines(from, now)
      return later.length > 0 ? whole(`${file}:${later.slice(0, MAX_PLACES).join(", ")}`) : { version: undefined }
    }
    const { text, overlaps } = mergedText(from, to, now, how)
    const version = versionOf(Buffer.from(text, "latin1"), kind)
    return overlaps.length > 0
      ? { version, overlap: `${file}:${overlaps.slice(0, MAX_PLACES).join(", ")}` }
      : { version }
  })

  /** Takes one file through all of its changes. */
  const mergeAllInto = Effect.fnUntraced(function* (present: Version | undefined, changes: ChangeSet, how: AtOverlap) {
    const overlaps: Array<string> = []
    let version = present
    for (const change of changes) {
      const merged = yield* mergeInto(version, change, how)
      version = merged.version
      if (merged.overlap !== undefined) overlaps.push(merged.overlap)
    }
    return { version, overlaps: overlaps.slice(0, 1) }
  })

  const byFile = (changes: ChangeSet): Map<string, ChangeSet> => Map.groupBy(joined(changes), ({ file }) => file)

  const merge: Service["merge"] = Effect.fnUntraced(function* (root, changes, how = "stay") {
    const all = byFile(changes)
    const mergeFile = Effect.fnUntraced(function* ([file, own]: [string, ChangeSet]): Effect.fn.Return<
      Omit<Merged, "overlapping">,
      PlatformError
    > {
      if (!isInProject(file)) return { steps: [], overlaps: [`${file}, which is not in the project`] }
      const link = yield* versions.linkAbove(root, file)
      // The changes may themselves put a folder in the place of that link.
      if (link !== undefined && all.get(link)?.at(-1)?.before?.kind !== "link")
        return { steps: [], overlaps: [`${file}, which the link ${link} leads elsewhere`] }
      const before = yield* versions.read(root, file)
      const { version: after, overlaps } = yield* mergeAllInto(before, own, how)
      return { steps: [{ file, before, after, outside: own[0]?.outside }].filter(isRealChange), overlaps }
    })
    const merged = yield* Effect.forEach(all, mergeFile, SIDE_BY_SIDE)
    return {
      steps: merged.flatMap(({ steps }) => steps),
      overlaps: merged.flatMap(({ overlaps }) => overlaps),
      overlapping: [...all.keys()].filter((_, at) => merged[at]?.overlaps.length),
    }
  })

  const combine: Service["combine"] = Effect.fnUntraced(function* (changes) {
    const combined: Array<FileChange> = []
    for (const [first, ...later] of byFile(changes).values()) {
      if (first) combined.push({ ...first, after: (yield* mergeAllInto(first.after, later, "change")).version })
    }
    return combined.filter(isRealChange)
  })

  return { merge, mergeInto, combine }
})
