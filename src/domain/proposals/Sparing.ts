// Tells a job that undid the user's uncommitted work from one that moved or rewrote it.
import { gained } from "../Text.ts"

/** Its lines that say something, without what a formatter changes. */
export const gistLines = (text: string): Array<string> =>
  text
    .split("\n")
    .map((line) => line.replace(/[\s"'`;,]/g, ""))
    .filter((line) => /[\p{L}\p{N}]/u.test(line))

/** One file's lines: as committed, with the user's `work`, as the job `left` it, and with that work `restored` in it. */
export type Versions = Readonly<Record<"committed" | "work" | "left" | "restored", ReadonlyArray<string>>>

/** The user's uncommitted lines that the job's version lacks. */
export const lostLines = ({ committed, work, left }: Omit<Versions, "restored">): Array<string> =>
  gained(gained(committed, left), gained(committed, work))

export const hasLostAll = (versions: Omit<Versions, "restored">): boolean =>
  lostLines(versions).length === gained(versions.committed, versions.work).length

/** Whether restoring only brings the file nearer to the user's work. If the job has `added` those lines anywhere, it would double them. */
export const onlyRestores = ({ work, left, restored }: Versions, added: ReadonlySet<string>): boolean => {
  const back = gained(left, restored)
  const addsOnlyLost = gained(gained(left, work), back).length === 0
  const dropsOnlyRevived = gained(gained(work, left), gained(restored, left)).length === 0
  const isMoved = back.filter((line) => added.has(line)).length > back.length / 2
  return addsOnlyLost && dropsOnlyRevived && !isMoved
}
