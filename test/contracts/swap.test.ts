import { expect } from "@effect/vitest"
import { Files } from "../../src/services/Files.ts"
import { contract, fault } from "./machines.ts"

contract("Files.swap", (_test, { posix }) => {
  posix("swaps two files, inodes and all", function* ({ fs, at }) {
    const { swap } = yield* Files
    yield* fs.writeFileString(at("a"), "one")
    yield* fs.writeFileString(at("b"), "two")
    const { ino } = yield* fs.stat(at("a"))
    expect(yield* swap(at("a"), at("b"))).toBe(true)
    expect([yield* fs.readFileString(at("a")), yield* fs.readFileString(at("b"))]).toEqual(["two", "one"])
    expect((yield* fs.stat(at("b"))).ino).toEqual(ino)
  })

  posix("changes nothing when a file is missing", function* ({ fs, at }) {
    const { swap } = yield* Files
    yield* fs.writeFileString(at("a"), "one")
    expect(yield* fault(swap(at("a"), at("b")))).toBe("NotFound ENOENT")
    expect(yield* fault(swap(at("b"), at("a")))).toBe("NotFound ENOENT")
    expect(yield* fs.readDirectory(at())).toEqual(["a"])
  })
})
