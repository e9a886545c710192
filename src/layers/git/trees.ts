// Turns a folder's files into a git tree, and trees back into files.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Iterable from "effect/Iterable"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import { MAX_UNTRACKED, named, tooManyUntracked, withinLimits } from "../../domain/copies/Checkout.ts"
import { isInside } from "../../domain/Paths.ts"
import { gained } from "../../domain/Text.ts"
import { Environment } from "../../services/Environment.ts"
import { makeVersions, SIDE_BY_SIDE } from "../changes/versions.ts"
import { orMissing } from "../Files.ts"
import { fields } from "./program.ts"
import { asInput, type Store, Stores } from "./stores.ts"

const SUBMODULE = "160000"
/** A link in what `ls-files --stage -z` prints. */
const LINK_ENTRY = /(?<![^\0])120000 \w+ 0\t([^\0]+)/g
/** What a name that is not UTF-8 is read as. */
const GARBLED = "\ufffd"

/** How a folder differs from its index. Folders end in `/`. */
export interface Scan {
  readonly changed: ReadonlyArray<string>
  readonly gone: ReadonlyArray<string>
  readonly untracked: ReadonlyArray<string>
  readonly ignored: ReadonlyArray<string>
  /** Repositories inside it that are no submodules, and names that are not UTF-8. */
  readonly foreign: ReadonlyArray<string>
}

/** Reads the two letters that `git status` gives a path. Nothing for a file that is as the index has it. */
const kindOf = (inIndex: string, onDisk: string, path: string): keyof Scan | undefined => {
  if (onDisk === " ") return undefined
  if (onDisk === "!") return "ignored"
  if (path.includes(GARBLED)) return "foreign"
  // Among the states of a conflict, a `D` says nothing of the file on disk.
  const isConflict = inIndex === "U" || inIndex === "D"
  if (onDisk === "D" && !isConflict) return "gone"
  if (path.endsWith("/")) return "foreign"
  return onDisk === "?" ? "untracked" : "changed"
}

