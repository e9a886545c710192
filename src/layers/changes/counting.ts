// Counts the lines that a job has added and removed, in those of its files that a card names.
import * as Effect from "effect/Effect"
import { lineCounts } from "../../domain/changes/DiffLines.ts"
import type { Job, LineCount } from "../../domain/jobs/Job.ts"
import { CARD_FILES } from "../../domain/jobs/JobCard.ts"
import { CHANGE_SETS } from "../../domain/jobs/Work.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { Problems } from "../../services/Problems.ts"

export const makeLineCounter = Effect.gen(function* () {
  const changeSets = yield* ChangeSets
  const folders = yield* JobFolders
  const problems = yield* Problems

  return Effect.fnUntraced(
    function* ({ id, work, files = [] }: Job) {
      if (!work?.count) return undefined
      const named = files.slice(0, CARD_FILES)
      const all = (yield* changeSets.load(folders.folderOf(id), CHANGE_SETS.own)) ?? []
      const counts: Array<LineCount> = []
      for (const { file, before, after } of all.filter((change) => named.includes(change.file))) {
        const [from, to] = yield* Effect.forEach([before, after], changeSets.bytesOf)
        if (from && to) counts.push({ file, ...lineCounts(from.toString(), to.toString()) })
        yield* Effect.yieldNow
      }
      return counts
    },
    Effect.catch(problems.showAndUse(undefined)),
  )
})
