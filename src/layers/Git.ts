// Asks the real git, and never lets it write or run anything. Outside a repository, it applies `.gitignore` files itself.
import * as NodeChildProcessSpawner from "@effect/platform-node/NodeChildProcessSpawner"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as IgnoreFile from "effect/IgnoreFile"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as PathFilter from "effect/PathFilter"
import * as ChildProcess from "effect/process/ChildProcess"
import { ChildProcessSpawner } from "effect/process/ChildProcessSpawner"
import * as Stream from "effect/Stream"
import { brief } from "../domain/Text.ts"
import { Git, GitError } from "../services/Git.ts"
import { modifiedMs, orMissing } from "./Files.ts"

const TIMEOUT = "30 seconds"
const UNDER_WAY = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"]
/** An index lock older than this is not a checkout's: a crash left it, or it waits for a commit message. */
const FRESH_MS = 10_000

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

const fields = (out: string | undefined): Array<string> => out?.split("\0").filter(Boolean) ?? []

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const paths = yield* Path.Path
  const { basename, dirname, join } = paths
  const spawner = yield* ChildProcessSpawner
  const byFiles = ignoredByFiles(fs, paths)

  /** Gives `undefined` where there is no repository, or no git. Exit code 1 is git's "none". */
  const git = Effect.fnUntraced(
    function* (cwd: string, args: ReadonlyArray<string>, input: string = "") {
      const child = yield* orMissing(
        spawner.spawn(
          ChildProcess.make("git", ["-c", "core.fsmonitor=false", ...args], {
            cwd,
            env: { LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0" },
            extendEnv: true,
            stdin: input ? Stream.encodeText(Stream.make(input)) : "ignore",
          }),
        ),
      )
      if (child === undefined) return undefined
      const [out, said, code] = yield* Effect.all(
        [
          Stream.mkString(Stream.decodeText(child.stdout)),
          Stream.mkString(Stream.decodeText(child.stderr)),
          child.exitCode,
        ],
        { concurrency: "unbounded" },
      )
      if (code <= 1) return out
      return said.includes("not a git repository") ? undefined : yield* Effect.fail(brief(said, 200))
    },
    Effect.scoped,
    Effect.timeoutOrElse({ duration: TIMEOUT, orElse: () => Effect.fail(`no answer in ${TIMEOUT}`) }),
    (run, folder) => Effect.mapError(run, (cause) => new GitError({ folder, cause })),
  )

  const ignored = Effect.fn("Git.ignored")(function* (root: string, paths: ReadonlyArray<string>) {
    if (paths.length === 0) return new Set<string>()
    // Without `--no-index`, git takes seconds on a large tree and fails at a submodule. `./` makes a leading `:` plain text.
    const asked = new Map(paths.map((path) => [`./${path.replace(/\/$/, "")}`, path]))
    const out = yield* git(root, ["check-ignore", "--no-index", "--stdin", "-z"], [...asked.keys()].join("\0"))
    if (out === undefined) return yield* byFiles(root, paths)
    if (out === "") return new Set<string>()
    const tracked = fields(yield* git(root, ["ls-files", "--cached", "--ignored", "--exclude-standard", "-z"]))
    const kept = new Set(tracked.flatMap((file) => [file, ...foldersAbove(file)]))
    return new Set(
      fields(out)
        .flatMap((path) => asked.get(path) ?? [])
        .filter((path) => !kept.has(path)),
    )
  })

  const isFresh = Effect.fnUntraced(function* (path: string) {
    const info = yield* orMissing(fs.stat(path))
    return info !== undefined && Math.abs((yield* Clock.currentTimeMillis) - modifiedMs(info)) < FRESH_MS
  })

  const provenance = Effect.fn("Git.provenance")(
    function* (path: string) {
      const folder = dirname(path)
      const gitDir = (yield* git(folder, ["rev-parse", "--absolute-git-dir"]))?.trimEnd()
      if (gitDir === undefined) return { versions: [], merging: false }
      // A checkout writes the files before the index, so wait until it has let go of the index.
      while (yield* isFresh(join(gitDir, "index.lock"))) yield* Effect.sleep("100 millis")
      const version = Effect.fnUntraced(function* (object: string) {
        const out = yield* git(folder, ["cat-file", "--batch"], `${object}\n`)
        const header = /^\w+ blob \d+\n/.exec(out ?? "")
        return header ? [header.input.slice(header[0].length)] : []
      })
      // `stash pop` and `restore --source` write only the working file, but git has had that very text.
      const hash =
        (yield* fs.exists(path)) && (yield* git(folder, ["hash-object", "--no-filters", "--", basename(path)]))
      const objects = [`HEAD:./${basename(path)}`, `:0:./${basename(path)}`, ...(hash ? [hash.trim()] : [])]
      const versions = yield* Effect.forEach(objects, version, { concurrency: "unbounded" })
      const names = yield* fs.readDirectory(gitDir)
      return { versions: versions.flat(), merging: UNDER_WAY.some((name) => names.includes(name)) }
    },
    (run, path) => Effect.catchTag(run, "PlatformError", (cause) => new GitError({ folder: dirname(path), cause })),
  )

  return Git.of({ ignored, ignoredByFiles: byFiles, provenance })
})

export const GitLive = Layer.effect(Git, make).pipe(Layer.provide(NodeChildProcessSpawner.layer))
