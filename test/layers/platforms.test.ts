// What markers do on macOS and Windows, with the system's part played by a stand-in.
import { EventEmitter } from "node:events"
import type { FSWatcher, WatchListener } from "node:fs"
import { join } from "node:path"
import * as NodePath from "@effect/platform-node/NodePath"
import { expect, it } from "@effect/vitest"
import { Effect, Path, Queue } from "effect"
import { gitCandidates } from "../../src/layers/git/program.ts"
import { makeWatcher, type Watch } from "../../src/layers/Watcher.ts"

const ROOT = join("/", "app")

it.effect.each(["darwin", "win32"] as const)("%s has one recursive watch for any number of folders", (platform) =>
  Effect.gen(function* () {
    const started: Array<{ folder: string; recursive: unknown; tell: WatchListener<string>; watch: FSWatcher }> = []
    let closed = 0
    const watch: Watch = (folder, { recursive }, tell) => {
      const handle = Object.assign(new EventEmitter(), {
        close: (): void => {
          closed++
        },
      }) as FSWatcher
      started.push({ folder, recursive, tell, watch: handle })
      return handle
    }
    yield* Effect.gen(function* () {
      const set = yield* makeWatcher(platform, watch).openUnder(ROOT)
      yield* set.addAll([ROOT, ...Array.from({ length: 5000 }, (_, n) => join(ROOT, "src", `${n}`))])
      yield* set.remove(join(ROOT, "src", "1"))
      expect(started).toMatchObject([{ folder: ROOT, recursive: true }])

      const [{ tell, watch: handle }] = started as [(typeof started)[number]]
      for (const path of ["src/4999/a.ts", "src/1/a.ts", "node_modules/a/b.js"]) tell("change", join(path))
      tell("rename", "new")
      tell("rename", null)
      handle.emit("error", Object.assign(new Error("late"), { code: "EMFILE" }))
      expect(yield* Queue.clear(set.events)).toMatchObject([
        { folder: join(ROOT, "src", "4999"), name: "a.ts", isWrite: true },
        { folder: ROOT, name: "new", isWrite: false },
        { folder: ROOT, name: undefined },
        { _tag: "Lost", error: { folder: ROOT, code: "EMFILE" } },
      ])
    }).pipe(Effect.scoped)
    expect(closed).toBe(1)
  }),
)

it.effect("Windows looks for git only in the full paths of PATH", () =>
  Effect.gen(function* () {
    const searchPath = String.raw`.;;bin;"C:\Program Files\Git\cmd";D:\tools`
    expect(gitCandidates(yield* Path.Path, searchPath)).toEqual([
      String.raw`C:\Program Files\Git\cmd\git.exe`,
      String.raw`D:\tools\git.exe`,
    ])
  }).pipe(Effect.provide(NodePath.layerWin32)),
)
