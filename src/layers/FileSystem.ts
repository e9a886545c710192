// Node's file system, with the two differences of macOS and Windows that matter here evened out.
import { realpathSync } from "node:fs"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Result from "effect/Result"
import * as Schedule from "effect/Schedule"

const RENAME_RETRIES = 40

export const forPlatform = (platform: NodeJS.Platform, fs: FileSystem.FileSystem): FileSystem.FileSystem => {
  // Windows refuses to rename over a file while anybody has it open: another Pi, an indexer, a virus scanner.
  const rename: typeof fs.rename = (from, to) =>
    Effect.retry(fs.rename(from, to), {
      while: ({ reason }) => reason._tag === "PermissionDenied" || reason._tag === "Busy",
      schedule: Schedule.spaced("25 millis"),
      times: RENAME_RETRIES,
    })
  // Projects are compared by real path, and on macOS only the system's own call gives a name in its true case.
  const realPath: typeof fs.realPath = (path) =>
    Effect.map(fs.realPath(path), (real) =>
      Result.getOrElse(
        Result.try(() => realpathSync.native(real)),
        () => real,
      ),
    )
  return { ...fs, ...(platform === "win32" && { rename }), ...(platform === "darwin" && { realPath }) }
}

export const FileSystemLive: Layer.Layer<FileSystem.FileSystem> = Layer.effect(
  FileSystem.FileSystem,
  Effect.map(FileSystem.FileSystem, (fs) => forPlatform(process.platform, fs)),
).pipe(Layer.provide(NodeFileSystem.layer))
