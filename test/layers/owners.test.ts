// In a container Pi often runs as root, on files that belong to the user outside it.
import { expect, it } from "@effect/vitest"
import { Effect, FileSystem, Layer, Option } from "effect"
import { FilesLive } from "../../src/layers/FileSystem.ts"
import { Files } from "../../src/services/Files.ts"
import { machine, scratch } from "./machine.ts"

it.effect.runIf(process.getuid?.() === 0)("a file that root replaces keeps its owner", () =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const files = yield* Files
    const path = `${yield* scratch}/a.ts`
    yield* fs.writeFileString(path, "old")
    yield* fs.chown(path, 1234, 5678)
    expect(yield* files.replaceIfUnchanged(path, Buffer.from("old"), Buffer.from("new"))).toBe(true)
    const { uid, gid } = yield* fs.stat(path)
    expect(Option.all([uid, gid])).toEqual(Option.some([1234, 5678]))
  }).pipe(Effect.provide(Layer.provideMerge(FilesLive, machine))),
)
