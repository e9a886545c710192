// Brings the ledger up to date with some files, gathering what is known about where each new marker came from.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import {
  applyLimits,
  classifySaved,
  heldAsReturned,
  heldByGit,
  heldRelatives,
  predecessors,
} from "../../domain/markers/Classify.ts"
import {
  type Finding,
  held,
  type Ledger,
  type MarkerRecord,
  type MarkerState,
  trackMarkers,
  unrecorded,
  withFindings,
} from "../../domain/markers/Ledger.ts"
import type { Marker } from "../../domain/markers/Marker.ts"
import { select } from "../../domain/markers/Selection.ts"
import { brief, firstFew, plural } from "../../domain/Text.ts"
import { Git, type GitError } from "../../services/Git.ts"
import { Ui } from "../../services/Ui.ts"
import type { Project } from "./project.ts"
import type { Source } from "./sources.ts"

/** Enough files at once to keep the disk busy, and few enough to leave Pi its turn. */
export const CONCURRENCY = 4
const ANNOUNCED = 3

/** For one file, gives the state of each of its new markers, or `undefined` to leave that marker for later. */
type Classifier = (
  file: string,
  source: Source,
) => Effect.Effect<(marker: Marker) => Effect.Effect<MarkerState | undefined, Error>, Error>

export type Examiner = Effect.Success<ReturnType<typeof makeExaminer>>

export const makeExaminer = Effect.fnUntraced(function* (project: Project) {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const git = yield* Git
  const ui = yield* Ui
  const { root, shared } = project

  /** Where git fails, that is shown, and `.gitignore` files still count. */
  const ignored = (paths: ReadonlyArray<string>): Effect.Effect<ReadonlySet<string>, GitError> =>
    Effect.catchTag(git.ignored(root, paths), "GitError", ({ message }) =>
      Effect.andThen(project.report(message), git.ignoredByFiles(root, paths)),
    )

  const askGit = Effect.fnUntraced(function* (file: string) {
    return heldByGit(file, yield* git.provenance(join(root, file)), (yield* project.settings).markers)
  })

  /** For files whose quiet time has ended. */
  const classifySave: Classifier = Effect.fnUntraced(function* (file) {
    const byGit = yield* askGit(file)
    const written = yield* shared.writtenLines(root, file)
    // Git was not asked about the markers that were there at the start, so it is asked now.
    const stateOf = (one: MarkerRecord) =>
      one.hold === "before" ? Effect.map(askGit(one.file), (held) => held(one)) : Effect.succeed(one)
    return Effect.fnUntraced(function* (marker) {
      const relatives = yield* Effect.forEach(heldRelatives(yield* project.ledger, marker), stateOf)
      return classifySaved(marker, byGit, written, relatives)
    })
  })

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
        const state = yield* stateOf(marker)
        const earlierFiles = predecessors(ledger, marker).map((earlier) => earlier.file)
        const gone = yield* Effect.filter(earlierFiles, (one) =>
          Effect.map(fs.exists(join(root, one)), (exists) => !exists),
        )
        if (state) findings.push({ file, marker, state: heldAsReturned(ledger, file, marker, gone) ?? state })
      }
      return findings
    }).pipe(Effect.catch((error) => Effect.succeed(all(held("unknown", error.message)))))
  })

  /** Gives what it recorded, or `undefined` if `isCurrent` said at the end that the files have been saved again. */
  const examine = Effect.fn("markers.examine")(function* (
    files: ReadonlyArray<string>,
    classify: Classifier,
    isCurrent: Effect.Effect<boolean> = Effect.succeed(true),
  ) {
    const selection = select(yield* project.settings)
    const read = (file: string) => Effect.map(project.read(file), (source) => ({ file, source }))
    const sources = yield* Effect.forEach(files, read, { concurrency: CONCURRENCY })
    const vetoed = yield* ignored(sources.filter(({ source }) => source.markers.length > 0).map(({ file }) => file))
    const counts = (file: string): boolean => !selection.veto(file) && !vetoed.has(file)
    const tracked = (ledger: Ledger): Ledger =>
      trackMarkers(ledger, new Map(sources.map(({ file, source }) => [file, counts(file) ? source.markers : []])))
    const ledger = tracked(yield* project.ledger)
    const found = yield* Effect.forEach(
      sources.filter(({ file }) => counts(file)),
      ({ file, source }) => findingsIn(ledger, file, source, classify),
    )
    if (!(yield* isCurrent)) return undefined
    const findings = applyLimits(found.flat())
    yield* project.updateLedger((now) => withFindings(tracked(now), findings))
    return findings
  }, project.exclusive)

  const announce = (findings: ReadonlyArray<Finding>): Effect.Effect<void> => {
    const lines = findings
      .filter(({ state }) => state.status === "held")
      .map(({ file, marker, state }) => `${file}:${marker.line} "${brief(marker.text, 40)}": ${state.reason}`)
    const title = `${plural(lines.length, "marker")} held, not run. Use /llmiterate run or /llmiterate scan.`
    return lines.length > 0 ? ui.notify([title, ...firstFew(lines, ANNOUNCED)].join("\n"), "warning") : Effect.void
  }

  return { ignored, askGit, classifySave, examine, announce }
})
