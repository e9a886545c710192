// The providers that runs wait for, as a fold over history: until when, and whose turn it is to try.
import { brief } from "../Text.ts"
import { formatLocal, MINUTE_MS, SECOND_MS } from "../Time.ts"
import type { FooterItem } from "../View.ts"
import {
  type HistoryRecord,
  type Outage,
  type ProviderFailed,
  type RunEnded,
  runKey,
  type RunStarted,
} from "./HistoryRecord.ts"
import { withoutThinking } from "./Lane.ts"
import { isError, type ModelResponse } from "./Outcome.ts"

const FIRST_WAIT_MS = 30 * SECOND_MS
const MAX_WAIT_MS = 10 * MINUTE_MS
/** A limit that still holds refuses at once, so after a reset the others wait only this long for the first run. */
const RESET_PROBE_MS = 6 * SECOND_MS
/** The waiting runs' tries are spread over this time, so that all Pis agree on the first without a word. */
const STAGGER_MS = SECOND_MS

/** By provider or, once another model of that provider has answered, by model. */
export type Outages = Map<string, Outage>
type KnownOutages = ReadonlyMap<string, Outage>

const providerOf = (model: string): string => model.slice(0, model.indexOf("/"))
const scopeOf = (outages: KnownOutages, model: string): string => (outages.has(model) ? model : providerOf(model))

export const outageOf = (outages: KnownOutages, model: string | undefined): Outage | undefined =>
  model === undefined ? undefined : outages.get(scopeOf(outages, withoutThinking(model)))

const endsAtReset = ({ last, nextTryMs }: Outage): boolean => last.resetMs === nextTryMs

/** A clock that is set far back must not stretch the wait. Records may be a little out of order without that. */
const isBefore = (untilMs: number, { last, probe }: Outage, nowMs: number): boolean =>
  nowMs > Math.max(last.atMs, probe?.atMs ?? 0) - FIRST_WAIT_MS && nowMs < untilMs

/** Some limits are for one model. One that has yet to reset is kept for its model, when another model has news. */
const setAside = (outages: Outages, outage: Outage, news: Pick<ProviderFailed, "model" | "atMs">): boolean => {
  const { model, resetMs = 0 } = outage.last
  const isForOneModel = model !== news.model && news.atMs < resetMs
  if (isForOneModel) outages.set(model, outage)
  return isForOneModel
}

export const foldFailure = (outages: Outages, last: ProviderFailed, key: string | undefined): void => {
  const known = outageOf(outages, last.model)
  const found = known && setAside(outages, known, last) ? undefined : known
  // After a sleep, or with nothing to run, nobody has tried for a long time, and the waits start short again.
  const before = found && last.atMs < found.nextTryMs + MAX_WAIT_MS ? found : undefined
  const failures =
    before && isBefore(before.nextTryMs, before, last.atMs) ? before.failures : (before?.failures ?? 0) + 1
  const ordinaryMs = last.atMs + Math.min(FIRST_WAIT_MS * 2 ** (failures - 1), MAX_WAIT_MS)
  // A provider that has been wrong about its reset is not asked sooner than any other.
  const nextTryMs = failures === 1 ? (last.resetMs ?? ordinaryMs) : Math.max(last.resetMs ?? 0, ordinaryMs)
  const tried = [...(found?.tried ?? []).filter((other) => other !== key), ...(key === undefined ? [] : [key])]
  outages.set(scopeOf(outages, last.model), { last, sinceMs: found?.sinceMs ?? last.atMs, failures, nextTryMs, tried })
}

export const foldAnswer = (outages: Outages, answer: Pick<ProviderFailed, "model" | "atMs">): void => {
  const outage = outageOf(outages, answer.model)
  outages.delete(scopeOf(outages, answer.model))
  if (outage) setAside(outages, outage, answer)
}

export const foldStart = (outages: Outages, { model, run, atMs }: RunStarted): void => {
  const outage = outageOf(outages, model)
  if (model === undefined || !outage || outage.probe || isBefore(outage.nextTryMs, outage, atMs)) return
  outages.set(scopeOf(outages, model), { ...outage, probe: { run, atMs } })
}

export const foldEnd = (outages: Outages, { run }: RunEnded): void => {
  for (const [key, outage] of outages) {
    if (outage.probe && outage.probe.run === run) outages.set(key, { ...outage, probe: undefined })
  }
}

/** What history should learn from a response: that its provider is unavailable, that it is back, or nothing new. */
export const outageRecords = (
  outages: KnownOutages,
  source: Pick<ProviderFailed, "model" | "run" | "atMs">,
  response: ModelResponse,
): Array<HistoryRecord> => {
  const outage = outageOf(outages, source.model)
  if (!isError(response)) return outage ? [{ v: 1, type: "available", ...source }] : []
  if (!response.unavailable) return []
  const { isLimit, resetMs } = response.unavailable
  const cause = brief(response.errorMessage ?? "", 200)
  // Pi's own retries bring the same news again.
  const isSame = resetMs === undefined || (resetMs === outage?.last.resetMs && source.model === outage.last.model)
  const isKnown = outage && isSame && isBefore(outage.nextTryMs, outage, source.atMs)
  return isKnown ? [] : [{ v: 1, type: "unavailable", ...source, cause, isLimit, resetMs }]
}

/** The records by which `/wakeup resume` lets every waiting run try at once. */
export const releaseRecords = (outages: KnownOutages, atMs: number): Array<HistoryRecord> =>
  Array.from(outages.values(), ({ last: { model } }) => ({ v: 1, type: "available", atMs, model }))

export interface Backoff {
  readonly outage: Outage
  /** When to look again. */
  readonly untilMs: number
}

/** Why a run may not start now, if it may not. One that has not failed yet tries first, then the others in turn. */
export const backoffOf = (outage: Outage | undefined, key: string, nowMs: number): Backoff | undefined => {
  if (!outage) return undefined
  const { probe, tried, nextTryMs } = outage
  const untilMs = probe
    ? probe.atMs + (endsAtReset(outage) ? RESET_PROBE_MS : MAX_WAIT_MS)
    : nextTryMs + Math.ceil((STAGGER_MS * (tried.indexOf(key) + 1)) / Math.max(1, tried.length))
  return isBefore(untilMs, outage, nowMs) ? { outage, untilMs } : undefined
}

/** Whether a run whose start is on record may be sent. Another may have begun to try since it was claimed. */
export const mayTry = (outages: KnownOutages, start: RunStarted, nowMs: number): boolean => {
  const outage = outageOf(outages, start.model)
  const sendMs = Math.max(nowMs, start.atMs)
  return outage?.probe && outage.probe.run === start.run
    ? !isBefore(outage.nextTryMs, outage, sendMs)
    : !backoffOf(outage, runKey(start), sendMs)
}

const kindOf = ({ last }: Outage): string => (last.isLimit ? "usage limit" : "outage")

export const outageName = (outage: Outage): string => `${providerOf(outage.last.model)} ${kindOf(outage)}`

export const outageFooter = (text: string, outage: Outage): FooterItem => ({
  text: `${text} waits: ${kindOf(outage)}`,
  dueMs: outage.probe ? undefined : outage.nextTryMs,
  tone: "warning",
})

/** With the time of the next try, and the provider's own words. */
export const outageText = (outage: Outage, nowMs: number, zone: string): string => {
  const { probe, nextTryMs, last } = outage
  const when = probe || nextTryMs <= nowMs ? "now" : formatLocal(nextTryMs, zone)
  return `${outageName(outage)}, next try ${when} (${last.cause})`
}
