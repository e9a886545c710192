// The real process and machine behind `Environment`.
import { homedir } from "node:os"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as Result from "effect/Result"
import { parseZone } from "../domain/Time.ts"
import { Environment } from "../services/Environment.ts"
import { PiModules } from "./CurrentSession.ts"

/** A `TZ` such as `UTC-3` has no name, so it goes by its offset. The sign in `Etc/GMT` names is reversed. */
const machineZone = (): string => {
  const name: string | undefined = new Intl.DateTimeFormat().resolvedOptions().timeZone
  const behind = Math.round(new Date().getTimezoneOffset() / 60)
  const byOffset = behind === 0 ? "UTC" : `Etc/GMT${behind > 0 ? "+" : ""}${behind}`
  return Result.getOrElse(parseZone(name ?? ""), () => byOffset)
}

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
      let zone: string | undefined
      return Environment.of({
        pid,
        home,
        packageDir,
        agentDir: resolve(agent.getAgentDir()),
        stateDir: stateDirs[platform] ?? (env.XDG_STATE_HOME || join(home, ".local", "state")),
        zone: () => (zone ??= machineZone()),
      })
    }),
  )
