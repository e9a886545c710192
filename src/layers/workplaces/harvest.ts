// Turns what a try has left in the copy into its job's proposal.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import {
  type ChangeSet,
  type FileChange,
  filesOf,
  isRealChange,
  isSameVersion,
} from "../../domain/changes/ChangeSet.ts"
import { renames } from "../../domain/changes/DiffLines.ts"
import type { AtOverlap } from "../../domain/changes/MergeText.ts"
import { CHANGE_SETS, changedRecord, Work } from "../../domain/jobs/Work.ts"
import { onlyRestores } from "../../domain/proposals/Sparing.ts"
import { firstFew, gained } from "../../domain/Text.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { type Captured, Repositories, type Site } from "../../services/Repositories.ts"
import { makeSides } from "./sides.ts"

export const makeHarvest = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const changeSets = yield* ChangeSets
  const folders = yield* JobFolders
  const repositories = yield* Repositories
  const { changesIn } = yield* makeSides

  const loadOrNone = (job: string, name: string) =>
    Effect.map(changeSets.load(folders.folderOf(job), name), (changes) => changes ?? [])

  /** The change without the part that only undid the user's uncommitted `work` in that file. */
  const sparing = Effect.fnUntraced(function* (change: FileChange, work: FileChange, hasStash: boolean) {
    const { version, overlap } = yield* changeSets.mergeInto(change.after, work, "stay")
    // It changed these very lines with the user's work put aside, so keeping it must meet that overlap.
    if (overlap !== undefined && hasStash) return { ...change, before: work.before }
    if (isSameVersion(version, change.after)) return undefined
    const [left, restored, users] = yield* Effect.forEach([change.after, version, work.after], changeSets.bytesOf)
    const isMoved =
      left &&
      restored &&
      users &&
      !onlyRestores({ left: left.toString(), restored: restored.toString(), work: users.toString() })
    return isMoved ? undefined : { ...change, after: version }
  })

  const seenByGit = Effect.fnUntraced(function* ({ changes, work, submodules, hasStash }: Captured) {
    const all = yield* changesIn(changes)
    const users = new Map((yield* changesIn(work)).map((change) => [change.file, change]))
    const renamed = new Set(renames(all).values())
    const spared: Array<string> = []
    const own: Array<FileChange> = []
    for (const change of all) {
      const usersWork = renamed.has(change.file) ? undefined : users.get(change.file)
      const lesser = usersWork && (yield* sparing(change, usersWork, hasStash))
      if (lesser) spared.push(change.file)
      own.push({
        ...(lesser ?? change),
        isLoose: submodules.some((folder) => change.file.startsWith(folder)) || undefined,
      })
    }
    return { own: own.filter(isRealChange), spared }
  })

  /** Ignored files count only if `edit` or `write` changed them. The rest is what the job installed or built. */
  const writtenUnseen = Effect.fnUntraced(function* (site: Site, job: string, seen: ReadonlyArray<string>) {
    const written = yield* loadOrNone(job, CHANGE_SETS.written)
    const unseen = new Set(yield* repositories.unseen(site, gained(seen, filesOf(written))))
    const changes = yield* Effect.forEach(
      written.filter(({ file }) => unseen.has(file)),
      (change) => Effect.map(changeSets.read(site.root, change.file), (after) => ({ ...change, after, isLoose: true })),
    )
    return changes.filter(isRealChange)
  })

  /** Stores the job's step, and gives the record of it. Nothing if the copy has gone. */
  const harvest = Effect.fn("Workplaces.harvest")(function* (site: Site, job: string, begun: Work) {
    const captured = yield* repositories.capture(site)
    if (!captured) return undefined
    const { own, spared } = yield* seenByGit(captured)
    const changes = [...own, ...(yield* writtenUnseen(site, job, captured.changes.files))]
    const folder = folders.folderOf(job)
    if (changes.length > 0 || (yield* changeSets.load(folder, CHANGE_SETS.own)))
      yield* changeSets.save(folder, CHANGE_SETS.own, changes)
    const ifAny = (names: ReadonlyArray<string>): Array<string> | undefined =>
      names.length > 0 ? firstFew([...new Set(names)], 20) : undefined
    const work: Work = {
      ...begun,
      count: changes.length,
      pushes: ifAny([...(begun.pushes ?? []), ...captured.pushes]),
      branches: ifAny(captured.branches),
      spared: ifAny(spared),
      caveats: ifAny([...(begun.caveats ?? []), ...captured.caveats]),
    }
    return changedRecord(job, yield* Clock.currentTimeMillis, work, filesOf(changes))
  }, Effect.scoped)

  /** The changes to the copy that git can neither store nor take out again. */
  const looseChanges = Effect.fnUntraced(function* (job: string) {
    const all = [...(yield* loadOrNone(job, CHANGE_SETS.brought)), ...(yield* loadOrNone(job, CHANGE_SETS.own))]
    return all.filter(({ isLoose }) => isLoose)
  })

  /** Makes changes in the copy, whatever is in their way. */
  const force = Effect.fnUntraced(function* (root: string, changes: ChangeSet, how: AtOverlap) {
    if (changes.length === 0 || !(yield* fs.exists(root))) return
    const folder = yield* changeSets.open(root)
    yield* folder.land((yield* changeSets.merge(root, changes, how)).steps)
  }, Effect.scoped)

  return { harvest, loadOrNone, looseChanges, force }
})
