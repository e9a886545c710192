// Safe reads and writes on top of `FileSystem`, and small helpers for its results.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { isInside } from "../domain/Paths.ts"
import { Files, JsonFileError, type JsonObject, type NativeFiles } from "../services/Files.ts"
import { bestEffort } from "./internal/bestEffort.ts"

/** How long an editor may take between emptying a file and filling it again. */
export const SAVE_MS = 1000

/** Turns "no such file" into `undefined`. */
export const orMissing = <A, R>(
  effect: Effect.Effect<A, PlatformError, R>,
): Effect.Effect<A | undefined, PlatformError, R> =>
  Effect.catchIf(
    effect,
    (error) => error.reason._tag === "NotFound",
    () => Effect.undefined,
  )

/** What one of our own files holds, or `undefined` if it is missing or damaged. */
export const readDecoded = <A>(
  fs: FileSystem.FileSystem,
  schema: Schema.Codec<A, string>,
  path: string,
): Effect.Effect<A | undefined, PlatformError> =>
  Effect.map(orMissing(fs.readFileString(path)), (text) =>
    Option.getOrUndefined(Schema.decodeUnknownOption(schema)(text)),
  )

/** Gives a new file the owner of the one that it replaces. Only root may, and in a container Pi often runs as root. */
export const keepOwner = (fs: FileSystem.FileSystem, path: string, old: FileSystem.File.Info): Effect.Effect<void> => {
  const owner = Option.all([old.uid, old.gid])
  return Option.isSome(owner) ? bestEffort(fs.chown(path, ...owner.value)) : Effect.void
}

/** Retries twice, for a step that no later event will repeat. */
export const RETRY_TWICE = { times: 2, while: (error: PlatformError): boolean => error.reason._tag !== "NotFound" }

/** The system's name for the fault that Node threw, such as `ENOENT`. */
export const errorCode = (thrown: unknown): string =>
  Predicate.hasProperty(thrown, "code") ? String(thrown.code) : "UNKNOWN"

export const modifiedMs = (info: FileSystem.File.Info): number => Option.getOrUndefined(info.mtime)?.getTime() ?? 0

/** It is 0 where the file system does not keep it. */
export const bornMs = (info: FileSystem.File.Info): number => Option.getOrUndefined(info.birthtime)?.getTime() ?? 0

/** Changes whenever the file is written, replaced or has its mode changed. */
export const stampOf = (info: FileSystem.File.Info | undefined): string =>
  info ? `${Option.getOrUndefined(info.ino)} ${info.size} ${info.mode} ${modifiedMs(info)}` : "missing"

const sameBytes = (a: Uint8Array | undefined, b: Uint8Array | undefined): boolean =>
  a === undefined || b === undefined ? a === b : Buffer.compare(a, b) === 0

/** `path` as the ledger and globs name it: from `root`, with `/` on every system. */
export const pathFrom = ({ relative, sep }: Path.Path, root: string, path: string): string =>
  relative(root, path).replaceAll(sep, "/")

const decodeObject = Schema.decodeUnknownEffect(Schema.fromJsonString(Schema.Record(Schema.String, Schema.Unknown)))

/** The JSON object that the file at `path` holds as `text`, or `undefined` if it is empty. */
export const parseJson = (path: string, text: string): Effect.Effect<JsonObject | undefined, JsonFileError> =>
  text.trim() === ""
    ? Effect.undefined
    : Effect.mapError(decodeObject(text.trim()), (cause) => new JsonFileError({ path, cause }))

