// Asks the real git, which may neither write nor fetch. Outside a repository, it applies `.gitignore` files itself.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as IgnoreFile from "effect/IgnoreFile"
import * as Iterable from "effect/Iterable"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import * as PathFilter from "effect/PathFilter"
import { UNDER_WAY } from "../domain/copies/Checkout.ts"
import { brief } from "../domain/Text.ts"
import { Git, GitError } from "../services/Git.ts"
import { bornMs, modifiedMs, orMissing } from "./Files.ts"
import { fields, makeGitProgram, OFFLINE, TOGETHER } from "./git/program.ts"
import { timeLimit } from "./internal/timeLimit.ts"

const TIMEOUT = "30 seconds"
/** An index lock older than this is not a checkout's: a crash left it, or it waits for a commit message. */
const FRESH_MS = 10_000
const NO_GIT = "it is not on the PATH, or `git --version` fails"
const SUBMODULE = " 160000 "

/** `a/b/c` gives `a/` and `a/b/`. */
export const foldersAbove = (path: string): Array<string> =>
  Array.from(path.matchAll(/\/(?=.)/gs), ({ index }) => path.slice(0, index + 1))

export const ignoredByFiles = (
  { readFileString }: FileSystem.FileSystem,
  { join }: Path.Path,
): Git["Service"]["ignored"] =>
  Effect.fnUntraced(
    function* (root: string, paths: ReadonlyArray<string>) {
      const rules = new Map<string, ReadonlyArray<PathFilter.Rule>>()
      const ignored = new Set<string>()
      for (const path of paths) {
        const folders = ["", ...foldersAbove(path)]
        for (const folder of folders.filter((one) => !rules.has(one))) {
          const source = yield* orMissing(readFileString(join(root, folder, ".gitignore")))
          rules.set(folder, source ? IgnoreFile.gitignore(source, { scope: folder.slice(0, -1) }).rules : [])
        }
        const filter = PathFilter.make(folders.flatMap((folder) => rules.get(folder) ?? []))
        if (PathFilter.excludes(filter, path, { directory: path.endsWith("/") })) ignored.add(path)
      }
      return ignored
    },
    (read, folder) => Effect.mapError(read, (cause) => new GitError({ folder, cause })),
  )

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const paths = yield* Path.Path
  const { basename, dirname, join } = paths
  const { program, isInRepository, run } = yield* makeGitProgram
  const byFiles = ignoredByFiles(fs, paths)

  /** Gives `undefined` where there is no repository, or no git that works. Exit code 1 is git's "none". */
  const gitIfAny = Effect.fnUntraced(
    function* (cwd: string, args: ReadonlyArray<string>, input: string = "") {
      const result = yield* run(cwd, args, { input, env: OFFLINE })
      if (!result) return undefined
      const { out, said, code } = result
      if (code <= 1) return out
      return said.includes("not a git repository") ? undefined : yield* Effect.fail(brief(said, 200))
    },
    timeLimit(TIMEOUT, () => Effect.fail(`no answer in ${TIMEOUT}`)),
    (asking, folder) => Effect.mapError(asking, (cause) => new GitError({ folder, cause })),
  )

  /** Fails in a repository whose git does not work, since another git may still bring markers there. */
  const git = Effect.fnUntraced(
    function* (cwd: string, args: ReadonlyArray<string>, input?: string) {
      const out = yield* gitIfAny(cwd, args, input)
      const isBroken = out === undefined && !(yield* program) && (yield* isInRepository(cwd))
      return isBroken ? yield* new GitError({ folder: cwd, cause: NO_GIT }) : out
    },
    (asking, folder) => Effect.catchTag(asking, "PlatformError", (cause) => new GitError({ folder, cause })),
  )

  const ignored = Effect.fn("Git.ignored")(function* (root: string, paths: ReadonlyArray<string>) {
    if (paths.length === 0) return new Set<string>()
    // Without `--no-index`, git takes seconds on a large tree and fails at a submodule. `./` makes a leading `:` plain text.
    const asked = paths.map((path) => `./${path.endsWith("/") ? path.slice(0, -1) : path}`)
    const out = yield* gitIfAny(root, ["check-ignore", "--no-index", "--stdin", "-z"], asked.join("\0"))
    if (out === undefined) return yield* byFiles(root, paths)
    if (out === "") return new Set<string>()
    const matched = new Set(fields(out))
    const indexed = fields(yield* git(root, ["ls-files", "--cached", "--ignored", "--exclude-standard", "-z"]))
    const kept = new Set(indexed.flatMap((file) => [file, ...foldersAbove(file)]))
    return new Set(paths.filter((path, at) => matched.has(asked[at] ?? "") && !kept.has(path)))
  })

  const head = Effect.fnUntraced(function* (folder: string) {
    return (yield* git(folder, ["rev-parse", "--quiet", "--verify", "HEAD"]))?.trim() || undefined
  })

  const changed = Effect.fn("Git.changed")(function* (folder: string, commit: string) {
    // Unlike `status`, this compares only sizes and times, and so reads no file.
    const edited = yield* git(folder, ["diff-index", "--relative", "--raw", "--no-renames", "-z", commit, "--"])
    if (edited === undefined) return [""]
    // A folder with no tracked file comes as one path, which for the folder that is asked about is `./`.
    const others = yield* git(folder, ["ls-files", "--others", "--directory", "--exclude-standard", "-z"])
    const untracked = fields(others).map((path) => (path === "./" ? "" : path))
    const named = Array.from(Iterable.chunksOf(fields(edited), 2), ([modes = "", path = ""]) =>
      modes.includes(SUBMODULE) ? `${path}/` : path,
    )
    return [...named, ...untracked]
  })

  const trackedLines = Effect.fn("Git.trackedLines")(function* (root: string, lines: ReadonlyArray<string>) {
    const args = ["grep", "--cached", "--fixed-strings", "--only-matching", "--no-color", "-Ihf", "-"]
    const out = lines.length > 0 ? yield* git(root, args, lines.join("\n")) : undefined
    return new Set(lines.filter((line) => out?.includes(line)))
  })

  const isFresh = Effect.fnUntraced(function* (path: string) {
    const info = yield* orMissing(fs.stat(path))
    return info !== undefined && Math.abs((yield* Clock.currentTimeMillis) - modifiedMs(info)) < FRESH_MS
  })

  /**
   * Whether git had this object by the time that the file was written. `jj status` and `stash create` store a file
   * afterwards, as a loose object. Storing one again changes its time, but not its birth.
   */
  const wasStoredBefore = Effect.fnUntraced(function* (id: string, path: string) {
    const folder = dirname(path)
    const place = yield* git(folder, ["rev-parse", "--git-path", `objects/${id.slice(0, 2)}/${id.slice(2)}`])
    const loose = place && (yield* orMissing(fs.stat(paths.resolve(folder, place.trimEnd()))))
    const file = yield* orMissing(fs.stat(path))
    // `tar` and `cp -p` give a new file an old time.
    return !loose || !file || bornMs(loose) <= Math.max(modifiedMs(file), bornMs(file))
  })

  const provenance = Effect.fn("Git.provenance")(
    function* (path: string, baseCommit: string | undefined) {
      const folder = dirname(path)
      const name = basename(path)
      const gitDir = (yield* git(folder, ["rev-parse", "--absolute-git-dir"]))?.trimEnd()
      if (gitDir === undefined) return { base: undefined, versions: [], merging: false }
      // A checkout writes the files before the index, so wait until it has let go of the index.
      while (yield* isFresh(join(gitDir, "index.lock"))) yield* Effect.sleep("100 millis")

      // `stash pop` and `restore --source` write only the working file, but git has had that very text. It may have
      // stored it with other line ends or through a filter, or as it is from before there was one.
      const text = yield* orMissing(fs.readFileString(path))
      const hashOf = (flag: string) => git(folder, ["hash-object", flag, "--", name])
      const hashes = text ? yield* Effect.forEach(["--no-filters", `--path=${name}`], hashOf, TOGETHER) : []

      const start = baseCommit ?? "HEAD"
      const trees = [start, "HEAD", ":0"]
      const objects = [...trees.map((tree) => `${tree}:./${name}`), start, ...hashes.map((hash) => hash?.trim())]
      const out = yield* git(folder, ["cat-file", "--batch-check=%(objectname)"], `${objects.join("\n")}\n`)
      const ids = (out ?? "").split("\n").map((line) => (/^[0-9a-f]+$/.test(line) ? line : undefined))
      const [atStart, committed, staged, startId, ...stored] = ids
      // By id, so that a version which several trees share is read once.
      const texts = new Map<string | undefined, string | undefined>()
      for (const [at, tree] of trees.entries()) {
        if (ids[at] && !texts.has(ids[at]))
          texts.set(ids[at], yield* git(folder, ["cat-file", "--filters", `${tree}:./${name}`]))
      }
      const storedIds = new Set(stored.filter((id) => id !== undefined))
      const older = yield* Effect.findFirst(storedIds, (id) => wasStoredBefore(id, path))
      const versions = [texts.get(committed), texts.get(staged), Option.isSome(older) ? text : undefined]
      const names = yield* fs.readDirectory(gitDir)
      return {
        // A repository inside the project does not have the project's commit.
        base: texts.get(startId ? atStart : committed),
        versions: versions.filter((version) => version !== undefined),
        merging: UNDER_WAY.some((one) => names.includes(one)),
      }
    },
    (asking, path) =>
      Effect.catchTag(asking, "PlatformError", (cause) => new GitError({ folder: dirname(path), cause })),
  )

  return Git.of({ ignored, ignoredByFiles: byFiles, head, changed, trackedLines, provenance })
})

export const GitLive = Layer.effect(Git, make)
