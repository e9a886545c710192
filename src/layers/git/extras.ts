// The files that come along into a copy though git does not hold them: Pi's own, hooks, and what `.worktreeinclude` lists.
import * as Effect from "effect/Effect"
import * as FileSystem from "effect/FileSystem"
import * as Option from "effect/Option"
import * as Path from "effect/Path"
import type { PlatformError } from "effect/PlatformError"
import * as Schema from "effect/Schema"
import { settingOf } from "../../domain/copies/GitConfig.ts"
import { isInside } from "../../domain/Paths.ts"
import { Environment } from "../../services/Environment.ts"
import type { Repository, Site } from "../../services/Repositories.ts"
import { SIDE_BY_SIDE } from "../changes/versions.ts"
import { modifiedMs, orMissing, pathFrom, readDecoded } from "../Files.ts"
import { foldersAbove } from "../Git.ts"
import { fields } from "./program.ts"
import { type Lent, Stores } from "./stores.ts"

const CONTEXT_FILES = ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"]
const INCLUDE_FILE = ".worktreeinclude"
const MAX_MISSING = 200
const Copied = Schema.fromJsonString(Schema.Array(Schema.String))

const isReadByPi = (path: string): boolean =>
  /(^|\/)\.(pi|agents)\//.test(path) || CONTEXT_FILES.includes(path.slice(path.lastIndexOf("/") + 1))

/** A line of an ignore file that matches just this path. */
const patternFor = (path: string): string => `/${path.replace(/[\\*?[ !#]/g, "\\$&").replaceAll("\n", "?")}`

