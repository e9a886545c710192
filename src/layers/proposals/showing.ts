// Shows what jobs have changed: as a diff for people, and as a patch for git.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Stream from "effect/Stream"
import { type FileChange, filesOf, inverted } from "../../domain/changes/ChangeSet.ts"
import { changeNotes, type Diff, diffLines, type FileDiff, renames } from "../../domain/changes/DiffLines.ts"
import type { Steps } from "../../domain/proposals/Steps.ts"
import { taskOf } from "../../domain/runs/RunRecords.ts"
import { plural } from "../../domain/Text.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { JobFolders } from "../../services/JobFolders.ts"
import { Repositories } from "../../services/Repositories.ts"
import { Ui } from "../../services/Ui.ts"
import { makeStepReader } from "../changes/steps.ts"

/** The limits of a diff on the screen. A patch has none. */
const MAX_FILES = 500
const MAX_LINES = 50_000
const MAX_LINE_CHARS = 2000

export const makeShowing = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const changeSets = yield* ChangeSets
  const folders = yield* JobFolders
  const repositories = yield* Repositories
  const ui = yield* Ui
  const changesOf = yield* makeStepReader

  const fileDiff = Effect.fnUntraced(function* (change: FileChange): Effect.fn.Return<FileDiff, PlatformError> {
    const { file, before, after } = change
    const notes = changeNotes(change)
    const [from, to] = yield* Effect.forEach([before, after], changeSets.bytesOf)
    if (!from || !to)
      return { file, notes: [...notes, `binary or large, ${plural((after ?? before)?.size ?? 0, "byte")}`], lines: [] }
    return { file, notes, lines: diffLines(from.toString(), to.toString(), MAX_LINE_CHARS) }
  })

  const diffOf = Effect.fn("Proposals.diff")(function* (steps: Steps) {
    const all = yield* changeSets.combine(yield* changesOf(steps))
    const renamed = renames(all)
    const oldNames = new Set(renamed.values())
    const changes = all.filter(({ file }) => !oldNames.has(file))
    const files: Array<FileDiff> = []
    let lineCount = 0
    for (const change of changes) {
      if (files.length >= MAX_FILES || lineCount >= MAX_LINES) break
      const old = renamed.get(change.file)
      const diff = old === undefined ? yield* fileDiff(change) : { file: change.file, notes: [`was ${old}`], lines: [] }
      files.push(diff)
      lineCount += diff.lines.length
      yield* Effect.yieldNow
    }
    const rest = changes.length - files.length
    const more = `${plural(rest, "more file")}: pi -p "/wakeup diff ${taskOf(steps.last.subject)}" prints all`
    return { files, more: rest > 0 ? more : undefined } satisfies Diff
  })

  const printPatch = Effect.fnUntraced(function* (steps: Steps) {
    const { id, work } = steps.last
    const changes = yield* changeSets.combine(yield* changesOf(steps))
    if (changes.length === 0) return
    const scratch = yield* fs.makeTempDirectoryScoped({ directory: folders.folderOf(id), prefix: "scratch-" })
    const sides = { files: filesOf(changes), before: join(scratch, "before"), after: join(scratch, "after") }
    yield* changeSets.writeOut(sides.before, inverted(changes))
    yield* changeSets.writeOut(sides.after, changes)
    const repository = (yield* fs.exists(work.root)) ? yield* repositories.find(work.root) : undefined
    yield* Stream.runForEach(repositories.patch(repository, sides, scratch), ui.print)
  }, Effect.scoped)

  return { diffOf, printPatch }
})
