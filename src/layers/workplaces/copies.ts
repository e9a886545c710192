// Each repository's one copy: who is in it, and what becomes of it when they have gone.
import { createHash } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Latch from "effect/Latch"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import { inverted } from "../../domain/changes/ChangeSet.ts"
import { jobById } from "../../domain/history/Jobs.ts"
import { changedRecord, hasSomethingToKeep, Work } from "../../domain/jobs/Work.ts"
import { explain } from "../../domain/Text.ts"
import { DAY_MS } from "../../domain/Time.ts"
import { Environment } from "../../services/Environment.ts"
import { Files } from "../../services/Files.ts"
import { History } from "../../services/History.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { Lock } from "../../services/Lock.ts"
import { Problems } from "../../services/Problems.ts"
import { Repositories, type Repository, RepositoryError, type Site } from "../../services/Repositories.ts"
import { modifiedMs, orMissing, readDecoded } from "../Files.ts"
import { makeHarvest } from "./harvest.ts"
import { makeReplaying } from "./replaying.ts"

const UNUSED_MS = 14 * DAY_MS
const RETRY_AFTER = "1 minute"
const STATE = ".rouse"
const LOST = "Its copy was removed before its last changes could be stored."

/** The job whose changes are in the copy, and not yet stored. No other job may come in until they are. */
const Occupant = Schema.fromJsonString(
  Schema.Struct({
    job: Schema.String,
    work: Work,
    root: Schema.String,
    repository: Schema.Struct({ root: Schema.String, gitDir: Schema.String, commonDir: Schema.String }),
  }),
)

interface Clearing {
  readonly removesUnused: boolean
}

