// Makes a job's stored changes in the copy, or takes them out of it, where git cannot.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import { type ChangeSet } from "../../domain/changes/ChangeSet.ts"
import { type AtOverlap } from "../../domain/changes/MergeText.ts"
import { CHANGE_SETS } from "../../domain/jobs/Work.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { JobFolders } from "../../services/JobFolders.ts"

export const makeReplaying = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const changeSets = yield* ChangeSets
  const folders = yield* JobFolders

  const loadOrNone = (job: string, name: string) =>
    Effect.map(changeSets.load(folders.folderOf(job), name), (changes) => changes ?? [])

  /** The job's own changes, and all changes to ignored files: its own, and those that earlier proposals brought. */
  const storedChanges = Effect.fnUntraced(function* (job: string) {
    const brought = yield* loadOrNone(job, CHANGE_SETS.brought)
    const own = yield* loadOrNone(job, CHANGE_SETS.own)
    return { own, ignored: [...brought, ...own].filter(({ outside }) => outside === "ignored") }
  })

  /** Makes changes in the copy, whatever is in their way. */
  const force = Effect.fnUntraced(function* (root: string, changes: ChangeSet, how: AtOverlap) {
    if (changes.length === 0 || !(yield* fs.exists(root))) return
    const folder = yield* changeSets.open(root)
    const { steps } = yield* changeSets.merge(root, changes, how)
    yield* folder.land(steps)
  }, Effect.scoped)

  return { loadOrNone, storedChanges, force }
})
