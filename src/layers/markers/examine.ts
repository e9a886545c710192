// Brings the ledger up to date with some files, gathering what is known about where each new marker came from.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import {
  applyLimits,
  classifierOf,
  heldAsReturned,
  heldByGit,
  heldRelatives,
  isBulk,
  predecessors,
  type Save,
} from "../../domain/markers/Classify.ts"
import {
  type Finding,
  hasRun,
  held,
  isSilent,
  type Ledger,
  type MarkerState,
  recordsIn,
  shownWith,
  trackMarkers,
  unrecorded,
  withFindings,
  withState,
  withStatus,
} from "../../domain/markers/Ledger.ts"
import { hasSign, type Marker, splitLines } from "../../domain/markers/Marker.ts"
import { attemptsIn } from "../../domain/markers/NearMiss.ts"
import { isRestless, findFresh, type Unsettled } from "../../domain/markers/QuietTime.ts"
import { select } from "../../domain/markers/Selection.ts"
import { commandsDuring } from "../../domain/markers/ShellCall.ts"
import { brief, firstFew, plural } from "../../domain/Text.ts"
import { Git, type GitError } from "../../services/Git.ts"
import { Ui } from "../../services/Ui.ts"
import { Earlier } from "./earlier.ts"
import { LedgerFile } from "./ledgerFile.ts"
import { type Examined, makeNearMisses } from "./nearMisses.ts"
import { Panel } from "./panel.ts"
import { Project } from "./project.ts"
import { ProjectFiles } from "./projectFiles.ts"
import { SharedState } from "./shared.ts"
import type { Source } from "./sources.ts"
import { CONCURRENCY, Walker } from "./walker.ts"

const ANNOUNCED = 3

/** For one file, gives the state of each of its new markers, or `undefined` to leave that marker out of the ledger. */
type Classifier = (file: string, source: Source) => Effect.Effect<(marker: Marker) => MarkerState | undefined, Error>