export const makeCopies = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { basename, dirname, join } = yield* Path.Path
  const { agentDir } = yield* Environment
  const files = yield* Files
  const folders = yield* JobFolders
  const history = yield* History
  const lock = yield* Lock
  const problems = yield* Problems
  const repositories = yield* Repositories
  const harvest = yield* makeHarvest
  const { storedChanges, force } = yield* makeReplaying
  const copiesFolder = Effect.map(files.realPathToBe(agentDir), (real) => join(real, "wakeup", "copies"))

  const occupantIn = (state: string): string => join(state, "occupant.json")
  /** It names the last job that held the copy. */
  const lastUseIn = (state: string): string => join(state, "used")
  /** The lock is beside the copy's folder, so that its holder can remove that folder. */
  const lockOf = (state: string): string => `${dirname(state)}.lock`

  /** Always the same path, so that conversations and what jobs have installed stay good. */
  const siteOf = Effect.fnUntraced(function* (repository: Repository, job: string) {
    const { commonDir } = repository
    const folder = join(yield* copiesFolder, createHash("sha256").update(commonDir).digest("hex").slice(0, 10))
    const name = basename(commonDir).startsWith(".") ? basename(dirname(commonDir)) : basename(commonDir, ".git")
    return {
      repository,
      root: join(folder, name || "root"),
      state: join(folder, STATE),
      stored: folders.gitFolderOf(job),
    } satisfies Site
  })

  const occupy = ({ repository, root, state }: Site, job: string, work: Work): Effect.Effect<void, PlatformError> =>
    files.writeAtomically(occupantIn(state), Buffer.from(JSON.stringify({ job, work, root, repository })))

  /** Files that git cannot store stay with their job as they are, so that they are not lost and hold up no other job. */
  const setAside = Effect.fnUntraced(function* ({ root }: Site, job: string, error: RepositoryError) {
    if (!error.isLasting) return yield* error
    const folder = join(folders.folderOf(job), `copy-${yield* Clock.currentTimeMillis}`)
    yield* fs.rename(root, folder)
    return `Its last changes cannot be made a proposal (${explain(error)}). Its files are in ${folder}`
  })

  /** The next job's checkout leaves ignored files alone, and must not inherit this job's changes to them. */
  const takeIgnoredOut = Effect.fnUntraced(function* ({ root }: Site, job: string) {
    const { ignored } = yield* storedChanges(job)
    yield* force(root, inverted(ignored), "change")
  }, Effect.catch(problems.show))

  /** Stores what the job has left, and frees the copy. Gives the job's work as it now stands. */
  const vacate = Effect.fnUntraced(function* (site: Site, job: string, begun: Work) {
    const harvested = yield* harvest(site, job, begun).pipe(
      Effect.map((found) => Result.fromNullishOr(found, () => LOST)),
      Effect.catchTag("RepositoryError", (error) => Effect.map(setAside(site, job, error), Result.fail)),
    )
    const atMs = yield* Clock.currentTimeMillis
    const { work, records } = Result.getOrElse(harvested, (caveat) => {
      const told = { ...begun, caveats: [...(begun.caveats ?? []), caveat] }
      return { work: told, records: [changedRecord(job, atMs, told)] }
    })
    yield* history.commit(records)
    yield* fs.remove(occupantIn(site.state), { force: true })
    yield* takeIgnoredOut(site, job)
    return { work, isWhole: Result.isSuccess(harvested) }
  })

  /** The caller holds the copy's lock, so whoever is still named as its occupant is dead. */
  const evict = Effect.fnUntraced(function* (state: string) {
    const occupant = yield* readDecoded(fs, Occupant, occupantIn(state))
    if (!occupant) return
    const { job, work, root, repository } = occupant
    // The repository may be on a drive that is not mounted. The changes wait in the copy until it is back.
    if (!(yield* fs.exists(repository.commonDir))) return
    const isForgotten = !jobById((yield* history.read).history.jobs, job)
    if (isForgotten) return yield* fs.remove(occupantIn(state))
    yield* vacate({ repository, root, state, stored: folders.gitFolderOf(job) }, job, work)
  })

  const hold = Effect.fnUntraced(function* (site: Site, job: string) {
    const { state } = site
    if (yield* lock.isLocked(lockOf(state))) yield* lock.awaitFree(lockOf(state))
    yield* lock.acquire(lockOf(state))
    yield* evict(state)
    // A job that failed or died as it came in was never the occupant, and may have brought ignored files by then.
    const lastUser = yield* orMissing(fs.readFileString(lastUseIn(state)))
    if (lastUser) yield* takeIgnoredOut(site, lastUser)
    yield* fs.makeDirectory(state, { recursive: true, mode: 0o700 })
    yield* fs.writeFileString(lastUseIn(state), job)
  })

  /** A job that is at its end keeps only what `keep --branch` and a reply need. */
  const shrink = (stored: string, work: Work) =>
    hasSomethingToKeep(work) ? repositories.shrink(stored) : fs.remove(stored, { recursive: true, force: true })

  const isUnused = Effect.fnUntraced(function* (state: string) {
    const used = yield* orMissing(fs.stat(lastUseIn(state)))
    return !used || (yield* Clock.currentTimeMillis) - modifiedMs(used) > UNUSED_MS
  })

  const clearOne = Effect.fnUntraced(function* (folder: string, { removesUnused }: Clearing) {
    const state = join(folder, STATE)
    const isOld = removesUnused && (yield* isUnused(state))
    const needsClearing = isOld || (yield* fs.exists(occupantIn(state)))
    if (!needsClearing || (yield* lock.isLocked(lockOf(state)))) return
    if (Option.isNone(yield* Effect.timeoutOption(lock.acquire(lockOf(state)), "1 second"))) return
    yield* evict(state)
    if (isOld) yield* fs.remove(folder, { recursive: true, force: true })
  }, Effect.scoped)

  /** Opens when a copy holds changes that could not be stored. */
  const isOwed = yield* Latch.make()
  const tryLater = (problem: string): Effect.Effect<void> =>
    Effect.andThen(problems.show(problem), Effect.asVoid(isOwed.open))

  const clearAll = Effect.fnUntraced(
    function* (clearing: Clearing) {
      const folder = yield* copiesFolder
      const entries = (yield* orMissing(fs.readDirectoryEntries(folder))) ?? []
      for (const { name } of entries.filter(({ type }) => type === "Directory"))
        yield* Effect.catch(clearOne(join(folder, name), clearing), (error) =>
          tryLater(`Cannot clear up ${join(folder, name)}: ${explain(error)}`),
        )
    },
    Effect.catch((error) => tryLater(explain(error))),
  )
  const rescueAll = clearAll({ removesUnused: false })
  const sweep = clearAll({ removesUnused: true })

  const sweepWhenOwed = Effect.gen(function* () {
    yield* isOwed.await
    yield* Effect.sleep(RETRY_AFTER)
    yield* isOwed.close
    yield* sweep
  })
  yield* Effect.forkScoped(Effect.forever(sweepWhenOwed))

  return { siteOf, hold, occupy, vacate, shrink, rescueAll, sweep, tryLater }
})

export type Copies = Effect.Success<typeof makeCopies>
