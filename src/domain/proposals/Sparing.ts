// Tells a job that undid the user's uncommitted work from one that moved or rewrote it.
import { gained } from "../Text.ts"

const wordLines = (text: string): Array<string> => text.split(/\r?\n/).filter((line) => /\w/.test(line))

/**
 * Whether going from what the job `left` to `restored` only brings the file nearer to the user's `work`. If the job
 * moved their lines, putting them back would double them.
 */
export const onlyRestores = (texts: {
  readonly left: string
  readonly restored: string
  readonly work: string
}): boolean => {
  const [left, restored, work] = [wordLines(texts.left), wordLines(texts.restored), wordLines(texts.work)]
  const addsOnlyLost = gained(gained(left, work), gained(left, restored)).length === 0
  const dropsOnlyRevived = gained(gained(work, left), gained(restored, left)).length === 0
  return addsOnlyLost && dropsOnlyRevived
}
