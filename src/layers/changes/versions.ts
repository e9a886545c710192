// Reads and writes one version of a file. Bytes are streamed, so a file of any size neither fills memory nor stalls Pi.
import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Stream from "effect/Stream"
import { isBytesOf, type Version, versionOf } from "../../domain/changes/ChangeSet.ts"
import { DamagedChanges } from "../../services/ChangeSets.ts"
import { orMissing } from "../Files.ts"

/** A larger file is merged whole or not at all. */
const MAX_TEXT_BYTES = 2 * 1024 * 1024
const CHUNK_BYTES = 1024 * 1024
/** Read as Latin-1, any bytes come back as they were, whatever their encoding. */
export const AS_IS = "latin1"

/** How many files are read or written at once. */
export const SIDE_BY_SIDE = { concurrency: 16 } as const

interface NewFile {
  readonly mode: number
  /** It need not outlast a power cut, so it is not flushed. */
  readonly isScratch?: boolean
}

export const makeVersions = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { dirname, join } = yield* Path.Path

  /** Nothing if there is none, also where a file stands in the place of one of its folders. */
  const infoAt = (path: string): Effect.Effect<FileSystem.File.Info | undefined, PlatformError> =>
    Effect.catchReason(orMissing(fs.lstat(path)), "PlatformError", "BadResource", () => Effect.undefined)

  const chunksAt = (path: string, size: number): Stream.Stream<Uint8Array, PlatformError> =>
    size > CHUNK_BYTES ? fs.stream(path, { chunkSize: CHUNK_BYTES }) : Stream.fromEffect(fs.readFile(path))

  const versionAt = Effect.fnUntraced(function* (path: string): Effect.fn.Return<Version | undefined, PlatformError> {
    const info = yield* infoAt(path)
    if (info?.type === "SymbolicLink") return versionOf(Buffer.from(yield* fs.readLink(path)), "link")
    if (info?.type !== "File") return undefined
    const size = Number(info.size)
    const hash = createHash("sha256")
    yield* Stream.runForEach(chunksAt(path, size), (chunk) => Effect.sync(() => hash.update(chunk)))
    const kind = info.mode & 0o100 ? "executable" : "file"
    return { kind, hash: hash.digest("hex"), size, mode: info.mode & 0o777, content: { _tag: "OnDisk", path } }
  })

  /** The nearest folder above the file that is a link, if any is. */
  const linkAbove = Effect.fnUntraced(function* (root: string, file: string) {
    for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder))
      if ((yield* infoAt(join(root, folder)))?.type === "SymbolicLink") return folder
    return undefined
  })

  const read = Effect.fnUntraced(function* (root: string, file: string) {
    if ((yield* linkAbove(root, file)) !== undefined) return undefined
    return yield* versionAt(join(root, file))
  })

  const isFileIn = Effect.fnUntraced(function* (root: string, file: string) {
    const type = (yield* infoAt(join(root, file)))?.type
    return (type === "File" || type === "SymbolicLink") && (yield* linkAbove(root, file)) === undefined
  })

  const allBytes = Effect.fnUntraced(function* ({ content }: Version) {
    return Buffer.from(content._tag === "Bytes" ? content.bytes : yield* fs.readFile(content.path))
  })

  const bytesOf = Effect.fnUntraced(function* (version: Version | undefined) {
    if (!version) return Buffer.alloc(0)
    const bytes = version.size > MAX_TEXT_BYTES ? undefined : yield* allBytes(version)
    return bytes?.includes(0) ? undefined : bytes
  })

  /** Writes the bytes to a new plain file. Gives the hash of what it wrote. */
  const write = Effect.fnUntraced(function* ({ content, size }: Version, path: string, { mode, isScratch }: NewFile) {
    const file = yield* fs.open(path, { flag: "wx", mode })
    const hash = createHash("sha256")
    const chunks = content._tag === "Bytes" ? Stream.make(content.bytes) : chunksAt(content.path, size)
    yield* Stream.runForEach(chunks, (chunk) => {
      hash.update(chunk)
      return file.writeAll(chunk)
    })
    if (!isScratch) yield* file.sync
    return hash.digest("hex")
  }, Effect.scoped)

  /** Makes a new file or link that is this very version. It fails if the bytes are no longer those that were recorded. */
  const create = Effect.fnUntraced(function* (version: Version, path: string, how: NewFile) {
    const { content } = version
    const damaged = () => new DamagedChanges({ path: content._tag === "OnDisk" ? content.path : path })
    if (version.kind === "link") {
      const target = yield* allBytes(version)
      if (!isBytesOf(version, target)) return yield* damaged()
      return yield* fs.symlink(target.toString(), path)
    }
    const hash = yield* write(version, path, how)
    if (hash !== version.hash) return yield* damaged()
  })

  return { infoAt, versionAt, linkAbove, isFileIn, read, bytesOf, write, create }
})
