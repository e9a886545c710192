// Records what a job does in the user's own folder: each `edit` and `write` and, in a repository, what its commands change.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Schema from "effect/Schema"
import { type ChangeSet, filesOf, isRealChange, joined } from "../../domain/changes/ChangeSet.ts"
import { renames } from "../../domain/changes/DiffLines.ts"
import { CHANGE_SETS, changedRecord } from "../../domain/jobs/Work.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { History } from "../../services/History.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { Repositories, type Repository } from "../../services/Repositories.ts"
import { modifiedMs, orMissing, readDecoded } from "../Files.ts"
import { makeSidesReader } from "./sides.ts"

/** The checkout as a command found it. It is on disk, so that a kill cannot hide what that command changed. */
const Pending = Schema.fromJsonString(
  Schema.Struct({
    tree: Schema.String,
    commit: Schema.optional(Schema.String),
    modes: Schema.optional(Schema.Record(Schema.String, Schema.Int)),
    atMs: Schema.Finite,
  }),
)
/** Some file systems keep times no finer than this. */
const TIME_GRAIN_MS = 2000

export const makeRecorders = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const changeSets = yield* ChangeSets
  const folders = yield* JobFolders
  const history = yield* History
  const repositories = yield* Repositories
  const changesIn = yield* makeSidesReader

  /** Drops the files that only seem new, as when a command changes what git ignores. Undo would delete them. */
  const withoutOld = (changes: ChangeSet, root: string, sinceMs: number): Effect.Effect<ChangeSet, PlatformError> => {
    const renamed = renames(changes)
    const isNew = (file: string) =>
      Effect.map(orMissing(fs.lstat(join(root, file))), (info) => !info || modifiedMs(info) >= sinceMs - TIME_GRAIN_MS)
    return Effect.filter(changes, ({ file, before }) =>
      before || renamed.has(file) ? Effect.succeed(true) : isNew(file),
    )
  }

  return Effect.fnUntraced(function* (job: string, root: string, repository: Repository | undefined) {
    const folder = folders.folderOf(job)
    const stored = folders.gitFolderOf(job)
    const pendingPath = join(stored, "pending.json")
    let changes = (yield* changeSets.load(folder, CHANGE_SETS.own)) ?? []
    let writing = (yield* changeSets.load(folder, CHANGE_SETS.written)) ?? []
    let pending = yield* readDecoded(fs, Pending, pendingPath)
    let hasCommitted = false

    const add = Effect.fnUntraced(function* (found: ChangeSet) {
      if (!found.some(isRealChange)) return
      changes = yield* changeSets.save(folder, CHANGE_SETS.own, joined([...changes, ...found]))
      const work = { root, count: filesOf(changes).length }
      yield* history.append([changedRecord(job, yield* Clock.currentTimeMillis, work, filesOf(found))])
    })

    const beforeWrite = Effect.fnUntraced(function* (file: string) {
      if (writing.some((change) => change.file === file)) return
      const before = yield* changeSets.read(root, file)
      writing = yield* changeSets.save(folder, CHANGE_SETS.written, [...writing, { file, before }])
    })

    /** Records and gives what the call has done to the file. */
    const afterWrite = Effect.fnUntraced(function* (file: string, isUnsure?: true) {
      const begun = writing.find((change) => change.file === file)
      if (!begun) return undefined
      const change = { ...begun, after: yield* changeSets.read(root, file), isUnsure }
      yield* add([change])
      const others = writing.filter((other) => other !== begun)
      writing = yield* changeSets.save(folder, CHANGE_SETS.written, others)
      return change
    })

    const beforeCommands = Effect.gen(function* () {
      if (!repository || pending) return
      const atMs = yield* Clock.currentTimeMillis
      pending = { ...(yield* repositories.mark(repository, stored)), atMs }
      yield* fs.writeFileString(pendingPath, JSON.stringify(pending))
    })

    const afterCommands = Effect.gen(function* () {
      const from = pending
      if (!repository || !from) return
      const to = yield* repositories.mark(repository, stored)
      const found = yield* Effect.flatMap(repositories.between(repository, stored, from, to), changesIn)
      const own = yield* withoutOld(found, root, from.atMs)
      yield* add(own.map((change) => ({ ...change, isUnsure: true })))
      if (to.commit !== from.commit) {
        hasCommitted = true
        yield* history.append([{ v: 1, type: "worked", atMs: yield* Clock.currentTimeMillis, job }])
      }
      pending = undefined
      yield* fs.remove(pendingPath, { force: true })
    }).pipe(Effect.scoped)

    /** Accounts for the calls whose end never came. */
    const settle = Effect.gen(function* () {
      for (const { file } of writing) yield* afterWrite(file, true)
      yield* afterCommands
    })

    return {
      beforeWrite,
      afterWrite,
      beforeCommands,
      afterCommands,
      settle,
      close: Effect.andThen(settle, fs.remove(stored, { recursive: true, force: true })),
      hasChanged: (): boolean => hasCommitted || changes.length > 0,
    }
  })
})
