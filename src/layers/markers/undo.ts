// Keeps the last job's changes on disk, and takes them back.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import * as Schema from "effect/Schema"
import { Change } from "../../domain/markers/Job.ts"
import { held } from "../../domain/markers/Hold.ts"
import { record, track, unknown } from "../../domain/markers/Ledger.ts"
import { orMissing, sameBytes, writeAtomically } from "../files.ts"
import { Project } from "./Project.ts"
import { replaceSource } from "./source.ts"

const Journal = Schema.fromJsonString(Schema.Array(Change))

export const keepJournal = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>) {
  const { state } = yield* Project
  yield* writeAtomically(state.undo, Buffer.from(JSON.stringify(changes)))
})

export const readJournal = Effect.gen(function* () {
  const json = yield* orMissing((yield* FileSystem.FileSystem).readFileString((yield* Project).state.undo))
  return json === undefined ? [] : yield* Schema.decodeEffect(Journal)(json)
})

const holds = Effect.fnUntraced(function* (file: string, text: string | undefined) {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const bytes = yield* orMissing(fs.readFile(join((yield* Project).root, file)))
  return sameBytes(bytes, text === undefined ? undefined : Buffer.from(text))
})

/** Gives `false`, and changes nothing, if the file is no longer as the job left it. */
const restore = Effect.fnUntraced(function* ({ file, before, after }: Change) {
  const fs = yield* FileSystem.FileSystem
  const project = yield* Project
  const path = (yield* Path.Path).join(project.root, file)
  if (!(yield* holds(file, after))) return false
  if (before === undefined) yield* fs.remove(path)
  else if (!(yield* replaceSource(path, after, before))) return false
  const { markers } = yield* project.read(file)
  yield* project.change((ledger) => {
    const back = unknown(ledger, file, markers).map((marker) => ({ file, marker, verdict: held("undone") }))
    return record(track(ledger, new Map([[file, markers]])), back)
  })
  return true
}, Effect.uninterruptible)

/**
 * Takes back as much as can be without touching what the user saved, and gives the changes that stay. If none does,
 * `earlier` is what can be undone next.
 */
export const rollBack = Effect.fnUntraced(
  function* (changes: ReadonlyArray<Change>, earlier: ReadonlyArray<Change> = []) {
    const staying = yield* Effect.filter(changes.toReversed(), (one) => Effect.map(restore(one), (ok) => !ok))
    yield* keepJournal(staying.length > 0 ? staying.reverse() : earlier)
    return staying
  },
  (effect) => Project.use((project) => project.exclusive(effect)),
)

/** All or nothing. Gives the answer for the user. */
export const undo = Effect.gen(function* () {
  const journal = yield* readJournal
  // A change is written down first, so Pi may have died before it was made.
  const changes = yield* Effect.filter(journal, ({ file, before }) => Effect.map(holds(file, before), (same) => !same))
  if (changes.length === 0) return "There is nothing to undo."
  const names = (some: ReadonlyArray<Change>): string => [...new Set(some.map(({ file }) => file))].join(", ")
  const touched = yield* Effect.filter(changes, ({ file, after }) => Effect.map(holds(file, after), (same) => !same))
  if (touched.length > 0) return `Nothing was undone: ${names(touched)} changed since the job wrote it.`
  const staying = yield* rollBack(changes)
  return staying.length > 0 ? `Undone, except ${names(staying)}, saved just now.` : `Restored ${names(changes)}.`
})
