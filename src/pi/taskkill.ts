// Ends a process and all below it on Windows, which would look for a bare `taskkill` in the project first.
import { spawnSync } from "node:child_process"
import { join } from "node:path"
import * as NodeChildProcessSpawner from "@effect/platform-node/NodeChildProcessSpawner"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ChildProcessSpawner from "effect/process/ChildProcessSpawner"
import * as Schedule from "effect/Schedule"
import { bestEffort } from "../layers/internal/bestEffort.ts"

const LIMIT_MS = 2000
const POLL_MS = 10

/** It is waited for, since it cannot find the tree once Pi has gone. */
export const endTree = (pid: number): void => {
  const taskkill = join(process.env.SystemRoot ?? String.raw`C:\Windows`, "System32", "taskkill.exe")
  spawnSync(taskkill, ["/F", "/T", "/PID", String(pid)], { stdio: "ignore", timeout: LIMIT_MS, windowsHide: true })
}

/** If this fails, Effect still ends the child. */
const endIfRunning = Effect.fnUntraced(function* ({ pid, isRunning }: ChildProcessSpawner.ChildProcessHandle) {
  if (!(yield* isRunning)) return
  endTree(pid)
  // Node learns of the exit a moment later.
  yield* Effect.repeat(isRunning, { while: Boolean, schedule: Schedule.spaced(POLL_MS), times: LIMIT_MS / POLL_MS })
}, bestEffort)

/** Effect's spawner calls a bare `taskkill` for a child that still runs as its scope closes. This one ends the child first. */
export const makeWindowsSpawner = Effect.gen(function* () {
  const spawner = yield* ChildProcessSpawner.ChildProcessSpawner
  return ChildProcessSpawner.make((command) => Effect.acquireRelease(spawner.spawn(command), endIfRunning))
})

export const SpawnerLive =
  process.platform === "win32"
    ? Layer.provide(
        Layer.effect(ChildProcessSpawner.ChildProcessSpawner, makeWindowsSpawner),
        NodeChildProcessSpawner.layer,
      )
    : NodeChildProcessSpawner.layer
