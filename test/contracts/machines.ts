// Runs one suite against the real machine and the in-memory one, so that the two cannot drift apart.
import * as NodeChildProcessSpawner from "@effect/platform-node/NodeChildProcessSpawner"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import { describe, it } from "@effect/vitest"
import { Effect, FileSystem, Layer, Path, type PlatformError, type Scope } from "effect"
import { errorCode } from "../../src/layers/Files.ts"
import { FilesLive } from "../../src/layers/FileSystem.ts"
import { LockLive } from "../../src/layers/Lock.ts"
import { WatcherLive } from "../../src/layers/Watcher.ts"
import { makeDisk } from "../../src/testing/Disk.ts"

export const RealMachine = Layer.mergeAll(LockLive, WatcherLive, FilesLive).pipe(
  Layer.provide(NodeChildProcessSpawner.layer),
  Layer.provideMerge(Layer.merge(NodeFileSystem.layer, NodePath.layer)),
)
const MemoryMachine = Layer.unwrap(Effect.map(makeDisk, (disk) => disk.connect().layer))

export type Machine = Layer.Success<typeof RealMachine>

export interface Scratch {
  readonly fs: FileSystem.FileSystem
  /** A path inside a folder that is this test's own. */
  readonly at: (...names: Array<string>) => string
}

type Test = (
  name: string,
  body: (scratch: Scratch) => Generator<Effect.Effect<unknown, unknown, Machine | Scope.Scope>, void, never>,
) => void

const testOn =
  (machine: Layer.Layer<Machine>, isReal: boolean, skip: boolean): Test =>
  (name, body) =>
    it.live.skipIf(skip)(name, () =>
      Effect.gen(function* () {
        const fs = yield* FileSystem.FileSystem
        const { join } = yield* Path.Path
        if (!isReal) yield* fs.makeDirectory("/scratch")
        const root = isReal ? yield* fs.realPath(yield* fs.makeTempDirectoryScoped()) : "/scratch"
        yield* Effect.gen(() => body({ fs, at: (...names) => join(root, ...names) }))
      }).pipe(Effect.scoped, Effect.provide(machine)),
    )

export const realTest = testOn(RealMachine, true, false)
export const realPosixTest = testOn(RealMachine, true, process.platform === "win32")

/** The fakes follow Linux. `posix` and `linux` mark what other systems do differently. */
export const contract = (name: string, suite: (test: Test, only: { posix: Test; linux: Test }) => void): void => {
  describe(`${name}, real`, () =>
    suite(realTest, { posix: realPosixTest, linux: testOn(RealMachine, true, process.platform !== "linux") }))
  const test = testOn(MemoryMachine, false, false)
  describe(`${name}, in memory`, () => suite(test, { posix: test, linux: test }))
}

/** The failure of an effect, as Effect's tag and the system's code. */
export const fault = <A, R>(effect: Effect.Effect<A, PlatformError.PlatformError, R>) =>
  Effect.map(Effect.flip(effect), ({ reason }) => `${reason._tag} ${errorCode(reason.cause)}`)

export const bytes = (text: string): Uint8Array => new TextEncoder().encode(text)
