// The one way from a simulated process to the disk: past the test's hook, and only while the process lives.
import * as Effect from "effect/Effect"
import type { PlatformError } from "effect/PlatformError"
import { diskError, type ErrorCode, type FileOperation } from "./DiskError.ts"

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
