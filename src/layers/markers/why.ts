// Says why a file's markers, and its near misses, did or did not run.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import { type Entry, recognise } from "../../domain/markers/Ledger.ts"
import { parseMarkers } from "../../domain/markers/Marker.ts"
import { select } from "../../domain/markers/Selection.ts"
import type { MarkerSettings } from "../../domain/markers/Settings.ts"
import { expandHome, isInside } from "../../domain/Place.ts"
import { brief, firstFew } from "../../domain/View.ts"
import { Environment } from "../../services/Environment.ts"
import { Git } from "../../services/Git.ts"
import { explain, orMissing, pathFrom } from "../files.ts"
import { readLedger } from "./Project.ts"
import { readSource } from "./source.ts"

const MAX_LINES = 30
const EARLIER = 5

const fate = ({ status, reason }: Entry): string => (reason ? `${status}: ${brief(reason, 300)}` : status)

/** `typed` is a path from the working folder, or else from the root. It reads the ledger, so it works on standby too. */
export const why = Effect.fnUntraced(
  function* (typed: string, place: { folder: string; root: string }, settings: MarkerSettings) {
    const fs = yield* FileSystem.FileSystem
    const { resolve } = yield* Path.Path
    const { root } = place
    const name = expandHome(typed.replace(/^@/, ""), (yield* Environment).home)
    const realIn = (folder: string) => orMissing(fs.realPath(resolve(folder, name)))
    const path = (yield* realIn(place.folder)) ?? (yield* realIn(root))
    if (path === undefined) return `There is no file ${typed}.`
    if (!isInside(path, root)) return `${typed} is not watched: it is at ${path}, outside the project ${root}.`

    const file = pathFrom(yield* Path.Path, root, path)
    const veto = select(settings).veto(file)
    if (veto) return `${file} is not watched: ${veto}.`
    if ((yield* (yield* Git).ignored(root, [file])).has(file)) return `${file} is not watched: git ignores it.`
    const { text, flaw, markers } = yield* readSource(path, settings)
    if (text === undefined) return `${file} is skipped: ${flaw ?? "it has gone"}.`

    const ledger = yield* readLedger(root)
    const known = recognise(ledger, file, markers)
    const found = markers.map((marker) => {
      const entry = known.get(marker)
      const state = entry ? fate(entry) : "not judged yet; that happens once a save of it has been quiet"
      return { line: marker.line, reason: `"${brief(marker.text, 40)}" ${state}` }
    })
    const missed = parseMarkers(file, text, settings.markers).misses.map(({ line, reason }) => ({
      line,
      reason: `not a marker: ${reason}`,
    }))
    const lines = [...found, ...missed]
      .sort((a, b) => a.line - b.line)
      .map((one) => `${file}:${one.line} ${one.reason}`)
    const earlier = ledger.entries.filter((entry) => entry.file === file && !entry.present).slice(-EARLIER)
    return [
      ...(flaw ? [`No job may change ${file}: ${flaw}.`] : []),
      ...(lines.length === 0 ? [`${file} is watched, and no line starts with ${settings.markers.join(" or ")}.`] : []),
      ...firstFew(lines, MAX_LINES),
      ...earlier.map((entry) => `Earlier, "${brief(entry.text, 40)}" ${fate(entry)}`),
    ].join("\n")
  },
  (effect, typed) => Effect.catch(effect, (error) => Effect.succeed(`Cannot examine ${typed}: ${explain(error)}`)),
)
