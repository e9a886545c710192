// The real process and machine behind `Environment`.
import { homedir } from "node:os"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import { Environment } from "../services/Environment.ts"
import { PiModules } from "./CurrentSession.ts"
import { makeMachineZone } from "./zone.ts"

export const environmentLayer = (
  packageDir: string,
): Layer.Layer<Environment, never, FileSystem.FileSystem | Path.Path | PiModules> =>
  Layer.effect(
    Environment,
    Effect.gen(function* () {
      const { agent } = yield* PiModules
      const fs = yield* FileSystem.FileSystem
      const { join, resolve } = yield* Path.Path
      const { env, pid, platform } = process
      // Some accounts have a home that does not exist.
      const home = yield* Effect.orElseSucceed(fs.realPath(homedir()), homedir)
      const stateDirs: Partial<Record<NodeJS.Platform, string>> = {
        darwin: join(home, "Library", "Application Support"),
        win32: env.LOCALAPPDATA || join(home, "AppData", "Local"),
      }
      return Environment.of({
        pid,
        home,
        packageDir,
        agentDir: resolve(agent.getAgentDir()),
        stateDir: stateDirs[platform] ?? (env.XDG_STATE_HOME || join(home, ".local", "state")),
        zone: makeMachineZone(),
      })
    }),
  )
