// Which versions of a file count. No system call replaces a file only if it is unchanged, so a Pi can displace a save
// that lands at the last moment. It must then put that save back, and its own version is as if it had never been.
import { type EventOf, only, type Trace } from "../Trace.ts"

export type Version = EventOf<"version"> & {
  /** This displaced a save, and its Pi was killed or its disk failed before it could put that back. */
  readonly isCutOff?: boolean
}

export const lasting = (trace: Trace, path: string): Array<Version> => {
  const all = only(trace, "version").filter((version) => version.path === path)
  const saves = new Set(["", ...only(trace, "saved").map(({ text }) => text)])
  const isPutBack = ({ isAgain, text, at }: Version): boolean =>
    isAgain && (saves.has(text) || all.some((earlier) => earlier.at < at && earlier.text === text))

  return all.flatMap((version, place): Array<Version> => {
    const { pid, at } = version
    // A save in place goes on in the file that it opened, even if a Pi has moved that aside.
    const save = all[place + 1]?.isBlind
      ? only(trace, "saved").findLast((one) => one.path === path && one.at < at)
      : undefined
    if (pid === undefined) return [{ ...version, text: save?.text ?? version.text }]
    if (isPutBack(version)) return [{ ...version, pid: undefined }]
    const next = all.slice(place + 1).find((later) => later.pid !== undefined)
    if (next?.pid === pid && isPutBack(next)) return []
    if (!version.isBlind) return [version]
    const goesOnAt = only(trace, "locked").find((locked) => locked.pid === pid && locked.at > at)?.at
    const isCutOff = trace
      .slice(at, Math.min(goesOnAt ?? Infinity, next?.at ?? Infinity))
      .some(
        (event) =>
          (event.type === "killed" || (event.type === "fault" && event.method === "swap")) && event.pid === pid,
      )
    return [isCutOff ? { ...version, pid: undefined, isCutOff } : version]
  })
}
