// The events that go to the terminal, to `notifyCommand` and to other extensions. Their fields are a public format.
import { expandHome } from "../Peer.ts"
import type { Entry } from "../plan/Entry.ts"
import { brief, printable } from "../Text.ts"
import { HOUR_MS } from "../Time.ts"
import type { Brake } from "./Budget.ts"
import type { HistoryIndex } from "./HistoryIndex.ts"
import { didNothing, type Ending, type RunEnded } from "./HistoryRecord.ts"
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

/** The same failure as the run before, or in the last hour; or the same call for the user as in the last hour, still unseen. */
const isOldNews = (end: RunEnded, { entries, unseen }: HistoryIndex): boolean => {
  const runs = "index" in end && (hasFailed(end) || end.needsYou) ? (entries.get(end.index)?.runs ?? []) : []
  const earlier = runs.flatMap((run) =>
    run.start && run.end && run.end.run !== end.run && !didNothing(run.end) ? [run.end] : [],
  )
  const isRecent = ({ atMs }: RunEnded): boolean => atMs > end.atMs - HOUR_MS
  const isSame = (other: RunEnded): boolean => gistOf(other) === gistOf(end)
  return end.needsYou
    ? earlier.some(
        (other) => other.needsYou && unseen.has(other.run ?? "") && isRecent(other) && other.detail === end.detail,
      )
    : earlier.some((other) => (other === earlier.at(-1) || isRecent(other)) && isSame(other))
}

/** Nothing for a run that is no news, such as a quiet one, one that was only put off, or a marker that went well. */
export const endedAlert = ({ start, end, report }: RunEnd, history: HistoryIndex): Alert | undefined => {
  const isFineMarker = "marker" in end && !hasFailed(end) && !report.isAmiss
  if (!end.unseen || isFineMarker || isOldNews(end, history)) return undefined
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
