// How a child is ended on Windows, with a stand-in for its `taskkill`.
import { readFileSync } from "node:fs"
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import * as ChildProcess from "effect/process/ChildProcess"
import { makeWindowsSpawner } from "../../src/pi/taskkill.ts"
import { machine, scratch, setVariable, standIn } from "./machine.ts"

describe.skipIf(process.platform === "win32")("on Windows", () => {
  it.live("only a child that outlasts its scope is ended, by the system's own taskkill and before Effect would", () =>
    Effect.gen(function* () {
      const root = yield* scratch
      yield* standIn(`${root}/System32/taskkill.exe`, `echo "$*" >> "$SystemRoot/calls"; kill -KILL "$4"`)
      yield* setVariable("SystemRoot", root)
      const spawner = yield* makeWindowsSpawner
      yield* spawner.exitCode(ChildProcess.make("true"))
      const child = yield* Effect.scoped(spawner.spawn(ChildProcess.make("sleep", ["600"])))
      expect(readFileSync(`${root}/calls`, "utf8")).toBe(`/F /T /PID ${child.pid}\n`)
      expect(yield* child.exitStatus).toMatchObject({ signal: "SIGKILL" })
    }).pipe(Effect.provide(machine)),
  )
})
