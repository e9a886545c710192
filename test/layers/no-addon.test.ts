import { expect, vi } from "vitest"
import { Effect } from "effect"
import { Files } from "../../src/services/Files.ts"
import { Lock } from "../../src/services/Lock.ts"
import { bytes, realTest } from "../contracts/machines.ts"

vi.mock("fs-native-extensions", () => {
  throw new Error("Cannot find addon")
})

realTest("without the addon, every lock call says so", function* ({ at }) {
  const { acquire, isLocked, awaitFree } = yield* Lock
  for (const call of [acquire, isLocked, awaitFree]) {
    const error = yield* Effect.flip(Effect.asVoid(call(at("lock"))))
    expect(error.message).toMatch(/file locks are not available on this system.*Alpine/)
  }
})

realTest("without the addon, a file is replaced by rename", function* ({ fs, at }) {
  yield* fs.writeFileString(at("a"), "old")
  expect(yield* (yield* Files).replaceIfUnchanged(at("a"), bytes("old"), bytes("new"))).toBe(true)
  expect(yield* fs.readFileString(at("a"))).toBe("new")
})
