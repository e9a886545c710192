// Reads the files that nobody was seen to save, and holds the markers in them.
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { mayHoldMarker } from "../../domain/markers/Candidates.ts"
import { filesWithMarkers } from "../../domain/markers/Ledger.ts"
import { select } from "../../domain/markers/Selection.ts"
import { Files, type Sifted } from "../../services/Files.ts"
import { Earlier } from "./earlier.ts"
import { Examiner } from "./examine.ts"
import { LedgerFile } from "./ledgerFile.ts"
import { Panel } from "./panel.ts"
import { Project } from "./project.ts"
import { ProjectFiles } from "./projectFiles.ts"
import { Saves } from "./saves.ts"
import { Walker } from "./walker.ts"

/** Folders are read a few at a time, so that no list of every file is ever kept. */
const BATCH = 20
/** So many files are read whole, to know what they held before their next save. The rest, only if they may have a marker. */
const REMEMBERED = 200
/** Up to so many files, starting a process to read them would cost more than it saves. */
const FEW_FILES = 500

/** `a/b/` gives `a/`, and `a/` gives the root. */
const parentOf = (folder: string): string => folder.slice(0, folder.lastIndexOf("/", folder.length - 2) + 1)

const make = Effect.gen(function* () {
  const { containing, sift } = yield* Files
  const earlier = yield* Earlier
  const examiner = yield* Examiner
  const ledgerFile = yield* LedgerFile
  const panel = yield* Panel
  const project = yield* Project
  const projectFiles = yield* ProjectFiles
  const saves = yield* Saves
  const walker = yield* Walker
  const { root } = project

  /** Reads `files`, and every included file in `folders`. One that has changed after `sinceMs` counts as saved. */
  const scan = Effect.fn("markers.scan")(function* (
    files: ReadonlyArray<string>,
    folders: ReadonlyArray<string>,
    sinceMs: number,
    onProgress: (percent: number) => Effect.Effect<void> = () => Effect.void,
  ) {
    const settings = yield* project.settings
    const selection = select(settings)
    const isCandidate = mayHoldMarker(settings.markers)
    const marked = new Set<string>()
    let fileCount = 0
    let foldersDone = 0

    const look = Effect.fnUntraced(function* (file: string) {
      const source = yield* projectFiles.read(file)
      const { text, markers, modifiedMs } = source
      // A time in the future is a wrong clock, not a save.
      if (modifiedMs > sinceMs && modifiedMs <= (yield* Clock.currentTimeMillis)) yield* saves.add(file)
      if (saves.has(file)) return
      if (markers.length > 0) marked.add(file)
      else if (text !== undefined) earlier.remember(file, source)
    })
    const take = Effect.fnUntraced(function* (all: ReadonlyArray<string>, toRead: ReadonlyArray<string>) {
      fileCount += all.length
      for (const file of toRead) yield* look(file)
      for (const file of all) if (!saves.has(file)) earlier.noteExists(file)
    })
    const lookAt = Effect.fnUntraced(function* (batch: ReadonlyArray<string>) {
      const [whole, rest] = Arr.splitAt(batch, Math.max(0, REMEMBERED - fileCount))
      fileCount += whole.length
      for (const file of whole) yield* look(file)
      yield* take(rest, yield* containing(root, rest, isCandidate))
    })
    const lookIn = (some: ReadonlyArray<string>): Effect.Effect<void> =>
      Effect.flatMap(walker.filesIn(some, selection), lookAt)

    const advance = (count: number): Effect.Effect<void> => {
      foldersDone += count
      return onProgress(Math.floor((100 * foldersDone) / folders.length))
    }
    const readInPi = Effect.fnUntraced(function* (untilFileCount: number) {
      while (foldersDone < folders.length && fileCount < untilFileCount) {
        const batch = folders.slice(foldersDone, foldersDone + BATCH)
        yield* lookIn(batch)
        yield* advance(batch.length)
      }
    })
    const takeSifted = Effect.fnUntraced(function* (sifted: Sifted) {
      yield* take(sifted.files, sifted.candidates)
      yield* lookIn(sifted.unlisted)
      yield* advance(sifted.folderCount)
    })

    yield* lookAt(files.filter((file) => !selection.veto(file)))
    yield* readInPi(FEW_FILES)
    if (foldersDone < folders.length) {
      yield* sift({ root, folders: folders.slice(foldersDone), settings }).pipe(
        Stream.runForEach(takeSifted),
        Effect.catchTag("SiftError", ({ message }) => panel.report(message)),
      )
    }
    yield* readInPi(Infinity)
    // The ledger's markers may have gone, or be in files that git does not report.
    for (const file of new Set(filesWithMarkers(yield* ledgerFile.current, ""))) {
      if (!marked.has(file)) yield* look(file)
      marked.add(file)
    }
    const findings = yield* examiner.examineFound([...marked].sort(), (file) => !saves.has(file))
    return { findings, fileCount }
  })

  /** Where git fails, everything counts as changed. */
  const changedIn = (folder: string): Effect.Effect<ReadonlyArray<string>> =>
    Effect.catchTag(earlier.changedIn(folder), "GitError", ({ message }) => Effect.as(panel.report(message), [""]))

  /** Of the folders that a walk gave, reads only what git reports as changed: it can tell about the rest at any time. */
  const scanChanged = Effect.fnUntraced(
    function* (folders: ReadonlyArray<string>, sinceMs: number) {
      const [top] = folders
      const reported = top === undefined ? [] : yield* changedIn(top)
      const changed = new Set(reported.map((path) => `${top}${path}`))
      const isChanged = (folder: string): boolean =>
        changed.has(folder) || (folder !== "" && isChanged(parentOf(folder)))
      const files = [...changed].filter((path) => path !== "" && !path.endsWith("/"))
      const { findings } = yield* scan(files, files.length < changed.size ? folders.filter(isChanged) : [], sinceMs)
      yield* examiner.announce(findings)
    },
    (work) => panel.supervisor.retry(work),
  )

  return { scan, scanChanged }
})

export class Scanner extends Context.Service<Scanner>()("pi-rouse/markers/Scanner", { make }) {}

export const ScannerLive = Layer.effect(Scanner, make)
