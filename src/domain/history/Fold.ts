// Gives each record to the slices that it concerns.
import { brakeKeyStart, spendingKey } from "../runs/Budget.ts"
import { type RunEnded, runKey, type RunStarted } from "../runs/RunRecords.ts"
import type { Forgotten } from "./Forgotten.ts"
import { type HistoryIndex, restored } from "./HistoryIndex.ts"
import type { News } from "./HistoryRecord.ts"
import { unseenIds, withoutUnseen, withUnseen } from "./Inbox.ts"
import {
  foldJobs,
  forgetConversations,
  forgetJobs,
  isRepeated,
  jobById,
  lastJobOf,
  startOf,
  touchJobs,
} from "./Jobs.ts"
import { afterFailure, foldOutages } from "./Outages.ts"
import { foldRevisions, forgetEntries, knownEntry } from "./Revisions.ts"
import { foldTallies, forgetTallies } from "./Tallies.ts"
import { withoutKeys, withSender } from "./Told.ts"
import { foldUsage, usdOverLimit } from "./Usage.ts"
import { foldWaits, forgetWaits, withAnswer } from "./Waits.ts"

const afterRunNews = (history: HistoryIndex, news: RunStarted | RunEnded): HistoryIndex => ({
  ...history,
  jobs: foldJobs(history.jobs, news),
  tallies: foldTallies(history.tallies, news),
  usage: foldUsage(history.usage, news),
  outages: foldOutages(history.outages, news),
})

const afterStart = (history: HistoryIndex, start: RunStarted): HistoryIndex => {
  const { limitUsd = 0, atMs } = start
  // A higher limit lifts the brake on spending with no record. A run that starts with it off makes it news again.
  const isLifted = (key: string): boolean =>
    key === spendingKey(limitUsd) && usdOverLimit(history.usage, limitUsd, atMs) === undefined
  return { ...afterRunNews(history, start), told: withoutKeys(history.told, isLifted) }
}

/** The start of the run whose prompt this end answers: its own or, for a `done`, that of the turn under way. */
const answeredStart = ({ jobs }: HistoryIndex, end: RunEnded): RunStarted | undefined => {
  if (end.ending === "done") return startOf(jobs, end.run)
  return end.ending === "closed" && end.kind === "wakeup" ? lastJobOf(jobs, end.index)?.run?.start : undefined
}

const afterEnd = (history: HistoryIndex, end: RunEnded): HistoryIndex => {
  const { inbox, waits } = history
  const waitedMs = answeredStart(history, end)?.waitedMs
  return {
    ...afterRunNews(history, end),
    // A job that has gone on comes back to the inbox when it finishes again.
    inbox: end.job === undefined || end.ending === "unsent" ? inbox : withoutUnseen(inbox, [end.job]),
    waits: waitedMs !== undefined && end.kind === "wakeup" ? withAnswer(waits, end.index, waitedMs) : waits,
  }
}

const afterForgetting = (history: HistoryIndex, forgotten: Forgotten): HistoryIndex => {
  const isClosed = (index: number): boolean => !knownEntry(history.revisions, index)?.isOpen
  const entries = forgotten.entries.filter(isClosed)
  return {
    ...history,
    jobs: forgetConversations(forgetJobs(history.jobs, forgotten.jobs), forgotten.conversations),
    revisions: forgetEntries(history.revisions, entries),
    tallies: forgetTallies(history.tallies, entries),
    waits: forgetWaits(history.waits, forgotten.waits.filter(isClosed)),
  }
}

export const fold = (history: HistoryIndex, news: News): HistoryIndex => {
  const { revisions, tallies, jobs, inbox, usage, outages, waits, told } = history
  switch (news.type) {
    case "revised":
    case "inherited":
      return { ...history, revisions: foldRevisions(revisions, news), tallies: foldTallies(tallies, news) }
    case "deleted":
      return { ...history, revisions: foldRevisions(revisions, news) }
    case "booked":
      return { ...history, tallies: foldTallies(tallies, news) }
    case "started":
      return isRepeated(jobs, news) ? history : afterStart(history, news)
    case "spent":
      return { ...history, jobs: foldJobs(jobs, news), usage: foldUsage(usage, news) }
    case "warmed":
      return { ...history, usage: foldUsage(usage, news) }
    case "worked":
    case "changed":
      return { ...history, jobs: foldJobs(jobs, news) }
    case "decided":
      return { ...history, jobs: foldJobs(jobs, news), inbox: withoutUnseen(inbox, news.jobs) }
    case "ended":
      return isRepeated(jobs, news) ? history : afterEnd(history, news)
    case "finished": {
      const job = news.unseen ? jobById(jobs, news.job) : undefined
      return {
        ...history,
        jobs: foldJobs(jobs, news),
        inbox: job ? withUnseen(inbox, job.id, job.last?.needsYou) : inbox,
      }
    }
    case "read": {
      const ids = news.runs ?? unseenIds(inbox)
      return { ...history, jobs: touchJobs(jobs, ids, news.atMs), inbox: withoutUnseen(inbox, ids) }
    }
    case "launched":
    case "waited":
      return { ...history, waits: foldWaits(waits, news) }
    case "attended":
    case "lifted": {
      // When this brake next goes on, that is news again.
      const isLifted = (key: string): boolean => key.startsWith(brakeKeyStart(news))
      const next = { ...history, usage: foldUsage(usage, news), told: withoutKeys(told, isLifted) }
      return news.type === "attended" ? { ...next, tallies: foldTallies(tallies, news) } : next
    }
    case "unavailable": {
      const start = startOf(jobs, news.run)
      return { ...history, outages: afterFailure(outages, news, start && runKey(start)) }
    }
    case "available":
      return { ...history, outages: foldOutages(outages, news) }
    case "told":
      return { ...history, told: withSender(told, news.key, news.by) }
    case "forgotten":
      return afterForgetting(history, news)
    case "kept":
      return restored(history, news)
  }
}

export const foldAll = (history: HistoryIndex, news: ReadonlyArray<News>): HistoryIndex => news.reduce(fold, history)
