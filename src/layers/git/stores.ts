// Git folders of our own. Each borrows the user's objects and settings, so it is small, and nothing in it reaches theirs.
import { devNull } from "node:os"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import { type Head, UNDER_WAY } from "../../domain/copies/Checkout.ts"
import { configText, forCopy, type GitSetting, parseSettings } from "../../domain/copies/GitConfig.ts"
import { GIT_PLACES } from "../../domain/copies/Isolation.ts"
import { isInside } from "../../domain/Paths.ts"
import { withStderr } from "../../domain/Stderr.ts"
import { gained } from "../../domain/Text.ts"
import { type Repository, RepositoryError } from "../../services/Repositories.ts"
import { modifiedMs, orMissing } from "../Files.ts"
import { fields, type GitCall, makeGitProgram, TOGETHER } from "./program.ts"

/** A git folder, with the files and the index that a command in it works on. */
export interface Store {
  readonly gitDir: string
  readonly root: string
  readonly index?: string | undefined
}

/** What a git folder of ours is given of the user's. */
export interface Lent {
  readonly repository: Repository
  readonly settings: ReadonlyArray<GitSetting>
  /** By full name. */
  readonly refs: ReadonlyMap<string, string>
  /** The refs that only point at another, such as a remote's default branch. */
  readonly pointers: ReadonlyMap<string, string>
  /** What is checked out. None before the first commit. */
  readonly commit: string | undefined
}

const ENV = {
  ...Object.fromEntries(GIT_PLACES.map((name) => [name, undefined])),
  GIT_TERMINAL_PROMPT: "0",
  GIT_LITERAL_PATHSPECS: "1",
}
/** Our own use of git runs no hook, and leaves submodules to us. */
const PLAINLY = ["-c", `core.hooksPath=${devNull}`, "-c", "submodule.recurse=false", "-c", "core.safecrlf=false"]
const LENT_FILES = ["shallow", "info/exclude", "info/attributes"]
const SAID_CHARS = 400

export const lines = (out: string): Array<string> => out.split("\n").filter(Boolean)
export const asInput = (paths: ReadonlyArray<string>): string => paths.map((path) => `${path}\0`).join("")

