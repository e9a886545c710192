// Locks across processes, which the system frees when their holder dies and keeps while it is only suspended.
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"

export const ACQUIRE_POLL_MS = 5

export class LockError extends Schema.TaggedError<LockError>()("LockError", {
  path: Schema.String,
  reason: Schema.String,
}) {
  override get message(): string {
    return `Cannot lock ${this.path}: ${this.reason}`
  }
}

export class Lock extends Context.Service<
  Lock,
  {
    /**
     * Waits for the lock, and holds it until the scope closes. It tries every 5 ms, so time it out, or `awaitFree` first.
     * The file and its folder are created, private to the user. Two holders in one process exclude each other too.
     */
    readonly acquire: (path: string) => Effect.Effect<void, LockError, Scope.Scope>
    /** Whether anybody, the caller included, holds the lock now. A missing file is not held, and is not created. */
    readonly isLocked: (path: string) => Effect.Effect<boolean, LockError>
    /** Returns about a second at most after the lock is freed, without taking it. Cheap enough to wait for days. */
    readonly awaitFree: (path: string) => Effect.Effect<void, LockError>
  }
>()("pi-rouse/services/Lock") {}
