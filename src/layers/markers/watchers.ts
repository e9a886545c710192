// What Pis tell each other about markers: who watches a project, and which lines an agent wrote there.
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import * as Schema from "effect/Schema"
import { linesBrought } from "../../domain/markers/Marker.ts"
import { Lock } from "../../services/Lock.ts"
import type { Rewrite } from "../../services/Markers.ts"
import { orMissing, writeAtomically } from "../files.ts"
import { projectState } from "../projectState.ts"

const Strings = Schema.Array(Schema.String)
const Claim = Schema.fromJsonString(
  Schema.Struct({ pid: Schema.Int, include: Strings, exclude: Strings, markers: Strings }),
)
const Written = Schema.fromJsonString(Schema.Struct({ path: Schema.String, lines: Strings }))

/** Only the holder of the project's watch lock may call this. */
export const publishWatcher = Effect.fnUntraced(function* (root: string, claim: typeof Claim.Type) {
  const json = yield* Schema.encodeEffect(Claim)(claim)
  yield* writeAtomically((yield* projectState(root)).watcher, Buffer.from(json))
})

/** The live Pi that watches this project, if any. */
export const watcherOf = Effect.fnUntraced(function* (root: string) {
  const fs = yield* FileSystem.FileSystem
  const lock = yield* Lock
  const state = yield* projectState(root)
  const json = yield* orMissing(fs.readFileString(state.watcher))
  if (json === undefined || !(yield* lock.isHeld(state.watchLock))) return undefined
  return { root, ...(yield* Schema.decodeEffect(Claim)(json)) }
})

/** The live watchers of the folders above a real path, innermost first, stopping short of `limit`. */
export const watchersAbove = Effect.fnUntraced(function* (path: string, limit?: string) {
  const { dirname } = yield* Path.Path
  const folders: Array<string> = []
  for (let at = dirname(path); at !== limit && !folders.includes(at); at = dirname(at)) folders.push(at)
  return (yield* Effect.forEach(folders, watcherOf)).filter((watcher) => watcher !== undefined)
})

/** Tells whoever watches a file what an agent is about to make of it, so that no marker in it passes for the user's. */
export const noteWritten = Effect.fnUntraced(function* (real: string, rewrite: Effect.Effect<Rewrite>) {
  const fs = yield* FileSystem.FileSystem
  for (const { root, markers } of yield* watchersAbove(real)) {
    const { before, after } = yield* rewrite
    const lines = linesBrought(real, before, after, markers)
    if (lines.length === 0) continue
    const json = yield* Schema.encodeEffect(Written)({ path: real, lines })
    yield* fs.writeFileString((yield* projectState(root)).written, `\n${json}`, { flag: "a", mode: 0o600 })
  }
})

/** The trimmed lines that agents wrote to a file while it was watched. */
export const writtenLines = Effect.fnUntraced(function* (root: string, real: string) {
  const fs = yield* FileSystem.FileSystem
  const text = (yield* orMissing(fs.readFileString((yield* projectState(root)).written))) ?? ""
  const notes = Arr.getSomes(text.split("\n").map((line) => Schema.decodeOption(Written)(line)))
  return new Set(notes.flatMap((note) => (note.path === real ? note.lines : [])))
})
