// The one card that reports a job in a worker, whether a wake-up or a marker started it.
import { commandHints, placeText, workNotes } from "../proposals/Wording.ts"
import { type Ending, runName } from "../runs/RunRecords.ts"
import { dollars } from "../Text.ts"
import { formatDuration } from "../Time.ts"
import type { Card } from "../View.ts"
import { costOf, type Job, listedFiles } from "./Job.ts"

/** What the source of a job adds to what history has. */
export interface JobReport {
  /** In place of how its last try ended, where the source knows better. */
  readonly ending?: Ending | undefined
  /** In place of its last try's answer or error. */
  readonly text?: string | undefined
  /** Its changes, where the source knows them exactly. */
  readonly changes?: { readonly files: ReadonlyArray<string>; readonly diff: string | undefined }
  /** Whether the user should look at it, even if it ended well. */
  readonly isAmiss?: boolean
  /** The user ran it, and so waits for a card even if it has nothing to say. */
  readonly isByHand?: boolean
  /** Commands that the user may want next. */
  readonly hints?: ReadonlyArray<string>
}

/** How lists name the way in which a job, or its last try, ended. */
export const endingName = ({ last, result }: Job): string => {
  if (last?.quiet) return "quiet"
  return last?.needsYou ? "needs you" : (result ?? last?.ending ?? "")
}

export const hasFailed = ({ result }: Job): boolean => result === "failed" || result === "stopped" || result === "died"

export const changedFiles = (job: Pick<Job, "files" | "work">): Array<string> =>
  job.files?.length ? [`Changed ${listedFiles(job, 8).join(", ")}`] : []

export const costText = (job: Job): string =>
  `${dollars(costOf(job))} · ${formatDuration((job.last?.atMs ?? job.startedMs) - job.startedMs, 2)}`

/** A job in the chat has been on the screen already, and one that never reached the model has nothing to show. */
export const jobCard = (job: Job, report: JobReport): Card | undefined => {
  const { subject, last } = job
  const { text = job.detail, changes, isAmiss, isByHand, hints = [] } = report
  const isShown = isByHand || (job.hasBegun && !last?.quiet)
  if (!isShown || (subject.kind === "wakeup" && subject.worker === undefined)) return undefined
  const [name, status] = [runName(subject), endingName(job)]
  const tone = hasFailed(job) ? "error" : status === "done" && !isAmiss ? "success" : "warning"
  if (subject.kind === "marker") {
    const title = `${name}${status === "done" ? "" : ` ${status}`} · ${subject.title}`
    return { title, tone, text, diff: changes?.diff, facts: [costText(job), ...hints] }
  }
  const title = `⏰ ${name} ${status}${last?.needsYou ? "" : " in the background"}`
  const cost = [costText(job), placeText(job)].filter(Boolean).join(" · ")
  return {
    title,
    tone,
    text,
    facts: [subject.title, ...changedFiles(job), ...workNotes(job), cost, ...commandHints(job), ...hints],
  }
}
