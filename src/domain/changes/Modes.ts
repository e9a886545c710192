// The permissions of a file that a change puts in place.
import type { ChangeSet, Identity } from "./ChangeSet.ts"
import { renames } from "./DiffLines.ts"

const OWNER = 0o700

/** As `chmod` would set it: whoever may read the file may run it, and its owner in any case. */
export const withExecutable = (mode: number, isExecutable: boolean): number =>
  isExecutable ? mode | 0o100 | ((mode & 0o444) >> 2) : mode & ~0o111

/** A file that is made anew is open to nobody to whom it was closed. The umask still applies. */
export const modeOfNew = ({ kind, mode = 0o777 }: Identity): number =>
  (kind === "executable" ? 0o777 : 0o666) & (mode | OWNER)

/** Closes each renamed file to those who are shut out under its old name, which git does not know. */
export const withModesOfOldNames = (steps: ChangeSet): ChangeSet => {
  const oldNames = renames(steps)
  const modes = new Map(steps.map(({ file, before }) => [file, before?.mode]))
  return steps.map((step) => {
    const oldName = oldNames.get(step.file)
    const oldMode = oldName === undefined ? undefined : modes.get(oldName)
    if (!step.after || oldMode === undefined) return step
    // The change itself may have closed it further, or made it executable.
    const mode = (step.after.mode ?? 0o777) & withExecutable(oldMode, step.after.kind === "executable")
    return { ...step, after: { ...step.after, mode } }
  })
}
