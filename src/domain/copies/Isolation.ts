// Keeps a worker in a copy from being led back into the user's checkout, by a variable or by a path.
import * as Record from "effect/Record"
import { escape } from "effect/RegExp"
import { isInside } from "../Paths.ts"
import type { Variables } from "../setup/Variables.ts"

export interface Copy {
  /** The top of the user's checkout, and of its copy. */
  readonly checkout: string
  readonly root: string
}

/** The ways in which a shell spells the folder. */
const spellings = (folder: string, home: string): Array<string> => {
  const below = isInside(folder, home) ? folder.slice(home.length) : undefined
  const fromHome = below === undefined ? [] : ["~", "$HOME", "${HOME}", '"$HOME"'].map((start) => start + below)
  return [folder, ...fromHome].flatMap((one) => [one, one.replaceAll("\\", "/"), one.replaceAll(" ", "\\ ")])
}

/** Matches the folder as a whole path, or as the start of one. */
const pathPattern = (folder: string, home: string): RegExp =>
  new RegExp(`(?<![\\w.-])(?:${spellings(folder, home).map(escape).join("|")})(?![\\w@+-]|\\.\\w)`, "g")

/** The text with each path in the checkout turned into the same path in the copy. The copy may lie in the checkout. */
export const movedToCopy = (text: string, { checkout, root }: Copy, home: string): string =>
  text
    .split(root)
    .map((part) => part.replace(pathPattern(checkout, home), () => root))
    .join(root)

/** Each of these would make git use another repository than the one that it is in. */
export const GIT_PLACES = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"]

/** Every process that a job starts in a copy has this, with the copy's path. */
export const COPY_VARIABLE = "PI_ROUSE_COPY"

/**
 * Unsets each variable that names the checkout. A list of paths, such as `PATH`, loses only those entries.
 * An active virtualenv is dropped too, even one outside the checkout, since it may import the checkout's code.
 */
export const variablesForCopy = (
  variables: Variables,
  checkout: string,
  home: string,
  delimiter: string,
): Variables => {
  const virtualEnv = variables["VIRTUAL_ENV"]
  const folders = virtualEnv ? [checkout, virtualEnv] : [checkout]
  const patterns = folders.map((folder) => pathPattern(folder, home))
  const leadsBack = (text: string): boolean => patterns.some((pattern) => text.search(pattern) >= 0)
  return Record.map(variables, (value = "", name) => {
    if (GIT_PLACES.includes(name)) return undefined
    if (!leadsBack(value)) return value
    const entries = /(PATH|_DIRS)$/i.test(name) ? value.split(delimiter) : []
    return entries.filter((entry) => !leadsBack(entry)).join(delimiter) || undefined
  })
}
