// The one card that reports a job in a worker, whether a wake-up or a marker started it.
import type { HistoryIndex } from "../history/HistoryIndex.ts"
import { lastJobOf } from "../history/Jobs.ts"
import { replyTitle } from "../proposals/Steps.ts"
import { commandHints, placeText, workNotes } from "../proposals/Wording.ts"
import { firstSentence, questionIn } from "../runs/Gist.ts"
import { type Ending, runName, taskOf, workerOf } from "../runs/RunRecords.ts"
import { brief, dollars } from "../Text.ts"
import { formatDuration } from "../Time.ts"
import type { Card } from "../View.ts"
import { mayBeResumed } from "./GoingOn.ts"
import { costOf, type Job, type LineCount, listedFiles, workedMsOf } from "./Job.ts"
import { usesSlot } from "./NextStep.ts"
import { actionOf } from "./PastWork.ts"

/** What the source of a job adds to what history has. */
export interface JobReport {
  /** In place of how its last try ended, where the source knows better. */
  readonly ending?: Ending | undefined
  /** In place of its last try's answer or error. */
  readonly text?: string | undefined
  /** In place of `text` in the event, where that quotes a command's output. */
  readonly eventText?: string | undefined
  /** Its changes, where the source knows them exactly. */
  readonly changes?: { readonly files: ReadonlyArray<string>; readonly diff: string | undefined }
  /** Whether the user should look at it, even if it ended well. */
  readonly isAmiss?: boolean
  /** The user ran it, and so waits for a card even if it has nothing to say. */
  readonly isByHand?: boolean
  /** The user was there, so it is not new to them unless something is amiss. */
  readonly isSeen?: boolean
  /** It was begun on a guess that proved wrong, and has changed nothing. */
  readonly isDropped?: boolean
  /** Commands that the user may want next. */
  readonly hints?: ReadonlyArray<string>
}

/** How lists name the way in which a job, or its last try, ended. */
export const endingName = ({ last, result }: Job): string => {
  if (last?.quiet) return "quiet"
  return last?.needsYou ? "needs you" : (result ?? last?.ending ?? "")
}

export const hasFailed = ({ result }: Job): boolean => result === "failed" || result === "stopped" || result === "died"

/** A card names this many of a job's files. */
export const CARD_FILES = 8
const MAX_ASKED_LENGTH = 200
export const REPEAT_OVER = "repeat ended"

const withCounts = (file: string, lines: ReadonlyArray<LineCount>): string => {
  const own = lines.filter((count) => count.file === file)
  const added = own.reduce((sum, count) => sum + count.added, 0)
  const removed = own.reduce((sum, count) => sum + count.removed, 0)
  return [file, added > 0 && `+${added}`, removed > 0 && `-${removed}`].filter(Boolean).join(" ")
}

export const changedFiles = (job: Pick<Job, "files" | "work" | "lines">, most = CARD_FILES): Array<string> => {
  const listed = listedFiles(job, most).map((file) => withCounts(file, job.lines ?? []))
  return job.files?.length ? [`Changed ${listed.join(", ")}`] : []
}

/** As its title, with more of its action. */
export const askedOf = ({ subject }: Job, history: HistoryIndex): string => {
  const action = subject.kind === "wakeup" ? actionOf(subject, history) : undefined
  if (action === undefined) return brief(subject.title, MAX_ASKED_LENGTH)
  const words = brief(action, MAX_ASKED_LENGTH)
  const asked = subject.kind === "wakeup" && subject.replyTo !== undefined && lastJobOf(history.jobs, subject.replyTo)
  return asked ? replyTitle(asked, words) : words
}

/** What a list shows of its answer. */
export const gistOf = ({ last, detail, result }: Job): string => {
  if (last?.needsYou) return last.question ?? questionIn(detail)
  const isAnswer = (result ?? last?.ending) === "done"
  return isAnswer ? (last?.gist ?? firstSentence(detail)) : brief(detail ?? "", MAX_ASKED_LENGTH)
}

/** Whether this job's entry is a repeat that does not run again. */
export const endsRepeat = ({ subject, last }: Job): boolean =>
  subject.kind === "wakeup" &&
  last !== undefined &&
  (last.allDone === true || (subject.isLast === true && usesSlot(subject, last)))

/** What the user is to do about it, beside deciding about a proposal. */
export const wantedOf = (job: Job): Array<string> => {
  const { subject, last } = job
  if (subject.kind === "marker") return []
  if (last?.needsYou)
    return [workerOf(subject) ? `/wakeup reply ${taskOf(subject)} <your answer>` : "Answer it in the chat"]
  return mayBeResumed(job) && !job.closedAs ? [`/wakeup resume ${subject.index} lets it go on`] : []
}

export const statusOf = (job: Job): string => (endsRepeat(job) ? `${endingName(job)}, ${REPEAT_OVER}` : endingName(job))

export const costText = (job: Job): string => `${dollars(costOf(job))} · ${formatDuration(workedMsOf(job), 2)}`

/** A job in the chat has been on the screen already, and one that never reached the model has nothing to show. */
export const jobCard = (job: Job, report: JobReport, history: HistoryIndex): Card | undefined => {
  const { subject, last } = job
  const { text = job.detail, changes, isAmiss, isByHand, hints = [] } = report
  const isShown = !report.isDropped && (isByHand || (job.hasBegun && !last?.quiet))
  if (!isShown || (subject.kind === "wakeup" && subject.worker === undefined)) return undefined
  const name = runName(subject)
  const status = endingName(job)
  const toneIfEnded = status === "done" && !isAmiss ? "success" : "warning"
  const tone = hasFailed(job) ? "error" : toneIfEnded
  if (subject.kind === "marker") {
    const title = `${name}${status === "done" ? "" : ` ${status}`} · ${subject.title}`
    return { title, tone, text, diff: changes?.diff, facts: [costText(job), ...hints] }
  }
  const title = `⏰ ${name} ${statusOf(job)} · ${askedOf(job, history)}`
  const cost = [costText(job), placeText(job) ?? "in the background"].join(" · ")
  return {
    title,
    tone,
    text,
    gist: gistOf(job),
    facts: [
      ...changedFiles(job),
      ...workNotes(job),
      cost,
      ...commandHints(job, history.jobs),
      ...wantedOf(job),
      ...hints,
    ],
  }
}
