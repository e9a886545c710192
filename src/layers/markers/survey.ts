// Reads every included file in some folders, and holds the markers that nobody was seen to save.
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { held } from "../../domain/markers/Hold.ts"
import { filesWithMarkers } from "../../domain/markers/Ledger.ts"
import { telltales } from "../../domain/markers/Marker.ts"
import { select } from "../../domain/markers/Selection.ts"
import { Sieve } from "../../services/Sieve.ts"
import { announce, examine } from "./examine.ts"
import { Project } from "./Project.ts"
import type { Saves } from "./saves.ts"
import { filesIn } from "./walk.ts"

/** Folders are read a few at a time, so that no list of every file is ever kept. */
const BATCH = 50

export interface Survey {
  /** A walk's result, which starts with the folder that holds the others. */
  readonly folders: ReadonlyArray<string>
  /** A file that changed after this counts as saved. */
  readonly sinceMs: number
  readonly saves: Saves
}

export const takeStock = Effect.fnUntraced(function* (
  { folders, sinceMs, saves }: Survey,
  onProgress: (percent: number) => Effect.Effect<void>,
) {
  const project = yield* Project
  const sift = yield* Sieve
  const settings = yield* project.settings
  const selection = select(settings)
  const marked = new Set(folders[0] === undefined ? [] : filesWithMarkers(yield* project.ledger, folders[0]))
  let fileCount = 0
  for (const [index, batch] of Arr.chunksOf(folders, BATCH).entries()) {
    yield* onProgress(Math.floor((100 * index * BATCH) / folders.length))
    const files = yield* filesIn(batch, selection)
    fileCount += files.length
    for (const file of yield* sift(project.root, files, telltales(settings.markers))) {
      if ((yield* project.read(file)).markers.length > 0) marked.add(file)
    }
  }

  const findings = yield* examine(
    [...marked].sort(),
    Effect.fnUntraced(function* (file, { modifiedMs }) {
      // A time in the future is a wrong clock, not a save.
      if (modifiedMs > sinceMs && modifiedMs <= (yield* Clock.currentTimeMillis)) yield* saves.add(file)
      return () => Effect.succeed(saves.has(file) ? undefined : held("before"))
    }),
  )
  return { findings: findings ?? [], fileCount }
})

export const survey = Effect.fnUntraced(function* (what: Survey) {
  yield* announce((yield* takeStock(what, () => Effect.void)).findings)
})
