// Another process for Lock.test.ts: `hold <lock>`, or `count <lock> <file> <times>`.
import { spawn } from "node:child_process"
import { readFileSync, writeFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import { LockLive } from "../../src/layers/Lock.ts"
import { Lock } from "../../src/services/Lock.ts"

const [mode, path = "", file = "", times] = process.argv.slice(2)
const acquire = Lock.use((lock) => lock.acquire(path))

const hold = Effect.gen(function* () {
  yield* acquire
  const child = spawn(process.execPath, ["-e", "setTimeout(() => {}, 120_000)"], { stdio: "ignore", detached: true })
  process.stdout.write(String(child.pid))
  return yield* Effect.never
})

const increment = Effect.gen(function* () {
  yield* acquire
  writeFileSync(file, String(Number(readFileSync(file, "utf8")) + 1))
})

const count = Effect.replicateEffect(Effect.scoped(increment), Number(times), { discard: true })

await Effect.runPromise((mode === "hold" ? Effect.scoped(hold) : count).pipe(Effect.provide(LockLive)))
