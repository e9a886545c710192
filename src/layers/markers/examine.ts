// Brings the ledger up to date with some files, and decides for each new marker whether the user just typed it.
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import * as L from "../../domain/markers/Ledger.ts"
import { type Marker, parseMarkers } from "../../domain/markers/Marker.ts"
import { select } from "../../domain/markers/Selection.ts"
import { brief, plural } from "../../domain/View.ts"
import { Git } from "../../services/Git.ts"
import { PiHost } from "../../services/PiHost.ts"
import { Project } from "./Project.ts"
import type { Source } from "./source.ts"
import { CONCURRENCY, ignoredIn } from "./walk.ts"
import { watchersAbove, writtenLines } from "./watchers.ts"

/** Gives the verdict on each of a file's new markers, or `undefined` to leave it for later. */
type Judge<E, R> = (file: string, source: Source) => Effect.Effect<(marker: Marker) => L.Verdict | undefined, E, R>

const ANNOUNCED = 3

/** The Pi of a project inside this one, if it watches the file too. The innermost one runs its markers. */
export const innerWatcher = Effect.fnUntraced(function* (file: string) {
  const { join, relative, sep } = yield* Path.Path
  const { root } = yield* Project
  const path = join(root, file)
  return (yield* watchersAbove(path, root)).find(
    (watcher) => !select(watcher).veto(relative(watcher.root, path).replaceAll(sep, "/")),
  )
})

/** Which of a file's markers came from git. */
export const broughtByGit = Effect.fnUntraced(function* (file: string, markers: ReadonlyArray<Marker>) {
  const { join } = yield* Path.Path
  const { root, settings } = yield* Project
  const { versions, merging } = yield* (yield* Git).provenance(join(root, file))
  const signs = (yield* settings).markers
  const known = versions.flatMap((text) => [...L.pair(markers, parseMarkers(file, text, signs).markers).keys()])
  return new Set(merging ? markers : known)
})

/** What a marker keeps from an earlier life: in this file, or in one that was renamed. */
const history = Effect.fnUntraced(function* (ledger: L.Ledger, file: string, marker: Marker) {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { root } = yield* Project
  for (const earlier of L.predecessors(ledger, marker)) {
    const isRenamed = earlier.anchor === marker.anchor && !(yield* fs.exists(join(root, earlier.file)))
    if (earlier.file !== file && !isRenamed) continue
    return L.held(earlier.status === "held" ? earlier.reason : L.HOLDS.returned)
  }
  return L.isInherited(ledger, file, marker) ? L.held(L.HOLDS.returned) : undefined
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
    const findings = (verdictOn: (marker: Marker) => L.Verdict | undefined): Array<L.Finding> =>
      fresh.flatMap((marker) => Arr.fromNullishOr(verdictOn(marker)).map((verdict) => ({ file, marker, verdict })))
    return yield* Effect.gen(function* () {
      const inner = yield* innerWatcher(file)
      if (inner)
        return findings(() => ({ status: "skipped", reason: `it is left to pid ${inner.pid} in ${inner.root}` }))
      const verdictOn = yield* judge(file, source)
      const past = yield* Effect.forEach(fresh, (marker) => history(ledger, file, marker))
      return findings((marker) => verdictOn(marker) && (past[fresh.indexOf(marker)] ?? verdictOn(marker)))
    }).pipe(Effect.catch((error) => Effect.succeed(findings(() => L.held(`its origin is unknown: ${error.message}`)))))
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
      if (!(yield* stillHolds)) return undefined
      const findings = L.damFlood(found.flat())
      yield* project.change((now, nowMs) => L.record(tracked(now), findings, nowMs))
      return findings
    }),
  )
})

export const announce = Effect.fnUntraced(function* (findings: ReadonlyArray<L.Finding>) {
  const host = yield* PiHost
  const held = findings.filter(({ verdict }) => verdict.status === "held")
  if (held.length === 0) return
  const lines = held
    .slice(0, ANNOUNCED)
    .map(({ file, marker, verdict }) => `${file}:${marker.line} "${brief(marker.text, 40)}": ${verdict.reason}`)
  const more = held.length > ANNOUNCED ? [`and ${held.length - ANNOUNCED} more`] : []
  const title = `${plural(held.length, "marker")} held, not run. Use /llmiterate run or /llmiterate scan.`
  yield* host.notify([title, ...lines, ...more].join("\n"), "warning")
})

/** For files whose quiet time has ended. */
export const judgeSave = Effect.fnUntraced(function* (file: string, { markers }: Source) {
  const { join } = yield* Path.Path
  const { root } = yield* Project
  const brought = yield* broughtByGit(file, markers)
  const written = yield* writtenLines(root, join(root, file))
  return (marker: Marker): L.Verdict => {
    if (brought.has(marker)) return L.held(L.HOLDS.git)
    return marker.source.some((line) => written.has(line)) ? L.held(L.HOLDS.agent) : L.queued
  }
})
