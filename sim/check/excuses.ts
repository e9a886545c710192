// Where the promises end. Each takes two faults at once, and docs/testing.md lists them.
import { only } from "../Trace.ts"
import type { Request, Story } from "./Story.ts"

export const CUT_OFF = "a save landed as the file was replaced, and that Pi was cut off before it put the save back"
export const UNRECORDED = "a stale save undid a change that its Pi had been kept from writing to history"
export const UNREPORTED = "a Pi was cut off between the agent's write and its report of it"
export const FROZEN = "the clock was set back while a Pi was frozen in the act of sending"

/** Whether a fault kept this Pi from writing history, from `from` until past `until`. */
export const wasSilenced = ({ trace }: Story, pid: number, from: number, until: number): boolean => {
  const end = only(trace, "logged").find((logged) => logged.pid === pid && logged.at > from)?.at ?? Infinity
  const isHindered = trace.slice(0, end).some((event) => {
    // Another Pi that is frozen may hold history's lock.
    if (event.type === "frozen")
      return !trace.slice(event.at, from).some((one) => one.type === "thawed" && one.pid === event.pid)
    return event.at > from && (event.type === "fault" || event.type === "killed") && event.pid === pid
  })
  return end > until && isHindered
}

export const wasUnrecorded = (story: Story, { pid, at, reply }: Request, until: number): boolean => {
  const write = story.revisions.findLast((one) => one.pid === pid && one.at > at && one.at < (reply?.at ?? Infinity))
  return write !== undefined && wasSilenced(story, pid, write.at, until)
}
