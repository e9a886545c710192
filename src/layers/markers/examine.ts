// Brings the ledger up to date with some files, and decides for each new marker whether the user just typed it.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { held, isForeign, queued, type Verdict } from "../../domain/markers/Hold.ts"
import * as L from "../../domain/markers/Ledger.ts"
import { type Marker, parseMarkers, requestLines } from "../../domain/markers/Marker.ts"
import { select } from "../../domain/markers/Selection.ts"
import { brief, firstFew, plural } from "../../domain/View.ts"
import { Git } from "../../services/Git.ts"
import { PiHost } from "../../services/PiHost.ts"
import { Project } from "./Project.ts"
import { loadLimits } from "./settings.ts"
import type { Source } from "./source.ts"
import { CONCURRENCY, ignoredIn } from "./walk.ts"
import { watchersAbove, writtenLines } from "./watchers.ts"
import { pathFrom } from "../files.ts"

/** Gives the verdict on each of a file's new markers, or `undefined` to leave it for later. */
type Judge<E, R> = (
  file: string,
  source: Source,
) => Effect.Effect<(marker: Marker) => Effect.Effect<Verdict | undefined, E, R>, E, R>

const ANNOUNCED = 3

/** The Pi of a project inside this one, if it watches the file too. The innermost one runs its markers. */
export const innerWatcher = Effect.fnUntraced(function* (file: string) {
  const paths = yield* Path.Path
  const { root } = yield* Project
  const path = paths.join(root, file)
  return (yield* watchersAbove(path, root)).find(
    (watcher) => !select(watcher).veto(pathFrom(paths, watcher.root, path)),
  )
})

/** Holds a marker that has a line from git, even if the user has typed more. */
export const gitVerdict = Effect.fnUntraced(function* (file: string) {
  const { join } = yield* Path.Path
  const { root, settings } = yield* Project
  const { versions, merging } = yield* (yield* Git).provenance(join(root, file))
  const signs = (yield* settings).markers
  const lines = new Set(versions.flatMap((text) => parseMarkers(file, text, signs).markers.flatMap(requestLines)))
  return (marker: Pick<Marker, "text">): Verdict | undefined =>
    requestLines(marker).some((line) => lines.has(line)) ? held("git") : merging ? held("merging") : undefined
})

/** What a marker keeps from an earlier life: in this file, in one that was renamed, or as part of another. */
const history = Effect.fnUntraced(function* (ledger: L.Ledger, file: string, marker: Marker) {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { root } = yield* Project
  for (const earlier of L.predecessors(ledger, marker)) {
    const isRenamed = earlier.anchor === marker.anchor && !(yield* fs.exists(join(root, earlier.file)))
    if (earlier.file === file || isRenamed) return held(earlier.hold ?? "returned")
  }
  return L.isInherited(ledger, file, marker) ? held("returned") : undefined
})

/** Gives what it recorded, or `undefined` if `stillHolds` said that its view had gone stale. */
export const examine = Effect.fnUntraced(function* <E extends Error, R>(
  files: ReadonlyArray<string>,
  judge: Judge<E, R>,
  stillHolds: Effect.Effect<boolean> = Effect.succeed(true),
) {
  const project = yield* Project
  const selection = select(yield* project.settings)
  const read = (file: string) => Effect.map(project.read(file), (source) => ({ file, source }))

  const findingsIn = Effect.fnUntraced(function* (ledger: L.Ledger, file: string, source: Source) {
    const fresh = L.unknown(ledger, file, source.markers)
    if (fresh.length === 0) return []
    const all = (verdict: Verdict): Array<L.Finding> => fresh.map((marker) => ({ file, marker, verdict }))
    return yield* Effect.gen(function* () {
      const inner = yield* innerWatcher(file)
      if (inner) return all({ status: "skipped", reason: `it is left to pid ${inner.pid} in ${inner.root}` })
      const verdictOn = yield* judge(file, source)
      const findings: Array<L.Finding> = []
      for (const marker of fresh) {
        const verdict = yield* verdictOn(marker)
        if (verdict) findings.push({ file, marker, verdict: (yield* history(ledger, file, marker)) ?? verdict })
      }
      return findings
    }).pipe(Effect.catch((error) => Effect.succeed(all(held("unknown", error.message)))))
  })

  return yield* project.exclusive(
    Effect.gen(function* () {
      const sources = yield* Effect.forEach(files, read, { concurrency: CONCURRENCY })
      const ignored = yield* ignoredIn(
        sources.filter(({ source }) => source.markers.length > 0).map(({ file }) => file),
      )
      const counts = (file: string): boolean => !selection.veto(file) && !ignored.has(file)
      const tracked = (ledger: L.Ledger): L.Ledger =>
        L.track(ledger, new Map(sources.map(({ file, source }) => [file, counts(file) ? source.markers : []])))
      const ledger = tracked(yield* project.ledger)
      const found = yield* Effect.forEach(
        sources.filter(({ file }) => counts(file)),
        ({ file, source }) => findingsIn(ledger, file, source),
      )
      const limits = yield* loadLimits
      if (!(yield* stillHolds)) return undefined
      const findings = L.dammed(found.flat(), ledger, limits, yield* Clock.currentTimeMillis)
      yield* project.change((now) => L.record(tracked(now), findings))
      return findings
    }),
  )
})

export const announce = Effect.fnUntraced(function* (findings: ReadonlyArray<L.Finding>) {
  const host = yield* PiHost
  const lines = findings
    .filter(({ verdict }) => verdict.status === "held")
    .map(({ file, marker, verdict }) => `${file}:${marker.line} "${brief(marker.text, 40)}": ${verdict.reason}`)
  const title = `${plural(lines.length, "marker")} held, not run. Use /llmiterate run or /llmiterate scan.`
  if (lines.length > 0) yield* host.notify([title, ...firstFew(lines, ANNOUNCED)].join("\n"), "warning")
})

/** Copying, trimming or extending somebody else's marker does not make it the user's. */
const kinVerdict = Effect.fnUntraced(function* (marker: Marker) {
  for (const kin of L.heldKin(yield* (yield* Project).ledger, marker)) {
    // Git was not asked about what was there at the start.
    const verdict = kin.hold === "before" ? (yield* gitVerdict(kin.file))(kin) : kin
    if (verdict?.hold && isForeign(verdict)) return held(verdict.hold)
  }
  return undefined
})

/** For files whose quiet time has ended. */
export const judgeSave = Effect.fnUntraced(function* (file: string) {
  const { root } = yield* Project
  const byGit = yield* gitVerdict(file)
  const written = yield* writtenLines(root, (yield* Path.Path).join(root, file))
  return Effect.fnUntraced(function* (marker: Marker) {
    const byAgent = marker.source.some((line) => written.has(line)) ? held("agent") : undefined
    return byGit(marker) ?? byAgent ?? (yield* kinVerdict(marker)) ?? queued
  })
})
