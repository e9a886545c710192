// Decides what a marker's worker may read and write, and makes its writes, so that each can be undone.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import type { FileEdit } from "../../domain/markers/Edits.ts"
import { inStyleOf, withWrite } from "../../domain/markers/Job.ts"
import { isPrivate, isSecret, PRIVATE_KEY } from "../../domain/markers/Selection.ts"
import { isInside } from "../../domain/Peer.ts"
import { explain } from "../../domain/Text.ts"
import { Files } from "../../services/Files.ts"
import { Git } from "../../services/Git.ts"
import { Denied, type FileGuard } from "../../services/Worker.ts"
import { orMissing, pathFrom } from "../Files.ts"
import { foldersAbove } from "../Git.ts"
import type { Recorder } from "./journal.ts"
import type { Project } from "./project.ts"

const SAVED_MEANWHILE = "the user saved it meanwhile. Read it again, and change it with the edit tool"
const DEPENDENCIES = /^(?<parent>(?:[^/]+\/)*?)(?<name>node_modules|vendor|site-packages)(?:\/|$)/
const SECRET = "it may hold a secret"
/** So much of a file is searched for a private key. */
const SEARCHED_BYTES = 1_000_000

type Access = "read" | "write"

export const makeGuards = Effect.fnUntraced(function* (project: Project) {
  const fs = yield* FileSystem.FileSystem
  const paths = yield* Path.Path
  const { containing, realPathToBe } = yield* Files
  const git = yield* Git
  const { root } = project

  /** Asks the project's repository, and each that is nested in it, since that has rules of its own. */
  const ignoredByAny = Effect.fnUntraced(function* (files: ReadonlyArray<string>) {
    const ignored = new Set(yield* git.ignored(root, files))
    for (const folder of new Set(files.flatMap(foldersAbove))) {
      // This fails where the "folder" is really a file, which holds no repository.
      if (!(yield* Effect.orElseSucceed(fs.exists(paths.join(root, folder, ".git")), () => false))) continue
      const inside = files
        .filter((file) => file.startsWith(folder) && file !== folder)
        .map((file) => file.slice(folder.length))
      for (const file of yield* git.ignored(paths.join(root, folder), inside)) ignored.add(folder + file)
    }
    return ignored
  })

  /** The files that git ignores, which may hold secrets. Installed dependencies are ignored too, but may be read. */
  const ignoredAmong = Effect.fnUntraced(function* (files: ReadonlyArray<string>, access: Access) {
    const dependencyOf = (file: string) => (access === "read" ? DEPENDENCIES.exec(file)?.groups : undefined)
    const folders = files.flatMap((file) => {
      const { parent, name } = dependencyOf(file) ?? {}
      return name === undefined ? [] : [`${parent}${name}/`, ...(parent ? [parent] : [])]
    })
    const ignored = yield* ignoredByAny([...new Set([...files, ...folders])])
    // A `vendor` inside an ignored folder is part of that private folder. `site-packages` always lies in an ignored one.
    const isInstalled = (file: string): boolean => {
      const { parent = "", name } = dependencyOf(file) ?? {}
      return (
        name !== undefined && ignored.has(`${parent}${name}/`) && (name === "site-packages" || !ignored.has(parent))
      )
    }
    return new Set(files.filter((file) => ignored.has(file) && !isInstalled(file)))
  })

  const isFolder = (real: string): Effect.Effect<boolean, PlatformError> =>
    Effect.map(orMissing(fs.stat(real)), (info) => info?.type === "Directory")

  /** It reads the file itself, since a worker can also read those that are skipped for markers. */
  const keyObjection = Effect.fnUntraced(
    function* (real: string) {
      if ((yield* orMissing(fs.stat(real)))?.type !== "File") return undefined
      const text = yield* Stream.mkString(Stream.decodeText(fs.stream(real, { bytesToRead: SEARCHED_BYTES })))
      return PRIVATE_KEY.test(text) ? SECRET : undefined
    },
    Effect.catch((error) => Effect.succeed(`it cannot be read (${explain(error)})`)),
  )

  /** Why each of some real paths is out of bounds, for those that are. */
  const objections = Effect.fnUntraced(function* (reals: ReadonlyArray<string>, access: Access) {
    const found = new Map<string, string>()
    /** The real path of each file whose name gives no reason. */
    const rest = new Map<string, string>()
    for (const real of reals) {
      const file = pathFrom(paths, root, real)
      if (!isInside(real, root)) found.set(real, "it is outside the project")
      else if (isPrivate(file)) found.set(real, ".git and .pi are off limits")
      else if (isSecret(file) && !(yield* isFolder(real))) found.set(real, SECRET)
      else if (access === "write" && /(^|\/)\.gitignore$/i.test(file))
        found.set(real, "it decides what a worker may read")
      else if (file !== "") rest.set(file, real)
    }
    const ignored = yield* ignoredAmong([...rest.keys()], access)
    const mayHoldKey = new Set(yield* containing(root, [...rest.keys()], PRIVATE_KEY))
    for (const [file, real] of rest) {
      const reason = ignored.has(file) ? "git ignores it" : mayHoldKey.has(file) && (yield* keyObjection(real))
      if (reason) found.set(real, reason)
    }
    return found
  })

  const denying = <A>(work: Effect.Effect<A, Error>, path: string): Effect.Effect<A, Denied> =>
    Effect.mapError(work, (error) => (Schema.is(Denied)(error) ? error : new Denied({ path, reason: explain(error) })))

  /** The guard of one job. `whyBarred` says why the job may not write now, if it may not. */
  return (whyBarred: Effect.Effect<string | undefined>, writeJournal: Recorder) => {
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
      if (!believed.has(file)) believed.set(file, (yield* project.read(file)).text)
      return real
    })

    const write = Effect.fn("markers.write")(
      function* (path: string, text: string, base: string | undefined) {
        const { real, file } = yield* admit(path, "write")
        const refuse = (reason: string): Denied => new Denied({ path: file, reason })
        const { text: before, flaw } = yield* project.read(file)
        const problem = (yield* whyBarred) ?? flaw
        if (problem) return yield* refuse(problem)
        // An edit touches only what it quotes. A whole file comes from the model's memory, which lacks any later save.
        if (before !== (base ?? believed.get(file)))
          return yield* refuse(believed.has(file) ? SAVED_MEANWHILE : "it exists, so read it first")
        const after = (before === undefined || base !== undefined ? text : inStyleOf(before, text)).toWellFormed()
        const next = withWrite(edits, { file, before, after })
        yield* project.shared.noteWritten(real, Effect.succeed({ before: before ?? "", after }))
        yield* writeJournal(next)
        yield* project.replace(file, before, after).pipe(
          Effect.filterOrFail(
            (isReplaced) => isReplaced,
            () => refuse(SAVED_MEANWHILE),
          ),
          Effect.tapError(() => writeJournal(edits)),
        )
        edits = next
        if (believed.get(file) === before) believed.set(file, after)
        yield* project.track(file)
      },
      Effect.uninterruptible,
      project.exclusive,
    )

    const guard: FileGuard = {
      read: (path) => denying(read(path), path),
      hidden: (reals) =>
        denying(
          Effect.map(objections(reals, "read"), (found) => [...found.keys()]),
          "the search",
        ),
      write: (path, text, base) => denying(write(path, text, base), path),
    }
    return {
      guard,
      edits: () => edits,
      refused: () => [...refused],
      /** For a text that the prompt has quoted. */
      noteShown: (file: string, text: string) => void believed.set(file, text),
    }
  }
})
