// Finds git, and runs it.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as ChildProcess from "effect/process/ChildProcess"
import { ChildProcessSpawner } from "effect/process/ChildProcessSpawner"
import * as Stream from "effect/Stream"
import type { Variables } from "../../domain/setup/Variables.ts"
import { orMissing } from "../Files.ts"

export const TOGETHER = { concurrency: "unbounded" } as const

/** A worker can write files that look like a bare repository, and its `config` could name a filter for git to run. */
const NO_PROGRAMS = ["-c", "core.fsmonitor=false", "-c", "safe.bareRepository=explicit"]

/** A partial clone fetches any object that it is asked for and lacks, and so does LFS. Old gits heed only the second. */
export const OFFLINE = { GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "none", GIT_LFS_SKIP_SMUDGE: "1" }

/** The parts of an output that git has ended with NUL. */
export const fields = (out: string | undefined): Array<string> => out?.split("\0").filter(Boolean) ?? []

/** Where git may be. Given a bare name, Windows would look in the project first, and so would a `.` in `PATH`. */
export const gitCandidates = (paths: Path.Path, searchPath = ""): Array<string> => {
  const [delimiter, name] = paths.sep === "\\" ? [";", "git.exe"] : [":", "git"]
  return searchPath
    .split(delimiter)
    .map((folder) => folder.replace(/^"(.*)"$/, "$1"))
    .filter((folder) => paths.isAbsolute(folder))
    .map((folder) => paths.join(folder, name))
}

export interface GitCall {
  readonly input?: string | undefined
  readonly env?: Readonly<Record<string, string | undefined>> | undefined
}

/** The job's environment, where that is not this Pi's. Git needs it for a repository's filters and for fetching. */
export const GitVariables = Context.Reference<Variables | undefined>("pi-rouse/layers/GitVariables", {
  defaultValue: () => undefined,
})

export const makeGitProgram = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const paths = yield* Path.Path
  const spawner = yield* ChildProcessSpawner

  const isProgram = (path: string): Effect.Effect<boolean> =>
    Effect.match(fs.stat(path), { onSuccess: ({ type }) => type === "File", onFailure: () => false })
  /** A stub in git's place, as macOS has without its developer tools, exits 1, which is also git's "none". */
  const search = Effect.gen(function* () {
    const path = Option.getOrUndefined(yield* Effect.findFirst(gitCandidates(paths, process.env.PATH), isProgram))
    if (path === undefined) return Option.none()
    const said = yield* spawner.string(ChildProcess.make(path, ["--version"]))
    const version = /^git version (\S+)/.exec(said)?.[1]
    return version === undefined ? Option.none() : Option.some({ path, version })
  })
  /** `undefined` until git has been searched for. */
  let found: Option.Option<{ readonly path: string; readonly version: string }> | undefined
  const program = Effect.gen(function* () {
    found ??= yield* search
    return Option.getOrUndefined(found)
  })

  /** Tells without git, by a `.git` in the folder or above it. */
  const isInRepository = Effect.fnUntraced(function* (folder: string): Effect.fn.Return<boolean, PlatformError> {
    if (yield* fs.exists(paths.join(folder, ".git"))) return true
    const parent = paths.dirname(folder)
    return parent !== folder && (yield* isInRepository(parent))
  })

  /** Gives `undefined` where there is no git that works, or no such folder. */
  const run = Effect.fnUntraced(function* (cwd: string, args: ReadonlyArray<string>, { input, env }: GitCall = {}) {
    // Only a repository is worth another search: on macOS, each run of the stub asks the user to install the tools.
    if (found && Option.isNone(found) && (yield* isInRepository(cwd))) found = undefined
    const git = yield* program
    if (!git) return undefined
    const variables = yield* GitVariables
    const command = ChildProcess.make(git.path, [...NO_PROGRAMS, ...args], {
      cwd,
      env: { ...variables, LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0", GIT_FLUSH: "0", ...env },
      extendEnv: variables === undefined,
      stdin: input ? Stream.encodeText(Stream.make(input)) : "ignore",
    })
    const child = yield* orMissing(spawner.spawn(command))
    if (!child) return undefined
    const textOf = (bytes: Stream.Stream<Uint8Array, PlatformError>) => Stream.mkString(Stream.decodeText(bytes))
    return yield* Effect.all({ out: textOf(child.stdout), said: textOf(child.stderr), code: child.exitCode }, TOGETHER)
  }, Effect.scoped)

  return { program, isInRepository, run }
})