export const makeExtras = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const paths = yield* Path.Path
  const { dirname, isAbsolute, join, resolve } = paths
  const { agentDir } = yield* Environment
  const { git, copyWithTime, put } = yield* Stores

  const filesBelow = Effect.fnUntraced(function* (
    root: string,
    path: string,
  ): Effect.fn.Return<Array<string>, PlatformError> {
    if (!path.endsWith("/")) return [path]
    if (resolve(root, path) === agentDir) return []
    const entries = (yield* orMissing(fs.readDirectoryEntries(join(root, path)))) ?? []
    const below = yield* Effect.forEach(entries, ({ name, type }) =>
      filesBelow(root, path + name + (type === "Directory" ? "/" : "")),
    )
    return below.flat()
  })

  /** Only a link that stays within the copy is kept as one. Any other would lead back, so what it leads to is copied. */
  const bringOne = Effect.fnUntraced(function* (
    from: string,
    to: string,
    fromRoot: string,
  ): Effect.fn.Return<void, PlatformError> {
    const isLink = (yield* orMissing(fs.lstat(from)))?.type === "SymbolicLink"
    const target = isLink ? yield* fs.readLink(from) : undefined
    const staysLink = target !== undefined && !isAbsolute(target) && isInside(resolve(dirname(from), target), fromRoot)
    const source = yield* orMissing(fs.stat(from))
    const present = yield* orMissing(fs.lstat(to))
    const isSame =
      source && present && source.size === present.size && Math.abs(modifiedMs(source) - modifiedMs(present)) <= 1
    if (isSame && present.type === "File") return
    if (present) yield* fs.remove(to, { recursive: true, force: true })
    yield* fs.makeDirectory(dirname(to), { recursive: true })
    if (staysLink) yield* fs.symlink(target, to)
    else if (source?.type === "File") yield* copyWithTime(from, to)
    else if (source?.type === "Directory" && !isInside(fromRoot, yield* fs.realPath(from)))
      yield* fs.copy(yield* fs.realPath(from), to)
  })

  /** Pi also reads a context file in each folder above a project, and the copy has other folders above it. */
  const bringOuterContext = Effect.fnUntraced(function* ({ repository, root }: Site) {
    const texts: Array<string> = []
    for (
      let folder = dirname(repository.root);
      !isInside(root, folder) && folder !== dirname(folder);
      folder = dirname(folder)
    ) {
      const found = yield* Effect.findFirst(CONTEXT_FILES, (name) => fs.exists(join(folder, name)))
      if (Option.isSome(found)) texts.unshift(yield* fs.readFileString(join(folder, found.value)))
    }
    const path = join(dirname(root), "AGENTS.md")
    yield* texts.length > 0 ? put(path, texts.join("\n\n")) : fs.remove(path, { force: true })
  })

  /** The ignored files that `.worktreeinclude` lists, each with the ignored file or folder that holds it. */
  const listed = Effect.fnUntraced(function* ({ root }: Repository, ignored: ReadonlySet<string>) {
    if (!(yield* fs.exists(join(root, INCLUDE_FILE)))) return []
    const matching = fields(
      yield* git({ root }, ["ls-files", "--others", "--ignored", "-z", `--exclude-from=${INCLUDE_FILE}`]),
    )
    return matching.flatMap((path) => {
      const entry = [...foldersAbove(path), path].find((one) => ignored.has(one))
      return entry === undefined ? [] : [{ path, entry }]
    })
  })

  /** `left` are the user's untracked files that the copy's tree lacks. Gives the lines that make git ignore what it brought. */
  const bring = Effect.fnUntraced(function* (
    site: Site,
    { settings }: Lent,
    ignored: ReadonlyArray<string>,
    left: ReadonlyArray<string>,
  ) {
    const { repository, root, state } = site
    const hooksPath = settingOf(settings, "core.hookspath")
    const hooks = hooksPath === undefined ? undefined : `${pathFrom(paths, root, resolve(root, hooksPath))}/`
    const isHook = (path: string): boolean => hooks !== undefined && path.startsWith(hooks)
    const always = [...ignored.filter((path) => isReadByPi(path) || isHook(path)), ...left.filter(isReadByPi)]
    const wanted = [...always.map((path) => ({ path, entry: path })), ...(yield* listed(repository, new Set(ignored)))]
    const below = yield* Effect.forEach(wanted, ({ path }) => filesBelow(repository.root, path))
    const files = new Set(below.flat())

    // What was brought for an earlier job, and is not wanted now, is removed.
    const record = join(state, "copied.json")
    const before = (yield* readDecoded(fs, Copied, record)) ?? []
    for (const file of before.filter((one) => !files.has(one)))
      yield* fs.remove(join(root, file), { recursive: true, force: true })
    yield* put(record, JSON.stringify([...files]))
    yield* Effect.forEach(
      files,
      (file) => bringOne(join(repository.root, file), join(root, file), repository.root),
      SIDE_BY_SIDE,
    )
    yield* bringOuterContext(site)
    return [...new Set(wanted.map(({ entry }) => patternFor(entry)))]
  })

  /** What git ignores in the checkout and the copy lacks, from the top down. Folders come first, since a build needs those. */
  const missing = ({ root }: Site, ignored: ReadonlyArray<string>): Effect.Effect<Array<string>, PlatformError> => {
    const depth = (path: string): number => foldersAbove(path).length + (path.endsWith("/") ? 0 : 0.5)
    const nearest = ignored.toSorted((a, b) => depth(a) - depth(b)).slice(0, MAX_MISSING)
    return Effect.filter(
      nearest,
      (path) => Effect.map(fs.exists(join(root, path)), (isThere) => !isThere),
      SIDE_BY_SIDE,
    )
  }

  const bringHooks = Effect.fnUntraced(function* ({ commonDir }: Repository, gitDir: string) {
    const names = (yield* orMissing(fs.readDirectory(join(commonDir, "hooks")))) ?? []
    for (const name of names.filter((one) => !one.endsWith(".sample")))
      yield* bringOne(join(commonDir, "hooks", name), join(gitDir, "hooks", name), join(commonDir, "hooks"))
  })

  return { bring, missing, bringHooks }
})
