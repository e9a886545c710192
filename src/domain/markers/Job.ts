// A marker's job: what the worker is told, the edits that it makes, and what becomes of the marker.
import * as Schema from "effect/Schema"
import * as TextDiff from "effect/TextDiff"
import { MAX_TRIES } from "../runs/HistoryIndex.ts"
import { RETRY_AFTER_OUTAGE, retrySentence } from "../runs/Lane.ts"
import { detailOf, type Outcome } from "../runs/Outcome.ts"
import type { RunReport } from "../runs/RunCard.ts"
import { codeBlock } from "../Text.ts"
import {
  CUT_OFF,
  fileAndLine,
  GONE_BEFORE_ITS_TURN,
  type Ledger,
  type MarkerRecord,
  type MarkerState,
  QUEUED,
  recognise,
  withState,
} from "./Ledger.ts"
import { type Marker, splitLines } from "./Marker.ts"

/** What the worker's writes did to a file. If the user saves it in between, the later writes are another edit. */
export const FileEdit = Schema.Struct({
  file: Schema.String,
  /** Absent for a new file. Only valid UTF-8 is ever changed, so the text gives back the exact bytes. */
  before: Schema.optional(Schema.String),
  after: Schema.String,
})
export type FileEdit = typeof FileEdit.Type

const CONTEXT_LINES = 20
const CONTEXT_CHARS = 300
const DIFF_LINES = 200
const MAX_EDITS = 200

export const withWrite = (edits: ReadonlyArray<FileEdit>, write: FileEdit): ReadonlyArray<FileEdit> => {
  const last = edits.findLast(({ file }) => file === write.file)
  return last !== undefined && last.after === write.before
    ? edits.map((edit) => (edit === last ? { ...last, after: write.after } : edit))
    : [...edits, write]
}

/** Gives `text` the BOM and the CRLFs of `old`, which a model drops when it rewrites a whole file. */
export const inStyleOf = (old: string, text: string): string => {
  const bom = old.startsWith("\ufeff") && !text.startsWith("\ufeff") ? "\ufeff" : ""
  return bom + (old.includes("\r\n") && !/(?<!\r)\n/.test(old) ? text.replace(/\r?\n/g, "\r\n") : text)
}

export const markerPrompt = (
  file: string,
  fileText: string,
  marker: Marker,
  { isRetry, tries }: Pick<MarkerState, "isRetry" | "tries"> = {},
): string => {
  const span = marker.line === marker.endLine ? `line ${marker.line}` : `lines ${marker.line}-${marker.endLine}`
  const first = Math.max(0, marker.line - 1 - CONTEXT_LINES)
  const around = splitLines(fileText.replace(/^\ufeff/, ""))
    .slice(first, marker.endLine + CONTEXT_LINES)
    .map((line) => (line.length > CONTEXT_CHARS ? `${line.slice(0, CONTEXT_CHARS).toWellFormed()}…` : line))
  const task = marker.question
    ? ["Answer it briefly. You can read the project, but not change it."]
    : [
        `Treat the marker as an inline request, not as code: replace its whole span (${span}) with what it asks for.`,
        "Use the edit tool, since the user may be working in the same file. Leave other markers alone: each gets its own job.",
        "If the line is plainly ordinary prose or code that only happens to start that way, change nothing and say so.",
        "Nobody can answer questions. End with a sentence or two on what you did.",
      ]
  return [
    `The user saved this ${marker.question ? "question" : "request"} as a marker at ${file}:${marker.line}:`,
    codeBlock(marker.text),
    `The file from line ${first + 1}:`,
    codeBlock(around.join("\n").trimEnd()),
    [...task, ...(isRetry ? [retrySentence("was cut off")] : tries === 0 ? [RETRY_AFTER_OUTAGE] : [])].join("\n"),
  ].join("\n\n")
}

/** In the form of Pi's own diffs: a sign, the line's number and its text. */
const diffLines = ({ before = "", after }: FileEdit): Array<string> => {
  const hunks = TextDiff.hunks(TextDiff.lines(before, after, { maxEdits: MAX_EDITS }), { context: 2 })
  const last = hunks.at(-1)
  const width = last
    ? String(Math.max(last.beforeStart + last.beforeLines, last.afterStart + last.afterLines)).length
    : 0
  return hunks.flatMap((hunk, index) => {
    let [oldLine, newLine] = [hunk.beforeStart + 1, hunk.afterStart + 1]
    const lines = hunk.lines.map(({ _tag, text }) => {
      const [prefix, line] = _tag === "Insert" ? ["+", newLine] : [_tag === "Delete" ? "-" : " ", oldLine]
      if (_tag !== "Insert") oldLine++
      if (_tag !== "Delete") newLine++
      return `${prefix}${String(line).padStart(width)} ${text
        .replace(/^\ufeff/, "")
        .trimEnd()
        .slice(0, CONTEXT_CHARS)}`
    })
    return index === 0 ? lines : [` ${" ".repeat(width)} ...`, ...lines]
  })
}

