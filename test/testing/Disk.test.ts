import { expect, it } from "@effect/vitest"
import { Context, Effect, Fiber, FileSystem, Layer, Queue } from "effect"
import { TestClock } from "effect/testing"
import { explain } from "../../src/domain/Text.ts"
import { modifiedMs } from "../../src/layers/Files.ts"
import { Lock } from "../../src/services/Lock.ts"
import { Watcher } from "../../src/services/Watcher.ts"
import { type Connection, makeDisk } from "../../src/testing/Disk.ts"
import { diskError } from "../../src/testing/DiskGate.ts"
import { bytes, fault } from "../contracts/machines.ts"

const boot = Effect.fnUntraced(function* (connection: Connection) {
  const services = yield* Layer.build(connection.layer)
  return {
    ...connection,
    fs: Context.get(services, FileSystem.FileSystem),
    lock: Context.get(services, Lock),
    watches: yield* Context.get(services, Watcher).open,
  }
})

const start = Effect.forkChild({ startImmediately: true })

it.effect("a severed process loses its locks and watches, and changes nothing more", () =>
  Effect.gen(function* () {
    const disk = yield* makeDisk
    const [dead, alive] = [yield* boot(disk.connect()), yield* boot(disk.connect())]
    const file = yield* dead.fs.open("/file", { flag: "w" })
    yield* dead.lock.acquire("/lock")
    yield* dead.watches.add("/")
    const ownWaiter = yield* start(Effect.flip(dead.lock.acquire("/lock")))
    const heir = yield* start(alive.lock.acquire("/lock"))
    expect(dead.watched()).toEqual(["/"])

    yield* dead.sever
    yield* Fiber.join(heir)
    expect((yield* Fiber.join(ownWaiter))._tag).toBe("LockError")
    expect(dead.watched()).toEqual([])
    expect(yield* fault(file.writeAll(bytes("late")))).toBe("Unknown EIO")
    expect(yield* fault(dead.fs.remove("/file"))).toBe("Unknown EIO")
    expect(yield* alive.fs.readFileString("/file")).toBe("")
  }),
)

it.effect("a process that dies in the middle of writeFile leaves an empty file", () =>
  Effect.gen(function* () {
    const disk = yield* makeDisk
    const { fs } = yield* boot(disk.connect())
    const dying: Connection = disk.connect(({ method }) => (method === "writeAll" ? dying.sever : Effect.void))
    yield* fs.writeFileString("/file", "old")
    yield* Effect.flip((yield* boot(dying)).fs.writeFileString("/file", "new"))
    expect(yield* fs.readFileString("/file")).toBe("")
  }),
)

it.effect("a failure from the hook reaches each service with its code", () =>
  Effect.gen(function* () {
    const disk = yield* makeDisk
    const { fs, lock, watches } = yield* boot(disk.connect((operation) => Effect.fail(diskError("ENOSPC", operation))))
    expect(explain(yield* Effect.flip(fs.writeFileString("/a", "")))).toBe("ENOSPC: no space left on device, open '/a'")
    expect((yield* Effect.flip(lock.acquire("/lock"))).reason).toContain("ENOSPC")
    expect((yield* Effect.flip(watches.add("/"))).code).toBe("ENOSPC")
  }),
)

it.effect("locks are served in order, with no time passing", () =>
  Effect.gen(function* () {
    const { lock } = yield* boot((yield* makeDisk).connect())
    const served: Array<number> = []
    const take = (turn: number) =>
      lock.acquire("/lock").pipe(
        Effect.andThen(Effect.yieldNow),
        Effect.map(() => served.push(turn)),
        Effect.scoped,
      )
    yield* Effect.forEach([1, 2, 3, 4], take, { concurrency: "unbounded" })
    expect(served).toEqual([1, 2, 3, 4])
  }),
)

it.effect("a muted disk sends no events, and still keeps the test's time", () =>
  Effect.gen(function* () {
    const disk = yield* makeDisk
    const { fs, watches } = yield* boot(disk.connect())
    yield* watches.add("/")
    yield* disk.muteEvents(true)
    yield* TestClock.adjust(1234)
    yield* fs.writeFileString("/file", "text")
    expect(yield* Queue.size(watches.events)).toBe(0)
    expect(modifiedMs(yield* fs.stat("/file"))).toBe(1234)
  }),
)

it.effect("modes apply, as they do to a user who is not root", () =>
  Effect.gen(function* () {
    const { fs } = yield* boot((yield* makeDisk).connect())
    yield* fs.writeFileString("/file", "text", { mode: 0 })
    yield* fs.makeDirectory("/folder", { mode: 0o500 })
    expect(yield* fault(fs.readFile("/file"))).toBe("PermissionDenied EACCES")
    expect(yield* fault(fs.writeFileString("/folder/file", ""))).toBe("PermissionDenied EACCES")
  }),
)
