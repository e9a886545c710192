// Reads the steps of a proposal from their jobs' folders, as one change set.
import * as Effect from "effect/Effect"
import type { ChangeSet } from "../../domain/changes/ChangeSet.ts"
import { Job } from "../../domain/jobs/Job.ts"
import { CHANGE_SETS } from "../../domain/jobs/Work.ts"
import type { Steps } from "../../domain/proposals/Steps.ts"
import { ChangeSets, DamagedChanges } from "../../services/ChangeSets.ts"
import { JobFolders } from "../../services/JobFolders.ts"

export const makeStepReader = Effect.gen(function* () {
  const changeSets = yield* ChangeSets
  const folders = yield* JobFolders

  const changesOfJob = Effect.fnUntraced(function* ({ id, work }: Job) {
    if (!work?.count) return []
    const folder = folders.folderOf(id)
    return (yield* changeSets.load(folder, CHANGE_SETS.own)) ?? (yield* new DamagedChanges({ path: folder }))
  })

  return Effect.fnUntraced(function* ({ all }: Steps) {
    let changes: ChangeSet = []
    for (const job of all) {
      const resolved = job.work?.resolves ?? []
      // Where a job has resolved an overlap, its change takes the place of the earlier steps'.
      const earlier = changes.filter(({ file }) => !resolved.includes(file))
      changes = [...earlier, ...(yield* changesOfJob(job))]
    }
    return changes
  })
})
