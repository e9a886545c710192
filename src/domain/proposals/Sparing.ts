// Tells a job that undid the user's uncommitted work from one that moved or rewrote it.
import { gained } from "../Text.ts"

/** Its lines that say something, without what a formatter changes. */
export const gistLines = (text: string): Array<string> =>
  text
    .split("\n")
    .map((line) => line.replace(/[\s"'`;,]/g, ""))
    .filter((line) => /[\p{L}\p{N}]/u.test(line))

/** One file's lines in three states. */
interface Versions {
  readonly committed: ReadonlyArray<string>
  /** With the user's uncommitted work. */
  readonly work: ReadonlyArray<string>
  /** As the job left it. */
  readonly left: ReadonlyArray<string>
}

/** The user's uncommitted lines that the job's version lacks. */
export const lostLines = ({ committed, work, left }: Versions): Array<string> => {
  const addedByUser = gained(committed, work)
  const addedInCopy = gained(committed, left)
  return gained(addedInCopy, addedByUser)
}

export const hasLostAll = (versions: Versions): boolean =>
  lostLines(versions).length === gained(versions.committed, versions.work).length

/**
 * `restored` is the job's version with the user's work merged back in. That must only bring the file nearer to the
 * user's work. If the job has `added` most of those lines anywhere, it has moved them, and restoring would double them.
 */
export const onlyRestores = (
  { work, left, restored }: Versions & { readonly restored: ReadonlyArray<string> },
  added: ReadonlySet<string>,
): boolean => {
  const putBack = gained(left, restored)
  const takenOut = gained(restored, left)
  const onlyInWork = gained(left, work)
  const onlyInJob = gained(work, left)
  const isNearer = gained(onlyInWork, putBack).length === 0 && gained(onlyInJob, takenOut).length === 0
  const isMoved = putBack.filter((line) => added.has(line)).length > putBack.length / 2
  return isNearer && !isMoved
}
