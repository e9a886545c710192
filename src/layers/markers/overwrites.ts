// Notices when a save from an old buffer has overwritten a job's edits, and keeps those for `redo`.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type FileEdit, lostPart, withoutLost } from "../../domain/markers/Edits.ts"
import { fileAndLine, withStatus } from "../../domain/markers/Ledger.ts"
import type { Marker } from "../../domain/markers/Marker.ts"
import { explain } from "../../domain/Text.ts"
import { Ui } from "../../services/Ui.ts"
import { Earlier } from "./earlier.ts"
import { Journal } from "./journal.ts"
import { LedgerFile } from "./ledgerFile.ts"
import { Panel } from "./panel.ts"
import { ProjectFiles } from "./projectFiles.ts"

/** An edit that the user's editor may not have loaded. */
interface Unloaded {
  /** Its job's, in the journal. */
  readonly number: number
  readonly marker: Pick<Marker, "text">
  readonly edit: FileEdit
  readonly branch: string | undefined
}

const MAX_FILES = 100

const make = Effect.gen(function* () {
  const ui = yield* Ui
  const earlier = yield* Earlier
  const journal = yield* Journal
  const ledgerFile = yield* LedgerFile
  const panel = yield* Panel
  const projectFiles = yield* ProjectFiles
  /** Each file as we left it. The user's next save settles it: what goes after that, they have removed themselves. */
  const files = new Map<string, { readonly text: string | undefined; readonly edits: ReadonlyArray<Unloaded> }>()

  /** Whether git has put another branch's text there, which loses nothing. In doubt, the user is told. */
  const isCheckedOut = Effect.fnUntraced(
    function* (file: string, text: string, lost: ReadonlyArray<Unloaded>) {
      const { versions } = yield* earlier.provenance(file)
      // Git names the new branch after it has written the files, so this is asked last.
      const branch = yield* projectFiles.branch
      return versions.includes(text) && lost.every((one) => one.branch !== branch)
    },
    Effect.orElseSucceed(() => false),
  )

  /** For our own writes, which may well take an earlier edit out. */
  const wrote = (file: string, text: string | undefined): void => {
    const edits = files.get(file)?.edits.filter(({ edit, marker }) => !lostPart(edit, text, marker))
    if (edits) files.set(file, { text, edits })
  }

  /** Takes a file's text as it is now, and tells of the jobs whose edits it has lost. */
  const see = Effect.fnUntraced(
    function* (file: string, text: string | undefined) {
      const left = files.get(file)
      // An editor empties or removes a file for a moment as it saves.
      if (!left || !text || text === left.text) return
      files.delete(file)
      // While a job runs, this may be the work of its `verify`, which shows nothing of what the editor has loaded.
      if (withStatus(yield* ledgerFile.current, "running").length > 0) {
        files.set(file, left)
        wrote(file, text)
      }
      const lost = left.edits.flatMap((one) => {
        const edit = lostPart(one.edit, text, one.marker)
        return edit ? [{ ...one, edit }] : []
      })
      if (lost.length === 0 || (yield* isCheckedOut(file, text, lost))) return
      // The newest comes first, so that `redo` begins with the oldest.
      for (const [number, own] of Map.groupBy(lost.toReversed(), (one) => one.number)) {
        const job = yield* journal.addToRedo(number, own.map(({ edit }) => edit).reverse())
        if (!job) continue
        const news = `${file} was saved over the edits of the job at ${fileAndLine(job)}.`
        yield* ui.notify(`${news} /llmiterate redo merges them in again.`, "warning")
      }
    },
    Effect.catch((error) => panel.report(`Cannot keep edits that a save has overwritten: ${explain(error)}`)),
  )

  /** Begins to look after a job's edits. Gives those that have been saved over already. */
  const follow = Effect.fnUntraced(function* (
    number: number,
    marker: Pick<Marker, "text">,
    edits: ReadonlyArray<FileEdit>,
  ) {
    const lost: Array<FileEdit> = []
    const branch = yield* projectFiles.branch
    for (const [file, own] of Map.groupBy(edits, (edit) => edit.file)) {
      const { text } = yield* projectFiles.read(file)
      // A save that we have yet to hear of may have overwritten earlier jobs too.
      yield* see(file, text)
      lost.push(...own.flatMap((edit) => lostPart(edit, text, marker) ?? []))
      const there = withoutLost(own, lost).map((edit) => ({ number, marker, edit, branch }))
      files.set(file, { text, edits: [...(files.get(file)?.edits ?? []), ...there] })
    }
    for (const oldest of [...files.keys()].slice(0, -MAX_FILES)) files.delete(oldest)
    if (lost.length > 0) yield* journal.addToRedo(number, lost)
    return lost
  })

  const onSave = (file: string): Effect.Effect<void> =>
    files.has(file)
      ? ledgerFile.exclusive(Effect.flatMap(projectFiles.read(file), ({ text }) => see(file, text)))
      : Effect.void

  return { wrote, see, follow, onSave }
})

export class Overwrites extends Context.Service<Overwrites>()("pi-rouse/markers/Overwrites", { make }) {}

export const OverwritesLive = Layer.effect(Overwrites, make)
