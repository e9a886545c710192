// The real disk: Node's file system with the quirks of macOS and Windows evened out, and the native operations.
import * as Fs from "node:fs"
import { realpath } from "node:fs/promises"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import { type PlatformError, systemError } from "effect/PlatformError"
import { ChildProcessSpawner } from "effect/process/ChildProcessSpawner"
import * as Schedule from "effect/Schedule"
import * as Stream from "effect/Stream"
import { type EntryType, Files, type NativeFiles } from "../services/Files.ts"
import { errorCode, makeFiles } from "./Files.ts"
import { loadAddon } from "./internal/addon.ts"
import { containing } from "./internal/containing.ts"
import { sift } from "./internal/sift.ts"

const RENAME_RETRIES = 40

export const forPlatform = (platform: NodeJS.Platform, fs: FileSystem.FileSystem): FileSystem.FileSystem => {
  // Windows refuses to rename over a file while anybody has it open: another Pi, an indexer, a virus scanner.
  const rename: typeof fs.rename = (from, to) =>
    Effect.retry(fs.rename(from, to), {
      while: ({ reason }) => reason._tag === "PermissionDenied" || reason._tag === "Busy",
      schedule: Schedule.spaced("25 millis"),
      times: RENAME_RETRIES,
    })
  // Projects are compared by real path, and only the native call gives a name in its true letter case. If that fails,
  // Effect's call is made only to get the error in its usual shape.
  const realPath: typeof fs.realPath = (path) =>
    Effect.catch(
      Effect.tryPromise(() => realpath(path)),
      () => fs.realPath(path),
    )
  return { ...fs, realPath, ...(platform === "win32" && { rename }) }
}

export const FileSystemLive: Layer.Layer<FileSystem.FileSystem> = Layer.effect(
  FileSystem.FileSystem,
  Effect.map(FileSystem.FileSystem, (fs) => forPlatform(process.platform, fs)),
).pipe(Layer.provide(NodeFileSystem.layer))

/** What a file system, a kernel or a container's call filter answers when it has no swap. */
const UNSUPPORTED = new Set(["EINVAL", "ENOSYS", "ENOTSUP", "EPERM", "EXDEV"])

const explainFailure = (path: string, cause: unknown): Effect.Effect<boolean, PlatformError> => {
  const code = errorCode(cause)
  if (UNSUPPORTED.has(code)) return Effect.succeed(false)
  const _tag = code === "ENOENT" ? "NotFound" : code === "EACCES" ? "PermissionDenied" : "Unknown"
  return Effect.fail(systemError({ _tag, module: "Files", method: "swap", pathOrDescriptor: path, cause }))
}

const WITH_TYPES = { withFileTypes: true } as const
const IS_OF_TYPE: Record<EntryType, (entry: Fs.Dirent) => boolean> = {
  Directory: (entry) => entry.isDirectory(),
  File: (entry) => entry.isFile(),
}
const nameOf = (entry: Fs.Dirent): string => entry.name

/** Uses bare callbacks. For 5,000 folders, a promise for each costs megabytes, and `FileSystem` thrice the time. */
const namesIn: NativeFiles["namesIn"] = (root, folders, type) =>
  Effect.callback((resume) => {
    const listed: Array<Array<string> | undefined> = []
    let left = folders.length
    if (left === 0) resume(Effect.succeed(listed))
    folders.forEach((folder, at) =>
      Fs.readdir(`${root}/${folder}`, WITH_TYPES, (error, entries) => {
        listed[at] = error ? undefined : entries.filter(IS_OF_TYPE[type]).map(nameOf)
        left--
        if (left === 0) resume(Effect.succeed(listed))
      }),
    )
  })

export const FilesLive = Layer.effect(
  Files,
  Effect.gen(function* () {
    const spawner = yield* ChildProcessSpawner
    // `Lock` tells the user why there is no addon.
    const addonIfAny = yield* Effect.cached(Effect.orElseSucceed(loadAddon, () => undefined))

    // This is `renameat2` on Linux, and `renameatx_np` on macOS.
    const swap = Effect.fnUntraced(function* (a: string, b: string) {
      // On Windows the addon swaps by three renames, and for a moment the file is missing.
      const addon = process.platform === "win32" ? undefined : yield* addonIfAny
      if (!addon) return false
      return yield* Effect.tryPromise(() => addon.swap(a, b)).pipe(
        Effect.as(true),
        Effect.catch(({ cause }) => explainFailure(b, cause)),
      )
    }, Effect.uninterruptible)

    return yield* makeFiles({
      swap,
      namesIn,
      containing: (root, files, test) => Effect.promise((signal) => containing(root, files, test, signal)),
      sift: (sifting) => Stream.provideService(sift(sifting), ChildProcessSpawner, spawner),
    })
  }),
)
