// Turns what a try has left in the copy into its job's proposal.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import type { PlatformError } from "effect/PlatformError"
import { type ChangeSet, type FileChange, filesOf, isRealChange } from "../../domain/changes/ChangeSet.ts"
import { type AtOverlap, FIRST_MARK } from "../../domain/changes/MergeText.ts"
import { jobsWith } from "../../domain/history/Jobs.ts"
import { CHANGE_SETS, changedRecord, Work } from "../../domain/jobs/Work.ts"
import { decidedRecord, isOpen, withEarlierSteps } from "../../domain/proposals/Steps.ts"
import { firstFew, gained } from "../../domain/Text.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { History } from "../../services/History.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { type Captured, Repositories, type Site } from "../../services/Repositories.ts"
import { makeStepReader } from "../changes/steps.ts"
import { makeSides } from "./sides.ts"
import { makeSparing } from "./sparing.ts"

const MAX_NAMES = 20

const fewOf = (names: ReadonlyArray<string>): Array<string> | undefined =>
  names.length > 0 ? firstFew([...new Set(names)], MAX_NAMES) : undefined

export const makeHarvest = Effect.gen(function* () {
  const history = yield* History
  const changesOf = yield* makeStepReader
  const spare = yield* makeSparing
  const fs = yield* FileSystem.FileSystem
  const changeSets = yield* ChangeSets
  const folders = yield* JobFolders
  const repositories = yield* Repositories
  const { changesIn } = yield* makeSides

  const loadOrNone = (job: string, name: string) =>
    Effect.map(changeSets.load(folders.folderOf(job), name), (changes) => changes ?? [])

  const seenByGit = Effect.fnUntraced(function* (captured: Captured) {
    const isInSubmodule = (file: string): boolean => captured.submodules.some((folder) => file.startsWith(folder))
    const { changes, ...told } = yield* spare(
      yield* changesIn(captured.changes),
      yield* changesIn(captured.work),
      captured,
    )
    return {
      ...told,
      changes: changes.map((change) =>
        isInSubmodule(change.file) ? { ...change, outside: "submodule" as const } : change,
      ),
    }
  })

  /** Ignored files count only if `edit` or `write` changed them. The rest is what the job installed or built. */
  const writtenUnseen = Effect.fnUntraced(function* (site: Site, job: string, seen: ReadonlyArray<string>) {
    const written = yield* loadOrNone(job, CHANGE_SETS.written)
    const unseen = new Set(yield* repositories.unseen(site, gained(seen, filesOf(written))))
    const brought = filesOf(yield* loadOrNone(job, CHANGE_SETS.brought))
    const changeOf = Effect.fnUntraced(function* ({
      file,
      before,
    }: FileChange): Effect.fn.Return<FileChange, PlatformError> {
      // A command of the job's may have made the file that it then edited.
      const isUsers = brought.includes(file) || (yield* changeSets.read(site.repository.root, file)) !== undefined
      return {
        file,
        before: isUsers ? before : undefined,
        after: yield* changeSets.read(site.root, file),
        outside: "ignored",
      }
    })
    const changes = yield* Effect.forEach(
      written.filter(({ file }) => unseen.has(file)),
      changeOf,
    )
    return changes.filter(isRealChange)
  })

  /** Of the files in which earlier steps overlapped the user's work, those that the job has put in order. */
  const resolvedBy = ({ root }: Site, { overlaps = [], marked = [] }: Work, changed: ReadonlyArray<string>) =>
    Effect.filter(
      overlaps.filter((file) => marked.includes(file) || changed.includes(file)),
      (file) =>
        Effect.map(
          Effect.flatMap(changeSets.read(root, file), changeSets.bytesOf),
          (bytes) => !bytes?.includes(FIRST_MARK),
        ),
    )

  /** The earlier steps, if the commit that the job has pushed holds all of them. */
  const pushedSteps = Effect.fnUntraced(function* ({ buildsOn = [] }: Work, { pushes, readReached }: Captured) {
    const { jobs } = yield* history.known
    const steps = withEarlierSteps(jobs, jobsWith(jobs, buildsOn).filter(isOpen))
    if (!steps || pushes.length === 0 || !readReached) return undefined
    const changes = yield* changeSets.combine(yield* changesOf(steps))
    const left = yield* changeSets.merge(yield* readReached(filesOf(changes)), changes)
    return left.steps.length === 0 && changes.length > 0 ? steps : undefined
  })

  /** Stores the job's step, and gives its work with the records of that. Nothing if the copy has gone. */
  const harvest = Effect.fn("Workplaces.harvest")(function* (site: Site, job: string, begun: Work) {
    const captured = yield* repositories.capture(site)
    if (!captured) return undefined
    const seen = yield* seenByGit(captured)
    const all = [...seen.changes, ...(yield* writtenUnseen(site, job, captured.changes.files))]
    const resolves = yield* resolvedBy(site, begun, filesOf(all))
    const unresolved = gained(resolves, begun.overlaps ?? [])
    const changes = all.filter(({ file }) => !unresolved.includes(file))
    const folder = folders.folderOf(job)
    if (changes.length > 0 || (yield* changeSets.load(folder, CHANGE_SETS.own)))
      yield* changeSets.save(folder, CHANGE_SETS.own, changes)
    const pushed = yield* pushedSteps(begun, captured)
    const work: Work = {
      ...begun,
      branch: captured.branch ?? begun.branch,
      count: changes.length,
      buildsOn: pushed ? undefined : begun.buildsOn,
      resolves: resolves.length > 0 ? resolves : undefined,
      pushes: fewOf([...(begun.pushes ?? []), ...captured.pushes]),
      branches: fewOf(captured.branches),
      spared: fewOf(gained(unresolved, seen.spared)),
      rewrote: fewOf(gained(begun.overlaps ?? [], seen.rewrote)),
      caveats: fewOf([...(begun.caveats ?? []), ...captured.caveats]),
    }
    const atMs = yield* Clock.currentTimeMillis
    const closing = pushed ? [decidedRecord(pushed.all, atMs, { state: "kept", branch: captured.pushes[0] })] : []
    return { work, records: [changedRecord(job, atMs, work, filesOf(changes)), ...closing] }
  }, Effect.scoped)

  /** The changes to the copy that git can neither store nor take out again. */
  const ignoredChanges = Effect.fnUntraced(function* (job: string) {
    const all = [...(yield* loadOrNone(job, CHANGE_SETS.brought)), ...(yield* loadOrNone(job, CHANGE_SETS.own))]
    return all.filter(({ outside }) => outside === "ignored")
  })

  /** Makes changes in the copy, whatever is in their way. */
  const force = Effect.fnUntraced(function* (root: string, changes: ChangeSet, how: AtOverlap) {
    if (changes.length === 0 || !(yield* fs.exists(root))) return
    const folder = yield* changeSets.open(root)
    yield* folder.land((yield* changeSets.merge(root, changes, how)).steps)
  }, Effect.scoped)

  return { harvest, loadOrNone, ignoredChanges, force }
})
