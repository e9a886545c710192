import { spawn } from "node:child_process"
import { once } from "node:events"
import { join } from "node:path"
import { expect } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { Lock } from "../../src/services/Lock.ts"
import { realPosixTest, realTest } from "../contracts/machines.ts"

const startProcess = (...args: Array<string>) =>
  Effect.acquireRelease(
    Effect.sync(() => {
      const script = join(import.meta.dirname, "lock-process.ts")
      const child = spawn(process.execPath, [script, ...args], { stdio: ["ignore", "pipe", "inherit"] })
      return { child, exit: once(child, "exit") }
    }),
    ({ child, exit }) => Effect.promise(() => (child.kill("SIGKILL"), exit)),
  )

const startHolder = Effect.fnUntraced(function* (path: string) {
  const { child: holder } = yield* startProcess("hold", path)
  const childPid = Number(yield* Effect.promise(() => once(holder.stdout, "data")))
  yield* Effect.addFinalizer(() => Effect.sync(() => process.kill(childPid, "SIGKILL")))
  return { holder, childPid }
})

realTest("kill -9 frees the lock, although a child of the holder lives on", function* ({ at }) {
  const lock = yield* Lock
  const { holder, childPid } = yield* startHolder(at("lock"))
  const freed = yield* Effect.forkChild(lock.awaitFree(at("lock")))
  expect(yield* lock.isLocked(at("lock"))).toBe(true)
  holder.kill("SIGKILL")
  yield* Fiber.join(freed)
  yield* lock.acquire(at("lock"))
  expect(process.kill(childPid, 0)).toBe(true)
})

realPosixTest("a suspended holder keeps the lock", function* ({ at }) {
  const lock = yield* Lock
  const { holder } = yield* startHolder(at("lock"))
  holder.kill("SIGSTOP")
  const waiter = yield* Effect.forkChild(lock.acquire(at("lock")), { startImmediately: true })
  expect(yield* Effect.replicateEffect(lock.isLocked(at("lock")), 1000)).not.toContain(false)
  expect(waiter.pollUnsafe()).toBeUndefined()
  holder.kill("SIGKILL")
  yield* Fiber.join(waiter)
})

realTest("eight processes lose none of their increments", function* ({ fs, at }) {
  yield* fs.writeFileString(at("count"), "0")
  const counters = yield* Effect.replicateEffect(startProcess("count", at("lock"), at("count"), "200"), 8)
  yield* Effect.forEach(counters, ({ exit }) => Effect.promise(() => exit))
  expect(yield* fs.readFileString(at("count"))).toBe("1600")
})
