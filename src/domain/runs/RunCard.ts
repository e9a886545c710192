// The card that reports a worker's run, whether a wake-up or a marker started it.
import { dollars, firstFew } from "../Text.ts"
import { formatDuration } from "../Time.ts"
import type { Card } from "../View.ts"
import type { RunEnded, RunStarted, Subject, Summary } from "./HistoryRecord.ts"
import { detailOf, type Outcome } from "./Outcome.ts"

/** What the source of a job adds to its card. */
export interface RunReport {
  /** In place of the run's ending and its detail, where the source knows better. */
  readonly status?: string
  readonly text?: string
  readonly diff?: string
  /** Whether the user should look at it, even if it ended well. */
  readonly isAmiss?: boolean
  /** Another run of the same job follows, and will report for both. */
  readonly isInterim?: boolean
  /** For history, if the job as a whole came to more than this run did. */
  readonly summary?: Summary | undefined
  /** Commands that the user may want next. */
  readonly hints?: ReadonlyArray<string>
}

export interface RunEnd {
  readonly start: RunStarted
  readonly end: RunEnded
  readonly outcome: Outcome
  readonly report: RunReport
}

/** How lists name what a run was about. */
export const runName = (subject: Subject): string => ("marker" in subject ? subject.marker : `#${subject.index}`)

/** How lists name the way in which a run ended. */
export const endingName = ({ ending, quiet, needsYou }: RunEnded): string =>
  quiet ? "quiet" : needsYou ? "needs you" : ending

export const changedFiles = ({ files }: Pick<RunEnded, "files">): Array<string> =>
  files?.length ? [`Changed ${firstFew(files, 8).join(", ")}`] : []

export const runCard = ({ start, end, outcome, report }: RunEnd): Card => {
  const { status = endingName(end), text = detailOf(outcome), diff, isAmiss, hints = [] } = report
  const cost = `${dollars(end.usd ?? 0)} · ${formatDuration(end.atMs - start.atMs, 2)}`
  const isMarker = "marker" in end
  const hasFailed = status === "failed" || status === "stopped"
  return {
    title: isMarker
      ? `${runName(end)}${status === "done" ? "" : ` ${status}`} · ${end.title}`
      : `⏰ ${runName(end)} ${status}${end.needsYou ? "" : " in the background"}`,
    tone: hasFailed ? "error" : status === "done" && !isAmiss ? "success" : "warning",
    text,
    diff,
    facts: [...(isMarker ? [] : [end.title, ...changedFiles(end)]), cost, ...hints],
  }
}
