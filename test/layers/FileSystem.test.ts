import { expect, it } from "@effect/vitest"
import { Effect, Fiber, FileSystem } from "effect"
import { TestClock } from "effect/testing"
import { forPlatform } from "../../src/layers/FileSystem.ts"
import { diskError } from "../../src/testing/DiskGate.ts"

it.effect.each([
  ["win32", 3, "Success", 4],
  ["win32", Infinity, "Failure", 41],
  ["linux", 3, "Failure", 1],
] as const)(
  "a rename over an open file is tried again on Windows only, for a second: %j",
  ([platform, refusals, exit, tries]) =>
    Effect.gen(function* () {
      let count = 0
      const rename = (_: string, path: string) =>
        Effect.suspend(() =>
          ++count > refusals ? Effect.void : diskError("EACCES", { method: "rename", path, writes: true }),
        )
      const fiber = yield* Effect.forkChild(forPlatform(platform, FileSystem.makeNoop({ rename })).rename("a", "b"))
      yield* TestClock.adjust("2 seconds")
      expect([(yield* Fiber.await(fiber))._tag, count]).toEqual([exit, tries])
    }),
)
