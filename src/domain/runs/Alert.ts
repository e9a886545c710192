// The events that go to the terminal, to `notifyCommand` and to other extensions. Their fields are a public format.
import { expandHome } from "../Peer.ts"
import type { Entry } from "../plan/Entry.ts"
import { brief, printable } from "../Text.ts"
import type { Brake } from "./Budget.ts"
import type { HistoryIndex } from "./HistoryIndex.ts"
import type { Ending, RunEnded } from "./HistoryRecord.ts"
import { endingName, type RunEnd, runName } from "./RunCard.ts"

const MAX_TEXT_LENGTH = 2000

export interface Alert {
  readonly type: "ended" | "paused" | "held" | "waiting" | "due"
  readonly title: string
  readonly text: string
  readonly index?: number | undefined
  readonly project?: string | undefined
  readonly ending?: Ending
  readonly needsYou?: boolean
  readonly files?: ReadonlyArray<string>
  readonly usd?: number
}

/** A script may well print these to a terminal, so they hold no escape sequence. */
export const asText = (alert: Alert): Alert => ({
  ...alert,
  title: printable(brief(alert.title, 200)),
  text: printable(alert.text.slice(0, MAX_TEXT_LENGTH).toWellFormed()),
  ...(alert.files && { files: alert.files.map(printable) }),
})

const hasFailed = ({ ending }: RunEnded): boolean => ending === "failed" || ending === "stopped"

/** Errors have ids, times and counts in them, which do not make one a new failure. */
const gistOf = ({ ending, detail = "" }: RunEnded): string => ending + detail.replace(/[\w-]*\d[\w-]*/g, "")

const isSameFailure = (end: RunEnded, { entries }: HistoryIndex): boolean => {
  const runs = "index" in end && hasFailed(end) ? (entries.get(end.index)?.runs ?? []) : []
  const before = runs.findLast((run) => run.end?.unseen && run.end.run !== end.run)?.end
  return before !== undefined && gistOf(before) === gistOf(end)
}

/** Nothing for a run that is no news, such as a quiet one, one that was only put off, or a marker that went well. */
export const endedAlert = ({ start, end, report }: RunEnd, history: HistoryIndex): Alert | undefined => {
  const isFineMarker = "marker" in end && !hasFailed(end) && !report.isAmiss
  if (!end.unseen || isFineMarker || isSameFailure(end, history)) return undefined
  return {
    type: "ended",
    title: `${runName(end)} ${report.status ?? endingName(end)}: ${end.title}`,
    text: report.text ?? end.detail ?? "",
    index: "index" in end ? end.index : undefined,
    project: end.project ?? start.worker,
    ending: end.ending,
    needsYou: end.needsYou ?? false,
    files: end.files ?? [],
    usd: end.usd ?? 0,
  }
}

export const heldAlert = ({ limit, reason }: Brake): Alert => ({
  type: "held",
  title: `Runs are held by ${limit}`,
  text: `Held: ${reason}.`,
})

/** `what` completes "#3 …". */
export const entryAlert = (type: Alert["type"], entry: Entry, home: string, what: string, text: string): Alert => ({
  type,
  title: `#${entry.index} ${what}: ${brief(entry.action, 60)}`,
  text,
  index: entry.index,
  project: entry.project && expandHome(entry.project, home),
})
