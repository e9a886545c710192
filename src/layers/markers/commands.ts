// The commands about a project's markers. Each gives its answer for the user.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { markerLine } from "../../domain/markers/Board.ts"
import { heldByGit } from "../../domain/markers/Classify.ts"
import {
  atPlace,
  dismissed,
  dismissible,
  fileAndLine,
  hasRun,
  isForeign,
  isSilent,
  looksLikeText,
  type MarkerRecord,
  type MarkerState,
  MAX_AT_ONCE,
  queuedAgain,
  recognise,
  recordsIn,
  runnable,
  withReply,
  withStatus,
} from "../../domain/markers/Ledger.ts"
import { select } from "../../domain/markers/Selection.ts"
import { expandHome, isInside } from "../../domain/Paths.ts"
import { brief, firstFew, plural } from "../../domain/Text.ts"
import { Environment } from "../../services/Environment.ts"
import { Git } from "../../services/Git.ts"
import { Ui } from "../../services/Ui.ts"
import { orMissing, pathFrom } from "../Files.ts"
import { Earlier } from "./earlier.ts"
import { Examiner } from "./examine.ts"
import { LedgerFile } from "./ledgerFile.ts"
import { Panel } from "./panel.ts"
import { Project } from "./project.ts"
import { ProjectFiles } from "./projectFiles.ts"
import { MarkerQueue } from "./queue.ts"
import { Scanner } from "./scan.ts"
import { SharedState } from "./shared.ts"
import { Walker } from "./walker.ts"

const LISTED = 5
const MAX_WHY_LINES = 30

