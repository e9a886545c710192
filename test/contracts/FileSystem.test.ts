import { expect } from "@effect/vitest"
import { Effect, Option, Stream } from "effect"
import { explain } from "../../src/domain/Text.ts"
import { modifiedMs } from "../../src/layers/Files.ts"
import { bytes, contract, fault } from "./machines.ts"

contract("FileSystem", (test, { posix }) => {
  test("writes, replaces, appends and truncates", function* ({ fs, at }) {
    yield* fs.writeFileString(at("a"), "a long first text")
    yield* fs.writeFileString(at("a"), "één")
    yield* fs.writeFileString(at("a"), " two", { flag: "a" })
    expect(yield* fs.readFileString(at("a"))).toBe("één two")
    expect(yield* fs.stat(at("a"))).toMatchObject({ type: "File", size: 9n })
    yield* fs.truncate(at("a"), 2)
    yield* fs.truncate(at("a"), 4)
    expect(yield* fs.readFileString(at("a"))).toBe("é\0\0")
  })

  test("shares no bytes with its callers", function* ({ fs, at }) {
    const written = bytes("abc")
    yield* fs.writeFile(at("a"), written)
    written.fill(0)
    const read = yield* fs.readFile(at("a"))
    read.fill(0)
    expect(yield* fs.readFileString(at("a"))).toBe("abc")
  })

  posix("names its failures", function* ({ fs, at }) {
    yield* fs.makeDirectory(at("full", "inner"), { recursive: true })
    yield* fs.makeDirectory(at("empty"))
    yield* fs.writeFileString(at("file"), "")
    expect(yield* fault(fs.readFile(at("none")))).toBe("NotFound ENOENT")
    expect(yield* fault(fs.writeFileString(at("none", "a"), ""))).toBe("NotFound ENOENT")
    expect(yield* fault(fs.remove(at("none")))).toBe("NotFound ENOENT")
    expect(yield* fault(fs.rename(at("none"), at("b")))).toBe("NotFound ENOENT")
    expect(yield* fault(fs.readFile(at("full")))).toBe("BadResource EISDIR")
    expect(yield* fault(fs.writeFileString(at("full"), ""))).toBe("BadResource EISDIR")
    expect(yield* fault(fs.rename(at("file"), at("empty")))).toBe("BadResource EISDIR")
    expect(yield* fault(fs.rename(at("empty"), at("file")))).toBe("BadResource ENOTDIR")
    expect(yield* fault(fs.stat(at("file", "a")))).toBe("BadResource ENOTDIR")
    expect(yield* fault(fs.readDirectory(at("file")))).toBe("BadResource ENOTDIR")
    expect(yield* fault(fs.makeDirectory(at("file", "a"), { recursive: true }))).toBe("BadResource ENOTDIR")
    expect(yield* fault(fs.makeDirectory(at("file"), { recursive: true }))).toBe("AlreadyExists EEXIST")
    expect(yield* fault(fs.makeDirectory(at("empty")))).toBe("AlreadyExists EEXIST")
    expect(yield* fault(fs.open(at("file"), { flag: "wx" }))).toBe("AlreadyExists EEXIST")
    expect(yield* fault(fs.remove(at("full")))).toBe("DirectoryNotEmpty ENOTEMPTY")
    expect(yield* fault(fs.rename(at("empty"), at("full")))).toBe("DirectoryNotEmpty ENOTEMPTY")
    expect(yield* fault(fs.rename(at("full"), at("full", "inner", "a")))).toBe("Unknown EINVAL")
    expect(yield* fault(fs.readLink(at("file")))).toBe("Unknown EINVAL")
    expect(yield* fault((yield* fs.open(at("file"))).writeAll(bytes("a")))).toBe("Unknown EBADF")
    expect(explain(yield* Effect.flip(fs.stat(at("none"))))).toBe(
      `ENOENT: no such file or directory, stat '${at("none")}'`,
    )
  })

  test("makes, lists, moves and removes folders", function* ({ fs, at }) {
    yield* fs.makeDirectory(at("a", "b"), { recursive: true })
    yield* fs.makeDirectory(at("a", "b"), { recursive: true })
    yield* fs.writeFileString(at("a", "c"), "text")
    yield* fs.rename(at("a"), at("z"))
    expect(yield* fs.exists(at("a"))).toBe(false)
    expect(yield* fs.readDirectoryEntries(at("z"))).toEqual([
      { name: "b", type: "Directory" },
      { name: "c", type: "File" },
    ])
    expect(yield* fs.readDirectory(at(), { recursive: true })).toHaveLength(3)
    yield* fs.remove(at("z"), { recursive: true })
    yield* fs.remove(at("z", "c"), { force: true })
    expect(yield* fs.readDirectory(at())).toEqual([])
  })

  posix("keeps an inode through a write and a rename, and an open file follows it", function* ({ fs, at }) {
    yield* fs.writeFileString(at("a"), "one")
    const { ino, birthtime } = yield* fs.stat(at("a"))
    const file = yield* fs.open(at("a"), { flag: "a" })
    yield* fs.writeFileString(at("a"), "two")
    yield* fs.rename(at("a"), at("b"))
    yield* fs.writeFileString(at("a"), "new")
    yield* file.writeAll(bytes("!"))
    yield* file.sync
    expect(yield* fs.readFileString(at("b"))).toBe("two!")
    expect(yield* fs.stat(at("b"))).toMatchObject({ ino, birthtime })
    expect((yield* fs.stat(at("a"))).ino).not.toEqual(ino)
    yield* fs.remove(at("b"))
    expect(yield* file.stat).toMatchObject({ size: 4n, nlink: Option.some(0n) })
  })

  test("reads from a position", function* ({ fs, at }) {
    yield* fs.writeFileString(at("a"), "0123456789")
    const file = yield* fs.open(at("a"))
    const read = (size: number, position?: bigint) =>
      Effect.map(file.readAlloc(size, { position }), (some) => new TextDecoder().decode(Option.getOrUndefined(some)))
    expect(yield* read(2)).toBe("01")
    expect(yield* read(2, 7n)).toBe("78")
    expect(yield* file.seek(3n, "current")).toBe(5n)
    expect(yield* read(99)).toBe("56789")
    expect(yield* file.readAlloc(1)).toEqual(Option.none())
    const part = fs.stream(at("a"), { offset: 3, bytesToRead: 5, chunkSize: 2 })
    expect(yield* Stream.mkString(Stream.decodeText(part))).toBe("34567")
  })

  posix("follows symlinks", function* ({ fs, at }) {
    yield* fs.makeDirectory(at("real", "deep"), { recursive: true })
    yield* fs.symlink(at("real", "deep"), at("folder"))
    yield* fs.symlink("../file", at("folder", "link"))
    expect(yield* fs.exists(at("folder", "link"))).toBe(false)
    yield* fs.writeFileString(at("folder", "link"), "through")
    expect(yield* fs.realPath(at("folder", "link"))).toBe(at("real", "file"))
    expect(yield* fs.readLink(at("folder", "link"))).toBe("../file")
    expect((yield* fs.lstat(at("folder"))).type).toBe("SymbolicLink")
    expect((yield* fs.stat(at("folder"))).type).toBe("Directory")
    yield* fs.remove(at("folder"), { recursive: true })
    expect(yield* fs.readDirectory(at("real", "deep"))).toEqual(["link"])
    yield* fs.symlink("loop", at("loop"))
    expect(yield* fault(fs.readFile(at("loop")))).toBe("BadResource ELOOP")
  })

  test("links a file only to a free name", function* ({ fs, at }) {
    yield* fs.writeFileString(at("a"), "one")
    yield* fs.link(at("a"), at("b"))
    expect(yield* fault(fs.link(at("a"), at("b")))).toBe("AlreadyExists EEXIST")
    yield* fs.writeFileString(at("a"), "two")
    yield* fs.remove(at("a"))
    expect(yield* fs.readFileString(at("b"))).toBe("two")
  })

  posix("keeps modes and times", function* ({ fs, at }) {
    yield* fs.makeDirectory(at("private"), { mode: 0o700 })
    yield* fs.writeFileString(at("a"), "", { mode: 0o600 })
    yield* fs.writeFileString(at("a"), "", { mode: 0o644 })
    expect((yield* fs.stat(at("private"))).mode & 0o170777).toBe(0o040700)
    expect((yield* fs.stat(at("a"))).mode).toBe(0o100600)
    yield* fs.utimes(at("a"), 5, 5)
    yield* fs.chmod(at("a"), 0o664)
    const info = yield* fs.stat(at("a"))
    expect([info.mode, modifiedMs(info)]).toEqual([0o100664, 5000])
    yield* fs.writeFileString(at("a"), "later")
    expect(modifiedMs(yield* fs.stat(at("a")))).toBeGreaterThan(5000)
  })
})
