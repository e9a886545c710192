import { expect } from "@effect/vitest"
import { Exchange } from "../../src/services/Exchange.ts"
import { contract, fault } from "./machines.ts"

contract("Exchange", (_test, { posix }) => {
  posix("swaps two files, inodes and all", function* ({ fs, at }) {
    const { swap } = yield* Exchange
    yield* fs.writeFileString(at("a"), "one")
    yield* fs.writeFileString(at("b"), "two")
    const { ino } = yield* fs.stat(at("a"))
    expect(yield* swap(at("a"), at("b"))).toBe(true)
    expect([yield* fs.readFileString(at("a")), yield* fs.readFileString(at("b"))]).toEqual(["two", "one"])
    expect((yield* fs.stat(at("b"))).ino).toEqual(ino)
  })

  posix("changes nothing when a file is missing", function* ({ fs, at }) {
    const { swap } = yield* Exchange
    yield* fs.writeFileString(at("a"), "one")
    expect(yield* fault(swap(at("a"), at("b")))).toBe("NotFound ENOENT")
    expect(yield* fault(swap(at("b"), at("a")))).toBe("NotFound ENOENT")
    expect(yield* fs.readDirectory(at())).toEqual(["a"])
  })
})
