// Waiting for a provider: what a response says of it, whose turn it is to try, and how the wait is shown.
import {
  allOutages,
  isBefore,
  MAX_WAIT_MS,
  type Outage,
  outageOf,
  type Outages,
  type ProviderBack,
  type ProviderFailed,
  providerOf,
} from "../history/Outages.ts"
import { brief } from "../Text.ts"
import { formatLocal, SECOND_MS } from "../Time.ts"
import type { FooterItem } from "../View.ts"
import { isError, type ModelResponse } from "./Outcome.ts"
import { runKey, type RunStarted } from "./RunRecords.ts"

/** A limit that still holds refuses at once, so after a reset the others wait only this long for the first run. */
const RESET_PROBE_MS = 6 * SECOND_MS
/** The waiting runs' tries are spread over this time, so that all Pis agree on the first without a word. */
const STAGGER_MS = SECOND_MS

const endsAtReset = ({ last, nextTryMs }: Outage): boolean => last.resetMs === nextTryMs

/** What history should learn from a response: that its provider is unavailable, that it is back, or nothing new. */
export const outageRecords = (
  outages: Outages,
  source: Pick<ProviderFailed, "model" | "run" | "atMs">,
  response: ModelResponse,
): Array<ProviderFailed | ProviderBack> => {
  const outage = outageOf(outages, source.model)
  if (!isError(response)) return outage ? [{ v: 1, type: "available", ...source }] : []
  if (!response.unavailable) return []
  const { isLimit, resetMs, saidMs = 0 } = response.unavailable
  const cause = brief(response.errorMessage ?? "", 200)
  // Pi's own retries bring the same news again.
  const isSame = resetMs === undefined || (resetMs === outage?.last.resetMs && source.model === outage.last.model)
  const isKnown = outage && isSame && isBefore(outage.nextTryMs, outage, source.atMs)
  // A reset is believed only from its record's time on, so that must be by the same clock, though it was set back since.
  const atMs = Math.max(source.atMs, saidMs)
  return isKnown ? [] : [{ v: 1, type: "unavailable", ...source, atMs, cause, isLimit, resetMs }]
}

/** The records by which `/wakeup resume` lets every waiting run try at once. */
export const releaseRecords = (outages: Outages, atMs: number): Array<ProviderBack> =>
  allOutages(outages).map(({ last: { model } }) => ({ v: 1, type: "available", atMs, model }))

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
export const mayTry = (outages: Outages, start: RunStarted, nowMs: number): boolean => {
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
