// Where a checkout stands, and which of its untracked files a copy takes.
import { firstFew } from "../Text.ts"

const MEGABYTE = 1024 * 1024
const MAX_FILE_BYTES = 10 * MEGABYTE
const MAX_TOTAL_BYTES = 200 * MEGABYTE
export const MAX_UNTRACKED = 5000

/** The files in a git folder that show a merge, or the like, to be under way. */
export const UNDER_WAY = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"]

export interface Head {
  /** During a rebase, the branch that is being rebased. None on a detached HEAD. */
  readonly branch: string | undefined
  /** A merge, a rebase, a cherry-pick or a revert is under way. */
  readonly isMerging: boolean
}

export const named = (paths: ReadonlyArray<string>): string => firstFew(paths, 5).join(", ")

export const tooManyUntracked = (count: number): string =>
  `All ${count} untracked files are left out of the copy, since the limit is ${MAX_UNTRACKED} files and 200 MB.`

export const withinLimits = (
  untracked: ReadonlyArray<{ readonly file: string; readonly size: number }>,
): { readonly files: ReadonlyArray<string>; readonly caveats: ReadonlyArray<string> } => {
  const small = untracked.filter(({ size }) => size <= MAX_FILE_BYTES)
  const large = untracked.filter(({ size }) => size > MAX_FILE_BYTES)
  if (small.reduce((sum, { size }) => sum + size, 0) > MAX_TOTAL_BYTES)
    return { files: [], caveats: [tooManyUntracked(untracked.length)] }
  const names = named(large.map(({ file }) => file))
  return {
    files: small.map(({ file }) => file),
    caveats: names ? [`Untracked files over 10 MB are left out of the copy: ${names}.`] : [],
  }
}
