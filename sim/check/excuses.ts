// Where the promises end. Each excuse names one fault and one window of time, and docs/guarantees.md lists them.
import { only } from "../Trace.ts"
import { lineOf, type Request, type Story, type Turn } from "./Story.ts"

export const EXCUSES = {
  cutOff: "a save landed as the file was replaced, and that Pi was cut off before it put the save back",
  unrecorded: "a stale save undid a change that its Pi had been kept from writing to history",
  glimpsed: "an editor loaded a new entry in the instant before its Pi took that write back, and saved it",
  unreported: "the disk took the agent's write of a marker, and refused the note that said so",
  uncounted: "a Pi died before it recorded an answer, and the retry was skipped",
} as const

/** Whether a fault kept this Pi from writing history, from `from` until past `until`. */
const wasSilenced = ({ trace }: Story, pid: number, from: number, until: number): boolean => {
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

/** A typed line is tied to the number and the time that it was given, and so to its past, only through history. */
export const wasUntied = (story: Story, name: string): boolean =>
  story.revisions.some(({ pid, at, plan, before, isCutOff }) => {
    const [typed, stored] = [lineOf(before, name), lineOf(plan, name)]
    if (!typed || !stored) return false
    const isAdopted = typed.index !== stored.index || (Number.isNaN(typed.slotMs) && !Number.isNaN(stored.slotMs))
    return isAdopted && (isCutOff || (pid !== undefined && wasSilenced(story, pid, at, at)))
  })

/** Whether the turn's Pi went before history had its end. */
export const wasUncounted = ({ trace, exits }: Story, { pid, claim }: Turn): boolean =>
  exits.has(pid) &&
  !only(trace, "logged").some(
    (logged) =>
      logged.pid === pid &&
      logged.records.some(({ type, run }) => type === "ended" && run === claim?.line.fields["runner"]),
  )

/** The requested jobs that a save brought into the plan, and that their Pi then added as well, each with that save. */
export const glimpsed = ({ jobs, revisions }: Story): Array<{ name: string; at: number }> =>
  [...jobs.values()].flatMap(({ name, session }) => {
    const isTwice = revisions.some(({ plan }) => plan.entries.filter((line) => line.name === name).length > 1)
    const numbers = new Set(
      revisions.flatMap(({ plan, pid }) => (pid === undefined ? [] : (lineOf(plan, name)?.index ?? []))),
    )
    const save = revisions.find(({ plan, pid, at }) => {
      const index = pid === undefined ? lineOf(plan, name)?.index : undefined
      return index !== undefined && !revisions.some((one) => one.at < at && lineOf(one.plan, name)?.index === index)
    })
    return session !== undefined && (isTwice || numbers.size > 1) && save ? [{ name, at: save.at }] : []
  })
