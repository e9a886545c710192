// The operations of the simulated disk, and its failures, which read the same as Node's.
import { type PlatformError, systemError, type SystemErrorTag } from "effect/PlatformError"

export interface FileOperation {
  /** A `FileSystem` or `File` method, or `swap`, `lock`, `isHeld`, `awaitFree` or `watch`. */
  readonly method: string
  /** For `rename`, `link`, `symlink` and `swap`, the second path: the one that is replaced or made. */
  readonly path: string
  /** Whether it changes or flushes a file or a folder. Taking a lock does not count. */
  readonly writes: boolean
}

const FAULTS = {
  EACCES: ["PermissionDenied", "permission denied"],
  EBADF: ["Unknown", "bad file descriptor"],
  EBUSY: ["Busy", "resource busy or locked"],
  EEXIST: ["AlreadyExists", "file already exists"],
  EINVAL: ["Unknown", "invalid argument"],
  EIO: ["Unknown", "i/o error"],
  EISDIR: ["BadResource", "illegal operation on a directory"],
  ELOOP: ["BadResource", "too many symbolic links encountered"],
  EMFILE: ["Unknown", "too many open files"],
  ENOENT: ["NotFound", "no such file or directory"],
  ENOSPC: ["Unknown", "no space left on device"],
  ENOTDIR: ["BadResource", "not a directory"],
  ENOTEMPTY: ["DirectoryNotEmpty", "directory not empty"],
  EPERM: ["PermissionDenied", "operation not permitted"],
  EROFS: ["Unknown", "read-only file system"],
} as const satisfies Record<string, readonly [SystemErrorTag, string]>

export type ErrorCode = keyof typeof FAULTS

export const diskError = (code: ErrorCode, { method, path }: FileOperation): PlatformError => {
  const [_tag, words] = FAULTS[code]
  // Missing files are routine, and three stack traces for each would be most of a simulation's time.
  const { stackTraceLimit } = Error
  Error.stackTraceLimit = 0
  const cause = Object.assign(new Error(`${code}: ${words}, ${method} '${path}'`), { code })
  const error = systemError({ _tag, module: "FileSystem", method, pathOrDescriptor: path, cause })
  Error.stackTraceLimit = stackTraceLimit
  return error
}
