// The settings of a job's own git folder: the user's for that repository, without those that lead back to it.

export type GitSetting = readonly [key: string, value: string]

/** They describe the user's git folder and work tree, or start something that would outlast the job. */
const NOT_COPIED =
  /^(core\.(bare|worktree|repositoryformatversion|fsmonitor|sparsecheckout.*|splitindex|untrackedcache)|extensions\.(?!objectformat|partialclone).*|include\..*|includeif\..*|index\..*|lfs\.storage|maintenance\..*)$/

const OWN: ReadonlyArray<GitSetting> = [
  ["core.repositoryformatversion", "1"],
  ["core.bare", "false"],
  ["core.fsmonitor", "false"],
  // A push is known by the line that it leaves in a remote branch's log.
  ["core.logallrefupdates", "true"],
  ["gc.auto", "0"],
  ["maintenance.auto", "false"],
]

/** Git quotes this address when it fails to push there. */
const NO_PUSH = "/pushing is refused, since this copy holds the user's uncommitted work/"

/** Reads `git config --list -z`. A key with no value is a switch that is on. */
export const parseSettings = (records: ReadonlyArray<string>): Array<GitSetting> =>
  records.map((text) => {
    const at = text.indexOf("\n")
    return at < 0 ? [text, "true"] : [text.slice(0, at), text.slice(at + 1)]
  })

export const settingOf = (settings: ReadonlyArray<GitSetting>, name: string): string | undefined =>
  settings.findLast(([key]) => key === name)?.[1]

/** `local` gives a remote's path, or the folder of hooks, as it must be in the copy. */
export const forCopy = (
  settings: ReadonlyArray<GitSetting>,
  local: { readonly remote: (path: string) => string; readonly hooks: (path: string) => string },
): Array<GitSetting> => [
  ...settings
    .filter(([key]) => !NOT_COPIED.test(key))
    .map(([key, value]): GitSetting => {
      if (key === "core.hookspath") return [key, local.hooks(value)]
      const isRelativeRemote = /^remote\..*\.(push)?url$/.test(key) && /^\.\.?[\\/]/.test(value)
      return [key, isRelativeRemote ? local.remote(value) : value]
    }),
  ...OWN,
]

/**
 * Sends every push to an address that does not exist. A hook would not do, since a project may replace all hooks.
 * A remote's `pushurl` outranks the general rule, so each remote is given one.
 */
export const withoutPushing = (settings: ReadonlyArray<GitSetting>): Array<GitSetting> => [
  ...settings.filter(([key]) => !/\.(pushurl|pushinsteadof)$/.test(key)),
  ...settings.flatMap(([key]): Array<GitSetting> =>
    /^remote\..*\.url$/.test(key) ? [[key.replace(/url$/, "pushurl"), NO_PUSH]] : [],
  ),
  [`url.${NO_PUSH}.pushinsteadof`, ""],
]

const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`

export const configText = (settings: ReadonlyArray<GitSetting>): string =>
  settings
    .map(([key, value]) => {
      const first = key.indexOf(".")
      const last = key.lastIndexOf(".")
      const subsection = first < last ? ` ${quoted(key.slice(first + 1, last))}` : ""
      return `[${key.slice(0, first)}${subsection}]\n\t${key.slice(last + 1)} = ${quoted(value)}\n`
    })
    .join("")
