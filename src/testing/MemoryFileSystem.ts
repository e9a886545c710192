// Effect's FileSystem on the in-memory tree.
import * as ByteSize from "effect/ByteSize"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Option from "effect/Option"
import type { PlatformError } from "effect/PlatformError"
import * as Stream from "effect/Stream"
import type { Gate } from "./DiskGate.ts"
import { type File, type Folder, type Inode, type Inodes, permit, READABLE, refuse, WRITABLE } from "./Inodes.ts"

const TYPE_BITS = { File: 0o100000, Directory: 0o040000, SymbolicLink: 0o120000 }

const infoOf = (inode: Inode): FileSystem.File.Info => ({
  type: inode.type,
  mtime: Option.some(new Date(inode.modifiedMs)),
  atime: Option.none(),
  birthtime: Option.some(new Date(inode.birthMs)),
  dev: 1n,
  ino: Option.some(BigInt(inode.ino)),
  mode: TYPE_BITS[inode.type] | inode.mode,
  nlink: Option.some(BigInt(inode.links.length)),
  uid: Option.none(),
  gid: Option.none(),
  rdev: Option.none(),
  size: ByteSize.bytes(inode.type === "File" ? inode.size : 0),
  blksize: Option.none(),
  blocks: Option.none(),
})

const asFile = (inode: File | Folder): File => (inode.type === "File" ? inode : refuse("EISDIR"))

const unsupported = (method: string) => (): Effect.Effect<never> =>
  Effect.die(new Error(`The in-memory file system has no ${method}`))

export const makeMemoryFileSystem = (inodes: Inodes, gate: Gate): FileSystem.FileSystem => {
  const read = <A>(method: string, path: string, call: () => A): Effect.Effect<A, PlatformError> =>
    gate.perform({ method, path, writes: false }, call)
  const write = <A>(method: string, path: string, call: () => A): Effect.Effect<A, PlatformError> =>
    gate.perform({ method, path, writes: true }, call)

  const handle = (path: string, inode: File | Folder, flag: FileSystem.OpenFlag): FileSystem.File => {
    let cursor = 0
    const writable = (): File => (flag === "r" ? refuse("EBADF") : asFile(inode))
    const take = (size: number, position: bigint | undefined): Uint8Array => {
      const file = flag.startsWith("r") || flag.endsWith("+") ? asFile(inode) : refuse("EBADF")
      const start = Number(position ?? cursor)
      const bytes = file.buffer.slice(start, Math.min(start + size, file.size))
      if (position === undefined) cursor += bytes.length
      return bytes
    }
    const put = (bytes: Uint8Array): void => {
      const file = writable()
      if (flag.startsWith("a")) return inodes.write(file, file.size, bytes)
      inodes.write(file, cursor, bytes)
      cursor += bytes.length
    }
    return {
      [FileSystem.FileTypeId]: FileSystem.FileTypeId,
      stat: read("stat", path, () => infoOf(inode)),
      sync: write("sync", path, () => undefined),
      seek: (offset, from) => Effect.sync(() => BigInt((cursor = Number(offset) + (from === "start" ? 0 : cursor)))),
      read: (buffer, options) =>
        read("read", path, () => {
          const bytes = take(buffer.length, options?.position)
          buffer.set(bytes)
          return bytes.length
        }),
      readAlloc: (size, options) =>
        read("readAlloc", path, () => Option.liftPredicate(take(size, options?.position), (bytes) => bytes.length > 0)),
      truncate: (length = 0) =>
        write("truncate", path, () => {
          inodes.truncate(writable(), length)
          cursor = Math.min(cursor, length)
        }),
      write: (bytes) => write("write", path, () => put(bytes)).pipe(Effect.as(bytes.length)),
      writeAll: (bytes) => write("writeAll", path, () => put(bytes)),
    }
  }

  const open = (
    path: string,
    { flag = "r", mode, noFollow }: Parameters<FileSystem.FileSystem["open"]>[1] = {},
  ): Effect.Effect<FileSystem.File, PlatformError> =>
    (flag === "r" ? read : write)("open", path, () => handle(path, inodes.open(path, flag, mode, !noFollow), flag))

  const namesIn = (path: string, recursive: boolean): Array<string> =>
    inodes
      .list(path)
      .flatMap(([name, inode]) =>
        recursive && inode.type === "Directory"
          ? [name, ...namesIn(`${path}/${name}`, true).map((below) => `${name}/${below}`)]
          : name,
      )

  return FileSystem.make({
    open,
    access: (path, options) =>
      read("access", path, () =>
        permit(inodes.get(path), (options?.readable ? READABLE : 0) | (options?.writable ? WRITABLE : 0)),
      ),
    stat: (path) => read("stat", path, () => infoOf(inodes.get(path))),
    lstat: (path) => read("lstat", path, () => infoOf(inodes.get(path, false))),
    realPath: (path) => read("realPath", path, () => inodes.realPath(path)),
    readLink: (path) =>
      read("readLink", path, () => {
        const inode = inodes.get(path, false)
        return inode.type === "SymbolicLink" ? inode.target : refuse("EINVAL")
      }),
    readFile: (path) =>
      read("readFile", path, () => {
        const file = asFile(inodes.open(path, "r"))
        return file.buffer.slice(0, file.size)
      }),
    readDirectory: (path, options) => read("readDirectory", path, () => namesIn(path, options?.recursive ?? false)),
    readDirectoryEntries: (path) =>
      read("readDirectoryEntries", path, () => inodes.list(path).map(([name, { type }]) => ({ name, type }))),
    // Two operations, as on a real disk: a reader or a crash can come between them.
    writeFile: (path, bytes, options) =>
      Effect.flatMap(open(path, { flag: options?.flag ?? "w", mode: options?.mode }), (file) => file.writeAll(bytes)),
    truncate: (path, length = 0) =>
      write("truncate", path, () => inodes.truncate(asFile(inodes.open(path, "r+")), length)),
    makeDirectory: (path, options) =>
      write("makeDirectory", path, () =>
        options?.recursive ? inodes.makeFolders(path, options.mode) : inodes.makeFolder(path, options?.mode),
      ),
    remove: (path, options) =>
      write("remove", path, () => {
        if (!options?.force || inodes.find(path, false)) inodes.remove(path, options?.recursive ?? false)
      }),
    rename: (from, to) => write("rename", to, () => inodes.rename(from, to)),
    link: (existing, path) => write("link", path, () => inodes.link(existing, path)),
    symlink: (target, path) => write("symlink", path, () => inodes.symlink(target, path)),
    chmod: (path, mode) =>
      write("chmod", path, () => {
        const inode = inodes.get(path)
        inode.mode = mode & 0o7777
        inodes.touch(inode, inode.modifiedMs)
      }),
    // As in Node, a number is in seconds.
    utimes: (path, _atime, mtime) =>
      write("utimes", path, () =>
        inodes.touch(inodes.get(path), typeof mtime === "number" ? mtime * 1000 : mtime.getTime()),
      ),
    chown: unsupported("chown"),
    copy: unsupported("copy"),
    copyFile: unsupported("copyFile"),
    makeTempDirectory: unsupported("makeTempDirectory"),
    makeTempDirectoryScoped: unsupported("makeTempDirectoryScoped"),
    makeTempFile: unsupported("makeTempFile"),
    makeTempFileScoped: unsupported("makeTempFileScoped"),
    watch: () => Stream.fromEffect(unsupported("watch: use the Watcher service")()),
  })
}
