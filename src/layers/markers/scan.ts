// Reads the files that nobody was seen to save, and holds the markers in them.
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Iterable from "effect/Iterable"
import { filesWithMarkers } from "../../domain/markers/Ledger.ts"
import { keywords } from "../../domain/markers/Marker.ts"
import { select } from "../../domain/markers/Selection.ts"
import { Files } from "../../services/Files.ts"
import { foldersAbove } from "../Git.ts"
import type { Examiner } from "./examine.ts"
import type { Project } from "./project.ts"
import type { Saves } from "./saves.ts"

/** Folders are read a few at a time, so that no list of every file is ever kept. */
const BATCH = 50
/** So many files are read whole, to know what they held before their next save. The rest, only if they may have a marker. */
const REMEMBERED = 200

export type Scanner = Effect.Success<ReturnType<typeof makeScanner>>

export const makeScanner = Effect.fnUntraced(function* (project: Project, examiner: Examiner, saves: Saves) {
  const { containing } = yield* Files
  const { root, earlier, walker } = project

  /** Reads `files`, and every included file in `folders`. One that has changed after `sinceMs` counts as saved. */
  const scan = Effect.fn("markers.scan")(function* (
    files: ReadonlyArray<string>,
    folders: ReadonlyArray<string>,
    sinceMs: number,
    onProgress: (percent: number) => Effect.Effect<void> = () => Effect.void,
  ) {
    const settings = yield* project.settings
    const selection = select(settings)
    const marked = new Set<string>()
    let fileCount = 0

    const look = Effect.fnUntraced(function* (file: string) {
      const source = yield* project.read(file)
      const { text, markers, modifiedMs } = source
      // A time in the future is a wrong clock, not a save.
      if (modifiedMs > sinceMs && modifiedMs <= (yield* Clock.currentTimeMillis)) yield* saves.add(file)
      if (saves.has(file)) return
      if (markers.length > 0) marked.add(file)
      else if (text !== undefined) earlier.remember(file, source)
    })
    const lookAt = Effect.fnUntraced(function* (batch: ReadonlyArray<string>) {
      const [whole, rest] = Arr.splitAt(batch, Math.max(0, REMEMBERED - fileCount))
      fileCount += batch.length
      for (const file of [...whole, ...(yield* containing(root, rest, keywords(settings.markers)))]) yield* look(file)
      for (const file of rest) if (!saves.has(file)) earlier.noteExists(file)
    })

    yield* lookAt(files.filter((file) => !selection.veto(file)))
    for (const [index, batch] of [...Iterable.chunksOf(folders, BATCH)].entries()) {
      yield* onProgress(Math.floor((100 * index * BATCH) / folders.length))
      yield* lookAt(yield* walker.filesIn(batch, selection))
    }
    // The ledger's markers may have gone, or be in files that git does not report.
    for (const file of new Set(filesWithMarkers(yield* project.ledger, ""))) {
      if (!marked.has(file)) yield* look(file)
      marked.add(file)
    }
    const findings = yield* examiner.examineFound([...marked].sort(), (file) => !saves.has(file))
    return { findings, fileCount }
  })

  /** Where git fails, everything counts as changed. */
  const changedIn = (folder: string): Effect.Effect<ReadonlyArray<string>> =>
    Effect.catchTag(earlier.changedIn(folder), "GitError", ({ message }) => Effect.as(project.report(message), [""]))

  /** Of the folders that a walk gave, reads only what git reports as changed: it can tell about the rest at any time. */
  const scanChanged = Effect.fnUntraced(
    function* (folders: ReadonlyArray<string>, sinceMs: number) {
      const [top] = folders
      const reported = top === undefined ? [] : yield* changedIn(top)
      const changed = new Set(reported.map((path) => `${top}${path}`))
      const isChanged = (folder: string): boolean =>
        ["", ...foldersAbove(folder), folder].some((one) => changed.has(one))
      const files = [...changed].filter((path) => path !== "" && !path.endsWith("/"))
      const { findings } = yield* scan(files, files.length < changed.size ? folders.filter(isChanged) : [], sinceMs)
      yield* examiner.announce(findings)
    },
    (work) => project.supervisor.retry(work),
  )

  return { scan, scanChanged }
})
