// Locks that the kernel keeps on an open file. Its calls take microseconds, so they skip Node's thread pool.
import { closeSync, mkdirSync, openSync } from "node:fs"
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Schedule from "effect/Schedule"
import { ACQUIRE_POLL_MS, Lock, LockError } from "../services/Lock.ts"
import { errorCode } from "./Files.ts"
import { loadAddon } from "./internal/addon.ts"
import { untilNextBeat } from "./internal/beat.ts"

// The addon's blocking wait cannot be interrupted and would occupy a thread, so both waits poll.
const ACQUIRE_POLL = Schedule.spaced(ACQUIRE_POLL_MS)
const FREE_POLL_MS = 1000

const toLockError = (path: string, thrown: unknown): LockError =>
  new LockError({ path, reason: Predicate.isError(thrown) ? thrown.message : String(thrown) })

/** Runs `call`, and `fallback` if it throws `code`. */
const attempt = <A>(path: string, call: () => A, code: string, fallback: () => A): Effect.Effect<A, LockError> =>
  Effect.try({
    try: () => {
      try {
        return call()
      } catch (thrown) {
        if (errorCode(thrown) === code) return fallback()
        throw thrown
      }
    },
    catch: (thrown) => toLockError(path, thrown),
  })

// Closing the descriptor is what frees its lock.
const close = (fd: number | undefined): Effect.Effect<void> =>
  fd === undefined ? Effect.void : Effect.sync(() => closeSync(fd))

const openOrCreate = (path: string): Effect.Effect<number, LockError> => {
  const open = (): number => openSync(path, "a+", 0o600)
  return attempt(path, open, "ENOENT", () => {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    return open()
  })
}

const openIfPresent = (path: string): Effect.Effect<number | undefined, LockError> =>
  attempt(
    path,
    () => openSync(path, "r"),
    "ENOENT",
    () => undefined,
  )

export const LockLive: Layer.Layer<Lock> = Layer.effect(
  Lock,
  Effect.gen(function* () {
    const addon = yield* Effect.cached(loadAddon)

    /** Gives a function that tries once for the lock on an open file. */
    const lockerFor = Effect.fnUntraced(function* (path: string) {
      const { tryLock } = yield* Effect.mapError(
        addon,
        (why) => new LockError({ path, reason: `file locks are not available on this system, because ${why}` }),
      )
      // Windows reports a lock that is taken as EBUSY.
      return (fd: number, shared: boolean) =>
        attempt(
          path,
          () => tryLock(fd, { shared }),
          "EBUSY",
          () => false,
        )
    })

    const acquire = Effect.fnUntraced(function* (path: string) {
      const tryLock = yield* lockerFor(path)
      const fd = yield* Effect.acquireRelease(openOrCreate(path), close)
      yield* Effect.repeat(tryLock(fd, false), { until: (taken) => taken, schedule: ACQUIRE_POLL })
    })

    /** Gives a test of whether the lock is free. The test's own lock is shared, so it never looks held to another's. */
    const probe = Effect.fnUntraced(function* (path: string) {
      const tryLock = yield* lockerFor(path)
      const fd = yield* Effect.acquireRelease(openIfPresent(path), close)
      return { isFree: fd === undefined ? Effect.succeed(true) : tryLock(fd, true) }
    })

    return Lock.of({
      acquire,
      isLocked: Effect.fnUntraced(function* (path) {
        const { isFree } = yield* probe(path)
        return !(yield* isFree)
      }, Effect.scoped),
      awaitFree: Effect.fnUntraced(function* (path) {
        const { isFree } = yield* probe(path)
        while (!(yield* isFree)) yield* untilNextBeat(FREE_POLL_MS)
      }, Effect.scoped),
    })
  }),
)
