import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { Files } from "../../src/services/Files.ts"
import { contract } from "../contracts/machines.ts"

const locateFrom = (home: string, folder: string) => Files.use((files) => files.locate(folder, home))

contract("locate", (test, { posix }) => {
  test("finds the nearest folder that holds .git, AGENTS.md or a .pi folder", function* ({ fs, at }) {
    const project = Effect.map(locateFrom(at(), at("a", "b", "c", "d")), (place) => place.project)
    yield* fs.makeDirectory(at("a", "b", "c", "d"), { recursive: true })
    yield* fs.writeFileString(at("a", "b", "c", "d", ".pi"), "")
    expect(yield* project).toBeUndefined()
    yield* fs.writeFileString(at("a", ".git"), "gitdir: elsewhere")
    expect(yield* project).toBe(at("a"))
    yield* fs.writeFileString(at("a", "b", "AGENTS.md"), "")
    expect(yield* project).toBe(at("a", "b"))
    yield* fs.makeDirectory(at("a", "b", "c", ".pi"))
    expect(yield* project).toBe(at("a", "b", "c"))
  })

  test("never takes the home folder, or one above it", function* ({ fs, at }) {
    for (const folder of [".git", "home/.pi", "home/notes", "home2/.git", "beside"]) {
      yield* fs.makeDirectory(at(folder), { recursive: true })
    }
    for (const folder of ["home", "home/notes", "beside"]) {
      expect(yield* locateFrom(at("home"), at(folder))).toEqual({ folder: at(folder), project: undefined })
    }
    expect((yield* locateFrom(at("home"), at("home2"))).project).toBe(at("home2"))
  })

  posix("goes by real path, and gives nothing for a folder that is gone", function* ({ fs, at }) {
    yield* fs.makeDirectory(at("app", "src"), { recursive: true })
    yield* fs.makeDirectory(at("app", ".git"))
    yield* fs.symlink(at("app", "src"), at("link"))
    expect(yield* locateFrom(at(), at("link"))).toEqual({ folder: at("app", "src"), project: at("app") })
    expect(yield* locateFrom(at(), at("gone"))).toBeUndefined()
  })
})
