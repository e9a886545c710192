// The real disk and real processes, with a scratch folder and stand-ins for a system's programs.
import { spawnSync } from "node:child_process"
import { dirname } from "node:path"
import * as NodeChildProcessSpawner from "@effect/platform-node/NodeChildProcessSpawner"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import { vi } from "@effect/vitest"
import { Effect, FileSystem, Layer } from "effect"

export const machine = Layer.provideMerge(
  NodeChildProcessSpawner.layer,
  Layer.merge(NodeFileSystem.layer, NodePath.layer),
)

export const scratch = Effect.flatMap(FileSystem.FileSystem, (fs) =>
  Effect.flatMap(fs.makeTempDirectoryScoped(), fs.realPath),
)

export const standIn = Effect.fnUntraced(function* (path: string, script: string) {
  const fs = yield* FileSystem.FileSystem
  yield* fs.makeDirectory(dirname(path), { recursive: true })
  yield* fs.writeFileString(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 })
})

export const setVariable = (name: string, value: string) =>
  Effect.acquireRelease(
    Effect.sync(() => vi.stubEnv(name, value)),
    () => Effect.sync(() => vi.unstubAllEnvs()),
  )

/** A zombie is dead too: a container may have nothing that reaps it. */
export const isAlive = (pid: string): boolean =>
  /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).stdout)