const make = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const { dirname, isAbsolute, join, relative, resolve } = yield* Path.Path
  const { program, run } = yield* makeGitProgram

  /** Without a `gitDir`, git finds the repository of `root` by itself. */
  const attempt = Effect.fnUntraced(function* (
    { gitDir, root, index }: Partial<Store> & Pick<Store, "root">,
    args: ReadonlyArray<string>,
    call: GitCall = {},
  ) {
    const places = gitDir === undefined ? {} : { GIT_DIR: gitDir, GIT_WORK_TREE: root, GIT_INDEX_FILE: index }
    const result = yield* run(root, [...PLAINLY, ...args], { ...call, env: { ...ENV, ...places, ...call.env } })
    return result ?? (yield* new RepositoryError({ cause: `git is not on the PATH, or ${root} has gone` }))
  })
  type Call = Parameters<typeof attempt>

  const git = Effect.fnUntraced(function* (...call: Call) {
    const { code, out, said } = yield* attempt(...call)
    if (code === 0) return out
    const [, [command]] = call
    return yield* new RepositoryError({ cause: withStderr(`git ${command} failed`, said, SAID_CHARS) })
  })
  /** For a command that prints one name or id. */
  const one = (...call: Call) => Effect.map(git(...call), (out) => out.trim())
  const succeeds = (...call: Call) => Effect.map(attempt(...call), ({ code }) => code === 0)

  const commitAt = (store: Call[0], name: string) =>
    Effect.map(
      attempt(store, ["rev-parse", "--quiet", "--verify", `${name}^{commit}`]),
      ({ out }) => out.trim() || undefined,
    )

  const refsOf = Effect.fnUntraced(function* (store: Call[0]) {
    const kinds = ["refs/heads", "refs/remotes", "refs/tags", "refs/stash"]
    const out = yield* git(store, ["for-each-ref", "--format=%(refname) %(objectname) %(symref)", ...kinds])
    const refs = new Map<string, string>()
    const pointers = new Map<string, string>()
    for (const line of lines(out)) {
      const [name = "", id = "", target] = line.split(" ")
      if (target) pointers.set(name, target)
      else refs.set(name, id)
    }
    return { refs, pointers }
  })

  /** The settings that git has in this repository and not elsewhere: its own, and those of an `includeIf` for its path. */
  const settingsOf = Effect.fnUntraced(function* ({ root }: Repository) {
    const list = (store: Call[0]) => Effect.map(git(store, ["config", "--list", "-z"]), fields)
    const [everywhere, here] = yield* Effect.all([list({ root, gitDir: devNull }), list({ root })], TOGETHER)
    return parseSettings(gained(everywhere, here))
  })

  /** `root` is where the files will be. */
  const borrow = Effect.fnUntraced(function* (repository: Repository, root: string) {
    const user = { root: repository.root }
    const [own, { refs, pointers }, commit] = yield* Effect.all(
      [settingsOf(repository), refsOf(user), commitAt(user, "HEAD")],
      TOGETHER,
    )
    refs.delete("refs/stash")
    const isInFiles = (path: string): boolean =>
      isAbsolute(path) && isInside(path, repository.root) && !isInside(path, repository.commonDir)
    const settings = forCopy(own, {
      remote: (path) => resolve(repository.root, path),
      hooks: (path) => (isInFiles(path) ? join(root, relative(repository.root, path)) : path),
    })
    return { repository, settings, refs, pointers, commit } satisfies Lent
  })

  const put = Effect.fnUntraced(function* (path: string, text: string) {
    yield* fs.makeDirectory(dirname(path), { recursive: true, mode: 0o700 })
    yield* fs.writeFileString(path, text)
  })

  /** Lets a git folder read the objects of these others. */
  const lend = (gitDir: string, lenders: ReadonlyArray<string>): Effect.Effect<void, PlatformError> =>
    put(join(gitDir, "objects", "info", "alternates"), lenders.map((folder) => `${join(folder, "objects")}\n`).join(""))

  /** Without `lent` it stands alone. `alsoFrom` is another of our git folders, whose objects it can read too. */
  const create = Effect.fnUntraced(function* (gitDir: string, lent: Lent | undefined, alsoFrom?: string) {
    yield* fs.remove(gitDir, { recursive: true, force: true })
    yield* fs.makeDirectory(join(gitDir, "refs"), { recursive: true, mode: 0o700 })
    const lenders = [lent?.repository.commonDir, alsoFrom].filter((folder) => folder !== undefined)
    yield* lend(gitDir, lenders)
    const files = new Map([
      ["HEAD", `${lent?.commit ?? "ref: refs/heads/none"}\n`],
      ["config", configText(lent?.settings ?? [])],
      ["packed-refs", Array.from(lent?.refs ?? [], ([name, id]) => `${id} ${name}\n`).join("")],
      ...Array.from(lent?.pointers ?? [], ([name, target]) => [name, `ref: ${target}\n`] as const),
    ])
    if (lent) {
      for (const name of LENT_FILES) {
        const text = yield* orMissing(fs.readFileString(join(lent.repository.commonDir, name)))
        if (text !== undefined) files.set(name, text)
      }
    }
    yield* Effect.forEach(files, ([name, text]) => put(join(gitDir, name), text), TOGETHER)
  })

  /** An index must keep its time: git reads again every file that is not older than the index. */
  const copyWithTime = Effect.fnUntraced(function* (from: string, to: string) {
    const time = new Date(modifiedMs(yield* fs.stat(from)))
    yield* fs.copyFile(from, to)
    yield* fs.utimes(to, time, time)
  })

  /** Gives the store a copy of the user's index, and so the knowledge of which of their files are unchanged. */
  const borrowIndex = Effect.fnUntraced(function* ({ gitDir }: Repository, store: Store) {
    const names = (yield* fs.readDirectory(gitDir)).filter(
      (name) => name === "index" || name.startsWith("sharedindex."),
    )
    for (const name of names) yield* copyWithTime(join(gitDir, name), join(store.gitDir, name))
  })

  /** An empty folder that goes with the scope. */
  const scratchIn = Effect.fnUntraced(function* (folder: string) {
    yield* fs.makeDirectory(folder, { recursive: true, mode: 0o700 })
    return yield* fs.makeTempDirectoryScoped({ directory: folder, prefix: "scratch-" })
  })

  const locate = Effect.fnUntraced(function* (folder: string) {
    const flags = ["--show-toplevel", "--absolute-git-dir", "--git-common-dir"]
    const { code, out, said } = yield* attempt({ root: folder }, ["rev-parse", ...flags])
    if (code !== 0 && /not a git repository|must be run in a work tree/.test(said)) return undefined
    if (code !== 0) return yield* new RepositoryError({ cause: withStderr("git rev-parse failed", said, SAID_CHARS) })
    const [root = "", gitDir = "", commonDir = ""] = yield* Effect.forEach(lines(out), (path) =>
      fs.realPath(resolve(folder, path)),
    )
    return { root, gitDir, commonDir } satisfies Repository
  })

  const headOf = Effect.fnUntraced(function* ({
    gitDir,
  }: Repository): Effect.fn.Return<Head, PlatformError | RepositoryError> {
    const names = yield* fs.readDirectory(gitDir)
    const rebase = names.find((name) => name === "rebase-merge" || name === "rebase-apply")
    const rebased = rebase && (yield* orMissing(fs.readFileString(join(gitDir, rebase, "head-name"))))
    // With reftable, the file HEAD says nothing.
    const current = names.includes("reftable")
      ? Effect.map(attempt({ root: gitDir, gitDir }, ["symbolic-ref", "--quiet", "HEAD"]), ({ out }) => out)
      : fs.readFileString(join(gitDir, "HEAD"))
    const branch = /refs\/heads\/(.+)/.exec(rebased || (yield* current))?.[1]
    return { branch, isMerging: UNDER_WAY.some((name) => names.includes(name)) }
  })

  return {
    program,
    attempt,
    git,
    one,
    succeeds,
    commitAt,
    refsOf,
    borrow,
    put,
    lend,
    create,
    copyWithTime,
    borrowIndex,
    scratchIn,
    locate,
    headOf,
  }
})

export class Stores extends Context.Service<Stores>()("pi-rouse/layers/git/Stores", { make }) {}
