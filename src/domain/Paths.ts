// Paths as text: what lies in a folder, and `~` for the home folder.

/** A folder, and the project that it is in. */
export interface Place {
  /** By real path. */
  readonly folder: string
  readonly project: string | undefined
}

const SEPARATOR = /[\\/]/

/** Whether `path` is `folder` or lies below it. Both are real paths. */
export const isInside = (path: string, folder: string): boolean =>
  path.startsWith(folder) &&
  (path.length === folder.length || SEPARATOR.test(folder.slice(-1) + path.charAt(folder.length)))

export const shortenHome = (path: string, home: string): string =>
  home.length > 1 && isInside(path, home) ? `~${path.slice(home.length)}` : path

export const expandHome = (path: string, home: string): string => (isInside(path, "~") ? home + path.slice(1) : path)
