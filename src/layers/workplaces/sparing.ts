// Takes out of a job's changes what only undid the user's uncommitted work.
import * as Effect from "effect/Effect"
import type { PlatformError } from "effect/PlatformError"
import {
  type ChangeSet,
  type FileChange,
  isRealChange,
  isSameVersion,
  type Version,
} from "../../domain/changes/ChangeSet.ts"
import { renames } from "../../domain/changes/DiffLines.ts"
import { gistLines, hasLostAll, lostLines, onlyRestores } from "../../domain/proposals/Sparing.ts"
import { gained } from "../../domain/Text.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import type { Captured } from "../../services/Repositories.ts"

/** At most this many of the job's files are searched for lines that it has moved. */
const SEARCHED_FILES = 200

type Clearing = Pick<Captured, "hasStash" | "hasCleared">

export const makeSparing = Effect.gen(function* () {
  const changeSets = yield* ChangeSets

  const linesOf = (version: Version | undefined): Effect.Effect<Array<string>, PlatformError> =>
    Effect.map(changeSets.bytesOf(version), (bytes) => gistLines(bytes?.toString() ?? ""))

  const linesAdded = Effect.fnUntraced(function* (changes: ChangeSet) {
    const added = new Set<string>()
    for (const { before, after } of changes.slice(0, SEARCHED_FILES))
      for (const line of gained(yield* linesOf(before), yield* linesOf(after))) added.add(line)
    return added
  })

  /** `work` is the user's own change to the same file. */
  const judge = Effect.fnUntraced(function* (
    change: FileChange,
    work: FileChange,
    added: ReadonlySet<string>,
    { hasStash, hasCleared }: Clearing,
  ) {
    const { version, overlap } = yield* changeSets.mergeInto(change.after, work, "stay")
    const versions = yield* Effect.all({
      committed: linesOf(work.before),
      work: linesOf(work.after),
      left: linesOf(change.after),
      restored: linesOf(version),
    })
    // If the job changed the same lines with the user's work put aside, its change counts from the committed file.
    // Then `keep` finds the overlap, and does not overwrite that work.
    const wasAside = hasStash || (hasCleared && hasLostAll(versions))
    if (overlap !== undefined && wasAside)
      return { change: { ...change, before: work.before }, isSpared: true, isRewritten: false }
    const isSpared = !isSameVersion(version, change.after) && onlyRestores(versions, added)
    const isRewritten = lostLines(isSpared ? { ...versions, left: versions.restored } : versions).length > 0
    return { change: isSpared ? { ...change, after: version } : change, isSpared, isRewritten }
  })

  /** Also gives the files that it `spared`, and those in which the job itself `rewrote` or removed lines of that work. */
  return Effect.fnUntraced(function* (all: ChangeSet, work: ChangeSet, clearing: Clearing) {
    const renamed = new Set(renames(all).values())
    const users = new Map(work.filter(({ file }) => !renamed.has(file)).map((change) => [change.file, change]))
    const added = users.size > 0 ? yield* linesAdded(all) : new Set<string>()
    const judged = yield* Effect.forEach(all, (change) => {
      const own = users.get(change.file)
      return own ? judge(change, own, added, clearing) : Effect.succeed({ change, isSpared: false, isRewritten: false })
    })
    return {
      changes: judged.map(({ change }) => change).filter(isRealChange),
      spared: judged.filter(({ isSpared }) => isSpared).map(({ change }) => change.file),
      rewrote: judged.filter(({ isRewritten }) => isRewritten).map(({ change }) => change.file),
    }
  })
})
