// Asks `/proc` or, where there is none, `ps`. Windows does not suspend a program in a terminal.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as ChildProcess from "effect/process/ChildProcess"
import { ChildProcessSpawner } from "effect/process/ChildProcessSpawner"
import { Processes } from "../services/Processes.ts"
import { orMissing } from "./Files.ts"

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const spawner = yield* ChildProcessSpawner

  const isSuspended = Effect.fnUntraced(
    function* (pid: number) {
      if (process.platform === "win32") return false
      if (process.platform === "linux")
        return /^State:\s+T/m.test((yield* orMissing(fs.readFileString(`/proc/${pid}/status`))) ?? "")
      const state = yield* spawner.string(ChildProcess.make("/bin/ps", ["-o", "stat=", "-p", String(pid)]))
      return state.trim().startsWith("T")
    },
    Effect.catch((error) => Effect.as(Effect.logWarning("A process cannot be looked at", error), false)),
  )

  return Processes.of({ isSuspended })
})

export const ProcessesLive = Layer.effect(Processes, make)