export const makeFiles = Effect.fnUntraced(function* (native: NativeFiles) {
  const fs = yield* FileSystem.FileSystem
  const { basename, dirname, join, resolve } = yield* Path.Path
  const { swap } = native

  const readJson = (path: string): Effect.Effect<JsonObject | undefined, JsonFileError> =>
    orMissing(fs.readFileString(path)).pipe(
      Effect.mapError((cause) => new JsonFileError({ path, cause })),
      Effect.flatMap((text = "") => parseJson(path, text)),
    )

  const realPathToBe = Effect.fnUntraced(function* (path: string): Effect.fn.Return<string, PlatformError> {
    const real = path === dirname(path) ? path : yield* orMissing(fs.realPath(path))
    return real ?? join(yield* realPathToBe(dirname(path)), basename(path))
  })

  const writeTarget = Effect.fnUntraced(function* (path: string) {
    let target = path
    while ((yield* orMissing(fs.lstat(target)))?.type === "SymbolicLink") {
      // `realPath` fails on a cycle, so this ends.
      const real = yield* orMissing(fs.realPath(target))
      target = real ?? resolve(yield* fs.realPath(dirname(target)), yield* fs.readLink(target))
    }
    return target
  })

  /** Writes and flushes `temp`, with the mode and owner of the file that it is to replace. */
  const writeTemp = Effect.fnUntraced(function* (
    temp: string,
    bytes: Uint8Array,
    old: FileSystem.File.Info | undefined,
  ) {
    // A crash can leave a second link to the real file under this name, so remove it rather than write into it.
    const create = fs.open(temp, { flag: "wx", mode: 0o600 })
    const file = yield* Effect.catchReason(create, "PlatformError", "AlreadyExists", () =>
      Effect.andThen(fs.remove(temp), create),
    )
    yield* file.writeAll(bytes)
    if (old) yield* keepOwner(fs, temp, old)
    yield* fs.chmod(temp, (old?.mode ?? 0o600) & 0o7777)
    yield* file.sync
  }, Effect.scoped)

  const flushFolder = Effect.fnUntraced(function* (path: string) {
    const folder = yield* fs.open(path)
    yield* folder.sync
  }, Effect.scoped)

  /** Runs `land` on a flushed copy of `bytes` beside `path`, then flushes the folder. */
  const staged = Effect.fnUntraced(function* <A>(
    path: string,
    bytes: Uint8Array,
    land: (temp: string) => Effect.Effect<A, PlatformError>,
  ) {
    const temp = join(dirname(path), `.${basename(path)}.rouse-tmp`)
    const old = yield* orMissing(fs.stat(path))
    const landed = yield* writeTemp(temp, bytes, old).pipe(
      Effect.andThen(land(temp)),
      // A copy that is left behind does no harm, and the next write removes it.
      Effect.ensuring(bestEffort(fs.remove(temp, { force: true }))),
    )
    // Windows and some mounts cannot flush a folder. The file has landed by now, so this is no failure.
    yield* bestEffort(flushFolder(dirname(path)))
    return landed
  }, Effect.uninterruptible)

  const replaceIfUnchanged = Effect.fnUntraced(function* (
    path: string,
    expected: Uint8Array | undefined,
    bytes: Uint8Array,
  ) {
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

    // What was swapped out may be the only copy of a save, so a passing fault must not decide what becomes of it.
    const readSwappedOut = (temp: string) => Effect.retry(fs.readFile(temp), RETRY_TWICE)
    const swapBack = (temp: string) => Effect.retry(swap(temp, path), RETRY_TWICE)

    /** Swaps back a save that our swap displaced. If a newer save has landed meanwhile, that one goes back instead. */
    const putBack = Effect.fnUntraced(function* (temp: string, displaced: Uint8Array) {
      let inPlace = bytes
      let save = displaced
      while (true) {
        yield* swapBack(temp)
        const swappedOut = yield* readSwappedOut(temp)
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
      const displaced = yield* Effect.tapError(readSwappedOut(temp), () => swapBack(temp))
      if (sameBytes(displaced, expected)) return true
      yield* putBack(temp, displaced)
      return false
    })

    return yield* staged(path, bytes, expected === undefined ? create : replace)
  })

  const isProject = Effect.fnUntraced(function* (folder: string) {
    if ((yield* fs.exists(join(folder, ".git"))) || (yield* fs.exists(join(folder, "AGENTS.md")))) return true
    return (yield* orMissing(fs.stat(join(folder, ".pi"))))?.type === "Directory"
  })

  const locate = Effect.fnUntraced(function* (path: string, home: string) {
    const folder = yield* fs.realPath(path)
    for (let at = folder; !isInside(home, at) && at !== dirname(at); at = dirname(at)) {
      if (yield* isProject(at)) return { folder, project: at }
    }
    return { folder, project: undefined }
  }, orMissing)

  return Files.of({
    ...native,
    readJson,
    realPathToBe,
    writeTarget,
    writeAtomically: (path, bytes) => staged(path, bytes, (temp) => fs.rename(temp, path)),
    replaceIfUnchanged,
    locate,
  })
})
