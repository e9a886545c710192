// Merges a past job's edits into the files, all or nothing, so that no marker among them runs.
import { isUtf8 } from "node:buffer"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import type { PlatformError } from "effect/PlatformError"
import type { FileChange, Version } from "../../domain/changes/ChangeSet.ts"
import type { AtOverlap } from "../../domain/changes/MergeText.ts"
import { stateAfterUndo } from "../../domain/markers/Classify.ts"
import { asChangeSet, type FileEdit, permissionsOf } from "../../domain/markers/Edits.ts"
import { unrecorded, withFindings } from "../../domain/markers/Ledger.ts"
import { linesBrought } from "../../domain/markers/Marker.ts"
import { ChangeSets, InTheWay } from "../../services/ChangeSets.ts"
import { LedgerFile } from "./ledgerFile.ts"
import { Overwrites } from "./overwrites.ts"
import { Project } from "./project.ts"
import { ProjectFiles } from "./projectFiles.ts"
import { SharedState } from "./shared.ts"

interface Landed {
  /** What really changed. */
  readonly made: ReadonlyArray<FileEdit>
  /** With any of these, nothing did. */
  readonly obstacles: ReadonlyArray<string>
  /** The obstacles are later changes, which another `AtOverlap` gets past. */
  readonly isOverlap?: boolean
}

/** Is given what is about to change. If it fails, nothing does. */
type BeforeLanding = (made: ReadonlyArray<FileEdit>) => Effect.Effect<void, Error>

export const makeLanding = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const changeSets = yield* ChangeSets
  const ledgerFile = yield* LedgerFile
  const overwrites = yield* Overwrites
  const project = yield* Project
  const projectFiles = yield* ProjectFiles
  const shared = yield* SharedState
  const { root } = project

  /** The journal holds only text, and what it cannot hold could not be given back. */
  const textOf = Effect.fnUntraced(function* (file: string, version: Version | undefined) {
    if (!version) return undefined
    const noText = new InTheWay({ file, reason: "is no UTF-8 text any more" })
    if (version.kind === "link") return yield* noText
    const { content } = version
    const bytes = content._tag === "Bytes" ? content.bytes : yield* fs.readFile(content.path)
    return isUtf8(bytes) ? Buffer.from(bytes).toString() : yield* noText
  })

  const asEdit = ({ file, before, after }: FileChange): Effect.Effect<FileEdit, InTheWay | PlatformError> =>
    Effect.map(Effect.all({ before: textOf(file, before), after: textOf(file, after) }), (texts) => ({
      file,
      ...texts,
      ...permissionsOf(before ?? after),
    }))

  /** Records the markers that an undo has brought back. The user may have typed others meanwhile. */
  const holdReturned = Effect.fnUntraced(function* ({ file, before = "", after = "" }: FileEdit) {
    const returned = new Set(linesBrought(file, before, after, (yield* project.settings).markers))
    const { markers } = yield* projectFiles.track(file)
    yield* ledgerFile.update((ledger) => {
      const back = unrecorded(ledger, file, markers).filter(({ source }) => source.some((line) => returned.has(line)))
      return withFindings(
        ledger,
        back.map((marker) => ({ file, marker, state: stateAfterUndo(ledger, file, marker) })),
      )
    })
  })

  return Effect.fnUntraced(
    function* (edits: ReadonlyArray<FileEdit>, how: AtOverlap, verb: "undo" | "redo", first?: BeforeLanding) {
      const folder = yield* changeSets.open(root)
      const { steps, overlaps } = yield* changeSets.merge(root, asChangeSet(edits), how)
      if (how === "stay" && overlaps.length > 0) return { made: [], obstacles: overlaps, isOverlap: true }
      const made = yield* Effect.forEach(steps, asEdit)
      if (verb === "redo") yield* shared.noteEdits(root, made)
      if (first) yield* first(made)
      yield* folder.land(steps)
      for (const edit of made) {
        overwrites.wrote(edit.file, edit.after)
        yield* verb === "undo" ? holdReturned(edit) : projectFiles.track(edit.file)
      }
      return { made, obstacles: [] }
    },
    (landing): Effect.Effect<Landed, Error> =>
      Effect.scoped(landing).pipe(
        Effect.catchIf(
          (error) => error instanceof InTheWay,
          ({ message }) => Effect.succeed({ made: [], obstacles: [message] }),
        ),
      ),
    Effect.uninterruptible,
  )
})
