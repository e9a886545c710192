// Where the locks on the agent folder's files are, and how long a writer waits for one.
import * as Effect from "effect/Effect"
import * as Path from "effect/Path"
import type * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import { Environment } from "../services/Environment.ts"
import { Lock, LockError } from "../services/Lock.ts"

/** In the agent folder. It holds only locks and the presence of live Pis. */
export const RUNTIME_FOLDER = "wakeup"

const LOCK_WAIT_MS = 5000

/** Takes a lock, and holds it until the scope closes. */
export type Hold = Effect.Effect<void, LockError, Scope.Scope>

export const makeHold = Effect.fnUntraced(function* (name: string) {
  const { acquire } = yield* Lock
  const path = (yield* Path.Path).join((yield* Environment).agentDir, RUNTIME_FOLDER, `${name}.lock`)
  // Writers in this Pi queue up here, so that they keep their order and only one of them polls.
  const queue = yield* Semaphore.make(1)
  const hold: Hold = Effect.acquireRelease(queue.take(1), () => queue.release(1), { interruptible: true }).pipe(
    Effect.andThen(acquire(path)),
    Effect.timeoutOrElse({
      duration: LOCK_WAIT_MS,
      orElse: () => new LockError({ path, reason: "another Pi has held it for 5 s. Is one suspended with Ctrl+Z?" }),
    }),
  )
  // Wrapped, because an effect that gives an effect reads as a forgotten `yield*`.
  return { hold }
})
