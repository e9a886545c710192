// Keeps a marker's worker within its bounds, and makes its writes, so that each can be undone.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import * as Schema from "effect/Schema"
import { mergedText } from "../../domain/changes/MergeText.ts"
import {
  afterVerify,
  asChangeSet,
  type FileEdit,
  lostPart,
  permissionsOf,
  withWrite,
} from "../../domain/markers/Edits.ts"
import { inStyleOf } from "../../domain/markers/Job.ts"
import { isSecret } from "../../domain/markers/Selection.ts"
import { isInside } from "../../domain/Paths.ts"
import { explain } from "../../domain/Text.ts"
import { ChangeSets } from "../../services/ChangeSets.ts"
import { Files } from "../../services/Files.ts"
import { Denied, type FileGuard } from "../../services/Worker.ts"
import { pathFrom } from "../Files.ts"
import { type Access, makeBounds, SECRET } from "./bounds.ts"
import type { Recorder } from "./journal.ts"
import { LedgerFile } from "./ledgerFile.ts"
import { Overwrites } from "./overwrites.ts"
import { makePauses } from "./pauses.ts"
import { Project } from "./project.ts"
import { ProjectFiles } from "./projectFiles.ts"
import { SharedState } from "./shared.ts"

const SAVED_MEANWHILE = "the user saved it meanwhile. Read it again, and change it with the edit tool"

/** A whole file comes from the model's memory, which lacks any later save. */
const rewritten = (present: string | undefined, believed: string | undefined, text: string): string | undefined => {
  if (present !== believed) return undefined
  return present === undefined ? text : inStyleOf(present, text)
}

/** An edit touches only what it quotes, so the user may have saved other lines since it was made from `base`. */
const edited = (present: string | undefined, base: string, text: string): string | undefined => {
  if (present === undefined) return undefined
  if (present === base) return text
  const merged = mergedText(base, text, present, "stay")
  return merged.overlaps.length === 0 ? merged.text : undefined
}

/** When a job may write. */
export interface Leave {
  /** Returns once its marker has been quiet for long enough. */
  readonly quiet: Effect.Effect<unknown>
  /** Why it may not write now, if it may not. */
  readonly whyBarred: Effect.Effect<string | undefined>
}

