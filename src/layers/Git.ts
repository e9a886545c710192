// Asks the real git, and never lets it write or run anything.
import * as NodeChildProcessSpawner from "@effect/platform-node/NodeChildProcessSpawner"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Layer from "effect/Layer"
import * as Path from "effect/Path"
import * as ChildProcess from "effect/process/ChildProcess"
import type { ChildProcessSpawner } from "effect/process/ChildProcessSpawner"
import * as Stream from "effect/Stream"
import { brief } from "../domain/View.ts"
import { Git, GitError } from "../services/Git.ts"
import { capture } from "./capture.ts"
import { explain, modifiedMs, orMissing } from "./files.ts"
import { foldersAbove, ignoredByFiles } from "./gitignore.ts"

const TIMEOUT = "30 seconds"
const UNDER_WAY = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"]
/** An older lock was left by a crash, or waits for a commit message. */
const FRESH_MS = 10_000

/** Gives `undefined` where there is no repository, or no git. Exit code 1 is git's "none". */
const git = Effect.fnUntraced(
  function* (cwd: string, args: ReadonlyArray<string>, input: string = "") {
    const child = yield* orMissing(
      ChildProcess.make("git", ["-c", "core.fsmonitor=false", ...args], {
        cwd,
        env: { LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0" },
        extendEnv: true,
        stdin: input ? Stream.encodeText(Stream.make(input)) : "ignore",
      }),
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
    return said.includes("not a git repository") ? undefined : yield* new GitError({ message: brief(said, 200) })
  },
  Effect.scoped,
  Effect.timeoutOrElse({ duration: TIMEOUT, orElse: () => new GitError({ message: `no answer in ${TIMEOUT}` }) }),
  Effect.mapError((error) => new GitError({ message: `git failed: ${explain(error)}` })),
)

const fields = (out: string | undefined): Array<string> => out?.split("\0").filter(Boolean) ?? []

const ignored = Effect.fn("Git.ignored")(function* (root: string, paths: ReadonlyArray<string>) {
  if (paths.length === 0) return new Set<string>()
  // With the index, git takes seconds on a large tree and dies at a submodule. `./` keeps a leading `:` from being magic.
  const asked = new Map(paths.map((path) => [`./${path.replace(/\/$/, "")}`, path]))
  const out = yield* git(root, ["check-ignore", "--no-index", "--stdin", "-z"], [...asked.keys()].join("\0"))
  if (out === undefined) return yield* ignoredByFiles(root, paths)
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
  const info = yield* orMissing((yield* FileSystem.FileSystem).stat(path))
  return info !== undefined && Math.abs((yield* Clock.currentTimeMillis) - modifiedMs(info)) < FRESH_MS
})

const provenance = Effect.fn("Git.provenance")(
  function* (path: string) {
    const fs = yield* FileSystem.FileSystem
    const { basename, dirname, join } = yield* Path.Path
    const folder = dirname(path)
    const gitDir = (yield* git(folder, ["rev-parse", "--absolute-git-dir"]))?.trimEnd()
    if (gitDir === undefined) return { versions: [], merging: false }
    // A checkout writes files first, and says what they are when it lets go of the index.
    while (yield* isFresh(join(gitDir, "index.lock"))) yield* Effect.sleep("100 millis")
    const version = Effect.fnUntraced(function* (object: string) {
      const out = yield* git(folder, ["cat-file", "--batch"], `${object}\n`)
      const header = /^\w+ blob \d+\n/.exec(out ?? "")
      return header ? [header.input.slice(header[0].length)] : []
    })
    // `stash pop` and `restore --source` write only the working file, but git has had that very text.
    const hash = (yield* fs.exists(path)) && (yield* git(folder, ["hash-object", "--no-filters", "--", basename(path)]))
    const objects = [`HEAD:./${basename(path)}`, `:0:./${basename(path)}`, ...(hash ? [hash.trim()] : [])]
    const versions = yield* Effect.forEach(objects, version, { concurrency: "unbounded" })
    const names = yield* fs.readDirectory(gitDir)
    return { versions: versions.flat(), merging: UNDER_WAY.some((name) => names.includes(name)) }
  },
  Effect.mapError((error) => new GitError({ message: explain(error) })),
)

export const GitLive = Layer.effect(
  Git,
  Effect.gen(function* () {
    const provide = yield* capture<ChildProcessSpawner | FileSystem.FileSystem | Path.Path>()
    return Git.of({
      ignored: (root, paths) => provide(ignored(root, paths)),
      provenance: (path) => provide(provenance(path)),
    })
  }),
).pipe(Layer.provide(NodeChildProcessSpawner.layer))
