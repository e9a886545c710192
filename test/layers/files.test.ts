import { describe, expect, it } from "@effect/vitest"
import { Effect, FileSystem, type PlatformError, Scope } from "effect"
import { explain } from "../../src/domain/Text.ts"
import { orMissing } from "../../src/layers/Files.ts"
import { Files } from "../../src/services/Files.ts"
import { type Connection, makeDisk } from "../../src/testing/Disk.ts"
import { diskError, type FileOperation } from "../../src/testing/DiskGate.ts"
import { bytes, contract } from "../contracts/machines.ts"

const replaceIfUnchanged = (...args: Parameters<Files["Service"]["replaceIfUnchanged"]>) =>
  Files.use((files) => files.replaceIfUnchanged(...args))

contract("files", (test, { posix }) => {
  test("replaces a file only while it holds what is expected", function* ({ fs, at }) {
    expect(yield* replaceIfUnchanged(at("a"), bytes("gone"), bytes("no"))).toBe(false)
    expect(yield* replaceIfUnchanged(at("a"), undefined, bytes("one"))).toBe(true)
    expect(yield* replaceIfUnchanged(at("a"), undefined, bytes("no"))).toBe(false)
    expect(yield* replaceIfUnchanged(at("a"), bytes("other"), bytes("no"))).toBe(false)
    expect(yield* replaceIfUnchanged(at("a"), bytes("one"), bytes("two"))).toBe(true)
    expect(yield* fs.readFileString(at("a"))).toBe("two")
    expect(yield* fs.readDirectory(at())).toEqual(["a"])
  })

  posix("makes a new file private, and keeps an old one's mode", function* ({ fs, at }) {
    const { writeAtomically } = yield* Files
    yield* writeAtomically(at("a"), bytes("one"))
    expect((yield* fs.stat(at("a"))).mode & 0o777).toBe(0o600)
    yield* fs.chmod(at("a"), 0o664)
    yield* writeAtomically(at("a"), bytes("two"))
    yield* replaceIfUnchanged(at("a"), bytes("two"), bytes("three"))
    expect((yield* fs.stat(at("a"))).mode & 0o777).toBe(0o664)
  })

  posix("keeps symlinks, even a chain whose end is missing", function* ({ fs, at }) {
    const { writeAtomically, writeTarget } = yield* Files
    yield* fs.makeDirectory(at("dotfiles", "agent"), { recursive: true })
    yield* fs.symlink(at("dotfiles", "agent"), at("agent"))
    yield* fs.symlink("../next", at("agent", "plan"))
    yield* fs.symlink("end", at("dotfiles", "next"))
    for (const text of ["created", "replaced"]) {
      yield* writeAtomically(yield* writeTarget(at("agent", "plan")), bytes(text))
      expect(yield* fs.readFileString(at("dotfiles", "end"))).toBe(text)
      expect(yield* fs.realPath(at("agent", "plan"))).toBe(at("dotfiles", "end"))
    }
  })

  test("reads a JSON object, or says why not", function* ({ fs, at }) {
    const { readJson } = yield* Files
    expect(yield* readJson(at("a"))).toBeUndefined()
    yield* fs.writeFileString(at("a"), '\uFEFF{"a":1}')
    expect(yield* readJson(at("a"))).toEqual({ a: 1 })
    for (const text of ["{", "[]", "null"]) {
      yield* fs.writeFileString(at("a"), text)
      expect((yield* Effect.flip(readJson(at("a")))).message).toContain("it is not a valid JSON object")
    }
  })
})

type Step = Effect.Effect<void, PlatformError.PlatformError>

/** More than a replace takes, so the last positions fall after it. */
const POSITIONS = Array.from({ length: 18 }, (_, position) => position)

const setUp = Effect.fnUntraced(function* (old: string | undefined) {
  const disk = yield* makeDisk
  const fs = yield* Effect.provide(FileSystem.FileSystem, disk.connect().layer)
  if (old !== undefined) yield* fs.writeFileString("/plan", old)
  const replace = (before: (position: number, operation: FileOperation, own: Connection) => Step) => {
    let position = 0
    const own: Connection = disk.connect((operation) => before(position++, operation, own))
    return replaceIfUnchanged("/plan", old === undefined ? old : bytes(old), bytes("ours")).pipe(
      Effect.provide(own.layer),
    )
  }
  /** Replaces the file, with each step run just before our operation at its position, or else afterwards. */
  const race = Effect.fnUntraced(function* (steps: Array<readonly [position: number, step: Step]>) {
    const runDue = Effect.fnUntraced(function* (position: number) {
      while (steps[0] && steps[0][0] <= position) yield* steps.shift()![1]
    })
    yield* replace(runDue)
    yield* runDue(Infinity)
  })
  return { disk, fs, replace, race }
})

