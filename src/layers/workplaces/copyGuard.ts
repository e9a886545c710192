// Keeps the calls of a job in a copy away from the user's checkout, and notes each file before the job writes it.
import * as Effect from "effect/Effect"
import * as Path from "effect/Path"
import { type Copy, movedToCopy } from "../../domain/copies/Isolation.ts"
import { CHANGE_SETS } from "../../domain/jobs/Work.ts"
import { isInside } from "../../domain/Paths.ts"
import type { PlannedCall } from "../../domain/runs/Outcome.ts"
import { brief, explain } from "../../domain/Text.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { Environment } from "../../services/Environment.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { type CallGuard, Denied } from "../../services/Worker.ts"
import { makeReplaying } from "./replaying.ts"
import { makeToolPaths } from "./toolPaths.ts"

export const makeCopyGuards = Effect.gen(function* () {
  const { join, relative } = yield* Path.Path
  const { home } = yield* Environment
  const changeSets = yield* ChangeSets
  const folders = yield* JobFolders
  const { loadOrNone } = yield* makeReplaying
  const { realPathOf, fileIn } = yield* makeToolPaths

  return Effect.fnUntraced(function* (job: string, cwd: string, copy: Copy) {
    let written = yield* loadOrNone(job, CHANGE_SETS.written)

    const refuse = (path: string, instead: string): Denied =>
      new Denied({ path, reason: `that is the user's checkout, and you work in a copy. Use ${instead}` })

    /** Git keeps no earlier version of an ignored file, so that is stored before the first write. */
    const noteWrite = Effect.fnUntraced(function* (file: string) {
      if (written.some((change) => change.file === file)) return
      const before = yield* changeSets.read(copy.root, file)
      written = yield* changeSets.save(folders.folderOf(job), CHANGE_SETS.written, [...written, { file, before }])
    })

    const begin = Effect.fnUntraced(function* ({ kind, path = "", command = "" }: PlannedCall) {
      const moved = movedToCopy(command, copy, home)
      if (moved !== command)
        return yield* refuse(copy.checkout, `the same path in ${copy.root}, as in: ${brief(moved, 300)}`)
      if (kind !== "edit" && kind !== "write") return
      const real = yield* realPathOf(cwd, path)
      if (isInside(real, copy.checkout) && !isInside(real, copy.root))
        return yield* refuse(path, join(copy.root, relative(copy.checkout, real)))
      const file = fileIn(copy.root, real)
      if (file !== undefined)
        yield* Effect.mapError(noteWrite(file), (error) => new Denied({ path, reason: explain(error) }))
    })
    return { begin, end: () => Effect.void } satisfies CallGuard
  })
})
