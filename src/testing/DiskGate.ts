// The one way from a simulated process to the disk: past the test's hook, and only while the process lives.
import * as Effect from "effect/Effect"
import { type PlatformError, systemError, type SystemErrorTag } from "effect/PlatformError"

export interface FileOperation {
  /** A `FileSystem` or `File` method, or `swap`, `lock`, `pollLock`, `isLocked`, `awaitFree` or `watch`. */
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

/** Reads the same as Node's. */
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

export interface Gate {
  /** Runs one call on `Inodes`. */
  readonly perform: <A>(operation: FileOperation, call: () => A) => Effect.Effect<A, PlatformError>
  /** Runs a later step of an operation that is already past the hook. */
  readonly resume: <A>(operation: FileOperation, call: () => A) => Effect.Effect<A, PlatformError>
  readonly close: () => void
}

/** Runs ahead of every operation. It may fail it, delay it, or sever the connection. */
export type Before = (operation: FileOperation) => Effect.Effect<void, PlatformError>

/** Told of each write that succeeded, before anything else can happen. */
export type After = (operation: FileOperation) => void

export const makeGate = (before?: Before, after?: After): Gate => {
  let alive = true

  const attempt = <A>(operation: FileOperation, call: () => A): Effect.Effect<A, PlatformError> => {
    if (!alive) return Effect.fail(diskError("EIO", operation))
    try {
      const result = call()
      if (operation.writes) after?.(operation)
      return Effect.succeed(result)
    } catch (thrown) {
      return typeof thrown === "string" ? Effect.fail(diskError(thrown as ErrorCode, operation)) : Effect.die(thrown)
    }
  }

  return {
    perform: (operation, call) =>
      Effect.suspend(() =>
        before && alive ? Effect.flatMap(before(operation), () => attempt(operation, call)) : attempt(operation, call),
      ),
    resume: (operation, call) => Effect.suspend(() => attempt(operation, call)),
    close: () => {
      alive = false
    },
  }
}
