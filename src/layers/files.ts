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

/** For a look that nothing would prompt again, so that a passing fault does not hide a file for good. */
export const THRICE = { times: 2, while: (error: PlatformError): boolean => error.reason._tag !== "NotFound" }

/** An error in words for the user. Node's own message names the cause ("no space left on device"); Effect's does not. */
export const explain = (error: { readonly message: string }): string =>
  Predicate.hasProperty(error, "reason") &&
  Predicate.hasProperty(error.reason, "cause") &&
  Predicate.isError(error.reason.cause)
    ? error.reason.cause.message
    : error.message

export const modifiedMs = (info: FileSystem.File.Info): number => Option.getOrUndefined(info.mtime)?.getTime() ?? 0

/** Changes whenever the file is written, replaced or has its mode changed. */
export const stampOf = (info: FileSystem.File.Info | undefined): string =>
  info ? `${Option.getOrUndefined(info.ino)} ${info.size} ${info.mode} ${modifiedMs(info)}` : "missing"

export class JsonFileError extends Schema.TaggedError<JsonFileError>()("JsonFileError", {
  path: Schema.String,
  reason: Schema.String,
}) {
  override get message(): string {
    return `Cannot read ${this.path}: ${this.reason}`
  }
}

const decodeObject = Schema.decodeUnknownEffect(Schema.fromJsonString(Schema.Record(Schema.String, Schema.Unknown)))

/** The JSON object that the file at `path` holds as `text`. An empty file is an empty object. */
export const parseJsonObject = (
  path: string,
  text: string,
): Effect.Effect<Readonly<Record<string, unknown>>, JsonFileError> =>
  Effect.mapError(
    decodeObject(text.trim() || "{}"),
    () => new JsonFileError({ path, reason: "it is not a valid JSON object" }),
  )

/** The JSON object in a file, such as Pi's settings. A missing file is an empty object. */
export const readJsonObject = Effect.fnUntraced(function* (path: string) {
  const fs = yield* FileSystem.FileSystem
  const text = yield* Effect.mapError(
    orMissing(fs.readFileString(path)),
    (error) => new JsonFileError({ path, reason: explain(error) }),
  )
  return yield* parseJsonObject(path, text ?? "")
})

/** `path` as the ledger and globs name it: from `root`, with `/` on every system. */
export const pathFrom = ({ relative, sep }: Path.Path, root: string, path: string): string =>
  relative(root, path).replaceAll(sep, "/")

/** The real path of a file that may not exist yet. */
export const realPathToBe = Effect.fnUntraced(function* (
  path: string,
): Effect.fn.Return<string, PlatformError, FileSystem.FileSystem | Path.Path> {
  const fs = yield* FileSystem.FileSystem
  const { basename, dirname, join } = yield* Path.Path
  const real = path === dirname(path) ? path : yield* orMissing(fs.realPath(path))
  return real ?? join(yield* realPathToBe(dirname(path)), basename(path))
})

/** Where a write to `path` must land to keep a symlink, even one whose target is missing. */
export const writeTarget = Effect.fnUntraced(function* (path: string) {
  const fs = yield* FileSystem.FileSystem
  const { dirname, resolve } = yield* Path.Path
  let target = path
  while ((yield* orMissing(fs.lstat(target)))?.type === "SymbolicLink") {
    // `realPath` fails on a cycle, so this ends.
    const real = yield* orMissing(fs.realPath(target))
    target = real ?? resolve(yield* fs.realPath(dirname(target)), yield* fs.readLink(target))
  }
  return target
})

export const sameBytes = (a: Uint8Array | undefined, b: Uint8Array | undefined): boolean =>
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
    // What a crash left under this name may be a second link to the file itself, so it is never written into.
    const create = fs.open(temp, { flag: "wx", mode: 0o600 })
    const file = yield* Effect.catchReason(create, "PlatformError", "AlreadyExists", () =>
      Effect.andThen(fs.remove(temp), create),
    )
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

  const renameIfUnchanged = (temp: string): Effect.Effect<boolean, PlatformError> =>
    Effect.tap(holds(path, expected), (unchanged) => (unchanged ? fs.rename(temp, path) : Effect.void))

  // Unlike a rename, a link fails if a file has appeared. It also fails on the few file systems that have no links.
  const create = (temp: string): Effect.Effect<boolean, PlatformError> =>
    fs.link(temp, path).pipe(
      Effect.as(true),
      Effect.catch(() => renameIfUnchanged(temp)),
    )

  /** Swaps a displaced save back in, and again if a newer one displaced ours meanwhile. */
  const putBack = Effect.fnUntraced(function* (temp: string, displaced: Uint8Array) {
    for (let inPlace = bytes, save = displaced; ;) {
      yield* swap(temp, path)
      const swappedOut = yield* fs.readFile(temp)
      if (sameBytes(swappedOut, inPlace)) return
      inPlace = save
      save = swappedOut
    }
  })

  const replace = Effect.fnUntraced(function* (temp: string) {
    if (!(yield* holds(path, expected))) return false
    const swapped = yield* orMissing(swap(temp, path))
    if (!swapped) return yield* renameIfUnchanged(temp)
    // A save can land between the comparison and the swap. If one did, it is in `temp` now.
    const displaced = yield* fs.readFile(temp).pipe(Effect.tapError(() => swap(temp, path)))
    if (sameBytes(displaced, expected)) return true
    return yield* Effect.as(putBack(temp, displaced), false)
  })

  return yield* staged(path, bytes, expected === undefined ? create : replace)
})
