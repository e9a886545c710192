// Which paths the `include` and `exclude` globs choose. Paths run from the project's root, with `/`.
import * as PathFilter from "effect/PathFilter"
import * as Result from "effect/Result"

export interface Selection {
  /** Why a file is not watched, if it is not. */
  readonly veto: (file: string) => string | undefined
  /** Whether a folder can hold a file that is. */
  readonly enters: (folder: string) => boolean
}

/** Workers may not touch these, whatever `exclude` says. */
export const isPrivate = (path: string): boolean => /(^|\/)\.(git|pi)(\/|$)/i.test(path)

/** What Vim, Emacs, nano, Kate, Helix, JetBrains' editors, VS Code's local history, `patch` and we leave beside a file. */
const EDITORS_COPY =
  /(^|\/)(#[^/]*#|\.#[^/]*|\.goutputstream-[^/]*|\.[^/]*\.sw[a-x]|\.history\/.*)$|(~|\.(bak|bck|orig|rej|tmp|swp|kate-swp|crswap|rouse-tmp|save(\.\d+)?)|___jb_\w+___)$/i
const SECRET =
  /(^|\/)(\.env[^/]*|[._]netrc|\.(npmrc|pypirc|pgpass|git-credentials)|id_(rsa|dsa|ecdsa|ed25519)[\w-]*|[^/]*\.(pem|key|ppk|p8|p12|pfx|jks|keystore))$/i
const EXAMPLE = /(^|\/)\.env[^/]*\b(example|sample|template|dist)\b[^/]*$/i

/** Whether a file's name says that it holds a secret. */
export const isSecret = (path: string): boolean => SECRET.test(path) && !EXAMPLE.test(path)

const KEY_HEADER = "-----BEGIN [A-Z ]*PRIVATE KEY"
/** A header that starts the file or a cloud's JSON field, or that the key itself follows. Docs may name a header alone. */
export const PRIVATE_KEY = new RegExp(
  String.raw`(^\s*|"private_key":\s*")${KEY_HEADER}|${KEY_HEADER}[^]{0,200}?[A-Za-z0-9+/]{60}`,
)

/** Besides common glob syntax, takes what llmiterate took: `\` as `/`, `{a, b}`, `**.ts`, and `[id]` as a name. */
const spellings = (glob: string): ReadonlyArray<string> => {
  const pattern = glob
    .trim()
    .replaceAll("\\", "/")
    .replace(/\{[^{}]*\}/g, (group) => group.replace(/\s*([{,}])\s*/g, "$1"))
    .replace(/(^|\/)\*\*(?=[^/*])/g, "$1**/*")
  return [...new Set([pattern, pattern.replace(/[[\]]/g, "\\$&")])]
}

const rulesOf = (glob: string): Array<PathFilter.IncludeRule> =>
  spellings(glob).map((pattern) => PathFilter.include(pattern, { dot: true, subtree: "inherit" }))

/** A text that is in every path that the glob matches. Nearly every path lacks it, and that is quick to see. */
const fixedPart = (glob: string): string =>
  glob
    .trim()
    .split(/[{[].*[}\]]|[*?/\\]/s)
    .reduce((longest, part) => (part !== "." && part.length > longest.length ? part : longest), "")

/** A folder, any depth below it, and perhaps the end of a name, as in `src/**\/*.ts`. */
const USUAL_GLOB = /^((?:[\w-]+\/)*)\*\*(?:\/\*([\w.-]*))?$/

/** Whether a file plainly matches a glob of the usual form. A matcher takes ten times as long to say so. */
const plainMatcher = (glob: string): ((file: string) => boolean) => {
  const [, start, end = ""] = USUAL_GLOB.exec(glob) ?? []
  return (file) => start !== undefined && file.startsWith(start) && file.endsWith(end)
}

/** What is wrong with a glob, if anything. The others here take only globs that pass. */
export const globProblem = (glob: string): string | undefined => {
  const [pattern = ""] = spellings(glob)
  const count = (char: string): number => pattern.split(char).length
  if (pattern === "") return "it is empty"
  if (pattern.startsWith("!")) return "a leading ! is not understood; use exclude"
  if (count("{") !== count("}") || count("[") !== count("]")) return "a bracket is not closed"
  const leaves = /^(~?\/|[a-z]:\/)/i.test(pattern) || Result.isFailure(Result.try(() => rulesOf(glob)))
  return leaves ? "it must be a path from the project's root, without .." : undefined
}

export const select = (globs: Record<"include" | "exclude", ReadonlyArray<string>>): Selection => {
  const rules = globs.include.flatMap(rulesOf)
  const included = PathFilter.select(rules)
  const vetoes = globs.exclude.map((glob) => ({
    glob,
    part: fixedPart(glob),
    filter: PathFilter.select(rulesOf(glob)),
  }))
  const matches = (filter: PathFilter.PathFilter, path: string, directory: boolean): boolean =>
    !PathFilter.excludes(filter, path, { directory })
  const excludedBy = (path: string, directory: boolean): string | undefined =>
    vetoes.find(({ part, filter }) => path.includes(part) && matches(filter, path, directory))?.glob

  const plainMatchers = globs.include.map(plainMatcher)
  const isIncluded = (file: string): boolean =>
    plainMatchers.some((isMatch) => isMatch(file)) || matches(included, file, false)

  // Below `src`, the glob `src/**/*.ts` can match in any folder, so no matcher need be asked.
  const openEnded = globs.include.flatMap((glob) => /^([\w/-]+\/|)\*\*\//.exec(glob)?.[1] ?? [])
  const canHoldMatch = (folder: string): boolean =>
    openEnded.some((start) => folder.startsWith(start)) ||
    rules.some(({ matcher }) => matcher.matchesBelow?.(folder) ?? true) ||
    matches(included, folder, true)

  return {
    veto: (file) => {
      if (!isIncluded(file)) return `no glob in include (${globs.include.join(", ")}) matches it`
      if (isPrivate(file)) return ".git and .pi are never watched"
      if (EDITORS_COPY.test(file)) return "it is an editor's backup, swap or recovery file"
      if (isSecret(file)) return "it may hold a secret"
      const glob = excludedBy(file, false)
      return glob && `the glob ${glob} in exclude matches it`
    },
    enters: (folder) => canHoldMatch(folder) && !isPrivate(folder) && excludedBy(folder, true) === undefined,
  }
}
