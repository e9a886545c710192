// The file operations that several layers share: tolerant reads, and a replace that no crash or editor can tear.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { Exchange } from "../services/Exchange.ts"

/** Turns "no such file" into `undefined`. */
export const orMissing = <A, R>(
  effect: Effect.Effect<A, PlatformError, R>,
): Effect.Effect<A | undefined, PlatformError, R> =>
  Effect.catchIf(
    effect,
    (error) => error.reason._tag === "NotFound",
    () => Effect.undefined,
  )

/** An error in words for the user. Node's own message names the cause ("no space left on device"); Effect's does not. */
export const explain = (error: { readonly message: string }): string =>
  Predicate.hasProperty(error, "reason") &&
  Predicate.hasProperty(error.reason, "cause") &&
  Predicate.isError(error.reason.cause)
    ? error.reason.cause.message
    : error.message

export const modifiedMs = (info: FileSystem.File.Info): number => Option.getOrUndefined(info.mtime)?.getTime() ?? 0

export class JsonFileError extends Schema.TaggedError<JsonFileError>()("JsonFileError", {
  path: Schema.String,
  reason: Schema.String,
}) {
  override get message(): string {
    return `Cannot read ${this.path}: ${this.reason}`
  }
}

const decodeObject = Schema.decodeUnknownEffect(Schema.fromJsonString(Schema.Record(Schema.String, Schema.Unknown)))

/** The JSON object in a file, such as Pi's settings. A missing or empty file is an empty object. */
export const readJsonObject = Effect.fnUntraced(
  function* (path: string) {
    const fs = yield* FileSystem.FileSystem
    const text = yield* orMissing(fs.readFileString(path))
    return text?.trim() ? yield* decodeObject(text) : {}
  },
  (effect, path) =>
    Effect.mapError(effect, (error) => {
      const reason = error._tag === "SchemaError" ? "it is not a valid JSON object" : explain(error)
      return new JsonFileError({ path, reason })
    }),
)

/** Where a write to `path` must land to keep a symlink, even one whose target is missing. */
export const writeTarget = Effect.fnUntraced(function* (path: string) {
  const fs = yield* FileSystem.FileSystem
  const { dirname, resolve } = yield* Path.Path
  if ((yield* orMissing(fs.lstat(path)))?.type !== "SymbolicLink") return path
  return (yield* orMissing(fs.realPath(path))) ?? resolve(dirname(path), yield* fs.readLink(path))
})

const sameBytes = (a: Uint8Array | undefined, b: Uint8Array | undefined): boolean =>
  a === undefined || b === undefined ? a === b : Buffer.compare(a, b) === 0

/** Runs `land` on a flushed private copy of `bytes` beside `path`, then flushes the folder. */
const staged = Effect.fnUntraced(function* <A, R>(
  path: string,
  bytes: Uint8Array,
  land: (temp: string) => Effect.Effect<A, PlatformError, R>,
) {
  const fs = yield* FileSystem.FileSystem
  const { basename, dirname, join } = yield* Path.Path
  const temp = join(dirname(path), `.${basename(path)}.rouse-tmp`)
  const mode = ((yield* orMissing(fs.stat(path)))?.mode ?? 0o600) & 0o7777
  const landed = yield* Effect.gen(function* () {
    const file = yield* fs.open(temp, { flag: "w", mode: 0o600 })
    yield* file.writeAll(bytes)
    yield* fs.chmod(temp, mode)
    yield* file.sync
  }).pipe(
    Effect.scoped,
    Effect.andThen(land(temp)),
    Effect.onExit(() => fs.remove(temp, { force: true }).pipe(Effect.catch(Effect.logDebug))),
  )
  // Windows and some mounts cannot flush a folder. The file has landed by now, so this is no failure.
  yield* fs.open(dirname(path)).pipe(
    Effect.flatMap((folder) => folder.sync),
    Effect.scoped,
    Effect.catch(Effect.logDebug),
  )
  return landed
}, Effect.uninterruptible)

/** Replaces a file whole, keeping its mode; a new one is private. One writer at a time: the staging name is fixed. */
export const writeAtomically = Effect.fnUntraced(function* (path: string, bytes: Uint8Array) {
  const fs = yield* FileSystem.FileSystem
  yield* staged(path, bytes, (temp) => fs.rename(temp, path))
})

/**
 * Like `writeAtomically`, for a file that others write without a lock. Gives `false`, and leaves their version in
 * place, unless the file still holds `expected` (`undefined` for no file).
 */
export const replaceIfUnchanged = Effect.fnUntraced(function* (
  path: string,
  expected: Uint8Array | undefined,
  bytes: Uint8Array,
) {
  const fs = yield* FileSystem.FileSystem
  const { swap } = yield* Exchange
  const holds = (file: string, content: Uint8Array | undefined): Effect.Effect<boolean, PlatformError> =>
    Effect.map(orMissing(fs.readFile(file)), (found) => sameBytes(found, content))

  /** Swaps the displaced save back in, and again if a newer one displaced ours meanwhile. */
  const putBack = Effect.fnUntraced(function* (temp: string) {
    for (let inPlace = bytes; ;) {
      const save = yield* fs.readFile(temp)
      yield* swap(temp, path)
      if (yield* holds(temp, inPlace)) return
      inPlace = save
    }
  })

  return yield* staged(
    path,
    bytes,
    Effect.fnUntraced(function* (temp) {
      if (!(yield* holds(path, expected))) return false
      const swapped = expected !== undefined && (yield* orMissing(swap(temp, path)))
      if (swapped === undefined) return false
      if (!swapped) return yield* Effect.as(fs.rename(temp, path), true)
      // A save can land between the comparison and the swap. If one did, it is in `temp` now.
      if (yield* holds(temp, expected).pipe(Effect.tapError(() => swap(temp, path)))) return true
      return yield* Effect.as(putBack(temp), false)
    }),
  )
})
