// Keeps change sets in a folder: a list for each, and one file for each version's bytes, named by their hash.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Iterable from "effect/Iterable"
import * as Path from "effect/Path"
import * as Schema from "effect/Schema"
import { asStored, type FileChange, Identity, StoredChange, type Version } from "../../domain/changes/ChangeSet.ts"
import { ChangeSets, DamagedChanges } from "../../services/ChangeSets.ts"
import { Files } from "../../services/Files.ts"
import { orMissing } from "../Files.ts"
import { bestEffort } from "../internal/bestEffort.ts"
import { makeVersions, SIDE_BY_SIDE } from "./versions.ts"

type Service = ChangeSets["Service"]

const BYTES = "files"
const List = Schema.fromJsonString(Schema.Struct({ version: Schema.Literal(1), changes: Schema.Array(Schema.Unknown) }))
const CHANGES_AT_ONCE = 500

export const makeChangeStore = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { dirname, join } = yield* Path.Path
  const files = yield* Files
  const { create, isFileIn, write } = yield* makeVersions

  const storedIn = (folder: string, change: StoredChange): FileChange => {
    const located = (identity: Identity | undefined): Version | undefined =>
      identity && { ...identity, content: { _tag: "OnDisk", path: join(folder, BYTES, identity.hash) } }
    return { ...change, before: located(change.before), after: located(change.after) }
  }

  /** Gives the hash of what it stored, which is another if the file has been saved since it was read. */
  const keepBytes = Effect.fnUntraced(function* (folder: string, version: Version) {
    const draft = join(folder, BYTES, `${version.hash}.draft`)
    const hash = yield* Effect.tapError(write(version, draft, { mode: 0o600 }), () => bestEffort(fs.remove(draft)))
    yield* fs.rename(draft, join(folder, BYTES, hash))
    return hash
  })

  const save: Service["save"] = Effect.fn("ChangeSets.save")(function* (folder, name, changes) {
    yield* fs.makeDirectory(join(folder, BYTES), { recursive: true, mode: 0o700 })
    const present = new Set(yield* fs.readDirectory(join(folder, BYTES)))
    const drafts = [...present].filter((one) => one.endsWith(".draft"))
    for (const draft of drafts) yield* fs.remove(join(folder, BYTES, draft))
    const versions = changes.flatMap(({ before, after }) => [before, after]).filter((version) => version !== undefined)
    const lacking = new Map(versions.filter(({ hash }) => !present.has(hash)).map((version) => [version.hash, version]))
    const keptAs = new Map<string, string>()
    const keep = Effect.fnUntraced(function* (version: Version) {
      keptAs.set(version.hash, yield* keepBytes(folder, version))
    })
    yield* Effect.forEach(lacking.values(), keep, SIDE_BY_SIDE)
    const asKept = (identity: Identity | undefined): Identity | undefined =>
      identity && { ...identity, hash: keptAs.get(identity.hash) ?? identity.hash }
    const list = changes
      .map(asStored)
      .map((change) => ({ ...change, before: asKept(change.before), after: asKept(change.after) }))
    yield* Effect.yieldNow
    yield* files.writeAtomically(
      join(folder, `${name}.json`),
      Buffer.from(JSON.stringify({ version: 1, changes: list })),
    )
    return list.map((change) => storedIn(folder, change))
  })

  const load: Service["load"] = Effect.fnUntraced(
    function* (folder: string, name: string) {
      const json = yield* orMissing(fs.readFileString(join(folder, `${name}.json`)))
      if (json === undefined) return undefined
      const list = yield* Schema.decodeEffect(List)(json)
      const changes: Array<FileChange> = []
      // In pieces, so that a list of thousands does not stall Pi.
      for (const some of Iterable.chunksOf(list.changes, CHANGES_AT_ONCE)) {
        const decoded = yield* Schema.decodeUnknownEffect(Schema.Array(StoredChange))(some)
        changes.push(...decoded.map((change) => storedIn(folder, change)))
        yield* Effect.yieldNow
      }
      return changes
    },
    (loading, folder, name) =>
      Effect.catchTag(loading, "SchemaError", () => new DamagedChanges({ path: join(folder, `${name}.json`) })),
  )

  const writeOut: Service["writeOut"] = Effect.fnUntraced(function* (folder, changes) {
    // A merge that changes only a file's mode gives a version whose bytes are that very file, so the file must stay.
    const hasItsBytes = ({ file, after }: FileChange): boolean =>
      after?.content._tag === "OnDisk" && after.content.path === join(folder, file)
    const writeOne = Effect.fnUntraced(function* (change: FileChange) {
      const { file, after } = change
      if (!after) return
      const path = join(folder, file)
      const mode = after.kind === "executable" ? 0o700 : 0o600
      if (hasItsBytes(change)) return yield* fs.chmod(path, mode)
      // A file may take the place of a folder, which is empty by now.
      yield* fs.remove(path, { recursive: true, force: true })
      yield* fs.makeDirectory(dirname(path), { recursive: true })
      yield* create(after, path, { mode, isScratch: true })
    })

    yield* fs.makeDirectory(folder, { recursive: true })
    for (const { file } of changes.filter((change) => !hasItsBytes(change))) {
      if (yield* isFileIn(folder, file)) yield* fs.remove(join(folder, file))
    }
    yield* Effect.forEach(changes, writeOne, SIDE_BY_SIDE)
  })

  return { save, load, writeOut }
})
