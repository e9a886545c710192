// How far the wait of an entry's present slot has got, as history tells it, and how that is put in words.
import type { HistoryIndex } from "../history/HistoryIndex.ts"
import { hasStarted } from "../history/Tallies.ts"
import { stateOfSlot, type Waited, type WaitState } from "../history/Waits.ts"
import { type Entry, expiry } from "../plan/Entry.ts"
import { kindOf, type Wait, waitMark } from "../plan/Wait.ts"
import { brief, firstFew } from "../Text.ts"
import { DAY_MS, formatDuration } from "../Time.ts"
import { quotedOutput } from "./Check.ts"
import { changesForCard, DIFF_KEY } from "./Diff.ts"

/** How much of a log, or of a watch's news, goes into a prompt. */
export const PROMPT_BYTES = 4000
const CARD_LINES = 5
const CARD_LINE_LENGTH = 160

export const waitState = (
  { index, slotMs, wait }: Pick<Entry, "index" | "slotMs" | "wait">,
  { waits }: HistoryIndex,
): WaitState => (wait ? stateOfSlot(waits, { index, slotMs, wait: waitMark(wait) }) : {})

/** A retry of which history has lost all record has waited already, and its command must not run again. */
export const isWaiting = (entry: Entry, history: HistoryIndex): boolean => {
  const isForgottenRetry = entry.retry !== undefined && !hasStarted(history.tallies, entry.index)
  return entry.wait !== undefined && !isForgottenRetry && !waitState(entry, history).waited
}

/** As `expiry`. Once an `after` has started, `until` only ends it, and `late` counts from its end. */
export const expiryAfterWait = (entry: Entry, { launched, waited }: WaitState, nowMs: number): string | undefined => {
  if (!launched) return expiry(entry, nowMs)
  if (!waited) return undefined
  const slotMs = Math.max(waited.atMs, entry.slotMs)
  return expiry({ ...entry, slotMs, rule: undefined, untilMs: undefined }, nowMs)
}

export const MAX_WAIT_MS = DAY_MS

/** A repeat's `until` is for all of its slots, so it cannot lengthen the wait of one. */
export const hasOwnLimit = ({ untilMs, rule }: Entry): boolean => untilMs !== undefined && !rule

/** When a one-off stops making checks. */
export const giveUpMs = ({ untilMs, slotMs }: Entry): number => untilMs ?? slotMs + MAX_WAIT_MS

export type WaitResult = Pick<Waited, "result" | "output" | "exitCode" | "tookMs" | "log">

export const waitedRecord = (
  { index, slotMs, wait }: { index: number; slotMs: number; wait: Wait },
  atMs: number,
  result: WaitResult,
): Waited => ({ v: 1, type: "waited", atMs, index, slotMs, wait: waitMark(wait), ...result })

/** One sentence for the prompt and its card. */
export const waitedNote = (wait: Wait, { result, exitCode, tookMs = 0 }: Waited): string => {
  const notes = {
    held: "Its condition holds",
    exited: `Its command exited with code ${exitCode} after ${formatDuration(tookMs, 2)}`,
    lost: "Its command was cut off, as when its Pi closes, and has not been started again",
    added: "Its command has new output",
    changed: "The output of its command has changed",
    rewritten: "The output of its command has changed too much for a diff",
    removed: "Some output of its command has gone",
    found: "Its command has output, some of which may be old, since it failed when the watch began",
    timeout: kindOf(wait).timeoutNote(tookMs),
  }
  return `${notes[result]}: ${wait.command}`
}

/** The output, for the prompt alone. */
export const waitedOutput = ({ result, output, log }: Waited): string => {
  const part = log ? "The end of" : "Only"
  const names: Partial<Record<Waited["result"], string>> = {
    added: `${part} what is new`,
    removed: `${part} what has gone`,
    changed: `${log ? "The end of a" : "A"} diff (${DIFF_KEY})`,
    rewritten: "The end of its output, old and new alike,",
  }
  return [log && `All of it is in ${log}`, quotedOutput(output, names[result])].filter(Boolean).join("\n")
}

/** A few plain lines of a watch's news, for its card. Other waits have none. */
export const newsLines = ({ result, output }: Waited): Array<string> => {
  const lines = output.split("\n").filter(Boolean)
  const news: Partial<Record<Waited["result"], ReadonlyArray<string>>> = {
    added: lines,
    found: lines,
    removed: lines.map((line) => `- ${line}`),
    changed: changesForCard(lines, CARD_LINES),
  }
  return firstFew(news[result] ?? [], CARD_LINES).map((line) => brief(line, CARD_LINE_LENGTH))
}