const diffOf = (file: string, edits: ReadonlyArray<FileEdit>): string => {
  const named = edits.some((edit) => edit.file !== file)
  const lines = edits.flatMap((edit) => [...(named ? [edit.file] : []), ...diffLines(edit)])
  const rest = lines.length > DIFF_LINES ? [`… ${lines.length - DIFF_LINES} more lines`] : []
  return [...lines.slice(0, DIFF_LINES), ...rest].join("\n")
}

/** Whether the user has changed or removed a running job's marker. `markers` are those in its file now. */
export const isSuperseded = (
  job: MarkerRecord,
  ledger: Ledger,
  markers: ReadonlyArray<Marker>,
  hasShell: boolean,
): boolean => {
  const known = recognise(ledger, job.file, markers)
  const fresh = markers.filter((marker) => !known.has(marker))
  const record = ledger.entries.find(({ id }) => id === job.id)
  // The worker has replaced the marker, but the user's editor did not reload, and they went on typing it.
  if (!record?.present) return fresh.some((marker) => marker.anchor === job.anchor && marker.text !== job.text)
  // A worker with a shell can remove the marker without the guard knowing, so its absence alone proves nothing.
  return ![...known.values()].includes(record) && (fresh.length > 0 || !hasShell)
}

/** Why we ended a job early. */
export const CANCELLED = { byUser: "you cancelled it", superseded: "its marker was changed or removed" } as const
export type Cancellation = keyof typeof CANCELLED

export interface JobEnd {
  readonly job: MarkerRecord
  readonly outcome: Outcome
  readonly cancellation: Cancellation | undefined
  /** Those that were not taken back. */
  readonly edits: ReadonlyArray<FileEdit>
}

const triesAfter = ({ job: { tries }, outcome }: Pick<JobEnd, "job" | "outcome">): number | undefined =>
  outcome._tag === "Delayed" ? (tries ?? 0) + Number(outcome.responded) : tries

/** Whether a brake or an outage ended the job, which then waits in the queue to start afresh. */
export const isPutOff = (end: Omit<JobEnd, "edits">): boolean =>
  !end.cancellation &&
  (end.outcome._tag === "Held" || (end.outcome._tag === "Delayed" && (triesAfter(end) ?? 0) < MAX_TRIES))

const finalState = ({ job, outcome, cancellation, edits }: JobEnd): MarkerState => {
  if (outcome._tag === "Answered" && cancellation !== "superseded") {
    return { status: "done", reason: job.question || edits.length > 0 ? "" : "it changed nothing" }
  }
  if (cancellation) return { status: "cancelled", reason: CANCELLED[cancellation] }
  if (outcome._tag === "Unsent") return { status: "skipped", reason: GONE_BEFORE_ITS_TURN }
  return { status: "failed", reason: detailOf(outcome) ?? CUT_OFF }
}

/** The marker of a job that is to be tried again. Taking the job's edits back can bring it back under a new id. */
const markerToRetry = ({ entries }: Ledger, end: JobEnd): MarkerRecord | undefined => {
  const { job, outcome, cancellation } = end
  if (!isPutOff(end) && (cancellation || outcome._tag !== "Unsent")) return undefined
  return entries.findLast(
    ({ id, file, text, hold, present }) =>
      present && (id === job.id || (hold === "undone" && file === job.file && text === job.text)),
  )
}

/** Records how a job ended, and says so. One that is to be tried again goes back to the head of the queue. */
export const afterJob = (before: Ledger, end: JobEnd): { readonly ledger: Ledger; readonly report: RunReport } => {
  const { job, outcome, cancellation, edits } = end
  const diff = edits.length > 0 ? diffOf(job.file, edits) : undefined
  const again = markerToRetry(before, end)
  if (again) {
    const hadBegun = outcome._tag === "Held" || (outcome._tag === "Delayed" && outcome.responded)
    const retry = { ...again, ...QUEUED, hold: undefined, isRetry: job.isRetry || hadBegun, tries: triesAfter(end) }
    const others = before.entries.filter(({ id }) => id !== again.id && id !== job.id)
    const next = `It will start afresh. Its edits are taken back${diff ? ", but for these, which were saved over" : ""}.`
    return {
      ledger: { ...before, entries: [retry, ...others] },
      report: { text: `${detailOf(outcome)}\n${next}`, diff },
    }
  }

  const { status, reason } = finalState(end)
  const ledger = withState(before, [job.id], { status, reason })
  const record = ledger.entries.find(({ id, present }) => id === job.id && present && cancellation !== "superseded")
  const stays = record !== undefined && !job.question && status === "done"
  const lines = [
    status === "done" ? detailOf(outcome)?.trim() : reason,
    stays && "The marker is still there.",
    isPutOff(end) && "It is not tried again: the file was saved after the job had replaced its marker.",
  ]
  const hints = [
    ...(diff && !isPutOff(end) ? ["/llmiterate undo"] : []),
    ...(record && (stays || status !== "done") ? [`/llmiterate run ${fileAndLine(record)}`] : []),
  ]
  return { ledger, report: { status, text: lines.filter(Boolean).join("\n"), diff, isAmiss: stays, hints } }
}
