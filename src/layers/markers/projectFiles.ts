// A project's files, each with its markers as the ledger knows them.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import { type Before, typedWithMarker } from "../../domain/markers/Classify.ts"
import { type Ledger, type MarkerRecord, recordsIn, trackMarkers } from "../../domain/markers/Ledger.ts"
import { parseMarkers } from "../../domain/markers/Marker.ts"
import { explain } from "../../domain/Text.ts"
import { Repositories } from "../../services/Repositories.ts"
import { Earlier } from "./earlier.ts"
import { LedgerFile } from "./ledgerFile.ts"
import { Panel } from "./panel.ts"
import { Project } from "./project.ts"
import { SharedState } from "./shared.ts"
import { makeSources, type Source } from "./sources.ts"

const UNKNOWN: Before = { _tag: "Unknown" }

const make = Effect.gen(function* () {
  const { join } = yield* Path.Path
  const repositories = yield* Repositories
  const earlier = yield* Earlier
  const ledgerFile = yield* LedgerFile
  const panel = yield* Panel
  const { root, settings } = yield* Project
  const shared = yield* SharedState
  const sources = yield* makeSources

  /** Says which of the lines beside a file's markers were typed with them. */
  const typedIn = Effect.fnUntraced(function* (file: string, records: ReadonlyArray<MarkerRecord>) {
    // Until a file with known markers has been read once, git's version would make its older comments look new.
    const before =
      earlier.kept(file) ??
      (records.some(({ present }) => present) ? UNKNOWN : earlier.fromGit(file, yield* earlier.provenance(file)))
    return typedWithMarker(before, records, yield* shared.writtenLines(root, file))
  })

  /** `known` is for a Pi on standby, which has no ledger of its own. */
  const read = Effect.fnUntraced(function* (file: string, known?: Ledger): Effect.fn.Return<Source> {
    const now = yield* settings
    const source = yield* sources.read(join(root, file), now)
    if (!source.markers.some(({ joined }) => joined.length > 0)) return source
    const records = recordsIn(known ?? (yield* ledgerFile.current), file)
    // The same fault holds any new marker in the file, and is shown as its reason.
    const isTyped = yield* Effect.orElseSucceed(typedIn(file, records), () =>
      typedWithMarker(UNKNOWN, records, new Set()),
    )
    return { ...source, ...parseMarkers(file, source.text ?? "", now.markers, isTyped) }
  })

  /** Reads a file, and follows its known markers to where they are now. */
  const track = Effect.fnUntraced(function* (file: string) {
    const source = yield* read(file)
    if (!source.isUnreadable) yield* ledgerFile.update((now) => trackMarkers(now, new Map([[file, source.markers]])))
    return source
  })

  /** The branch that is checked out, if any is. */
  const branch = repositories.glance(root).pipe(
    Effect.map((glance) => glance?.branch),
    Effect.catch((error) => Effect.as(panel.report(`Cannot tell the branch: ${explain(error)}`), undefined)),
  )

  const replace = (file: string, expected: string | undefined, text: string) =>
    sources.replace(join(root, file), expected, text)

  return { read, track, branch, replace }
})

export class ProjectFiles extends Context.Service<ProjectFiles>()("pi-rouse/markers/ProjectFiles", { make }) {}

export const ProjectFilesLive = Layer.effect(ProjectFiles, make)
