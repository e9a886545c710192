// When a saved file is read, and when it has been quiet long enough to be judged. Each file has its own time.
import { keyOf, MAX_AT_ONCE } from "./Ledger.ts"
import { hasSign, type Marker } from "./Marker.ts"

/** By the wall clock, which other Pis share. All other times here are by a clock that nobody sets. */
export interface Period {
  readonly fromMs: number
  readonly untilMs: number
}

interface FreshMarker {
  readonly marker: Marker
  /** When it was saved, by the file's events and by the file's own time. Either may be wrong. */
  readonly appeared: ReadonlyArray<Period>
}

/** A file that has been saved, and not judged since. */
export interface Unsettled {
  readonly firstSaveMs: number
  readonly lastSaveMs: number
  /** Present while there are saves that have not been read. */
  readonly unread?: (Period & { readonly dueMs: number }) | undefined
  /** The markers that the ledger does not know. */
  readonly fresh: ReadonlyArray<FreshMarker>
  readonly lastReadMs: number
  /** When it was saved with a marker that it did not have, or else was first saved. */
  readonly gainedMs: number
}

/** Lets an editor finish writing before the first read. */
const GATHER_MS = 25
/** A file that is written on and on is read less and less often, down to this. */
const MAX_READ_GAP_MS = 2000
/** A file that has gained no marker for this long is judged although it is still being written. */
const RESTLESS_MS = 60_000
/** The last part of the quiet time, in which git is asked, so that the job need not wait for git afterwards. */
const LEAD = 0.05

export const afterSave = (file: Unsettled | undefined, nowMs: number, wallMs: number): Unsettled => {
  const known = file ?? { firstSaveMs: nowMs, lastReadMs: nowMs, gainedMs: nowMs, fresh: [], unread: undefined }
  const gapMs = Math.min((nowMs - known.firstSaveMs) / 2, MAX_READ_GAP_MS)
  const unread = known.unread ?? { fromMs: wallMs, dueMs: Math.max(nowMs + GATHER_MS, known.lastReadMs + gapMs) }
  return { ...known, lastSaveMs: nowMs, unread: { ...unread, untilMs: wallMs } }
}

export const afterRead = (
  file: Unsettled,
  markers: ReadonlyArray<Marker>,
  appeared: ReadonlyArray<Period>,
  nowMs: number,
): Unsettled => {
  const known = new Map(file.fresh.map((one) => [keyOf(one.marker), one.appeared]))
  const fresh = markers.map((marker) => ({ marker, appeared: known.get(keyOf(marker)) ?? appeared }))
  const hasGained = markers.some((marker) => !known.has(keyOf(marker)))
  return { ...file, fresh, lastReadMs: nowMs, gainedMs: hasGained ? file.lastSaveMs : file.gainedMs }
}

export const findFresh = (file: Unsettled | undefined, marker: Marker): FreshMarker | undefined =>
  file?.fresh.find((one) => one.marker.text === marker.text)

/** The new markers that would each be a job. */
export const jobsIn = ({ fresh }: Unsettled): Array<Marker> =>
  fresh.map(({ marker }) => marker).filter(({ form }) => form !== "note")

export const isRestless = (file: Unsettled): boolean => file.lastSaveMs - file.gainedMs >= RESTLESS_MS

/** With no sign and in no comment, it may as well be a line of a log that is still being written. */
export const isBare = (marker: Marker): boolean => !hasSign(marker) && marker.form !== "note"

/** New markers wait for their own text to be quiet, whatever else is typed in the file. A bare one waits for the file. */
export const quietEndMs = (file: Unsettled, debounceMs: number): number => {
  if (file.fresh.length > 0 && !file.fresh.some(({ marker }) => isBare(marker))) return file.gainedMs + debounceMs
  return file.lastSaveMs + (isRestless(file) ? 0 : debounceMs)
}

const FINISHED = /[.?。？]$/
/** aider's `AI!` and `AI?`, which close a comment. */
const CLOSING_WORD = /\p{L}[!?]\W*$/u

/** Whether its author has probably stopped typing it. */
export const looksFinished = ({ text, source, form }: Marker): boolean =>
  form !== "note" && (FINISHED.test(text) || (CLOSING_WORD.test(source.at(-1) ?? "") && !text.endsWith("!")))

export const judgeAtMs = (file: Unsettled, debounceMs: number): number =>
  quietEndMs(file, debounceMs) - (jobsIn(file).length > 0 ? debounceMs * LEAD : 0)

export const readAtMs = (file: Unsettled, debounceMs: number): number =>
  file.unread ? Math.min(file.unread.dueMs, quietEndMs(file, debounceMs) - debounceMs * LEAD) : Infinity

/**
 * The files to look at early, along with those that are `due`: any with new notes, which a job should not miss, and
 * those that were first saved at about the same time, if together they may be too many markers at once.
 */
export const companions = (
  due: ReadonlyArray<Unsettled>,
  others: ReadonlyArray<readonly [string, Unsettled]>,
  debounceMs: number,
): Array<readonly [string, Unsettled]> => {
  const withJobs = due.filter((file) => jobsIn(file).length > 0)
  if (withJobs.length === 0) return []
  const sinceMs = withJobs.reduce((first, file) => Math.min(first, file.lastSaveMs), Infinity) - debounceMs
  const recent = others.filter(([, file]) => file.firstSaveMs >= sinceMs && jobsIn(file).length > 0)
  const count = [...withJobs, ...recent.map(([, file]) => file)].flatMap(jobsIn).length
  const withNotes = others.filter(([, file]) => file.fresh.length > 0 && jobsIn(file).length === 0)
  return [...withNotes, ...(count > MAX_AT_ONCE ? recent : [])]
}