export const makeMarkerCommands = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const paths = yield* Path.Path
  const { home } = yield* Environment
  const git = yield* Git
  const ui = yield* Ui
  const earlier = yield* Earlier
  const ledgerFile = yield* LedgerFile
  const panel = yield* Panel
  const project = yield* Project
  const projectFiles = yield* ProjectFiles
  const shared = yield* SharedState
  const walker = yield* Walker

  const run = Effect.fnUntraced(function* (place: string) {
    const queue = yield* MarkerQueue
    const records = runnable(yield* ledgerFile.current)
    if (records.length === 0) return "No marker is held or failed."
    const rows = records
      .filter(({ isDismissed }) => !isDismissed)
      .map((record) => ({ line: markerLine(record), value: fileAndLine(record) }))
    const chosen = place || (yield* ui.sheet({ title: "Run which marker?", rows }))
    if (chosen === undefined) return undefined
    const [record, other] = atPlace(records, chosen)
    if (record === undefined || other !== undefined) {
      return `${brief(chosen)} is not one held or failed marker. Try ${records.slice(0, LISTED).map(fileAndLine).join(", ")}.`
    }
    return (yield* queue.runByHand(record))
      ? `Queued ${fileAndLine(record)}.`
      : `${fileAndLine(record)} has run or gone meanwhile.`
  })

  const dismiss = Effect.fnUntraced(function* (place: string) {
    const all = dismissible(yield* ledgerFile.current)
    const records = place ? atPlace(all, place) : all.filter((record) => !isSilent(record))
    if (records.length === 0) {
      const places = all.slice(0, LISTED).map(fileAndLine).join(", ")
      return place && places ? `${brief(place)} is no held marker or note. Try ${places}.` : "No marker is held."
    }
    yield* ledgerFile.update((ledger) => dismissed(ledger, records))
    return `Dismissed ${firstFew(records.map(fileAndLine), LISTED).join(", ")}.`
  })

  const reply = Effect.fnUntraced(function* (text: string) {
    const { last } = yield* ledgerFile.current
    if (!last) return "There is no job to reply to."
    yield* ledgerFile.update((ledger) => withReply(ledger, last, text))
    return `Queued a reply to the job at ${fileAndLine(last)}.`
  })

  /** How many of the watched files a glob matches. */
  const count = Effect.fnUntraced(function* (glob: string) {
    const selection = select({ ...(yield* project.settings), include: [glob] })
    const files = yield* walker.filesIn(yield* walker.walk("", { selection }), selection)
    return files.length - (yield* walker.ignored(files)).size
  })

  /** Forgets all but the job that runs and those that wait for it. */
  const reset = Effect.gen(function* () {
    const isOpen = ({ status }: MarkerRecord): boolean => status === "running" || status === "queued"
    yield* ledgerFile.update((ledger) => ({ ...ledger, entries: ledger.entries.filter(isOpen), inherited: [] }))
    yield* fs.remove(project.state.written, { force: true })
    return "The ledger is forgotten: the next save of a file runs its markers."
  })

  /** The held markers that have never run, and whether git brought each. */
  const unrun = Effect.gen(function* () {
    const examiner = yield* Examiner
    const ledger = yield* ledgerFile.current
    const records = withStatus(ledger, "held").filter(
      (record) => !hasRun(record) && !record.isDismissed && record.form !== "note",
    )
    const found: Array<{ record: MarkerRecord; fromGit: boolean }> = []
    for (const file of [...new Set(records.map((record) => record.file))].sort()) {
      if (yield* shared.innerWatcher(project.root, file)) continue
      const byGit = yield* examiner.askGit(file)
      for (const [marker, record] of recognise(ledger, file, (yield* projectFiles.read(file)).markers)) {
        const fromGit = byGit(marker) !== undefined || (isForeign(record) && record.hold !== "agent")
        if (records.includes(record)) found.push({ record, fromGit })
      }
    }
    return found
  })

  const scan = Effect.gen(function* () {
    const scanner = yield* Scanner
    const sinceMs = yield* Clock.currentTimeMillis
    const { fileCount, found } = yield* Effect.gen(function* () {
      yield* panel.show({ scanned: 0 })
      const folders = yield* walker.walk("", { selection: select(yield* project.settings) })
      return {
        ...(yield* scanner.scan([], folders, sinceMs, (scanned) => panel.show({ scanned }))),
        found: yield* unrun,
      }
    }).pipe(Effect.ensuring(panel.show({ scanned: undefined })))

    const fromGit = found.filter((one) => one.fromGit)
    const doubtful = found
      .filter((one) => found.length > MAX_AT_ONCE || one.fromGit || looksLikeText(one.record))
      .map(({ record }) => record)
    const question = [
      ...firstFew(
        doubtful.map((record) => `${fileAndLine(record)} ${brief(record.text, 60)}`),
        LISTED,
      ),
      fromGit.length > 0 ? `Git brought ${fromGit.length} of these, so you may not be the author.` : "Each is a job.",
    ]
    const agreed =
      doubtful.length > 0 && (yield* ui.confirm(`Run ${plural(doubtful.length, "marker")}?`, question.join("\n"), "No"))
    const chosen = found.map(({ record }) => record).filter((record) => agreed || !doubtful.includes(record))
    yield* ledgerFile.update((ledger) => queuedAgain(ledger, chosen))
    const left = found.length - chosen.length
    return `Scanned ${plural(fileCount, "file")}: ${chosen.length} queued${left > 0 ? `, ${left} still held` : ""}.`
  })

  /** `typed` is a path from `folder`, or else from the root. It reads the ledger from disk, so it works on standby too. */
  const why = Effect.fnUntraced(function* (folder: string, typed: string) {
    const { root } = project
    const settings = yield* project.settings
    const realIn = (from: string) =>
      orMissing(fs.realPath(paths.resolve(from, expandHome(typed.replace(/^@|:\d+$/g, ""), home))))
    const path = (yield* realIn(folder)) ?? (yield* realIn(root))
    if (path === undefined) return `There is no file ${typed}.`
    if (!isInside(path, root)) return `${typed} is not watched: it is at ${path}, outside the project ${root}.`

    const file = pathFrom(paths, root, path)
    const veto = select(settings).veto(file) ?? ((yield* git.ignored(root, [file])).has(file) && "git ignores it")
    if (veto) return `${file} is not watched: ${veto}.`
    const ledger = yield* shared.readLedger(root)
    const { text, flaw, markers, misses } = yield* projectFiles.read(file, ledger)
    if (text === undefined) return `${file} is skipped: ${flaw ?? "it has gone"}.`

    const known = recognise(ledger, file, markers)
    const byGit =
      known.size < markers.length ? heldByGit(file, yield* earlier.provenance(file), settings.markers) : undefined
    const fate = ({ status, reason }: MarkerState): string => (reason ? `${status}: ${brief(reason, 300)}` : status)
    const found = markers.map((marker) => {
      const record = known.get(marker) ?? byGit?.(marker)
      const isIdleNote = marker.form === "note" && (record?.status ?? "held") === "held"
      const state = isIdleNote
        ? `is a plain comment, and no note${record ? `: ${brief(record.reason, 300)}` : ""}`
        : record
          ? fate(record)
          : "not judged yet; that happens once a save of it has been quiet"
      return { line: marker.line, reason: `"${brief(marker.text, 40)}" ${state}` }
    })
    const missed = misses.map(({ line, reason }) => ({ line, reason: `not a marker: ${reason}` }))
    const lines = [...found, ...missed]
      .sort((a, b) => a.line - b.line)
      .map((one) => `${file}:${one.line} ${one.reason}`)
    const gone = recordsIn(ledger, file).filter(({ present }) => !present)
    return [
      ...(flaw ? [`No job may change ${file}: ${flaw}.`] : []),
      ...(lines.length === 0
        ? [`${file} is watched, and no line or comment starts with ${settings.markers.join(" or ")}.`]
        : []),
      ...firstFew(lines, MAX_WHY_LINES),
      ...gone.slice(-LISTED).map((record) => `Earlier, "${brief(record.text, 40)}" ${fate(record)}`),
    ].join("\n")
  })

  return { run, dismiss, reply, count, reset, scan, why }
})