export const makeGuards = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const paths = yield* Path.Path
  const changeSets = yield* ChangeSets
  const { realPathToBe } = yield* Files
  const ledgerFile = yield* LedgerFile
  const overwrites = yield* Overwrites
  const project = yield* Project
  const projectFiles = yield* ProjectFiles
  const shared = yield* SharedState
  const { root } = project
  const { objections, isFolder } = yield* makeBounds(root)
  const inPause = yield* makePauses

  const denying = <A>(work: Effect.Effect<A, Error>, path: string): Effect.Effect<A, Denied> =>
    Effect.mapError(work, (error) => (Schema.is(Denied)(error) ? error : new Denied({ path, reason: explain(error) })))

  /** The guard of one job. */
  return ({ quiet, whyBarred }: Leave, { record }: Recorder) => {
    /** Each file as the model believes it to be: as it first saw it, with the job's own edits since. */
    const believed = new Map<string, string | undefined>()
    const refused = new Set<string>()
    let edits: ReadonlyArray<FileEdit> = []

    const admit = Effect.fnUntraced(function* (path: string, access: Access) {
      const real = yield* realPathToBe(path)
      // A link may have the secret's name, and lead to a file that has not.
      const isLinkedSecret = isSecret(paths.basename(path)) && !(yield* isFolder(real))
      const reason = isLinkedSecret ? SECRET : (yield* objections([real], access)).get(real)
      if (!reason) return { real, file: pathFrom(paths, root, real) }
      refused.add(isInside(path, root) ? pathFrom(paths, root, path) : path)
      return yield* new Denied({ path, reason })
    })

    const read = Effect.fnUntraced(function* (path: string) {
      const { real, file } = yield* admit(path, "read")
      // Given a path that is missing, Pi's tools open another spelling of it, which has not been judged.
      if (!(yield* fs.exists(real))) return yield* new Denied({ path, reason: "there is no such file (ENOENT)" })
      if (!believed.has(file) && isInside(real, root)) believed.set(file, (yield* projectFiles.read(file)).text)
      return real
    })

    /** A file that the job may change now, as it is. */
    const open = Effect.fnUntraced(function* (path: string) {
      const { file } = yield* admit(path, "write")
      const { text, flaw } = yield* projectFiles.read(file)
      const problem = (yield* whyBarred) ?? flaw
      if (problem) return yield* new Denied({ path: file, reason: problem })
      yield* overwrites.see(file, text)
      return { file, text }
    })

    /** The journal has the writes before `make` does them. */
    const commit = Effect.fnUntraced(function* (writes: ReadonlyArray<FileEdit>, make: Effect.Effect<unknown, Error>) {
      const next = writes.reduce(withWrite, edits)
      yield* shared.noteEdits(root, writes)
      yield* record(next)
      yield* Effect.tapError(make, () => record(edits))
      edits = next
      for (const { file, before, after } of writes) {
        if (believed.get(file) === before) believed.set(file, after)
        overwrites.wrote(file, after)
        yield* projectFiles.track(file)
      }
    })

    const write = Effect.fn("markers.write")(function* (path: string, text: string, base: string | undefined) {
      const { file, text: before } = yield* open(path)
      const refuse = (reason: string): Denied => new Denied({ path: file, reason })
      const made = base === undefined ? rewritten(before, believed.get(file), text) : edited(before, base, text)
      if (made === undefined) return yield* refuse(believed.has(file) ? SAVED_MEANWHILE : "it exists, so read it first")
      const after = made.toWellFormed()
      const replace = Effect.filterOrFail(projectFiles.replace(file, before, after), Boolean, () =>
        refuse(SAVED_MEANWHILE),
      )
      yield* commit([{ file, before, after }], replace)
    })

    const move = Effect.fn("markers.move")(function* (path: string, to: string | undefined) {
      // The guard goes by real paths, and would take the file that a link leads to.
      if ((yield* fs.lstat(path)).type !== "File") return yield* new Denied({ path, reason: "it is no regular file" })
      const { file, text } = yield* open(path)
      const target = to === undefined ? undefined : yield* open(to)
      if (target?.text !== undefined) return yield* new Denied({ path: target.file, reason: "it exists" })
      if (!target && believed.has(file) && believed.get(file) !== text)
        return yield* new Denied({ path: file, reason: "the user saved it meanwhile" })
      const permissions = permissionsOf(yield* changeSets.read(root, file))
      const arrival = target ? [{ file: target.file, after: text, ...permissions }] : []
      const writes = [{ file, before: text, ...permissions }, ...arrival]
      const folder = yield* changeSets.open(root)
      yield* commit(writes, folder.land(asChangeSet(writes)))
    }, Effect.scoped)

    const whenQuiet = (work: Effect.Effect<void, Error>, path: string, to?: string): Effect.Effect<void, Denied> =>
      Effect.andThen(quiet, denying(inPause(path, ledgerFile.exclusive(Effect.uninterruptible(work)), to), path))

    /** Makes what `verify` has done to the job's files a part of the job. */
    const takeInVerify = Effect.gen(function* () {
      const earlier = edits
      for (const edit of new Map(earlier.map((one) => [one.file, one])).values()) {
        const { text, flaw } = yield* projectFiles.read(edit.file)
        if (text === undefined || flaw || edit.after === undefined || lostPart(edit, text, { text: "" })) continue
        const after = afterVerify(edit, text)
        if (after !== edit.after) edits = edits.map((one) => (one === edit ? { ...edit, after } : one))
      }
      if (edits !== earlier) yield* record(edits)
    }).pipe(ledgerFile.exclusive)

    const guard: FileGuard = {
      read: (path) => denying(read(path), path),
      hidden: (reals) =>
        denying(
          Effect.map(objections(reals, "read"), (found) => [...found.keys()]),
          "the search",
        ),
      write: (path, text, base) => whenQuiet(write(path, text, base), path),
      move: (path, to) => whenQuiet(move(path, to), path, to),
    }
    return {
      guard,
      edits: () => edits,
      takeInVerify,
      refused: () => [...refused],
      /** For a text that the prompt has quoted. */
      noteShown: (file: string, text: string) => void believed.set(file, text),
    }
  }
})
