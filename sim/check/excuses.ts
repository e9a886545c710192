// Where the promises end. Each excuse names one fault and one window of time, and docs/guarantees.md lists them.
import { only } from "../Trace.ts"
import type { Story, Turn } from "./Story.ts"

export const EXCUSES = {
  cutOff: "a save landed as the file was replaced, and that Pi was cut off before it put the save back",
  unreported: "the disk took the agent's write of a marker, and refused the note that said so",
  uncounted: "a Pi died before it recorded an answer, and the retry was skipped",
} as const

/** Whether the turn's Pi went before history had its end. */
export const wasUncounted = ({ trace, exits }: Story, { pid, claim }: Turn): boolean =>
  exits.has(pid) &&
  !only(trace, "logged").some(
    (logged) =>
      logged.pid === pid &&
      logged.records.some(({ type, run }) => type === "ended" && run === claim?.line.fields["runner"]),
  )
