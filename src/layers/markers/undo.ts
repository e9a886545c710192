// Keeps the last job's edits in a journal on disk, and takes them back.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Schema from "effect/Schema"
import { FileEdit } from "../../domain/markers/Job.ts"
import { held, unrecorded, withFindings } from "../../domain/markers/Ledger.ts"
import { Files } from "../../services/Files.ts"
import { orMissing, sameBytes } from "../Files.ts"
import type { Project } from "./project.ts"

const Journal = Schema.fromJsonString(Schema.Array(FileEdit))

export type Undo = Effect.Success<ReturnType<typeof makeUndo>>

export const makeUndo = Effect.fnUntraced(function* (project: Project) {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const files = yield* Files

  const writeJournal = (edits: ReadonlyArray<FileEdit>): Effect.Effect<void, PlatformError> =>
    files.writeAtomically(project.state.undo, Buffer.from(JSON.stringify(edits)))
  const readJournal = Effect.flatMap(orMissing(fs.readFileString(project.state.undo)), (json = "[]") =>
    Schema.decodeEffect(Journal)(json),
  )

  const differs = (file: string, text: string | undefined): Effect.Effect<boolean, PlatformError> =>
    Effect.map(
      orMissing(fs.readFile(join(project.root, file))),
      (bytes) => !sameBytes(bytes, text === undefined ? undefined : Buffer.from(text)),
    )

  /** Gives `false`, and changes nothing, if the file is no longer as the job left it. */
  const takeBack = Effect.fnUntraced(function* ({ file, before, after }: FileEdit) {
    if (yield* differs(file, after)) return false
    if (before === undefined) yield* fs.remove(join(project.root, file))
    else if (!(yield* project.replace(file, after, before))) return false
    const { markers } = yield* project.track(file)
    yield* project.updateLedger((ledger) =>
      withFindings(
        ledger,
        unrecorded(ledger, file, markers).map((marker) => ({ file, marker, state: held("undone") })),
      ),
    )
    return true
  }, Effect.uninterruptible)

  /**
   * Takes back as much as can be without touching what the user saved, and gives the edits that stay. If none does,
   * `earlier` is what can be undone next.
   */
  const rollBack = Effect.fnUntraced(function* (edits: ReadonlyArray<FileEdit>, earlier: ReadonlyArray<FileEdit>) {
    const staying = (yield* Effect.filter(edits.toReversed(), (edit) =>
      Effect.map(takeBack(edit), (isBack) => !isBack),
    )).reverse()
    yield* writeJournal(staying.length > 0 ? staying : earlier)
    return staying
  }, project.exclusive)

  /** All or nothing. Gives the answer for the user. */
  const undoLast = Effect.gen(function* () {
    // An edit goes into the journal before it is made, so Pi may have died in between.
    const edits = yield* Effect.filter(yield* readJournal, ({ file, before }) => differs(file, before))
    if (edits.length === 0) return "There is nothing to undo."
    const names = (some: ReadonlyArray<FileEdit>): string => [...new Set(some.map(({ file }) => file))].join(", ")
    const touched = yield* Effect.filter(edits, ({ file, after }) => differs(file, after))
    if (touched.length > 0) return `Nothing was undone: ${names(touched)} changed since the job wrote it.`
    const staying = yield* rollBack(edits, [])
    return staying.length > 0 ? `Undone, except ${names(staying)}, saved just now.` : `Restored ${names(edits)}.`
  })

  return { writeJournal, readJournal, rollBack, undoLast }
})