/** Given all that was found, says of each file whether to record it now. */
type Acceptor = (findings: ReadonlyArray<Finding>) => Effect.Effect<(file: string) => boolean>

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const git = yield* Git
  const ui = yield* Ui
  const earlier = yield* Earlier
  const ledgerFile = yield* LedgerFile
  const panel = yield* Panel
  const project = yield* Project
  const projectFiles = yield* ProjectFiles
  const shared = yield* SharedState
  const walker = yield* Walker
  const nearMisses = yield* makeNearMisses
  const { root } = project

  const askGit = Effect.fnUntraced(function* (file: string) {
    return heldByGit(file, yield* earlier.provenance(file), (yield* project.settings).markers)
  })

  const classifySave = (unsettled: ReadonlyMap<string, Unsettled>): Classifier =>
    Effect.fnUntraced(function* (file, { text = "", markers, modifiedMs }) {
      const { markers: prefixes } = yield* project.settings
      const provenance = yield* earlier.provenance(file)
      const ledger = yield* ledgerFile.current
      const saved = unsettled.get(file)
      const before = earlier.kept(file) ?? earlier.fromGit(file, provenance)
      const lineCount = splitLines(text.trimEnd()).length
      const inBulk = markers.filter((marker) => hasSign(marker) && isBulk(before, lineCount, marker))
      const heads = inBulk.flatMap(({ source }) => source.slice(0, 1))
      const save: Save = {
        file,
        text,
        prefixes,
        before,
        records: recordsIn(ledger, file),
        committed: provenance.base,
        byGit: heldByGit(file, provenance, prefixes),
        writtenByAgent: yield* shared.writtenLines(root, file),
        copiedFromGit: yield* git.trackedLines(root, heads),
        isRestless: saved !== undefined && isRestless(saved),
      }
      const classify = classifierOf(save)
      const calls = yield* shared.shellCalls(root)
      return (marker) => {
        const fresh = findFresh(saved, marker)
        const commands = commandsDuring(calls, fresh?.appeared ?? [{ fromMs: modifiedMs, untilMs: modifiedMs }])
        return classify(marker, { relatives: heldRelatives(ledger, marker), commands })
      }
    })

  const isGone = (file: string) => Effect.map(fs.exists(join(root, file)), (exists) => !exists)

  const findingsIn = Effect.fnUntraced(function* (ledger: Ledger, file: string, source: Source, classify: Classifier) {
    const fresh = unrecorded(ledger, file, source.markers)
    if (fresh.length === 0) return []
    const all = (state: MarkerState): Array<Finding> => fresh.map((marker) => ({ file, marker, state }))
    return yield* Effect.gen(function* () {
      const inner = yield* shared.innerWatcher(root, file)
      if (inner) return all({ status: "skipped", reason: `it is left to pid ${inner.pid} in ${inner.root}` })
      const stateOf = yield* classify(file, source)
      const findings: Array<Finding> = []
      for (const marker of fresh) {
        const state = stateOf(marker)
        const formerFiles = predecessors(ledger, marker).map((record) => record.file)
        const gone = yield* Effect.filter(formerFiles, isGone)
        if (state) findings.push({ file, marker, state: heldAsReturned(ledger, file, marker, gone) ?? state })
      }
      return findings
    }).pipe(Effect.catch((error) => Effect.succeed(all(held("unknown", error.message)))))
  })

  /** Gives what it recorded. */
  const examine = Effect.fn("markers.examine")(function* (
    files: ReadonlyArray<string>,
    classify: Classifier,
    accept: Acceptor,
    onRecorded: (files: ReadonlyArray<Examined>) => Effect.Effect<void> = () => Effect.void,
  ) {
    const selection = select(yield* project.settings)
    const read = (file: string) => Effect.map(projectFiles.read(file), (source) => ({ file, source }))
    const all = yield* Effect.forEach(files, read, { concurrency: CONCURRENCY })
    for (const { file, source } of all)
      if (source.isUnreadable) yield* panel.report(`${file} is skipped: ${source.flaw}`)
    const sources = all.filter(({ source }) => !source.isUnreadable)
    const isMarked = ({ markers, misses }: Source): boolean => markers.length + attemptsIn(misses).length > 0
    const marked = sources.filter(({ source }) => isMarked(source)).map(({ file }) => file)
    const ignored = yield* walker.ignored(marked)
    const isWatched = (file: string): boolean => !selection.veto(file) && !ignored.has(file)
    const tracked = (ledger: Ledger, some: typeof sources): Ledger =>
      trackMarkers(ledger, new Map(some.map(({ file, source }) => [file, isWatched(file) ? source.markers : []])))
    const ledger = tracked(yield* ledgerFile.current, sources)
    const found = yield* Effect.forEach(
      sources.filter(({ file }) => isWatched(file)),
      ({ file, source }) => findingsIn(ledger, file, source, classify),
    )
    const limited = applyLimits(found.flat())
    const isAccepted = yield* accept(limited)
    const accepted = sources.filter(({ file }) => isAccepted(file))
    const findings = limited.filter(({ file }) => isAccepted(file))
    yield* ledgerFile.update((now) => withFindings(tracked(now, accepted), findings))
    const watched = accepted.filter(({ file }) => isWatched(file))
    yield* onRecorded(watched.map(({ file, source }) => ({ file, source, kept: earlier.kept(file) })))
    for (const { file, source } of accepted) earlier.remember(file, source)
    return findings
  }, ledgerFile.exclusive)

  /** For files whose quiet time has ended, or is about to. */
  const examineSaved = (
    unsettled: ReadonlyMap<string, Unsettled>,
    accept: Acceptor,
  ): Effect.Effect<Array<Finding>, GitError> =>
    examine([...unsettled.keys()], classifySave(unsettled), accept, (files) => nearMisses.tell(files, unsettled))

  /** For files that nobody was seen to save. `isUnsaved` says whether that still holds. */
  const examineFound = (
    files: ReadonlyArray<string>,
    isUnsaved: (file: string) => boolean,
  ): Effect.Effect<Array<Finding>, GitError> =>
    examine(
      files,
      Effect.fnUntraced(function* (file, { markers }) {
        const byGit = markers.some(({ form }) => form !== "note") ? yield* askGit(file) : undefined
        return (marker) =>
          marker.form === "note" ? undefined : (byGit?.(marker) ?? held(marker.isUnclear ? "unclear" : "before"))
      }),
      () => Effect.succeed(isUnsaved),
    )

  /** Stops counting the held markers that have been committed since an earlier Pi found them. */
  const silenceCommitted = Effect.gen(function* () {
    const unrun = shownWith(yield* ledgerFile.current, "held").filter((record) => !hasRun(record))
    for (const [file, records] of Map.groupBy(unrun, (record) => record.file)) {
      const byGit = yield* askGit(file)
      const ids = new Set(records.filter((record) => byGit(record)?.hold === "committed").map(({ id }) => id))
      // The user may have run one while git was asked.
      const stillHeld = (now: Ledger) => withStatus(now, "held").filter(({ id }) => ids.has(id))
      if (ids.size > 0) yield* ledgerFile.update((now) => withState(now, stillHeld(now), held("committed")))
    }
  })

  const announce = (findings: ReadonlyArray<Finding>): Effect.Effect<void> => {
    const lines = findings
      .filter(({ marker, state }) => state.status === "held" && !isSilent({ ...state, form: marker.form }))
      .map(({ file, marker, state }) => `${file}:${marker.line} "${brief(marker.text, 40)}": ${state.reason}`)
    const title = `${plural(lines.length, "marker")} held, not run. Use /llmiterate run, scan or dismiss.`
    return lines.length > 0 ? ui.notify([title, ...firstFew(lines, ANNOUNCED)].join("\n"), "warning") : Effect.void
  }

  return { askGit, examineSaved, examineFound, silenceCommitted, announce }
})

export class Examiner extends Context.Service<Examiner>()("pi-rouse/markers/Examiner", { make }) {}

export const ExaminerLive = Layer.effect(Examiner, make)
