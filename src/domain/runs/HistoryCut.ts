// What outlasts a cut of history, besides its newest records.
import { DAY_MS } from "../Time.ts"
import { type HistoryIndex, lastReport, type PastRun } from "./HistoryIndex.ts"
import type { Carried, HistoryRecord, WaitHistory } from "./HistoryRecord.ts"

const MAX_KEYS = 2000
const MAX_RUNS = 1000
const MAX_FAILURES = 100
/** Shared among the texts of each kind, so that a cut always makes the file much smaller. */
const TEXT_BYTES = 120_000

/** A character takes at most three bytes. */
const shareOf = (count: number): number => Math.ceil(TEXT_BYTES / 3 / Math.max(1, count))

/** The records of the runs that are still of use, oldest first. They go ahead of the records that the cut keeps. */
export const keptRuns = (history: HistoryIndex, isInTail: (run: string) => boolean): Array<HistoryRecord> => {
  const remembered = [...history.entries].flatMap(([index, past]) => {
    const run = history.known.get(index)?.isOpen ? lastReport(past) : undefined
    return run?.start?.worker === undefined ? [] : [run]
  })
  const unseen = [...history.unseen.values()]
  const failed = unseen.filter(({ end }) => end?.ending !== "done").slice(-MAX_FAILURES)
  const wanted = new Set<PastRun>([...remembered, ...failed, ...unseen.filter(({ end }) => end?.needsYou)])
  const runs = history.log.filter((run) => wanted.has(run) && !isInTail(run.end?.run ?? "")).slice(-MAX_RUNS)
  const share = shareOf(runs.length)
  const within = (text: string | undefined): string | undefined => (text && text.length <= share ? text : undefined)
  return runs.flatMap(({ start, end }): Array<HistoryRecord> => {
    if (!start || !end) return []
    const detail = end.detail?.slice(0, share).toWellFormed()
    const isUnseen = history.unseen.has(end.run ?? "")
    const files = end.files?.slice(0, Math.ceil(share / 100))
    return [
      "index" in start ? { ...start, action: within(start.action) } : start,
      { ...end, detail, files, diff: within(end.diff), unseen: isUnseen || undefined },
    ]
  })
}

const openWaits = ({ waits, known, entries }: HistoryIndex): Array<readonly [number, WaitHistory]> => {
  const open = [...waits]
    .filter(([index]) => known.get(index)?.isOpen !== false)
    .map(([index, own]): readonly [number, WaitHistory] => {
      const isOver = own.waited && entries.get(index)?.over.has(own.waited.slotMs)
      return [index, isOver ? { ...own, waited: undefined } : own]
    })
  const share = shareOf(open.filter(([, { waited }]) => waited).length)
  return open.map(([index, { waited, ...rest }]) => [
    index,
    { ...rest, waited: waited && { ...waited, output: waited.output.slice(-share).toWellFormed() } },
  ])
}

/** Goes after the records that a cut keeps, so that it replaces the totals that they alone add up to. */
export const carriedRecord = (history: HistoryIndex, atMs: number): Carried => {
  const { usage, booked, nextIndex, outages, told } = history
  return {
    v: 1,
    type: "carried",
    atMs,
    nextIndex,
    unattended: [...usage.unattended].filter(([, runs]) => runs > 0),
    markerJobs: [...usage.markerJobs].filter(([, times]) => times.some((ms) => ms > atMs - DAY_MS)),
    booked: [...booked].slice(-MAX_KEYS),
    spending: usage.spending,
    peakUsd: usage.peakUsd,
    outages: [...outages],
    told: [...told.keys()].slice(-MAX_KEYS),
    waits: openWaits(history),
  }
}