const pairs = POSITIONS.flatMap((first) => POSITIONS.slice(first).map((second) => [first, second] as const))

const saves = {
  "in place": (fs: FileSystem.FileSystem, text: string): Step => fs.writeFileString("/plan", text),
  "by rename": (fs: FileSystem.FileSystem, text: string): Step =>
    Effect.andThen(fs.writeFileString("/editor", text), fs.rename("/editor", "/plan")),
}

describe.each([["old"], [undefined]])("replacing a file that holds %s", (old) => {
  it.effect.each(Object.entries(saves))("keeps the later of two saves %s, wherever they land", ([, save]) =>
    Effect.gen(function* () {
      for (const [first, second] of pairs) {
        const { fs, race } = yield* setUp(old)
        yield* race([
          [first, save(fs, "first")],
          [second, save(fs, "second")],
        ])
        expect(yield* fs.readFileString("/plan"), `at ${first} and ${second}`).toBe("second")
        expect(yield* fs.readDirectory("/")).toEqual(["plan"])
      }
    }),
  )

  it.effect("keeps a slow save, wherever its truncation and its write land", () =>
    Effect.gen(function* () {
      const scope = yield* Effect.scope
      for (const [first, second] of pairs) {
        const { fs, race } = yield* setUp(old)
        let file: FileSystem.File
        const truncate = fs.open("/plan", { flag: "w" }).pipe(
          Effect.map((opened) => void (file = opened)),
          Scope.provide(scope),
        )
        yield* race([
          [first, truncate],
          [second, Effect.suspend(() => file.writeAll(bytes("saved")))],
        ])
        expect(yield* fs.readFileString("/plan"), `at ${first} and ${second}`).toBe("saved")
      }
    }),
  )

  it.effect("reports what really happened, whichever operation fails", () =>
    Effect.gen(function* () {
      for (const failing of POSITIONS) {
        const { fs, replace } = yield* setUp(old)
        const landed = yield* replace((position, operation) =>
          position === failing ? Effect.fail(diskError("EIO", operation)) : Effect.void,
        ).pipe(Effect.orElseSucceed(() => false))
        expect(yield* orMissing(fs.readFileString("/plan")), `at ${failing}`).toBe(landed ? "ours" : old)
      }
    }),
  )

  it.effect("leaves a whole file, and a way on, wherever the process dies", () =>
    Effect.gen(function* () {
      for (const fatal of POSITIONS) {
        const { fs, replace, disk } = yield* setUp(old)
        yield* Effect.exit(replace((position, _, own) => (position === fatal ? own.sever : Effect.void)))
        const left = yield* orMissing(fs.readFileString("/plan"))
        expect([old, "ours"], `at ${fatal}`).toContain(left)
        const next = replaceIfUnchanged("/plan", left === undefined ? left : bytes(left), bytes("next"))
        expect(yield* Effect.provide(next, disk.connect().layer), `at ${fatal}`).toBe(true)
        expect(yield* fs.readFileString("/plan")).toBe("next")
        expect(yield* fs.readDirectory("/")).toEqual(["plan"])
      }
    }),
  )
})

it.effect("a save stands although the read of what was swapped out fails once", () =>
  Effect.gen(function* () {
    const { fs, replace } = yield* setUp("old")
    const faults = ["EMFILE"] as const
    let reads = 0
    yield* replace((_, operation) => {
      const fault = operation.method === "readFile" && operation.path.endsWith("-tmp") && faults[reads++]
      return fault
        ? Effect.andThen(saves["in place"](fs, "saved"), Effect.fail(diskError(fault, operation)))
        : Effect.void
    })
    expect(yield* fs.readFileString("/plan")).toBe("saved")
  }),
)

it.effect("a save stands although the swap that puts it back fails once", () =>
  Effect.gen(function* () {
    const { fs, replace } = yield* setUp("old")
    let swaps = 0
    yield* replace((_, operation) => {
      if (operation.method !== "swap") return Effect.void
      swaps++
      if (swaps === 1) return saves["by rename"](fs, "saved")
      return swaps === 2 ? Effect.fail(diskError("EIO", operation)) : Effect.void
    })
    expect([yield* fs.readFileString("/plan"), swaps]).toEqual(["saved", 3])
  }),
)

it.effect("a full disk leaves the old file whole, and no other", () =>
  Effect.gen(function* () {
    const { fs, replace } = yield* setUp("old")
    const error = yield* Effect.flip(
      replace((_, operation) =>
        operation.method === "writeAll" ? Effect.fail(diskError("ENOSPC", operation)) : Effect.void,
      ),
    )
    expect(explain(error)).toContain("no space left on device")
    expect(yield* fs.readFileString("/plan")).toBe("old")
    expect(yield* fs.readDirectory("/")).toEqual(["plan"])
  }),
)
