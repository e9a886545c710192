// Turns what a try has left in the copy into its job's proposal.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { PlatformError } from "effect/PlatformError"
import { type FileChange, filesOf, isRealChange } from "../../domain/changes/ChangeSet.ts"
import { FIRST_MARK } from "../../domain/changes/MergeText.ts"
import { jobsWith } from "../../domain/history/Jobs.ts"
import { CHANGE_SETS, changedRecord, Work } from "../../domain/jobs/Work.ts"
import { decidedRecord, isOpen, withEarlierSteps } from "../../domain/proposals/Steps.ts"
import { firstFew, gained } from "../../domain/Text.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { History } from "../../services/History.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { type Captured, Repositories, type Site } from "../../services/Repositories.ts"
import { makeStepReader } from "../changes/steps.ts"
import { makeReplaying } from "./replaying.ts"
import { makeSidesReader } from "./sides.ts"
import { makeSparing } from "./sparing.ts"

const MAX_NAMES = 20

const fewOf = (names: ReadonlyArray<string>): Array<string> | undefined =>
  names.length > 0 ? firstFew([...new Set(names)], MAX_NAMES) : undefined

export const makeHarvest = Effect.gen(function* () {
  const history = yield* History
  const changesOf = yield* makeStepReader
  const spare = yield* makeSparing
  const changeSets = yield* ChangeSets
  const folders = yield* JobFolders
  const repositories = yield* Repositories
  const changesIn = yield* makeSidesReader
  const { loadOrNone } = yield* makeReplaying

  const seenByGit = Effect.fnUntraced(function* (captured: Captured) {
    const isInSubmodule = (file: string): boolean => captured.submodules.some((folder) => file.startsWith(folder))
    const all = yield* changesIn(captured.changes)
    const usersWork = yield* changesIn(captured.work)
    const { changes, spared, rewrote } = yield* spare(all, usersWork, captured)
    const placed = (change: FileChange): FileChange =>
      isInSubmodule(change.file) ? { ...change, outside: "submodule" } : change
    return { changes: changes.map(placed), spared, rewrote }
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
    const ignored = written.filter(({ file }) => unseen.has(file))
    const changes = yield* Effect.forEach(ignored, changeOf)
    return changes.filter(isRealChange)
  })

  /** Of the files in which earlier steps overlapped the user's work, those that the job has put in order. */
  const resolvedBy = ({ root }: Site, { overlaps = [], marked = [] }: Work, changed: ReadonlyArray<string>) => {
    const hasNoMarks = Effect.fnUntraced(function* (file: string) {
      const version = yield* changeSets.read(root, file)
      const bytes = yield* changeSets.bytesOf(version)
      return !bytes?.includes(FIRST_MARK)
    })
    // A file that could not be given marks counts only if the job has changed it.
    const candidates = overlaps.filter((file) => marked.includes(file) || changed.includes(file))
    return Effect.filter(candidates, hasNoMarks)
  }

  /** The earlier steps, if the commit that the job has pushed holds all of them. */
  const pushedSteps = Effect.fnUntraced(function* ({ buildsOn = [] }: Work, { pushes, readReached }: Captured) {
    const { jobs } = yield* history.known
    const steps = withEarlierSteps(jobs, jobsWith(jobs, buildsOn).filter(isOpen))
    if (!steps || pushes.length === 0 || !readReached) return undefined
    const changes = yield* changeSets.combine(yield* changesOf(steps))
    const asPushed = yield* readReached(filesOf(changes))
    const lacking = yield* changeSets.merge(asPushed, changes)
    return lacking.steps.length === 0 && changes.length > 0 ? steps : undefined
  })

  /** Stores the job's step, and gives its work with the records of that. Nothing if the copy has gone. */
  return Effect.fn("Workplaces.harvest")(function* (site: Site, job: string, begun: Work) {
    const captured = yield* repositories.capture(site)
    if (!captured) return undefined
    const seen = yield* seenByGit(captured)
    const all = [...seen.changes, ...(yield* writtenUnseen(site, job, captured.changes.files))]
    const resolves = yield* resolvedBy(site, begun, filesOf(all))
    const unresolved = gained(resolves, begun.overlaps ?? [])
    const changes = all.filter(({ file }) => !unresolved.includes(file))
    const folder = folders.folderOf(job)
    // With no changes, an earlier try's must still be replaced.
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
})