export const makeTrees = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { join } = yield* Path.Path
  const { agentDir } = yield* Environment
  const { git, one, scratchIn } = yield* Stores

  const { isFileIn } = yield* makeVersions

  const scan = Effect.fnUntraced(function* (store: Parameters<typeof git>[0]) {
    const flags = [
      "--porcelain",
      "-z",
      "--no-renames",
      "--untracked-files=all",
      "--ignored=matching",
      "--ignore-submodules=dirty",
    ]
    // Only an index of our own may be refreshed.
    const env = { GIT_OPTIONAL_LOCKS: store.gitDir === undefined ? "0" : "1" }
    const found: { [Kind in keyof Scan]: Array<string> } = {
      changed: [],
      gone: [],
      untracked: [],
      ignored: [],
      foreign: [],
    }
    const agentFolder = isInside(agentDir, store.root)
      ? `${agentDir.slice(store.root.length + 1).replaceAll("\\", "/")}/`
      : undefined
    for (const entry of fields(yield* git(store, ["status", ...flags], { env }))) {
      const path = entry.slice(3)
      const isInAgentFolder = agentFolder !== undefined && path.startsWith(agentFolder)
      const kind = isInAgentFolder ? undefined : kindOf(entry.charAt(0), entry.charAt(1), path)
      if (kind) found[kind].push(path)
    }
    return found satisfies Scan
  })

  /** The untracked files of the user's that a copy takes, and what to say of the rest. */
  const takenOf = Effect.fnUntraced(function* (root: string, { untracked, foreign }: Scan) {
    const strange = foreign.length > 0 ? [`These cannot be copied, and are left out: ${named(foreign)}.`] : []
    if (untracked.length > MAX_UNTRACKED)
      return { files: [], caveats: [tooManyUntracked(untracked.length), ...strange] }
    const sized = yield* Effect.forEach(
      untracked,
      (file) => Effect.map(orMissing(fs.lstat(join(root, file))), (info) => ({ file, size: Number(info?.size ?? 0) })),
      SIDE_BY_SIDE,
    )
    const { files, caveats } = withinLimits(sized)
    return { files, caveats: [...caveats, ...strange] }
  })

  /** Brings the index up to date for these files, and gives its tree. A folder or a link may stand where one has gone. */
  const treeWith = Effect.fnUntraced(function* (
    store: Store,
    present: ReadonlyArray<string>,
    gone: ReadonlyArray<string>,
  ) {
    const update = (flags: ReadonlyArray<string>, files: ReadonlyArray<string>) =>
      files.length > 0
        ? git(store, ["update-index", ...flags, "-z", "--stdin"], { input: asInput(files) })
        : Effect.void
    yield* update(["--force-remove"], gone)
    yield* update(["--add", "--remove", "--replace"], present)
    return yield* one(store, ["write-tree"])
  })

  const presentIn = (root: string, files: ReadonlyArray<string>): Effect.Effect<Array<string>, PlatformError> =>
    Effect.filter(files, (file) => isFileIn(root, file), SIDE_BY_SIDE)

  const treeWithFiles = (store: Store, files: ReadonlyArray<string>) =>
    Effect.flatMap(presentIn(store.root, files), (present) => treeWith(store, present, gained(present, files)))

  const treeOf = (store: Store, commit: string | undefined) =>
    commit === undefined ? one(store, ["mktree"]) : one(store, ["rev-parse", `${commit}^{tree}`])

  /** The paths that differ. A submodule is no file, so it is listed apart. */
  const differing = Effect.fnUntraced(function* (store: Store, from: string, to: string) {
    const out = from === to ? "" : yield* git(store, ["diff-tree", "-r", "-z", "--no-renames", from, to])
    const entries = [...Iterable.chunksOf(fields(out), 2)].map(([modes = "", path = ""]) => ({
      path,
      modes: modes.slice(1).split(" ", 2),
    }))
    const isFile = (mode: string): boolean => mode !== SUBMODULE && Number(mode) > 0
    return {
      files: entries.filter(({ modes }) => modes.some(isFile)).map(({ path }) => path),
      submodules: entries.filter(({ modes }) => modes.includes(SUBMODULE)).map(({ path }) => path),
    }
  })

  /** The submodules that an index names. */
  const submodulesIn = Effect.fnUntraced(function* (store: Parameters<typeof git>[0]) {
    if (!(yield* fs.exists(join(store.root, ".gitmodules")))) return []
    const entries = fields(yield* git(store, ["ls-files", "--stage", "-z"])).filter((entry) =>
      entry.startsWith(SUBMODULE),
    )
    return entries.map((entry) => ({ path: entry.slice(entry.indexOf("\t") + 1), commit: entry.split(" ")[1] ?? "" }))
  })

  const linksIn = (store: Store) =>
    Effect.map(git(store, ["ls-files", "--stage", "-z"]), (out) =>
      Array.from(out.matchAll(LINK_ENTRY), ([, path = ""]) => path),
    )

  /** Those of the files that the index has. */
  const indexed = Effect.fnUntraced(function* (store: Store, files: ReadonlyArray<string>) {
    const input = files.map((file) => `:0:${file}\0`).join("")
    const out = files.length > 0 ? yield* git(store, ["cat-file", "--batch-check=%(objecttype)", "-z"], { input }) : ""
    // The answer for a missing one repeats its name, which may hold a line end.
    let at = 0
    return files.filter((file) => {
      const isThere = out.startsWith("blob\n", at)
      at = out.indexOf("\n", isThere ? at : at + `:0:${file}`.length) + 1
      return isThere
    })
  })

  /** Writes those of the files that the tree has into a folder, as a checkout would. Gives the store that works there. */
  const writeOut = Effect.fnUntraced(function* (
    { gitDir }: Store,
    tree: string,
    files: ReadonlyArray<string>,
    root: string,
  ) {
    const store = { gitDir, root, index: join(yield* scratchIn(gitDir), "index") }
    yield* fs.makeDirectory(root, { recursive: true })
    yield* git(store, ["read-tree", tree])
    const present = yield* indexed(store, files)
    if (present.length > 0)
      yield* git(store, ["checkout-index", "--force", "-z", "--stdin"], { input: asInput(present) })
    return store
  })

  return {
    scan,
    takenOf,
    treeWith,
    presentIn,
    treeWithFiles,
    treeOf,
    differing,
    submodulesIn,
    linksIn,
    indexed,
    writeOut,
  }
})
