// Node's file system, with the two differences of macOS and Windows that matter here evened out.
import { realpath } from "node:fs/promises"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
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
  // Projects are compared by real path, and only the system's own call gives a name in its true letter case. Where it
  // fails, Effect's own gives the error its usual shape.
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
