// Reads a project's file for its markers, and replaces one without losing a save.
import { isUtf8 } from "node:buffer"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import { type Marker, type NearMiss, parseMarkers } from "../../domain/markers/Marker.ts"
import type { MarkerSettings } from "../../domain/markers/Settings.ts"
import { explain } from "../../domain/Text.ts"
import { Files } from "../../services/Files.ts"
import { modifiedMs, RETRY_TWICE } from "../Files.ts"

export interface Source {
  /** With its BOM. Absent when the file is missing, or is not one to read. */
  readonly text?: string
  /** Why no job may change it. A missing file has no flaw. */
  readonly flaw?: string
  /** Reading it failed, which says nothing of whether its markers are still there. */
  readonly isUnreadable?: boolean
  readonly markers: ReadonlyArray<Marker>
  readonly misses: ReadonlyArray<NearMiss>
  readonly modifiedMs: number
}

const MAX_MARKERS = 500

const MISSING: Source = { markers: [], misses: [], modifiedMs: 0 }
const skipped = (flaw: string): Source => ({ ...MISSING, flaw })
const unreadable = (error: PlatformError): Source => ({
  ...skipped(`it cannot be read (${explain(error)})`),
  isUnreadable: true,
})

export const makeSources = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { dirname } = yield* Path.Path
  const files = yield* Files

  const read = Effect.fnUntraced(
    function* (
      path: string,
      { maxFileBytes, markers: prefixes }: MarkerSettings,
    ): Effect.fn.Return<Source, PlatformError> {
      const info = yield* fs.lstat(path)
      if (info.type === "SymbolicLink") return skipped("it is a symbolic link, and those are not followed")
      if (info.type !== "File") return skipped("it is not a regular file")
      if (info.size > maxFileBytes) return skipped(`it has ${info.size} bytes, and maxFileBytes is ${maxFileBytes}`)
      const bytes = yield* fs.readFile(path)
      if (bytes.includes(0)) return skipped("it is binary, or UTF-16; only UTF-8 text is read")
      const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes)
      const { markers, misses } = parseMarkers(path, text, prefixes)
      if (markers.length > MAX_MARKERS) return skipped(`more than ${MAX_MARKERS} of its lines look like markers`)
      const flaw = isUtf8(bytes) ? undefined : "it is not UTF-8, so an edit would damage it"
      return { text, flaw, markers, misses, modifiedMs: modifiedMs(info) }
    },
    (reading) => Effect.retry(reading, RETRY_TWICE),
    Effect.catch((error) => Effect.succeed(error.reason._tag === "NotFound" ? MISSING : unreadable(error))),
  )

  /** Gives `false`, and changes nothing, unless the file still holds `expected`. With none, it must not exist yet. */
  const replace = Effect.fnUntraced(function* (path: string, expected: string | undefined, text: string) {
    if (expected === undefined) {
      yield* fs.makeDirectory(dirname(path), { recursive: true })
      return yield* Effect.as(fs.writeFileString(path, text, { flag: "wx" }), true)
    }
    // Replacing a file ignores its read-only mode, so that is checked first.
    yield* fs.access(path, { writable: true })
    return yield* files.replaceIfUnchanged(path, Buffer.from(expected), Buffer.from(text))
  })

  return { read, replace }
})
