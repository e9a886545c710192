import { expect } from "@effect/vitest"
import { Effect, Queue } from "effect"
import { Watcher, type WatchEvent, type WatchSet } from "../../src/services/Watcher.ts"
import { contract } from "./machines.ts"

const open = Watcher.use((watcher) => watcher.open)

/** The names reported before `last`. Events keep their order, so this also proves what was not reported. */
const namesBefore = Effect.fnUntraced(function* ({ events }: WatchSet, last: string) {
  const names = new Set<string | undefined>()
  for (;;) {
    const event = yield* Queue.take(events)
    if (event._tag === "Lost") return yield* event.error
    if (event.name === last) return [...names]
    names.add(event.name)
  }
})

contract("Watcher", (test, { linux }) => {
  test("names the folder and the child", function* ({ fs, at }) {
    const set = yield* open
    yield* set.add(at())
    // On macOS a watch starts a moment after it is added, and may first report the folder itself.
    let event: WatchEvent | undefined
    while (!event) {
      yield* fs.writeFileString(at("a"), "text")
      event = (yield* Queue.clear(set.events)).find((each) => each._tag === "Lost" || each.name === "a")
    }
    expect(event).toMatchObject({ _tag: "Changed", folder: at(), name: "a" })
  })

  test("cannot watch a missing folder", function* ({ at }) {
    const set = yield* open
    expect(yield* Effect.flip(set.add(at("none")))).toMatchObject({ folder: at("none"), code: "ENOENT" })
  })

  linux("reports every change to a child, and nothing deeper", function* ({ fs, at }) {
    for (const name of ["written", "renamed", "removed", "read"]) yield* fs.writeFileString(at(name), "")
    yield* fs.makeDirectory(at("deep"))
    const set = yield* open
    yield* set.add(at())
    yield* fs.writeFileString(at("written"), "text")
    yield* fs.rename(at("renamed"), at("arrived"))
    yield* fs.remove(at("removed"))
    yield* fs.makeDirectory(at("made"))
    yield* fs.readFile(at("read"))
    yield* fs.writeFileString(at("deep", "file"), "text")
    yield* fs.writeFileString(at("end"), "")
    expect(yield* namesBefore(set, "end")).toEqual(["written", "renamed", "arrived", "removed", "made"])
  })

  linux("stays with a folder that moves, until the path is added again", function* ({ fs, at }) {
    yield* fs.makeDirectory(at("a"))
    const set = yield* open
    yield* set.add(at("a"))
    yield* fs.rename(at("a"), at("b"))
    yield* fs.makeDirectory(at("a"))
    yield* fs.writeFileString(at("a", "unseen"), "")
    yield* fs.makeDirectory(at("b", "moved"))
    expect(yield* namesBefore(set, "moved")).toEqual(["a"])
    yield* set.add(at("a"))
    yield* fs.writeFileString(at("b", "unseen"), "")
    yield* fs.writeFileString(at("a", "end"), "")
    expect(yield* namesBefore(set, "end")).toEqual([])
  })

  linux("hears that its own folder is removed", function* ({ fs, at }) {
    yield* fs.makeDirectory(at("a"))
    const set = yield* open
    yield* set.add(at("a"))
    yield* fs.remove(at("a"))
    expect(yield* Queue.take(set.events)).toMatchObject({ _tag: "Changed", folder: at("a"), name: "a" })
  })

  linux("is silent once removed, or once its scope closes", function* ({ fs, at }) {
    yield* fs.makeDirectory(at("a"))
    const closed = yield* Effect.scoped(Effect.tap(open, (set) => set.add(at("a"))))
    const set = yield* open
    yield* set.add(at())
    yield* set.add(at("a"))
    yield* set.remove(at("a"))
    yield* fs.writeFileString(at("a", "unseen"), "")
    yield* fs.writeFileString(at("end"), "")
    expect(yield* namesBefore(set, "end")).toEqual([])
    expect(yield* Queue.size(closed.events)).toBe(0)
  })
})
