import { expect } from "@effect/vitest"
import { Effect, Exit, Fiber, Scope } from "effect"
import { Lock } from "../../src/services/Lock.ts"
import { contract } from "./machines.ts"

/** Takes the lock, and gives a way to free it. */
const hold = Effect.fnUntraced(function* (path: string) {
  const scope = yield* Scope.fork(yield* Effect.scope)
  yield* Scope.provide((yield* Lock).acquire(path), scope)
  return { release: Scope.close(scope, Exit.void) }
})

const start = Effect.forkChild({ startImmediately: true })

contract("Lock", (test, { posix }) => {
  test("is held until its scope closes", function* ({ at }) {
    const { isLocked } = yield* Lock
    const { release } = yield* hold(at("lock"))
    expect([yield* isLocked(at("lock")), yield* isLocked(at("other"))]).toEqual([true, false])
    yield* release
    expect(yield* isLocked(at("lock"))).toBe(false)
  })

  posix("creates its file and folder, private to the user", function* ({ fs, at }) {
    yield* hold(at("a", "b", "lock"))
    expect((yield* fs.stat(at("a", "b"))).mode & 0o777).toBe(0o700)
    expect((yield* fs.stat(at("a", "b", "lock"))).mode & 0o777).toBe(0o600)
  })

  test("takes a missing file as free, and does not create it", function* ({ fs, at }) {
    const { isLocked, awaitFree } = yield* Lock
    expect(yield* isLocked(at("a", "lock"))).toBe(false)
    yield* awaitFree(at("a", "lock"))
    expect(yield* fs.readDirectory(at())).toEqual([])
  })

  test("excludes holders in one process", function* ({ fs, at }) {
    const { acquire } = yield* Lock
    yield* fs.writeFileString(at("count"), "0")
    const increment = Effect.gen(function* () {
      yield* acquire(at("lock"))
      const count = Number(yield* fs.readFileString(at("count")))
      yield* Effect.yieldNow
      yield* fs.writeFileString(at("count"), String(count + 1))
    })
    yield* Effect.replicateEffect(Effect.scoped(increment), 20, { concurrency: "unbounded" })
    expect(yield* fs.readFileString(at("count"))).toBe("20")
  })

  test("never goes to a waiter that gave up", function* ({ at }) {
    const { acquire, isLocked } = yield* Lock
    const { release } = yield* hold(at("lock"))
    yield* Fiber.interrupt(yield* start(acquire(at("lock"))))
    yield* release
    expect(yield* isLocked(at("lock"))).toBe(false)
  })

  test("wakes everyone who waits for it to be free, and none of them takes it", function* ({ at }) {
    const { awaitFree, isLocked } = yield* Lock
    const { release } = yield* hold(at("lock"))
    const waiters = [yield* start(awaitFree(at("lock"))), yield* start(awaitFree(at("lock")))]
    expect(yield* isLocked(at("lock"))).toBe(true)
    expect(waiters.map((waiter) => waiter.pollUnsafe())).toEqual([undefined, undefined])
    yield* release
    yield* Fiber.joinAll(waiters)
    expect(yield* isLocked(at("lock"))).toBe(false)
  })

  posix("belongs to the file, not to its name", function* ({ fs, at }) {
    const { isLocked } = yield* Lock
    yield* hold(at("lock"))
    yield* fs.rename(at("lock"), at("moved"))
    yield* fs.writeFileString(at("lock"), "")
    expect([yield* isLocked(at("lock")), yield* isLocked(at("moved"))]).toEqual([false, true])
  })

  posix("says why it cannot lock", function* ({ fs, at }) {
    yield* fs.writeFileString(at("file"), "")
    const error = yield* Effect.flip(hold(at("file", "a", "lock")))
    expect(error.message).toContain(`Cannot lock ${at("file", "a", "lock")}: ENOTDIR: not a directory`)
  })
})
